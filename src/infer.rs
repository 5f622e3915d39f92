//! `tapfuzz infer`.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::display::print;
use crate::inputs;
use crate::table::table;

/// Show the API that recordings and schemas describe
#[derive(clap::Args)]
pub struct Args {
    /// HAR files, and OpenAPI or OpenRPC schemas as files or URLs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only the hosts that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// How to show the API
    #[arg(long, value_enum, default_value = "table")]
    format: Output,
    /// Trust this CA certificate too, for a schema's URL (repeatable)
    #[arg(long, value_name = "PEM")]
    trust: Vec<PathBuf>,
}

#[derive(Clone, clap::ValueEnum)]
enum Output {
    Table,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let apis = inputs::read(&args.files, &args.host, &args.trust, config)?;
    let text = match args.format {
        Output::Table => table(&apis),
    };
    print(&text)?;
    Ok(0)
}
