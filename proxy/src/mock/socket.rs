//! A [`Conversation`] on the wire.

use std::sync::Arc;

use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use hudsucker::Body;
use hudsucker::futures::{SinkExt, StreamExt};
use hudsucker::tokio_tungstenite::WebSocketStream;
use hudsucker::tokio_tungstenite::tungstenite::Message as Frame;
use hudsucker::tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use hudsucker::tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use hudsucker::tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tapfuzz_traffic::Message;

use super::conversation::Conversation;
use super::responder::Responder;
use crate::server::notice;

/// Agrees to the upgrade, with the recorded `headers`.
pub fn accept(
    request: Parts,
    mut headers: HeaderMap,
    conversation: Conversation,
    responder: Arc<dyn Responder>,
) -> Response<Body> {
    let key = request.headers.get(SEC_WEBSOCKET_KEY);
    let Some(proof) = key.and_then(|key| derive_accept_key(key.as_bytes()).parse().ok()) else {
        return notice(
            StatusCode::BAD_REQUEST,
            "a WebSocket handshake needs Sec-WebSocket-Key",
        );
    };
    headers.insert(SEC_WEBSOCKET_ACCEPT, proof);
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    // A client fails the connection if it is given a subprotocol that it did not offer.
    let offers = request.headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter();
    let mut offers = offers.flat_map(|offer| offer.as_bytes().split(|&byte| byte == b','));
    let chosen = headers
        .get(SEC_WEBSOCKET_PROTOCOL)
        .map(HeaderValue::as_bytes);
    if !offers.any(|offer| Some(offer.trim_ascii()) == chosen) {
        headers.remove(SEC_WEBSOCKET_PROTOCOL);
    }
    let upgrade = hyper::upgrade::on(Request::from_parts(request, ()));
    tokio::spawn(converse(upgrade, conversation, responder));

    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    *response.headers_mut() = headers;
    response
}

/// Goes on until either side closes the connection.
async fn converse(
    upgrade: OnUpgrade,
    conversation: Conversation,
    responder: Arc<dyn Responder>,
) -> anyhow::Result<()> {
    let stream = TokioIo::new(upgrade.await?);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
    for message in conversation.greeting() {
        socket.send(frame(message)).await?;
    }
    let (code, reason) = loop {
        if let Some(close) = conversation.close() {
            break (CloseCode::from(close.code), &*close.reason);
        }
        let received = match socket.next().await.transpose()? {
            Some(received @ (Frame::Text(_) | Frame::Binary(_))) => received,
            Some(_) => continue,
            None => return Ok(()),
        };
        match conversation.reply(tapfuzz_traffic::Body::new(received.into_data())) {
            Ok(replies) => {
                for message in &replies {
                    socket.send(frame(message)).await?;
                }
            }
            Err(miss) => {
                responder.missed_message(&miss);
                break (
                    CloseCode::Policy,
                    "tapfuzz mock: no recorded message matches",
                );
            }
        }
    };
    if code != CloseCode::Abnormal {
        let reason = reason.into();
        let frame = (code != CloseCode::Status).then_some(CloseFrame { code, reason });
        socket.close(frame).await?;
        while socket.next().await.transpose()?.is_some() {}
    }
    Ok(())
}

fn frame(message: &Message) -> Frame {
    match message.binary {
        true => Frame::Binary(message.body.bytes.clone()),
        false => Frame::text(String::from_utf8_lossy(&message.body.bytes).into_owned()),
    }
}
