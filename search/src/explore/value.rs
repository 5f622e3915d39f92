//! Changing one value of a test.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use tapfuzz_infer::Part;
use tapfuzz_traffic::{Step, Value, is_credential_name};

use super::{generate, pick};
use crate::lab::Lab;
use crate::model::{Field, Model};
use crate::{Test, kin, markers, replies, sources};

const LONGEST_ARRAY: usize = 64;

pub(super) fn mutate(lab: &mut Lab, test: &Test) -> Option<Test> {
    let last = test.calls.len() - 1;
    let call = if lab.rng.random_ratio(3, 4) {
        last
    } else {
        lab.rng.random_range(0..=last)
    };
    if lab.rng.random_ratio(1, 6)
        && let Some(test) = add_field(lab, test, call)
    {
        return Some(test);
    }
    let mut fields = lab.model.fields_of(test, call);
    fields.retain(|field| field.free);
    // Replies have many fields, and would leave the request few turns.
    if !replies::of(&test.calls[call]).is_empty() {
        match lab.rng.random_range(0..12) {
            0 => return super::answers::mutate(lab, test, call),
            1..7 => fields.retain(|field| Part::of(&field.place) != Some(Part::Replies)),
            _ => {}
        }
    }
    let field = fields.choose(&mut lab.rng)?;
    change(lab, test, field)
}

pub(crate) fn change(lab: &mut Lab, test: &Test, field: &Field) -> Option<Test> {
    if lab.rng.random()
        && let Some(test) = select(lab, test, field)
    {
        return Some(test);
    }
    match (lab.rng.random_range(0..40), field.value) {
        (32..36, _) => generate::field(lab, test, field),
        (36..39, value) if value.is_leaf() => sources::link(lab, test, field),
        (0 | 39, _) => field.remove(test),
        (1, _) => field.set(test, Value::Null),
        (2, _)
            if Part::of(&field.place) == Some(Part::Body) || replies::is_in_body(&field.place) =>
        {
            field.set(test, other_type(&mut lab.rng, field.value))
        }
        (_, Value::Array(items)) => {
            field.set(test, Value::Array(mutate_items(&mut lab.rng, items)))
        }
        (3..=10, _) => field.set(test, known_value(lab, test, field)?),
        (11 | 12, Value::String(old)) => {
            let new = markers::fresh(old, lab.rng.random_range(0..1 << 30));
            let mut renamed = test.clone();
            renamed.rename(old, &new);
            lab.model.may_invent(field, &new).then_some(renamed)
        }
        _ => {
            let text = invent(lab, test, field)?;
            field
                .set_text(test, text.as_str())
                .filter(|_| lab.model.may_invent(field, &text))
        }
    }
}

/// Adds a field that the operation is known to take, or one that an object of its kin has.
fn add_field(lab: &mut Lab, test: &Test, index: usize) -> Option<Test> {
    let absent = lab.model.absent_fields(&test.calls[index]);
    if let Some((place, shape)) = absent
        .choose(&mut lab.rng)
        .filter(|_| lab.rng.random_ratio(2, 3))
    {
        return test.with_field(index, place, shape.generate(&mut lab.rng));
    }
    let mut fields = lab.model.fields_of(test, index);
    fields.retain(|field| field.free && Part::of(&field.place) == Some(Part::Body));
    let mut place = fields.choose(&mut lab.rng)?.place.clone();
    let Step::Key(name) = place.0.last_mut()? else {
        return None;
    };
    let object = lab.model.kin.with_field(name).choose(&mut lab.rng)?;
    let (other, shape) = object.fields.iter().choose(&mut lab.rng)?;
    other.clone_into(name);
    let value = shape.generate(&mut lab.rng);
    test.with_field(index, &place, value)
        .filter(|_| place.0.len() > 1 && !is_credential_name(other))
}

/// The names of the fields in the replies to the call that `field` is in.
fn shown_names<'a>(model: &Model<'a>, test: &Test, field: &Field) -> Vec<&'a String> {
    let operation = &model.api.operations[model.api.operation_of(&test.calls[field.call])];
    let objects = kin::shown(operation).into_iter();
    objects.flat_map(|object| object.fields.keys()).collect()
}

/// Where a value is the name of a field of the reply, or a list has such a name, the parameter
/// selects or sorts by it. This tries another name.
fn select(lab: &mut Lab, test: &Test, field: &Field) -> Option<Test> {
    let mut items = match field.value {
        Value::Array(items) => items.clone(),
        Value::String(_) => vec![field.value.clone()],
        _ => return None,
    };
    let names = shown_names(&lab.model, test, field);
    items
        .iter()
        .find(|item| names.iter().any(|name| item.text() == Some(name)))?;
    let name = Value::String(String::clone(names.choose(&mut lab.rng)?));
    if field.value.is_leaf() {
        return field.set(test, name);
    }
    items.truncate(LONGEST_ARRAY - 1);
    items.push(name);
    field.set(test, Value::Array(items))
}

