//! `tapfuzz completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, display};

/// Print the script that makes a shell complete tapfuzz's commands and flags
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tapfuzz", &mut script);
    display::print(&String::from_utf8(script)?)?;
    Ok(0)
}
