//! Where a request differs from a valid one.

use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::{Place, Step, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub place: Place,
    /// Each is missing if its request has nothing there.
    pub sent: Option<Value>,
    pub valid: Option<Value>,
}

/// Lists of two lengths differ as wholes, and so do bodies of two kinds.
pub(crate) fn differences(call: &Call, valid: &Call) -> Vec<Difference> {
    let (mut found, empty) = (Vec::new(), Value::Object(Vec::new()));
    for part in Part::ALL {
        let none = Some(&empty).filter(|_| part != Part::Body);
        let (ours, theirs) = (call.part(part).or(none), valid.part(part).or(none));
        if part == Part::Body && call.content != valid.content {
            note(&part.place(), ours, theirs, &mut found);
        } else {
            compare(&mut part.place(), ours, theirs, &mut found);
        }
    }
    found
}

fn note(place: &Place, sent: Option<&Value>, valid: Option<&Value>, found: &mut Vec<Difference>) {
    found.extend((sent != valid).then(|| Difference {
        place: place.clone(),
        sent: sent.cloned(),
        valid: valid.cloned(),
    }));
}

fn compare(
    place: &mut Place,
    sent: Option<&Value>,
    valid: Option<&Value>,
    found: &mut Vec<Difference>,
) {
    let mut descend = |step, sent, valid| {
        place.0.push(step);
        compare(place, sent, valid, found);
        place.0.pop();
    };
    match (sent, valid) {
        (Some(Value::Array(ours)), Some(Value::Array(theirs))) if ours.len() == theirs.len() => {
            for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                descend(Step::Index(index), Some(ours), Some(theirs));
            }
        }
        (Some(ours @ Value::Object(_)), Some(theirs @ Value::Object(_))) => {
            for (name, value) in ours.fields() {
                descend(Step::Key(name.clone()), Some(value), theirs.field(name));
            }
            for (name, value) in theirs.fields() {
                if ours.field(name).is_none() {
                    descend(Step::Key(name.clone()), None, Some(value));
                }
            }
        }
        // What a link falls back on is not what it sends.
        (Some(Value::Link(ours)), Some(Value::Link(theirs)))
            if (ours.call, &ours.place) == (theirs.call, &theirs.place) => {}
        _ => note(place, sent, valid, found),
    }
}
