//! The agent on real databases: H2, and servers that `scripts/databases` runs on loopback.

mod keeping;
mod restoring;
mod rows;
mod searching;
mod support;
// The other tests of `fuzz` use the rest of it.
#[allow(dead_code)]
#[path = "../fuzzing/support.rs"]
mod tapfuzz;
