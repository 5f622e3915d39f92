//! Finding the calls that log in.

use std::collections::BTreeSet;

use tapfuzz_traffic::{Value, is_credential_name};

use crate::{Call, Example, Part, names};

/// The calls whose replies give the credentials that later calls carry, with what they need
/// themselves: their own sources, and any earlier sign-up with the same password.
pub(crate) fn find(examples: &[Example]) -> Vec<Call> {
    let mut open = Vec::new();
    for example in examples {
        example.call.input.walk(&mut |place, value| {
            let is_credential = match Part::of(place) {
                Some(Part::Cookie) => true,
                Some(Part::Header | Part::Query) => is_credential_name(place.name()),
                _ => false,
            };
            if let (Value::Link(link), true) = (value, is_credential) {
                open.push(link.call);
            }
        });
    }
    // Where the session's cookie came before the login, the login itself gives nothing to link to.
    let signs_in = |example: &&Example| {
        let last_word = example
            .call
            .segments()
            .iter()
            .filter_map(Value::text)
            .rfind(|text| !text.is_empty());
        example.succeeded()
            && last_word.is_some_and(names::means_login)
            && !passwords(&example.call).is_empty()
            && example.call.sources().iter().any(|id| open.contains(id))
    };
    let sign_ins: Vec<_> = examples
        .iter()
        .filter(signs_in)
        .map(|example| example.call.id)
        .collect();
    open.extend(sign_ins);
    let mut ids = BTreeSet::new();
    while let Some(id) = open.pop() {
        if !ids.insert(id) {
            continue;
        }
        let call = &examples[id as usize].call;
        open.extend(call.sources());
        let own = passwords(call);
        let sign_up = examples[..id as usize].iter().find(|earlier| {
            earlier.succeeded()
                && !earlier.call.is_safe()
                && passwords(&earlier.call)
                    .iter()
                    .any(|word| own.contains(word))
        });
        open.extend(sign_up.map(|example| example.call.id));
    }
    let calls = ids.into_iter().map(|id| examples[id as usize].call.clone());
    calls.collect()
}

fn passwords(call: &Call) -> Vec<&str> {
    let mut found = Vec::new();
    if let Some(body) = call.part(Part::Body) {
        body.walk(&mut |place, value| {
            if is_credential_name(place.name()) {
                found.extend(value.text());
            }
        });
    }
    found
}
