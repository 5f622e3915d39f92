//! Drives real JVMs through the agent's API: the default JDK, and each home that
//! `TAPFUZZ_TEST_JDKS` lists.

mod checks;
mod faults;
mod harness;
mod launching;
mod layouts;
mod lifecycle;
mod outbound;
