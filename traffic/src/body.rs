//! Bodies as values, and back.

use std::borrow::Cow;

use bytes::Bytes;
use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use crate::{Body, Headers, Limits, Value, body_multipart, body_xml};

/// A form with more fields than this is taken as text, since servers refuse it too.
pub(crate) const MOST_FIELDS: usize = 10_000;

/// How a body spells its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Json,
    /// An object of strings, as [`Value::from_pairs`] makes it.
    Form,
    /// An object of parts, with an array for a repeated name. A plain field is a string. A part
    /// with a file name or a type of its own is `{"filename": …, "content_type": …, "content": …}`.
    Multipart,
    /// An object with the root element as its one field. An element that holds only text is a
    /// string. Any other is an object: `@name` for an attribute or a namespace declaration, `#text`
    /// for text, and its children by their prefixed names. Neighbours of one name are an array, and
    /// a name that comes back after others is numbered, as in `name#2`.
    Xml,
    /// A string. An empty body is the empty string.
    Text,
    /// [`Value::Bytes`].
    Binary,
}

impl Content {
    /// A body that is cut short, or is not what it claims to be, is text or binary.
    pub fn parse(headers: &Headers, body: &Body, limits: &Limits) -> (Content, Value) {
        let content_type = headers.get("content-type").unwrap_or_default();
        let structured = if body.truncated || body.bytes.is_empty() {
            None
        } else {
            parse_structure(content_type, &body.bytes, limits)
        };
        structured.unwrap_or_else(|| match text_or_bytes(&body.bytes) {
            text @ Value::String(_) => (Content::Text, text),
            bytes => (Content::Binary, bytes),
        })
    }

    /// The body for `value`, whatever its shape. Multipart takes its boundary from `content_type`.
    pub fn encode(self, value: &Value, content_type: Option<&str>) -> Bytes {
        match (self, recorded(value)) {
            (Content::Json, value) => value.to_json().into(),
            (Content::Form, value @ Value::Object(_)) => encode_form(value).into(),
            (Content::Multipart, value @ Value::Object(_)) => {
                let boundary = content_type.and_then(|text| parameter(text, "boundary"));
                let boundary = boundary.as_deref().unwrap_or(body_multipart::BOUNDARY);
                body_multipart::encode(value, boundary).into()
            }
            (Content::Xml, value @ Value::Object(_)) => body_xml::encode(value).into(),
            (_, Value::Bytes(bytes)) => bytes.clone(),
            (_, value) => plain(value).into_owned().into(),
        }
    }
}

fn parse_structure(content_type: &str, bytes: &Bytes, limits: &Limits) -> Option<(Content, Value)> {
    let json = || Some((Content::Json, Value::from_json(bytes, limits.nesting).ok()?));
    let xml = || Some((Content::Xml, body_xml::parse(bytes, limits.nesting)?));
    let unlabelled = || match bytes.trim_ascii_start() {
        [b'{' | b'[', ..] => json(),
        [b'<', b'?', b'x', b'm', b'l', ..] => xml(),
        _ => None,
    };
    match &*essence(content_type) {
        "" | "text/plain" => unlabelled(),
        // `curl -d` gives this type to whatever it sends.
        "application/x-www-form-urlencoded" => {
            unlabelled().or_else(|| Some((Content::Form, parse_form(bytes)?)))
        }
        "multipart/form-data" => {
            let boundary = parameter(content_type, "boundary")?;
            let parts = body_multipart::parse(bytes, &boundary, limits)?;
            Some((Content::Multipart, parts))
        }
        other if is_json(other) => json(),
        "application/xhtml+xml" | "image/svg+xml" => None,
        other if other.ends_with("/xml") || other.ends_with("+xml") => xml(),
        _ => None,
    }
}

/// Gives nothing for a body that would lose bytes as a form.
fn parse_form(bytes: &[u8]) -> Option<Value> {
    let is_form = bytes.contains(&b'=')
        && !bytes.trim_ascii_start().starts_with(b"<")
        && memchr::memchr_iter(b'&', bytes).count() < MOST_FIELDS
        && percent_decode(bytes).decode_utf8().is_ok();
    is_form.then(|| Value::from_pairs(form_urlencoded::parse(bytes)))
}

fn encode_form(value: &Value) -> String {
    let mut form = String::new();
    for (name, item) in each_field(value) {
        form.push_str(if form.is_empty() { "" } else { "&" });
        form.extend(form_urlencoded::byte_serialize(name.as_bytes()));
        form.push('=');
        form.extend(form_urlencoded::byte_serialize(&plain(item)));
    }
    form
}

/// The fields of an object, with an array as one field for each item.
pub(crate) fn each_field(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.fields().iter().flat_map(|(name, value)| {
        let items = match recorded(value) {
            Value::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        items.iter().map(|item| (&**name, recorded(item)))
    })
}

fn recorded(value: &Value) -> &Value {
    match value {
        Value::Link(link) => recorded(&link.recorded),
        value => value,
    }
}

/// A value where there is no syntax for types: scalars bare, and the rest as JSON.
pub(crate) fn plain(value: &Value) -> Cow<'_, [u8]> {
    match recorded(value) {
        Value::Null => Cow::Borrowed(b""),
        Value::Bytes(bytes) => Cow::Borrowed(bytes),
        value => match value.text() {
            Some(text) => text.as_bytes().into(),
            None => value.to_json().into_bytes().into(),
        },
    }
}

pub(crate) fn text_or_bytes(bytes: &Bytes) -> Value {
    match str::from_utf8(bytes) {
        Ok(text) => Value::String(text.to_owned()),
        Err(_) => Value::Bytes(bytes.clone()),
    }
}

/// A media type in lower case and without parameters.
pub(crate) fn essence(content_type: &str) -> String {
    let essence = content_type.split(';').next().unwrap_or_default();
    essence.trim().to_ascii_lowercase()
}

/// Also `application/problem+json`, `application/json-rpc` and `application/x-amz-json-1.1`.
pub(crate) fn is_json(essence: &str) -> bool {
    essence
        .split(['/', '+', '-', '.'])
        .any(|word| word == "json")
}

/// A parameter of a header such as `form-data; name="a;b"`, without its quotes.
pub(crate) fn parameter(header: &str, wanted: &str) -> Option<String> {
    let mut chars = header.split_once(';')?.1.chars().peekable();
    while chars.peek().is_some() {
        let name: String = chars.by_ref().take_while(|&c| c != '=').collect();
        let (mut value, mut quoted) = (String::new(), false);
        while let Some(c) = chars.next() {
            match c {
                '"' => quoted = !quoted,
                '\\' if quoted => value.push(chars.next_if(|&c| c == '"').unwrap_or(c)),
                ';' if !quoted => break,
                ' ' | '\t' if !quoted => {}
                c => value.push(c),
            }
        }
        if name.rsplit(';').next()?.trim().eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
    }
    None
}
