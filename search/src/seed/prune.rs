//! Finding the fullest form of a schema's example that the app accepts.
//!
//! With every optional field, one made-up id or date may spoil a call. With none, it may lack a
//! field that the schema fails to call required.

use std::rc::Rc;

use tapfuzz_infer::{Part, words};
use tapfuzz_traffic::Value;

use super::first_working;
use crate::lab::{Lab, Trial};
use crate::model::Field;
use crate::{Stop, Test};

/// How many fields are left out one at a time, and how many are put back.
const SINGLES: usize = 8;
const RETURNS: usize = 16;

/// A field, and its new value if it is not left out.
type Change<'a> = (&'a Field<'a>, Option<Value>);

/// Why an app may refuse a made-up value, the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    Id,
    Nested,
    Formatted,
    Plain,
}

/// Gives a trial that has succeeded, or else the one with the plainest fields.
pub(super) fn fullest(lab: &mut Lab, full: &Test) -> Result<Option<Rc<Trial>>, Stop> {
    let mut optional = lab.model.fields_of(full, full.calls.len() - 1);
    optional.retain(|field| is_optional(lab, full, field));
    optional.sort_by_key(|field| doubt(field.place.name(), field.value));
    let up_to = |most: Doubt| -> Vec<&Field> {
        let is_dropped = |field: &&Field| doubt(field.place.name(), field.value) <= most;
        optional.iter().filter(is_dropped).collect()
    };
    let mut cuts = Vec::from([Doubt::Id, Doubt::Nested, Doubt::Formatted].map(up_to));
    let (doubted, plain) = optional.split_at(cuts[2].len());
    let singles = plain.iter().take(SINGLES);
    cuts.extend(singles.map(|one| doubted.iter().chain([one]).collect()));
    cuts.retain(|cut| !cut.is_empty());
    cuts.dedup_by_key(|cut| cut.last().map(|field| field.place.clone()));
    // A link or a list may be needed, though the schema does not say so.
    let is_nested = |field: &&Field| doubt(field.place.name(), field.value) == Doubt::Nested;
    let (nested, flat): (Vec<_>, Vec<_>) = doubted.iter().partition(is_nested);
    let ids = up_to(Doubt::Id).len();
    if !nested.is_empty() && flat.len() > ids {
        cuts.insert(ids.min(1), flat);
    }

    let mut plainest = None;
    for cut in cuts {
        let changes: Vec<_> = cut.iter().map(|&field| (field, None)).collect();
        let test = changed(lab, full, &changes);
        let trial = first_working(lab, vec![test], false, &|trial| trial.succeeded)?;
        if trial.succeeded {
            return refill(lab, full, changes, trial).map(Some);
        }
        if cut.len() <= doubted.len() {
            plainest = Some(trial);
        }
    }
    Ok(plainest)
}

/// Puts each field back that the app accepts, whole or without its doubtful parts.
fn refill(
    lab: &mut Lab,
    full: &Test,
    mut changes: Vec<Change>,
    mut best: Rc<Trial>,
) -> Result<Rc<Trial>, Stop> {
    let user = best.test.last().user.clone();
    for index in (0..changes.len()).rev().take(RETURNS) {
        let field = changes[index].0;
        let doubts = [None, Some(Doubt::Id), Some(Doubt::Formatted)];
        let mut forms = Vec::from(doubts.map(|most| stripped(field.value, most)));
        forms.dedup();
        for form in forms {
            changes[index].1 = Some(form);
            let mut test = changed(lab, full, &changes);
            for call in test.calls.iter_mut().filter(|call| call.user.is_none()) {
                call.user.clone_from(&user);
            }
            let trial = lab.run(test)?;
            if trial.succeeded {
                best = trial;
                break;
            }
            changes[index].1 = None;
        }
    }
    Ok(best)
}

/// Without the calls that only the fields which are left out have drawn on.
fn changed(lab: &Lab, full: &Test, changes: &[Change]) -> Test {
    let test = changes.iter().fold(full.clone(), |test, (field, value)| {
        let changed = match value {
            Some(value) => field.set(&test, value.clone()),
            None => field.remove(&test),
        };
        changed.unwrap_or(test)
    });
    lab.model.essentials(&test.calls)
}

fn is_optional(lab: &Lab, test: &Test, field: &Field) -> bool {
    let Some(part) = Part::of(&field.place).filter(|part| Part::ALL.contains(part)) else {
        return false;
    };
    let parent = lab.model.shape(test.last(), &part.place());
    let name = field.place.name();
    field.free
        && field.place.keys().count() == 2
        && field.place.0.len() == 2
        // A schema that is made from a class requires its id, which a new thing must not have.
        && parent.is_some_and(|parent| name == "id" || !parent.requires(name))
}

fn doubt(name: &str, value: &Value) -> Doubt {
    let is_id = matches!(words(name).last().map(String::as_str), Some("id" | "ids"));
    match value {
        Value::Link(_) => Doubt::Nested,
        _ if is_id => Doubt::Id,
        Value::Array(_) | Value::Object(_) => Doubt::Nested,
        Value::String(text) if text.contains(|c: char| c.is_ascii_digit()) => Doubt::Formatted,
        _ => Doubt::Plain,
    }
}

/// Without the leaves inside it that are in doubt, up to the `most` harmless doubt.
fn stripped(value: &Value, most: Option<Doubt>) -> Value {
    match value {
        Value::Array(items) => Value::Array(items.iter().map(|v| stripped(v, most)).collect()),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, value)| {
                !value.is_leaf() || most.is_none_or(|most| doubt(name, value) > most)
            });
            let kept = kept.map(|(name, value)| (name.clone(), stripped(value, most)));
            Value::Object(kept.collect())
        }
        leaf => leaf.clone(),
    }
}
