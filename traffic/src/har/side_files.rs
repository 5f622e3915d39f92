//! Bodies that Playwright keeps beside the HAR, in its folder or its zip archive.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use zip::ZipArchive;

use crate::Limits;

pub enum SideFiles<'a> {
    /// The folder of the HAR file at this path.
    Beside(&'a Path),
    /// An archive, and the HAR's folder inside it with its closing slash.
    Archive(&'a mut ZipArchive<BufReader<File>>, &'a str),
}

impl SideFiles<'_> {
    pub fn read(&mut self, name: &str, limits: &Limits) -> Result<Vec<u8>> {
        match self {
            SideFiles::Beside(har) => {
                // Resolving links first keeps a recording from naming any other file of the user's.
                let folder = std::path::absolute(har)?
                    .with_file_name("")
                    .canonicalize()?;
                let path = folder.join(name).canonicalize()?;
                ensure!(path.starts_with(&folder), "it is outside the HAR's folder");
                ensure!(path.is_file(), "it is not a regular file");
                read_bounded(File::open(path)?, limits)
            }
            SideFiles::Archive(archive, folder) => {
                read_bounded(archive.by_name(&format!("{folder}{name}"))?, limits)
            }
        }
    }
}

fn read_bounded(input: impl Read, limits: &Limits) -> Result<Vec<u8>> {
    let (limit, mut bytes) = (limits.decompressed_body, Vec::new());
    let mut bounded = input.take((limit as u64).saturating_add(1));
    bounded.read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        "it is larger than {limit} bytes (limits.decompressed_body)"
    );
    Ok(bytes)
}
