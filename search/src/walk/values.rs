//! The values that a walk gives to parameters.

use indexmap::IndexSet;
use tapfuzz_infer::{Part, Shape};
use tapfuzz_lattice::Evidence;
use tapfuzz_traffic::{Content, Place, Value};

use crate::model::{Field, Model};
use crate::{Test, markers};

/// A parameter with more values than this is not paired.
const FEW_VALUES: usize = 8;
const PAIRED_CALLS: usize = 128;

/// The values to try for a field of a test. `None` stands for its absence.
pub(super) type Values = fn(&Model, &Test, &Field) -> IndexSet<Option<Value>>;

pub(super) fn variants(model: &Model, seed: &Test, place: &Place, values: Values) -> Vec<Test> {
    let fields = model.fields_of(seed, seed.calls.len() - 1);
    let Some(field) = fields.iter().find(|field| field.place == *place) else {
        return Vec::new();
    };
    let change = |value: Option<Value>| match value {
        None => field.remove(seed),
        Some(value) if value == *field.value => None,
        Some(value)
            if value
                .text()
                .is_some_and(|text| !model.may_invent(field, text)) =>
        {
            None
        }
        Some(value) => field.set(seed, value),
    };
    values(model, seed, field)
        .into_iter()
        .filter_map(change)
        .collect()
}

/// The seed with each parameter of its path in turn naming something that is not there.
pub(super) fn strays(model: &Model, seed: &Test) -> Vec<Test> {
    let fields = model.fields_of(seed, seed.calls.len() - 1).into_iter();
    let segments = fields.filter(|field| field.free && Part::of(&field.place) == Some(Part::Path));
    let stray = |field: Field| {
        let text = markers::fresh(field.value.text()?, 7_919);
        (field.set_text(seed, &text)).filter(|_| model.may_invent(&field, &text))
    };
    segments.filter_map(stray).collect()
}

pub(super) fn absence(_: &Model, _: &Test, _: &Field) -> IndexSet<Option<Value>> {
    [None].into()
}

/// The absence, and then the values that are [`present`].
pub(super) fn dictionary(model: &Model, seed: &Test, field: &Field) -> IndexSet<Option<Value>> {
    &absence(model, seed, field) | &present(model, seed, field)
}

pub(super) fn present(model: &Model, seed: &Test, field: &Field) -> IndexSet<Option<Value>> {
    let shape = model.shape(seed.last(), &field.place);
    let mut values = model.accepted(seed.last(), &field.place).to_vec();
    values.extend(shape.into_iter().flat_map(Shape::edges));
    if field.value.is_leaf() {
        let words = evidence(model, seed, field).dictionary().into_iter();
        values.extend(words.map(|word| field.value.with_text(word)));
    }
    if Part::of(&field.place) == Some(Part::Body) && seed.last().content == Some(Content::Json) {
        values.extend([
            Value::Null,
            Value::Array(Vec::new()),
            Value::Object(Vec::new()),
        ]);
        values.extend(twin(field.value));
    }
    values.into_iter().map(Some).collect()
}

pub(super) fn siblings(model: &Model, seed: &Test, field: &Field) -> IndexSet<Option<Value>> {
    let words = field
        .value
        .is_leaf()
        .then(|| evidence(model, seed, field).reserve());
    words
        .into_iter()
        .flatten()
        .map(|word| Some(field.value.with_text(word)))
        .collect()
}

pub(super) fn pairs(model: &Model, seed: &Test) -> Vec<Test> {
    let fields = model.fields_of(seed, seed.calls.len() - 1);
    let mut changes = Vec::new();
    for field in fields
        .iter()
        .filter(|field| field.free && field.value.is_leaf())
    {
        let mut values = model.accepted(seed.last(), &field.place).to_vec();
        values.extend(
            model
                .shape(seed.last(), &field.place)
                .into_iter()
                .flat_map(Shape::edges),
        );
        // Only a choice has the seed's own value among them.
        if values.len() <= FEW_VALUES && values.contains(field.value) {
            values.retain(|value| value != field.value);
            changes.extend(values.into_iter().map(|value| (field, value)));
        }
    }
    let pairs = changes
        .iter()
        .enumerate()
        .flat_map(|(index, b)| changes[..index].iter().map(move |a| (a, b)));
    let pairs = pairs.filter(|(a, b)| a.0.place != b.0.place);
    let tests = pairs.filter_map(|((a, x), (b, y))| b.set(&a.set(seed, x.clone())?, y.clone()));
    tests.take(PAIRED_CALLS).collect()
}

/// What the samples show, unless a schema says otherwise or there are none.
fn evidence(model: &Model, seed: &Test, field: &Field) -> Evidence {
    let format = model.format(seed, field);
    let seen = model.shape(seed.last(), &field.place).map(Shape::evidence);
    seen.filter(|seen| seen.format() == format)
        .map_or(Evidence::of(format), Evidence::clone)
}

/// A number or a boolean as its string, and the reverse.
fn twin(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => Some(Value::Bool(true).with_text(text)),
        Value::Link(link) => {
            let mut link = link.clone();
            link.recorded = twin(&link.recorded)?;
            Some(Value::Link(link))
        }
        _ => Some(Value::String(value.text()?.into())),
    }
}
