//! The values that a search asks of a [`Shape`], declared or observed.

use std::sync::Arc;

use indexmap::IndexSet;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tapfuzz_traffic::Value;

use super::declared::{Count, Declared, Schema, Types, names_in};
use super::generate::{MOST_ITEMS, Taste, best, make};
use super::number::{Bounds, Decimal};
use super::pattern::LONGEST_TEXT;
use super::plan::Plan;
use super::{reserved, scalars};
use crate::Shape;

/// How many branches and how many members of enums [`Shape::edges`] gives at most.
const BRANCHES: usize = 48;
const MEMBERS: usize = 256;
/// How many optional fields and items an observed value may have in all.
const EXTRAS: usize = 96;

impl Shape {
    /// A random value that is valid here: any branch of a union, with any of the optional fields.
    /// Where a schema allows no value at all, it is the nearest that could be made.
    pub fn generate(&self, rng: &mut StdRng) -> Value {
        self.generate_within(rng, &mut { EXTRAS })
    }

    /// Each member of an enum, a value of each branch of a union, and values at and just past each
    /// declared bound. They are this place's own: its parts have theirs.
    pub fn edges(&self) -> Vec<Value> {
        let rng = &mut StdRng::seed_from_u64(0);
        let mut edges = IndexSet::new();
        match &self.declared {
            Some(schema) => edges.extend(declared_edges(schema, rng)),
            None => {
                let members = self.evidence().choices().unwrap_or_default();
                let like = self.samples.first().unwrap_or(&Value::Null);
                edges.extend(members.into_iter().map(|text| like.with_text(text)));
                for &kind in &self.types {
                    match kind {
                        "boolean" => edges.extend([true, false].map(Value::Bool)),
                        _ if self.types.len() == 1 => {}
                        _ => drop(edges.insert(self.observed(kind, rng, &mut { EXTRAS }))),
                    }
                }
            }
        }
        edges.into_iter().collect()
    }

    fn generate_within(&self, rng: &mut StdRng, extras: &mut usize) -> Value {
        match (&self.declared, self.types.choose(rng)) {
            (Some(schema), _) => best(make(schema, "", Taste::Random, rng)),
            (None, Some(kind)) => self.observed(kind, rng, extras),
            (None, None) => Value::Null,
        }
    }

    fn observed(&self, kind: &str, rng: &mut StdRng, extras: &mut usize) -> Value {
        fn spend(extras: &mut usize) -> bool {
            extras.checked_sub(1).map(|left| *extras = left).is_some()
        }
        match kind {
            "null" => Value::Null,
            "boolean" => Value::Bool(rng.random()),
            "bytes" => Value::Bytes(
                (0..rng.random_range(1..32))
                    .map(|_| rng.random::<u8>())
                    .collect(),
            ),
            "object" => {
                let share = rng.random();
                let mut fields = Vec::new();
                for (name, field) in &self.fields {
                    if self.requires(name) || (rng.random_bool(share) && spend(extras)) {
                        fields.push((name.clone(), field.generate_within(rng, extras)));
                    }
                }
                if let Some(entries) = self.entries.as_ref().filter(|_| spend(extras)) {
                    let key = rng.random_range(1..100).to_string();
                    fields.push((key, entries.generate_within(rng, extras)));
                }
                Value::Object(fields)
            }
            "array" => {
                let positions = self.positions.as_deref().unwrap_or_default();
                let required = self.required_positions();
                let most = positions.len() + if self.items.is_some() { 3 } else { 0 };
                let shapes = positions
                    .iter()
                    .chain(self.items.as_deref().into_iter().cycle());
                let mut items = Vec::new();
                for shape in shapes.take(rng.random_range(required..=most)) {
                    if items.len() < required || spend(extras) {
                        items.push(shape.generate_within(rng, extras));
                    }
                }
                Value::Array(items)
            }
            _ => {
                let is_number = |value: &Value| matches!(value, Value::Number(_));
                let samples = self.samples.iter().filter(|sample| {
                    !matches!(sample, Value::Bool(_)) && is_number(sample) == (kind == "number")
                });
                let sample = samples.collect::<Vec<_>>().choose(rng).copied();
                let text = self.evidence().generate(rng);
                let fresh = match kind {
                    "number" => Value::Number("0".into()).with_text(text),
                    _ => Value::String(text),
                };
                let is_fit = is_number(&fresh) == (kind == "number");
                match sample {
                    Some(sample) if !is_fit || rng.random_ratio(1, 3) => sample.clone(),
                    None if !is_fit => Value::Number(rng.random_range(0..100).to_string()),
                    _ => fresh,
                }
            }
        }
    }
}

impl Declared {
    /// The schema's own example, or else a plain value with every field.
    pub(crate) fn example(&self) -> Value {
        best(make(
            self,
            "",
            Taste::Typical,
            &mut StdRng::seed_from_u64(0),
        ))
    }
}

