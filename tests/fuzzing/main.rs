//! `infer`, `fuzz` and `replay` as a user runs them, against real JVMs.
#![cfg(feature = "agent")]

mod errors;
mod formats;
mod guards;
mod infer;
mod lifecycle;
mod safety;
mod state;
mod support;
