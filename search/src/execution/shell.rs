//! The user's own short commands.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::client::Client;
use crate::Stop;

const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(1);

/// What `script` prints. `role` names it in errors, since the script may hold a credential.
pub(super) fn run(role: &str, script: &str, client: &Client) -> Result<String, Stop> {
    let output = attempt(script, client).with_context(|| format!("{role} failed"))?;
    output.ok_or(Stop::Interrupted)
}

fn attempt(script: &str, client: &Client) -> Result<Option<String>> {
    // A file, since a pipe would stay open in any server that the script leaves running.
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new("/bin/sh")
        .args(["-c", script])
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .process_group(0)
        .spawn()?;
    let deadline = Instant::now() + TIMEOUT;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if client.is_interrupted() || Instant::now() > deadline {
            killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL)?;
            child.wait()?;
            return match client.is_interrupted() {
                true => Ok(None),
                false => Err(anyhow!("it took over {} s", TIMEOUT.as_secs())),
            };
        }
        client.pause(POLL);
    };
    anyhow::ensure!(status.success(), "it ended with {status}");
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok(Some(String::from_utf8_lossy(&bytes).into()))
}
