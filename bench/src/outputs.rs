//! `outputs`: whether what a run leaves behind works again and again on a fresh app.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regex::Regex;

use crate::coverage::{Counted, Jacoco};
use crate::harness::app::App;
use crate::harness::fuzzer::{Search, Tapfuzz, clear};
use crate::harness::namespace;
use crate::harness::process::Process;

const LIMIT: Duration = Duration::from_secs(900);

/// Replay a run's findings and run its generated suite, each time on a fresh app
#[derive(clap::Args)]
pub struct Args {
    /// What the search starts from
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
    #[command(flatten)]
    counted: Counted,
    /// The auth file, for the search and the replays
    #[arg(long, value_name = "FILE")]
    auth: Option<PathBuf>,
    /// The time for the search
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How often to replay, and to run the suite
    #[arg(long, default_value_t = 10)]
    rounds: u32,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
    /// Where the logs and reports go
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out-bench")]
    out: PathBuf,
}

pub fn run(mut args: Args) -> Result<()> {
    let jacoco = Jacoco::fetch()?;
    namespace::enter()?;
    args.tapfuzz.settle()?;
    let scorer = args.counted.scorer(&jacoco)?;
    let directory = clear(&args.out.join("outputs"))?;
    let auth = (args.auth.iter()).flat_map(|file| ["--auth".into(), file.into()]);
    let auth = Vec::from_iter(auth);
    let (out, fuzzed) = scorer.watch(|java_options| {
        let search = Search {
            app: &args.app,
            inputs: &args.inputs,
            seconds: args.seconds,
            seed: args.seed,
            java_options,
            directory: &directory,
        };
        let findings = args.tapfuzz.run(&search, &auth)?.findings;
        println!("findings: {}", findings.unwrap_or_default());
        Ok(search.out())
    })?;
    let score = scorer.score(&fuzzed, Instant::now(), &directory, &[])?;
    println!("lines of the run: {}\n", score.lines.covered);

    println!("| Round | Reproduced | Missed, and not flaky | Suite | Its lines |");
    println!("|--:|--:|--:|---|--:|");
    for round in 1..=args.rounds {
        let folder = clear(&directory.join(round.to_string()))?;
        let mut replay = Command::new(args.tapfuzz.binary()?);
        replay.arg("replay").arg(&out).args(&auth);
        replay.args(["--target", args.app.target.as_str()]);
        replay.arg("--").args(&args.app.command);
        let (_, verdicts) = finish(&mut replay, &folder.join("replay.log"))?;
        let (reproduced, missed) = count(&verdicts);

        let ((status, log), tested) = scorer.watch(|java_options| {
            let mut maven = Command::new("mvn");
            maven.args(["--batch-mode", "--offline", "test"]);
            maven.arg(format!("-Dapp.javaOptions={java_options}"));
            maven.arg(format!("-Dtapfuzz={}", args.tapfuzz.binary()?.display()));
            finish(
                maven.current_dir(out.join("tests")),
                &folder.join("suite.log"),
            )
        })?;
        let verdict = if status.success() { "passes" } else { "FAILS" };
        let tally = log.rsplit_once("Tests run: ").map_or("", |(_, rest)| rest);
        let tally = tally.lines().next().unwrap_or("none");
        let score = scorer.score(&tested, Instant::now(), &folder, &[]);
        let kept = score.map_or_else(|e| format!("{e:#}"), |it| it.lines.covered.to_string());
        println!("| {round} | {reproduced} | {missed} | {verdict}: {tally} | {kept} |");
    }
    Ok(())
}

fn finish(command: &mut Command, log: &Path) -> Result<(ExitStatus, String)> {
    let status = Process::start(command, log)?.wait(LIMIT)?;
    let status = status.with_context(|| format!("no end after {LIMIT:?}; see {log:?}"))?;
    Ok((status, String::from_utf8_lossy(&fs::read(log)?).into()))
}

/// The findings that `replay` reproduced, and those that it should have but did not.
fn count(verdicts: &str) -> (usize, usize) {
    let miss = Regex::new("^(gone|unknown|not sent)  ").expect("a valid pattern");
    let hits = verdicts.lines().filter(|it| it.starts_with("reproduced  "));
    let misses = verdicts.lines().filter(|line| miss.is_match(line));
    let misses = misses.filter(|line| !line.ends_with("but it was flaky)"));
    (hits.count(), misses.count())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_flaky_finding_may_be_gone() {
        let verdicts = "reproduced  500 GET /a\ngone        500 GET /b (it now answers 200)\n\
            gone        500 GET /c (it now answers 200, but it was flaky)\n\
            unknown     500 GET /d (it was turned away with 401)\n1 of 4 findings reproduced";
        assert_eq!(super::count(verdicts), (1, 2));
    }
}
