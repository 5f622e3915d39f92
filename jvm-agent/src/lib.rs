//! The Java agent, and the side of tapfuzz that reads it.

mod agent;
#[cfg(test)]
mod damage;
pub mod database;
mod feedback;
mod journal;
mod jvm;
mod link;
mod records;
mod redirection;
mod runtime;
mod settings;
mod shared;

pub use agent::{Agent, JIT_OPTIONS};
pub use feedback::{
    Feedback, Hint, Need, Number, Query, Relation, Score, Seen, Sink, Source, Target, TargetId,
    TargetKind, TextRelation, Thrown, Use,
};
pub use journal::TargetName;
pub use redirection::Redirection;
pub use runtime::unfit_runtime;
pub use settings::{Feature, Settings};
pub use shared::Bookmark;

/// The agent's jar, unless this build was made without it.
pub fn jar() -> Option<&'static [u8]> {
    #[cfg(feature = "embed")]
    return Some(include_bytes!(env!("TAPFUZZ_AGENT_JAR")));
    #[cfg(not(feature = "embed"))]
    None
}
