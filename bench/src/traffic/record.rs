//! `record`: the recorder against mitmdump, both saving every exchange and logging a line for it.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tapfuzz_proxy::{Ca, client_tls};
use tapfuzz_traffic::{Limits, har};

use super::load::{Load, REPLY_BYTES, Until};
use super::origin;
use super::subject::Subject;
use crate::harness::median;
use crate::harness::namespace;

/// Every port is free in our own namespace.
const PROXY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7878);
const WARM_UP: Until = Until::Time(Duration::from_secs(1));
const HEADERS: &str = "User-Agent: bench/1.0\r\nAccept: application/json\r\n\
                       Authorization: Bearer 0123456789abcdef\r\n";

/// Compare the recorder's speed with mitmdump's, and measure its memory
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FILE")]
    mitmdump: PathBuf,
    /// The binary to measure [default: the tapfuzz beside this program]
    #[arg(long, value_name = "FILE")]
    tapfuzz: Option<PathBuf>,
    /// The time for each run
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// How many exchanges are recorded before memory is read; each takes 2.4 KB of disk
    #[arg(long, default_value_t = 1_000_000)]
    exchanges: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Tapfuzz,
    Mitmdump,
}

struct Rig {
    tapfuzz: PathBuf,
    mitmdump: PathBuf,
    directory: PathBuf,
    plain: SocketAddr,
    secure: SocketAddr,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    // The logs stay after a failure, whose message names one.
    let directory = tempfile::tempdir()?.keep();
    let ca = Ca::open(&directory)?;
    fs::write(directory.join("ca.pem"), ca.certificate_pem())?;
    let beside = std::env::current_exe()?.with_file_name("tapfuzz");
    let rig = Rig {
        tapfuzz: args.tapfuzz.unwrap_or(beside),
        mitmdump: args.mitmdump,
        plain: origin::start(None)?,
        secure: origin::start(Some(ca.server_tls("localhost")?))?,
        directory,
    };

    println!("| Scheme | Tool     | Requests/s | CPU µs each | Times mitmdump | By CPU |");
    println!("|--------|----------|-----------:|------------:|---------------:|-------:|");
    let time = Until::Time(Duration::from_secs(args.seconds));
    for (scheme, secure) in [("HTTP", false), ("HTTPS", true)] {
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..args.rounds {
            theirs.push(rig.measure(Tool::Mitmdump, secure, time)?);
            ours.push(rig.measure(Tool::Tapfuzz, secure, time)?);
        }
        let (peer_rate, peer_cpu) = medians(&theirs);
        for (tool, (rate, cpu)) in [("mitmdump", medians(&theirs)), ("tapfuzz", medians(&ours))] {
            let (faster, cheaper) = (rate / peer_rate, peer_cpu / cpu);
            println!(
                "| {scheme:6} | {tool:8} | {rate:10.0} | {cpu:11.0} | {faster:14.1} | {cheaper:6.1} |"
            );
        }
    }
    println!();
    let count = args.exchanges;
    for (scheme, secure) in [("HTTP", false), ("HTTPS", true)] {
        let run = rig.measure(Tool::Tapfuzz, secure, Until::Requests(count))?;
        println!(
            "Peak memory over {count} {scheme} exchanges: {:.1} MB",
            run.memory
        );
    }
    Ok(fs::remove_dir_all(rig.directory)?)
}

struct Run {
    rate: f64,
    cpu_micros: f64,
    memory: f64,
}

fn medians(runs: &[Run]) -> (f64, f64) {
    let median = |figure: fn(&Run) -> f64| median(&Vec::from_iter(runs.iter().map(figure)));
    (median(|run| run.rate), median(|run| run.cpu_micros))
}

impl Rig {
    fn measure(&self, tool: Tool, secure: bool, until: Until) -> Result<Run> {
        let output = self.directory.join("recording");
        let log = self.directory.join("proxy.log");
        let subject = Subject::start(&self.command(tool, &output), PROXY, &log)?;
        let load = self.load(tool, secure)?;
        let warm_up = load.run(WARM_UP)?;
        let before = subject.cpu_time()?;
        let tally = load.run(until)?;
        let run = Run {
            rate: tally.rate(),
            cpu_micros: (subject.cpu_time()? - before).as_micros() as f64 / tally.replies as f64,
            memory: subject.peak_memory()?,
        };
        drop(subject);
        let replies = warm_up.replies + tally.replies;
        let is_whole = match tool {
            Tool::Tapfuzz => whole_entries(&output)? == replies,
            Tool::Mitmdump => fs::metadata(&output)?.len() > (replies * REPLY_BYTES) as u64,
        };
        ensure!(is_whole, "{} lacks exchanges", output.display());
        fs::remove_file(output)?;
        fs::remove_file(log)?;
        Ok(run)
    }

    fn command(&self, tool: Tool, output: &Path) -> Command {
        let (home, roots) = (&self.directory, self.directory.join("ca.pem"));
        let mut command;
        if tool == Tool::Tapfuzz {
            command = Command::new(&self.tapfuzz);
            command.args(["record", "--listen", &PROXY.to_string()]);
            command.arg("--trust").arg(roots).arg("-o").arg(output);
            command.env("TAPFUZZ_HOME", home);
        } else {
            command = Command::new(&self.mitmdump);
            command.args(["--mode", &format!("regular@{PROXY}")]);
            for (name, path) in [
                ("confdir", home),
                ("ssl_verify_upstream_trusted_ca", &roots),
            ] {
                command.args(["--set", &format!("{name}={}", path.display())]);
            }
            command.arg("-w").arg(output);
        }
        command
    }

    fn load(&self, tool: Tool, secure: bool) -> Result<Load> {
        let port = if secure { self.secure } else { self.plain }.port();
        let host = format!("localhost:{port}");
        let (prefix, tunnel) = if secure {
            let root = self.directory.join(match tool {
                Tool::Tapfuzz => "ca.pem",
                Tool::Mitmdump => "mitmproxy-ca-cert.pem",
            });
            let tls = client_tls(&[root])?.into();
            (String::new(), Some(("localhost", port, tls)))
        } else {
            (format!("http://{host}"), None)
        };
        let request = |page| {
            format!("GET {prefix}/items?page={page} HTTP/1.1\r\nHost: {host}\r\n{HEADERS}\r\n")
        };
        Ok(Load {
            address: PROXY,
            requests: (0..100).map(|page| request(page).into()).collect(),
            tunnel,
        })
    }
}

fn whole_entries(path: &Path) -> Result<usize> {
    let mut count = 0;
    let mut tally = |exchange: tapfuzz_traffic::Exchange| {
        let body = exchange.response.unwrap_or_default().body;
        count += usize::from(body.bytes.len() == REPLY_BYTES);
    };
    har::read(path, &Limits::default(), &mut tally, &mut |_| {})?;
    Ok(count)
}
