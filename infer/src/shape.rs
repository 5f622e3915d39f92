//! What the values at one place have looked like.

use std::sync::Arc;

use indexmap::IndexMap;
use tapfuzz_lattice::{Evidence, Format};
use tapfuzz_traffic::{Place, Step, Value};

use crate::schema::Declared;

const SAMPLES: usize = 8;
/// An object with more fields than this is a map, and its further keys are data.
const FIELDS: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The JSON types seen here, and `bytes`, in the order of their first appearance.
    pub types: Vec<&'static str>,
    /// The first few distinct leaves.
    pub samples: Vec<Value>,
    pub fields: IndexMap<String, Shape>,
    pub items: Option<Box<Shape>>,
    /// What a schema says of this place.
    pub declared: Option<Arc<Declared>>,
    evidence: Evidence,
    values: usize,
    objects: usize,
}

impl Shape {
    pub fn add(&mut self, value: &Value) {
        let kind = match value {
            Value::Link(link) => return self.add(&link.recorded),
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::Array(items) => {
                for item in items {
                    self.items.get_or_insert_default().add(item);
                }
                "array"
            }
            Value::Object(fields) => {
                self.objects += 1;
                for (name, value) in fields {
                    if let Some(field) = self.fields.get_mut(name) {
                        field.add(value);
                    } else if self.fields.len() < FIELDS {
                        self.fields.entry(name.clone()).or_default().add(value);
                    }
                }
                "object"
            }
        };
        self.values += 1;
        if !self.types.contains(&kind) {
            self.types.push(kind);
        }
        if let Some(text) = value.text() {
            self.evidence.add(text);
            if self.samples.len() < SAMPLES && !self.samples.contains(value) {
                self.samples.push(value.clone());
            }
        }
    }

    /// The narrowest format that accepts all the text seen here.
    pub fn format(&self) -> Format {
        let declared = self
            .declared
            .as_ref()
            .and_then(|declared| declared.format());
        declared.unwrap_or_else(|| self.evidence.format())
    }

    /// Whether every object seen here had this field.
    pub fn requires(&self, name: &str) -> bool {
        if let Some(declared) = &self.declared {
            return declared.requires(name);
        }
        let field = self.fields.get(name);
        field.is_some_and(|field| field.values >= self.objects)
    }

    pub fn at(&self, place: &Place) -> Option<&Shape> {
        place.0.iter().try_fold(self, |shape, step| match step {
            Step::Key(name) => shape.fields.get(name),
            Step::Index(_) => shape.items.as_deref(),
        })
    }

    /// A value of this shape with every field, made of samples.
    pub fn example(&self) -> Value {
        if let Some(sample) = self.samples.first() {
            sample.clone()
        } else if self.types.contains(&"array") {
            Value::Array(self.items.iter().map(|item| item.example()).collect())
        } else if self.types.contains(&"object") {
            let fields = self.fields.iter();
            Value::Object(
                fields
                    .map(|(k, shape)| (k.clone(), shape.example()))
                    .collect(),
            )
        } else {
            Value::Null
        }
    }
}
