//! `coverage`: how much of an app each way of testing it reaches, as JaCoCo counts it.

mod classes;
mod collector;
mod jacoco;
mod scorer;
mod table;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

pub use self::jacoco::Jacoco;
pub use self::scorer::{Counted, Scorer};
use self::table::Run;
use crate::harness::app::App;
use crate::harness::fuzzer::{Effort, Search, Tapfuzz, clear};
use crate::harness::namespace;
use crate::harness::peer::Peer;
use crate::harness::session::{self, Sender};

/// Score fuzzers by the lines and branches of an app that they cover
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// What the fuzzers start from. The `recording` mode sends those that end in .har
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
    #[command(flatten)]
    counted: Counted,
    /// A source root of the app, for JaCoCo's HTML report
    #[arg(long, value_name = "DIR")]
    sources: Vec<PathBuf>,
    /// Which of our own modes to run
    #[arg(long, value_delimiter = ',')]
    #[arg(default_value = "start-up,recording,black-box,white-box")]
    modes: Vec<Mode>,
    /// Also run another fuzzer, as a shell command
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<Peer>,
    /// The time for each run of a fuzzer
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Each fuzzer runs once with each seed
    #[arg(long, value_delimiter = ',', default_value = "1")]
    seeds: Vec<u64>,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
    /// Where each run gets a directory for its logs and reports
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out-bench")]
    out: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Start the app and stop it
    StartUp,
    /// Send the recorded requests in order
    Recording,
    /// tapfuzz without its agent
    BlackBox,
    /// tapfuzz with its agent
    WhiteBox,
}

struct Contest<'a> {
    args: &'a Args,
    scorer: Scorer<'a>,
}

type Contestant<'a> = &'a dyn Fn(&Search) -> Result<Effort>;

pub fn run(args: Args) -> Result<()> {
    let jacoco = Jacoco::fetch()?;
    namespace::enter()?;
    let contest = Contest {
        args: &args,
        scorer: args.counted.scorer(&jacoco)?,
    };
    let black_box = ["--black-box".into()];

    println!("{}", table::HEAD);
    for mode in &args.modes {
        let value = mode.to_possible_value().expect("no mode is hidden");
        let name = value.get_name();
        match mode {
            Mode::StartUp => contest.once(name, &start_up),
            Mode::Recording => contest.once(name, &recording),
            Mode::BlackBox => {
                contest.each_seed(name, &|search| args.tapfuzz.run(search, &black_box))
            }
            Mode::WhiteBox => contest.each_seed(name, &|search| args.tapfuzz.run(search, &[])),
        }?;
    }
    for peer in &args.peer {
        contest.each_seed(&peer.name, &|search| peer.run(search, &args.app.target))?;
    }
    Ok(())
}

impl Contest<'_> {
    fn once(&self, name: &str, contestant: Contestant) -> Result<()> {
        let run = self.measure(name, 0, contestant)?;
        println!("{}", table::row(name, "-", &[run]));
        Ok(())
    }

    fn each_seed(&self, name: &str, contestant: Contestant) -> Result<()> {
        let mut runs = Vec::new();
        for &seed in &self.args.seeds {
            let run = [self.measure(&format!("{name}-{seed}"), seed, contestant)?];
            println!("{}", table::row(name, &seed.to_string(), &run));
            runs.extend(run);
        }
        if runs.len() > 1 {
            println!("{}", table::row(name, "mean", &runs));
        }
        Ok(())
    }

    fn measure(&self, name: &str, seed: u64, contestant: Contestant) -> Result<Run> {
        let directory = clear(&self.args.out.join(name))?;
        let (effort, history) = self.scorer.watch(|java_options| {
            contestant(&Search {
                app: &self.args.app,
                inputs: &self.args.inputs,
                seconds: self.args.seconds,
                seed,
                java_options,
                directory: &directory,
            })
        })?;
        let sources = &self.args.sources;
        let score = (self.scorer).score(&history, Instant::now(), &directory, sources)?;
        Ok(Run { score, effort })
    }
}

fn start_up(search: &Search) -> Result<Effort> {
    let log = search.directory.join("app.log");
    search.app.start(search.java_options, &log)?;
    Ok(Effort::default())
}

fn recording(search: &Search) -> Result<Effort> {
    let mut recordings = search.inputs.to_vec();
    recordings.retain(|file| file.extension().is_some_and(|it| it == "har"));
    ensure!(
        !recordings.is_empty(),
        "the recording mode needs a .har file; give one, or leave the mode out with --modes"
    );
    let session = session::read(&recordings)?;
    let log = search.directory.join("app.log");
    let _app = search.app.start(search.java_options, &log)?;
    let mut sender = Sender::new(&search.app.target);
    for exchange in &session {
        sender.send(exchange)?;
    }
    Ok(Effort::default())
}
