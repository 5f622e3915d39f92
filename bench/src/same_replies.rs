//! `same-replies`: whether the agent changes what an app answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::{Exchange, Response, Step, Value};

use crate::harness::app::App;
use crate::harness::namespace;
use crate::harness::session::{self, Sender};

/// Check that a recorded session gets the same replies with and without the agent
#[derive(clap::Args)]
pub struct Args {
    /// The recording
    #[arg(value_name = "FILE", required = true)]
    recordings: Vec<PathBuf>,
    #[command(flatten)]
    app: App,
    /// Runs without the agent. What differs among them is set aside
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(2..))]
    bare_runs: u32,
}

/// The status and each part of the body, by its place.
type Parts = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq)]
struct Comparison {
    same: usize,
    set_aside: Vec<String>,
    changed: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let session = session::read(&args.recordings)?;
    // The log stays after a failure, whose message names it.
    let logs = tempfile::tempdir()?.keep();
    let log = logs.join("app.log");
    let bare_runs = (0..args.bare_runs).map(|_| bare_run(&args.app, &session, &log));
    let bare_runs = bare_runs.collect::<Result<Vec<_>>>()?;
    let watched = watched_run(&args.app, &session, &log)?;
    std::fs::remove_dir_all(logs)?;

    let (mut same, mut set_aside, mut changed) = (0, 0, 0);
    for (index, exchange) in session.iter().enumerate() {
        let bare: Vec<_> = bare_runs.iter().map(|run| parts(&run[index])).collect();
        let comparison = compare(&bare, &parts(&watched[index]));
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
    let calls = session.len();
    println!("{calls} replies: {same} parts the same, {set_aside} set aside, {changed} changed");
    ensure!(changed == 0, "the replies differ with the agent");
    Ok(())
}

fn bare_run(app: &App, session: &[Exchange], log: &Path) -> Result<Vec<Response>> {
    let _running = app.start("", log)?;
    let mut sender = Sender::new(&app.target);
    session.iter().map(|it| sender.send(it)).collect()
}

fn watched_run(app: &App, session: &[Exchange], log: &Path) -> Result<Vec<Response>> {
    let mut agent = Agent::new(&[])?;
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

fn parts(reply: &Response) -> Parts {
    let mut parts = Parts::from([("status".to_owned(), reply.status.to_string())]);
    session::body_value(reply).walk(&mut |place, value| {
        let name = match place.0.first() {
            Some(Step::Key(_)) => format!("body.{place}"),
            _ => format!("body{place}"),
        };
        match value {
            Value::Array(items) => drop(parts.insert(name, format!("{} items", items.len()))),
            Value::Object(_) => drop(parts.insert(name, "an object".to_owned())),
            // A page with one changing line is still compared on the others.
            Value::String(text) if place.0.is_empty() => {
                let lines = text.split_inclusive('\n').zip(1..);
                parts.extend(lines.map(|(line, at)| (format!("line {at}"), format!("{line:?}"))));
            }
            leaf => drop(parts.insert(name, format!("{leaf:?}"))),
        }
    });
    parts
}

fn compare(bare: &[Parts], watched: &Parts) -> Comparison {
    let mut comparison = Comparison::default();
    let places: BTreeSet<_> = bare.iter().chain([watched]).flat_map(Parts::keys).collect();
    for place in places {
        let at = |parts: &Parts| parts.get(place).cloned().unwrap_or("absent".to_owned());
        let (without, with) = (at(&bare[0]), at(watched));
        if bare.iter().any(|other| at(other) != without) {
            comparison.set_aside.push(place.clone());
        } else if with == without {
            comparison.same += 1;
        } else {
            let change = format!("{place} is {with} with the agent, and {without} without");
            comparison.changed.push(change);
        }
    }
    comparison
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::session::tests::json_reply;

    #[test]
    fn only_what_varies_without_the_agent_is_set_aside() {
        let reply = |status, json| parts(&json_reply(status, json));
        let bare = [
            reply(200, r#"{"at":1,"name":"a","sum":3}"#),
            reply(200, r#"{"at":2,"name":"a","sum":3}"#),
        ];
        let watched = reply(500, r#"{"at":3,"name":"a","sum":4,"new":null}"#);
        let comparison = compare(&bare, &watched);
        assert_eq!(comparison.set_aside, ["body.at"]);
        let changed = comparison.changed.iter();
        let places: Vec<_> = changed.filter_map(|it| it.split(' ').next()).collect();
        assert_eq!(places, ["body.new", "body.sum", "status"]);
    }
}
