//! The one way in which the search runs a test. Whichever strategy made it, its findings are
//! reported and its gains are kept.

mod progress;
mod triage;
mod trial;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use rand::RngExt;
use rand::rngs::StdRng;

pub use progress::Progress;
pub(crate) use trial::Trial;

use self::progress::Tally;
use self::triage::Triage;
use crate::archive::{Archive, Gain};
use crate::model::Model;
use crate::{Executor, Finding, Observation, Outcome, Stop, Test, markers};

const REMEMBERED_TRIALS: usize = 1024;
const WAITING_LEADS: usize = 512;

/// What the search tells its caller as it goes.
pub enum Event<'a> {
    /// The next test in the history of this life of the app.
    Wrote {
        life: u32,
        test: &'a Test,
    },
    /// The app has crashed, and a finding will follow that may need this life's history.
    Ended,
    Found(&'a Finding),
    Notice(&'a str),
    Progress(&'a Progress),
}

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Event) -> anyhow::Result<()>;

pub(crate) struct Lab<'a> {
    pub model: Model<'a>,
    pub archive: Archive,
    pub rng: StdRng,
    pub tally: Tally,
    /// Calls that brought something new, whose hints wait for the solver.
    pub leads: VecDeque<Lead>,
    /// Tests that end in a successful write which covered something new.
    pub new_writes: VecDeque<Rc<Test>>,
    executor: &'a mut dyn Executor,
    listener: Listener<'a>,
    triage: Triage,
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
        let operations = model.api.operations.len();
        Lab {
            model,
            archive: Archive::new(operations),
            rng,
            tally: Tally::new(operations),
            leads: VecDeque::new(),
            new_writes: VecDeque::new(),
            executor,
            listener,
            triage: Triage::default(),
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
        if self.triage.hazards.forbid(self.model.api, &test) {
            return Ok(Rc::new(Trial::new(Rc::new(test), &[])));
        }
        let fresh = self.freshen(&test);
        let observation = self.execute(&fresh.test)?;
        let trial = Rc::new(Trial::new(Rc::new(test), &observation.steps));
        let gain = self.keep(&trial, &observation);
        self.judge(fresh, observation, gain)?;
        (self.listener)(Event::Progress(&self.tally.progress))?;
        Ok(trial)
    }

    /// Runs a test for its findings and its effect on the app, and keeps nothing of it.
    pub fn rehearse(&mut self, test: Test) -> Result<(), Stop> {
        let fresh = self.freshen(&test);
        let observation = self.execute(&fresh.test)?;
        self.judge(fresh, observation, Gain::Nothing)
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

    fn execute(&mut self, test: &Test) -> Result<Observation, Stop> {
        let observation = self.executor.execute(test);
        for notice in self.executor.take_notices() {
            (self.listener)(Event::Notice(&notice))?;
        }
        let steps = observation.as_ref().map_or(&[][..], |seen| &seen.steps);
        self.tally.count(self.model.api, self.executor, steps);
        observation
    }

    fn freshen(&mut self, test: &Test) -> Freshened {
        let (mut fresh, mut unique) = (test.clone(), Vec::new());
        for (operation, place) in &self.model.unique {
            for index in 0..fresh.calls.len() {
                let call = &fresh.calls[index];
                let example = &self.model.api.examples[call.id as usize];
                // A value that a strategy has changed is there for a reason.
                let untouched = call
                    .input
                    .get(place)
                    .filter(|&v| example.call.input.get(place) == Some(v));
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
        for (index, step) in observation.steps.iter().enumerate() {
            if matches!(step.outcome, Outcome::Crash { .. } | Outcome::Hang) {
                break;
            }
            let operation = self.model.api.operation_of(&step.sent);
            let part = Trial::ending_at(trial, &observation.steps[..=index], self.model.api);
            let reply = trial::reply_kind(step, !self.is_white_box());
            let gain = self
                .archive
                .offer(operation, &step.feedback, reply, &part.test);
            if gain == Gain::Covered && step.succeeded() && step.may_have_written() {
                self.new_writes.push_back(part.test.clone());
            }
            let has_room = gain == Gain::Covered || self.leads.len() < WAITING_LEADS;
            if gain > Gain::Nothing && has_room && !step.feedback.hints.is_empty() {
                self.leads.push_back(Lead { trial: part, gain });
            }
            best = best.max(gain);
        }
        best
    }
}
