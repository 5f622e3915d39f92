//! Evening out what differs each time that one session is recorded, so that diffs stay small.

use std::time::Duration;

use jiff::Timestamp;
use tapfuzz_traffic::{Exchange, Headers};

const START: Timestamp = Timestamp::constant(946_684_800, 0);
const DATE: &str = "Sat, 01 Jan 2000 00:00:00 GMT";
const PAST: &str = "Thu, 01 Jan 1970 00:00:00 GMT";
const FUTURE: &str = "Fri, 01 Jan 2100 00:00:00 GMT";
/// The handshake of RFC 6455, section 1.3.
const WEBSOCKET_KEY: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const WEBSOCKET_ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

const TIMINGS: &[&str] = &[
    "age",
    "server-timing",
    "x-envoy-upstream-service-time",
    "x-process-time",
    "x-response-time",
    "x-runtime",
    "x-timer",
];

/// Whether an exchange with this start went through redaction, which gives them all the same one.
pub fn is_redacted(started: Timestamp) -> bool {
    started == START
}

/// Whether a header, named in lower case, only tells one request from another in a log.
pub fn is_request_id(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "request-id",
        "requestid",
        "correlation-id",
        "trace-id",
        "traceid",
        "spanid",
        "traceparent",
        "cf-ray",
        "cf-id",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn make_steady(exchange: &mut Exchange) {
    let now = std::mem::replace(&mut exchange.started, START);
    exchange.elapsed = Duration::ZERO;
    for message in &mut exchange.messages {
        message.time = START;
    }
    headers(&mut exchange.request.headers, now);
    if let Some(response) = &mut exchange.response {
        headers(&mut response.headers, now);
    }
}

fn headers(headers: &mut Headers, now: Timestamp) {
    // The compressed length varies with the secrets, and is not that of the text we keep.
    let is_compressed = headers.get("content-encoding").is_some();
    headers.0.retain_mut(|(name, value)| {
        match &*name.to_ascii_lowercase() {
            "date" => *value = DATE.into(),
            "sec-websocket-key" => *value = WEBSOCKET_KEY.into(),
            "sec-websocket-accept" => *value = WEBSOCKET_ACCEPT.into(),
            "expires" => *value = expiry(value, now).into(),
            "set-cookie" => *value = cookie(value, now),
            "content-length" => return !is_compressed,
            name => return !TIMINGS.contains(&name),
        }
        true
    });
}

fn cookie(text: &str, now: Timestamp) -> String {
    let attribute = |(index, part): (usize, &str)| match part.split_once('=') {
        Some((name, date)) if index > 0 && name.trim().eq_ignore_ascii_case("expires") => {
            format!("{name}={}", expiry(date, now))
        }
        _ => part.to_owned(),
    };
    let parts: Vec<_> = text.split(';').enumerate().map(attribute).collect();
    parts.join(";")
}

/// Keeps only whether the date had passed. A cookie that had not then stays good in every replay.
fn expiry(date: &str, now: Timestamp) -> &str {
    match jiff::fmt::rfc2822::parse(&date.replace('-', " ")) {
        Ok(when) if when.timestamp() > now + Duration::from_secs(1) => FUTURE,
        Ok(_) => PAST,
        Err(_) => date,
    }
}
