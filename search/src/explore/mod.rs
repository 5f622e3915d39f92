//! Random changes to kept tests, for all that no hint points to.

mod answers;
mod generate;
mod sequence;
mod value;

use std::rc::Rc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::Value;

pub(crate) use self::value::change;
use crate::identity::is_password;
use crate::lab::Lab;
use crate::rules::risk::logs_out;
use crate::{Stop, Technique, Test, replies, rows};

/// The size of a reply that halves its operation's share of the calls. Large replies are slow, and
/// size stands in for the clock.
const LARGE_REPLY: f64 = 8192.0;

/// Runs a batch of mutants, and tells whether it made one.
pub(crate) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let tests: Vec<_> = (0..lab.batch()).filter_map(|_| offspring(lab)).collect();
    let has_made = !tests.is_empty();
    lab.run_all(tests)?;
    Ok(has_made)
}

pub(crate) fn offspring(lab: &mut Lab) -> Option<Test> {
    if !lab.model.uses(Technique::Mutation) || lab.rng.random_ratio(1, 6) {
        let operation = lab.archive.pick_operation(&mut lab.rng);
        let seed = lab.archive.pick_seed(operation, &mut lab.rng)?;
        return is_affordable(lab, &seed).then(|| generate::anew(lab, &seed));
    }
    let parent = pick(lab, true)?;
    let mut test = Test::clone(&parent);
    for _ in 0..*[1, 1, 1, 1, 2, 2, 3, 5].choose(&mut lab.rng)? {
        let mutant = rows::mutate(lab, &test).or_else(|| match lab.rng.random_ratio(1, 5) {
            true => sequence::mutate(lab, &test),
            false => value::mutate(lab, &test),
        });
        test = mutant.unwrap_or(test);
    }
    // An unchanged test runs too now and then, as the state that it meets has moved on.
    (test != *parent || lab.rng.random_ratio(1, 4)).then_some(test)
}

/// A kept test of some operation, or perhaps one that is near an open target.
fn pick(lab: &mut Lab, or_near: bool) -> Option<Rc<Test>> {
    for _ in 0..64 {
        let near =
            (or_near && lab.rng.random_ratio(2, 5)).then(|| lab.archive.pick_near(&mut lab.rng));
        let test = near.flatten().or_else(|| {
            let operation = lab.archive.pick_operation(&mut lab.rng);
            lab.archive.pick(operation, &mut lab.rng)
        });
        if let Some(test) = test.filter(|test| is_affordable(lab, test)) {
            return Some(test);
        }
    }
    None
}

/// The dearer a test, the less often this holds.
fn is_affordable(lab: &mut Lab, test: &Test) -> bool {
    let cost: f64 = test.calls.iter().map(|call| surcharge(lab, call)).sum();
    lab.rng.random_bool(1.0 / (1.0 + cost))
}

/// How much dearer a call is than the cheapest.
fn surcharge(lab: &Lab, call: &Call) -> f64 {
    let usage = &lab.tally.operations[lab.model.api.operation_of(call)];
    // Checking a password is slow by design, and logging out leads to one more check.
    let logs_in = !call.is_safe() && lab.model.api.logs_in(call.id);
    let fields = call.part(Part::Body).map_or(&[][..], Value::fields);
    let hashing = match logs_in || logs_out(call) {
        true => 40.0,
        false if fields.iter().any(|(name, _)| is_password(name)) => 8.0,
        false => 0.0,
    };
    // Each request to a third party takes a connection, and the last entry may stand for many.
    let asked = replies::of(call).iter();
    let asking = asked.map(|(name, _)| {
        if replies::name::is_last(name) {
            4.0
        } else {
            0.25
        }
    });
    usage.reply_bytes as f64 / LARGE_REPLY + hashing + asking.sum::<f64>()
}
