//! What the benchmarks of the search share: apps, recorded sessions and runs of tapfuzz.

pub mod app;
pub mod fuzzer;
pub mod namespace;
pub mod peer;
pub mod process;
pub mod recorder;
pub mod session;
