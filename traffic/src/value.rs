//! The one tree type for everything that a request or a reply carries.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// The bytes that a part of a URL has to escape if they are to mean nothing there.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The key of an XML element's text. It names nothing, so the text goes by the element's name.
pub(crate) const XML_TEXT: &str = "#text";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// A number in its original spelling, so that no digit is lost.
    Number(String),
    String(String),
    /// Content that is not text.
    Bytes(Bytes),
    Array(Vec<Value>),
    /// Fields in their original order.
    Object(Vec<(String, Value)>),
    /// Part of an earlier reply.
    Link(Box<Link>),
}

/// A reference to part of the reply to an earlier call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link {
    /// The id of the call that gives the value.
    pub call: u32,
    /// Where the value stands in that call's reply.
    pub place: Place,
    /// Text to put before the value, such as `Bearer `.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    #[serde(default, skip_serializing_if = "Spelling::is_same")]
    pub spelling: Spelling,
    /// What was recorded. It is sent when the reply is missing or lacks the place.
    pub recorded: Value,
}

/// What a client does to a value between reading it and sending it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spelling {
    #[default]
    Same,
    /// It undoes percent-encoding, as for a cookie that it echoes in a header.
    Decoded,
    /// It percent-encodes, as for a token that it stores in a cookie.
    Encoded,
    /// It takes the last path segment of a URL.
    Tail,
}

impl Spelling {
    fn is_same(&self) -> bool {
        *self == Spelling::Same
    }

    pub fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Spelling::Same => text.into(),
            Spelling::Decoded => percent_decode_str(text).decode_utf8_lossy(),
            Spelling::Encoded => utf8_percent_encode(text, RESERVED).into(),
            Spelling::Tail => {
                let path = text.split(['?', '#', '{']).next().unwrap_or_default();
                let last = path.trim_end_matches('/').rsplit('/').next();
                Spelling::Decoded.apply(last.unwrap_or_default())
            }
        }
    }
}

impl Link {
    /// What to send when the reply has `given` at the link's place.
    pub fn value(&self, given: &str) -> Value {
        let text = format!("{}{}", self.prefix, self.spelling.apply(given));
        self.recorded.with_text(text)
    }
}

