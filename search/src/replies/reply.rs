//! One reply as a value, and back.

use bytes::Bytes;
use tapfuzz_traffic::{Body, Content, Limits, Request, Response, Value};

use super::Failure;

pub(super) const STATUS: &str = "status";
pub(crate) const HEADER: &str = "header";
pub(crate) const BODY: &str = "body";

const CONTENT_TYPE: &str = "content-type";
pub(super) const JSON: &str = "application/json";
/// A text, so that an app which compares it shows where it went, and one that JSON parsers take.
pub(crate) const BLANK: &str = "{}";
/// A larger body is served as it is, since every test would carry a copy of its tree.
const LARGEST_TREE: usize = 128 << 10;
/// Headers that say how a reply travels, which is for the mock server to decide.
pub(crate) const OF_CONNECTION: [&str; 5] = [
    "connection",
    "content-encoding",
    "content-length",
    "keep-alive",
    "transfer-encoding",
];
const SHOWN_CHANGES: usize = 3;
const SHOWN_CHARACTERS: usize = 60;

pub(super) fn new(status: u16, header: Value, body: Value) -> Value {
    Value::Object(vec![
        (STATUS.into(), Value::Number(status.to_string())),
        (HEADER.into(), header),
        (BODY.into(), body),
    ])
}

pub(super) fn typed(media_type: &str) -> Value {
    Value::from_pairs([(CONTENT_TYPE, media_type)])
}

/// The reply to a request of which nothing is known.
pub(crate) fn blank(request: &Request) -> Value {
    let accepted = request
        .headers
        .all("accept")
        .flat_map(|list| list.split(','));
    let accepted = accepted.filter_map(|entry| Some(entry.split(';').next()?.trim()));
    let accepted = accepted.map(|media| match media.contains('*') {
        true if media.ends_with("xml") => "application/xml",
        true => JSON,
        false => media,
    });
    let media_type = accepted
        .min_by_key(|media| !media.contains("json"))
        .unwrap_or(JSON);
    new(200, typed(media_type), Value::String(BLANK.into()))
}

/// `reply` with another body. Its media type stays if it has `word` in it, and is else `otherwise`.
pub(crate) fn with_body(reply: &Value, body: Value, word: &str, otherwise: &str) -> Value {
    let mut header = reply.field(HEADER).map_or(&[][..], Value::fields).to_vec();
    let fits = |media: &Value| media.text().is_some_and(|media| media.contains(word));
    header.retain(|(name, media)| name != CONTENT_TYPE || fits(media));
    if header.iter().all(|(name, _)| name != CONTENT_TYPE) {
        header.push((CONTENT_TYPE.into(), Value::String(otherwise.into())));
    }
    new(status(reply).unwrap_or(200), Value::Object(header), body)
}

pub(crate) fn has_blank_body(reply: &Value) -> bool {
    reply.field(BODY).and_then(Value::text) == Some(BLANK)
}

pub(crate) fn is_blank(reply: &Value) -> bool {
    status(reply) == Some(200)
        && Failure::of(reply).is_none()
        && has_blank_body(reply)
        && reply
            .field(HEADER)
            .is_some_and(|header| header.fields().len() == 1)
}

/// None if it is no status that ends an exchange.
pub(crate) fn status(reply: &Value) -> Option<u16> {
    let status = reply.field(STATUS)?.text()?.parse().ok();
    status.filter(|status| (200..600).contains(status))
}

pub(crate) fn from_response(response: &Response, limits: &Limits) -> Value {
    let headers = response.headers.iter();
    let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value));
    let header = Value::from_pairs(headers.filter(|(name, _)| !OF_CONNECTION.contains(&&**name)));
    let bytes = &response.body.bytes;
    let parsed = (bytes.len() <= LARGEST_TREE)
        .then(|| Content::parse(&response.headers, &response.body, limits));
    let body = match parsed {
        Some((Content::Json, Value::String(_))) => {
            Value::String(String::from_utf8_lossy(bytes).into())
        }
        Some((content, body)) if content == spelling(&header) || body.is_leaf() => body,
        _ => Value::Bytes(bytes.clone()),
    };
    new(response.status, header, body)
}

/// How a body that is no plain text is spelled.
fn spelling(header: &Value) -> Content {
    match header.field(CONTENT_TYPE).and_then(Value::text) {
        Some(media) if media.contains("xml") => Content::Xml,
        Some(media) if media.contains("form-urlencoded") => Content::Form,
        _ => Content::Json,
    }
}

