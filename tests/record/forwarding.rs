//! What passes through is unchanged, and is what gets recorded.

use std::io::{Read, Write};
use std::net::TcpListener;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use http::Version;

use crate::origin::Origin;
use crate::support::{Folder, HAR, read_until, reply};

#[test]
fn each_version_of_http_is_spoken_on_both_sides() {
    let folder = Folder::new();
    let (plain, both) = (Origin::start(None), folder.https_origin());
    let only_1 = Origin::start(Some(folder.tls(&["http/1.1"])));
    let only_2 = Origin::start(Some(folder.tls(&["h2"])));
    let proxy = folder.record(&[]);
    let cases = [
        (&plain, "--http1.0", Version::HTTP_10, Version::HTTP_11),
        (&plain, "--http2", Version::HTTP_11, Version::HTTP_11),
        (&both, "--http1.1", Version::HTTP_11, Version::HTTP_11),
        (&both, "--http2", Version::HTTP_2, Version::HTTP_2),
        (&only_1, "--http2", Version::HTTP_2, Version::HTTP_11),
        (&only_2, "--http1.1", Version::HTTP_11, Version::HTTP_2),
    ];
    for (origin, flag, client, server) in cases {
        assert_eq!(proxy.curl(&[flag, "-d", "hi", &origin.url("/a?b=c")]), "hi");
        assert_eq!(origin.last().version, server);
        let exchange = folder.exchanges().pop().unwrap();
        assert_eq!(exchange.request.url.as_str(), origin.url("/a?b=c"));
        assert_eq!(
            (exchange.request.version, reply(&exchange).version),
            (client, server)
        );
        assert_eq!(
            (&*exchange.request.body.bytes, reply(&exchange).status),
            (&b"hi"[..], 200)
        );
    }
}

#[test]
fn headers_keep_their_spelling_and_order_and_those_for_the_proxy_stop() {
    let (folder, origin) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy = folder.record(&[]);
    let target = "/a/../%7e?x=%zz&y=|";
    let kept = "HOST: shop.test\r\nx-b: 1\r\nx-b: 2\r\nX-a: 3\r\n\r\n";
    let mut client = proxy.send(&format!(
        "GET http://{}{target} HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\
         Proxy-Connection: keep-alive\r\nConnection: X-Hop\r\nX-Hop: 1\r\n{kept}",
        origin.local_addr().unwrap()
    ));
    let (mut server, _) = origin.accept().unwrap();
    assert_eq!(
        read_until(&mut server, "\r\n\r\n"),
        format!("GET {target} HTTP/1.1\r\n{kept}")
    );
    let answer =
        "HTTP/1.1 200 Fine\r\nset-COOKIE: a=1, b\r\nset-COOKIE: c=2\r\ncontent-length: 2\r\n\r\nok";
    server.write_all(answer.as_bytes()).unwrap();
    assert_eq!(read_until(&mut client, "\r\n\r\nok"), answer);
    let exchanges = folder.exchanges();
    assert!(
        reply(&exchanges[0])
            .headers
            .all("set-cookie")
            .eq(["a=1, b", "c=2"])
    );
    assert!(!folder.read(HAR).contains("eDp5"));
}

#[test]
fn two_cookie_fields_of_http_2_become_one() {
    let folder = Folder::new();
    let (origin, proxy) = (
        Origin::start(Some(folder.tls(&["http/1.1"]))),
        folder.record(&[]),
    );
    proxy.curl(&[
        "--http2",
        "-H",
        "cookie: a=1",
        "-H",
        "cookie: b=2",
        &origin.url("/"),
    ]);
    assert!(
        origin
            .last()
            .headers
            .get_all("cookie")
            .iter()
            .eq(["a=1; b=2"])
    );
    let request = folder.exchanges().remove(0).request;
    assert_eq!(request.version, Version::HTTP_2);
    assert!(request.headers.all("cookie").eq(["a=1; b=2"]));
}

#[test]
fn binary_and_multipart_bodies_keep_every_byte() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    folder.write("blob", b"\xff\x00\xfe\x80");
    proxy.curl(&["--data-binary", "@blob", &origin.url("/")]);
    proxy.curl(&["-F", "note=é", "-F", "file=@blob", &origin.url("/")]);
    proxy.curl(&[
        "-H",
        "Transfer-Encoding: chunked",
        "-XGET",
        "-d",
        "\u{1b}",
        &origin.url("/"),
    ]);
    let (seen, exchanges) = (origin.seen(), folder.exchanges());
    assert_eq!(
        (&*seen[0].1, &*seen[2].1),
        (&b"\xff\x00\xfe\x80"[..], &b"\x1b"[..])
    );
    assert_eq!(exchanges.len(), 3);
    for ((_, body), exchange) in seen.iter().zip(&exchanges) {
        assert_eq!(
            (&exchange.request.body.bytes, &reply(exchange).body.bytes),
            (body, body)
        );
    }
    assert!(
        folder
            .read(HAR)
            .contains(r#""encoding": "base64", "text": "/wD+gA==""#)
    );
}

