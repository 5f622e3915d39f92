//! An exchange that is still going on.

use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use tapfuzz_traffic::{Body, Close, Exchange, Message, Request, Response};

use super::Sink;
use super::decode::decode;
use crate::server::url_of;

#[derive(Clone, Copy)]
pub enum Side {
    Request,
    Response,
}

/// Each stream of the exchange holds on to it. When the last lets go, for whatever reason, what
/// came so far goes to the sink.
pub struct Draft {
    state: Mutex<Option<State>>,
    clock: Instant,
    sink: Arc<Sink>,
}

struct State {
    exchange: Exchange,
    bodies: [Capture; 2],
    message_bytes: usize,
}

#[derive(Default)]
struct Capture {
    bytes: Vec<u8>,
    overflowed: bool,
    ended: bool,
}

impl Draft {
    /// Gives nothing for a URI that no HAR reader would take for a URL.
    pub(super) fn new<B>(request: &http::Request<B>, sink: Arc<Sink>) -> Option<Arc<Draft>> {
        let request = Request {
            method: request.method().clone(),
            url: url_of(request.uri())?,
            version: request.version(),
            headers: request.headers().into(),
            body: Body::default(),
        };
        let mut exchange = Exchange::new(request, None);
        exchange.started = Timestamp::now();
        let state = State {
            exchange,
            bodies: Default::default(),
            message_bytes: 0,
        };
        Some(Arc::new(Draft {
            state: Mutex::new(Some(state)),
            clock: Instant::now(),
            sink,
        }))
    }

    /// How many bytes are kept of each body, and of a WebSocket's messages together.
    pub fn limit(&self) -> usize {
        self.sink.limits.recorded_body
    }

    pub fn respond<B>(&self, response: &http::Response<B>) {
        self.change(|state| {
            state.exchange.response = Some(Response {
                status: response.status().as_u16(),
                version: response.version(),
                headers: response.headers().into(),
                body: Body::default(),
            });
        });
    }

    pub fn extend(&self, side: Side, bytes: &[u8]) {
        self.change(|state| {
            let body = &mut state.bodies[side as usize];
            let room = self.limit() - body.bytes.len();
            body.bytes
                .extend_from_slice(&bytes[..bytes.len().min(room)]);
            body.overflowed |= bytes.len() > room;
        });
    }

    pub fn end(&self, side: Side) {
        self.change(|state| state.bodies[side as usize].ended = true);
    }

    /// The first cause is the one that stays.
    pub fn fail(&self, cause: String) {
        self.change(|state| _ = state.exchange.error.get_or_insert(cause));
    }

    pub fn add_message(&self, message: Message) {
        self.change(|state| {
            if state.message_bytes < self.limit() {
                state.message_bytes += size_of::<Message>() + message.body.bytes.len();
                state.exchange.messages.push(message);
            } else if state.exchange.error.is_none() {
                let limit = self.limit();
                let cause = format!("no message past {limit} bytes is kept (limits.recorded_body)");
                state.exchange.error = Some(cause);
            }
        });
    }

    pub fn close(&self, close: Close) {
        self.change(|state| state.exchange.close = Some(close));
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.lock().as_mut().map(change);
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let Some(mut state) = self.lock().take() else {
            return;
        };
        let [sent, received] = take(&mut state.bodies);
        let mut exchange = state.exchange;
        exchange.elapsed = self.clock.elapsed();
        let error = &mut exchange.error;
        if !received.ended {
            error.get_or_insert_with(|| "closed before the end of the response".into());
        }
        let mut finish = |capture: Capture, headers: &_| {
            let body = Body {
                truncated: capture.overflowed || !capture.ended,
                bytes: capture.bytes.into(),
            };
            decode(headers, &body, self.limit()).unwrap_or_else(|cause| {
                error.get_or_insert(format!("a body is kept as it was sent: {cause}"));
                body
            })
        };
        exchange.request.body = finish(sent, &exchange.request.headers);
        if let Some(response) = &mut exchange.response {
            response.body = finish(received, &response.headers);
        }
        (self.sink.on_exchange)(exchange);
    }
}
