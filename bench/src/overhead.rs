//! `overhead`: what the agent adds to an app's start-up, and to its requests once they are warm.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::{Exchange, Request};

use crate::harness::app::App;
use crate::harness::process::Process;
use crate::harness::session::{self, Sender};
use crate::harness::{median, namespace};

/// Compare the time of start-up and of warm requests with and without the agent
#[derive(clap::Args)]
pub struct Args {
    /// The recording. Its session is sent once, and then its GET requests over and over
    #[arg(value_name = "FILE", required = true)]
    recordings: Vec<PathBuf>,
    /// How often the app is started in each way
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How many requests each copy of the app gets in a run. Only the last quarter is timed
    #[arg(long, default_value_t = 60_000, value_parser = clap::value_parser!(u32).range(1000..))]
    requests: u32,
    #[command(flatten)]
    app: App,
}

/// The app, running with or without the agent.
struct Subject {
    _process: Process,
    agent: Option<Agent>,
    sender: Sender,
    start_up: Duration,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    ensure!(
        args.app.on_port(1).command != args.app.command,
        "two copies of the app run side by side, so the command has to name its port as {{port}}"
    );
    let session = session::read(&args.recordings)?;
    let reads = session.iter().map(|exchange| &exchange.request);
    let reads: Vec<_> = reads.filter(|request| request.method == "GET").collect();
    ensure!(!reads.is_empty(), "the recording has no GET request");
    // The logs stay after a failure, whose message names one.
    let logs = tempfile::tempdir()?.keep();
    println!("| Run | Measure      |      Bare | With the agent | Added |");
    println!("|----:|--------------|----------:|---------------:|------:|");
    for run in 1..=args.runs {
        let agent = Agent::new(&[], &Default::default())?;
        let mut copies = [
            Subject::start(&args.app, 8080, None, &session, &logs)?,
            Subject::start(&args.app, 8180, Some(agent), &session, &logs)?,
        ];
        // They take turns, so that whatever else the machine does falls on both alike.
        let rounds = (args.requests as usize).div_ceil(reads.len());
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            for (copy, times) in copies.iter_mut().zip(&mut times) {
                times.push(copy.time(&reads)?);
            }
        }
        let start_up = copies.map(|copy| copy.start_up);
        let request = times.map(|times: Vec<Duration>| median(&times[rounds * 3 / 4..]));
        for (name, [bare, watched]) in [("start-up", start_up), ("warm request", request)] {
            let added = 100.0 * (watched.div_duration_f64(bare) - 1.0);
            println!("| {run:3} | {name:12} | {bare:9.1?} | {watched:14.1?} | {added:4.0}% |");
        }
    }
    Ok(std::fs::remove_dir_all(logs)?)
}

impl Subject {
    fn start(
        app: &App,
        port: u16,
        mut agent: Option<Agent>,
        session: &[Exchange],
        logs: &Path,
    ) -> Result<Subject> {
        let (app, log) = (app.on_port(port), logs.join(format!("{port}.log")));
        let options = agent.as_ref().map(Agent::java_tool_options);
        let launch = Instant::now();
        let _process = app.start(&options.unwrap_or_default(), &log)?;
        let start_up = launch.elapsed();
        if let Some(agent) = &mut agent {
            let attached = agent.attach(port)?;
            ensure!(attached, "the agent did not attach; see {}", log.display());
        }
        let mut sender = Sender::new(&app.target);
        for exchange in session {
            sender.send(exchange)?;
        }
        Ok(Subject {
            _process,
            agent,
            sender,
            start_up,
        })
    }

    /// The mean time of these requests. With the agent, that includes reading its feedback.
    fn time(&mut self, requests: &[&Request]) -> Result<Duration> {
        let start = Instant::now();
        for request in requests {
            self.agent.iter_mut().for_each(Agent::begin);
            self.sender.request(request)?;
            self.agent.iter_mut().for_each(|agent| drop(agent.end()));
        }
        Ok(start.elapsed() / requests.len() as u32)
    }
}
