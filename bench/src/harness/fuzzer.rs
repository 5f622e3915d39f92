//! Runs `tapfuzz fuzz`, and reads what a fuzzer says it did.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use url::Url;

use super::app::{App, START_LIMIT, add_java_options};
use super::process::Process;

#[derive(clap::Args)]
pub struct Tapfuzz {
    /// The binary to measure [default: the tapfuzz beside this program]
    #[arg(long, value_name = "FILE")]
    tapfuzz: Option<PathBuf>,
    /// Pass this on to `tapfuzz fuzz`; give it once for each word
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    pub fuzz_arg: Vec<String>,
}

/// One run of a fuzzer.
pub struct Search<'a> {
    pub app: &'a App,
    pub inputs: &'a [PathBuf],
    pub seconds: u32,
    pub seed: u64,
    pub java_options: &'a str,
    pub directory: &'a Path,
}

/// What a fuzzer says of its run, where it does.
#[derive(Debug, Default, PartialEq)]
pub struct Effort {
    pub rate: Option<f64>,
    pub findings: Option<usize>,
}

impl Search<'_> {
    /// Where the fuzzer writes its results.
    pub fn out(&self) -> PathBuf {
        self.directory.join("out")
    }

    pub fn log(&self) -> PathBuf {
        self.directory.join("fuzzer.log")
    }

    /// Tells a peer's command about the run.
    pub fn command(&self, mut command: Command, target: &Url) -> Command {
        command.env("BENCH_TARGET", target.as_str());
        command.env("BENCH_SECONDS", self.seconds.to_string());
        command.env("BENCH_SEED", self.seed.to_string());
        command.env("BENCH_OUT", self.out());
        command
    }

    pub fn effort(&self) -> Result<Effort> {
        let findings = fs::read_dir(self.out().join("findings"));
        // A finding may have several files of one name.
        let name = |entry: fs::DirEntry| entry.path().with_extension("");
        let count = |all: fs::ReadDir| BTreeSet::from_iter(all.flatten().map(name)).len();
        Ok(Effort {
            rate: rate_in(&String::from_utf8_lossy(&fs::read(self.log())?)),
            findings: findings.ok().map(count),
        })
    }
}

impl Tapfuzz {
    pub fn run(&self, search: &Search, flags: &[OsString]) -> Result<Effort> {
        let mut command = Command::new(self.binary()?);
        command.arg("fuzz").args(search.inputs);
        command.args(["--target", search.app.target.as_str()]);
        command.args(["--time", &format!("{}s", search.seconds)]);
        command.args(["--seed", &search.seed.to_string()]);
        command.arg("--out").arg(search.out());
        command.args(flags);
        command.args(&self.fuzz_arg);
        command.arg("--").args(&search.app.command);
        add_java_options(&mut command, search.java_options);

        let log = search.log();
        let limit = 2 * (Duration::from_secs(search.seconds.into()) + START_LIMIT);
        match Process::start(&mut command, &log)?.wait(limit)? {
            Some(status) if matches!(status.code(), Some(0 | 1)) => {}
            Some(status) => bail!("tapfuzz failed ({status}); see {}", log.display()),
            None => bail!("tapfuzz still ran after {limit:?}; see {}", log.display()),
        }
        let mut effort = search.effort()?;
        let summary = effort.rate;
        summary.with_context(|| format!("no summary of the calls in {}", log.display()))?;
        effort.findings.get_or_insert(0);
        Ok(effort)
    }

    /// Keeps to the same binary when the working directory changes.
    pub fn settle(&mut self) -> Result<()> {
        self.tapfuzz = Some(std::path::absolute(self.binary()?)?);
        Ok(())
    }

    pub fn binary(&self) -> Result<PathBuf> {
        if let Some(given) = &self.tapfuzz {
            return Ok(given.clone());
        }
        let beside = std::env::current_exe()?.with_file_name("tapfuzz");
        ensure!(
            beside.exists(),
            "there is no {}; run `make bench`, or pass --tapfuzz",
            beside.display()
        );
        if beside.ends_with("debug/tapfuzz") {
            eprintln!("warning: this measures a debug build of tapfuzz");
        }
        Ok(beside)
    }
}

/// Makes an empty directory for a run, in place of an earlier run's but of nothing else, and gives
/// its absolute path.
pub fn clear(directory: &Path) -> Result<PathBuf> {
    let mark = directory.join(".tapfuzz-bench");
    let make = || {
        if mark.exists() {
            fs::remove_dir_all(directory)?;
        }
        fs::create_dir_all(directory)?;
        let is_empty = fs::read_dir(directory)?.next().is_none();
        ensure!(is_empty, "it holds other files; give another --out");
        fs::write(&mark, "")?;
        Ok(std::path::absolute(directory)?)
    };
    make().with_context(|| format!("cannot use {}", directory.display()))
}

/// Calls a second, from the last line like `12345 calls in 60.0 s`.
fn rate_in(log: &str) -> Option<f64> {
    let summary = Regex::new(r"(\d[\d,]*) calls? in (\d[\d.]*) s\b").expect("a valid pattern");
    let (_, [calls, seconds]) = summary.captures_iter(log).last()?.extract();
    Some(calls.replace(',', "").parse::<f64>().ok()? / seconds.parse::<f64>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_comes_from_the_last_summary() {
        let log = "10 calls in 1.0 s\n12,000 calls in 60.0 s (200 a second)\n";
        assert_eq!(rate_in(log), Some(200.0));
        assert_eq!(rate_in("3 calls in 2 sessions"), None);
    }
}
