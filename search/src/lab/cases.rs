//! One case for each distinct fault, with the best finding that shows it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::{Call, Operation, Part, Segment};
use tapfuzz_traffic::Value;

use super::{Event, Freshened, Lab};
use crate::cause::{self, Cause, Shared};
use crate::difference::differences;
use crate::{Fault, Finding, Moment, Outcome, Proof, Sighting, Step, Stop, Test, oracles};

/// How many failures of one fault are looked into, while none gives a good finding.
const CHANCES: u32 = 4;
/// How many of the latest tests that wrote are remembered, and how many of them a case keeps.
const WRITES: usize = 512;
const FORERUNNERS: usize = 4;

#[derive(Default)]
pub(super) struct Cases {
    pub all: Vec<Case>,
    by_operation: HashMap<(String, Cause), usize>,
    by_shared: HashMap<Shared, usize>,
    /// The first call of each id to succeed, with the values in it that were made afresh.
    valid: HashMap<u32, (Call, Vec<String>)>,
    /// One has joined those since the findings were last compared with them.
    has_news: bool,
    /// Operation and position of the literal segments where another word has succeeded.
    open: HashSet<(usize, usize)>,
    writes: VecDeque<Rc<Freshened>>,
    /// How many values have been made afresh for checks.
    pub renamed: u32,
}

pub(super) struct Case {
    pub finding: Finding,
    pub cause: Cause,
    shared: Option<Shared>,
    seen: Vec<Sighting>,
    chances: u32,
    /// What the reply said, where the agent named no exception.
    pub gist: Option<Vec<String>>,
    /// The test before it was cut or shrunk, and the calls of earlier tests that it may build on.
    pub whole: Freshened,
    pub forerunners: Vec<Call>,
    /// It showed once and never again, which may be because it changed the state that it needs.
    pub is_spent: bool,
    /// What the shrinker made of it, which the finding may not have been trusted with.
    pub shrunk: Option<Freshened>,
    /// The app's state may have misled the shrinker, so this is for a newly started app to judge.
    pub is_in_doubt: bool,
}

impl Cases {
    pub fn note_write(&mut self, test: Rc<Freshened>) {
        self.writes.push_front(test);
        self.writes.truncate(WRITES);
    }

    /// The calls of the latest tests that wrote to the things which `call` names, or else to any.
    fn forerunners(&self, call: &Call) -> Vec<Call> {
        let overlap = |test: &Test| {
            let common = |other: &Call| {
                let pairs = other.segments().iter().zip(call.segments());
                pairs.take_while(|(ours, theirs)| ours == theirs).count()
            };
            let writes = test.calls.iter().filter(|call| !call.is_safe());
            writes.map(common).max()
        };
        let mut ranked: Vec<_> = self.writes.iter().map(|w| &w.test).enumerate().collect();
        ranked.sort_by_cached_key(|(_, test)| std::cmp::Reverse(overlap(test)));
        ranked.truncate(FORERUNNERS);
        ranked.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
        let calls = ranked.into_iter().flat_map(|(_, test)| &test.calls);
        calls.cloned().collect()
    }

    /// Whether a case has the same exception from the same line, though only one of the two came of
    /// a reply that was a failure.
    fn has_twin(&self, cause: &Cause, step: &Step) -> bool {
        let thrown = step.thrown.as_ref().filter(|thrown| thrown.frame.is_some());
        self.all.iter().any(|case| {
            let pair = thrown.zip(case.finding.exception.as_ref());
            case.cause.fault == cause.fault
                && case.cause.class != cause.class
                && pair.is_some_and(|(new, old)| new.class == old.class && new.frame == old.frame)
        })
    }

    fn name(&mut self) {
        for case in &mut self.all {
            let (finding, class) = (&mut case.finding, &case.cause.class);
            finding.also.clone_from(&case.seen);
            (finding.also)
                .retain(|seen| seen.operation != finding.operation || seen.class != *class);
            finding.also.sort();
        }
        let all = self.all.iter_mut();
        cause::name(all.map(|case| (&mut case.finding, &case.cause, case.shared.as_ref())));
    }
}

