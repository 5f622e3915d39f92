//! `variety`: how many kinds of reply each black-box fuzzer gets from a server.

mod score;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

pub use self::score::{Routes, Score};
use crate::harness::app::App;
use crate::harness::fuzzer::{Search, Tapfuzz, clear};
use crate::harness::namespace;
use crate::harness::peer::Peer;
use crate::harness::recorder::Recorder;

/// Each of our searches, and what is switched off for it.
const MODES: [(&str, &str); 4] = [
    ("random", "'walk', 'messages', 'novelty', 'mutation'"),
    ("mutation", "'walk', 'messages', 'novelty'"),
    ("evolving", "'walk', 'messages'"),
    ("complete", ""),
];

/// Count the kinds of reply and the 5xx that each black-box search gets from any server
#[derive(clap::Args)]
pub struct Args {
    /// What the fuzzers start from. An OpenAPI file in JSON also tells the scorer the operations
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
    /// Which of our own searches to run
    #[arg(long, value_delimiter = ',', value_parser = MODES.map(|(name, _)| name))]
    #[arg(default_value = "random,mutation,evolving,complete")]
    modes: Vec<String>,
    /// Also run another fuzzer, as a shell command
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<Peer>,
    /// The most time for each run
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// The most calls for each of our own runs
    #[arg(long, value_name = "N")]
    calls: Option<u64>,
    /// Each fuzzer runs once with each seed
    #[arg(long, value_delimiter = ',', default_value = "1")]
    seeds: Vec<u64>,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
    /// Where each run gets a directory for its logs and its recording
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out-bench")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let routes = Routes::read(&args.inputs)?;
    let mut contestants = Vec::new();
    for (name, off) in MODES {
        if args.modes.iter().any(|mode| mode == name) {
            contestants.push((search(&args, name)?, off));
        }
    }
    contestants.extend(args.peer.iter().map(|peer| (peer.clone(), "")));
    println!(
        "| Fuzzer         | Seed |   Calls | Calls/s | Kinds | Operations with 2xx | With 5xx |"
    );
    println!(
        "|----------------|-----:|--------:|--------:|------:|--------------------:|---------:|"
    );
    let mut faults = Vec::new();
    for (peer, off) in contestants {
        let mut found = BTreeSet::new();
        for &seed in &args.seeds {
            let score = measure(&args, &peer, off, seed, &routes)?;
            println!(
                "| {:14} | {seed:4} | {:7} | {:7.0} | {:5} | {:19} | {:8} |",
                peer.name,
                score.calls,
                score.rate(),
                score.kinds.len(),
                score.successes.len(),
                score.faults.len(),
            );
            found.extend(score.faults);
        }
        faults.push((peer.name, found));
    }
    let all: BTreeSet<_> = faults.iter().flat_map(|(_, found)| found).collect();
    for (name, found) in &faults {
        for missed in all.iter().filter(|fault| !found.contains(**fault)) {
            println!("{name} missed {missed}");
        }
    }
    Ok(())
}

/// One of our searches, run in the same way as a peer.
fn search(args: &Args, name: &str) -> Result<Peer> {
    let script = r#"exec "$@" --target "$BENCH_TARGET" --time "$BENCH_SECONDS" --seed "$BENCH_SEED" \
        --out "$BENCH_OUT" --config "$BENCH_OUT/../tapfuzz.toml""#;
    let mut arguments = vec![args.tapfuzz.binary()?.into(), "fuzz".into()];
    arguments.extend(args.calls.map(|calls| format!("--calls={calls}").into()));
    arguments.extend(args.tapfuzz.fuzz_arg.iter().map(Into::into));
    Ok(Peer {
        name: name.into(),
        script: script.into(),
        arguments,
    })
}

fn measure(args: &Args, peer: &Peer, off: &str, seed: u64, routes: &Routes) -> Result<Score> {
    let directory = clear(&args.out.join(format!("{}-{seed}", peer.name)))?;
    fs::write(
        directory.join("tapfuzz.toml"),
        format!("[fuzz]\noff = [{off}]"),
    )?;
    let recording = directory.join("traffic.har");
    let recorder = Recorder::start(&args.tapfuzz, &args.app, &recording)?;
    let search = Search {
        app: &args.app,
        inputs: &args.inputs,
        seconds: args.seconds,
        seed,
        java_options: "",
        directory: &directory,
    };
    peer.run(&search, &recorder.target)?;
    drop(recorder);
    Score::of(&recording, routes)
}
