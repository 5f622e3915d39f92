//! The calls that go before an example.

use std::collections::{HashMap, HashSet};

use tapfuzz_infer::{Api, Call, Example};
use tapfuzz_traffic::Value;

use crate::Test;
use crate::lab::Lab;

/// Ever longer tests that end in the example: with the calls that made the things which it names,
/// with all writes to those things, and with all the latest writes.
pub(super) fn preparations(lab: &Lab, example: &Example) -> Vec<Test> {
    let api = lab.model.api;
    let earlier = &api.examples[..=example.call.id as usize];
    let calls: Vec<_> = earlier.iter().map(|example| &example.call).collect();
    let wrote = |i: usize| {
        let has_worked = lab
            .seeding
            .worked
            .get(&calls[i].id)
            .is_some_and(Option::is_some);
        !calls[i].is_safe() && calls[i].method != "DELETE" && (has_worked || earlier[i].succeeded())
    };
    let own = subjects(api, &example.call);
    let shares_subject = |i: usize| wrote(i) && !subjects(api, calls[i]).is_disjoint(&own);
    let with = |wanted: &dyn Fn(usize) -> bool| -> Test {
        let kept = Test::needed(&calls, |i| api.logs_in(calls[i].id), wanted);
        kept.into_iter().map(|i| calls[i]).collect()
    };
    let mut tests = vec![
        lab.model.essentials(&calls),
        with(&shares_subject),
        with(&wrote),
    ];
    for test in &mut tests {
        test.calls.retain(|call| lab.model.permit(call));
        *test = on_seeds(lab, test);
    }
    tests.dedup();
    tests
}

/// A made-up call that prepares may not work as it is. This has it in the form in which it has
/// worked, or else another seed of its operation, or else not at all.
fn on_seeds(lab: &Lab, test: &Test) -> Test {
    let api = lab.model.api;
    let (mut mended, mut stand_ins) = (Test::default(), HashMap::new());
    for (index, call) in test.calls.iter().enumerate() {
        let operation = api.operation_of(call);
        let is_last = index + 1 == test.calls.len();
        let Some(own) = lab.seeding.worked.get(&call.id).filter(|_| !is_last) else {
            mended.calls.push(call.redirected(&stand_ins));
            continue;
        };
        let is_seeded = lab.tally.operations[operation].is_seeded;
        let other = || lab.archive.first_seed(operation).filter(|_| is_seeded);
        if let Some(seed) = own.clone().or_else(other) {
            stand_ins.insert(call.id, seed.last().id);
            if mended.calls.iter().all(|known| known.id != seed.last().id) {
                let added = mended.graft(&seed, api);
                mended.calls.extend(added);
            }
        }
    }
    mended
}

/// The things that a call is about: its path parameters, and the replies that it links to.
fn subjects(api: &Api, call: &Call) -> HashSet<String> {
    let path = &api.operations[api.operation_of(call)].path;
    let parameters = call
        .segments()
        .iter()
        .zip(path)
        .filter_map(|pair| match pair {
            (Value::String(text), tapfuzz_infer::Segment::Parameter { .. }) => Some(text.clone()),
            _ => None,
        });
    let sources = call.sources().into_iter().filter(|&id| !api.logs_in(id));
    parameters
        .chain(sources.map(|id| format!("/{id}")))
        .collect()
}
