//! Recorded exchanges in the form in which they are matched.

use std::sync::Arc;

use jiff::Timestamp;
use tapfuzz_infer::redact::is_redacted;
use tapfuzz_traffic::{Body, Close, Content, Exchange, Limits, Message, Response, Value};

use super::call::Call;
use super::field::{Field, Role};
use super::library::Matching;

/// One call with its answer.
pub struct Entry {
    /// An index into the library's origins.
    pub origin: usize,
    pub started: Timestamp,
    pub call: Call,
    /// The request's body was recorded in part, or not at all.
    pub lacks_body: bool,
    pub response: Arc<Response>,
    pub messages: Vec<Message>,
    pub close: Option<Close>,
}

impl Entry {
    /// One entry, or one for each call of a batch, so that calls match however they are batched.
    /// None for an exchange that got no response.
    pub fn of(mut exchange: Exchange, origin: usize, matching: &Matching) -> Vec<Entry> {
        let Matching { ignore, limits, .. } = matching;
        let Some(response) = exchange.response else {
            return Vec::new();
        };
        if response.status == 101 {
            exchange.request.headers.push("upgrade", "websocket");
        }
        let mut call = Call::new(&exchange.request, ignore, limits);
        call.fields
            .dedup_by(|a, b| a.place == "header.upgrade" && a == b);
        let entry = |call, response, messages| Entry {
            origin,
            started: exchange.started,
            call,
            lacks_body: exchange.request.body.truncated,
            response: Arc::new(response),
            messages,
            close: exchange.close.clone(),
        };
        match split_reply(&call.batch, &response, limits).filter(|_| exchange.messages.is_empty()) {
            Some(replies) => {
                let parts = call.batch.into_iter().zip(replies);
                parts
                    .map(|(part, reply)| entry(part, reply, Vec::new()))
                    .collect()
            }
            None => vec![entry(call, response, exchange.messages)],
        }
    }

    /// The fields whose real value the recording does not hold: stand-ins, and uploads whose bytes
    /// a browser left out. `redacted` names the fields that are swapped besides credentials.
    pub fn unknown_fields(&self, redacted: &[String]) -> impl Iterator<Item = &Field> {
        self.call.fields.iter().filter(|field| {
            let upload = field
                .place
                .strip_suffix(".content")
                .filter(|_| field.text.is_empty());
            let is_swapped =
                || field.role.is_secret() || redacted.iter().any(|name| field.is_under(name));
            upload.is_some_and(|part| self.call.field(&format!("{part}.filename")).is_some())
                || is_redacted(self.started) && is_swapped()
        })
    }

    /// A 304 has no body to give to a client that has none cached.
    pub fn suits(&self, call: &Call) -> bool {
        let has = |place| call.field(place).is_some();
        self.response.status != 304
            || has("header.if-none-match")
            || has("header.if-modified-since")
    }

    /// Whether the reply may have been a refusal, or a way to the login page, for lack of a cookie.
    pub fn was_turned_away(&self) -> bool {
        matches!(self.response.status, 302 | 303 | 307 | 401 | 403)
    }

    /// How well the fields that need not be equal agree with those of `call`: first those that
    /// say who asks, then the rest.
    pub fn agreement(&self, call: &Call, cookies_matter: bool) -> (isize, usize) {
        let (mut identity, mut rest) = (0, 0);
        for field in &call.fields {
            let recorded = self.call.field(&field.place);
            let is_equal = recorded.is_some_and(|recorded| recorded.text == field.text);
            match field.role {
                Role::Credential => {
                    identity += isize::from(recorded.is_some()) + isize::from(is_equal)
                }
                _ => rest += usize::from(is_equal),
            }
        }
        let unsent = self.call.fields.iter().filter(|field| {
            field.role == Role::Credential
                && (cookies_matter || !field.place.starts_with("cookie."))
                && call.field(&field.place).is_none()
        });
        identity -= isize::from(unsent.count() > 0);
        (identity, rest)
    }
}

/// The reply to each call of a batch: by id for JSON-RPC, and by position for GraphQL.
fn split_reply(batch: &[Call], response: &Response, limits: &Limits) -> Option<Vec<Response>> {
    if batch.is_empty() {
        return None;
    }
    let (_, Value::Array(replies)) = Content::parse(&response.headers, &response.body, limits)
    else {
        return None;
    };
    let reply_to = |(index, call): (usize, &Call)| {
        let (status, body) = match &call.id {
            Some(id) => (
                response.status,
                replies
                    .iter()
                    .find(|r| r.field("id") == Some(id))?
                    .to_json(),
            ),
            None if call.field("body.jsonrpc").is_some() => (204, String::new()),
            None => (response.status, replies.get(index)?.to_json()),
        };
        Some(Response {
            status,
            body: Body::new(body),
            ..response.clone()
        })
    };
    batch.iter().enumerate().map(reply_to).collect()
}

/// The reverse: one reply to a batch. Notifications have no part in it.
pub fn join_replies(replies: &[Arc<Response>]) -> Response {
    let given: Vec<_> = replies
        .iter()
        .filter(|reply| !reply.body.bytes.is_empty())
        .collect();
    let Some(first) = given.first() else {
        return Response::clone(&replies[0]);
    };
    let parts: Vec<&[u8]> = given.iter().map(|reply| &*reply.body.bytes).collect();
    let body = Body::new([&b"["[..], &parts.join(&b','), b"]"].concat());
    Response {
        status: 200,
        body,
        ..Response::clone(first)
    }
}
