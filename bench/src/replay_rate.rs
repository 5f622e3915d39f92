//! `replay-rate`: the white-box search beside the same calls on the bare app.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::harness::app::App;
use crate::harness::fuzzer::{Search, Tapfuzz, clear};
use crate::harness::namespace;
use crate::harness::process::POLL;
use crate::harness::recorder::Recorder;
use crate::harness::session::{self, Sender};

/// The budget of calls ends each search long before this.
const SECONDS: u32 = 3600;
/// The calls for these are not the search's, and its rate leaves them out.
const CONFIG: &str = "fuzz.off = ['confirmation', 'suite']";

/// Compare the white-box search's calls a second with a replay of its calls on the bare app
#[derive(clap::Args)]
pub struct Args {
    /// What the search starts from
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
    /// How many calls each of the three runs makes
    #[arg(long, default_value_t = 50_000)]
    calls: u32,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
    /// Where the logs go
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out-bench")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let directory = clear(&args.out.join("replay-rate"))?;
    let (config, file) = (directory.join("tapfuzz.toml"), directory.join("calls.har"));
    fs::write(&config, CONFIG)?;
    let flags: [OsString; 3] = [
        format!("--calls={}", args.calls).into(),
        "--config".into(),
        config.into(),
    ];
    let search = |name: &str, app: &App| {
        let search = Search {
            app,
            inputs: &args.inputs,
            seconds: SECONDS,
            seed: 1,
            java_options: "",
            directory: &clear(&directory.join(name))?,
        };
        let effort = args.tapfuzz.run(&search, &flags)?;
        effort.rate.context("tapfuzz gave no rate")
    };
    let searching = search("direct", &args.app)?;

    let mut behind = args.app.clone();
    behind.target = Recorder::target(&args.app)?;
    thread::scope(|scope| {
        // tapfuzz starts an app only while its target is closed, and takes any answer as ready.
        let search = scope.spawn(|| search("recorded", &behind));
        while !search.is_finished() && !args.app.answers() {
            thread::sleep(POLL);
        }
        let _recorder = Recorder::start(&args.tapfuzz, &args.app, &file)?;
        search.join().expect("the search does not panic")
    })?;

    let calls = session::read(&[file])?;
    let _app = args.app.start("", &directory.join("bare.log"))?;
    let (sender, start, mut alike) = (Sender::new(&args.app.target), Instant::now(), 0);
    for call in &calls {
        let status = sender.request(&call.request).ok().map(|reply| reply.status);
        alike += usize::from(status == call.response.as_ref().map(|reply| reply.status));
    }
    let replaying = calls.len() as f64 / start.elapsed().as_secs_f64();
    println!("| Search, calls/s | Replay, calls/s | Share | Replies with the same status |");
    println!("|--:|--:|--:|--:|");
    println!(
        "| {searching:.0} | {replaying:.0} | {:.0}% | {:.1}% |",
        100.0 * searching / replaying,
        100.0 * alike as f64 / calls.len() as f64
    );
    Ok(())
}
