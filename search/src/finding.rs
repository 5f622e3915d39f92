//! Judging whether a call shows a fault, and the record of one that does.

use std::fmt;

use serde::{Deserialize, Serialize};
use tapfuzz_infer::Call;
use tapfuzz_traffic::Value;

use crate::difference::{Difference, differences};
use crate::rpc::CarriedError;
use crate::{Outcome, Step, Test, cause};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A reply with this 5xx status.
    Status(u16),
    /// A JSON-RPC or GraphQL reply that reports an internal error.
    Internal,
    /// An exception in the app's code closed the connection.
    Dropped,
    Hang,
    Crash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Names that the same fault gets in every run: one for each operation that shows it.
    #[serde(default)]
    pub ids: Vec<String>,
    pub fault: Fault,
    /// The method and path template of the failing call.
    pub operation: String,
    /// Where else the fault has shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Sighting>,
    #[serde(default)]
    pub standing: Standing,
    pub exception: Option<Exception>,
    /// The start of the reply, or how the app ended.
    pub detail: String,
    /// The failing call as it was sent.
    pub sent: Call,
    /// Its last call is the failing one.
    pub test: Test,
    /// A call like the failing one that has succeeded.
    pub valid: Option<Call>,
    /// Values in the test that the app accepts only once.
    pub unique: Vec<String>,
    pub moment: Moment,
    /// The request to a third party whose reply caused the fault, and that reply, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub third_party: Option<String>,
    /// What third parties answer where the test has no reply, as in start-up and login.
    #[serde(default, skip_serializing_if = "has_no_fields")]
    pub usual_replies: Value,
}

fn has_no_fields(value: &Value) -> bool {
    value.fields().is_empty()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sighting {
    pub operation: String,
    pub class: Option<String>,
}

/// What came of running a finding again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The run ended first.
    #[default]
    Unconfirmed,
    Confirmed,
    /// It showed every time on the app as the run had left it, but not on a newly started one.
    NeedsHistory,
    Flaky,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exception {
    pub class: String,
    pub message: Option<String>,
    /// The innermost frame in the app's own code.
    pub frame: Option<String>,
}

/// A place in the history: the tests that may have changed the app's state, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    /// Which start of the app, counted from 1.
    pub life: u32,
    /// How many tests of that life's history came before.
    pub after: u64,
}

impl Fault {
    pub(crate) fn of(step: &Step) -> Option<Fault> {
        let in_app = step
            .thrown
            .as_ref()
            .is_some_and(|thrown| thrown.frame.is_some());
        match &step.outcome {
            _ if step.is_excused() => None,
            _ if step.error == Some(CarriedError::Internal) => Some(Fault::Internal),
            // Some JSON-RPC servers give every error the status 500.
            _ if step.error.is_some() => None,
            // An app that says when to come back is not broken.
            Outcome::Reply(reply)
                if reply.status == 503 && reply.headers.get("retry-after").is_some() =>
            {
                None
            }
            Outcome::Reply(reply) if (500..600).contains(&reply.status) => {
                Some(Fault::Status(reply.status))
            }
            // A server may hang up on a request that it finds too large, and that is no fault.
            Outcome::Dropped if in_app => Some(Fault::Dropped),
            Outcome::Hang => Some(Fault::Hang),
            Outcome::Crash { .. } => Some(Fault::Crash),
            Outcome::Reply(_) | Outcome::Dropped | Outcome::Withheld(_) => None,
        }
    }

    /// Whether the exception behind it tells one such fault from another.
    pub(crate) fn has_exception(self) -> bool {
        matches!(self, Fault::Status(_) | Fault::Internal | Fault::Dropped)
    }

    /// Whether each showing of it takes a restart or a timeout.
    pub(crate) fn is_dear(self) -> bool {
        matches!(self, Fault::Hang | Fault::Crash)
    }
}

impl Finding {
    pub(crate) fn new(fault: Fault, operation: String, step: &Step, test: Test) -> Finding {
        Finding {
            ids: Vec::new(),
            fault,
            operation,
            also: Vec::new(),
            standing: Standing::Unconfirmed,
            exception: step.thrown.clone().map(|thrown| Exception {
                class: thrown.class,
                message: thrown.message,
                frame: thrown.frame,
            }),
            detail: match &step.outcome {
                Outcome::Crash { how, .. } => how.clone(),
                _ => cause::excerpt(step),
            },
            sent: step.sent.clone(),
            test,
            valid: None,
            unique: Vec::new(),
            moment: Moment::default(),
            third_party: None,
            usual_replies: Value::Null,
        }
    }

    pub fn id(&self) -> &str {
        self.ids.first().map_or("", |id| id)
    }

    /// Its own operation, and then the others that show it. One may come twice.
    pub fn operations(&self) -> impl Iterator<Item = &str> {
        let others = self.also.iter().map(|sighting| &*sighting.operation);
        std::iter::once(&*self.operation).chain(others)
    }

    /// Of the failing call from a valid one, if one is known.
    pub fn differences(&self) -> Option<Vec<Difference>> {
        Some(differences(self.test.calls.last()?, self.valid.as_ref()?))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Status(status) => write!(f, "{status}"),
            Fault::Internal => f.write_str("internal-error"),
            Fault::Dropped => f.write_str("dropped"),
            Fault::Hang => f.write_str("hang"),
            Fault::Crash => f.write_str("crash"),
        }
    }
}
