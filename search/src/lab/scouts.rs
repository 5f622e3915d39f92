//! Keeping the further copies of the app busy. They try tests that need no answer at once, and one
//! that shows something new runs again on the first copy. So the archive, the findings and the
//! history of writes are all about one app.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_jvm_agent::{Score, TargetId};

use super::Lab;
use crate::archive::Gain;
use crate::cause::Cause;
use crate::novelty::Clusters;
use crate::{Fault, Step, Stop, Test, explore, oracles};

/// While more tests than this wait for the copies, the first one takes its share.
const BACKLOG: usize = 256;

#[derive(Default)]
pub(super) struct Scouts {
    backlog: VecDeque<Test>,
    /// Tests that have yet to run on the first copy.
    sighted: VecDeque<Test>,
    /// What has been sighted, so that nothing is twice.
    nearest: HashMap<TargetId, f64>,
    causes: HashSet<(usize, Cause)>,
    replies: HashMap<usize, Clusters>,
}

impl Lab<'_> {
    /// Like [`Lab::run_all`], but other copies of the app may run the tests later.
    pub fn delegate(&mut self, tests: Vec<Test>) -> Result<(), Stop> {
        if self.executor.room_on_copies() > 0 && self.scouts.backlog.len() < BACKLOG {
            self.scouts.backlog.extend(tests);
            self.send_scouts();
            return Ok(());
        }
        self.run_all(tests)
    }

    pub fn follow_scouts(&mut self) -> Result<(), Stop> {
        while let Some(test) = self.scouts.sighted.pop_front() {
            self.run(test)?;
        }
        Ok(())
    }

    /// Hears what the copies have seen, and gives them more to do.
    pub(super) fn send_scouts(&mut self) {
        for (test, mut steps) in self.executor.take_from_copies() {
            if self.is_news(&steps) {
                self.scouts.sighted.push_back(test);
            }
            // Coverage counts once the first copy has it.
            for step in &mut steps {
                step.feedback.scores.clear();
                self.ration.note(step);
            }
            self.tally.count(self.model.api, self.executor, &steps);
        }
        if self.is_seeding {
            return;
        }
        for _ in 0..self.executor.room_on_copies() {
            let waiting = self.scouts.backlog.pop_front();
            if let Some(test) = waiting.or_else(|| explore::offspring(self))
                && self.is_in_shard(&test)
                && self.may_run(&test)
            {
                let sent = self.freshen(&test).test;
                self.executor.give_to_copy(test, sent);
            }
        }
    }

    fn is_news(&mut self, steps: &[Step]) -> bool {
        let (api, reads_body) = (self.model.api, !self.is_white_box());
        let mut is_news = false;
        for (index, step) in steps.iter().enumerate() {
            let operation = api.operation_of(&step.sent);
            for &Score { target, distance } in &step.feedback.scores {
                if distance < self.archive.distance(target) {
                    let sighted = self.scouts.nearest.entry(target).or_insert(f64::INFINITY);
                    is_news |= distance < *sighted;
                    *sighted = distance.min(*sighted);
                }
            }
            let contract = oracles::contract(api, &steps[..=index], Gain::Nothing);
            let mut causes = Vec::from_iter(Fault::of(step).map(|fault| Cause::of(fault, step)));
            for fault in [Fault::StackTrace, Fault::Schema] {
                let proofs = oracles::proofs(fault, &steps[..=index], contract.as_ref());
                causes.extend(proofs.iter().map(|proof| Cause::proved(fault, proof).0));
            }
            for cause in causes {
                is_news |= self.scouts.causes.insert((operation, cause));
            }
            let replies = self.scouts.replies.entry(operation).or_default();
            is_news |= replies.add(step, reads_body, &Rc::default());
        }
        is_news
    }
}
