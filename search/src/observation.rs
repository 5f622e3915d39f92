//! What happened when a test ran, and the way to make one run.

use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::{Feedback, Target, Thrown};
use tapfuzz_traffic::Response;

use crate::Test;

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
    pub feedback: Feedback,
    /// The exception behind a failure, where the agent saw one.
    pub thrown: Option<Thrown>,
}

#[derive(Debug)]
pub enum Outcome {
    Reply(Response),
    /// Not sent, as it might have changed something on a remote target that the run did not make.
    Withheld,
    /// The connection closed with no whole reply, though the app lives on.
    Dropped,
    Hang,
    /// The app is gone. If the call never `reached` it, an earlier one is to blame.
    Crash {
        how: String,
        reached: bool,
    },
}

/// Why no more tests run.
#[derive(Debug)]
pub enum Stop {
    Spent,
    Interrupted,
    Failed(anyhow::Error),
}

pub trait Executor {
    /// Runs a test, after bringing the app back if the last one ended it.
    fn execute(&mut self, test: &Test) -> Result<Observation, Stop>;

    /// Waits a moment, and tells how the app ended if it has.
    fn await_end(&mut self) -> Option<String>;

    /// Gives the next test a newly started app, where that is in our power.
    fn reset(&mut self);

    /// How many calls the tests have taken.
    fn calls(&self) -> u64;

    /// The targets of the app's code. There are none in a black-box run.
    fn targets(&self) -> &[Target];

    /// What the app has covered outside tests, in starting and logging in, since the last asking.
    fn take_background(&mut self) -> Feedback;

    /// What the user should be told, since the last asking.
    fn take_notices(&mut self) -> Vec<String>;
}

impl Step {
    pub fn status(&self) -> Option<u16> {
        match &self.outcome {
            Outcome::Reply(response) => Some(response.status),
            _ => None,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.status().is_some_and(|status| status < 400)
    }

    /// Whether the call may have changed what later calls see.
    pub(crate) fn may_have_written(&self) -> bool {
        let refused = self
            .status()
            .is_some_and(|status| (400..500).contains(&status));
        !self.sent.is_safe() && !refused && !matches!(self.outcome, Outcome::Withheld)
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Failed(error)
    }
}
