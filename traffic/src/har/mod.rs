//! Reading and writing HAR files.

mod entry;
mod lenient;
mod payload;
mod read;
mod scan;
mod side_files;
mod write;
mod write_entry;

pub use read::{is_ours, no_host_matches, read, read_all};
pub use write::{Encoded, Writer, mend};
