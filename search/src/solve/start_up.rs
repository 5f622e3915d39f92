//! Edits of the replies that an app gets as it starts, when there is no test to hold them.

use tapfuzz_jvm_agent::{Hint, Need, Number, Relation, Seen};
use tapfuzz_traffic::{Place, Value};

use super::answers::formed;
use super::conform::{self, conform};
use super::structure::is_seen;
use super::{mirror, texts};
use crate::replies::{self, BODY, standard};

/// Flags stay off, as they are in `{}`, since one may stand for maintenance or the like.
pub(crate) fn give_form(reply: &mut Value, schema: &str, endpoint: &str) {
    let was_blank = replies::is_blank(reply);
    if let Some(new) = formed(reply, schema, endpoint) {
        *reply = new;
        if was_blank {
            set_flags(reply, false);
        }
    }
}

/// What is left to try when no hint helps.
pub(crate) fn guess_again(reply: &mut Value) {
    set_flags(reply, true);
    standard::respell_issuer(reply);
}

fn set_flags(reply: &mut Value, truth: bool) {
    reply.for_each_leaf_mut(&mut |_, leaf| {
        if let Value::Bool(flag) = leaf {
            *flag = truth;
        }
    });
}

/// Adds each key that the app has missed, and gives each value the type that it was taken for.
pub(crate) fn give_members(reply: &mut Value, hints: &[Hint]) {
    let Some(body) = reply.field_mut(BODY).filter(|body| !body.is_leaf()) else {
        return;
    };
    let old = body.clone();
    for Hint { need, .. } in hints {
        let (seen, schema) = match need {
            Need::Member { key, members } => {
                let holder = Value::Object(vec![(key.clone(), Value::Null)]);
                let mut schema = Value::from_pairs([("type", "object")]);
                conform::set(&mut schema, "properties".into(), holder);
                (&Seen::Object(members.clone()), schema)
            }
            Need::Fits { seen, schema } => {
                let schema = Value::from_json(schema.as_bytes(), 64);
                (seen, schema.unwrap_or_default())
            }
            _ => continue,
        };
        if let Some(place) = find(&old, |value| is_seen(value, seen))
            && let Some(value) = body.get_mut(&place)
        {
            *value = conform(&schema, value, &place.to_string());
        }
    }
}

/// Puts what a check wanted in place of a value that was its operand. False if none was.
pub(crate) fn give_value(reply: &mut Value, need: &Need) -> bool {
    let mut changes: Vec<_> = (texts::rewrites(need).into_iter())
        .filter_map(|(have, wants)| Some((have.to_owned(), wants.into_iter().next()?)))
        .collect();
    if let Need::Numbers {
        left,
        relation,
        right,
    } = *need
    {
        let sides = [(left, relation, right), (right, mirror(relation), left)];
        changes.extend(sides.map(|(own, relation, other)| {
            let step = match relation {
                Relation::Less => -1.0,
                Relation::Greater | Relation::NotEqual => 1.0,
                _ => 0.0,
            };
            (real(own).to_string(), (real(other) + step).to_string())
        }));
    }
    let Some(body) = reply.field_mut(BODY) else {
        return false;
    };
    changes.into_iter().any(|(have, want)| {
        let place = find(body, |value| value.text() == Some(&have));
        let value = place.and_then(|place| body.get_mut(&place));
        value.map(|value| *value = value.with_text(want)).is_some()
    })
}

fn real(number: Number) -> f64 {
    match number {
        Number::Integer(whole) => whole as f64,
        Number::Real(real) => real,
    }
}

fn find(body: &Value, is_it: impl Fn(&Value) -> bool) -> Option<Place> {
    let mut found = None;
    body.walk(&mut |place, value| {
        if found.is_none() && is_it(value) {
            found = Some(place.clone());
        }
    });
    found
}
