//! Edits that only the reply of a third party calls for.

use std::collections::HashSet;

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::{Hint, Need, Number, Relation, Seen, Source};
use tapfuzz_traffic::{Place, Step, Value};

use super::conform::{conform, marker};
use super::knob::Part;
use super::structure::is_document;
use super::{Edit, Spot, texts};
use crate::lab::{Lab, Trial};
use crate::model::{Field, Model};
use crate::replies::{self, BLANK, BODY, HEADER};
use crate::{Stop, Test};

/// The keyword of a schema that is for XML. It names the root, or is empty if any will do.
pub(super) const XML: &str = "xml";

pub(super) fn edits(test: &Test, fields: &[Field], need: &Need) -> Vec<Edit> {
    match need {
        Need::Input {
            source: Source::Header,
            name,
        } => with_header(test, &name.to_ascii_lowercase()),
        Need::Fits {
            seen: Seen::Document(seen),
            schema,
        } => as_xml(test, seen, schema),
        Need::Member { key, members } if members.iter().all(|member| member == BLANK) => {
            as_form(test, key)
        }
        _ => as_text(test, fields, need),
    }
}

/// `reply` with a body that fits one of the agent's schemas, if that is of an object or an array.
pub(crate) fn formed(reply: &Value, schema: &str, name: &str) -> Option<Value> {
    let schema = Value::from_json(schema.as_bytes(), 64).ok()?;
    let nothing = Value::Object(Vec::new());
    let old = reply.field(BODY).filter(|body| !body.is_leaf());
    let Some(root) = schema.field(XML).and_then(Value::text) else {
        let body = conform(&schema, old.unwrap_or(&nothing), name);
        return (!body.is_leaf())
            .then(|| replies::with_body(reply, body, "json", "application/json"));
    };
    let is_xml = replies::payload(reply).starts_with(b"<");
    let old = old.and_then(|body| body.fields().first().filter(|_| is_xml));
    let (root, content) = match old {
        // A recorded document has prefixes of its own.
        Some((own, content)) if root.is_empty() || local_name(own) == local_name(root) => {
            (own.as_str(), content)
        }
        _ if root.is_empty() => ("reply", &nothing),
        _ => (root, &nothing),
    };
    let body = Value::Object(vec![(root.into(), conform(&schema, content, name))]);
    Some(replies::with_body(reply, body, "xml", "application/xml"))
}

fn local_name(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// One edit for each reply to the last call that `change` makes another of.
fn with_replies(test: &Test, change: impl Fn(&str, &Value) -> Option<Value>) -> Vec<Edit> {
    let call = test.calls.len() - 1;
    let edits = replies::of(test.last()).iter().filter_map(|(name, reply)| {
        let new = change(name, reply).filter(|new| new != reply && !replies::is_failure(reply))?;
        let keys = [Area::Replies.name(), name, BODY];
        let (place, part) = (
            Place(keys.map(|key| Step::Key(key.into())).into()),
            Part::Text,
        );
        Some(Edit {
            test: replies::with(test, call, name, Some(new)),
            changed: Spot { call, place, part },
        })
    });
    edits.collect()
}

fn as_xml(test: &Test, seen: &str, schema: &str) -> Vec<Edit> {
    let is_xml = Value::from_json(schema.as_bytes(), 64).is_ok_and(|s| s.field(XML).is_some());
    with_replies(test, |name, reply| {
        let is_read = || is_document(&String::from_utf8_lossy(&replies::payload(reply)), seen);
        (is_xml && is_read()).then(|| formed(reply, schema, name))?
    })
}

/// Read as a form, a blank body is one key, or none if the parser wants a `=`.
fn as_form(test: &Test, key: &str) -> Vec<Edit> {
    const FORM: &str = "application/x-www-form-urlencoded";
    let body = Value::from_pairs([(key, marker(key).to_string())]);
    with_replies(test, |_, reply| {
        replies::has_blank_body(reply).then(|| replies::with_body(reply, body.clone(), FORM, FORM))
    })
}

/// The app may have asked a reply for the header that it missed.
fn with_header(test: &Test, header: &str) -> Vec<Edit> {
    if replies::OF_CONNECTION.contains(&header) {
        return Vec::new();
    }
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
