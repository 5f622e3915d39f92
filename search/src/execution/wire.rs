//! A call as an HTTP request. Each value is encoded exactly once, here.

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, percent_encode_byte, utf8_percent_encode};
use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::{Body, Headers, RESERVED, Request, Value};

use super::Scope;

/// `;` stays encoded, since servlet containers cut a segment off there.
const SEGMENT: &AsciiSet = &RESERVED
    .remove(b':')
    .remove(b'@')
    .remove(b',')
    .remove(b'=')
    .remove(b'$')
    .remove(b'(')
    .remove(b')');

/// The request for a call whose links are resolved.
pub fn request(target: &Scope, call: &Call) -> Result<Request> {
    let pairs = |part| call.part(part).into_iter().flat_map(Value::to_pairs);
    let segments = call
        .segments()
        .iter()
        .map(|segment| segment.text().unwrap_or_default());
    let path: String = segments
        .map(|text| format!("/{}", utf8_percent_encode(text, SEGMENT)))
        .chain([call.suffix.clone()])
        .collect();
    let query: Vec<_> = pairs(Part::Query)
        .map(|(name, text)| {
            format!(
                "{}={}",
                utf8_percent_encode(name, RESERVED),
                utf8_percent_encode(&text, RESERVED)
            )
        })
        .collect();
    let query = Some(query.join("&")).filter(|query| !query.is_empty());
    let method = call
        .method
        .parse()
        .with_context(|| format!("{:?} is not an HTTP method", call.method))?;
    let mut request = Request::new(method, target.resolve(&path, query.as_deref()));

    for (name, text) in pairs(Part::Header) {
        request.headers.push(name, field_value(&text, ""));
    }
    let cookies: Vec<_> = pairs(Part::Cookie)
        .map(|(name, text)| field_value(&format!("{name}={text}"), ";"))
        .collect();
    if !cookies.is_empty() {
        request.headers.push("cookie", cookies.join("; "));
    }
    if let (Some(content), Some(body)) = (call.content, call.part(Part::Body)) {
        request.body = Body::new(content.encode(body, request.headers.get("content-type")));
    }
    Ok(request)
}

/// Headers have no escaping of their own, so only what cannot stand in one is encoded: control
/// characters, and the `separators` of the header at hand.
fn field_value(text: &str, separators: &str) -> String {
    let mut value = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_ascii_control() || separators.contains(c) {
            true => value.push_str(percent_encode_byte(c as u8)),
            false => value.push(c),
        }
    }
    value
}

/// The fields that HTTP can carry. A recording may hold a name that it cannot.
pub(super) fn header_map(headers: &Headers) -> http::HeaderMap {
    let fields = headers.iter().filter_map(|(name, text)| {
        let value = http::HeaderValue::from_bytes(text.as_bytes()).ok()?;
        Some((name.parse().ok()?, value))
    });
    fields.collect()
}
