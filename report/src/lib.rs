//! What a run leaves on disk, and how its findings read.

mod baseline;
mod corpus;
mod credentials;
mod digest;
mod directory;
mod entry;
mod formats;
mod history;
mod merge;
mod saved;
mod script;
mod shell;
mod sources;
mod store;
mod suite;
mod template;
mod text;

pub use baseline::Baseline;
pub use credentials::Credentials;
pub use directory::Directory;
pub use entry::Entry;
pub use merge::Merged;
pub use saved::{Run, load};
pub use store::Store;
pub use suite::{Launch, Written};
pub use text::headline;

/// The version of every file under the output directory that we read again.
const VERSION: u32 = 1;

const FINDINGS: &str = "findings";
const CORPUS: &str = "corpus";