impl Lab<'_> {
    pub(super) fn note_success(&mut self, fresh: &Freshened, index: usize, step: &Step) {
        if step.succeeded() && !step.sent.is_by_stranger() {
            let (call, changed) = (&fresh.test.calls[index], self.changed_literals(&step.sent));
            let cases = &mut self.triage.cases;
            cases.open.extend(changed);
            let first = || (call.clone(), fresh.unique.clone());
            cases.has_news |= !cases.valid.contains_key(&call.id);
            cases.valid.entry(call.id).or_insert_with(first);
        }
    }

    /// Gives a valid call to each finding that had none and now can, and tells their numbers.
    pub(super) fn catch_up(&mut self) -> Vec<usize> {
        if !std::mem::take(&mut self.triage.cases.has_news) {
            return Vec::new();
        }
        let mut numbers = Vec::new();
        for number in 0..self.triage.cases.all.len() {
            let finding = &self.triage.cases.all[number].finding;
            let call = &finding.test.calls[finding.failing()];
            if let (None, Some(valid)) = (&finding.valid, self.valid_call(call, &finding.unique)) {
                self.triage.cases.all[number].finding.valid = Some(valid);
                numbers.push(number);
            }
        }
        numbers
    }

    fn changed_literals(&self, call: &Call) -> Vec<(usize, usize)> {
        let operation = self.model.api.operation_of(call);
        let path = &self.model.api.operations[operation].path;
        let is_changed = |index: usize| match path.get(index) {
            Some(Segment::Literal(text)) => call.segments()[index].text() != Some(text),
            Some(Segment::Parameter { .. }) => false,
            None => true,
        };
        let changed = (0..call.segments().len()).filter(|&index| is_changed(index));
        changed.map(|index| (operation, index)).collect()
    }

    /// Whether the path is another operation's, or has a segment that routers take apart.
    fn may_be_misrouted(&self, call: &Call) -> bool {
        let (api, own) = (self.model.api, self.model.api.operation_of(call));
        let text = |index: usize| call.segments().get(index).and_then(Value::text);
        let is_odd = |index: usize| {
            let is_literal_of =
                |other: &Operation| other.path.get(index).and_then(Segment::literal) == text(index);
            let word = text(index).unwrap_or_default();
            self.model.is_parameter(own, index)
                && (word.trim().is_empty()
                    || word.contains(['/', '\\', ';'])
                    || api.operations.iter().any(is_literal_of))
        };
        !self.changed_literals(call).is_empty() || (0..call.segments().len()).any(is_odd)
    }

    fn first_success(&self, call: &Call) -> Option<&(Call, Vec<String>)> {
        let (api, valid) = (self.model.api, &self.triage.cases.valid);
        let kin = &api.operations[api.operation_of(call)].examples;
        std::iter::once(&call.id)
            .chain(kin)
            .find_map(|id| valid.get(id))
    }

    /// A call like this one that has succeeded, with the same `unique` values.
    pub(super) fn valid_call(&self, call: &Call, unique: &[String]) -> Option<Call> {
        let example = Some(&self.model.api.examples[call.id as usize]).filter(|e| e.succeeded());
        let known = self.first_success(call).map(|(valid, _)| valid);
        let mut valid = known.or(example.map(|example| &example.call))?.clone();
        call.input.walk(&mut |place, value| {
            if matches!(value, Value::String(text) if unique.contains(text))
                && let Some(other) = valid.input.get_mut(place)
            {
                *other = value.clone();
            }
        });
        if let Value::Object(parts) = &mut valid.input {
            parts.retain(|(name, _)| Part::ALL.iter().any(|part| part.name() == name));
        }
        Some(oracles::like(self.model.api, call, valid))
    }

    /// See [`Finding::valid_earlier`].
    pub(super) fn valid_earlier(
        &self,
        test: &Test,
        proof: Option<&Proof>,
        unique: &[String],
    ) -> Vec<(usize, Call)> {
        let earlier = &test.calls[..Proof::failing(proof, test.calls.len())];
        let differing = earlier.iter().enumerate().filter_map(|(index, call)| {
            let valid = self.valid_call(call, unique)?;
            (!differences(call, &valid).is_empty()).then_some((index, valid))
        });
        differing.collect()
    }

    /// The values that the app has taken once, in a test or in the valid calls like its own.
    pub(super) fn used_values(&self, test: &Test, own: &[String]) -> Vec<String> {
        let valid = test.calls.iter().filter_map(|c| self.first_success(c));
        let mut used: Vec<_> = (valid.flat_map(|(_, unique)| unique).chain(own).cloned()).collect();
        used.sort();
        used.dedup();
        used
    }

    /// The number of the case, if the last of `steps` shows a new fault, or a known one better.
    pub(super) fn open_case(
        &mut self,
        fault: Fault,
        proof: Option<Proof>,
        fresh: &Freshened,
        steps: &[Step],
        moment: Moment,
    ) -> Option<usize> {
        let failing = Proof::failing(proof.as_ref(), steps.len());
        let step = steps.get(failing).filter(|_| self.model.looks_for(fault))?;
        let (api, call) = (self.model.api, &fresh.test.calls[failing]);
        let (mut cause, operation) = (Cause::of(fault, step), api.operation_of(&step.sent));
        if step.was_upset()
            && self
                .valid_call(call, &fresh.unique)
                .is_some_and(|valid| differences(call, &valid).is_empty())
        {
            cause.blame_replies(steps);
        }
        if step.was_upset() && self.triage.cases.has_twin(&cause, step) {
            return None;
        }
        let changed = self.changed_literals(&step.sent);
        let is_stray = changed
            .iter()
            .any(|place| !self.triage.cases.open.contains(place));
        let is_literal = |index| {
            !self.model.is_parameter(operation, index) && !changed.contains(&(operation, index))
        };
        let (cause, shared) = match &proof {
            // Another operation may have answered, and this one's schema is not about that.
            Some(_) if fault == Fault::Schema && self.may_be_misrouted(&step.sent) => return None,
            Some(proof) => Cause::proved(fault, proof),
            None => {
                let shared = cause.shared(step, is_literal, is_stray);
                (cause, shared)
            }
        };
        // An operation's name changes as we learn its parameters, and two may come to share one.
        let mut names = vec![
            self.model.operation_name(&step.sent),
            api.operations[operation].to_string(),
        ];
        let is_nowhere = match shared {
            Some(Shared::Habit(_)) => is_stray,
            Some(Shared::Line(..)) => {
                step.sent.segments().len() > api.operations[operation].path.len()
            }
            None => false,
        };
        names.retain(|_| !is_nowhere);
        let has_set_up = step.was_upset() || fresh.test.calls[..steps.len()].iter().any(has_set_up);
        let has_valid = self.first_success(call).is_some();
        let number = self.file(&names, &cause, shared.as_ref(), has_set_up, has_valid)?;
        let finding = self.finding(fault, proof, fresh, steps, moment);
        let gist = (step.thrown.is_none() && fault.has_exception()).then(|| cause::gist(step));
        self.put(number, finding, (cause, shared), &names, gist);
        self.triage.cases.all[number].whole.test = fresh.test.calls[..steps.len()].iter().collect();
        Some(number)
    }

    pub(super) fn open_crash(&mut self, finding: Finding) -> Option<usize> {
        if !self.model.looks_for(Fault::Crash) {
            return None;
        }
        let cause = Cause::of(Fault::Crash, &Step::new(Call::default(), Outcome::Dropped));
        let names = [finding.operation.clone()];
        let has_set_up = finding.test.calls.iter().any(has_set_up);
        let number = self.file(&names, &cause, None, has_set_up, false)?;
        self.put(number, finding, (cause, None), &names, None);
        Some(number)
    }

    /// Notes a failure under its case. Gives the case's number if the failure is to be its finding.
    fn file(
        &mut self,
        names: &[String],
        cause: &Cause,
        shared: Option<&Shared>,
        needs_set_up: bool,
        has_valid: bool,
    ) -> Option<usize> {
        let is_swayed = self.is_swayed();
        let cases = &mut self.triage.cases;
        let keys = || names.iter().map(|name| (name.clone(), cause.clone()));
        let by_name = keys().find_map(|key| cases.by_operation.get(&key).copied());
        let by_shared = || cases.by_shared.get(shared?).copied();
        let number = by_name.or_else(by_shared).unwrap_or(cases.all.len());
        for key in keys() {
            cases.by_operation.entry(key).or_insert(number);
        }
        let Some(case) = cases.all.get_mut(number) else {
            cases.by_shared.extend(shared.map(|s| (s.clone(), number)));
            return Some(number);
        };
        if by_name.is_none() {
            case.seen.extend(sighting(names, cause));
        }
        // Where state lasts, a test may do without set-up because an earlier one had it.
        let calls = &case.finding.test.calls;
        let is_plainer =
            !needs_set_up && calls.iter().any(has_set_up) && (calls.len() == 1 || !is_swayed);
        // A call to an operation that works shows a habit better than one to a path that leads nowhere.
        let is_first_real = by_name.is_none()
            && !names.is_empty()
            && (case.seen.len() == 1
                || (has_valid && !needs_set_up && case.finding.valid.is_none()));
        let is_better = case.is_spent || is_plainer || is_first_real;
        (is_better && case.chances > 0).then_some(number)
    }

    fn put(
        &mut self,
        number: usize,
        finding: Finding,
        (cause, shared): (Cause, Option<Shared>),
        names: &[String],
        gist: Option<Vec<String>>,
    ) {
        let cases = &mut self.triage.cases;
        let mut case = Case {
            whole: Freshened {
                test: finding.test.clone(),
                unique: finding.unique.clone(),
            },
            forerunners: cases.forerunners(finding.test.last()),
            seen: sighting(names, &cause).into_iter().collect(),
            chances: CHANCES - 1,
            is_spent: false,
            shrunk: None,
            is_in_doubt: false,
            finding,
            cause,
            shared,
            gist,
        };
        match cases.all.get_mut(number) {
            Some(old) => {
                (case.seen, case.shared) = (std::mem::take(&mut old.seen), old.shared.take());
                case.chances = old.chances - 1;
                *old = case;
            }
            None => cases.all.push(case),
        }
        cases.name();
    }

    pub(super) fn report(&mut self, number: usize) -> Result<(), Stop> {
        let all = &self.triage.cases.all;
        self.tally.progress.findings = all.len();
        let secrets = self.executor.secrets();
        Ok((self.listener)(Event::Found(
            number,
            &all[number].finding.masked(&secrets),
            &secrets,
        ))?)
    }

    /// The findings in their last form. They get a last check if the run `may_go_on`.
    pub fn close_cases(&mut self, may_go_on: bool) -> Vec<Finding> {
        self.executor.dismiss_copies();
        if may_go_on && let Err(Stop::Failed(error)) = self.check_on_new_app() {
            let notice = format!("the findings were not checked on a new app: {error:#}");
            // The caller is about to meet whatever keeps it from listening.
            let _ = (self.listener)(Event::Notice(&notice));
        }
        self.triage.cases.name();
        let all = std::mem::take(&mut self.triage.cases.all);
        let secrets = self.executor.secrets();
        all.iter()
            .map(|case| case.finding.masked(&secrets))
            .collect()
    }
}

fn sighting(names: &[String], cause: &Cause) -> Option<Sighting> {
    Some(Sighting {
        operation: names.first()?.clone(),
        class: cause.class.clone(),
    })
}

pub(super) fn has_set_up(call: &Call) -> bool {
    call.part(Part::Rows).or(call.part(Part::Replies)).is_some()
}
