//! Looking at each test for faults, and laying each crash at the right test's door.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::Call;
use tapfuzz_infer::schema::Contract;

use super::cases::{Cases, has_set_up};
use super::{Event, Freshened, Lab};
use crate::archive::Gain;
use crate::hazards::Hazards;
use crate::{
    Fault, Finding, Moment, Observation, Outcome, Proof, Standing, Step, Stop, Test, oracles,
    replies, rows,
};

/// How many of the latest tests, and of the latest that covered something new, are suspected
/// when the app ends after it has replied.
const SUSPECTS: usize = 5;

#[derive(Default)]
pub(super) struct Triage {
    pub hazards: Hazards,
    pub cases: Cases,
    pub is_uncounted: bool,
    /// The operations that are known to fail without an exception.
    pub throwless: HashSet<usize>,
    /// Where the next test will stand in the history.
    now: Moment,
    latest: VecDeque<Rc<Freshened>>,
    latest_novel: VecDeque<Rc<Freshened>>,
}

impl Triage {
    /// Notes the other tests that were in flight when the app ended.
    pub fn suspect(&mut self, tests: impl Iterator<Item = Freshened>) {
        tests.for_each(|test| self.latest.push_front(Rc::new(test)));
    }
}

impl Lab<'_> {
    pub(super) fn judge(
        &mut self,
        mut fresh: Freshened,
        observation: &Observation,
        gain: Gain,
    ) -> Result<(), Stop> {
        let steps = &observation.steps;
        replies::adopt(&mut fresh.test, steps);
        let moment = self.moment(observation.life);
        let (mut crash, mut opened) = (None, Vec::new());
        for (index, step) in steps.iter().enumerate() {
            self.note_success(&fresh, index, step);
            if step.status() == Some(500) && !fresh.test.calls[..=index].iter().any(has_set_up) {
                let operation = self.model.api.operation_of(&step.sent);
                self.tally.operations[operation].fails_by_calls = true;
            }
            match Fault::of(step) {
                Some(Fault::Crash) => {
                    crash = Some(self.finding(Fault::Crash, None, &fresh, &steps[..=index], moment))
                }
                // The session meets replies that are yet to be built. If the fault is real, a short
                // test will show it, and that is far cheaper to confirm.
                Some(_) if self.is_seeding && step.got_blank() => {}
                Some(_) if rows::excuse(&fresh.test.calls[..=index], step) => {}
                Some(fault) => {
                    if fault == Fault::Hang {
                        self.learn_hazard(&fresh.test.calls[..=index], &fresh.unique, false);
                    }
                    opened.extend(self.open_case(fault, None, &fresh, &steps[..=index], moment));
                }
                None => {}
            }
            opened.extend(self.read_reply(&fresh, &steps[..=index], moment, gain));
        }
        // A finding's test joins the history too, so that a replay of the history meets it.
        if crash.is_some() || !opened.is_empty() || steps.iter().any(Step::may_have_written) {
            self.record(&fresh.test)?;
        }
        let fresh = Rc::new(fresh);
        if steps
            .iter()
            .any(|step| step.succeeded() && step.may_have_written())
        {
            self.triage.cases.note_write(fresh.clone());
        }
        opened.iter().try_for_each(|&case| self.report(case))?;
        match crash {
            Some(guess) => self.blame(guess, fresh, &steps[steps.len() - 1]),
            None => {
                if gain == Gain::Covered {
                    push(&mut self.triage.latest_novel, fresh.clone());
                }
                push(&mut self.triage.latest, fresh);
                Ok(())
            }
        }?;
        opened.into_iter().try_for_each(|case| self.confirm(case))?;
        let caught_up = self.catch_up();
        caught_up.into_iter().try_for_each(|case| self.revise(case))
    }

    fn learn_hazard(&mut self, calls: &[Call], unique: &[String], is_traced: bool) {
        let has_worked = |operation: usize| self.tally.operations[operation].succeeded;
        self.triage
            .hazards
            .learn(self.model.api, calls, unique, is_traced, has_worked);
    }

    /// Opens the cases that the last reply shows by what it says.
    fn read_reply(
        &mut self,
        fresh: &Freshened,
        steps: &[Step],
        moment: Moment,
        gain: Gain,
    ) -> Vec<usize> {
        let mut opened = Vec::new();
        let contract = oracles::contract(self.model.api, steps, gain);
        for fault in [Fault::StackTrace, Fault::Schema] {
            if !self.model.looks_for(fault) {
                continue;
            }
            for proof in oracles::proofs(fault, steps, contract.as_ref()) {
                let Some(case) = self.open_case(fault, Some(proof), fresh, steps, moment) else {
                    continue;
                };
                if let (Fault::Schema, Some(proof)) =
                    (fault, &mut self.triage.cases.all[case].finding.proof)
                {
                    proof.schema = contract.as_ref().map(Contract::write);
                    proof.contract.clone_from(&contract);
                }
                opened.push(case);
            }
        }
        opened
    }

    /// An app may end some time after the call that doomed it, so each suspect runs again on the
    /// restarted app. If that settles nothing, the test that was running stays accused.
    fn blame(&mut self, guess: Finding, running: Rc<Freshened>, last: &Step) -> Result<(), Stop> {
        (self.listener)(Event::Ended)?;
        let mut suspects: Vec<_> = self.triage.latest.drain(..).collect();
        let reached = matches!(last.outcome, Outcome::Crash { reached: true, .. });
        suspects.insert(if reached { 0 } else { suspects.len() }, running);
        for novel in self.triage.latest_novel.drain(..) {
            if !suspects.iter().any(|known| Rc::ptr_eq(known, &novel)) {
                suspects.push(novel);
            }
        }
        let culprit = self.find_culprit(&suspects);
        let (standing, mut finding) = match &culprit {
            Ok(Some(finding)) => (Standing::Confirmed, finding.clone()),
            Ok(None) => (Standing::Flaky, guess),
            Err(_) => (Standing::Unconfirmed, guess),
        };
        finding.standing = standing;
        self.learn_hazard(
            &finding.test.calls,
            &finding.unique,
            standing == Standing::Confirmed,
        );
        if let Some(case) = self.open_crash(finding) {
            self.report(case)?;
            self.confirm(case)?;
        }
        culprit.map(drop)
    }

    fn find_culprit(&mut self, suspects: &[Rc<Freshened>]) -> Result<Option<Finding>, Stop> {
        for suspect in suspects {
            let Some((made, whole)) = self.ends_app(suspect)? else {
                continue;
            };
            // The call that was running may only have met the end that an earlier one began.
            for length in 1..made {
                let mut start = Freshened::clone(suspect);
                start.test.calls.truncate(length);
                match self.ends_app(&start) {
                    Ok(None) => {}
                    Ok(Some((_, finding))) => return Ok(Some(finding)),
                    Err(_) => break,
                }
            }
            return Ok(Some(whole));
        }
        Ok(None)
    }

    /// If a test ends the app, how many of its calls were made, and the finding.
    fn ends_app(&mut self, suspect: &Freshened) -> Result<Option<(usize, Finding)>, Stop> {
        let Observation { life, mut steps } = self.execute(suspect)?;
        let moment = self.moment(life);
        self.record(&suspect.test)?;
        let Some(last) = steps.last_mut() else {
            return Ok(None);
        };
        if Fault::of(last).is_none_or(|fault| fault != Fault::Crash && fault != Fault::Hang)
            && let Some(how) = self.executor.await_end()
        {
            last.outcome = Outcome::Crash { how, reached: true };
        }
        let has_ended = Fault::of(last) == Some(Fault::Crash);
        Ok(has_ended.then(|| {
            (
                steps.len(),
                self.finding(Fault::Crash, None, suspect, &steps, moment),
            )
        }))
    }

    /// The finding for the last of `steps`.
    pub(super) fn finding(
        &self,
        fault: Fault,
        proof: Option<Proof>,
        fresh: &Freshened,
        steps: &[Step],
        moment: Moment,
    ) -> Finding {
        let calls = &fresh.test.calls[..steps.len()];
        let failing = Proof::failing(proof.as_ref(), steps.len());
        // The reads of a probe are part of its proof.
        let kept = match fault.takes_probe() {
            true => (0..calls.len()).collect(),
            false => Test::needed(calls, |_| false, |index| steps[index].may_have_written()),
        };
        let test: Test = kept.into_iter().map(|index| &calls[index]).collect();
        Finding {
            operation: self.model.operation_name(&steps[failing].sent),
            valid: self.valid_call(&calls[failing], &fresh.unique),
            valid_earlier: self.valid_earlier(&test, proof.as_ref(), &fresh.unique),
            unique: fresh.unique.clone(),
            moment,
            ..Finding::new(fault, proof, steps, test)
        }
        .with_replies(steps, self.executor.usual_replies())
    }

    pub(super) fn moment(&mut self, life: u32) -> Moment {
        if self.triage.now.life != life {
            self.triage.now = Moment { life, after: 0 };
        }
        self.triage.now
    }

    pub(super) fn record(&mut self, test: &Test) -> Result<(), Stop> {
        if !self.executor.keeps_state() {
            return Ok(());
        }
        self.triage.now.after += 1;
        let life = self.triage.now.life;
        Ok((self.listener)(Event::Wrote { life, test })?)
    }
}

/// Keeps the newest first.
fn push(queue: &mut VecDeque<Rc<Freshened>>, test: Rc<Freshened>) {
    queue.push_front(test);
    queue.truncate(SUSPECTS);
}
