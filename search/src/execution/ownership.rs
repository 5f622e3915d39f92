//! On a remote target, we change and delete only what the run has created.

use tapfuzz_infer::{Api, Call, Segment, looks_like_value, names_own_resource};
use tapfuzz_traffic::{Link, Value};

/// Whether `call` leaves alone what was there before. `is_ours` tells whether a link gave the id
/// of something that this test made.
///
/// Whatever its path names has to be ours, and unless it is a `POST` it has to name something.
pub(super) fn is_harmless(call: &Call, is_ours: impl Fn(&Link) -> bool) -> bool {
    let mut names_ours = false;
    for segment in call.segments() {
        match segment {
            _ if call.is_safe() => {}
            Value::Link(link) if is_ours(link) => names_ours = true,
            Value::String(word) if !looks_like_value(word) => {}
            _ => return false,
        }
    }
    call.is_safe() || call.method == "POST" || names_ours
}

/// The ids of the recorded writes that name something by a word, as `POST /teams/blue/close` does.
/// Only the API tells such a word from a literal segment.
pub(super) fn writes_by_name(api: &Api) -> Vec<u32> {
    let by_name = api.examples.iter().filter(|example| {
        let path = &api.operations[example.operation].path;
        let mut segments = path.iter().zip(example.call.segments());
        !example.call.is_safe()
            && segments.any(|pair| matches!(pair, (Segment::Parameter { .. }, Value::String(_))))
    });
    by_name.map(|example| example.call.id).collect()
}

/// Whether `link` points to the id that the latest of `earlier` with its call's id created.
pub(super) fn points_to_creation(link: &Link, earlier: &[Call]) -> bool {
    let source = earlier.iter().rfind(|call| call.id == link.call);
    source.is_some_and(|call| names_own_resource(call, &link.place))
}
