//! Exchanges that stay open: event streams, WebSockets and other protocols.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use nix::sys::signal::Signal;
use rustls::{ClientConnection, ServerConnection, StreamOwned};
use tapfuzz_traffic::Direction;
use tungstenite::handshake::server::Response;
use tungstenite::protocol::CloseFrame;
use tungstenite::{ClientRequestBuilder, Message};

use crate::origin::Origin;
use crate::support::{Folder, HAR, PROXY_CA, read_until, reply, run, wait_for};

const FIRST_EVENT: &str = "data: 1\n\n";

#[test]
fn each_event_is_forwarded_on_arrival() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    let mut client = proxy.get(&origin.url("/events"));
    read_until(&mut client, FIRST_EVENT);
    origin.release();
    read_until(&mut client, "data: 2\n\n\r\n0\r\n");
    let body = reply(&folder.exchanges()[0]).body.clone();
    assert_eq!(
        (&*body.bytes, body.truncated),
        (&b"data: 1\n\ndata: 2\n\n"[..], false)
    );
}

#[test]
fn what_came_is_kept_whoever_cuts_the_stream() {
    for cutter in ["origin", "client", "signal"] {
        let (folder, origin) = (Folder::new(), Origin::start(None));
        let mut proxy = folder.record(&[]);
        let mut client = proxy.get(&origin.url("/broken"));
        read_until(&mut client, FIRST_EVENT);
        match cutter {
            "origin" => {
                origin.release();
                let mut rest = String::new();
                client.read_to_string(&mut rest).ok();
                assert_eq!(rest.trim(), "", "the client must not get a proper end");
            }
            "client" => drop(client),
            _ => {
                proxy.signal(Signal::SIGINT);
                assert_eq!(proxy.exit_code(), Some(0));
            }
        }
        proxy.await_log("cut short");
        let exchange = wait_for("the entry", || folder.exchanges().pop());
        let body = &reply(&exchange).body;
        assert_eq!(
            (&*body.bytes, body.truncated),
            (FIRST_EVENT.as_bytes(), true),
            "{cutter}"
        );
    }
}

#[test]
fn trailers_pass_over_http_2() {
    let folder = Folder::new();
    let (origin, proxy) = (folder.https_origin(), folder.record(&[]));
    origin.release();
    let answer = proxy.curl(&[
        "--http2",
        "-D",
        "-",
        "-H",
        "te: trailers",
        &origin.url("/events"),
    ]);
    assert!(answer.contains("grpc-status: 0"), "{answer}");
    assert_eq!(origin.last().headers["te"], "trailers");
}

#[test]
fn an_https_request_in_flight_outlasts_the_signal() {
    let folder = Folder::new();
    let (origin, mut proxy) = (folder.https_origin(), folder.record(&[]));
    thread::scope(|scope| {
        let client = scope.spawn(|| proxy.curl(&[&origin.url("/held")]));
        wait_for("the request", || origin.seen().pop());
        proxy.signal(Signal::SIGTERM);
        thread::sleep(std::time::Duration::from_millis(200));
        origin.release();
        assert_eq!(client.join().unwrap(), "released");
    });
    assert_eq!(proxy.exit_code(), Some(0));
    assert_eq!(reply(&folder.exchanges()[0]).body.bytes, "released");
}

fn echo(stream: impl Read + Write) {
    let agree = |_: &_, mut response: Response| {
        let protocol = "chat.v2".parse().unwrap();
        response
            .headers_mut()
            .insert("sec-websocket-protocol", protocol);
        Ok(response)
    };
    let mut socket = tungstenite::accept_hdr(stream, agree).unwrap();
    while let Ok(message) = socket.read() {
        if message.is_text() || message.is_binary() {
            socket.send(message).unwrap();
        }
    }
}

fn converse(url: &str, stream: impl Read + Write, messages: &[Message]) {
    let request = ClientRequestBuilder::new(url.parse().unwrap());
    let request = request
        .with_sub_protocol("chat.v1")
        .with_sub_protocol("chat.v2");
    let (mut socket, response) = tungstenite::client(request, stream).unwrap();
    assert_eq!(response.headers()["sec-websocket-protocol"], "chat.v2");
    for message in messages {
        socket.send(message.clone()).unwrap();
        assert_eq!(&socket.read().unwrap(), message);
    }
    socket.close(None).unwrap();
    assert!(socket.read().unwrap().is_close());
}