fn squeezed(coding: &str, plain: &[u8]) -> Vec<u8> {
    let mut reader: Box<dyn Read> = match coding {
        "gzip" => Box::new(GzEncoder::new(plain, Compression::fast())),
        "deflate" => Box::new(ZlibEncoder::new(plain, Compression::fast())),
        "DEFLATE" => Box::new(DeflateEncoder::new(plain, Compression::fast())),
        "br" => Box::new(brotli::CompressorReader::new(plain, 4096, 1, 20)),
        "zstd" => Box::new(zstd::stream::read::Encoder::new(plain, 1).unwrap()),
        _ => Box::new(std::io::Cursor::new(squeezed(
            "br",
            &squeezed("gzip", plain),
        ))),
    };
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_compressed_body_is_forwarded_as_it_is_and_recorded_decoded() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    let send = |coding: &str, bytes: &[u8]| {
        folder.write("sent", bytes);
        let header = format!("Content-Encoding: {coding}");
        let url = origin.url(&format!("/?content-encoding={coding}"));
        proxy.curl(&[
            "--data-binary",
            "@sent",
            "-H",
            &header,
            "-o",
            "received",
            &url,
        ]);
        assert_eq!(std::fs::read(folder.path("received")).unwrap(), bytes);
        folder.exchanges().pop().unwrap()
    };
    let text = "déjà vu ".repeat(500);
    for coding in ["gzip", "deflate", "DEFLATE", "br", "zstd", "gzip,br"] {
        let exchange = send(coding, &squeezed(coding, text.as_bytes()));
        assert_eq!(exchange.request.body.bytes, text, "{coding}");
        assert_eq!(reply(&exchange).body.bytes, text, "{coding}");
    }
    let damaged = send("gzip", b"no gzip");
    assert_eq!(reply(&damaged).body.bytes, "no gzip");
    assert!(damaged.error.unwrap().contains("not valid gzip"));
}

#[test]
fn a_body_over_16_mib_is_forwarded_whole_and_recorded_cut() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    let length = (16 << 20) + 1;
    folder.write("big", vec![b'x'; length]);
    proxy.curl(&["--data-binary", "@big", "-o", "back", &origin.url("/")]);
    assert_eq!(folder.path("back").metadata().unwrap().len(), length as u64);
    let exchange = folder.exchanges().remove(0);
    for body in [&exchange.request.body, &reply(&exchange).body] {
        assert_eq!((body.bytes.len(), body.truncated), (16 << 20, true));
    }
}

#[test]
fn a_compressed_body_is_cut_at_the_limit_on_either_side_of_its_coding() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    folder.write("tapfuzz.toml", "limits.recorded_body = 1000");
    let proxy = folder.record(&[]);
    let varied: String = (0..9000_u32).map(|n| (n * n % 9973).to_string()).collect();
    for text in ["0".repeat(50_000), varied] {
        folder.write("sent", squeezed("gzip", text.as_bytes()));
        proxy.curl(&[
            "--data-binary",
            "@sent",
            &origin.url("/?content-encoding=gzip"),
        ]);
        let body = reply(&folder.exchanges().pop().unwrap()).body.clone();
        assert_eq!(
            (&*body.bytes, body.truncated),
            (&text.as_bytes()[..1000], true)
        );
    }
}

#[test]
fn a_reply_to_head_keeps_its_length_and_is_whole() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    assert!(
        proxy
            .curl(&["-I", &origin.url("/four")])
            .contains("content-length: 5")
    );
    let exchange = folder.exchanges().remove(0);
    assert_eq!(
        (reply(&exchange).body.truncated, &exchange.error),
        (false, &None)
    );
}

#[test]
fn each_exchange_gets_a_line_without_its_credentials() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    proxy.curl(&["-u", "buyer:CANARY", &origin.url("/a?page=2&token=CANARY")]);
    let line = format!("200 GET {} (2 B, ", origin.url("/a?page=2&token=***"));
    proxy.await_log(&line);
    assert!(!proxy.log().contains("CANARY") && proxy.log().lines().count() == 2);
}

#[test]
fn a_host_that_is_down_gives_a_502_and_an_entry_with_the_cause() {
    let folder = Folder::new();
    let proxy = folder.record(&[]);
    let answer = proxy.curl(&["-i", "http://127.0.0.1:1/"]);
    assert!(answer.starts_with("HTTP/1.1 502") && answer.contains("cannot reach 127.0.0.1:1"));
    let exchange = folder.exchanges().remove(0);
    assert!(exchange.response.is_none() && exchange.error.unwrap().contains("refused"));
}
