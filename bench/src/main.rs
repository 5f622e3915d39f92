//! Benchmarks of tapfuzz: one subcommand and one module each.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Measure tapfuzz, and its peers in the same run.
#[derive(Parser)]
enum Benchmark {}

impl Benchmark {
    fn run(self) -> Result<()> {
        match self {}
    }
}

fn main() -> ExitCode {
    match Benchmark::try_parse().map_or_else(|usage| usage.exit(), Benchmark::run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
