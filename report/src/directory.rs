//! The output directory itself: taking it, setting an earlier run aside, and the reports in it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_infer::Api;
use tapfuzz_search::Earlier;

use crate::digest::{self, Digest};
use crate::formats::{FILES, Report};
use crate::sources::Sources;
use crate::{Baseline, CORPUS, Entry, FINDINGS, baseline, corpus, suite};

const LOG: &str = "app.log";
const EARLIER: &str = "earlier";

/// An output directory that is ours, with any earlier run still in place.
pub struct Directory {
    pub(crate) root: PathBuf,
    pub(crate) baseline: Option<Baseline>,
    _lock: File,
}

impl Directory {
    pub fn open(root: &Path, baseline: Option<&Path>) -> Result<Directory> {
        let baseline = baseline.map(Baseline::read).transpose()?;
        let lock = fs::create_dir_all(root).and_then(|()| File::open(root));
        let lock = lock.with_context(|| format!("cannot write to {}", root.display()))?;
        ensure!(
            !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)),
            "another run is writing to {}; give this one its own --out",
            root.display()
        );
        Ok(Directory {
            root: root.to_owned(),
            baseline,
            _lock: lock,
        })
    }

    pub fn log(&self) -> PathBuf {
        self.root.join(LOG)
    }

    /// What an earlier run has left here.
    pub fn earlier(&self, api: &Api) -> Result<Earlier> {
        corpus::read(&self.root, api)
    }

    pub(crate) fn page(&self) -> PathBuf {
        self.root.join(FILES[0].0)
    }

    /// Makes room for a run, and tells where the earlier one has gone.
    pub(crate) fn clear(&self) -> Result<Option<PathBuf>> {
        let aside = self.set_aside()?;
        fs::create_dir(self.root.join(FINDINGS))?;
        DirBuilder::new()
            .mode(0o700)
            .create(self.root.join(CORPUS))?;
        Ok(aside)
    }

    pub(crate) fn write_reports(&self, digest: &Digest, entries: &[Entry]) -> Result<()> {
        let known = self.baseline.clone().unwrap_or_default();
        let findings = entries.iter().map(|entry| &entry.finding);
        fs::write(self.root.join(baseline::FILE), known.with(findings))?;
        let report = Report {
            digest,
            entries,
            has_baseline: self.baseline.is_some(),
            sources: Sources::find(),
        };
        for (name, format) in FILES {
            format(&report).map_or(Ok(()), |text| fs::write(self.root.join(name), text))?;
        }
        Ok(fs::write(
            self.root.join(digest::FILE),
            serde_json::to_vec(digest)?,
        )?)
    }

    fn set_aside(&self) -> Result<Option<PathBuf>> {
        let present: Vec<_> = [FINDINGS, CORPUS, baseline::FILE, digest::FILE]
            .into_iter()
            .chain(FILES.map(|(name, _)| name))
            .map(PathBuf::from)
            .filter(|name| self.root.join(name).exists())
            .chain(suite::owned(&self.root)?)
            .collect();
        if present.is_empty() {
            return Ok(None);
        }
        let mut numbered = (1..).map(|n| self.root.join(EARLIER).join(format!("{n}")));
        let aside = numbered
            .find(|path| !path.exists())
            .context("no free name")?;
        for name in present {
            let folders = name.ancestors().skip(1);
            fs::create_dir_all(aside.join(name.parent().unwrap_or(&name)))?;
            fs::rename(self.root.join(&name), aside.join(&name))?;
            for folder in folders.filter(|folder| folder.parent().is_some()) {
                // It stays if anything is left in it.
                let _ = fs::remove_dir(self.root.join(folder));
            }
        }
        Ok(Some(aside))
    }
}
