//! The app's command as a process tree that cannot outlive us.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::log::Log;
use super::outbound::Outbound;

const MARK: &str = "TAPFUZZ_RUN";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

pub(super) struct Process {
    child: Child,
    reaper: Child,
}

impl Process {
    pub fn start(
        command: &[OsString],
        java_options: Option<String>,
        outbound: Option<&Outbound>,
        log: &mut Log,
    ) -> Result<Process> {
        let (program, arguments) = command.split_first().context("the command is empty")?;
        let mark = format!("{:032x}", rand::random::<u128>());
        // Groups of their own keep the terminal's Ctrl-C from both, so that we end them in order.
        let mut reaper = Command::new("/bin/sh")
            .args([
                "-c",
                include_str!("reaper.sh"),
                "tapfuzz-reaper",
                &format!("{MARK}={mark}"),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;

        let output = log.open()?;
        let mut app = Command::new(program);
        app.args(arguments).env(MARK, mark).process_group(0);
        app.stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        if let Some(outbound) = outbound {
            outbound.set_variables(&mut app);
        }
        // This takes the place of any proxy settings, which a JVM under the agent does not need.
        if let Some(ours) = java_options {
            let mut all = std::env::var_os(JAVA_OPTIONS).unwrap_or_default();
            all.push(format!(" {ours}"));
            app.env(JAVA_OPTIONS, all);
        }
        let child = app
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        if let Some(input) = &mut reaper.stdin {
            writeln!(input, "{}", child.id())?;
        }
        Ok(Process { child, reaper })
    }

    /// How the command ended, if it does so within `patience`.
    pub fn end(&mut self, patience: Duration) -> Option<String> {
        let deadline = Instant::now() + patience;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                status => return status.ok().flatten().map(describe),
            }
        }
    }

    /// Whether a JVM is among the processes of the command's group. Only Linux tells.
    pub fn runs_jvm(&self) -> bool {
        let group = self.child.id().to_string();
        let mut processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.any(|entry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            // After the name come the state, the parent and the group.
            stat.split_once(" (java) ")
                .is_some_and(|(_, rest)| rest.split(' ').nth(2) == Some(&group))
        })
    }
}

/// Whether a command names the Java launcher or a build tool that runs it.
pub(super) fn names_jvm(command: &[OsString]) -> bool {
    let program = command.first().and_then(|word| Path::new(word).file_name());
    program.is_some_and(|name| {
        ["java", "mvn", "mvnw", "gradle", "gradlew"]
            .iter()
            .any(|own| name == *own)
    })
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with code {code}"),
        (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.reaper.stdin.take());
        if self.end(Duration::from_secs(10)).is_none() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        let _ = self.reaper.wait();
    }
}
