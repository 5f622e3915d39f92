//! What a run leaves on disk, and how its findings read.

mod credentials;
mod history;
mod saved;
mod store;
mod text;

pub use credentials::Credentials;
pub use saved::{Run, load};
pub use store::Store;
pub use text::{describe, headline};

/// The version of every file under the output directory that we read again.
const VERSION: u32 = 1;

const FINDINGS: &str = "findings";
const CORPUS: &str = "corpus";
