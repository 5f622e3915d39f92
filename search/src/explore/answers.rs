//! Changing what a third party answers as a whole.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::lab::Lab;
use crate::{Test, replies};

/// Gives one request of a call a mishap, or the usual reply.
pub(super) fn mutate(lab: &mut Lab, test: &Test, call: usize) -> Option<Test> {
    let (name, reply) = replies::of(&test.calls[call]).choose(&mut lab.rng)?;
    let other = match replies::is_failure(reply) || lab.rng.random() {
        true => None,
        false => {
            let mishaps = replies::mishaps(reply, lab.is_white_box());
            mishaps.choose(&mut lab.rng).cloned()
        }
    };
    Some(replies::with(test, call, name, other))
}
