//! `tapfuzz mock`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use tapfuzz_infer::redact::{Redactor, is_redacted};
use tapfuzz_proxy::mock::{Matching, Miss, Mock, MockAnswerer, Options, Outcome, RuleSettings};
use tapfuzz_proxy::{Existing, Log, Recorder, Recording, Redact};
use tapfuzz_traffic::{Exchange, HostFilter, Limits, har};

use crate::config::Config;
use crate::record::Mender;
use crate::serve::{self, log};

/// The exit code when the command passed, but a request of its missed.
const MISSED: u8 = 1;

/// Answer requests from recordings, as a proxy and as a plain server
#[derive(clap::Args)]
pub struct Args {
    /// HAR files, plain or zipped
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Mock only these hosts, and let requests for other servers on this machine through
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// Answer a miss from the nearest entry of the same operation
    #[arg(long)]
    nearest: bool,
    /// Send misses to the real host, and record them in a new file or add them to a FILE
    #[arg(long, value_name = "HAR")]
    record_misses: Option<PathBuf>,
    #[command(flatten)]
    serve: serve::Args,
    /// Run this with proxy and certificate settings in place, and stop when it ends
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

/// The `[mock]` table.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    ignore: Vec<String>,
    journal: usize,
    rule: Vec<RuleSettings>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            ignore: Vec::new(),
            journal: 10_000,
            rule: Vec::new(),
        }
    }
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let hosts = HostFilter::new(&args.host)?;
    let exchanges = load(&args, &hosts, &config.limits)?;
    let doing = format!(
        "mocking {}",
        counted(exchanges.len() as u64, "entry", "entries")
    );
    // What is added to a recording that is fit to share has to be fit to share as well.
    let redacts = exchanges
        .iter()
        .any(|exchange| is_redacted(exchange.started));
    let options = Options {
        matching: Matching {
            nearest: args.nearest,
            ignore: config.mock.ignore.clone(),
            redacted: config.redact.fields.clone(),
            secrets: config.redact.values.clone(),
            limits: config.limits,
        },
        rules: config.mock.rule.clone(),
        journal: config.mock.journal,
        forward_misses: args.record_misses.is_some(),
        on_miss: Some(Box::new(log_miss)),
    };
    let mock = Arc::new(Mock::new(exchanges, options)?);
    let has_command = !args.command.is_empty();
    let port = args.serve.bind(args.command)?;
    let answerer = MockAnswerer::new(mock.clone(), config.limits);

    let code = match &args.record_misses {
        None => {
            let answerer = answerer.passing_loopback(hosts, port.upstream.clone());
            port.serve(&doing, HostFilter::default(), Arc::new(answerer))?
        }
        Some(path) => {
            let redactor = redacts.then(|| config.redact.redactor());
            let (recording, before) = open_for_misses(path, &args.files, redactor, &config.limits)?;
            let _mender = Mender::start(&recording.file())?;
            let sink = recording.clone();
            let keep = move |exchange| sink.add(&exchange);
            let recorder = Recorder::new(port.upstream.clone(), None, config.limits, keep);
            let outcome = port.serve(&doing, hosts, Arc::new(answerer.forwarding(recorder)));
            let total = recording.finish()?;
            if total == 0 {
                // An empty file would only stand in the next run's way.
                std::fs::remove_file(path).ok();
            }
            let added = counted(total - before, "miss", "misses");
            log().line(&format!("{added} recorded in {}", path.display()));
            outcome?
        }
    };
    let (requests, misses) = (
        counted(mock.requests(), "request", "requests"),
        mock.misses(),
    );
    log().line(&format!(
        "{requests}, {}",
        counted(misses, "miss", "misses")
    ));
    Ok(if has_command && code == 0 && misses > 0 {
        MISSED
    } else {
        code
    })
}

/// The exchanges that can answer.
fn load(args: &Args, hosts: &HostFilter, limits: &Limits) -> Result<Vec<Exchange>> {
    let warn = |text: String| log().line(&format!("warning: {text}"));
    // The file for misses may be one of the recordings before its first run has made it.
    let is_to_come = |file: &PathBuf| args.record_misses.as_ref() == Some(file) && !file.exists();
    let files: Vec<_> = args
        .files
        .iter()
        .filter(|file| !is_to_come(file))
        .cloned()
        .collect();
    let mut exchanges = Vec::new();
    if files.is_empty() {
        return Ok(exchanges);
    }
    har::read_all(
        &files,
        hosts,
        limits,
        &mut |exchange| exchanges.push(exchange),
        &mut { warn },
    )?;
    exchanges.retain(|exchange| exchange.response.is_some());
    ensure!(
        !exchanges.is_empty() || args.record_misses.is_some(),
        "no request in {} got a response, so there is nothing to answer with",
        files
            .iter()
            .map(|file| file.display().to_string())
            .collect::<Vec<_>>()
            .join(", ")
    );
    let responses = exchanges.iter().flat_map(|exchange| &exchange.response);
    // An event stream has no end but the one that its client makes.
    let cut = responses
        .filter(|response| response.body.truncated)
        .filter(|response| response.headers.media_type().as_deref() != Some("text/event-stream"))
        .count();
    if cut > 0 {
        let cut = counted(cut as u64, "reply was", "replies were");
        warn(format!(
            "{cut} recorded without the whole body; clients get the part that is there"
        ));
    }
    Ok(exchanges)
}

/// A new file, or one of the recordings with the number of entries that it has.
fn open_for_misses(
    path: &Path,
    files: &[PathBuf],
    redactor: Option<Redactor>,
    limits: &Limits,
) -> Result<(Arc<Recording>, u64)> {
    let shown = path.display();
    let refusal = || {
        format!("cannot add to {shown} without losing parts of it; record the misses in a new file")
    };
    let mut existing = Existing::Refuse;
    if let Ok(real) = path.canonicalize() {
        let is_it = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == real);
        ensure!(
            files.iter().any(is_it),
            "{shown} exists; to add to it, name it as one of the recordings too"
        );
        // It is written anew, which would drop the fields that only another exporter knows.
        ensure!(har::is_ours(path)?, refusal());
        existing = Existing::ReplaceAtFinish;
    }
    let mut recording = Recording::create(path, existing, Log::default())?;
    if let Some(redactor) = redactor {
        recording = recording.redacting(redactor, Redact::AtOnce);
    }
    if recording.is_staged() {
        let mut is_whole = true;
        har::read(
            path,
            limits,
            &mut |exchange| recording.add(&exchange),
            &mut |_| is_whole = false,
        )?;
        ensure!(is_whole, refusal());
    }
    let before = recording.finish()?;
    Ok((Arc::new(recording), before))
}

fn log_miss(outcome: Outcome, miss: &Miss) {
    let label = match outcome {
        Outcome::Nearest => "answered from the nearest entry",
        Outcome::Forwarded => "forwarded",
        _ => "miss",
    };
    let log = log();
    format!("{label}: {miss}")
        .lines()
        .for_each(|line| log.line(line));
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
