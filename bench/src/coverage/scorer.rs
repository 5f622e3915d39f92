//! Scoring one run by JaCoCo, at its end and along the way.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use tempfile::TempDir;

use super::classes;
use super::collector::{Collector, History};
use super::jacoco::{Jacoco, Score};

// The options that say which classes count.
#[derive(clap::Args)]
pub struct Counted {
    /// The app's jar, or the directory of its classes
    #[arg(long, value_name = "PATH")]
    classes: PathBuf,
    /// Score only this package, for a jar that has its libraries mixed in
    #[arg(long, value_name = "NAME")]
    package: Vec<String>,
}

impl Counted {
    pub fn scorer<'a>(&self, jacoco: &'a Jacoco) -> Result<Scorer<'a>> {
        Scorer::new(jacoco, &self.classes, &self.package)
    }
}

pub struct Scorer<'a> {
    jacoco: &'a Jacoco,
    classes: TempDir,
    patterns: BTreeSet<String>,
}

impl Scorer<'_> {
    pub fn new<'a>(jacoco: &'a Jacoco, source: &Path, packages: &[String]) -> Result<Scorer<'a>> {
        let classes = tempfile::tempdir()?;
        Ok(Scorer {
            jacoco,
            patterns: classes::gather(source, packages, classes.path())?,
            classes,
        })
    }

    /// `run` gets the option that it has to give to the app's JVMs.
    pub fn watch<T>(&self, run: impl FnOnce(&str) -> Result<T>) -> Result<(T, History)> {
        let collector = Collector::start()?;
        let result = run(&self.jacoco.java_option(&self.patterns, collector.port()))?;
        Ok((result, collector.finish()?))
    }

    /// What was covered by `moment`. JaCoCo's reports go to `directory`.
    pub fn score(
        &self,
        history: &History,
        moment: Instant,
        directory: &Path,
        sources: &[PathBuf],
    ) -> Result<Score> {
        let exec = directory.join("jacoco.exec");
        fs::write(&exec, history.until(moment))?;
        self.jacoco.report(&exec, self.classes.path(), sources)
    }
}
