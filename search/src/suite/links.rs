//! Which reply each link of a test draws on.

use tapfuzz_infer::{Call, Part, reply_value};
use tapfuzz_traffic::{Limits, Link, Value};

use super::{Source, is_echo};
use crate::Step;

pub(super) fn of(call: &Call) -> Vec<&Link> {
    let mut links = Vec::new();
    call.input.walk(&mut |_, value| {
        if let Value::Link(link) = value
            && !is_echo(link)
        {
            links.push(&**link);
        }
    });
    links
}

/// The position of the one of the `earlier` steps that gave a link its value.
pub(super) fn giver(link: &Link, earlier: &[Step], limits: &Limits) -> Option<usize> {
    let is_in_body = link.place.keys().next() == Some(Part::Body.name());
    let limit = if is_in_body { 400 } else { 500 };
    let fits = |step: &Step| step.sent.id == link.call && step.status().is_some_and(|s| s < limit);
    let index = earlier.iter().rposition(fits)?;
    let reply = reply_value(earlier[index].reply()?, limits);
    reply.get(&link.place)?.text().map(|_| index)
}

/// By the `givers` of all runs. `is_steady` tells whether a call always had one status.
pub(super) fn source(
    link: &Link,
    givers: &[Option<usize>],
    login: &[Call],
    is_steady: impl Fn(usize) -> bool,
) -> Option<Source> {
    match givers.iter().find_map(|giver| *giver) {
        Some(index) if is_steady(index) && givers.iter().all(|giver| *giver == Some(index)) => {
            Some(Source::Reply(index))
        }
        Some(index) => Some(Source::ReplyOrRecorded(index)),
        None => (login.iter().any(|call| call.id == link.call)).then_some(Source::Login),
    }
}