/// The way from the root of a value to one of its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Value {
    /// An object of string fields. The values of a repeated name become one array.
    pub fn from_pairs<K: Into<String>, V: Into<String>>(
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Value {
        /// This many fields are searched in turn, and the later ones by name.
        const FEW: usize = 32;
        let mut fields: Vec<(String, Value)> = Vec::new();
        let mut later = BTreeMap::new();
        for (name, text) in pairs {
            let (name, value) = (name.into(), Value::String(text.into()));
            let early = fields
                .iter()
                .take(FEW)
                .position(|(known, _)| *known == name);
            let index = match early {
                None if fields.len() >= FEW => *later.entry(name.clone()).or_insert(fields.len()),
                _ => early.unwrap_or(fields.len()),
            };
            match fields.get_mut(index) {
                Some((_, Value::Array(items))) => items.push(value),
                Some((_, first)) => *first = Value::Array(vec![std::mem::take(first), value]),
                None => fields.push((name, value)),
            }
        }
        Value::Object(fields)
    }

    /// The reverse of [`Value::from_pairs`]. An object is spelled as JSON, and other values that
    /// have no text are left out.
    pub fn to_pairs(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.fields().iter().flat_map(|(name, value)| {
            let items = match value {
                Value::Array(items) => items.as_slice(),
                one => std::slice::from_ref(one),
            };
            items.iter().filter_map(|item| match item {
                Value::Object(_) => Some((&**name, item.to_json().into())),
                _ => Some((&**name, item.text()?.into())),
            })
        })
    }

    /// The text of a boolean, number or string, or of what a link recorded.
    pub fn text(&self) -> Option<&str> {
        match self {
            Value::Bool(true) => Some("true"),
            Value::Bool(false) => Some("false"),
            Value::Number(text) | Value::String(text) => Some(text),
            Value::Link(link) => link.recorded.text(),
            _ => None,
        }
    }

    /// `text` as a value of the same type as this one where it can be, else as a string.
    pub fn with_text(&self, text: impl Into<String>) -> Value {
        let text = text.into();
        match self {
            Value::Link(link) => link.recorded.with_text(text),
            Value::Number(_) | Value::Bool(_) => match Value::from_json(text.as_bytes(), 0) {
                Ok(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar,
                _ => Value::String(text),
            },
            _ => Value::String(text),
        }
    }

    /// The fields of an object. Any other value has none.
    pub fn fields(&self) -> &[(String, Value)] {
        match self {
            Value::Object(fields) => fields,
            _ => &[],
        }
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields().iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    pub fn field_mut(&mut self, name: &str) -> Option<&mut Value> {
        let Value::Object(fields) = self else {
            return None;
        };
        let (_, value) = fields.iter_mut().find(|(key, _)| key == name)?;
        Some(value)
    }

    pub fn get(&self, place: &Place) -> Option<&Value> {
        place
            .0
            .iter()
            .try_fold(self, |value, step| match (value, step) {
                (Value::Array(items), Step::Index(index)) => items.get(*index),
                (_, Step::Key(name)) => value.field(name),
                _ => None,
            })
    }

    pub fn get_mut(&mut self, place: &Place) -> Option<&mut Value> {
        place
            .0
            .iter()
            .try_fold(self, |value, step| match (value, step) {
                (Value::Array(items), Step::Index(index)) => items.get_mut(*index),
                (value, Step::Key(name)) => value.field_mut(name),
                _ => None,
            })
    }

    /// Whether this is neither an array nor an object.
    pub fn is_leaf(&self) -> bool {
        !matches!(self, Value::Array(_) | Value::Object(_))
    }

    /// Visits this value and every part of it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&Place, &'a Value)) {
        self.walk_from(&mut Place::default(), visit);
    }

    fn walk_from<'a>(&'a self, place: &mut Place, visit: &mut impl FnMut(&Place, &'a Value)) {
        visit(place, self);
        let mut descend = |step, child: &'a Value| {
            place.0.push(step);
            child.walk_from(place, visit);
            place.0.pop();
        };
        if let Value::Array(items) = self {
            for (index, item) in items.iter().enumerate() {
                descend(Step::Index(index), item);
            }
        }
        for (name, value) in self.fields() {
            descend(Step::Key(name.clone()), value);
        }
    }

    /// Visits every leaf, with the name of the nearest field above it.
    pub fn for_each_leaf_mut(&mut self, visit: &mut impl FnMut(&str, &mut Value)) {
        self.leaves_under("", visit);
    }

    fn leaves_under(&mut self, name: &str, visit: &mut impl FnMut(&str, &mut Value)) {
        match self {
            Value::Array(items) => {
                for item in items {
                    item.leaves_under(name, visit);
                }
            }
            Value::Object(fields) => {
                for (key, value) in fields {
                    value.leaves_under(if key == XML_TEXT { name } else { key }, visit);
                }
            }
            leaf => visit(name, leaf),
        }
    }
}

impl Place {
    /// The name of the last field on the way.
    pub fn name(&self) -> &str {
        let named = self.keys().filter(|key| *key != XML_TEXT);
        named.last().unwrap_or_default()
    }

    /// The names of the fields on the way, without the array indexes.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(name) => Some(&**name),
            Step::Index(_) => None,
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, step) in self.0.iter().enumerate() {
            let text = match step {
                Step::Key(name) if depth == 0 => Cow::from(name),
                Step::Key(name) => format!(".{name}").into(),
                Step::Index(index) => format!("[{index}]").into(),
            };
            f.write_str(&text)?;
        }
        Ok(())
    }
}
