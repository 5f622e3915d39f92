//! Running a finding again and shrinking it: at once, and on a newly started app at the end.
//!
//! An app that keeps its state can mislead a shrinker. A call may seem needless only because an
//! earlier run of it has had its effect, and only a new app can tell.

use std::collections::HashMap;

use tapfuzz_infer::Call;
use tapfuzz_traffic::Value;

use super::{Freshened, Lab};
use crate::cause::{self, Cause};
use crate::difference::differences;
use crate::shrink::Shrinker;
use crate::{
    Expense, Fault, Finding, Observation, Outcome, Proof, Standing, Step, Stop, Technique, Test,
    markers, oracles,
};

/// How often a test has to show its fault again, both before and after it is shrunk.
const REPEATS: usize = 3;
/// How many smaller tests are tried for one finding, and how many if each takes a restart.
const ATTEMPTS: usize = 150;
const DEAR_ATTEMPTS: usize = 4;
const RESTARTS: usize = 10;
/// How many restarts all findings may take at the end, and how many if no time limit bounds those.
const ALL_RESTARTS: usize = 16;
const UNTIMED_RESTARTS: usize = 6;

/// How a smaller test is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    UsedApp,
    NewApp,
}

impl Lab<'_> {
    pub(super) fn confirm(&mut self, number: usize) -> Result<(), Stop> {
        self.checking(|lab| lab.settle(number))?;
        let doubts = self.triage.cases.all.iter().filter(|case| case.is_in_doubt);
        self.executor.reserve(2 * doubts.count() as u32);
        self.report(number)
    }

    /// Shrinks a finding again, now that there is a valid call to go by.
    pub(super) fn revise(&mut self, number: usize) -> Result<(), Stop> {
        let before = self.found(number).clone();
        // Where state lasts, a call that a longer test needs may seem needless by now.
        let may_mislead = self.is_swayed() && before.test.calls.len() > 1;
        if before.standing == Standing::Confirmed && !before.fault.is_dear() && !may_mislead {
            let mut is_steady = false;
            self.checking(|lab| {
                lab.shrink(number, Ground::UsedApp, &mut { ATTEMPTS })?;
                is_steady =
                    lab.found(number).test != before.test && lab.showings(number)? == REPEATS;
                Ok(())
            })?;
            let case = &mut self.triage.cases.all[number];
            if !is_steady {
                case.finding = before;
            } else if let Some(shrunk) = &mut case.shrunk {
                shrunk.test.clone_from(&case.finding.test);
                shrunk.unique.clone_from(&case.finding.unique);
            }
        }
        self.report(number)
    }

    /// The agent can miss an exception, as when the JVM pauses, and the failure would then pass for
    /// a fault of its own. So until an operation is known to fail without one, its test runs again.
    pub(super) fn recover_exceptions(
        &mut self,
        fresh: &Freshened,
        steps: &mut [Step],
    ) -> Result<(), Stop> {
        let api = self.model.api;
        let is_bare = |step: &Step| step.has_failed() && step.thrown.is_none();
        let is_news = |step: &Step| {
            is_bare(step)
                && !self
                    .triage
                    .throwless
                    .contains(&api.operation_of(&step.sent))
        };
        if !steps.iter().any(is_news)
            || !self.is_white_box()
            || steps.iter().any(|step| step.reply().is_none())
        {
            return Ok(());
        }
        self.checking(|lab| {
            let test = lab.renamed(&fresh.test, &fresh.unique).test;
            let again = lab.rerun(&test)?;
            for (index, step) in steps.iter_mut().enumerate().filter(|(_, s)| is_bare(s)) {
                let twin = again.get(index).filter(|t| t.status() == step.status());
                step.thrown = twin.and_then(|twin| twin.thrown.clone());
                if step.thrown.is_none() {
                    lab.triage.throwless.insert(api.operation_of(&step.sent));
                }
            }
            Ok(())
        })
    }

    /// `test` with its `used` values made afresh.
    fn renamed(&mut self, test: &Test, used: &[String]) -> Freshened {
        let (mut test, mut unique) = (test.clone(), Vec::new());
        for old in used {
            self.triage.cases.renamed += 1;
            let new = markers::fresh(old, (1 << 30) + self.triage.cases.renamed);
            let before = test.clone();
            test.rename(old, &new);
            unique.extend((test != before).then_some(new));
        }
        Freshened { test, unique }
    }

    /// Runs a test that is not judged, and enters it in the history if it may have written.
    fn rerun(&mut self, test: &Test) -> Result<Vec<Step>, Stop> {
        let Observation { life, steps } = self.executor.execute(test)?;
        if steps.iter().any(Step::may_have_written) {
            self.moment(life);
            self.record(test)?;
        }
        Ok(steps)
    }

    fn checking(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        if !self.model.uses(Technique::Confirmation) {
            return Ok(());
        }
        self.uncounted(work)
    }

    /// Does work beside the search's budget. Whatever else stops it will stop the search too, so
    /// only a failure is passed on.
    pub fn uncounted(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let was_on = std::mem::replace(&mut self.triage.is_uncounted, true);
        self.executor.set_checking(true);
        let result = work(self);
        self.triage.is_uncounted = was_on;
        self.executor.set_checking(was_on);
        result.or_else(|stop| match stop {
            Stop::Failed(_) => Err(stop),
            Stop::Spent | Stop::Interrupted => Ok(()),
        })
    }

    /// Whether earlier tests are likely to bear on later ones. An app whose database is restored
    /// may have state in its memory too, but seldom has.
    pub(super) fn is_swayed(&self) -> bool {
        self.executor.keeps_state() && !self.executor.restores()
    }

    fn found(&mut self, number: usize) -> &mut Finding {
        &mut self.triage.cases.all[number].finding
    }

    fn settle(&mut self, number: usize) -> Result<(), Stop> {
        let mut first = self.found(number).clone();
        if first.fault.is_dear() {
            // A hang has come twice to count as one, and a crash has been traced by causing it.
            if first.fault == Fault::Hang {
                self.found(number).standing = Standing::Confirmed;
            }
            return match self.found(number).standing {
                Standing::Confirmed => self.shrink(number, Ground::UsedApp, &mut { DEAR_ATTEMPTS }),
                _ => Ok(()),
            };
        }
        let mut shown = self.showings(number)?;
        let uncut = &self.triage.cases.all[number].whole.test;
        if shown == 0 && *uncut != first.test {
            first.test = uncut.clone();
            *self.found(number) = first.clone();
            shown = self.showings(number)?;
        }
        let keeps_state = self.is_swayed();
        let case = &mut self.triage.cases.all[number];
        if shown < REPEATS {
            case.finding.standing = Standing::Flaky;
            case.is_spent = shown == 0;
            case.is_in_doubt = case.is_spent;
            return Ok(());
        }
        case.finding.standing = Standing::Confirmed;
        let earlier = &first.test.calls[..first.test.calls.len() - 1];
        let has_writes = keeps_state && earlier.iter().any(|call| !call.is_safe());
        case.is_in_doubt = has_writes;
        self.shrink(number, Ground::UsedApp, &mut { ATTEMPTS })?;
        let is_steady = self.showings(number)? == REPEATS;
        // If valid calls are all that is left, the cause may have gone with a call that was dropped.
        let small = self.found(number).clone();
        let is_valid = |call: &Call| differences(call, &self.model_call(call, &small)).is_empty();
        if !is_steady || (has_writes && small.test.calls.iter().all(is_valid)) {
            *self.found(number) = first;
            let is_steady = is_steady || self.showings(number)? == REPEATS;
            self.found(number).standing = match is_steady {
                true => Standing::Confirmed,
                false => Standing::Flaky,
            };
        }
        let Finding { test, unique, .. } = small;
        self.triage.cases.all[number].shrunk = is_steady.then_some(Freshened { test, unique });
        Ok(())
    }

    /// How many of a few runs of a finding's test show its fault.
    fn showings(&mut self, number: usize) -> Result<usize, Stop> {
        let finding = self.found(number).clone();
        let mut shown = 0;
        for _ in 0..REPEATS {
            let step = self.attempt(number, &finding.test, &finding.unique)?;
            shown += usize::from(step.is_some());
        }
        Ok(shown)
    }

    /// Runs a test with its `used` values made afresh. If it shows the case's fault, gives the
    /// finding that it makes, and whether the reply says the same too.
    fn attempt(
        &mut self,
        number: usize,
        test: &Test,
        used: &[String],
    ) -> Result<Option<(Finding, bool)>, Stop> {
        let Freshened { test: sent, unique } = self.renamed(test, used);
        let mut steps = self.rerun(&sent)?;
        let is_whole = steps.len() == sent.calls.len();
        let case = &self.triage.cases.all[number];
        let fault = case.cause.fault;
        let last = match steps.last_mut() {
            Some(last) if is_whole => last,
            Some(last) if Fault::of(last).is_some_and(Fault::is_dear) => return Ok(None),
            _ => return Err(Stop::Spent),
        };
        if fault == Fault::Crash
            && Fault::of(last).is_none_or(|fault| !fault.is_dear())
            && let Some(how) = self.executor.await_end()
        {
            last.outcome = Outcome::Crash { how, reached: true };
        }
        let mut cause = Cause::of(fault, last);
        cause.party.clone_from(&case.cause.party);
        let fails_alike = Fault::of(last) == Some(fault) && cause == case.cause;
        let is_alike = (case.gist.as_ref()).is_none_or(|gist| *gist == cause::gist(last));
        let old = &case.finding;
        let proof = old.proof.as_ref().and_then(|old| old.again(fault, &steps));
        if !fails_alike && proof.is_none() {
            return Ok(None);
        }
        let failing = &sent.calls[Proof::failing(proof.as_ref(), steps.len())];
        let finding = Finding {
            ids: old.ids.clone(),
            also: old.also.clone(),
            standing: old.standing,
            moment: old.moment,
            operation: old.operation.clone(),
            valid: self.valid_call(failing, &unique),
            valid_earlier: self.valid_earlier(&sent, proof.as_ref(), &unique),
            unique,
            ..Finding::new(fault, proof, &steps, sent)
        };
        let finding = finding.with_replies(&steps, self.executor.usual_replies());
        Ok(Some((finding, is_alike)))
    }

    /// What a call of a finding should be as like as it can: a valid one, or else its example.
    fn model_call(&self, call: &Call, finding: &Finding) -> Call {
        let example = || self.model.api.examples[call.id as usize].call.clone();
        self.valid_call(call, &finding.unique)
            .unwrap_or_else(example)
    }

    /// Replaces the finding with ever smaller ones, for as long as there are `attempts` left.
    fn shrink(&mut self, number: usize, ground: Ground, attempts: &mut usize) -> Result<(), Stop> {
        let first = self.found(number).clone();
        let models = first.test.calls.iter();
        let key = |call: &Call| (call.id, call.user.clone());
        let models: HashMap<_, _> = models
            .map(|c| (key(c), self.model_call(c, &first)))
            .collect();
        let api = self.model.api;
        let used = self.used_values(&first.test, &first.unique);
        let expense = match first.fault {
            Fault::Hang => Expense::Hang,
            Fault::Crash => Expense::Restart,
            _ if ground == Ground::NewApp => Expense::Restart,
            _ => Expense::Calls,
        };
        let may_mislead = ground == Ground::UsedApp && self.is_swayed();
        let (mut result, mut is_used) = (Ok(()), true);
        let mut holds = |test: &Test| {
            let is_allowed = match first.fault.is_dear() || first.fault.is_injection() {
                true => test.calls.iter().all(|call| self.model.permit(call)),
                false => self.may_run(test),
            };
            if !(result.is_ok() && *attempts > 0 && is_allowed && self.executor.affords(expense))
                || (may_mislead && !self.makes_its_things(test, &first.test))
            {
                return false;
            }
            *attempts -= 1;
            if ground == Ground::NewApp && is_used {
                self.executor.reset();
            }
            is_used = test.calls.iter().any(|call| !call.is_safe());
            match self.attempt(number, test, &used) {
                Ok(Some((finding, true))) => *self.found(number) = finding,
                other => {
                    result = other.map(drop);
                    return false;
                }
            }
            true
        };
        let mut shrinker = Shrinker {
            test: first.test.clone(),
            valid: &|call| oracles::like(api, call, models[&key(call)].clone()),
            holds: &mut holds,
        };
        shrinker.structure();
        if expense == Expense::Calls && !first.fault.is_injection() {
            shrinker.values();
        }
        result
    }

    /// Whether `test` still makes the things that its calls link to and that its last one names,
    /// as far as the `whole` test did.
    fn makes_its_things(&self, test: &Test, whole: &Test) -> bool {
        let has_source = |calls: &[Call], id: u32| calls.iter().any(|call| call.id == id);
        let keeps_sources = test.calls.iter().enumerate().all(|(index, call)| {
            let mut sources = call.sources().into_iter();
            sources.all(|id| {
                has_source(&test.calls[..index], id)
                    || !has_source(&whole.calls[..whole.calls.len() - 1], id)
                    || self.model.api.logs_in(id)
            })
        });
        let is_made = |test: &Test, index: usize| {
            let (name, mut is_made) = (test.last().segments().get(index), false);
            for call in &test.calls[..test.calls.len() - 1] {
                let is_write = !call.is_safe();
                call.input.walk(&mut |_, value| {
                    is_made |= is_write && matches!(value, Value::String(_)) && Some(value) == name;
                });
            }
            is_made
        };
        let operation = self.model.api.operation_of(whole.last());
        let mut names = (0..whole.last().segments().len())
            .filter(|&index| self.model.is_parameter(operation, index));
        keeps_sources && names.all(|index| is_made(test, index) || !is_made(whole, index))
    }

    pub(super) fn check_on_new_app(&mut self) -> Result<(), Stop> {
        let all = &self.triage.cases.all;
        let is_due = |number: &usize| {
            let case = &all[*number];
            !case.finding.fault.is_dear()
                && (case.is_spent || case.finding.standing == Standing::Confirmed)
        };
        let waiting: Vec<_> = (0..all.len()).filter(is_due).collect();
        let expense = match waiting.iter().any(|&number| all[number].is_in_doubt) {
            true => Expense::Restart,
            false => Expense::SpareRestart,
        };
        if waiting.is_empty() || !self.executor.keeps_state() || !self.executor.affords(expense) {
            return Ok(());
        }
        self.checking(|lab| lab.regrow(waiting))
    }

    /// Tries ever longer tests for each finding on one new app, so that what a test leaves behind
    /// meets only longer ones. Where it took more calls than were thought needed, those are shrunk
    /// with a new app for each attempt.
    fn regrow(&mut self, mut waiting: Vec<usize>) -> Result<(), Stop> {
        let mut rungs: [HashMap<usize, Test>; 5] = Default::default();
        for &number in &waiting {
            let case = &self.triage.cases.all[number];
            let small = case
                .shrunk
                .as_ref()
                .map_or(&case.finding.test, |shrunk| &shrunk.test);
            let whole = &case.whole.test.calls[..];
            let ladder = [
                vec![small.last().clone()],
                small.calls.clone(),
                whole.to_vec(),
                [whole, whole].concat(),
                [&case.forerunners, whole].concat(),
            ];
            for (rung, calls) in ladder.iter().enumerate() {
                if !ladder[..rung].contains(calls) {
                    rungs[rung].insert(number, calls.iter().collect());
                }
            }
        }
        self.executor.reset();
        let mut long = Vec::new();
        for (rung, tests) in rungs.iter().enumerate() {
            for number in std::mem::take(&mut waiting) {
                let case = &self.triage.cases.all[number];
                let used = &case
                    .shrunk
                    .as_ref()
                    .filter(|_| rung < 2)
                    .unwrap_or(&case.whole)
                    .unique
                    .clone();
                let shown = match tests.get(&number).filter(|test| self.may_run(test)) {
                    Some(test) => self.attempt(number, test, used)?,
                    None => None,
                };
                match shown.filter(|(_, is_alike)| *is_alike || rung > 0) {
                    Some((finding, _)) => {
                        let is_long = rung > 1 || self.triage.cases.all[number].shrunk.is_none();
                        long.extend(is_long.then_some(number));
                        *self.found(number) = Finding {
                            standing: Standing::Confirmed,
                            ..finding
                        };
                    }
                    None => waiting.push(number),
                }
            }
        }
        for number in waiting {
            let finding = self.found(number);
            if finding.standing == Standing::Confirmed {
                finding.standing = Standing::NeedsHistory;
            }
        }
        long.sort_by_key(|&number| std::cmp::Reverse(self.found(number).test.calls.len()));
        let mut restarts = match self.executor.affords(Expense::SpareRestart) {
            true => ALL_RESTARTS,
            false => UNTIMED_RESTARTS,
        };
        for number in long {
            let allowed = restarts.min(RESTARTS);
            let mut left = allowed;
            self.shrink(number, Ground::NewApp, &mut left)?;
            restarts -= allowed - left;
        }
        Ok(())
    }
}
