//! Tests, their execution, and the search that evolves them.
//!
//! Only [`execution`] touches the network, a process or the clock. The rest sees the app through
//! [`Executor`], so one seed and one number of calls give one run on a deterministic app.

mod addresses;
mod archive;
mod cause;
mod difference;
mod engine;
pub mod execution;
mod explore;
mod fault;
mod finding;
mod hazards;
mod identity;
mod kin;
mod lab;
mod markers;
mod messages;
mod model;
mod novelty;
mod observation;
mod oracles;
mod pairs;
mod replies;
mod rows;
mod rpc;
mod rules;
mod seed;
mod sequel;
mod shard;
mod shrink;
mod solve;
mod sources;
pub mod suite;
mod technique;
mod test;
mod turns;
mod verdict;
mod walk;

pub use difference::Difference;
pub use engine::{Earlier, Options, Summary, search};
pub use fault::Fault;
pub use finding::{Exception, Finding, Moment, Sighting, Standing};
pub use identity::Identity;
pub use lab::{Event, Line, Miss, Progress, Reach, Survey};
pub use observation::{Executor, Expense, Observation, Outcome, Reason, Step, Stop};
pub use oracles::Proof;
pub use rules::{Rules, Wishes};
pub use shard::Shard;
pub use technique::Technique;
pub use test::Test;
pub use verdict::{History, Verdict, replay};
