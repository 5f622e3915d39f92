//! The values of cells, compared as a database compares them.
//!
//! A value may be a link, or stand in one of MongoDB's wrappers such as `{"$date": …}`.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use tapfuzz_jvm_agent::Relation;
use tapfuzz_traffic::Value;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
pub(super) const DAY: i64 = 86_400;
/// The widest first, since the other side may be the present, which moves on.
const MARGINS: [i64; 6] = [366 * DAY, 30 * DAY, DAY, 3600, 60, 1];
const COMPARED_CHARACTERS: usize = 64;

pub(super) fn text(value: &Value) -> Option<&str> {
    match value.fields() {
        [(key, inner)] if key.starts_with('$') => text(inner),
        _ => value.text(),
    }
}

/// `new` in the type and the wrapper of `old`.
pub(super) fn like(old: &Value, new: String) -> Value {
    match old.fields() {
        [(key, inner)] if key.starts_with('$') => {
            Value::Object(vec![(key.clone(), like(inner, new))])
        }
        _ => old.with_text(new),
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    match text(value)? {
        "true" => Some(1.0),
        "false" => Some(0.0),
        text => text.parse().ok().filter(|x: &f64| x.is_finite()),
    }
}

pub(super) fn from_number(x: f64) -> Value {
    match x.is_finite() {
        // Rounding hides the noise of binary fractions.
        true => Value::Number(((x * 1e9).round() / 1e9).to_string()),
        false => Value::Null,
    }
}

fn is_number(value: &Value) -> bool {
    match value {
        Value::Number(_) | Value::Bool(_) => true,
        Value::Link(link) => is_number(&link.recorded),
        _ => matches!(value.fields(), [(key, _)] if key.starts_with("$number")),
    }
}

/// The seconds since 1970 of a date or a timestamp, without regard to a zone.
pub(super) fn seconds(value: &Value) -> Option<i64> {
    let text = text(value).filter(|text| text.as_bytes().get(4) == Some(&b'-'))?;
    let moment: DateTime = text.trim_end_matches('Z').parse().ok()?;
    Some(moment.duration_since(EPOCH).as_secs())
}

/// A moment, spelled as `old` is.
pub(super) fn at_seconds(old: &Value, seconds: i64) -> Option<Value> {
    let moment = EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok()?;
    let layout = match text(old)? {
        text if text.len() == 10 => "%Y-%m-%d",
        text if text.ends_with('Z') => "%Y-%m-%dT%H:%M:%SZ",
        _ => "%Y-%m-%dT%H:%M:%S",
    };
    (moment.year() > 0).then(|| like(old, moment.strftime(layout).to_string()))
}

/// How much greater `a` is than `b`. Null compares with nothing.
pub(super) fn difference(a: &Value, b: &Value) -> Option<f64> {
    let (Some(left), Some(right)) = (text(a), text(b)) else {
        return (a == b && *a != Value::Null).then_some(0.0);
    };
    if left == right {
        return Some(0.0);
    }
    if is_number(a) || is_number(b) {
        if let (Ok(x), Ok(y)) = (left.parse::<i128>(), right.parse::<i128>()) {
            return Some(x.saturating_sub(y) as f64);
        }
        return Some(number(a)? - number(b)?);
    }
    if let Some((x, y)) = seconds(a).zip(seconds(b)) {
        return Some((x - y) as f64);
    }
    let pairs = left.chars().zip(right.chars()).take(COMPARED_CHARACTERS);
    let size = pairs.filter(|(x, y)| x != y).count() + left.len().abs_diff(right.len());
    Some(size.max(1) as f64 * if left < right { -1.0 } else { 1.0 })
}

/// How far `a relation b` is from being true.
pub(super) fn gap(a: &Value, relation: Relation, b: &Value) -> Option<f64> {
    let difference = difference(a, b)?;
    let holds = match relation {
        Relation::Equal => difference == 0.0,
        Relation::NotEqual => difference != 0.0,
        Relation::Less => difference < 0.0,
        Relation::LessOrEqual => difference <= 0.0,
        Relation::Greater => difference > 0.0,
        Relation::GreaterOrEqual => difference >= 0.0,
    };
    Some(if holds { 0.0 } else { difference.abs() + 1.0 })
}

/// Values that stand in `relation` to `other`, the likeliest first.
pub(super) fn satisfying(relation: Relation, other: &Value) -> Vec<Value> {
    let (signs, may_equal): (&[i64], _) = match relation {
        Relation::Equal => (&[], true),
        Relation::NotEqual => (&[1, -1], false),
        Relation::Less => (&[-1], false),
        Relation::LessOrEqual => (&[-1], true),
        Relation::Greater => (&[1], false),
        Relation::GreaterOrEqual => (&[1], true),
    };
    let mut values: Vec<_> = signs.iter().flat_map(|&sign| beyond(other, sign)).collect();
    values.extend(may_equal.then(|| other.clone()));
    values
}

fn beyond(other: &Value, sign: i64) -> Vec<Value> {
    let Some(old) = text(other) else {
        return Vec::new();
    };
    if let Value::Bool(flag) = other {
        return vec![Value::Bool(!flag)];
    }
    if let Some(moment) = seconds(other) {
        let moved = MARGINS.map(|margin| at_seconds(other, moment + sign * margin));
        return moved.into_iter().flatten().collect();
    }
    let texts = match number(other).filter(|_| is_number(other)) {
        Some(x) => {
            let next = match old.parse::<i128>() {
                Ok(n) => n.saturating_add(sign.into()).to_string(),
                Err(_) if sign > 0 => (x.floor() + 1.0).to_string(),
                Err(_) => (x.ceil() - 1.0).to_string(),
            };
            vec![next, from_number(x + 0.01 * sign as f64).to_json()]
        }
        None => {
            let mut stem = old.to_owned();
            let last = stem.pop().map_or(0, u32::from);
            let next = char::from_u32(last.saturating_add_signed(sign as i32));
            let stepped = next.filter(|c| !c.is_control());
            let stepped = stepped.map(|c| format!("{stem}{c}"));
            let resized = if sign > 0 { format!("{old}a") } else { stem };
            stepped.into_iter().chain([resized]).collect()
        }
    };
    texts.into_iter().map(|new| like(other, new)).collect()
}

/// What lies at a path. Below an array, that is each item's, unless the step is a position.
pub(super) fn find<'v>(value: &'v Value, path: &[String]) -> Vec<&'v Value> {
    let Some((step, rest)) = path.split_first() else {
        return vec![value];
    };
    match (value, step.parse::<usize>()) {
        (Value::Array(items), Ok(index)) => {
            items.get(index).map_or(Vec::new(), |item| find(item, rest))
        }
        (Value::Array(items), _) => items.iter().flat_map(|item| find(item, path)).collect(),
        _ => value.field(step).map_or(Vec::new(), |one| find(one, rest)),
    }
}

