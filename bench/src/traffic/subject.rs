//! A server under measurement, and what Linux says that it costs.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::harness::process::Process;

const START_LIMIT: Duration = Duration::from_secs(60);
/// `USER_HZ`, which is the same on every Linux that we run on.
const TICK: Duration = Duration::from_millis(10);

pub struct Subject {
    _process: Process,
    id: u32,
}

impl Subject {
    /// Starts `command`, and waits until `address` takes connections.
    pub fn start(command: &Command, address: SocketAddr, log: &Path) -> Result<Subject> {
        let id_file = log.with_extension("pid");
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"echo $$ > "$0" && exec "$@""#]);
        shell.arg(&id_file).arg(command.get_program());
        shell.args(command.get_args());
        shell.envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let (mut process, start) = (Process::start(&mut shell, log)?, Instant::now());
        while TcpStream::connect(address).is_err() {
            ensure!(
                process.ended()?.is_none() && start.elapsed() < START_LIMIT,
                "{} did not start; see {}",
                command.get_program().display(),
                log.display()
            );
            sleep(Duration::from_millis(1));
        }
        Ok(Subject {
            id: fs::read_to_string(id_file)?.trim().parse()?,
            _process: process,
        })
    }

    /// User and system time of all its threads so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id))?;
        let (_, fields) = stat.rsplit_once(") ").context("no name in /proc's stat")?;
        let times = fields.split(' ').skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * times.sum::<Result<u32, _>>()?)
    }

    /// The most memory that it has had resident, in megabytes.
    pub fn peak_memory(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kibibytes = line.context("no VmHWM in /proc's status")?;
        Ok(kibibytes.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}
