//! Edits that only the reply of a third party calls for.

use tapfuzz_jvm_agent::{Need, Source};
use tapfuzz_traffic::{Place, Step, Value};

use super::conform::{conform, marker};
use super::knob::Part;
use super::{Edit, Spot, texts};
use crate::Test;
use crate::model::Field;
use crate::replies::{self, HEADER};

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
        let keys = [tapfuzz_infer::Part::Replies.name(), name, HEADER, header];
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
