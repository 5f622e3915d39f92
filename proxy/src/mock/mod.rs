//! The mock server. Only `server` and `socket` do I/O.
//!
//! A request becomes a `Call`, a flat list of fields. The `Library` finds the recorded entries
//! whose exact fields are equal, the other fields pick among those, the client's `Progress` gives
//! the next in recorded order, and `Echo` puts the caller's values into its reply.

mod admin;
mod browser;
mod call;
mod conversation;
mod echo;
mod entry;
mod events;
mod field;
mod graphql;
mod indifference;
mod journal;
mod library;
mod looks;
mod miss;
mod nearest;
mod operation;
mod origins;

mod progress;
mod recorded;
mod responder;
mod rules;
mod secrecy;
mod server;
mod socket;
mod stand_ins;
mod volatile;

pub use conversation::Conversation;
pub use library::Matching;
pub use miss::Miss;
pub use origins::Via;
pub use recorded::{Mock, OnMiss, Options};
pub use responder::{Denial, Fault, Incoming, Outcome, Reply, Responder};
pub use rules::RuleSettings;
pub use server::MockAnswerer;