#[test]
fn websocket_messages_are_relayed_and_recorded() {
    let messages = [Message::text("héllo"), Message::binary(vec![0xff; 70_000])];
    for scheme in ["ws", "wss"] {
        let (folder, origin) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (proxy, port) = (folder.record(&[]), origin.local_addr().unwrap().port());
        let server = ServerConnection::new(folder.tls(&["h2", "http/1.1"])).unwrap();
        thread::spawn(move || {
            // The proxy may try the port first, to see whether the server speaks before its client.
            let mut streams = origin.incoming().flatten();
            let stream = streams
                .find(|s| s.peek(&mut [0]).is_ok_and(|n| n > 0))
                .unwrap();
            match scheme {
                "ws" => echo(stream),
                _ => echo(StreamOwned::new(server, stream)),
            }
        });
        let (url, tunnel) = (
            format!("{scheme}://localhost:{port}/chat"),
            proxy.tunnel(port),
        );
        if scheme == "ws" {
            converse(&url, tunnel, &messages);
        } else {
            let tls = tapfuzz_proxy::client_tls(&[folder.path(PROXY_CA)]).unwrap();
            let client = ClientConnection::new(tls.into(), "localhost".try_into().unwrap());
            converse(&url, StreamOwned::new(client.unwrap(), tunnel), &messages);
        }
        let exchange = folder.exchanges().remove(0);
        assert_eq!((reply(&exchange).status, &exchange.error), (101, &None));
        assert_eq!(exchange.close, None);
        let recorded = exchange
            .messages
            .into_iter()
            .map(|m| (m.direction, m.binary, m.body.bytes));
        let both_ways = |message: &Message| {
            [Direction::Send, Direction::Receive]
                .map(|way| (way, message.is_binary(), message.clone().into_data()))
        };
        assert!(recorded.eq(messages.iter().flat_map(both_ways)));
    }
}

#[test]
fn how_the_server_ended_a_websocket_is_recorded() {
    for (code, reason) in [(4001, "done"), (1006, "")] {
        let (folder, origin) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let upstream = format!("http://{}", origin.local_addr().unwrap());
        let proxy = folder.record(&["--upstream", &upstream]);
        thread::spawn(move || {
            let mut socket = tungstenite::accept(origin.accept().unwrap().0).unwrap();
            if code != 1006 {
                let (code, reason) = (code.into(), reason.into());
                socket.close(Some(CloseFrame { code, reason })).unwrap();
                socket.read().ok();
            }
        });
        let mut socket = tungstenite::client("ws://localhost/", proxy.send(""))
            .unwrap()
            .0;
        while socket.read().is_ok() {}
        drop(socket);
        let close = wait_for("the entry", || {
            folder
                .read(HAR)
                .contains("Close")
                .then(|| folder.exchanges().remove(0).close)
        });
        let close = close.unwrap();
        assert_eq!((close.code, &*close.reason), (code, reason));
    }
}

#[test]
fn an_upgrade_that_the_origin_declines_is_declined() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    let upgrade = ["-H", "Connection: Upgrade", "-H", "Upgrade: websocket"];
    let answer = proxy.curl(&[&upgrade[..], &["-i", &origin.url("/chat")]].concat());
    assert!(answer.starts_with("HTTP/1.1 200") && answer.ends_with("/chat"));
    assert_eq!(origin.last().headers["upgrade"], "websocket");
}

#[test]
fn other_protocols_pass_through_a_tunnel_whoever_speaks_first() {
    let (folder, origin) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (proxy, port) = (folder.record(&[]), origin.local_addr().unwrap().port());
    for client_speaks_first in [true, false] {
        let mut client = proxy.tunnel(port);
        if client_speaks_first {
            client.write_all(b"GET key\r\n").unwrap();
        }
        let (mut server, _) = origin.accept().unwrap();
        server.write_all(b"+ready\r\n").unwrap();
        assert_eq!(read_until(&mut client, "\n"), "+ready\r\n");
        client.write_all(b"QUIT").unwrap();
        assert_eq!(
            read_until(&mut server, "QUIT").contains("GET key"),
            client_speaks_first
        );
    }
    assert_eq!(folder.exchanges(), []);
}

#[test]
fn a_server_may_end_a_body_by_hanging_up_without_a_tls_alert() {
    for (length, code) in [("", 0), ("Content-Length: 9\r\n", 18)] {
        let (folder, origin) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("https://localhost:{}/", origin.local_addr().unwrap().port());
        let tls = ServerConnection::new(folder.tls(&["http/1.1"])).unwrap();
        thread::spawn(move || {
            let mut stream = StreamOwned::new(tls, origin.accept().unwrap().0);
            read_until(&mut stream, "\r\n\r\n");
            let response = format!("HTTP/1.1 200 OK\r\n{length}\r\nwhole");
            stream.write_all(response.as_bytes()).unwrap();
        });
        let proxy = folder.record(&[]);
        let ran = run(&mut proxy.curl_command(&["--http1.1", &url]));
        assert_eq!((ran.code, &*ran.out), (code, "whole"), "{ran:?}");
        assert_eq!(reply(&folder.exchanges()[0]).body.truncated, code != 0);
    }
}