/// The bytes of the body.
pub(crate) fn payload(reply: &Value) -> Bytes {
    match reply.field(BODY) {
        None => Bytes::new(),
        Some(body @ (Value::String(_) | Value::Bytes(_))) => Content::Text.encode(body, None),
        Some(body) => spelling(reply.field(HEADER).unwrap_or(&Value::Null)).encode(body, None),
    }
}

pub(crate) fn to_response(reply: &Value) -> Response {
    let mut response = Response {
        status: status(reply).unwrap_or(200),
        ..Response::default()
    };
    for (name, text) in reply.field(HEADER).into_iter().flat_map(Value::to_pairs) {
        response.headers.push(name, text);
    }
    if !matches!(response.status, 204 | 304) {
        response.body = Body::new(payload(reply));
    }
    response
}

/// What a third party did, as in `answered 200 with body.fee = null`.
pub(crate) fn describe(reply: &Value, usual: Option<&Value>) -> String {
    if let Some(failure) = Failure::of(reply) {
        return failure.wording().into();
    }
    let mut changes = Vec::new();
    for part in [BODY, HEADER] {
        let old = usual.and_then(|usual| usual.field(part));
        if old.is_some() || part == BODY {
            note_changes(part.into(), old, reply.field(part), &mut changes);
        }
    }
    let status = status(reply).unwrap_or_default();
    let more = if changes.len() > SHOWN_CHANGES {
        ", …"
    } else {
        ""
    };
    changes.truncate(SHOWN_CHANGES);
    match changes.is_empty() || (status >= 400 && usual.and_then(self::status) != Some(status)) {
        true => format!("answered {status}"),
        false => format!("answered {status} with {}{more}", changes.join(", ")),
    }
}

fn note_changes(place: String, old: Option<&Value>, new: Option<&Value>, into: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Link(_)), Some(Value::Link(_))) => {}
        (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => {
            let added = new
                .fields()
                .iter()
                .filter(|(key, _)| old.field(key).is_none());
            for (key, _) in old.fields().iter().chain(added) {
                note_changes(
                    format!("{place}.{key}"),
                    old.field(key),
                    new.field(key),
                    into,
                );
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                note_changes(format!("{place}[{index}]"), Some(old), Some(new), into);
            }
        }
        (_, None) => into.push(format!("no {place}")),
        (_, Some(new)) => {
            let text = match new {
                Value::String(text) if place == BODY && !text.is_empty() => text.clone(),
                _ => new.to_json(),
            };
            let shown: String = text.chars().take(SHOWN_CHARACTERS).collect();
            let cut = if shown.len() < text.len() { "…" } else { "" };
            into.push(format!("{place} = {shown}{cut}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_body_is_served_as_it_was() {
        for (media_type, bytes) in [
            (JSON, &br#"{"a":9007199254740993,"c":1.10}"#[..]),
            (JSON, br#""low tide""#),
            (JSON, b"{\"cut\":"),
            ("text/plain", b"[1,2]"),
            ("text/xml", b"<a><b>1</b></a>"),
            ("application/x-www-form-urlencoded", b"a=1&b=x+y"),
            ("image/png", b"\xff\x00\xfe"),
        ] {
            let mut response = Response {
                status: 201,
                body: Body::new(bytes),
                ..Response::default()
            };
            response.headers.push(CONTENT_TYPE, media_type);
            let served = to_response(&from_response(&response, &Limits::default()));
            assert!(served.body.bytes.ends_with(bytes), "{served:?}");
            assert_eq!((served.status, served.headers), (201, response.headers));
        }
    }

    #[test]
    fn a_blank_reply_has_a_type_that_the_app_accepts() {
        for (accept, expected) in [
            ("text/plain, */*", JSON),
            ("text/xml, application/*+xml", "text/xml"),
            ("application/*+xml", "application/xml"),
        ] {
            let mut request = Request::new(http::Method::GET, "https://a.test".parse().unwrap());
            request.headers.push("accept", accept);
            assert_eq!(blank(&request).field(HEADER), Some(&typed(expected)));
        }
    }

    #[test]
    fn a_reply_is_described_by_how_it_differs_from_the_usual_one() {
        let reply = |body: &str| {
            new(
                200,
                typed(JSON),
                Value::from_json(body.as_bytes(), 9).unwrap(),
            )
        };
        let usual = reply(r#"{"id":7,"fees":[{"cents":3}]}"#);
        assert_eq!(
            describe(&reply(r#"{"fees":[{"cents":null}]}"#), Some(&usual)),
            "answered 200 with no body.id, body.fees[0].cents = null"
        );
    }
}
