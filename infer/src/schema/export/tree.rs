//! Building a document with its fields in order, and writing it.

use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use tapfuzz_traffic::Value;

/// An object that is being built.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Node(pub Vec<(String, Value)>);

pub(super) trait Field {
    fn value(self) -> Value;
}

impl Node {
    pub fn new() -> Node {
        Node::default()
    }

    pub fn of_type(name: &str) -> Node {
        Node::new().set("type", name)
    }

    pub fn set(mut self, name: &str, field: impl Field) -> Node {
        self.0.push((name.into(), field.value()));
        self
    }

    pub fn maybe(self, name: &str, field: Option<impl Field>) -> Node {
        field
            .into_iter()
            .fold(self, |node, field| node.set(name, field))
    }

    /// Leaves out a field that is false or empty.
    pub fn filled(self, name: &str, field: impl Field) -> Node {
        let is_filled = |value: &Value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            other => *other != Value::Bool(false),
        };
        self.maybe(name, Some(field.value()).filter(is_filled))
    }

    pub fn and(mut self, other: Node) -> Node {
        self.0.extend(other.0);
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    /// A schema that allows what any of these does.
    pub fn any_of(schemas: impl IntoIterator<Item = Node>) -> Node {
        let mut distinct: Vec<_> = IndexSet::<Node>::from_iter(schemas).into_iter().collect();
        match distinct.len() {
            1 => distinct.remove(0),
            _ if distinct.contains(&Node::new()) => Node::new(),
            _ => Node::new().filled("anyOf", distinct),
        }
    }
}

impl<K: Into<String>, F: Field> FromIterator<(K, F)> for Node {
    fn from_iter<I: IntoIterator<Item = (K, F)>>(fields: I) -> Node {
        Node(
            fields
                .into_iter()
                .map(|(k, f)| (k.into(), f.value()))
                .collect(),
        )
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Value {
        Value::Object(node.0)
    }
}

impl Field for Value {
    fn value(self) -> Value {
        self
    }
}

impl Field for Node {
    fn value(self) -> Value {
        self.into()
    }
}

impl Field for &str {
    fn value(self) -> Value {
        Value::String(self.into())
    }
}

impl Field for String {
    fn value(self) -> Value {
        Value::String(self)
    }
}

impl Field for bool {
    fn value(self) -> Value {
        Value::Bool(self)
    }
}

impl Field for usize {
    fn value(self) -> Value {
        Value::Number(self.to_string())
    }
}

impl<F: Field> Field for Vec<F> {
    fn value(self) -> Value {
        Value::Array(self.into_iter().map(Field::value).collect())
    }
}

/// A value as plain JSON or YAML. Its own [`Serialize`] is for our own files.
pub(super) struct Written<'a>(pub &'a Value);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Number(text) => match (text.parse(), text.parse::<f64>()) {
                (Ok(whole), _) => out.serialize_i128(whole),
                (_, n) => out.serialize_f64(n.unwrap_or_default().clamp(f64::MIN, f64::MAX)),
            },
            Value::String(text) => out.serialize_str(text),
            Value::Array(items) => out.collect_seq(items.iter().map(Written)),
            Value::Object(fields) => out.collect_map(fields.iter().map(|(k, v)| (k, Written(v)))),
            Value::Null | Value::Bytes(_) | Value::Link(_) => out.serialize_unit(),
        }
    }
}
