//! `restore`: how long it takes to undo a write of one row, among ever more tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_jvm_agent::database::{Question, Terms};

use crate::harness::app::App;
use crate::harness::namespace;

const SOURCE: &str = include_str!("../apps/tables/Tables.java");
/// Every port is free in our own namespace.
const PORT: u16 = 8080;
/// The rows of the table that is written, and how many others there are of 1,000 rows each.
const SIZES: [(u32, u32); 4] = [(1000, 0), (1000, 20), (1000, 200), (100_000, 0)];
/// Each changes a row only if the one before it was undone.
const WRITES: [&str; 3] = [
    "INSERT INTO written (name, owner) SELECT 'new', 1 WHERE NOT EXISTS (SELECT 1 FROM written WHERE owner = 1)",
    "UPDATE written SET name = 'changed' WHERE id = 7 AND name <> 'changed'",
    "DELETE FROM written WHERE id = 7",
];

/// Time the restore of an H2 database after a write of one row
#[derive(clap::Args)]
pub struct Args {
    /// The jar of H2
    #[arg(value_name = "JAR")]
    h2: PathBuf,
    /// How many restores are timed for each figure, after as many to warm up
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.h2.is_file(), "{} is no file", args.h2.display());
    namespace::enter()?;
    // The logs stay after a failure, whose message names one.
    let directory = tempfile::tempdir()?.keep();
    let source = directory.join("Tables.java");
    fs::write(&source, SOURCE)?;
    let javac = Command::new("javac")
        .arg("-d")
        .args([&directory, &source])
        .status();
    ensure!(javac.context("cannot run javac")?.success(), "javac failed");

    println!("Median milliseconds, and the 90th percentile, from asking the agent to its answer\n");
    println!("| Rows in the table | Other tables |      Insert |      Update |      Delete |");
    println!("|------------------:|-------------:|------------:|------------:|------------:|");
    for (rows, others) in SIZES {
        let cells = measure(&args, &directory, rows, others)?;
        println!("| {rows:17} | {others:12} | {} |", cells.join(" | "));
    }
    Ok(fs::remove_dir_all(directory)?)
}

fn measure(args: &Args, directory: &Path, rows: u32, others: u32) -> Result<Vec<String>> {
    let mut agent = Agent::new(&[], &Default::default())?;
    agent.set_terms(&Terms::new(false, None, 1 << 30))?;
    let mut command = vec!["java".into(), "-cp".into()];
    command.push(std::env::join_paths([directory, &args.h2])?);
    command.extend(
        format!("tables.Tables {PORT} {rows} {others}")
            .split(' ')
            .map(Into::into),
    );
    let target = format!("http://127.0.0.1:{PORT}");
    let app = App {
        target: target.parse()?,
        command,
    };
    let _running = app.start(&agent.java_tool_options(), &directory.join("app.log"))?;
    ensure!(agent.attach(PORT)?, "the agent did not connect");
    let mut ask = |question: Question| {
        let answer = agent
            .ask_databases(&question)
            .context("the agent is gone")?;
        let trouble = answer.error.or(answer.drift);
        ensure!(trouble.is_none(), "{}", trouble.unwrap_or_default());
        Ok(())
    };
    ask(Question::Save)?;
    ask(Question::Baseline)?;

    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut cells = Vec::new();
    for write in WRITES {
        let mut times = Vec::new();
        for _ in 0..2 * args.rounds {
            client.post(&target).send(write).context(write)?;
            let start = Instant::now();
            ask(Question::Restore { everything: false })?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        let mut times = times.split_off(args.rounds as usize);
        times.sort_by(f64::total_cmp);
        let at = |percent: usize| times[times.len() * percent / 100];
        cells.push(format!("{:.2} ({:.2})", at(50), at(90)));
    }
    Ok(cells)
}
