//! `same-replies`: whether the agent changes what an app answers.

mod compare;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::{Exchange, Response};

use self::compare::{Comparison, compare};
use crate::harness::app::App;
use crate::harness::namespace;
use crate::harness::session::{self, Sender};

/// Runs without the agent can agree by chance, so a difference has to outlast this many.
const MOST_BARE_RUNS: usize = 8;

/// Check that a recorded session gets the same replies with and without the agent
#[derive(clap::Args)]
pub struct Args {
    /// The recording
    #[arg(value_name = "FILE", required = true)]
    recordings: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let session = session::read(&args.recordings)?;
    // The log stays after a failure, whose message names it.
    let logs = tempfile::tempdir()?.keep();
    let log = logs.join("app.log");
    let watched = watched_run(&args.app, &session, &log)?;
    let mut bare_runs = vec![bare_run(&args.app, &session, &log)?];
    let comparisons = loop {
        bare_runs.push(bare_run(&args.app, &session, &log)?);
        let bare = |index: usize| Vec::from_iter(bare_runs.iter().map(|run| &run[index]));
        let comparisons: Vec<Comparison> = (0..session.len())
            .map(|index| compare(&bare(index), &watched[index]))
            .collect();
        let agree = comparisons.iter().all(|it| it.changed.is_empty());
        if agree || bare_runs.len() == MOST_BARE_RUNS {
            break comparisons;
        }
    };
    std::fs::remove_dir_all(logs)?;

    let (mut same, mut set_aside, mut changed) = (0, 0, 0);
    for (index, (exchange, comparison)) in session.iter().zip(comparisons).enumerate() {
        let call = format!("{}. {}", index + 1, session::describe(&exchange.request));
        if !comparison.set_aside.is_empty() {
            println!("{call}: set aside {}", comparison.set_aside.join(", "));
        }
        for change in &comparison.changed {
            println!("{call}: {change}");
        }
        same += comparison.same;
        set_aside += comparison.set_aside.len();
        changed += comparison.changed.len();
    }
    let (calls, runs) = (session.len(), bare_runs.len());
    println!(
        "{calls} replies against {runs} bare runs: {same} parts the same, {set_aside} set aside, {changed} changed"
    );
    ensure!(changed == 0, "the replies differ with the agent");
    Ok(())
}

fn bare_run(app: &App, session: &[Exchange], log: &Path) -> Result<Vec<Response>> {
    let _running = app.start("", log)?;
    let mut sender = Sender::new(&app.target);
    session.iter().map(|it| sender.send(it)).collect()
}

fn watched_run(app: &App, session: &[Exchange], log: &Path) -> Result<Vec<Response>> {
    let mut agent = Agent::new(&[], &Default::default())?;
    let _running = app.start(&agent.java_tool_options(), log)?;
    let port = app.target.port_or_known_default();
    let attached = agent.attach(port.context("the target has no port")?)?;
    ensure!(attached, "the agent did not attach; see {}", log.display());

    let mut sender = Sender::new(&app.target);
    let (mut replies, mut seen) = (Vec::new(), 0);
    for exchange in session {
        agent.begin();
        replies.push(sender.send(exchange)?);
        seen += usize::from(!agent.end().scores.is_empty());
    }
    for notice in agent.notices() {
        eprintln!("warning: {notice}");
    }
    ensure!(seen > 0, "the agent attached, but saw none of the app run");
    println!("the agent saw the app's code run in {seen} calls");
    Ok(replies)
}
