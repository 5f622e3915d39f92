//! Edits that only the reply of a third party calls for.

use std::collections::HashSet;

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::{Hint, Need, Number, Relation, Seen, Source};
use tapfuzz_traffic::{Place, Step, Value};

use super::conform::{conform, marker};
use super::knob::Part;
use super::{Edit, Spot, texts};
use crate::lab::{Lab, Trial};
use crate::model::{Field, Model};
use crate::replies::{self, HEADER};
use crate::{Stop, Test};

pub(super) fn edits(test: &Test, fields: &[Field], need: &Need) -> Vec<Edit> {
    match need {
        Need::Input {
            source: Source::Header,
            name,
        } => with_header(test, &name.to_ascii_lowercase()),
        _ => as_text(test, fields, need),
    }
}

/// An object or an array that fits one of the agent's schemas.
pub(crate) fn instance(schema: &str, name: &str) -> Option<Value> {
    let schema = Value::from_json(schema.as_bytes(), 64).ok()?;
    Some(conform(&schema, &Value::Null, name)).filter(|value| !value.is_leaf())
}

/// The app may have asked a reply for the header that it missed.
fn with_header(test: &Test, header: &str) -> Vec<Edit> {
    let (call, number) = (test.calls.len() - 1, marker(header));
    let value = match header {
        "location" => format!("https://moved.test/{number}"),
        "retry-after" => "1".into(),
        _ => number.to_string(),
    };
    let entries = replies::of(test.last()).iter().rev();
    let edits = entries.filter_map(|(name, _)| {
        let keys = [Area::Replies.name(), name, HEADER, header];
        let place = Place(keys.map(|key| Step::Key(key.into())).into());
        let test = test.with_field(call, &place, Value::String(value.clone()))?;
        let part = Part::Text;
        Some(Edit {
            test,
            changed: Spot { call, place, part },
        })
    });
    edits.collect()
}

/// The app may look at the text of a body that we hold as a tree.
fn as_text(test: &Test, fields: &[Field], need: &Need) -> Vec<Edit> {
    let mut rewrites = texts::rewrites(need);
    rewrites.retain(|(have, _)| have.starts_with(['{', '[']));
    let mut edits = Vec::new();
    for (have, wants) in rewrites {
        for field in fields {
            if replies::is_body(&field.place)
                && !field.value.is_leaf()
                && field.value.to_json() == have
            {
                edits.extend(wants.iter().filter_map(|want| {
                    Some(Edit {
                        test: field.set_text(test, want)?,
                        changed: Spot::new(field, Part::Text),
                    })
                }));
            }
        }
    }
    edits
}

/// How many edits the replies of one call get before any other hint is followed.
const FIRST_EDITS: usize = 6;

/// Gives the blank replies of each waiting call the status and the fields that the app asks for.
/// That takes a few calls and opens most of an operation, so none waits for the others' hints.
pub(crate) fn fill_blanks(lab: &mut Lab) -> Result<(), Stop> {
    while let Some(mut trial) = lab.blanks.pop_front() {
        let mut tried = HashSet::new();
        for _ in 0..FIRST_EDITS {
            let mut all = first_edits(&lab.model, &trial).into_iter();
            let Some(edit) = all.find(|edit| tried.insert(edit.changed.clone())) else {
                break;
            };
            trial = lab.recall(edit.test)?;
            if trial.succeeded {
                break;
            }
        }
    }
    Ok(())
}

/// A status goes first, since the app reads a reply with the wrong one as an error.
fn first_edits(model: &Model, trial: &Trial) -> Vec<Edit> {
    let last = trial.test.calls.len() - 1;
    let reply = |test: &Test, place: &Place| {
        let (name, _) = replies::split(place)?;
        test.last().part(Area::Replies)?.field(name).cloned()
    };
    let (mut statuses, mut bodies) = (Vec::new(), Vec::new());
    for Hint { need, .. } in &trial.feedback.hints {
        let found = match need {
            Need::Numbers {
                left: Number::Integer(200..300),
                relation: Relation::Equal,
                right: Number::Integer(200..300),
            } => &mut statuses,
            Need::Fits {
                seen: Seen::Document(_),
                ..
            } => &mut bodies,
            _ => continue,
        };
        found.extend(super::edits(model, trial, need).into_iter().filter(|edit| {
            let old = reply(&trial.test, &edit.changed.place).filter(|_| edit.changed.call == last);
            old.is_some_and(|old| replies::has_blank_body(&old))
        }));
    }
    statuses.retain(|_| trial.status >= Some(400));
    statuses.extend(bodies);
    statuses
}