fn declared_edges(schema: &Schema, rng: &mut StdRng) -> Vec<Value> {
    if let Some((style, inner)) = &schema.spelled {
        let edges = declared_edges(inner, rng).into_iter();
        return edges.map(|edge| style.apply(inner, edge)).collect();
    }
    let possible = schema.possible().into_iter();
    let members = possible.flat_map(|schema| schema.choices.iter().flatten());
    let mut edges: Vec<_> = members.take(MEMBERS).cloned().collect();
    // Each way is the branches that lead to it, innermost first, and then the schema itself.
    let mut ways = vec![vec![schema.clone()]];
    let mut next = 0;
    while let Some(way) = ways.get(next).cloned() {
        next += 1;
        let before = ways.len();
        for union in way[0].certain() {
            let mapped = union.discriminator.iter().flat_map(|d| &d.mapping);
            let mapped = mapped.filter_map(|(_, target)| target.schema.get());
            let mapped = mapped.filter(|_| union.one_of.is_empty() && way.len() == 1);
            let tests = union.conditions.iter().map(|[test, ..]| test);
            for branch in union
                .one_of
                .iter()
                .chain(&union.any_of)
                .chain(tests)
                .chain(mapped)
            {
                let is_known = ways.iter().any(|way| Arc::ptr_eq(&way[0], branch));
                if ways.len() <= BRANCHES && !is_known {
                    ways.push([branch].into_iter().chain(&way).cloned().collect());
                }
            }
        }
        let narrowed = Declared::all(way);
        if next > 1 && ways.len() == before {
            // The fields of a branch can only be changed in a value that has them.
            for taste in [Taste::Typical, Taste::Least] {
                edges.extend(make(&narrowed, "", taste, rng));
            }
        }
        own_edges(&narrowed, rng, &mut edges);
    }
    edges
}

/// The edges of the types and bounds that hold whichever further branch is taken.
fn own_edges(schema: &Schema, rng: &mut StdRng, edges: &mut Vec<Value>) {
    let plan = Plan::certain(schema);
    if plan.schemas.iter().any(|schema| schema.choices.is_some()) {
        return;
    }
    let (_, types) = plan.types();
    for (_, kind) in types.each() {
        let mut narrowed = |narrowing: Declared| {
            let narrowing = Declared {
                types: kind,
                all_of: vec![schema.clone()],
                ..narrowing
            };
            make(&narrowing, "", Taste::Least, rng)
        };
        if types != kind {
            edges.extend(narrowed(Declared::default()));
        }
        if kind == Types::OBJECT
            && names_in(&plan.schemas)
                .iter()
                .any(|name| schema.hides(name))
        {
            edges.push(with_read_only(&plan, best(narrowed(Declared::default()))));
        }
        let (count, most) = match kind {
            Types::STRING => (plan.count(|schema| schema.length), LONGEST_TEXT),
            Types::ARRAY => (plan.count(|schema| schema.item_count), MOST_ITEMS),
            Types::OBJECT => (plan.count(|schema| schema.property_count), MOST_ITEMS),
            Types::BOOLEAN => {
                edges.extend([true, false].map(Value::Bool));
                continue;
            }
            Types::NULL => continue,
            _ => {
                edges.extend(number_edges(scalars::bounds(&plan), kind));
                continue;
            }
        };
        let ends = [(count.min, -1), (count.max, 1)].into_iter();
        for (size, past) in ends.filter(|&(size, past)| size < most && (size > 0 || past > 0)) {
            let exactly = Count::exactly(size);
            let at = best(narrowed(Declared {
                length: exactly,
                item_count: exactly,
                property_count: exactly,
                ..Declared::default()
            }));
            edges.push(resized(at.clone(), size));
            edges.push(resized(at, size.saturating_add_signed(past)));
        }
    }
}

/// `object` with the fields that a client is not to send.
fn with_read_only(plan: &Plan, object: Value) -> Value {
    let fields = names_in(&plan.schemas)
        .into_iter()
        .map(|name| (name, plan.field(name)));
    let hidden = fields.filter(|(_, field)| field.is_hidden());
    let hidden: Vec<_> = hidden
        .map(|(name, field)| (name.to_owned(), field.example()))
        .collect();
    Value::Object([object.fields(), &hidden].concat())
}

fn number_edges(mut bounds: Bounds, kind: Types) -> Vec<Value> {
    if kind == Types::INTEGER {
        bounds = bounds.and(Bounds::INTEGERS);
    }
    let mut edges = Vec::new();
    let sides = [(bounds.min, -1), (bounds.max, 1)];
    for (end, (bound, outward)) in bounds.ends().into_iter().zip(sides) {
        if let (Some(end), Some(bound)) = (end, bound) {
            let is_next = bound.is_open && (kind != Types::INTEGER || bound.at.is_integer());
            let past = end.plus(outward, bounds.grain());
            edges.extend([end, if is_next { bound.at } else { past }]);
        }
    }
    if let Some(step) = bounds.step.filter(|step| *step != Decimal::new(1, 0)) {
        let nudge = if kind == Types::INTEGER { 0 } else { -4 };
        edges.push(bounds.pick(None).plus(1, Decimal::new(1, nudge).min(step)));
    }
    let numbers = edges.into_iter().map(|n| Value::Number(n.to_string()));
    numbers.collect()
}

/// `value` cut to `size`, or filled up by repeating its last part.
fn resized(value: Value, size: usize) -> Value {
    match value {
        Value::String(text) => {
            let mut chars: Vec<_> = text.chars().collect();
            // A name or an address changes at its front, and a URL in its path, to keep the host.
            let is_url = text.contains("://");
            let at_front = !is_url && text.contains(['@', '.']);
            if at_front {
                chars.reverse();
            }
            let filler = chars.last().copied().unwrap_or('a');
            chars.resize(size, if is_url { '/' } else { filler });
            if at_front {
                chars.reverse();
            }
            reserved::versions("", None, Value::String(chars.into_iter().collect())).remove(0)
        }
        Value::Array(mut items) => {
            items.resize(size, items.last().cloned().unwrap_or_default());
            Value::Array(items)
        }
        Value::Object(mut fields) => {
            let last = fields.last().map(|(_, v)| v.clone()).unwrap_or_default();
            let further = (fields.len()..size).map(|n| (format!("extra{n}"), last.clone()));
            fields.extend(further);
            fields.truncate(size);
            Value::Object(fields)
        }
        other => other,
    }
}
