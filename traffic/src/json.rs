//! Values as JSON: plain on the wire, and with links and bytes spelled out in our own files.

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use json_event_parser::{JsonEvent, SliceJsonParser};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::Value;

/// Room for a value at the default nesting limit, or a raised one, inside one of our own files.
const STORED_NESTING: usize = 1024;

impl Value {
    /// Parses JSON whose arrays and objects nest at most `nesting` deep.
    pub fn from_json(bytes: &[u8], nesting: usize) -> Result<Value> {
        let mut open: Vec<Value> = Vec::new();
        let mut root = None;
        for event in SliceJsonParser::new(bytes) {
            let value = match event? {
                JsonEvent::Null => Value::Null,
                JsonEvent::Boolean(flag) => Value::Bool(flag),
                JsonEvent::Number(text) => Value::Number(text.into()),
                JsonEvent::String(text) => Value::String(text.into()),
                JsonEvent::EndArray | JsonEvent::EndObject => open.pop().unwrap_or_default(),
                JsonEvent::ObjectKey(name) => {
                    if let Some(Value::Object(fields)) = open.last_mut() {
                        fields.push((name.into(), Value::Null));
                    }
                    continue;
                }
                start @ (JsonEvent::StartArray | JsonEvent::StartObject) => {
                    ensure!(
                        open.len() < nesting,
                        "JSON nests deeper than {nesting} levels (limits.nesting)"
                    );
                    open.push(match start {
                        JsonEvent::StartArray => Value::Array(Vec::new()),
                        _ => Value::Object(Vec::new()),
                    });
                    continue;
                }
            };
            match open.last_mut() {
                Some(Value::Array(items)) => items.push(value),
                Some(Value::Object(fields)) => {
                    fields.last_mut().context("a JSON value has no key")?.1 = value;
                }
                _ => root = Some(value),
            }
        }
        root.context("no JSON value")
    }

    /// Compact JSON, with a link as its recorded value and bytes as base64.
    pub fn to_json(&self) -> String {
        let mut text = String::new();
        self.write_json(&mut text);
        text
    }

    fn write_json(&self, out: &mut String) {
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Value::Null => out.push_str("null"),
            Value::Bool(_) | Value::Number(_) => out.push_str(self.text().unwrap_or_default()),
            Value::String(text) => out.push_str(&quote(text)),
            Value::Bytes(bytes) => out.push_str(&quote(&STANDARD.encode(bytes))),
            Value::Link(link) => link.recorded.write_json(out),
            Value::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    item.write_json(out);
                }
                out.push(']');
            }
            Value::Object(fields) => {
                out.push('{');
                for (index, (name, value)) in fields.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    out.push_str(&quote(name));
                    out.push(':');
                    value.write_json(out);
                }
                out.push('}');
            }
        }
    }

    /// Undoes the spelling of [`Serialize`].
    fn unescape(self) -> Result<Value> {
        Ok(match self {
            Value::Array(items) => Value::Array(
                items
                    .into_iter()
                    .map(Value::unescape)
                    .collect::<Result<_>>()?,
            ),
            Value::Object(fields) => match fields.as_slice() {
                [(tag, link)] if tag == "$link" => {
                    Value::Link(serde_json::from_str(&link.to_json())?)
                }
                [(tag, Value::String(text))] if tag == "$bytes" => {
                    Value::Bytes(STANDARD.decode(text)?.into())
                }
                _ => Value::Object(
                    fields
                        .into_iter()
                        .map(|(name, value)| Ok((unescape_key(name)?, value.unescape()?)))
                        .collect::<Result<_>>()?,
                ),
            },
            scalar => scalar,
        })
    }
}

fn unescape_key(name: String) -> Result<String> {
    match name.strip_prefix('$') {
        Some(rest) if rest.starts_with('$') => Ok(rest.to_owned()),
        Some(_) => bail!("unknown tag {name}: a field whose name starts with $ needs a second $"),
        None => Ok(name),
    }
}

/// The stored form, for serde_json alone: `{"$link": …}`, `{"$bytes": BASE64}`, and a second `$`
/// before any real key that starts with one.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Number(text) => serde_json::from_str::<&RawValue>(text)
                .map_err(ser::Error::custom)?
                .serialize(out),
            Value::String(text) => out.serialize_str(text),
            Value::Bytes(bytes) => out.collect_map([("$bytes", STANDARD.encode(bytes))]),
            Value::Link(link) => out.collect_map([("$link", link)]),
            Value::Array(items) => out.collect_seq(items),
            Value::Object(fields) => out.collect_map(fields.iter().map(|(name, value)| {
                let escape = if name.starts_with('$') { "$" } else { "" };
                (format!("{escape}{name}"), value)
            })),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
        let raw = Box::<RawValue>::deserialize(input)?;
        Value::from_json(raw.get().as_bytes(), STORED_NESTING)
            .and_then(Value::unescape)
            .map_err(de::Error::custom)
    }
}
