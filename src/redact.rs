//! `tapfuzz redact`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tapfuzz_infer::redact::Redactor;
use tapfuzz_proxy::{Existing, Log, Recording};
use tapfuzz_traffic::{HostFilter, har};

use crate::config::Config;
use crate::serve::log;

/// Make a recording safe to share, by swapping credentials for stand-ins of the same format
#[derive(clap::Args)]
pub struct Args {
    /// A HAR file, plain or zipped
    file: PathBuf,
    /// Write the redacted recording here
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Keep only these hosts
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// Replace the output if it exists; it may be the input
    #[arg(long)]
    force: bool,
}

/// The `[redact]` table.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Redacted besides credentials.
    pub fields: Vec<String>,
    /// Secrets that no name gives away.
    pub values: Vec<String>,
}

impl Settings {
    pub fn redactor(&self) -> Redactor {
        Redactor::new(&self.fields).knowing(&self.values)
    }
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let (hosts, limits) = (HostFilter::new(&args.host)?, &config.limits);
    ensure!(
        args.file.is_file() || !args.file.exists(),
        "cannot read {}: it is not a regular file",
        args.file.display()
    );
    // A host that is left out may still be the one that shows a value to be a secret.
    let mut redactor = config.redact.redactor();
    let mut warn = |text| log().line(&format!("warning: {text}"));
    har::read(&args.file, limits, &mut |e| redactor.learn(&e), &mut warn)?;

    let existing = match args.force {
        true => Existing::ReplaceAtFinish,
        false => Existing::Refuse,
    };
    let recording = Recording::create(&args.output, existing, Log::default())?;
    let is_new = !recording.is_staged();
    let mut write = |mut exchange| {
        redactor.apply(&mut exchange);
        recording.add(&exchange);
    };
    let outcome = har::read_all(&[args.file], &hosts, limits, &mut write, &mut |_| {});
    let outcome = outcome.and_then(|()| recording.finish());
    if outcome.is_err() && is_new {
        std::fs::remove_file(recording.file()).ok();
    }
    let (entries, values, shown) = (outcome?, redactor.count(), args.output.display());
    log().line(&format!(
        "wrote {shown} (entries: {entries}, values replaced: {values})"
    ));
    Ok(0)
}
