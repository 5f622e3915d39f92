//! The parts of a run that can be switched off.

use serde::Deserialize;

use crate::Fault;
use crate::fault::NAMES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Technique {
    /// Trying each parameter's dictionary once.
    Walk,
    /// Mending a call by what its refusal says.
    Messages,
    /// Keeping the tests with unusual replies. Without it, the latest tests are kept.
    Novelty,
    /// Trying the exact edge of each range that the app compares a number with.
    Edges,
    /// Following each write with the others, and steering checks by what it stores.
    Stored,
    /// Changing kept tests. Without it, each test is generated anew.
    Mutation,
    /// Leaving out what would end the app or lock our own user out. See [`crate::Wishes`].
    Protection,
    /// Guidance by the app's queries, and rows in its database.
    Rows,
    /// Answering for the app's third parties. Without it, the agent refuses their connections.
    Replies,
    /// Running each finding again and shrinking it, which may take restarts of the app.
    Confirmation,
    /// Writing `tests/`, which takes repeated runs and a restart of the app.
    Suite,
    /// Reporting any status from 500.
    Statuses,
    /// Looking for this fault.
    Oracle(Fault),
}

const PARTS: [(Technique, &str); 12] = [
    (Technique::Walk, "walk"),
    (Technique::Messages, "messages"),
    (Technique::Novelty, "novelty"),
    (Technique::Edges, "edges"),
    (Technique::Stored, "stored"),
    (Technique::Mutation, "mutation"),
    (Technique::Protection, "protection"),
    (Technique::Rows, "rows"),
    (Technique::Replies, "replies"),
    (Technique::Confirmation, "confirmation"),
    (Technique::Suite, "suite"),
    (Technique::Statuses, "5xx"),
];

impl TryFrom<String> for Technique {
    type Error = String;

    fn try_from(word: String) -> Result<Technique, String> {
        if let Ok(status @ 500..600) = word.parse() {
            return Ok(Technique::Oracle(Fault::Status(status)));
        }
        let oracles = NAMES.map(|(fault, name)| (Technique::Oracle(fault), name));
        let all = || PARTS.into_iter().chain(oracles);
        let known = all().find(|(_, name)| *name == word);
        known.map(|(technique, _)| technique).ok_or_else(|| {
            let names: Vec<_> = all().map(|(_, name)| name).collect();
            format!(
                "unknown name {word:?}, expected a status from 500 or one of {}",
                names.join(", ")
            )
        })
    }
}
