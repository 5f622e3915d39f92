//! `multipart/form-data` (RFC 7578).

use bytes::Bytes;
use memchr::memmem;

use crate::body::{MOST_FIELDS, each_field, essence, is_json, parameter, plain, text_or_bytes};
use crate::{Limits, Value};

/// The boundary when the content type names none.
pub(crate) const BOUNDARY: &str = "tapfuzz-boundary-7f3a9c51";

const FILE_NAME: &str = "filename";
const CONTENT_TYPE: &str = "content_type";
const CONTENT: &str = "content";

pub(crate) fn parse(body: &Bytes, boundary: &str, limits: &Limits) -> Option<Value> {
    let delimiter = format!("\r\n--{boundary}");
    let opening = &delimiter.as_bytes()[2..];
    let mut rest = &body[memmem::find(body, opening)? + opening.len()..];
    let mut fields: Vec<(String, Value)> = Vec::new();
    for _ in 0..MOST_FIELDS {
        if rest.starts_with(b"--") {
            return Some(Value::Object(fields));
        }
        let (part, after) = rest.split_at(memmem::find(rest, delimiter.as_bytes())?);
        rest = &after[delimiter.len()..];
        let (name, value) = parse_part(&body.slice_ref(part.trim_ascii_start()), limits)?;
        match fields.iter_mut().find(|(known, _)| *known == name) {
            Some((_, Value::Array(items))) => items.push(value),
            Some((_, first)) => *first = Value::Array(vec![std::mem::take(first), value]),
            None => fields.push((name, value)),
        }
    }
    None
}

fn parse_part(part: &Bytes, limits: &Limits) -> Option<(String, Value)> {
    let mut slots = [httparse::EMPTY_HEADER; 16];
    let httparse::Status::Complete((length, headers)) =
        httparse::parse_headers(part, &mut slots).ok()?
    else {
        return None;
    };
    let header = |name: &str| {
        let header = headers.iter().find(|h| h.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    };
    let disposition = header("content-disposition")?;
    let file_name = parameter(disposition, "filename");
    let content_type = header("content-type");
    let bytes = part.slice(length..);

    // Browsers call a JSON part that is no file "blob".
    let is_document = content_type.is_some_and(|text| is_json(&essence(text)))
        && file_name.as_deref().is_none_or(|name| name == "blob");
    let document = is_document.then(|| Value::from_json(&bytes, limits.nesting));
    let content = match document {
        Some(Ok(value)) if !value.is_leaf() => value,
        _ => text_or_bytes(&bytes),
    };
    let value = part_value(file_name.as_deref(), content_type, content);
    Some((parameter(disposition, "name")?, value))
}

/// One part, in the shape that [`crate::Content::Multipart`] describes.
pub(crate) fn part_value(
    file_name: Option<&str>,
    content_type: Option<&str>,
    content: Value,
) -> Value {
    if file_name.is_none() && content_type.is_none_or(|text| essence(text) == "text/plain") {
        return content;
    }
    let labels = [(FILE_NAME, file_name), (CONTENT_TYPE, content_type)];
    let labels = labels
        .into_iter()
        .filter_map(|(key, text)| Some((key.to_owned(), Value::String(text?.to_owned()))));
    Value::Object(labels.chain([(CONTENT.to_owned(), content)]).collect())
}

pub(crate) fn encode(value: &Value, boundary: &str) -> Vec<u8> {
    let mut body = Vec::new();
    for (name, part) in each_field(value) {
        let label = |key| part.field(key).and_then(Value::text).map(escape);
        let (file_name, content_type) = (label(FILE_NAME), part.field(CONTENT_TYPE));
        let is_labelled = file_name.is_some() || content_type.is_some();

        let name = escape(name);
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        if let Some(file_name) = file_name {
            head += &format!("; filename=\"{file_name}\"");
        }
        if let Some(text) = content_type.and_then(Value::text) {
            head += &format!("\r\nContent-Type: {}", text.replace(['\r', '\n'], " "));
        }
        body.extend_from_slice(head.as_bytes());
        body.extend_from_slice(b"\r\n\r\n");
        match part.field(CONTENT) {
            Some(content) => body.extend_from_slice(&plain(content)),
            None if is_labelled => {}
            None => body.extend_from_slice(&plain(part)),
        }
        body.extend_from_slice(b"\r\n");
    }
    body.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
    body
}

/// Keeps a name inside its quotes, the way browsers do.
fn escape(name: &str) -> String {
    name.replace('"', "%22")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}
