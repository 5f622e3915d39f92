//! A [`Shape`] as a JSON Schema that every value seen there conforms to.

use tapfuzz_lattice::Evidence;
use tapfuzz_traffic::{Value, is_credential_name};

use super::Components;
use super::tree::{Field, Node};
use crate::Shape;
use crate::schema::declared::{Declared, Types};
use crate::schema::scalars::spellings;

/// Where values stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Json,
    /// In a URL, a header or a form, where a number is text and a list repeats its name.
    Text,
}

impl Components {
    /// The declared schema where the recording agrees with it, and else what was seen. `name` is
    /// that of the nearest field.
    pub fn schema(&mut self, name: &str, shape: &Shape, medium: Medium) -> Node {
        match &shape.declared {
            Some(declared) if agrees(shape, medium) => self.declared(declared),
            Some(declared)
                if shape.objects == 0 && shape.arrays == 0 && declared.spelled.is_none() =>
            {
                Node::any_of([self.declared(declared), self.observed(name, shape, medium)])
            }
            _ => self.observed(name, shape, medium),
        }
    }

    fn observed(&mut self, name: &str, shape: &Shape, medium: Medium) -> Node {
        let has = |kind| shape.types.contains(&kind);
        if medium == Medium::Text && !has("object") {
            return match shape.items.as_deref().filter(|items| items.values > 0) {
                Some(items) => {
                    let mut evidence = items.evidence().clone();
                    evidence.merge(shape.evidence());
                    Node::of_type("array").set("items", text(name, &evidence))
                }
                None => text(name, shape.evidence()),
            };
        }
        let is_whole = shape.evidence().format().is("integer");
        let mut types: Vec<_> = (shape.types.iter())
            .filter_map(|&kind| match kind {
                "number" if is_whole => Some("integer"),
                "bytes" => Some("string").filter(|_| !has("string")),
                other => Some(other),
            })
            .collect();
        types.sort_by_key(|kind| *kind == "null");
        let mut node = match types.len() {
            1 => Node::new().set("type", types[0]),
            _ => Node::new().filled("type", types),
        };
        if has("string") && !has("bytes") {
            let is_alone = shape
                .types
                .iter()
                .all(|kind| ["string", "null"].contains(kind));
            node = node.and(constraints(
                name,
                shape.evidence(),
                is_alone.then_some(has("null")),
            ));
        }
        let positions = shape.positions.iter().flatten();
        let positions: Vec<_> = positions
            .map(|one| self.schema(name, one, medium))
            .collect();
        let fewest =
            (shape.positions.iter().flatten()).take_while(|one| one.values >= shape.arrays);
        let fewest = fewest.count().min(shape.required_positions());
        let fields = shape.fields.iter();
        let fields: Node = fields
            .map(|(key, field)| (key, self.schema(key, field, medium)))
            .collect();
        let mut part = |part: &Option<Box<Shape>>| Some(self.schema(name, part.as_ref()?, medium));
        node.filled("prefixItems", positions)
            .maybe("minItems", Some(fewest).filter(|&n| n > 0))
            .maybe("items", part(&shape.items))
            .filled("properties", fields)
            .filled("required", required(shape))
            .maybe("additionalProperties", part(&shape.entries))
    }
}

/// Whether the field is one that no schema calls optional, and that no recorded object lacked.
pub(super) fn is_required(shape: &Shape, name: &str) -> bool {
    let was_there = shape
        .fields
        .get(name)
        .is_some_and(|field| field.values >= shape.objects);
    was_there && shape.requires(name)
}

pub(super) fn required(shape: &Shape) -> Vec<&str> {
    let names = shape.fields.keys().map(String::as_str);
    names.filter(|name| is_required(shape, name)).collect()
}

/// The schema of values that were all written as text.
fn text(name: &str, evidence: &Evidence) -> Node {
    let mut types = ["integer", "number", "boolean"].into_iter();
    match types.find(|kind| evidence.format().is(kind)) {
        Some(kind) if !evidence.has_empty() && !is_credential_name(name) => Node::of_type(kind),
        _ => Node::of_type("string").and(constraints(name, evidence, Some(false))),
    }
}

/// `with_null` is given if there may be an enum, which binds values of every type.
fn constraints(name: &str, evidence: &Evidence, with_null: Option<bool>) -> Node {
    // An enum or a pattern would spell out a secret, or the start of one.
    if is_credential_name(name) {
        return Node::new();
    }
    if let (Some(choices), Some(with_null)) = (evidence.choices(), with_null) {
        let members = choices
            .into_iter()
            .map(Field::value)
            .chain(with_null.then_some(Value::Null));
        return Node::new().set("enum", Vec::from_iter(members));
    }
    Node::new()
        .maybe("format", evidence.schema_name())
        .maybe("pattern", evidence.pattern())
}

/// Whether the declared schema allows what was seen here, to judge by types, fields and samples.
fn agrees(shape: &Shape, medium: Medium) -> bool {
    let Some(declared) = shape.declared.as_deref().filter(|_| shape.values > 0) else {
        return shape.values == 0;
    };
    if let Some((_, inner)) = &declared.spelled {
        return shape.fields.values().all(|field| agrees(field, medium))
            && (shape.objects > 0 || inner.likely_types() != Types::NONE);
    }
    let allowed = declared.likely_types();
    if allowed == Types::NONE && declared.admits(&Value::Null) {
        return true;
    }
    let allows = |kind: &&str| match (*kind, medium) {
        ("string", Medium::Text) => true,
        ("number", _) if shape.evidence().format().is("integer") => allowed.has(Types::INTEGER),
        ("null", _) => declared.admits(&Value::Null),
        (kind, _) => Types::NAMED
            .iter()
            .any(|named| named.0 == kind && allowed.has(named.1)),
    };
    let has_format = shape.samples.is_empty()
        || declared.format().is_none_or(|format| {
            format.schema_name().is_none() || shape.evidence().schema_name() == format.schema_name()
        });
    let keeps = |(name, field): (&String, &Shape)| {
        field.values >= shape.objects || !declared.requires(name)
    };
    let mut parts = (shape.fields.values())
        .chain(shape.positions.iter().flatten())
        .chain(shape.items.as_deref())
        .chain(shape.entries.as_deref());
    shape.types.iter().all(allows)
        && has_format
        && shape
            .samples
            .iter()
            .all(|sample| admits(declared, sample, medium))
        && shape.fields.iter().all(keeps)
        && parts.all(|part| agrees(part, medium))
}

fn admits(declared: &Declared, sample: &Value, medium: Medium) -> bool {
    let is_meant =
        |value: Value| declared.admits(&value) || declared.admits(&Value::Array(vec![value]));
    match medium {
        Medium::Json => declared.admits(sample),
        Medium::Text => spellings(sample).into_iter().any(is_meant),
    }
}
