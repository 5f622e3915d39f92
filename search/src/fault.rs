//! The kinds of fault, and those that one call shows by how it ends.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::rpc::CarriedError;
use crate::{Outcome, Step};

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
    // The rest take a [`crate::Proof`].
    StackTrace,
    Schema,
    Deletion,
    Creation,
    FailedWrite,
    NoCredentials,
    OtherUser,
    SqlInjection,
    PathTraversal,
    RequestForgery,
}

/// All but the statuses, as users read and write them.
pub(crate) const NAMES: [(Fault, &str); 14] = [
    (Fault::Internal, "internal-error"),
    (Fault::Dropped, "dropped"),
    (Fault::Hang, "hang"),
    (Fault::Crash, "crash"),
    (Fault::StackTrace, "stack-trace"),
    (Fault::Schema, "schema"),
    (Fault::Deletion, "deletion"),
    (Fault::Creation, "creation"),
    (Fault::FailedWrite, "failed-write"),
    (Fault::NoCredentials, "no-credentials"),
    (Fault::OtherUser, "other-user"),
    (Fault::SqlInjection, "sql-injection"),
    (Fault::PathTraversal, "path-traversal"),
    (Fault::RequestForgery, "request-forgery"),
];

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

    /// Whether only a test that is made for it shows it.
    pub(crate) fn takes_probe(self) -> bool {
        !(self.has_exception()
            || self.is_dear()
            || matches!(self, Fault::StackTrace | Fault::Schema))
    }

    /// Whether a marker shows it, which is harmless only while it is whole.
    pub(crate) fn is_injection(self) -> bool {
        matches!(
            self,
            Fault::SqlInjection | Fault::PathTraversal | Fault::RequestForgery
        )
    }

    /// Whether each showing of it takes a restart or a timeout.
    pub(crate) fn is_dear(self) -> bool {
        matches!(self, Fault::Hang | Fault::Crash)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, NAMES.iter().find(|(fault, _)| fault == self)) {
            (Fault::Status(status), _) => write!(f, "{status}"),
            (_, named) => f.write_str(named.map_or("", |(_, name)| name)),
        }
    }
}
