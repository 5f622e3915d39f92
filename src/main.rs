//! The `tapfuzz` command line.

mod agent;
mod ca;
mod completions;
mod config;
mod display;
mod download;
mod formats;
mod fuzz;
mod host;
mod infer;
mod inputs;
mod merge;
mod mock;
mod reach;
mod record;
mod redact;
mod replay;
mod serve;
mod suite;
mod summary;
mod table;
mod third_parties;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::config::Config;

/// The exit code when we could not do the job.
const FAILED: u8 = 2;
/// The same, where the other codes belong to the user's own command.
const FAILED_AROUND_COMMAND: u8 = 125;

/// Record a web API's traffic, fuzz the API from it, and mock the services it calls.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Read settings from this file [default: tapfuzz.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Record(record::Args),
    Mock(mock::Args),
    Infer(infer::Args),
    Fuzz(fuzz::Args),
    Replay(replay::Args),
    Host(host::Args),
    Merge(merge::Args),
    Redact(redact::Args),
    Ca(ca::Args),
    Agent(agent::Args),
    Completions(completions::Args),
}

impl Command {
    /// Does the job, and gives the exit code.
    fn run(self, config: &Config) -> Result<u8> {
        if matches!(
            self,
            Command::Infer(_) | Command::Fuzz(_) | Command::Replay(_)
        ) {
            formats::define(config)?;
        }
        match self {
            Command::Record(args) => record::run(args, config),
            Command::Mock(args) => mock::run(args, config),
            Command::Infer(args) => infer::run(args, config),
            Command::Fuzz(args) => fuzz::run(args, config),
            Command::Replay(args) => replay::run(args, config),
            Command::Host(args) => host::run(args, config),
            Command::Redact(args) => redact::run(args, config),
            Command::Merge(args) => merge::run(args, config),
            Command::Completions(args) => completions::run(args),
            Command::Ca(args) => ca::run(args, config),
            Command::Agent(args) => agent::run(args, config),
        }
    }

    fn failure_code(&self) -> u8 {
        match self {
            Command::Record(args) if !args.command.is_empty() => FAILED_AROUND_COMMAND,
            Command::Mock(args) if !args.command.is_empty() => FAILED_AROUND_COMMAND,
            _ => FAILED,
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let failure_code = cli.command.failure_code();
    let outcome = Config::load(cli.config.as_deref()).and_then(|config| cli.command.run(&config));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        failure_code
    }))
}
