//! Replaying the server's side of a WebSocket.

use std::collections::HashMap;

use http::Method;
use tapfuzz_traffic::{Body, Close, Direction, Exchange, Message, Request, Response, Value};
use url::Url;

use super::echo::Echo;
use super::entry::Entry;
use super::library::{Library, Matching};
use super::miss::Miss;
use super::origins::Via;
use super::progress::Progress;

/// Each message of the client is matched as the body of a request would be, and answered with the
/// messages that followed it in the recording.
pub struct Conversation {
    url: Url,
    greeting: Vec<Message>,
    library: Library,
    progress: Progress,
    close: Option<Close>,
}

impl Conversation {
    pub(super) fn new(url: &Url, entry: &Entry, matching: &Matching) -> Conversation {
        let mut url = url.clone();
        url.set_query(None);
        let (mut greeting, mut turns) = (Vec::new(), Vec::<Exchange>::new());
        // Replies may overtake each other, so one that has the id of a call belongs to that call.
        let mut turn_of_id = HashMap::new();
        for message in &entry.messages {
            let value = Value::from_json(&message.body.bytes, matching.limits.nesting);
            let id = value.ok().and_then(|value| value.field("id").cloned());
            if message.direction == Direction::Send {
                turn_of_id.extend(id.map(|id| (id, turns.len())));
                let response = Response {
                    status: 200,
                    ..Response::default()
                };
                let mut turn =
                    Exchange::new(as_request(&url, message.body.clone()), Some(response));
                turn.started = message.time;
                turns.push(turn);
                continue;
            }
            let asked = id.and_then(|id| turn_of_id.remove(&id));
            match asked.or(turns.len().checked_sub(1)) {
                Some(index) => turns[index].messages.push(message.clone()),
                None => greeting.push(message.clone()),
            }
        }
        for turn in &mut turns {
            // Volatile fields are learnt from the replies, so these stand as the response.
            let replies: Vec<&[u8]> = turn
                .messages
                .iter()
                .map(|reply| &*reply.body.bytes)
                .collect();
            let body = Body::new([&b"["[..], &replies.join(&b','), b"]"].concat());
            turn.response.get_or_insert_default().body = body;
        }
        let library = Library::new(turns, matching.clone());
        Conversation {
            url,
            greeting,
            library,
            progress: Progress::default(),
            close: entry.close.clone(),
        }
    }

    /// What the server said before the client said anything.
    pub fn greeting(&self) -> &[Message] {
        &self.greeting
    }

    /// How the server closed the socket, once the client has said all that it said before that.
    pub fn close(&self) -> Option<&Close> {
        let is_over = self.progress.served() == self.library.entries.len();
        self.close.as_ref().filter(|_| is_over)
    }

    pub fn reply(&self, body: Body) -> Result<Vec<Message>, Miss> {
        let request = as_request(&self.url, body);
        let call = self.library.parse(&request);
        let found = self
            .library
            .answer(&call, &request, Via::Proxy, &self.progress);
        let entry = found.map_err(Miss::of_message)?.entry;
        let echo = Echo::between(&entry.call, &call);
        let mut replies = entry.messages.clone();
        for reply in replies.iter_mut().filter(|reply| !reply.binary) {
            reply.body.bytes = echo.body(&reply.body.bytes, &self.library.matching.limits);
        }
        Ok(replies)
    }
}

fn as_request(url: &Url, body: Body) -> Request {
    Request {
        body,
        ..Request::new(Method::POST, url.clone())
    }
}
