//! What happened when a test ran, and the way to make one run.

use std::fmt;
use std::rc::Rc;

use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::database::{Table, When};
use tapfuzz_jvm_agent::{Feedback, Target, TargetId, Thrown};
use tapfuzz_traffic::{Response, Value};

use crate::Test;
use crate::replies::Served;
use crate::rpc::{self, CarriedError};
use crate::rules::risk::logs_out;

#[derive(Debug, Default)]
pub struct Observation {
    /// Which start of the app the test ran on, counted from 1.
    pub life: u32,
    /// One for each call, up to the one that ended the app or the budget.
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    /// The call with each link replaced by the value that it gave.
    pub sent: Call,
    pub outcome: Outcome,
    pub error: Option<CarriedError>,
    pub feedback: Feedback,
    /// The exception behind a failure, where the agent saw one.
    pub thrown: Option<Thrown>,
    /// The agent saw the call, or its rows, write to a database.
    pub wrote: bool,
    /// The position of each of the call's rows that the database refused, and its words.
    pub refused_rows: Vec<(usize, String)>,
    /// What third parties answered, in order.
    pub(crate) replies: Vec<Served>,
}

#[derive(Debug)]
pub enum Outcome {
    Reply(Response),
    Withheld(Reason),
    /// The connection closed with no whole reply, though the app lives on.
    Dropped,
    Hang,
    /// The app is gone. If the call never `reached` it, an earlier one is to blame.
    Crash {
        how: String,
        reached: bool,
    },
}

/// Why a call was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It could change something on a remote target that the run did not create.
    Foreign,
    /// It could change an account that the run did not create.
    Account,
    /// The app has asked for a rest from it.
    Resting,
    /// It has rows for a database that we may not change.
    Rows,
}

/// Why no more tests run.
#[derive(Debug)]
pub enum Stop {
    Spent,
    Interrupted,
    Failed(anyhow::Error),
}

/// What checking a finding may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expense {
    Calls,
    Restart,
    /// A restart that is only for good measure, which a run with no time limit does without.
    SpareRestart,
    Hang,
}

pub trait Executor {
    /// Runs a test, after bringing the app back if the last one ended it.
    fn execute(&mut self, test: &Test) -> Result<Observation, Stop>;

    /// Makes the last call of a test whose other calls have just run. None if the run is over.
    fn execute_last(&mut self, test: &Test) -> Result<Option<Step>, Stop>;

    /// Runs [`Executor::jobs`] tests at a time. A test with no observation has yet to run alone.
    fn execute_together(&mut self, tests: &[&Test]) -> Result<Vec<Option<Observation>>, Stop>;

    /// How many tests can be in flight.
    fn jobs(&self) -> usize;

    /// How many more tests the further copies of the app can be given now.
    fn room_on_copies(&self) -> usize;

    /// Has one of those run `sent`, which is a form of `test`, if the budget allows.
    fn give_to_copy(&mut self, test: Test, sent: Test);

    /// The tests that they have run since the last asking. Of the feedback, the scores remain.
    fn take_from_copies(&mut self) -> Vec<(Test, Vec<Step>)>;

    fn dismiss_copies(&mut self);

    /// Whether a test may meet what the earlier ones have left behind, if only in the app's memory.
    fn keeps_state(&self) -> bool;

    /// Whether each test finds the app's database as it was at the start.
    fn restores(&self) -> bool;

    /// The tables of the app's databases.
    fn tables(&self) -> Rc<[Table]>;

    /// The first rows of one of those, each as an object.
    fn rows(&mut self, table: &str, when: When, limit: usize) -> Vec<Value>;

    /// The credentials that are added to calls as they are sent.
    fn secrets(&self) -> Vec<String>;

    /// See [`crate::Finding::usual_replies`].
    fn usual_replies(&self) -> Value;

    /// Waits a moment, and tells how the app ended if it has.
    fn await_end(&mut self) -> Option<String>;

    /// Gives the next test a newly started app, where that is in our power.
    fn reset(&mut self);

    /// While this is on, tests check findings. Their calls are not counted, and they may go on a
    /// little past the run's time.
    fn set_checking(&mut self, is_on: bool);

    fn affords(&self, expense: Expense) -> bool;

    /// Ends the search early enough for this many restarts, if that takes little of its time.
    fn reserve(&mut self, restarts: u32);

    /// How many calls the tests have taken.
    fn calls(&self) -> u64;

    /// The targets of the app's code. There are none in a black-box run.
    fn targets(&self) -> &[Target];

    /// A target that the search scores itself. There are none in a black-box run.
    fn declare(&mut self, name: &str) -> Option<TargetId>;

    /// See [`tapfuzz_jvm_agent::Agent::entities`].
    fn entities(&mut self) -> Option<String>;

    /// What the app has covered outside tests, in starting and logging in, since the last asking.
    fn take_background(&mut self) -> Feedback;

    /// What the user should be told, since the last asking.
    fn take_notices(&mut self) -> Vec<String>;
}

impl Step {
    pub(crate) fn new(sent: Call, outcome: Outcome) -> Step {
        Step {
            error: match &outcome {
                Outcome::Reply(reply) => rpc::carried_error(&sent, reply),
                _ => None,
            },
            sent,
            outcome,
            feedback: Feedback::default(),
            thrown: None,
            wrote: false,
            refused_rows: Vec::new(),
            replies: Vec::new(),
        }
    }

    pub fn reply(&self) -> Option<&Response> {
        match &self.outcome {
            Outcome::Reply(response) => Some(response),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<u16> {
        self.reply().map(|reply| reply.status)
    }

    pub fn succeeded(&self) -> bool {
        self.status().is_some_and(|status| status < 400)
            && self.error.is_none()
            && !self.is_unauthorised()
    }

    /// Whether the app found something wrong with the call.
    pub(crate) fn is_refused(&self) -> bool {
        match self.error {
            Some(error) => error != CarriedError::Internal,
            None => matches!(self.status(), Some(400..500)),
        }
    }

    /// Whether the app asks for credentials, or for newer ones.
    pub(crate) fn is_unauthorised(&self) -> bool {
        let is_login = |path: &str| {
            let path = path.replace(['-', '_'], "").to_ascii_lowercase();
            path.contains("login") || path.contains("signin")
        };
        let is_sent_to_login = || {
            let location = self.reply().and_then(|reply| reply.headers.get("location"));
            location
                .and_then(|url| url.split('?').next())
                .is_some_and(is_login)
                && !logs_out(&self.sent)
        };
        match self.status() {
            // The app may be passing on what a third party has said.
            _ if self.met_failure() => false,
            // Laravel answers 419 to a stale CSRF token.
            Some(401 | 403 | 419) => true,
            Some(302 | 303) => is_sent_to_login(),
            _ => self.error == Some(CarriedError::Unauthorised),
        }
    }

    /// Whether an exception may lie behind the outcome.
    pub(crate) fn has_failed(&self) -> bool {
        let is_fault = self.status() >= Some(500) || self.error == Some(CarriedError::Internal);
        is_fault || matches!(self.outcome, Outcome::Dropped)
    }

    /// Whether the call may have changed what later calls see.
    pub(crate) fn may_have_written(&self) -> bool {
        let is_taken = !self.is_refused() && !matches!(self.outcome, Outcome::Withheld(_));
        self.wrote || (is_taken && !self.sent.is_safe())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reason::Foreign => "that could change data which the run did not create",
            Reason::Account => "that could change an account which the run did not create",
            Reason::Resting => "the app had asked for a rest from them",
            Reason::Rows => "its rows go into a database only in memory or with --reset-db",
        })
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Failed(error)
    }
}
