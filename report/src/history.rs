//! The tests that may have changed the app's state, kept for the findings that depend on it.
//!
//! Each start of the app has one file of gzipped JSON lines: the version, then a test a line.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tapfuzz_search::{History, Test};
use tapfuzz_traffic::create_private;

use crate::saved::check_version;
use crate::store::version_line;

fn path(corpus: &Path, life: u32) -> PathBuf {
    corpus.join(format!("history-{life}.jsonl.gz"))
}

pub(crate) struct Writer {
    pub life: u32,
    path: PathBuf,
    stream: GzEncoder<File>,
    /// How much of the file a finding needs. The rest is cut off at the end.
    needed: u64,
}

impl Writer {
    pub fn create(corpus: &Path, life: u32) -> Result<Writer> {
        let path = path(corpus, life);
        let mut stream = GzEncoder::new(create_private(&path)?, Compression::fast());
        stream.write_all(version_line().as_bytes())?;
        Ok(Writer {
            life,
            path,
            stream,
            needed: 0,
        })
    }

    pub fn add(&mut self, test: &Test) -> Result<()> {
        let mut line = serde_json::to_vec(test)?;
        line.push(b'\n');
        Ok(self.stream.write_all(&line)?)
    }

    /// Puts all so far on disk for good, as a whole gzip member.
    pub fn keep(&mut self) -> Result<()> {
        let next = GzEncoder::new(self.stream.get_ref().try_clone()?, Compression::fast());
        self.needed = std::mem::replace(&mut self.stream, next)
            .finish()?
            .stream_position()?;
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        let file = self.stream.finish()?;
        match self.needed {
            0 => Ok(std::fs::remove_file(self.path)?),
            needed => Ok(file.set_len(needed)?),
        }
    }
}

/// Gives another corpus the history of one life, under a new number, if there is any.
pub(crate) fn share(from: &Path, life: u32, to: &Path, new_life: u32) -> Result<()> {
    let (old, new) = (path(from, life), path(to, new_life));
    if old.exists() {
        std::io::copy(&mut File::open(old)?, &mut create_private(&new)?)?;
    }
    Ok(())
}

pub(crate) fn read(corpus: &Path, life: u32) -> Option<History<'static>> {
    let path = path(corpus, life);
    let lines = BufReader::new(MultiGzDecoder::new(File::open(&path).ok()?)).lines();
    let tests = lines.enumerate().map(move |(index, line)| {
        let test = line
            .map_err(anyhow::Error::from)
            .and_then(|line| match index {
                0 => check_version(line.as_bytes()).map(|()| None),
                _ => Ok(Some(serde_json::from_str(&line)?)),
            });
        test.with_context(|| format!("cannot read {}, line {}", path.display(), index + 1))
    });
    Some(Box::new(tests.filter_map(Result::transpose)))
}
