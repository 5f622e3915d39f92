//! `tapfuzz infer`.

use std::path::PathBuf;

use anyhow::Result;
use tapfuzz_infer::{Api, read_recordings};
use tapfuzz_report::printable;
use tapfuzz_traffic::HostFilter;

use crate::config::Config;
use crate::display::print;
use crate::table::table;

/// Show the API that recordings reveal
#[derive(clap::Args)]
pub struct Args {
    /// HAR files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only the hosts that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// How to show the API
    #[arg(long, value_enum, default_value = "table")]
    format: Output,
}

#[derive(Clone, clap::ValueEnum)]
enum Output {
    Table,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let apis = read(&args.files, &args.host, config)?;
    let text = match args.format {
        Output::Table => table(&apis),
    };
    print(&text)?;
    Ok(0)
}

/// The API of each origin that the files hold and the globs pick.
pub fn read(files: &[PathBuf], hosts: &[String], config: &Config) -> Result<Vec<Api>> {
    let mut warn = |warning: String| eprintln!("warning: {}", printable(&warning));
    read_recordings(files, &HostFilter::new(hosts)?, &config.limits, &mut warn)
}
