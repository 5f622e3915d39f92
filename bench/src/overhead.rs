//! `overhead`: what the agent adds to an app's start-up, and to its requests once they are warm.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::Exchange;

use crate::harness::app::App;
use crate::harness::namespace;
use crate::harness::session::{self, Sender};

/// Compare the time of start-up and of warm requests with and without the agent
#[derive(clap::Args)]
pub struct Args {
    /// The recording. Its session is sent once, and then its GET requests over and over
    #[arg(value_name = "FILE", required = true)]
    recordings: Vec<PathBuf>,
    /// How often the app is started in each way
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How long requests are sent in each run. Only the last third is timed
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    #[command(flatten)]
    app: App,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let session = session::read(&args.recordings)?;
    // The log stays after a failure, whose message names it.
    let logs = tempfile::tempdir()?.keep();
    let log = logs.join("app.log");
    let (mut bare, mut watched) = (Vec::new(), Vec::new());
    for _ in 0..args.runs {
        bare.push(measure(&args, &session, None, &log)?);
        let agent = Agent::new(&[], &Default::default())?;
        watched.push(measure(&args, &session, Some(agent), &log)?);
    }
    println!(
        "| Median of {} runs |      Bare | With the agent | Added |",
        args.runs
    );
    println!("|------------------|----------:|---------------:|------:|");
    for (index, name) in ["start-up", "warm request"].into_iter().enumerate() {
        let [bare, watched] =
            [&bare, &watched].map(|runs| median(runs.iter().map(|run| run[index]).collect()));
        let added = 100.0 * (watched.div_duration_f64(bare) - 1.0);
        println!("| {name:16} | {bare:9.1?} | {watched:14.1?} | {added:4.0}% |");
    }
    Ok(std::fs::remove_dir_all(logs)?)
}

/// The time to the first answer, and that of a request. With the agent, that includes reading its
/// feedback.
fn measure(
    args: &Args,
    session: &[Exchange],
    mut agent: Option<Agent>,
    log: &Path,
) -> Result<[Duration; 2]> {
    let options = agent.as_ref().map(Agent::java_tool_options);
    let launch = Instant::now();
    let _running = args.app.start(&options.unwrap_or_default(), log)?;
    let start_up = launch.elapsed();
    if let Some(agent) = &mut agent {
        let port = args.app.target.port_or_known_default();
        let attached = agent.attach(port.context("the target has no port")?)?;
        ensure!(attached, "the agent did not attach; see {}", log.display());
    }

    let mut sender = Sender::new(&args.app.target);
    for exchange in session {
        sender.send(exchange)?;
    }
    let reads = session.iter().map(|exchange| &exchange.request);
    let reads: Vec<_> = reads.filter(|request| request.method == "GET").collect();
    ensure!(!reads.is_empty(), "the recording has no GET request");
    let (start, mut rounds) = (Instant::now(), Vec::new());
    let time = Duration::from_secs(args.seconds);
    while start.elapsed() < time {
        let round = Instant::now();
        for request in &reads {
            agent.iter_mut().for_each(Agent::begin);
            sender.request(request)?;
            agent.iter_mut().for_each(|agent| drop(agent.end()));
        }
        if start.elapsed() > time * 2 / 3 {
            rounds.push(round.elapsed() / reads.len() as u32);
        }
    }
    Ok([start_up, median(rounds)])
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
