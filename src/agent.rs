//! `tapfuzz agent`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tapfuzz_jvm_agent::JIT_OPTIONS;

use crate::config::Config;

/// Write out the JVM agent's jar, for an app that you start yourself
#[derive(clap::Args)]
#[command(after_help = format!("\
Start the app with it, and with a secret in TAPFUZZ_AGENT_TOKEN:
  java -javaagent:FILE=listen=7879 {JIT_OPTIONS} -jar app.jar
Then, with the same secret:
  tapfuzz fuzz --agent 7879 --target URL
In a container, use listen=0.0.0.0:7879 and publish the port on loopback."))]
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
