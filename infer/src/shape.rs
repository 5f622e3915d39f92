//! What the values at one place have looked like.

use std::sync::Arc;

use indexmap::IndexMap;
use tapfuzz_lattice::{Evidence, Format};
use tapfuzz_traffic::{Place, Step, Value};

use crate::names;
use crate::schema::Declared;
use crate::tokens::Token;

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
    pub(crate) evidence: Evidence,
    pub(crate) values: usize,
    pub(crate) objects: usize,
    pub(crate) arrays: usize,
    /// There were too many `fields`, and they have become `entries`.
    is_map: bool,
}

impl Shape {
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Link(link) => self.add(&link.recorded),
            Value::Null => self.count("null"),
            Value::Bytes(_) => self.count("bytes"),
            Value::String(text) => self.add_string(text),
            Value::Number(text) => self.add_leaf("number", text, || value.clone()),
            Value::Bool(_) => {
                self.add_leaf("boolean", value.text().unwrap_or_default(), || {
                    value.clone()
                });
            }
            Value::Array(items) => {
                self.count("array");
                self.arrays += 1;
                for (index, item) in items.iter().enumerate() {
                    self.item(index).add(item);
                }
            }
            Value::Object(fields) => self.add_object(fields),
        }
    }

    pub(crate) fn add_object<'a>(&mut self, fields: impl IntoIterator<Item = &'a (String, Value)>) {
        self.count("object");
        self.objects += 1;
        for (index, (name, value)) in fields.into_iter().enumerate() {
            self.field_near(index, name).add(value);
        }
    }

    /// Like [`Shape::add`], for the value that `tokens` start with, which it consumes.
    pub(crate) fn add_tokens(&mut self, tokens: &mut &[Token]) {
        match tokens.split_off_first() {
            Some(Token::Text(text)) => self.add_string(text),
            Some(Token::Bare("null")) => self.count("null"),
            Some(&Token::Bare(text @ ("true" | "false"))) => {
                self.add_leaf("boolean", text, || Value::Bool(text == "true"));
            }
            Some(&Token::Bare(text)) => {
                self.add_leaf("number", text, || Value::Number(text.into()))
            }
            Some(Token::Array) => {
                self.count("array");
                self.arrays += 1;
                let mut index = 0;
                while !matches!(tokens, [] | [Token::End, ..]) {
                    self.item(index).add_tokens(tokens);
                    index += 1;
                }
                tokens.split_off_first();
            }
            Some(Token::Object) => {
                self.count("object");
                self.objects += 1;
                let mut index = 0;
                while let Some(Token::Text(name)) = tokens.split_off_first() {
                    self.field_near(index, name).add_tokens(tokens);
                    index += 1;
                }
            }
            Some(Token::End) | None => {}
        }
    }

    /// Fields mostly come in the same order each time, which saves a look-up.
    fn field_near(&mut self, index: usize, name: &str) -> &mut Shape {
        match self.fields.get_index(index) {
            Some((known, _)) if known == name => &mut self.fields[index],
            _ => self.field(name),
        }
    }

    pub(crate) fn add_string(&mut self, text: &str) {
        self.add_leaf("string", text, || Value::String(text.to_owned()));
    }

    fn add_leaf(&mut self, kind: &'static str, text: &str, value: impl FnOnce() -> Value) {
        self.count(kind);
        self.evidence.add(text);
        if self.wants_sample(text) {
            self.samples.push(value());
        }
    }

    fn wants_sample(&self, text: &str) -> bool {
        self.samples.len() < SAMPLES
            && (text.len() <= LONGEST_SAMPLE || self.samples.is_empty())
            && !self.samples.iter().any(|known| known.text() == Some(text))
    }

    fn count(&mut self, kind: &'static str) {
        self.values += 1;
        if !self.types.contains(&kind) {
            self.types.push(kind);
        }
    }

    /// Takes in all that `other` has seen. Of two declarations, this shape's own is kept.
    pub fn merge(&mut self, other: Shape) {
        for kind in other.types {
            if !self.types.contains(&kind) {
                self.types.push(kind);
            }
        }
        for sample in other.samples {
            if self.wants_sample(sample.text().unwrap_or_default()) {
                self.samples.push(sample);
            }
        }
        if other.is_map {
            self.become_map();
        }
        for (name, field) in other.fields {
            match field.declared.is_some() {
                true => self.fields.entry(name).or_default().merge(field),
                false => self.field(&name).merge(field),
            }
        }
        for (own, other) in [
            (&mut self.entries, other.entries),
            (&mut self.items, other.items),
        ] {
            if let Some(other) = other {
                own.get_or_insert_default().merge(*other);
            }
        }
        if let Some(positions) = other.positions {
            self.positions.get_or_insert_default();
            for (index, position) in positions.into_iter().enumerate() {
                self.item(index).merge(position);
            }
        }
        self.declared = self.declared.take().or(other.declared);
        self.evidence.merge(&other.evidence);
        self.values += other.values;
        self.objects += other.objects;
        self.arrays += other.arrays;
    }

    fn become_map(&mut self) {
        self.is_map = true;
        for field in std::mem::take(&mut self.fields).into_values() {
            self.entries.get_or_insert_default().merge(field);
        }
    }

    /// The shape that takes the values of the field `name`.
    pub(crate) fn field(&mut self, name: &str) -> &mut Shape {
        if let Some(index) = self.fields.get_index_of(name) {
            return &mut self.fields[index];
        }
        if self.fields.len() >= FIELDS && self.declared.is_none() {
            self.become_map();
        }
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
        if let Some(declared) = &self.declared {
            return declared
                .fewest_items()
                .min(self.positions.as_ref().map_or(0, Vec::len));
        }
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
        } else if let Some(declared) = &self.declared {
            declared.example()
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