/// Puts `new` at a path, and makes what leads there. An array takes it as its first item.
pub(super) fn put(value: &mut Value, path: &[String], new: Value) {
    const LONGEST_ARRAY: usize = 64;
    let index = path.first().and_then(|step| step.parse::<usize>().ok());
    let index = index.filter(|&index| index < LONGEST_ARRAY && value.fields().is_empty());
    if index.is_some() && !matches!(value, Value::Array(_)) {
        *value = Value::Array(Vec::new());
    }
    let is_whole = path.is_empty() && matches!(new, Value::Array(_) | Value::Null);
    match (value, path) {
        (Value::Array(items), _) if !is_whole => {
            let at = index.unwrap_or(0);
            let filler = items.first().cloned().unwrap_or_default();
            items.resize(items.len().max(at + 1), filler);
            put(&mut items[at], &path[usize::from(index.is_some())..], new);
        }
        (Value::Object(fields), [step, rest @ ..]) => {
            let at = fields.iter().position(|(key, _)| key == step);
            let at = at.unwrap_or_else(|| {
                fields.push((step.clone(), Value::Null));
                fields.len() - 1
            });
            put(&mut fields[at].1, rest, new);
        }
        (value, []) => *value = new,
        (value, _) => {
            *value = Value::Object(Vec::new());
            put(value, path, new);
        }
    }
}

/// A row's value in one column.
pub(super) fn cell<'v>(row: &'v Value, column: &str) -> &'v Value {
    const NULL: &Value = &Value::Null;
    row.field(column).unwrap_or(NULL)
}

pub(super) fn set_cell(row: &mut Value, column: &str, new: Value) {
    crate::solve::set(row, column.to_owned(), new);
}
