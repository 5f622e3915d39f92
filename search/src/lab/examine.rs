//! Running the oracles' tests, which are for their findings alone and join no archive.

use super::Lab;
use crate::archive::Gain;
use crate::{Fault, Proof, Step, Stop, Test, oracles, replies};

/// The fault that a test was made to show.
pub(crate) struct Suspicion {
    pub fault: Fault,
    /// See [`Proof::grounds`].
    pub grounds: Option<String>,
    /// Values that have to be new in each run of the test.
    pub unique: Vec<String>,
}

impl From<Fault> for Suspicion {
    fn from(fault: Fault) -> Suspicion {
        Suspicion {
            fault,
            grounds: None,
            unique: Vec::new(),
        }
    }
}

impl Lab<'_> {
    /// Like [`Lab::rehearse`], and gives the steps if every call was made.
    pub fn observe(&mut self, test: Test) -> Result<Vec<Step>, Stop> {
        if test.calls.is_empty() || !self.may_run(&test) {
            return Ok(Vec::new());
        }
        let fresh = self.freshen(&test);
        let observation = self.execute(&fresh)?;
        self.judge(fresh, &observation, Gain::Nothing)?;
        Ok(whole(observation.steps, &test))
    }

    /// Runs a test for the findings that any test may give, however long its replies.
    pub fn scrutinise(&mut self, test: Test) -> Result<(), Stop> {
        if !self.may_run(&test) {
            return Ok(());
        }
        let fresh = self.freshen(&test);
        let observation = self.execute(&fresh)?;
        self.judge(fresh, &observation, Gain::Nearer)
    }

    /// Like [`Lab::observe`], and the test is judged for the suspected fault too.
    pub fn examine(
        &mut self,
        suspicion: impl Into<Suspicion>,
        test: Test,
    ) -> Result<Vec<Step>, Stop> {
        let Suspicion {
            fault,
            grounds,
            unique,
        } = suspicion.into();
        if !self.model.looks_for(fault) || !self.may_run(&test) {
            return Ok(Vec::new());
        }
        let mut fresh = self.freshen(&test);
        fresh.unique.extend(unique);
        let observation = self.execute(&fresh)?;
        let moment = self.moment(observation.life);
        // The failure that a marker causes is no second fault.
        let mut faults = observation.steps.iter().filter_map(Fault::of);
        let is_judged = !fault.is_injection() || faults.any(Fault::is_dear);
        if is_judged {
            self.judge(fresh.clone(), &observation, Gain::Nothing)?;
        }
        replies::adopt(&mut fresh.test, &observation.steps);
        let has_written = observation.steps.iter().any(Step::may_have_written);
        let steps = whole(observation.steps, &test);
        let proof = oracles::proofs(fault, &steps, None).pop();
        if !is_judged && (has_written || proof.is_some()) {
            self.record(&fresh.test)?;
        }
        if let Some(proof) = proof.map(|proof| Proof { grounds, ..proof })
            && let Some(case) = self.open_case(fault, Some(proof), &fresh, &steps, moment)
        {
            self.report(case)?;
            self.confirm(case)?;
        }
        Ok(steps)
    }
}

fn whole(mut steps: Vec<Step>, test: &Test) -> Vec<Step> {
    if steps.len() < test.calls.len() {
        steps.clear();
    }
    steps
}
