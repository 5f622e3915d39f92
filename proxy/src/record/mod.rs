//! The answerer that forwards each request, and reports the exchange when it is over.

mod decode;
mod draft;
mod frames;
mod recording;
mod reverse;
mod tap;
mod websocket;

use std::sync::Arc;

use http::header::{CONTENT_LENGTH, UPGRADE};
use http::{Method, Request, Response, StatusCode};
use hudsucker::Body;
use tapfuzz_traffic::{Exchange, Limits};
use url::Url;

use draft::{Draft, Side};
pub use recording::{Existing, Recording, Redact};
use reverse::Reverse;
pub(crate) use reverse::without_domain;

use crate::server::notice;
use crate::upstream::{bad_gateway, hop, offered_upgrade, prepare_for_client};
use crate::{Answer, Answerer, Call, Upstream};

pub struct Recorder {
    upstream: Upstream,
    reverse: Option<Url>,
    sink: Arc<Sink>,
}

struct Sink {
    limits: Limits,
    on_exchange: Box<dyn Fn(Exchange) + Send + Sync>,
}

impl Recorder {
    /// Direct calls go to `reverse`. `on_exchange` returns before the client gets the last byte.
    pub fn new(
        upstream: Upstream,
        reverse: Option<Url>,
        limits: Limits,
        on_exchange: impl Fn(Exchange) + Send + Sync + 'static,
    ) -> Recorder {
        let served = upstream.served().clone();
        let on_exchange = Box::new(move |mut exchange| {
            served.settle(&mut exchange);
            on_exchange(exchange);
        });
        let sink = Arc::new(Sink {
            limits,
            on_exchange,
        });
        Recorder {
            upstream,
            reverse,
            sink,
        }
    }

    /// Forwards and records a request whose URI is absolute.
    pub async fn forward(&self, mut request: Request<Body>) -> Response<Body> {
        hop::for_origin(&mut request);
        let Some(draft) = Draft::new(&request, self.sink.clone()) else {
            return self.upstream.pass(request).await;
        };
        let upgrade = offered_upgrade(&mut request);
        let is_head = request.method() == Method::HEAD;
        let length = declared_length(request.headers());
        let request = request.map(|body| tap::tap(body, length, Side::Request, &draft));
        let mut response = match self.upstream.send(request).await {
            Ok(response) => response,
            Err(error) => {
                draft.fail(format!("{error:#}"));
                return bad_gateway(&error);
            }
        };
        draft.respond(&response);
        if let Some(streams) = prepare_for_client(&mut response, upgrade) {
            let protocol = response.headers().get(UPGRADE).map(|name| name.as_bytes());
            let is_websocket = protocol.is_some_and(|p| p.eq_ignore_ascii_case(b"websocket"));
            draft.end(Side::Response);
            tokio::spawn(websocket::relay(streams, is_websocket.then_some(draft)));
            return response;
        }
        let length = declared_length(response.headers()).filter(|_| !is_head);
        response.map(|body| tap::tap(body, length, Side::Response, &draft))
    }

    async fn forward_direct(&self, mut request: Request<Body>) -> Response<Body> {
        let Some(target) = &self.reverse else {
            let advice = "this is a proxy: set it as your client's HTTP proxy, or start it with \
                          --upstream URL to stand in front of one server. Its CA certificate is \
                          at /__tapfuzz/ca";
            return notice(StatusCode::BAD_REQUEST, advice);
        };
        let Some(reverse) = Reverse::redirect(&mut request, target) else {
            return notice(StatusCode::BAD_REQUEST, "the request names no valid path");
        };
        let mut response = self.forward(request).await;
        reverse.lead_back(response.headers_mut());
        response
    }
}

impl Answerer for Recorder {
    fn answer(&self, call: Call) -> Answer<'_> {
        match call.direct {
            true => Box::pin(self.forward_direct(call.request)),
            false => Box::pin(self.forward(call.request)),
        }
    }

    fn forwards(&self) -> bool {
        true
    }

    fn witness(&self, mut exchange: Exchange) {
        let received = exchange.response.as_mut().map(|reply| &mut reply.body);
        for body in received.into_iter().chain([&mut exchange.request.body]) {
            body.truncated = body.bytes.len() > self.sink.limits.recorded_body;
            body.bytes.truncate(self.sink.limits.recorded_body);
        }
        (self.sink.on_exchange)(exchange);
    }
}

fn declared_length(headers: &http::HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}
