//! `tapfuzz record`.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tapfuzz_proxy::{Existing, Recorder, Recording, Redact};
use tapfuzz_traffic::{HostFilter, har};
use url::Url;

use crate::config::Config;
use crate::serve::{self, log};

/// Record HTTP and HTTPS traffic into a HAR file, as a proxy
#[derive(clap::Args)]
pub struct Args {
    /// Write the recording here
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Stand in front of this server, so that clients need no proxy setting
    #[arg(long, value_name = "URL", value_parser = upstream)]
    upstream: Option<Box<Url>>,
    /// Record only these hosts, and pass the others on untouched
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    #[command(flatten)]
    serve: serve::Args,
    /// Swap credentials for stand-ins before writing, as `tapfuzz redact` does
    #[arg(long)]
    redact: bool,
    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
    /// Be the [`Mender`] of FILE
    #[arg(long, hide = true)]
    mender: bool,
    /// Run this with proxy and certificate settings in place, and stop when it ends
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    if args.mender {
        return Mender::run(&args.output);
    }
    let hosts = HostFilter::new(&args.host)?;
    let (forced, when) = match args.command.is_empty() {
        true => (Existing::Replace, Redact::AtOnce),
        false => (Existing::ReplaceAtFinish, Redact::AtFinish),
    };
    let existing = if args.force { forced } else { Existing::Refuse };
    let port = args.serve.bind(args.command)?;
    let shown = args.output.display();
    let mut doing = format!("recording to {shown} as a proxy");
    if let Some(url) = &args.upstream {
        let host = url.host_str().unwrap_or_default();
        let number = url.port_or_known_default().unwrap_or_default();
        ensure!(
            !port.listener.is(host, number),
            "--upstream {url} is where we listen; pick another port with --listen"
        );
        doing = format!("recording to {shown} in front of {host}:{number}");
    }

    let mut recording = Recording::create(&args.output, existing, log())?;
    if args.redact {
        recording = recording.redacting(config.redact.redactor(), when);
    }
    let recording = Arc::new(recording);
    let _mender = Mender::start(&recording.file())?;
    let sink = recording.clone();
    let keep = move |exchange| sink.add(&exchange);
    let reverse = args.upstream.map(|url| *url);
    let recorder = Recorder::new(port.upstream.clone(), reverse, config.limits, keep);
    let outcome = port.serve(&doing, hosts, Arc::new(recorder));

    // A server has no other end than SIGINT or SIGTERM.
    let is_useful = matches!(outcome, Ok(0 | 130 | 143)) && !recording.is_empty();
    if recording.is_staged() && !is_useful {
        recording.abandon();
        log().line(&format!("{shown} is left as it was"));
        return outcome;
    }
    if outcome.is_err() {
        // The command never ran, and an empty file would only stand in the next try's way.
        std::fs::remove_file(recording.file()).ok();
        return outcome;
    }
    let count = recording.finish()?;
    let noun = if count == 1 { "exchange" } else { "exchanges" };
    log().line(&format!("{count} {noun} in {shown}"));
    outcome
}

fn upstream(text: &str) -> Result<Box<Url>> {
    let url = Url::parse(text).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("expected a URL such as http://localhost:8080")?;
    ensure!(
        url.query().is_none() && url.username().is_empty() && url.password().is_none(),
        "it may have a path, but no query or user name"
    );
    Ok(url.into())
}

/// A second process that waits for our end. SIGKILL can stop a write half way, and then the mender
/// takes the half entry out of the file.
pub struct Mender(Child);

impl Mender {
    pub fn start(file: &Path) -> Result<Mender> {
        let mut output = OsString::from("--output=");
        output.push(file);
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["record", "--mender", "--config=/dev/null"]);
        // In a group of its own, it outlives a signal to ours.
        command.arg(output).process_group(0);
        command.stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.spawn().context("cannot start a second process")?;
        Ok(Mender(child))
    }

    fn run(file: &Path) -> Result<u8> {
        io::copy(&mut io::stdin(), &mut io::sink())?;
        har::mend(file)?;
        Ok(0)
    }
}

impl Drop for Mender {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.0.wait().ok();
    }
}
