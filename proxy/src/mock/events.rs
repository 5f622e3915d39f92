//! Recorded event streams (`text/event-stream`).

use std::sync::Arc;

use bytes::Bytes;
use tapfuzz_traffic::{Body, Request, Response};

pub fn is_stream(response: &Response) -> bool {
    let content_type = response.headers.get("content-type");
    content_type.is_some_and(|text| text.starts_with("text/event-stream"))
}

/// Each event with the blank line that ends it.
pub fn split(bytes: &Bytes) -> Vec<Bytes> {
    let (mut events, mut start, mut end) = (Vec::new(), 0, 0);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        if matches!(line, b"\n" | b"\r\n") || end == bytes.len() {
            events.push(bytes.slice(start..end));
            start = end;
        }
    }
    events
}

/// An `EventSource` connects again when a stream ends. It gets the events that it has not seen,
/// or 204, which tells it to stop.
pub fn resume(request: &Request, response: &mut Arc<Response>) {
    let Some(seen) = request
        .headers
        .get("last-event-id")
        .filter(|_| is_stream(response))
    else {
        return;
    };
    let is_seen = |event: &Bytes| {
        let ids = event
            .split(|&byte| byte == b'\n')
            .filter_map(|line| line.strip_prefix(b"id:"));
        ids.map(<[u8]>::trim_ascii).any(|id| id == seen.as_bytes())
    };
    let events = split(&response.body.bytes);
    if let Some(last) = events.iter().rposition(is_seen) {
        let (response, rest) = (Arc::make_mut(response), &events[last + 1..]);
        response.body = Body::new(rest.concat());
        if rest.is_empty() {
            response.status = 204;
        }
    }
}
