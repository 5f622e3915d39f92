//! The end of a run, in which the tests of its suite are tried.

use std::time::Duration;

use tapfuzz_infer::{Api, Call};
use tapfuzz_traffic::Limits;

use super::Runner;
use crate::suite::Pioneers;
use crate::{Executor, Observation, Stop, Test};

/// About how many calls the repeated runs of a suite take for each operation.
const CALLS_PER_OPERATION: u32 = 60;

impl Runner {
    /// Ends the search early enough for a suite.
    pub fn plan_suite(&mut self, api: &Api) {
        self.pioneers = Some(Pioneers::default());
        // The rate of calls is that of all copies, and one has to make these.
        let operations = api.operations.len() * (1 + self.copies.len());
        let operations = u32::try_from(operations).unwrap_or(u32::MAX);
        let restart = Some(self.restart).filter(|_| !self.line.setup.command.is_empty());
        self.line.meter.plan_suite(
            operations.saturating_mul(CALLS_PER_OPERATION),
            restart.unwrap_or_default(),
        );
    }

    pub(crate) fn open_stage(&mut self) -> Pioneers {
        self.witnesses = None;
        self.line.meter.open_stage();
        self.set_checking(true);
        self.pioneers.take().unwrap_or_default()
    }

    /// How much of the suite's time has gone, from 0 to 1.
    pub(crate) fn stage_used(&self) -> f64 {
        self.line.meter.stage_used(Duration::ZERO)
    }

    pub(crate) fn limits(&self) -> Limits {
        self.line.setup.limits
    }

    /// Restarts the app if that is in our power and there is time, and tells whether it did.
    pub(crate) fn renew_app(&mut self) -> Result<bool, Stop> {
        let life = self.line.app.life;
        if self.line.meter.affords_suite(self.restart) {
            self.reset();
        }
        self.prepare()?;
        Ok(self.line.app.life != life && !self.line.setup.command.is_empty())
    }

    /// Has everybody log in again before the next test.
    pub(crate) fn renew_login(&mut self) {
        self.has_new_session = true;
    }

    pub(crate) fn restore(&mut self) -> Result<(), Stop> {
        self.prepare()
    }

    pub(crate) fn execute_unrestored(&mut self, test: &Test) -> Result<Observation, Stop> {
        self.line.check_budget()?;
        if self.line.is_down {
            self.prepare()?;
        }
        self.run_as_left(test)
    }

    /// The targets that the app's start and the login have covered in any of its lives.
    pub(crate) fn covered_outside_tests(&mut self) -> Vec<usize> {
        self.take_background();
        self.background.iter().copied().collect()
    }

    /// The recorded login, or none if its last call is refused.
    pub(crate) fn working_login(&self) -> Vec<Call> {
        let Runner { keys, .. } = self;
        let works = keys.login.last().is_some_and(|c| keys.session.has(c.id));
        if works {
            keys.login.clone()
        } else {
            Vec::new()
        }
    }
}
