//! `inference`: `tapfuzz infer` against bare passes of serde_json over the same file.

mod shop;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::de::IgnoredAny;

use self::shop::Client;

/// Compare the time of `tapfuzz infer` with that of parsing the file, and see how it grows
#[derive(clap::Args)]
pub struct Args {
    /// The binary to measure [default: the tapfuzz beside this program]
    #[arg(long, value_name = "FILE")]
    tapfuzz: Option<PathBuf>,
    /// The sizes of the recordings, in entries
    #[arg(
        long,
        value_name = "N",
        value_delimiter = ',',
        default_value = "10000,100000"
    )]
    #[arg(value_parser = clap::value_parser!(u64).range(1000..))]
    entries: Vec<u64>,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Leave the recordings in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let beside = std::env::current_exe()?.with_file_name("tapfuzz");
    let tapfuzz = args.tapfuzz.unwrap_or(beside);
    let scratch = tempfile::tempdir()?;
    let directory = args.keep.as_deref().unwrap_or(scratch.path());
    fs::create_dir_all(directory)?;

    let mut recordings = Vec::new();
    for (label, client) in [("script", Client::Script), ("browser", Client::Browser)] {
        for &entries in &args.entries {
            let file = directory.join(format!("{label}-{entries}.har"));
            shop::record(&file, client, entries)?;
            infer(&tapfuzz, &file)?;
            recordings.push((label, entries, file));
        }
    }
    // A child inherits our own peak, so this has to come before we load a file.
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 * 1024.0 / 1e6;

    println!(
        "| Client | Entries | File MB | infer s | CPU s | Streamed pass s | Times that | Pass in memory s | Times that | Growth |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut before: Option<(&str, f64)> = None;
    for (label, entries, file) in recordings {
        let mut rounds = Vec::new();
        for _ in 0..args.rounds {
            let cpu = children_cpu()?;
            rounds.push([
                timed(|| infer(&tapfuzz, &file))?,
                children_cpu()? - cpu,
                timed(|| {
                    Ok(serde_json::from_reader::<_, IgnoredAny>(BufReader::new(
                        File::open(&file)?,
                    ))?)
                })?,
                timed(|| Ok(serde_json::from_slice::<IgnoredAny>(&fs::read(&file)?)?))?,
            ]);
        }
        let [own, cpu, streamed, in_memory] = std::array::from_fn(|column| {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            rounds[rounds.len() / 2][column]
        });
        let smaller = before.replace((label, own)).filter(|(l, _)| *l == label);
        println!(
            "| {label} | {entries} | {:.0} | {own:.3} | {cpu:.3} | {streamed:.3} | {:.1} | {in_memory:.3} | {:.1} | {} |",
            file.metadata()?.len() as f64 / 1e6,
            own / streamed,
            own / in_memory,
            smaller.map_or(String::new(), |(_, time)| format!("{:.1}", own / time)),
        );
    }
    println!("\nPeak memory of any run of infer: {peak:.0} MB");
    Ok(())
}

fn timed<T>(job: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    job()?;
    Ok(start.elapsed().as_secs_f64())
}

fn children_cpu() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Runs `infer`, and checks that it found the shop's operations and login.
fn infer(tapfuzz: &Path, file: &Path) -> Result<()> {
    let output = Command::new(tapfuzz).arg("infer").arg(file).output();
    let output = output.with_context(|| format!("cannot run {}", tapfuzz.display()))?;
    ensure!(
        output.status.success(),
        "infer failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let table = String::from_utf8_lossy(&output.stdout);
    let found = table
        .lines()
        .filter_map(|line| line.split_once("  calls: "));
    let mut found: Vec<_> = found.map(|(operation, _)| operation).collect();
    found.sort_unstable();
    ensure!(
        found == shop::OPERATIONS && table.contains("login: POST /api/login\n"),
        "infer misread {}:\n{table}",
        file.display()
    );
    Ok(())
}
