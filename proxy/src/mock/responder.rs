//! What the mock server asks of whoever decides its answers.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tapfuzz_traffic::{Request, Response};
use url::Url;

use super::conversation::Conversation;
use super::miss::Miss;
use super::origins::Via;

/// Decides the reply to each request. It is called on the server's threads, and must not block.
pub trait Responder: Send + Sync + 'static {
    fn respond(&self, incoming: &Arc<Incoming>) -> Reply;

    /// Hears of a message that a [`Conversation`] had no reply for.
    fn missed_message(&self, _miss: &Miss) {}

    /// Whether a name exists. A JVM that is being fuzzed asks at each look-up.
    fn resolves(&self, _host: &str) -> bool {
        true
    }

    /// How a connection fails, if it does. Such a JVM asks at each one that would be mocked. One
    /// `is_late` if it is made for a call that is over.
    fn admit(&self, _host: &str, _port: u16, _is_late: bool) -> Option<Denial> {
        None
    }
}

/// A way for a connection to fail before it is made. None takes any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    UnknownHost,
    Refused,
    TimedOut,
}

/// A whole request, with its body decoded.
#[derive(Clone, Debug)]
pub struct Incoming {
    pub request: Request,
    pub via: Via,
    /// The name of the test worker, or empty.
    pub worker: String,
    /// Whether the client is on this machine.
    pub is_local: bool,
}

pub struct Reply {
    pub response: Arc<Response>,
    pub outcome: Outcome,
    pub delay: Duration,
    pub fault: Option<Fault>,
    /// What follows a response that opens a WebSocket.
    pub conversation: Option<Box<Conversation>>,
    /// The real URL to ask in place of sending `response`, if the server may go online.
    pub forward_to: Option<Url>,
}

/// Where a reply came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Match,
    Nearest,
    Rule,
    Miss,
    /// A miss that was sent on to the real server.
    Forwarded,
    /// A miss that a browser made for itself, and that counts for nothing.
    Ignored,
    Admin,
}

/// A way to fail below HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// Drop the connection without a reply.
    Reset,
    /// Never answer.
    Hang,
    /// Send the headers and half of the body, then drop the connection.
    Cut,
}

impl Reply {
    /// A reply that is sent at once, and whole.
    pub fn new(response: impl Into<Arc<Response>>, outcome: Outcome) -> Reply {
        Reply {
            response: response.into(),
            outcome,
            delay: Duration::ZERO,
            fault: None,
            conversation: None,
            forward_to: None,
        }
    }
}
