//! One entrant on one app.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Args;
use super::plan::{Entrant, Kind, Subject};
use super::results::Outcome;
use crate::coverage::Scorer;
use crate::harness::app::{App, START_LIMIT};
use crate::harness::fuzzer::{Search, clear};
use crate::harness::peer::Peer;
use crate::harness::process::{POLL, Process};
use crate::harness::recorder::Recorder;
use crate::variety::{Routes, Score};

/// The seconds at which coverage is read.
const MARKS: [u32; 8] = [5, 10, 20, 40, 60, 120, 200, 300];
const SCHEMA: &str = "schema.json";
const AUTH: &str = "auth.yaml";

/// It runs in the app's folder of the material.
pub struct Bout<'a> {
    pub args: &'a Args,
    pub subject: &'a Subject,
    pub entrant: &'a Entrant,
    pub seconds: u32,
    pub seed: u64,
}

/// Calls a second, and each call that got 500 as its method and path.
type Tally = (Option<f64>, Vec<String>);

impl Bout<'_> {
    pub fn run(&self, scorer: &Scorer) -> Result<Outcome> {
        let name = format!("{}/{}-{}", self.subject.name, self.entrant.name, self.seed);
        let directory = clear(&self.args.out.join(name))?;
        let (app, routes) = (self.app()?, Routes::read(&[SCHEMA.into()])?);
        let inputs = match self.entrant.kind {
            Kind::Nothing => Vec::new(),
            Kind::Recording => vec![self.record(&app, &directory)?],
            _ => vec![std::path::absolute(SCHEMA)?],
        };
        let ((start, (rate, failing)), history) = scorer.watch(|java_options| {
            let search = Search {
                app: &app,
                inputs: &inputs,
                seconds: self.seconds,
                seed: self.seed,
                java_options,
                directory: &directory,
            };
            timed(&app, || match self.entrant.kind {
                Kind::BlackBoxPeer => self.black_box_peer(&search, &routes),
                Kind::WhiteBoxPeer => self.white_box_peer(&search),
                _ => self.tapfuzz(&search),
            })
        })?;
        let mut outcome = Outcome {
            app: self.subject.name.clone(),
            entrant: self.entrant.name.clone(),
            seed: self.seed,
            lines: 0,
            branches: 0,
            curve: Vec::new(),
            calls_a_second: rate.map(|rate| rate.round() as u32),
            failing: (failing.iter())
                // An app may name a route with a last slash that its schema leaves out.
                .filter_map(|line| {
                    routes
                        .find(line)
                        .or(routes.find(line.trim_end_matches('/')))
                })
                .map(str::to_owned)
                .collect::<BTreeSet<_>>(),
        };
        let marks = MARKS.into_iter().filter(|&mark| mark < self.seconds);
        for mark in marks.chain([self.seconds]) {
            let moment = start + Duration::from_secs(mark.into());
            let score = scorer.score(&history, moment, &directory, &["sources".into()])?;
            (outcome.lines, outcome.branches) = (score.lines.total, score.branches.total);
            let point = [mark, score.lines.covered, score.branches.covered];
            outcome.curve.push(point);
        }
        Ok(outcome)
    }

    fn app(&self) -> Result<App> {
        let java = self.subject.java(&self.args.material).into();
        let arguments = self.subject.arguments.split_whitespace().map(Into::into);
        Ok(App {
            target: format!("http://127.0.0.1:8080{}", self.subject.base).parse()?,
            command: [java].into_iter().chain(arguments).collect(),
        })
    }

    fn record(&self, app: &App, directory: &Path) -> Result<PathBuf> {
        let file = directory.join("session.har");
        let _app = app.start("", &directory.join("recorded-app.log"))?;
        let recorder = Recorder::start(&self.args.tapfuzz, app, &file)?;
        let script = self
            .args
            .plan
            .join("../sessions")
            .join(&self.subject.session);
        let mut command = Command::new(&script);
        command.arg(recorder.target.origin().ascii_serialization());
        let log = directory.join("session.log");
        let status = Process::start(&mut command, &log)?.wait(START_LIMIT)?;
        let has_passed = status.is_some_and(|status| status.success());
        ensure!(has_passed, "the session failed; see {}", log.display());
        Ok(file)
    }

    fn tapfuzz(&self, search: &Search) -> Result<Tally> {
        let config = search.directory.join("tapfuzz.toml");
        fs::write(&config, &self.entrant.config)?;
        let mut flags = vec!["--config".into(), config.into()];
        flags.extend(self.entrant.flags.iter().map(Into::into));
        if Path::new(AUTH).exists() {
            flags.extend(["--auth".into(), AUTH.into()]);
        }
        let effort = self.args.tapfuzz.run(search, &flags)?;
        let digest: Value = serde_json::from_slice(&fs::read(search.out().join("digest.json"))?)?;
        let operations = digest["operations"].as_array().into_iter().flatten();
        let failing = operations.filter(|operation| operation["fails_by_calls"] == true);
        let names = failing.filter_map(|operation| operation["name"].as_str());
        Ok((effort.rate, names.map(str::to_owned).collect()))
    }

    fn script(&self) -> PathBuf {
        self.args.plan.join(format!("{}.sh", self.entrant.name))
    }

    fn black_box_peer(&self, search: &Search, routes: &Routes) -> Result<Tally> {
        let file = search.directory.join("traffic.har");
        let recorder = Recorder::start(&self.args.tapfuzz, search.app, &file)?;
        let peer = Peer {
            name: self.entrant.name.clone(),
            script: r#"exec "$@""#.into(),
            arguments: vec![self.script().into(), self.subject.header.clone().into()],
        };
        peer.run(search, &recorder.target)?;
        drop(recorder);
        let score = Score::of(&file, routes)?;
        ensure!(score.calls > 0, "no call came; see {:?}", search.log());
        let failing = score.faults.iter().filter_map(|f| f.strip_prefix("500 "));
        Ok((Some(score.rate()), failing.map(str::to_owned).collect()))
    }

    fn white_box_peer(&self, search: &Search) -> Result<Tally> {
        fs::create_dir_all(search.out())?;
        let mut command = search.command(Command::new(self.script()), &search.app.target);
        command.arg(&search.app.command[0]).arg(search.java_options);
        let limit = Duration::from_secs(self.seconds.into()) + 2 * START_LIMIT;
        Process::start(&mut command, &search.log())?.wait(limit)?;
        let failing = fs::read_to_string(search.out().join("500.txt"))
            .with_context(|| format!("the peer did not finish; see {:?}", search.log()))?;
        let failing = failing.lines().map(str::to_owned).collect();
        Ok((search.effort()?.rate, failing))
    }
}

/// Also gives the moment at which the app first answered, from which every entrant's time counts.
fn timed<T>(app: &App, run: impl FnOnce() -> Result<T>) -> Result<(Instant, T)> {
    let (start, is_over) = (OnceLock::new(), AtomicBool::new(false));
    let result = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                if app.answers() {
                    return start.set(Instant::now()).unwrap_or_default();
                }
                thread::sleep(POLL);
            }
        });
        let result = run();
        is_over.store(true, Ordering::Relaxed);
        result
    })?;
    Ok((*start.get().context("the app never answered")?, result))
}
