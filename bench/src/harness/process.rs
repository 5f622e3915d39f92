//! Child processes that end, with their own children, when we do.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, Once};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

pub const POLL: Duration = Duration::from_millis(20);
/// Long enough for a fuzzer to stop the app that it started.
const GRACE: Duration = Duration::from_secs(15);

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A process in a group of its own. Dropping it ends the group, and so does a signal to us.
pub struct Process {
    child: Child,
    group: Pid,
}

impl Process {
    /// Starts `command`, adding all that it prints to `log`.
    pub fn start(command: &mut Command, log: &Path) -> Result<Process> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| ctrlc::set_handler(interrupted).expect("the only signal handler"));

        let log = File::options()
            .create(true)
            .append(true)
            .open(log)
            .with_context(|| format!("cannot write {}", log.display()))?;
        command.stdin(Stdio::null()).process_group(0);
        command.stdout(log.try_clone()?).stderr(log);
        let mut groups = GROUPS.lock().unwrap();
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let group = Pid::from_raw(child.id().cast_signed());
        groups.push(group);
        Ok(Process { child, group })
    }

    /// How the process ended, if it has.
    pub fn ended(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// How the process ended, if it does so within `limit`.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.ended()?.is_none() && start.elapsed() < limit {
            sleep(POLL);
        }
        self.ended()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut groups = GROUPS.lock().unwrap();
        end(self.group);
        groups.retain(|&group| group != self.group);
    }
}

fn interrupted() {
    // The lock is held to the end, so that nothing new starts.
    let groups = GROUPS.lock().unwrap();
    groups.iter().rev().copied().for_each(end);
    std::process::exit(130);
}

fn end(group: Pid) {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let start = Instant::now();
        let mut alive = killpg(group, signal).is_ok();
        while alive && start.elapsed() < GRACE {
            sleep(POLL);
            // A leader that nobody has waited for still counts as a member.
            let _ = waitpid(group, Some(WaitPidFlag::WNOHANG));
            alive = killpg(group, None).is_ok();
        }
        if !alive {
            return;
        }
    }
}
