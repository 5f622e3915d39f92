//! How a value is written as a parameter or a body. The outcome is what a [`crate::Call`] holds:
//! texts that still have to be encoded, and nothing else.

use indexmap::IndexMap;
use tapfuzz_traffic::Value;

use super::declared::{Declared, Schema};
use super::xml;

#[derive(Clone)]
pub(super) enum Style {
    /// One text. An object's names and values are joined by `between`.
    Joined {
        prefix: String,
        separator: String,
        between: String,
    },
    Json,
    /// Each field of an object is a parameter of its own.
    Spread,
    /// The same, named like `filter[colour]`.
    Deep,
    /// A part of a multipart body with this media type, or a list of such parts.
    Part {
        media: String,
        is_file: bool,
    },
    Bytes,
    /// An element with this name, unless the schema gives another.
    Xml(String),
    /// A path segment: the items of a tuple, each after one of these texts, and then the last text.
    Segment(Vec<String>),
    /// An object whose fields have these styles. One without a style is repeated for each item.
    Fields(IndexMap<String, Style>),
}

impl Style {
    pub fn joined(separator: &str) -> Style {
        Style::Joined {
            prefix: String::new(),
            separator: separator.into(),
            between: separator.into(),
        }
    }

    /// `value`, which follows `schema`, in this style.
    pub fn apply(&self, schema: &Declared, value: Value) -> Value {
        match (self, value) {
            (
                Style::Joined {
                    prefix,
                    separator,
                    between,
                },
                value,
            ) => {
                let pair =
                    |(name, value): &(String, Value)| [name, between, &*plain(value)].concat();
                let parts: Vec<_> = match &value {
                    Value::Array(items) => items.iter().map(plain).collect(),
                    Value::Object(fields) => fields.iter().map(pair).collect(),
                    one => vec![plain(one)],
                };
                Value::String(format!("{prefix}{}", parts.join(separator)))
            }
            (Style::Json, value) => Value::String(value.to_json()),
            (Style::Part { is_file: true, .. }, Value::Array(files)) => {
                Value::Array(files.into_iter().map(|f| self.apply(schema, f)).collect())
            }
            (Style::Part { media, is_file }, value) => {
                let subtype = media.rsplit(['/', '+']).next().unwrap_or_default();
                let extension = match subtype {
                    "plain" => "txt",
                    "octet-stream" => "bin",
                    other => other,
                };
                let name = is_file.then(|| ("filename", format!("upload.{extension}")));
                let rest = [("content_type", media.clone()), ("content", plain(&value))];
                Value::from_pairs(name.into_iter().chain(rest))
            }
            (Style::Bytes, value) => Value::Bytes(plain(&value).into()),
            (Style::Xml(root), value) => xml::document(root, schema, value),
            (Style::Segment(texts), Value::Array(items)) => {
                let items = items.iter().map(plain).chain([String::new()]);
                let parts = texts.iter().zip(items).map(|(a, b)| format!("{a}{b}"));
                Value::String(parts.collect())
            }
            (Style::Fields(styles), Value::Object(fields)) => {
                let mut out = Vec::new();
                for (name, value) in fields {
                    match (styles.get(&name), value) {
                        (_, Value::Null) => {}
                        (Some(Style::Spread), Value::Object(inner)) => out.extend(inner),
                        (Some(Style::Deep), value) => flatten(name, value, &mut out),
                        (Some(style), value) => out.push((name, style.apply(schema, value))),
                        (None, value) => out.push((name, value)),
                    }
                }
                Value::Object(out)
            }
            (_, value) => value,
        }
    }

    /// `object`, with the `styles` of its fields applied if there are any.
    pub fn for_fields(styles: IndexMap<String, Style>, object: Schema) -> Schema {
        match styles.is_empty() {
            true => object,
            false => Declared::spelled(Style::Fields(styles), object),
        }
    }
}

fn flatten(name: String, value: Value, out: &mut Vec<(String, Value)>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                flatten(format!("{name}[{key}]"), value, out);
            }
        }
        Value::Array(items) if items.iter().all(Value::is_leaf) => {
            out.push((format!("{name}[]"), Value::Array(items)));
        }
        Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                flatten(format!("{name}[{index}]"), item, out);
            }
        }
        leaf => out.push((name, leaf)),
    }
}

/// A value where there is no syntax for types.
pub(super) fn plain(value: &Value) -> String {
    match value.text() {
        Some(text) => text.to_owned(),
        None if *value == Value::Null => String::new(),
        None => value.to_json(),
    }
}
