//! The one way in which the search runs a test. Whichever strategy made it, its findings are
//! reported and its gains are kept.

mod afterwards;
mod cases;
mod confirm;
mod examine;
mod progress;
mod scouts;
mod survey;
mod triage;
mod trial;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use rand::RngExt;
use rand::rngs::StdRng;

pub(crate) use examine::Suspicion;
pub use progress::Progress;
pub use survey::{Line, Miss, Reach, Survey};
pub(crate) use trial::Trial;

use self::afterwards::Afterwards;
use self::progress::Tally;
use self::scouts::Scouts;
use self::triage::Triage;
use crate::archive::{Archive, Gain, Reading};
use crate::messages::Refusals;
use crate::model::{Model, Unique};
use crate::oracles::Writes;
use crate::oracles::injection::Probed;
use crate::replies::{self, Ration};
use crate::rows::{self, Guide};
use crate::seed::Seeding;
use crate::solve::Stored;
use crate::sources::Sources;
use crate::turns::Turns;
use crate::{Executor, Finding, Observation, Outcome, Step, Stop, Technique, Test, markers};

const REMEMBERED_TRIALS: usize = 1024;
const WAITING_LEADS: usize = 512;
/// Jobs idle at the end of each batch, so a batch has several tests for each.
const TESTS_PER_JOB: usize = 16;

/// What the search tells its caller as it goes.
pub enum Event<'a> {
    /// The next test in the history of this life of the app.
    Wrote {
        life: u32,
        test: &'a Test,
    },
    /// The app has crashed, and a finding will follow that may need this life's history.
    Ended,
    /// A finding, which replaces any earlier one of its number. It may quote these credentials,
    /// which were added to its calls on their way.
    Found(usize, &'a Finding, &'a [String]),
    /// A test that has covered something new.
    Kept(&'a Test),
    Notice(&'a str),
    Progress(&'a Progress),
}

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Event) -> anyhow::Result<()>;

pub(crate) struct Lab<'a> {
    pub model: Model<'a>,
    pub archive: Archive,
    pub rng: StdRng,
    pub tally: Tally,
    /// Calls that brought something new, whose hints wait for the solver, by operation.
    pub leads: Turns<Lead>,
    /// Tests that end in a successful write which covered something new.
    pub new_writes: VecDeque<Rc<Test>>,
    /// The first successes of operations whose seeds have failed.
    pub late_seeds: VecDeque<Rc<Test>>,
    /// Seeds whose parameters have yet to be walked.
    pub unwalked: VecDeque<Rc<Test>>,
    /// Calls that covered something new and asked third parties, whose replies have yet to be walked.
    pub answered: VecDeque<Rc<Trial>>,
    /// Those of them that got a blank reply and failed.
    pub blanks: VecDeque<Rc<Trial>>,
    pub unexamined: Writes,
    /// Calls that covered something new, whose text has yet to be followed to the sinks.
    pub untraced: VecDeque<Rc<Trial>>,
    pub injection: Probed,
    pub is_seeding: bool,
    pub seeding: Seeding,
    pub refusals: Refusals,
    pub sources: Sources,
    pub stored: Stored,
    pub rows: Guide,
    executor: &'a mut dyn Executor,
    listener: Listener<'a>,
    triage: Triage,
    afterwards: Afterwards,
    scouts: Scouts,
    ration: Ration,
    remembered: HashMap<Test, Rc<Trial>>,
}

pub(crate) struct Lead {
    pub trial: Rc<Trial>,
    pub gain: Gain,
}

/// A test with a new value wherever the app accepts one only once, and those values.
#[derive(Clone)]
struct Freshened {
    test: Test,
    unique: Vec<String>,
}

