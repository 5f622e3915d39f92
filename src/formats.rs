//! The user's own formats: `[[formats]]` in `tapfuzz.toml`.

use anyhow::{Context, Result};

use crate::config::Config;

/// Checks the formats and puts them to use. It must run before any recording is read.
pub fn define(config: &Config) -> Result<()> {
    let overlaps = tapfuzz_lattice::define(&config.formats)
        .with_context(|| format!("cannot use [[formats]] of {}", config.file.display()))?;
    for overlap in overlaps {
        eprintln!("note: {overlap}");
    }
    Ok(())
}
