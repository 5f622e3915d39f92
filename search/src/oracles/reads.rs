//! Reading a resource, to see what another call has done to it.

use std::collections::BTreeMap;

use tapfuzz_infer::{Call, Part, Protocol, reply_value};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Limits, Place, Value};

use crate::lab::Lab;
use crate::{Step, Test};

/// The segments of a call's path, without the empty one that a last slash makes.
pub(super) fn route(call: &Call) -> Vec<&str> {
    let texts = call.segments().iter().map(|s| s.text().unwrap_or_default());
    let mut route: Vec<_> = texts.collect();
    route.pop_if(|last| last.is_empty());
    route
}

/// As in `GET /orders/7`.
pub(super) fn name(step: &Step) -> String {
    format!("{} /{}", step.sent.method, route(&step.sent).join("/"))
}

/// A call with this method, and with the first `depth` segments of `call`, by the same user. Where
/// `call` has fewer, the others are parameters and stay as in their example.
pub(super) fn relative(lab: &Lab, call: &Call, method: &str, depth: usize) -> Option<Call> {
    let (model, api) = (&lab.model, lab.model.api);
    let own = api.operation_of(call);
    let own_depth = route(call).len().min(api.operations[own].path.len());
    let word = |operation: usize, index: usize| {
        let literal = api.operations[operation].path.get(index)?.literal();
        literal.filter(|_| !model.is_parameter(operation, index))
    };
    let mut found = api
        .operations
        .iter()
        .enumerate()
        .find_map(|(index, other)| {
            let example = &api.examples[*other.examples.first()? as usize].call;
            let wanted = |at| word(own, at).filter(|_| at < own_depth);
            (other.method == method
                && other.protocol == Protocol::Rest
                && route(example).len() == depth
                && (0..depth).all(|at| word(index, at) == wanted(at))
                && model.permit(example))
            .then(|| match lab.archive.first_seed(index) {
                Some(seed) => seed.last().clone(),
                None => example.clone(),
            })
        })?;
    if let Some(Value::Array(segments)) = found.part_mut(Part::Path) {
        let shared = depth.min(own_depth);
        (segments.get_mut(..shared)?).clone_from_slice(&call.segments()[..shared]);
    }
    found.user.clone_from(&call.user);
    Some(found)
}

/// The read of what a call's path names, or else of what that belongs to.
pub(super) fn nearest(lab: &Lab, call: &Call) -> Option<Call> {
    let mut depths = (1..=route(call).len()).rev();
    depths.find_map(|depth| relative(lab, call, "GET", depth))
}

/// The calls that prepare for the last one of `test`, and then these.
pub(super) fn after<'a>(test: &'a Test, calls: impl IntoIterator<Item = &'a Call>) -> Test {
    let preparation = &test.calls[..test.calls.len() - 1];
    preparation.iter().chain(calls).collect()
}

/// The position of the call of `test` that made what this segment of its last call names.
pub(super) fn maker(test: &Test, segment: usize) -> Option<usize> {
    let (call, earlier) = test.calls.split_last()?;
    let name = call.segments().get(segment)?;
    earlier.iter().position(|other| {
        matches!(&*other.method, "POST" | "PUT")
            && match name {
                Value::Link(link) => link.call == other.id,
                _ => other.segments().last() == Some(name),
            }
    })
}

pub(super) fn body(step: &Step) -> Option<Value> {
    let mut reply = reply_value(step.reply()?, &Limits::default());
    reply.field_mut(Part::Body.name()).map(std::mem::take)
}

pub(super) fn is_ok(step: &Step) -> bool {
    step.succeeded() && step.status() < Some(300)
}

pub(super) fn is_read(step: &Step) -> bool {
    step.sent.method == "GET" && is_ok(step)
}

pub(super) fn is_gone(step: &Step) -> bool {
    matches!(step.status(), Some(404 | 410))
}

/// The values of a reply's body that are not null, by their place.
pub(super) fn content(step: &Step) -> BTreeMap<Place, Value> {
    let mut leaves = BTreeMap::new();
    body(step).unwrap_or_default().walk(&mut |place, value| {
        if value.is_leaf() && *value != Value::Null {
            leaves.insert(place.clone(), value.clone());
        }
    });
    leaves
}

/// One or two reads, a call, and the same read again.
pub(super) struct Framed<'a> {
    before: &'a [Step],
    pub middle: &'a Step,
    pub after: &'a Step,
}

impl<'a> Framed<'a> {
    /// The last of `steps`, if they have this form.
    pub fn of(steps: &'a [Step]) -> Option<Framed<'a>> {
        let [earlier @ .., middle, after] = steps else {
            return None;
        };
        let is_same = |step: &&Step| is_read(step) && step.sent == after.sent;
        let count = earlier.iter().rev().take(2).take_while(is_same).count();
        (count > 0 && super::is_natural(steps)).then(|| Framed {
            before: &earlier[earlier.len() - count..],
            middle,
            after,
        })
    }

    pub fn first(&self) -> &'a Step {
        &self.before[0]
    }

    /// What the last read shows to have changed, in words.
    pub fn change(&self) -> Option<String> {
        match self.after {
            after if is_gone(after) => Some(format!("answers {}", after.status()?)),
            after if is_ok(after) => {
                Some(format!("differs at {}", difference(self.before, after)?))
            }
            _ => None,
        }
    }
}

/// A place at which `other` differs from the `same` reads, of those where they agree. Two times
/// may differ by chance, and are taken to be equal.
pub(super) fn difference(same: &[Step], other: &Step) -> Option<Place> {
    let is_time = |value: Option<&Value>| {
        let format = value.and_then(Value::text).map(Format::of);
        format.is_some_and(|f| {
            ["moment", "epoch-seconds", "epoch-millis"]
                .iter()
                .any(|n| f.is(n))
        })
    };
    let (first, second) = (content(same.first()?), content(same.last()?));
    let other = content(other);
    let place = first.keys().chain(other.keys()).find(|&place| {
        let (old, new) = (first.get(place), other.get(place));
        old != new && old == second.get(place) && !(is_time(old) && is_time(new))
    })?;
    Some(Place([&Part::Body.place().0[..], &place.0].concat()))
}
