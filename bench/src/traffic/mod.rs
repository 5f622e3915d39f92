//! Benchmarks of the recorder and the mock server: 1 KB replies over 16 connections.

pub mod load;
pub mod mock;
mod origin;
pub mod record;
pub mod subject;
