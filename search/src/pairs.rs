//! Following each kind of write with each of the writes nearest to it.
//!
//! The app is put back between tests, so one write meets what another has left only if a test holds
//! both. Chance takes thousands of tests to bring a given two together.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};

use crate::lab::Lab;
use crate::rules::risk::logs_out;
use crate::{Stop, Technique};

/// How many operations follow each.
const PARTNERS: usize = 12;

#[derive(Default)]
pub(crate) struct Pairs {
    /// How many operations could write when the pairs were last planned.
    writers: usize,
    planned: HashSet<(usize, usize)>,
    waiting: VecDeque<(usize, usize)>,
}

impl Pairs {
    /// Runs the next pair, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        if self.waiting.is_empty() && lab.is_white_box() && lab.model.uses(Technique::Stored) {
            self.plan(lab);
        }
        let seeds = |(a, b)| lab.archive.first_seed(a).zip(lab.archive.first_seed(b));
        let Some((first, second)) = self.waiting.pop_front().and_then(seeds) else {
            return Ok(false);
        };
        lab.run(first.followed_by(&second, lab.model.api))?;
        Ok(true)
    }

    fn plan(&mut self, lab: &Lab) {
        let api = lab.model.api;
        let writes = |&operation: &usize| {
            let seed = lab.archive.first_seed(operation);
            lab.tally.operations[operation].is_seeded
                && seed.is_some_and(|seed| {
                    let call = seed.last();
                    !call.is_safe() && !api.logs_in(call.id) && !logs_out(call)
                })
        };
        let writers = Vec::from_iter((0..api.operations.len()).filter(writes));
        if std::mem::replace(&mut self.writers, writers.len()) == writers.len() {
            return;
        }
        let mut ranked = Vec::new();
        for &first in &writers {
            let mut others = writers.clone();
            others.retain(|&other| other != first);
            others.sort_by_cached_key(|&other| Reverse(lab.model.common_path(first, other)));
            let pairs = others.into_iter().take(PARTNERS).map(|it| (first, it));
            ranked.extend(pairs.enumerate());
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let pairs = ranked.into_iter().map(|(_, pair)| pair);
        self.waiting = pairs.filter(|&pair| self.planned.insert(pair)).collect();
    }
}
