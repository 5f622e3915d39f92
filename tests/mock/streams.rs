use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use crate::support::{Mock, entry, with_headers};

fn session(messages: &[(&str, &str)]) -> Value {
    let mut entry = with_headers(
        entry("GET /ws", 101, ""),
        &[("Sec-WebSocket-Protocol", "chat")],
    );
    let message = |&(direction, data): &(&str, &str)| match data.strip_prefix("base64:") {
        Some(data) => json!({"type": direction, "opcode": 2, "data": data}),
        None => json!({"type": direction, "opcode": 1, "data": data}),
    };
    entry["_webSocketMessages"] = messages.iter().map(message).collect();
    entry
}

/// The client checks the handshake, the subprotocol included.
fn connect(mock: &Mock) -> WebSocket<TcpStream> {
    let mut request = format!("ws://{}/ws", mock.address)
        .into_client_request()
        .unwrap();
    request
        .headers_mut()
        .insert("Sec-WebSocket-Protocol", "other, chat".parse().unwrap());
    let stream = TcpStream::connect(&mock.address).unwrap();
    stream
        .set_read_timeout(Some(std::time::Duration::from_secs(60)))
        .unwrap();
    tungstenite::client(request, stream).unwrap().0
}

fn say(socket: &mut WebSocket<TcpStream>, message: impl Into<Message>) -> Message {
    socket.send(message.into()).unwrap();
    socket.read().unwrap()
}

#[test]
fn a_websocket_greets_and_answers_each_message_as_recorded() {
    let mock = Mock::of(&[
        entry("GET /ws", 200, "a page"),
        session(&[
            ("receive", "welcome"),
            ("send", "next"),
            ("receive", "1"),
            ("send", "next"),
            ("receive", "2"),
            ("receive", "that is all"),
            ("send", "base64:/wA="),
            ("receive", "base64:/oA="),
        ]),
    ]);
    assert_eq!(mock.ask("GET /ws").text(), "a page");
    for _ in 0..2 {
        let mut socket = connect(&mock);
        assert_eq!(socket.read().unwrap(), "welcome".into());
        assert_eq!(say(&mut socket, vec![0xff, 0]), vec![0xfe, 0x80].into());
        assert_eq!(say(&mut socket, "next"), "1".into());
        assert_eq!(say(&mut socket, "next"), "2".into());
        assert_eq!(socket.read().unwrap(), "that is all".into());
        assert_eq!(
            say(&mut socket, Message::Ping("p".into())),
            Message::Pong("p".into())
        );
        assert!(say(&mut socket, "never said").is_close());
    }
    assert!(mock.project.read("log").contains("miss: message to "));
}

#[test]
fn a_websocket_that_the_server_closed_is_closed_when_all_has_been_said() {
    let mut closed = session(&[
        ("send", "a"),
        ("receive", "1"),
        ("send", "b"),
        ("receive", "2"),
    ]);
    closed["_webSocketClose"] = json!({"code": 4001, "reason": "done"});
    let mock = Mock::of(&[closed]);
    let mut socket = connect(&mock);
    assert_eq!(say(&mut socket, "b"), "2".into());
    assert_eq!(say(&mut socket, "a"), "1".into());
    let Message::Close(Some(frame)) = socket.read().unwrap() else {
        panic!("no closing frame");
    };
    assert_eq!((frame.code.into(), &*frame.reason), (4001_u16, "done"));
}

#[test]
fn json_rpc_replies_that_overtook_each_other_go_to_their_own_calls() {
    let call = |id: u32, method| json!({"jsonrpc": "2.0", "id": id, "method": method}).to_string();
    let mock = Mock::of(&[session(&[
        ("send", &call(1, "slow")),
        ("send", &call(2, "fast")),
        ("receive", r#"{"id":2,"result":"fast"}"#),
        ("receive", r#"{"id":1,"result":"slow"}"#),
    ])]);
    let mut socket = connect(&mock);
    assert_eq!(
        say(&mut socket, call(7, "slow")),
        r#"{"id":7,"result":"slow"}"#.into()
    );
    assert_eq!(
        say(&mut socket, call(8, "fast")),
        r#"{"id":8,"result":"fast"}"#.into()
    );
}

#[test]
fn an_event_stream_comes_event_by_event_and_resumes_after_the_last_one_seen() {
    let events = "id: 1\ndata: a\n\nid: 2\ndata: b\n\n";
    let mock = Mock::of(&[with_headers(
        entry("GET /", 200, events),
        &[("Content-Type", "text/event-stream")],
    )]);
    let after = |id| mock.send("GET /", &format!("Last-Event-ID: {id}\r\n"), b"");
    assert_eq!(
        mock.ask("GET /").text(),
        "F\r\nid: 1\ndata: a\n\n\r\nF\r\nid: 2\ndata: b\n\n\r\n0\r\n\r\n"
    );
    assert_eq!(after(1).text(), "F\r\nid: 2\ndata: b\n\n\r\n0\r\n\r\n");
    assert_eq!(after(2).status(), "204");
}