fn other_type(rng: &mut StdRng, value: &Value) -> Value {
    match rng.random_range(0..5) {
        0 => Value::Array(vec![value.clone()]),
        1 => Value::Object(Vec::new()),
        2 => Value::Bool(true),
        3 => Value::Number("1".into()),
        _ => Value::String("a".into()),
    }
}

fn mutate_items(rng: &mut StdRng, items: &[Value]) -> Vec<Value> {
    let mut items = items.to_vec();
    match (rng.random_range(0..5), items.choose(rng).cloned()) {
        (0, _) => items.clear(),
        (1, _) => items.reverse(),
        (2, _) | (_, None) => items.push(Value::Null),
        (_, Some(item)) => items.extend(vec![item; rng.random_range(1..=4)]),
    }
    items.truncate(LONGEST_ARRAY);
    items
}

/// A value that the recording shows, or that this or another test sends.
fn known_value(lab: &mut Lab, test: &Test, field: &Field) -> Option<Value> {
    let accepted = lab.model.accepted(&test.calls[field.call], &field.place);
    if !accepted.is_empty() && lab.rng.random() {
        return accepted.choose(&mut lab.rng).cloned();
    }
    let name = field.place.name();
    let words = &lab.model.api.words;
    let text = match lab.rng.random_range(0..7) {
        // Parameters that select, sort or expand take the name of a field.
        6 => String::clone(shown_names(&lab.model, test, field).choose(&mut lab.rng)?),
        0 => {
            return lab
                .model
                .shape(&test.calls[field.call], &field.place)?
                .samples
                .choose(&mut lab.rng)
                .cloned();
        }
        1 => words
            .iter()
            .filter(|(key, _)| key == name)
            .choose(&mut lab.rng)?
            .1
            .clone(),
        2 => words.choose(&mut lab.rng)?.1.clone(),
        3 => {
            let operation = lab.model.api.operation_of(&test.calls[field.call]);
            let sibling = lab.archive.pick(operation, &mut lab.rng)?;
            return sibling.calls.last()?.input.get(&field.place).cloned();
        }
        choice => {
            let other = if choice == 4 { pick(lab, false) } else { None };
            let mut fields = lab.model.fields(other.as_deref().unwrap_or(test));
            fields.retain(|field| field.free && field.value.text().is_some());
            match fields.choose(&mut lab.rng)?.value {
                link @ Value::Link(_) => return Some(link.clone()),
                value => value.text()?.to_owned(),
            }
        }
    };
    // A real address stays in the field where the user sent it.
    lab.model
        .may_invent(field, &text)
        .then(|| field.value.with_text(text))
}

fn invent(lab: &mut Lab, test: &Test, field: &Field) -> Option<String> {
    let old = field.value.text()?;
    let format = lab.model.format(test, field);
    let rng = &mut lab.rng;
    Some(match rng.random_range(0..8) {
        0 => format.dictionary().choose(rng)?.to_owned(),
        1 => format.marker(rng.random_range(0..100_000)),
        _ if old == "true" || old == "false" => (old == "false").to_string(),
        _ if format.is("number") => nudge(rng, old),
        _ => edit(rng, old),
    })
}

fn nudge(rng: &mut StdRng, old: &str) -> String {
    let sign = if rng.random() { 1 } else { -1 };
    let bits = if rng.random_ratio(1, 4) {
        rng.random_range(4..32)
    } else {
        2
    };
    let step = rng.random_range(1..=1i64 << bits);
    let choice = rng.random_range(0..8);
    match (old.parse::<i64>(), old.parse::<f64>()) {
        _ if choice == 0 => rng.random_range(-2..=20).to_string(),
        (Ok(n), _) if choice == 1 => n.saturating_neg().to_string(),
        (Ok(n), _) => n.saturating_add(sign * step).to_string(),
        (_, Ok(x)) if x.abs() < 1e15 => {
            let scale = if choice < 4 { 0.01 } else { 1.0 };
            format!("{:.2}", x + (sign * step) as f64 * scale)
        }
        _ => step.to_string(),
    }
}

fn edit(rng: &mut StdRng, old: &str) -> String {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCXYZ0123456789 .,:-_+*=";
    let mut chars: Vec<char> = old.chars().take(4096).collect();
    let at = rng.random_range(0..chars.len().max(1));
    let any = char::from(ALPHABET[rng.random_range(0..ALPHABET.len())]);
    match rng.random_range(0..12) {
        _ if chars.is_empty() => chars.push(any),
        0 | 1 => chars[at] = any,
        2 | 3 => {
            let near = u32::from(chars[at]).saturating_add_signed(rng.random_range(-2..=2));
            chars[at] = char::from_u32(near)
                .filter(|c| !c.is_control())
                .unwrap_or(any);
        }
        4 => chars.insert(at, any),
        5 => chars.push(any),
        6 => drop(chars.remove(at)),
        7 => chars.truncate(at),
        8 => chars.extend_from_within(at..),
        9 => chars.extend(chars.clone().into_iter().rev()),
        10 => chars.reverse(),
        _ if chars[at].is_lowercase() => return old.to_uppercase(),
        _ => return old.to_lowercase(),
    }
    chars.into_iter().collect()
}
