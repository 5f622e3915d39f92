//! One exchange as a HAR 1.2 entry, with a line for each header so that diffs are easy to read.
//!
//! The types of the `har` crate have no room for WebSocket messages, errors, the mark on a cut
//! body or a binary request body, so the text is laid out here.

use std::io::{Result, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{StatusCode, Version};

use crate::{Body, Direction, Exchange, Headers, Message, Request, Response};

/// Occurs once in each entry, at its end.
pub const ENTRY_END: &str = "\n  }";

pub fn write_entry(out: &mut Vec<u8>, exchange: &Exchange) -> Result<()> {
    let millis = exchange.elapsed.as_micros() as f64 / 1000.0;
    put(out, "\n  {\n    \"startedDateTime\": \"");
    write!(out, "{:.3}", exchange.started)?;
    number(out, "\", \"time\": ", millis)?;
    put(out, ", \"cache\": {}, \"timings\": {\"send\": 0");
    number(out, ", \"wait\": ", millis)?;
    put(out, ", \"receive\": 0},");
    request(out, &exchange.request)?;
    // Browsers, too, give a request that failed the status 0.
    let failed = Response::default();
    let error = exchange.error.as_deref();
    response(out, exchange.response.as_ref().unwrap_or(&failed), error)?;
    if !exchange.messages.is_empty() {
        put(out, ",\n    \"_resourceType\": \"websocket\"");
        let label = ",\n    \"_webSocketMessages\": ";
        list(out, label, &exchange.messages, message)?;
    }
    if let Some(close) = &exchange.close {
        number(out, ",\n    \"_webSocketClose\": {\"code\": ", close.code)?;
        string(out, ", \"reason\": ", &close.reason)?;
        put(out, "}");
    }
    if exchange.served {
        put(out, ",\n    \"_served\": true");
    }
    put(out, ENTRY_END);
    Ok(())
}

fn request(out: &mut Vec<u8>, request: &Request) -> Result<()> {
    let Request { headers, body, .. } = request;
    put(out, "\n    \"request\": {");
    string(out, "\n      \"method\": ", request.method.as_str())?;
    string(out, ", \"url\": ", request.url.as_str())?;
    head(out, request.version, headers, headers.cookies())?;
    pairs(out, ",\n      \"queryString\": ", request.url.query_pairs())?;
    if !body.bytes.is_empty() || body.truncated {
        put(out, ",\n      \"postData\": {");
        content(out, headers, body)?;
    }
    sizes(out, body.bytes.len() as i64)
}

fn response(out: &mut Vec<u8>, response: &Response, error: Option<&str>) -> Result<()> {
    let Response { headers, body, .. } = response;
    let status = StatusCode::from_u16(response.status).ok();
    let reason = status.and_then(|status| status.canonical_reason());
    put(out, ",\n    \"response\": {");
    number(out, "\n      \"status\": ", response.status)?;
    string(out, ", \"statusText\": ", reason.unwrap_or_default())?;
    head(out, response.version, headers, headers.set_cookies())?;
    let location = headers.get("location").unwrap_or_default();
    string(out, ",\n      \"redirectURL\": ", location)?;
    if let Some(error) = error {
        string(out, ",\n      \"_error\": ", error)?;
    }
    number(out, ",\n      \"content\": {\"size\": ", body.bytes.len())?;
    put(out, ", ");
    content(out, headers, body)?;
    let size_on_wire = match headers.get("content-encoding") {
        Some(_) => -1,
        None => body.bytes.len() as i64,
    };
    sizes(out, size_on_wire)
}

fn head<'a>(
    out: &mut Vec<u8>,
    version: Version,
    headers: &Headers,
    cookies: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    let version = match version {
        Version::HTTP_10 => "HTTP/1.0",
        Version::HTTP_2 => "HTTP/2.0",
        Version::HTTP_3 => "HTTP/3",
        _ => "HTTP/1.1",
    };
    string(out, ", \"httpVersion\": ", version)?;
    pairs(out, ",\n      \"headers\": ", headers.iter())?;
    pairs(out, ",\n      \"cookies\": ", cookies)
}

fn content(out: &mut Vec<u8>, headers: &Headers, body: &Body) -> Result<()> {
    let media_type = headers.get("content-type").unwrap_or_default();
    string(out, "\"mimeType\": ", media_type)?;
    mark_if_cut(out, body);
    match str::from_utf8(&body.bytes) {
        Ok(text) if memchr::memchr(0, &body.bytes).is_none() => string(out, ", \"text\": ", text)?,
        _ => {
            put(out, ", \"encoding\": \"base64\"");
            string(out, ", \"text\": ", &STANDARD.encode(&body.bytes))?;
        }
    }
    put(out, "}");
    Ok(())
}

fn sizes(out: &mut Vec<u8>, body: i64) -> Result<()> {
    number(out, ",\n      \"headersSize\": -1, \"bodySize\": ", body)?;
    put(out, "\n    }");
    Ok(())
}

fn message(out: &mut Vec<u8>, message: &Message) -> Result<()> {
    let direction = match message.direction {
        Direction::Send => "send",
        Direction::Receive => "receive",
    };
    let seconds = message.time.as_microsecond() as f64 / 1e6;
    let bytes = &message.body.bytes;
    let (opcode, data) = match message.binary {
        true => (2, STANDARD.encode(bytes).into()),
        false => (1, String::from_utf8_lossy(bytes)),
    };
    string(out, "\"type\": ", direction)?;
    number(out, ", \"time\": ", seconds)?;
    number(out, ", \"opcode\": ", opcode)?;
    mark_if_cut(out, &message.body);
    string(out, ", \"data\": ", &data)
}

fn mark_if_cut(out: &mut Vec<u8>, body: &Body) {
    if body.truncated {
        put(out, ", \"_truncated\": true");
    }
}

fn pairs<T: AsRef<str>>(
    out: &mut Vec<u8>,
    label: &str,
    pairs: impl Iterator<Item = (T, T)>,
) -> Result<()> {
    list(out, label, pairs, |out, (name, value)| {
        string(out, "\"name\": ", name.as_ref())?;
        string(out, ", \"value\": ", value.as_ref())
    })
}

/// An array of objects, one a line, whose fields are written by `fields`.
fn list<T>(
    out: &mut Vec<u8>,
    label: &str,
    items: impl IntoIterator<Item = T>,
    fields: impl Fn(&mut Vec<u8>, T) -> Result<()>,
) -> Result<()> {
    put(out, label);
    put(out, "[");
    let mut separator = "";
    for item in items {
        put(out, separator);
        put(out, "\n        {");
        fields(out, item)?;
        put(out, "}");
        separator = ",";
    }
    put(out, "]");
    Ok(())
}

fn string(out: &mut Vec<u8>, label: &str, text: &str) -> Result<()> {
    put(out, label);
    Ok(serde_json::to_writer(out, text)?)
}

fn number(out: &mut Vec<u8>, label: &str, number: impl serde::Serialize) -> Result<()> {
    put(out, label);
    Ok(serde_json::to_writer(out, &number)?)
}

fn put(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}
