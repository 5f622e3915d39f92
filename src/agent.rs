//! `tapfuzz agent`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::Config;

/// Write out the JVM agent's jar
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the jar
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args, _: &Config) -> Result<u8> {
    let jar = tapfuzz_jvm_agent::jar().context(
        "this tapfuzz was built without the JVM agent; build it again with its default features",
    )?;
    std::fs::write(&args.output, jar)
        .with_context(|| format!("cannot write {}", args.output.display()))?;
    Ok(0)
}
