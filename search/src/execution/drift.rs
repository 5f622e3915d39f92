//! Noticing that an app's memory has drifted from its restored database, as a cache of its own
//! making does: a test that used to work no longer does, until the app is restarted.

use std::collections::{HashMap, HashSet, VecDeque};

use tapfuzz_infer::Call;

use super::Runner;
use crate::{Executor, Observation, Step, Stop, Test};

/// Tests between two checks. It doubles with each restart, so that those stay few.
const FIRST_INTERVAL: u64 = 50;
const LONGEST_WITNESS: usize = 4;

/// Tests that have worked on the baseline, one for each recorded call.
#[derive(Default)]
pub(super) struct Witnesses {
    /// In the order of their turns.
    waiting: VecDeque<Test>,
    /// The ids of the last calls of all that ever were.
    known: HashSet<u32>,
    /// Tests that write and have worked once. The app may take their values only once.
    once: HashMap<u32, Test>,
    tests: u64,
    restarts: u32,
}

impl Witnesses {
    pub fn note(&mut self, test: &Test, observation: &Observation, login: &[Call]) {
        self.tests += 1;
        let logs_in = |id: &u32| login.iter().any(|call| call.id == *id);
        let made = test.calls.iter().zip(&observation.steps);
        let reads = made.filter(|(call, _)| !logs_in(&call.id));
        for (call, step) in reads.take_while(|(_, step)| !step.may_have_written()) {
            if step.succeeded() && call.sources().iter().all(logs_in) && self.known.insert(call.id)
            {
                self.waiting.push_back([call].into_iter().collect());
            }
        }
        if let Some(last) = test.calls.last()
            && !self.known.contains(&last.id)
            && test.calls.len() <= LONGEST_WITNESS
            && works(test, observation) == Some(true)
            && self.once.insert(last.id, test.clone()).as_ref() == Some(test)
        {
            self.known.insert(last.id);
            self.waiting.push_back(test.clone());
        }
    }

    fn due(&mut self) -> Option<Test> {
        if self.tests < FIRST_INTERVAL << self.restarts.min(32) {
            return None;
        }
        self.tests = 0;
        self.waiting.pop_front()
    }
}

impl Runner {
    /// Runs a witness if one is due. One that fails on a new app too is only unreliable.
    pub(super) fn check_drift(&mut self) -> Result<(), Stop> {
        let Some(test) = self.witnesses.as_mut().and_then(Witnesses::due) else {
            return Ok(());
        };
        let has_failed = works(&test, &self.run(&test)?) == Some(false);
        let mut is_reliable = true;
        if has_failed {
            self.reset();
            is_reliable = works(&test, &self.run(&test)?) == Some(true);
        }
        if has_failed && is_reliable && !self.line.setup.command.is_empty() {
            let news = "a test that worked stopped working although the database was restored, \
                        so the app was restarted; it may keep a cache of its own";
            self.line.notice(news.into());
        }
        if let Some(witnesses) = &mut self.witnesses {
            witnesses.restarts += u32::from(has_failed);
            witnesses.waiting.extend(is_reliable.then_some(test));
        }
        Ok(())
    }
}

/// None if the run ended before that could be told.
fn works(test: &Test, observation: &Observation) -> Option<bool> {
    let all_worked = observation.steps.iter().all(Step::succeeded);
    (!all_worked || observation.steps.len() == test.calls.len()).then_some(all_worked)
}
