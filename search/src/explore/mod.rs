//! Random changes to kept tests, for all that no hint points to.

mod sequence;
mod value;

use std::rc::Rc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::lab::Lab;
use crate::{Stop, Test};

/// The size of a reply that halves its operation's share of the calls. Large replies are slow, and
/// size stands in for the clock.
const LARGE_REPLY: f64 = 8192.0;

/// Runs one mutant, and tells whether it made one.
pub(crate) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(parent) = pick(lab, true) else {
        return Ok(false);
    };
    let mut test = Test::clone(&parent);
    let changes = [1, 1, 1, 1, 2, 2, 3, 5]
        .choose(&mut lab.rng)
        .copied()
        .unwrap_or(1);
    for _ in 0..changes {
        let mutant = match lab.rng.random_ratio(1, 5) {
            true => sequence::mutate(lab, &test),
            false => value::mutate(lab, &test),
        };
        test = mutant.unwrap_or(test);
    }
    // An unchanged test runs too now and then, as the state that it meets has moved on.
    if test != *parent || lab.rng.random_ratio(1, 4) {
        lab.run(test)?;
    }
    Ok(true)
}

/// A kept test of some operation, or perhaps one that is near an open target.
fn pick(lab: &mut Lab, or_near: bool) -> Option<Rc<Test>> {
    for _ in 0..64 {
        let near =
            (or_near && lab.rng.random_ratio(2, 5)).then(|| lab.archive.pick_near(&mut lab.rng));
        let test = near.flatten().or_else(|| {
            let operation = lab.rng.random_range(0..lab.tally.operations.len());
            lab.archive.pick(operation, &mut lab.rng)
        });
        if let Some(test) = test {
            let cost: f64 = test.calls.iter().map(|call| surcharge(lab, call)).sum();
            if lab.rng.random_bool(1.0 / (1.0 + cost)) {
                return Some(test);
            }
        }
    }
    None
}

/// How much dearer a call is than the cheapest.
fn surcharge(lab: &Lab, call: &tapfuzz_infer::Call) -> f64 {
    let usage = &lab.tally.operations[lab.model.api.operation_of(call)];
    // Checking a password is slow by design, and logging out leads to one more check.
    let logs_out = call
        .segments()
        .iter()
        .filter_map(|segment| segment.text())
        .any(|text| {
            let word = text.replace(['-', '_'], "").to_ascii_lowercase();
            word == "logout" || word == "signout"
        });
    let logs_in = !call.is_safe() && lab.model.api.logs_in(call.id);
    usage.reply_bytes as f64 / LARGE_REPLY + if logs_in || logs_out { 40.0 } else { 0.0 }
}
