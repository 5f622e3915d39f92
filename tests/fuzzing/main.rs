//! `infer`, `fuzz` and `replay` as a user runs them, against real JVMs.
#![cfg(feature = "agent")]

mod black_box;
mod copies;
mod credentials;
mod errors;
mod formats;
mod guards;
mod infer;
mod lifecycle;
mod limits;
mod listening;
mod manners;
mod oracles;
mod report_files;
mod report_findings;
mod safety;
mod schemas;
mod server;
mod shards;
mod state;
mod support;
