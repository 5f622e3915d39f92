//! What the values at one place have looked like.

use std::sync::Arc;

use indexmap::IndexMap;
use tapfuzz_lattice::{Evidence, Format};
use tapfuzz_traffic::{Place, Step, Value};

use crate::names;
use crate::schema::Declared;

const SAMPLES: usize = 8;
const LONGEST_SAMPLE: usize = 1024;
/// An object with more fields than this is a map, and all its keys are data.
const FIELDS: usize = 512;
/// A tuple with more positions than this is a list.
const POSITIONS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The JSON types seen here, and `bytes`, in the order of their first appearance.
    pub types: Vec<&'static str>,
    /// The first few distinct leaves.
    pub samples: Vec<Value>,
    pub fields: IndexMap<String, Shape>,
    /// The values of an object's other fields, whose names are data such as ids.
    pub entries: Option<Box<Shape>>,
    /// The items of a list, or those past the `positions` of a tuple.
    pub items: Option<Box<Shape>>,
    /// Given if arrays here are tuples, as JSON-RPC params are.
    pub positions: Option<Vec<Shape>>,
    /// What a schema says of this place.
    pub declared: Option<Arc<Declared>>,
    evidence: Evidence,
    values: usize,
    objects: usize,
    arrays: usize,
    /// There were too many `fields`, and they have become `entries`.
    is_map: bool,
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
                self.arrays += 1;
                for (index, item) in items.iter().enumerate() {
                    self.item(index).add(item);
                }
                "array"
            }
            Value::Object(fields) => {
                self.objects += 1;
                for (name, value) in fields {
                    self.field(name).add(value);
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
            if self.samples.len() < SAMPLES
                && (text.len() <= LONGEST_SAMPLE || self.samples.is_empty())
                && !self.samples.contains(value)
            {
                self.samples.push(value.clone());
            }
        }
    }

    /// The shape that takes the values of the field `name`.
    pub(crate) fn field(&mut self, name: &str) -> &mut Shape {
        if let Some(index) = self.fields.get_index_of(name) {
            return &mut self.fields[index];
        }
        self.is_map |= self.fields.len() == FIELDS;
        match self.is_map || names::is_data(name) {
            true => self.entries.get_or_insert_default(),
            false => self.fields.entry(name.to_owned()).or_default(),
        }
    }

    fn item(&mut self, index: usize) -> &mut Shape {
        match &mut self.positions {
            Some(positions) if index < POSITIONS => {
                if positions.len() <= index {
                    positions.resize_with(index + 1, Shape::default);
                }
                &mut positions[index]
            }
            _ => self.items.get_or_insert_default(),
        }
    }

    /// What the text seen here has in common.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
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

    /// How many of the `positions` every tuple seen here had.
    pub fn required_positions(&self) -> usize {
        let positions = self.positions.iter().flatten();
        positions.take_while(|p| p.values >= self.arrays).count()
    }

    pub fn at(&self, place: &Place) -> Option<&Shape> {
        place.0.iter().try_fold(self, |shape, step| match step {
            Step::Key(name) => shape.fields.get(name).or(shape.entries.as_deref()),
            Step::Index(index) => {
                let position = shape.positions.as_ref().and_then(|all| all.get(*index));
                position.or(shape.items.as_deref())
            }
        })
    }

    /// A value of this shape with every field, made of samples.
    pub fn example(&self) -> Value {
        if let Some(sample) = self.samples.first() {
            sample.clone()
        } else if self.types.contains(&"array") {
            let items = self.positions.iter().flatten().chain(self.items.as_deref());
            Value::Array(items.map(Shape::example).collect())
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