impl<'a> Lab<'a> {
    pub fn new(
        model: Model<'a>,
        rng: StdRng,
        executor: &'a mut dyn Executor,
        listener: Listener<'a>,
    ) -> Lab<'a> {
        Lab {
            archive: Archive::new(model.api.operations.len()),
            tally: Tally::new(&model),
            model,
            rng,
            late_seeds: VecDeque::new(),
            unwalked: VecDeque::new(),
            refusals: Refusals::default(),
            sources: Sources::default(),
            stored: Stored::default(),
            rows: Guide::default(),
            leads: Turns::default(),
            new_writes: VecDeque::new(),
            executor,
            listener,
            triage: Triage::default(),
            afterwards: Afterwards::default(),
            scouts: Scouts::default(),
            ration: Ration::default(),
            answered: VecDeque::new(),
            blanks: VecDeque::new(),
            unexamined: Writes::default(),
            untraced: VecDeque::new(),
            injection: Probed::default(),
            is_seeding: true,
            seeding: Seeding::default(),
            remembered: HashMap::new(),
        }
    }

    pub fn calls(&self) -> u64 {
        self.executor.calls()
    }

    pub fn is_white_box(&self) -> bool {
        !self.executor.targets().is_empty()
    }

    /// Like [`Lab::run`], but a test that was recalled lately costs no calls. The solver probes
    /// one test in the same ways for each of its targets.
    pub fn recall(&mut self, test: Test) -> Result<Rc<Trial>, Stop> {
        if let Some(trial) = self.remembered.get(&test) {
            return Ok(trial.clone());
        }
        if self.remembered.len() == REMEMBERED_TRIALS {
            self.remembered.clear();
        }
        let trial = self.run(test.clone())?;
        self.remembered.insert(test, trial.clone());
        Ok(trial)
    }

    pub fn run(&mut self, test: Test) -> Result<Rc<Trial>, Stop> {
        if !self.is_in_shard(&test) || !self.may_run(&test) {
            return Ok(Rc::new(Trial::new(Rc::new(test), &[])));
        }
        let fresh = self.freshen(&test);
        let observation = self.execute(&fresh)?;
        self.read_back(&test, &observation.steps)?;
        self.conclude(test, fresh, observation)
    }

    /// How many tests are worth handing to [`Lab::run_all`] at once.
    pub fn batch(&self) -> usize {
        match self.executor.jobs() {
            1 => 1,
            jobs => jobs * TESTS_PER_JOB,
        }
    }

    /// Runs tests that do not depend on each other, as many at a time as we may.
    pub fn run_all(&mut self, mut tests: Vec<Test>) -> Result<(), Stop> {
        if self.executor.jobs() > 1 {
            tests.retain(|test| self.is_in_shard(test) && self.may_run(test));
            let fresh: Vec<_> = tests.iter().map(|test| self.freshen(test)).collect();
            let sent: Vec<_> = fresh.iter().map(|fresh| &fresh.test).collect();
            let observations = self.executor.execute_together(&sent)?;
            let mut crashed = Vec::new();
            let runs = std::mem::take(&mut tests).into_iter().zip(fresh);
            for ((test, fresh), observation) in runs.zip(observations) {
                let Some(observation) = observation else {
                    tests.push(test);
                    continue;
                };
                self.take_stock(&observation.steps)?;
                match observation.steps.last().map(|step| &step.outcome) {
                    Some(Outcome::Crash { .. }) => crashed.push((test, fresh, observation)),
                    _ => drop(self.conclude(test, fresh, observation)?),
                }
            }
            if let Some((test, fresh, observation)) = crashed.pop() {
                self.triage
                    .suspect(crashed.into_iter().map(|(_, fresh, _)| fresh));
                self.conclude(test, fresh, observation)?;
            }
        }
        tests
            .into_iter()
            .try_for_each(|test| self.run(test).map(drop))
    }

    fn may_run(&mut self, test: &Test) -> bool {
        test.calls.iter().all(|call| self.model.permit(call))
            && self.ration.allows(test, self.calls())
            && !self.triage.hazards.forbid(self.model.api, test)
            && self.rows.admits(test)
            && self.injection.allows(self.model.api, test)
    }

    fn conclude(
        &mut self,
        mut test: Test,
        fresh: Freshened,
        observation: Observation,
    ) -> Result<Rc<Trial>, Stop> {
        replies::adopt(&mut test, &observation.steps);
        let trial = Rc::new(Trial::new(Rc::new(test), &observation.steps));
        let gain = self.keep(&trial, &observation);
        if gain == Gain::Covered {
            (self.listener)(Event::Kept(&trial.test))?;
        }
        self.judge(fresh, &observation, gain)?;
        (self.listener)(Event::Progress(&self.tally.progress))?;
        Ok(trial)
    }

    /// Runs a test for its findings and its effect on the app, keeps nothing of it, and tells
    /// whether its last call succeeded.
    pub fn rehearse(&mut self, test: Test) -> Result<bool, Stop> {
        Ok(self.is_in_shard(&test) && self.observe(test)?.last().is_some_and(Step::succeeded))
    }

    /// The trial with only the calls that its last one draws on, if that one then does the same.
    /// Every edit of a trial pays for all its calls.
    pub fn shorten(&mut self, trial: Rc<Trial>) -> Result<Rc<Trial>, Stop> {
        let test = self.model.essentials(&trial.test.calls);
        if test.calls.len() == trial.test.calls.len() {
            return Ok(trial);
        }
        let short = self.recall(test)?;
        let is_same = trial.covered().all(|target| short.covers(target));
        Ok(if is_same { short } else { trial })
    }

    fn execute(&mut self, fresh: &Freshened) -> Result<Observation, Stop> {
        let test = &fresh.test;
        self.send_scouts();
        let mut observation = self.executor.execute(test);
        if let Ok(seen) = &mut observation {
            self.recover_exceptions(fresh, &mut seen.steps)?;
            self.rows
                .assess(&self.model, self.executor, &mut seen.steps);
        }
        let steps = observation.as_ref().map_or(&[][..], |seen| &seen.steps);
        self.take_stock(steps)?;
        // An earlier finding whose test the deadline has cut short must not pass for mended.
        let is_cut = steps.len() < test.calls.len() && steps.iter().all(|s| s.reply().is_some());
        if self.triage.is_uncounted && is_cut && observation.is_ok() {
            return Err(Stop::Spent);
        }
        observation
    }

    pub fn warn_of_barred_users(&mut self) {
        for (user, &(barred, others)) in &self.tally.users {
            if barred > 2 * others {
                let notice = format!(
                    "the user {user} mostly got 401, so little is known of what other users can do; \
                     check their credentials in the --auth file"
                );
                // Whatever keeps the caller from listening is about to show.
                let _ = (self.listener)(Event::Notice(&notice));
            }
        }
    }

    fn take_stock(&mut self, steps: &[Step]) -> Result<(), Stop> {
        for notice in self.executor.take_notices() {
            (self.listener)(Event::Notice(&notice))?;
        }
        steps.iter().for_each(|step| self.ration.note(step));
        self.tally.count(self.model.api, self.executor, steps);
        Ok(())
    }

    fn freshen(&mut self, test: &Test) -> Freshened {
        let (mut fresh, mut unique) = (test.clone(), Vec::new());
        for Unique {
            operation,
            place,
            value,
        } in &self.model.unique
        {
            for index in 0..fresh.calls.len() {
                let call = &fresh.calls[index];
                let example = &self.model.api.examples[call.id as usize];
                // A value that a strategy has changed is there for a reason.
                let untouched = call
                    .input
                    .get(place)
                    .filter(|&v| v == value || example.call.input.get(place) == Some(v));
                if let Some(old) = untouched
                    .filter(|_| example.operation == *operation)
                    .and_then(|v| v.text())
                {
                    let (old, new) = (
                        old.to_owned(),
                        markers::fresh(old, self.rng.random_range(0..1 << 30)),
                    );
                    fresh.rename(&old, &new);
                    unique.push(new);
                }
            }
        }
        Freshened {
            test: fresh,
            unique,
        }
    }

    /// Offers each call to the archive, as the end of a test of its own.
    fn keep(&mut self, trial: &Rc<Trial>, observation: &Observation) -> Gain {
        let mut best = Gain::Nothing;
        let reading = match self.model.uses(Technique::Novelty) {
            false => Reading::Nothing,
            true if self.is_white_box() => Reading::Status,
            true => Reading::Body,
        };
        for (index, step) in observation.steps.iter().enumerate() {
            if matches!(step.outcome, Outcome::Crash { .. } | Outcome::Hang) {
                break;
            }
            if rows::excuse(&trial.test.calls[..=index], step) {
                continue;
            }
            let operation = self.model.api.operation_of(&step.sent);
            let part = Trial::ending_at(trial, &observation.steps[..=index], self.model.api);
            let gain = self.archive.offer(operation, step, reading, &part.test);
            if let Some(reply) = step
                .reply()
                .filter(|_| gain == Gain::Covered && part.succeeded)
            {
                self.sources.add(operation, &part.test, reply);
                self.new_writes
                    .extend(step.may_have_written().then(|| part.test.clone()));
            }
            let usage = &mut self.tally.operations[operation];
            if part.succeeded && usage.takes_as_seed(&part.test, gain) {
                self.late_seeds.push_back(part.test.clone());
            }
            if gain == Gain::Covered && !step.replies.is_empty() {
                self.answered.push_back(part.clone());
                self.blanks.extend(
                    (step.got_blank() && !step.met_failure() && !part.succeeded)
                        .then(|| part.clone()),
                );
            }
            if self.model.uses(Technique::Messages) && !step.met_failure() {
                self.refusals.offer(operation, &part);
            }
            self.rows.offer(operation, &part, gain);
            if self.model.uses(Technique::Stored) {
                let earlier = &observation.steps[..index];
                self.stored.offer(self.model.api, earlier, step, &part);
            }
            if !step.sent.is_safe() && self.owns(operation) {
                let is_white_box = self.is_white_box();
                self.unexamined.offer(operation, &part, gain, is_white_box);
            }
            if gain == Gain::Covered && self.is_white_box() && self.owns(operation) {
                self.untraced.push_back(part.clone());
            }
            let has_room = || gain == Gain::Covered || self.leads.len() < WAITING_LEADS;
            if gain > Gain::Nothing && !step.feedback.hints.is_empty() && has_room() {
                self.leads.push(operation, Lead { trial: part, gain });
            }
            best = best.max(gain);
        }
        best
    }
}
