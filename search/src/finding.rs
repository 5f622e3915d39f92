//! Judging whether a call shows a fault, and the record of one that does.

use std::fmt;

use serde::{Deserialize, Serialize};
use tapfuzz_infer::Call;

use crate::rpc::CarriedError;
use crate::{Outcome, Step, Test};

const REPLY_EXCERPT: usize = 2000;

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
    pub fault: Fault,
    /// The method and path template of the failing call.
    pub operation: String,
    pub exception: Option<Exception>,
    /// The start of the reply, or how the app ended.
    pub detail: String,
    /// The failing call as it was sent.
    pub sent: Call,
    /// Its last call is the failing one.
    pub test: Test,
    /// Values in the test that the app accepts only once.
    pub unique: Vec<String>,
    pub moment: Moment,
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

    /// Equal for two failures that we take to be the same fault.
    pub(crate) fn identity(
        self,
        operation: &str,
        exception: Option<(&str, Option<&str>)>,
    ) -> String {
        let (class, frame) = exception.unwrap_or_default();
        format!("{self} {operation} {class} {}", frame.unwrap_or_default())
    }
}

impl Finding {
    pub(crate) fn new(fault: Fault, operation: String, step: &Step, test: Test) -> Finding {
        let detail = match &step.outcome {
            Outcome::Reply(reply) => {
                let bytes = &reply.body.bytes;
                String::from_utf8_lossy(&bytes[..bytes.len().min(REPLY_EXCERPT)]).into()
            }
            Outcome::Crash { how, .. } => how.clone(),
            _ => String::new(),
        };
        Finding {
            fault,
            operation,
            exception: step.thrown.clone().map(|thrown| Exception {
                class: thrown.class,
                message: thrown.message,
                frame: thrown.frame,
            }),
            detail,
            sent: step.sent.clone(),
            test,
            unique: Vec::new(),
            moment: Moment::default(),
        }
    }

    /// A short name that the same fault gets in every run.
    pub fn id(&self) -> String {
        let exception = self
            .exception
            .as_ref()
            .map(|e| (&*e.class, e.frame.as_deref()));
        let identity = self.fault.identity(&self.operation, exception);
        // FNV-1a, since the standard hasher may change between releases.
        let hash = identity.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        format!("{hash:08x}")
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
