//! A schema as a [`Shape`]. A schema is a graph and a shape is a tree, so the shape shows the
//! nearest parts only; each part's `declared` still knows all that lies below it.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tapfuzz_lattice::Evidence;

use super::declared::{Declared, Schema, Types, is_among, names_in};
use super::generate::{self, Taste};
use super::style::Style;
use super::{reserved, scalars};
use crate::Shape;

const SAMPLES: usize = 8;
const DEEPEST: usize = 8;

/// The shape of `schema`, with about `room` parts. Its own fields are all there in any case.
pub(super) fn shape(name: &str, schema: &Schema, mut room: usize) -> Shape {
    if let Some((style, inner)) = &schema.spelled {
        let mut shape = styled(style, inner, room);
        shape.declared = Some(schema.clone());
        return shape;
    }
    let mut root = leaf(name, schema);
    // Each with the identities of the named schemas that it lies in.
    let mut open = VecDeque::from([(&mut root, 0, Vec::new())]);
    while let Some((shape, depth, mut enclosing)) = open.pop_front() {
        let Some(schema) = shape.declared.clone() else {
            continue;
        };
        if depth > 0 && room == 0 {
            break;
        }
        let own = schema.certain().into_iter().filter_map(|s| s.reference);
        let own: Vec<_> = own.map(|target| target.identity).collect();
        let times = |identity: &usize| enclosing.iter().filter(|id| *id == identity).count();
        if depth > DEEPEST || own.iter().any(|identity| times(identity) > 1) {
            continue;
        }
        enclosing.extend(own);
        add_parts(shape, &schema);
        let parts = (shape.fields.values_mut())
            .chain(shape.positions.iter_mut().flatten())
            .chain(shape.items.as_deref_mut())
            .chain(shape.entries.as_deref_mut());
        for part in parts {
            room = room.saturating_sub(1);
            open.push_back((part, depth + 1, enclosing.clone()));
        }
    }
    root
}

/// The shape without its parts.
fn leaf(name: &str, schema: &Schema) -> Shape {
    let mut shape = Shape::default();
    shape.declared = Some(schema.clone());
    let types = schema.likely_types().each();
    let types = types.map(|(name, _)| if name == "integer" { "number" } else { name });
    shape.types = types.collect();
    let certain = schema.certain();
    let format = certain.iter().find_map(|schema| schema.format.as_deref());
    let examples = certain.iter().flat_map(|schema| &schema.examples);
    let examples = examples.filter(|example| example.text().is_some());
    let examples = examples.map(|v| reserved::versions(name, format, v.clone()).remove(0));
    let possible = schema.possible().into_iter();
    let members = possible.flat_map(|schema| schema.choices.iter().flatten());
    let members = members.filter(|member| member.text().is_some());
    for sample in examples.chain(members.cloned()).take(SAMPLES) {
        if !shape.samples.contains(&sample) && schema.admits(&sample) {
            shape.evidence.add(sample.text().unwrap_or_default());
            shape.samples.push(sample);
        }
    }
    if let Some(format) = scalars::format_by_name(name)
        .filter(|_| shape.samples.is_empty() && shape.types.contains(&"string"))
    {
        shape.evidence = Evidence::of(format);
    }
    shape
}

fn add_parts(shape: &mut Shape, schema: &Declared) {
    let (certain, possible) = (schema.certain(), schema.possible());
    let in_branches = || possible.iter().filter(|one| !is_among(one, &certain));
    // What is certain applies in any case, and of the rest, one.
    let combine = |mut all: Vec<Schema>, any: Vec<Schema>| {
        all.extend((!any.is_empty()).then(|| Declared::any(any)));
        (!all.is_empty()).then(|| Declared::all(all))
    };
    let part = |of: &dyn Fn(&Declared) -> Option<&Schema>| {
        let all = certain.iter().filter_map(|one| of(one)).cloned().collect();
        let any = in_branches().filter_map(|one| of(one)).cloned().collect();
        combine(all, any).filter(|part| part.types != Types::NONE)
    };
    if shape.types.contains(&"object") {
        let mut alternatives: IndexMap<&str, Vec<Schema>> = IndexMap::new();
        for (name, field) in in_branches().flat_map(|branch| &branch.properties) {
            alternatives.entry(name).or_default().push(field.clone());
        }
        for name in names_in(&possible) {
            let all = certain.iter().flat_map(|one| one.of_field(name)).cloned();
            let any = alternatives.swap_remove(name).unwrap_or_default();
            let field = combine(all.collect(), any).unwrap_or_default();
            if !field.is_hidden() && field.types != Types::NONE {
                shape.fields.insert(name.into(), leaf(name, &field));
            }
        }
        let entries = part(&|one| one.other_properties.as_ref());
        let entries = entries.filter(|entries| entries.likely_types() != Types::NONE);
        shape.entries = entries.map(|entries| Box::new(leaf("", &entries)));
    }
    if shape.types.contains(&"array") {
        let listed = possible.iter().map(|one| one.prefix_items.len()).max();
        let position = |index| leaf("", &part(&|one| one.of_item(index)).unwrap_or_default());
        shape.positions = (listed.filter(|&n| n > 0)).map(|n| (0..n).map(position).collect());
        let items = part(&|one| one.items.as_ref());
        shape.items = items.map(|items| Box::new(leaf("", &items)));
    }
}

