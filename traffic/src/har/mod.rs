//! Reading and writing HAR files.

mod entry;
mod lenient;
mod payload;
mod read;
mod scan;
mod side_files;

pub use read::{read, read_all};
