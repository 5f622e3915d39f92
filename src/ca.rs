//! `tapfuzz ca`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tapfuzz_proxy::Ca;

use crate::config::Config;

/// Print the certificate that clients must trust to use HTTPS through the proxy
///
/// It is created on first use, and kept in TAPFUZZ_HOME or else in your data directory.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Config) -> Result<u8> {
    std::io::stdout().write_all(open()?.certificate_pem().as_bytes())?;
    Ok(0)
}

/// Our directory among the user's files.
pub fn home() -> Option<PathBuf> {
    let chosen = std::env::var_os("TAPFUZZ_HOME").filter(|home| !home.is_empty());
    let usual = || Some(dirs::data_dir()?.join("tapfuzz"));
    chosen.map(PathBuf::from).or_else(usual)
}

/// The user's certificate authority.
pub fn open() -> Result<Ca> {
    Ca::open(&home().context("you have no home directory; set TAPFUZZ_HOME")?)
}