/// The shape of what `style` makes of the values of `inner`.
fn styled(style: &Style, inner: &Schema, room: usize) -> Shape {
    let mut outcome = Shape::default();
    match style {
        Style::Fields(styles) => {
            outcome.types = vec!["object"];
            for (name, field) in shape("", inner, room).fields {
                match (styles.get(&name), &field.declared) {
                    (Some(Style::Spread), _) if !field.fields.is_empty() => {
                        outcome.fields.extend(field.fields);
                    }
                    (Some(Style::Deep), _) => flatten(name, field, &mut outcome.fields),
                    (Some(style), Some(inner)) => {
                        let schema = Declared::spelled(style.clone(), inner.clone());
                        outcome.fields.insert(name, shape("", &schema, 0));
                    }
                    _ => drop(outcome.fields.insert(name, field)),
                }
            }
        }
        _ => {
            let rng = &mut StdRng::seed_from_u64(0);
            let value = generate::best(generate::make(inner, "", Taste::Typical, rng));
            outcome.add(&style.apply(inner, value));
            forget_counts(&mut outcome);
        }
    }
    outcome
}

/// Leaves a shape that was made from a made-up value with nothing observed.
fn forget_counts(shape: &mut Shape) {
    (shape.values, shape.objects, shape.arrays) = (0, 0, 0);
    let parts = shape.fields.values_mut().chain(shape.items.as_deref_mut());
    parts
        .chain(shape.entries.as_deref_mut())
        .for_each(forget_counts);
}

/// Gives the parts of `shape` the names that [`Style::Deep`] does.
fn flatten(name: String, mut shape: Shape, out: &mut IndexMap<String, Shape>) {
    for (key, field) in std::mem::take(&mut shape.fields) {
        flatten(format!("{name}[{key}]"), field, out);
    }
    match shape.items.take() {
        Some(items) if items.types.contains(&"object") => {
            flatten(format!("{name}[0]"), *items, out)
        }
        Some(items) => drop(out.insert(format!("{name}[]"), *items)),
        None => {}
    }
    shape.entries = None;
    shape
        .types
        .retain(|kind| !["object", "array"].contains(kind));
    if !shape.types.is_empty() {
        // Under this name, only the values that are neither objects nor arrays are written.
        let scalar = Declared::of(Types(!Types::OBJECT.or(Types::ARRAY).0).and(Types::ANY));
        if let Some(schema) = shape
            .declared
            .take_if(|s| s.may_be(Types::OBJECT) || s.may_be(Types::ARRAY))
        {
            shape.declared = Some(Declared::all(vec![schema, Arc::new(scalar)]));
        }
        out.insert(name, shape);
    }
}

/// Adds what a schema says of a place to what was observed there.
pub(super) fn overlay(observed: &mut Shape, declared: Shape) {
    let extend = |own: &mut Option<Box<Shape>>, other: Option<Box<Shape>>| match (own, other) {
        (Some(own), Some(other)) => overlay(own, *other),
        (own @ None, other) => *own = other,
        _ => {}
    };
    observed.declared = declared.declared.or(observed.declared.take());
    if observed.values == 0 {
        observed.evidence = declared.evidence;
    }
    add_missing(&mut observed.types, declared.types);
    add_missing(&mut observed.samples, declared.samples);
    for (name, field) in declared.fields {
        overlay(observed.fields.entry(name).or_default(), field);
    }
    extend(&mut observed.items, declared.items);
    extend(&mut observed.entries, declared.entries);
    for (index, position) in declared.positions.into_iter().flatten().enumerate() {
        let positions = observed.positions.get_or_insert_default();
        positions.resize_with(positions.len().max(index + 1), Shape::default);
        overlay(&mut positions[index], position);
    }
}

fn add_missing<T: PartialEq>(known: &mut Vec<T>, others: Vec<T>) {
    for other in others {
        if !known.contains(&other) {
            known.push(other);
        }
    }
}
