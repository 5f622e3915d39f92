//! `tapfuzz merge`.

use std::path::PathBuf;

use anyhow::Result;
use tapfuzz_report::Directory;

use crate::config::Config;
use crate::{display, summary};

/// Make one report, one set of findings and one corpus of several runs
#[derive(clap::Args)]
pub struct Args {
    /// The output directories of the runs
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// Where the whole goes
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out")]
    out: PathBuf,
    /// Exit with 1 only for findings that are not in this file, and not flaky
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

pub fn run(args: Args, _: &Config) -> Result<u8> {
    let merged = Directory::open(&args.out, args.baseline.as_deref())?.merge(&args.runs)?;
    let findings = summary::findings(&merged.entries);
    let count = summary::count(&merged.entries, args.baseline.is_some());
    display::print(&format!(
        "{findings}report: {}\n{count}",
        merged.page.display()
    ))?;
    Ok(u8::from(merged.failures > 0))
}
