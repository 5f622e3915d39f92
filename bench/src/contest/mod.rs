//! `contest`: tapfuzz and its peers on real APIs, one run at a time.

mod bout;
mod plan;
mod plot;
mod results;
mod standings;

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, ensure};

use self::bout::Bout;
use self::plan::Plan;
use self::results::Results;
use crate::coverage::{Jacoco, Scorer};
use crate::harness::fuzzer::Tapfuzz;
use crate::harness::namespace;

/// Make the runs of the contest that have no result yet, and print the standings
#[derive(clap::Args)]
pub struct Args {
    /// The built apps, JDKs and peers; see bench/README.md
    #[arg(long, value_name = "DIR", required_unless_present = "no_runs")]
    #[arg(default_value = ".")]
    material: PathBuf,
    /// The directory of plan.toml and the peers' scripts
    #[arg(long, value_name = "DIR", default_value = "bench/contest")]
    plan: PathBuf,
    /// Where results are read from and added to
    #[arg(
        long,
        value_name = "FILE",
        default_value = "bench/contest/results.jsonl"
    )]
    results: PathBuf,
    /// Only these apps
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    apps: Vec<String>,
    /// Only these entrants
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    entrants: Vec<String>,
    /// In place of the plan's time, for tuning
    #[arg(long)]
    seconds: Option<u32>,
    /// In place of the plan's seeds
    #[arg(long, value_delimiter = ',')]
    seeds: Option<Vec<u64>>,
    /// Only print the standings
    #[arg(long)]
    no_runs: bool,
    /// Draw coverage over time into this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
    /// Where each run gets a directory for its logs and reports
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out-bench")]
    out: PathBuf,
}

pub fn run(mut args: Args) -> Result<()> {
    let plan = Plan::read(&args.plan)?;
    let mut failures = 0;
    if !args.no_runs {
        let jacoco = Jacoco::fetch()?;
        namespace::enter()?;
        args.tapfuzz.settle()?;
        let paths = [
            &mut args.material,
            &mut args.plan,
            &mut args.results,
            &mut args.out,
        ];
        for path in paths.into_iter().chain(&mut args.plot) {
            *path = absolute(&path)?;
        }
        failures = compete(&args, &plan, &jacoco)?;
    }
    let results = Results::read(&args.results)?;
    print!("{}", standings::tables(&plan, &results));
    if let Some(file) = &args.plot {
        std::fs::write(file, plot::draw(&plan, &results))?;
    }
    ensure!(failures == 0, "{failures} runs failed");
    Ok(())
}

/// Gives the number of runs that failed.
fn compete(args: &Args, plan: &Plan, jacoco: &Jacoco) -> Result<u32> {
    let is_among = |name, names: &[String]| names.is_empty() || names.contains(name);
    let (done, mut failures) = (Results::read(&args.results)?, 0);
    for subject in (plan.app.iter()).filter(|app| is_among(&app.name, &args.apps)) {
        let folder = args.material.join(&subject.name);
        std::env::set_current_dir(&folder).with_context(|| format!("no {}", folder.display()))?;
        let classes = ["classes", "app.jar"].map(Path::new);
        let classes = classes[usize::from(!classes[0].exists())];
        let scorer = Scorer::new(jacoco, classes, std::slice::from_ref(&subject.package))?;
        for entrant in (plan.entrant.iter()).filter(|it| is_among(&it.name, &args.entrants)) {
            for &seed in args.seeds.as_ref().unwrap_or(&entrant.seeds) {
                if (done.of(&subject.name, &entrant.name)).any(|run| run.seed == seed) {
                    continue;
                }
                eprintln!("{} on {}, seed {seed}", entrant.name, subject.name);
                let bout = Bout {
                    args,
                    subject,
                    entrant,
                    seconds: args.seconds.unwrap_or(entrant.seconds),
                    seed,
                };
                match bout.run(&scorer) {
                    Ok(outcome) => outcome.append_to(&args.results)?,
                    Err(error) => {
                        eprintln!("warning: {error:#}");
                        failures += 1;
                    }
                }
            }
        }
    }
    Ok(failures)
}
