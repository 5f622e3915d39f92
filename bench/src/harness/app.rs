//! The app under test.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use url::Url;

use super::process::{POLL, Process};
use super::session;

pub const START_LIMIT: Duration = Duration::from_secs(180);

#[derive(Clone, clap::Args)]
pub struct App {
    /// Where the app answers once started
    #[arg(long, value_name = "URL")]
    pub target: Url,
    /// The command that starts the app
    #[arg(last = true, required = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

impl App {
    /// A copy whose target is on another port, as is each `{port}` in its command.
    pub fn on_port(&self, port: u16) -> App {
        let mut app = self.clone();
        app.target.set_port(Some(port)).ok();
        for word in &mut app.command {
            if let Some(text) = word.to_str() {
                *word = text.replace("{port}", &port.to_string()).into();
            }
        }
        app
    }

    /// Whether the target gives any HTTP answer.
    pub fn answers(&self) -> bool {
        session::client().get(self.target.as_str()).call().is_ok()
    }

    /// Starts the app with `java_options` added, and waits until it gives any HTTP answer.
    pub fn start(&self, java_options: &str, log: &Path) -> Result<Process> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        add_java_options(&mut command, java_options);
        let mut app = Process::start(&mut command, log)?;

        let start = Instant::now();
        let (target, log) = (self.target.as_str(), log.display());
        while !self.answers() {
            if let Some(status) = app.ended()? {
                bail!("the app ended ({status}) before it answered at {target}; see {log}");
            }
            ensure!(
                start.elapsed() < START_LIMIT,
                "the app did not answer at {target} within {START_LIMIT:?}; see {log}"
            );
            sleep(POLL);
        }
        Ok(app)
    }
}

/// Gives `options` to every JVM that `command` starts.
pub fn add_java_options(command: &mut Command, options: &str) {
    const VARIABLE: &str = "JAVA_TOOL_OPTIONS";
    let mut all = env::var_os(VARIABLE).unwrap_or_default();
    all.push(format!(" {options}"));
    command.env(VARIABLE, all);
}
