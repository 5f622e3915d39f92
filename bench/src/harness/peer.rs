//! Another fuzzer, given as a shell command.

use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};

use url::Url;

use super::fuzzer::{Effort, Search};
use super::process::{POLL, Process};

#[derive(Clone)]
pub struct Peer {
    pub name: String,
    pub script: String,
    /// They come before the input files.
    pub arguments: Vec<OsString>,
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
            arguments: Vec::new(),
        })
    }
}

impl Peer {
    /// Keeps the app running while the peer sends to `target`, and stops a peer that overstays by a
    /// tenth.
    pub fn run(&self, search: &Search, target: &Url) -> Result<Effort> {
        let app_log = search.directory.join("app.log");
        let start_app = || search.app.start(search.java_options, &app_log);
        let mut app = start_app()?;

        fs::create_dir_all(search.out())?;
        let mut command = search.command(Command::new("sh"), target);
        command.args(["-c", &self.script, &self.name]);
        command.args(&self.arguments).args(search.inputs);
        let mut peer = Process::start(&mut command, &search.log())?;

        let (start, time) = (Instant::now(), Duration::from_secs(search.seconds.into()));
        while start.elapsed() < time + time / 10 {
            if let Some(status) = peer.wait(POLL)? {
                // Fuzzers differ in what their exit codes mean, so the reader has to judge.
                if start.elapsed() < time - time / 10 && search.effort()?.rate.is_none() {
                    let (name, ran, log) = (&self.name, start.elapsed(), search.log());
                    let log = log.display();
                    eprintln!("warning: {name} ended after {ran:.1?} ({status}); see {log}");
                }
                break;
            }
            if let Some(status) = app.ended()? {
                eprintln!("warning: the app ended ({status}); starting it again");
                drop(app);
                // The fuzzer may end it again before we have seen it answer.
                app = start_app().or_else(|_| start_app())?;
            }
        }
        drop(peer);
        search.effort()
    }
}
