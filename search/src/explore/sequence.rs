//! Adding, dropping and moving calls, and changing who makes them.

use rand::RngExt;

use super::pick;
use crate::Test;
use crate::lab::Lab;

pub(super) fn mutate(lab: &mut Lab, test: &Test) -> Option<Test> {
    let mut calls = test.calls.clone();
    let users = &lab.model.options.other_users;
    if !users.is_empty() && lab.rng.random_ratio(1, 3) {
        let user = users.get(lab.rng.random_range(0..=users.len()));
        calls.last_mut()?.user = user.cloned();
        return Some(if lab.rng.random() {
            Test { calls }
        } else {
            test.made_by(user)
        });
    }
    let at = lab.rng.random_range(0..calls.len());
    match lab.rng.random_range(0..8) {
        0 | 1 if calls.len() > 1 => drop(calls.remove(at)),
        2 => calls.insert(at, calls[at].clone()),
        3 if at > 0 => calls.swap(at - 1, at),
        choice => {
            let added = test.graft(&*pick(lab, false)?, lab.model.api);
            let at = calls.len() - choice % 2;
            calls.splice(at..at, added);
        }
    }
    Test { calls }.within_length(test)
}
