//! Another fuzzer, given as a shell command.

use std::fs;
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};

use crate::harness::fuzzer::{Effort, Search};
use crate::harness::process::{POLL, Process};

#[derive(Clone)]
pub struct Peer {
    pub name: String,
    script: String,
}

impl FromStr for Peer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Peer> {
        let (name, script) = text.split_once('=').context("expected NAME=COMMAND")?;
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        ensure!(
            !name.is_empty() && name.chars().all(is_plain),
            "a peer's name has only letters, digits, '-', '_' and '.'"
        );
        Ok(Peer {
            name: name.to_owned(),
            script: script.to_owned(),
        })
    }
}

impl Peer {
    /// Keeps the app running while the peer does, and stops a peer that overstays by a tenth.
    pub fn run(&self, search: &Search) -> Result<Effort> {
        let app_log = search.directory.join("app.log");
        let start_app = || search.app.start(search.java_options, &app_log);
        let mut app = start_app()?;

        fs::create_dir_all(search.out())?;
        let mut command = Command::new("sh");
        command.args(["-c", &self.script, &self.name]);
        command.args(search.inputs);
        command.env("BENCH_TARGET", search.app.target.as_str());
        command.env("BENCH_SECONDS", search.seconds.to_string());
        command.env("BENCH_SEED", search.seed.to_string());
        command.env("BENCH_OUT", search.out());
        let mut peer = Process::start(&mut command, &search.log())?;

        let (start, time) = (Instant::now(), Duration::from_secs(search.seconds.into()));
        while start.elapsed() < time + time / 10 {
            if let Some(status) = peer.wait(POLL)? {
                // Fuzzers differ in what their exit codes mean, so the reader has to judge.
                if start.elapsed() < time - time / 10 {
                    let (name, ran, log) = (&self.name, start.elapsed(), search.log());
                    let log = log.display();
                    eprintln!("warning: {name} ended after {ran:.1?} ({status}); see {log}");
                }
                break;
            }
            if let Some(status) = app.ended()? {
                eprintln!("warning: the app ended ({status}); starting it again");
                drop(app);
                app = start_app()?;
            }
        }
        drop(peer);
        search.effort()
    }
}
