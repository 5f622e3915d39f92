//! Benchmarks of tapfuzz: one subcommand and one module each.

mod contest;
mod coverage;
mod formats;
mod harness;
mod inference;
mod outputs;
mod overhead;
mod rate;
mod replay_rate;
mod restore;
mod same_replies;
mod traffic;
mod variety;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Measure tapfuzz, and its peers in the same run.
#[derive(Parser)]
enum Benchmark {
    Contest(Box<contest::Args>),
    Coverage(Box<coverage::Args>),
    SameReplies(same_replies::Args),
    Outputs(Box<outputs::Args>),
    Overhead(overhead::Args),
    Rate(rate::Args),
    ReplayRate(replay_rate::Args),
    Restore(restore::Args),
    Variety(Box<variety::Args>),
    FormatAccuracy(formats::accuracy::Args),
    FormatCalls(formats::calls::Args),
    Record(traffic::record::Args),
    Mock(traffic::mock::Args),
    Inference(inference::Args),
}

impl Benchmark {
    fn run(self) -> Result<()> {
        match self {
            Benchmark::Contest(args) => contest::run(*args),
            Benchmark::Coverage(args) => coverage::run(*args),
            Benchmark::SameReplies(args) => same_replies::run(args),
            Benchmark::Outputs(args) => outputs::run(*args),
            Benchmark::Overhead(args) => overhead::run(args),
            Benchmark::Rate(args) => rate::run(args),
            Benchmark::ReplayRate(args) => replay_rate::run(args),
            Benchmark::Restore(args) => restore::run(args),
            Benchmark::Variety(args) => variety::run(*args),
            Benchmark::FormatAccuracy(args) => formats::accuracy::run(args),
            Benchmark::FormatCalls(args) => formats::calls::run(args),
            Benchmark::Record(args) => traffic::record::run(args),
            Benchmark::Mock(args) => traffic::mock::run(args),
            Benchmark::Inference(args) => inference::run(args),
        }
    }
}

fn main() -> ExitCode {
    match Benchmark::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
