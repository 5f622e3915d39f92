//! Reading saved findings back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tapfuzz_infer::Call;
use tapfuzz_search::{Finding, History};

use crate::{CORPUS, Credentials, FINDINGS, VERSION, credentials, history};

/// One file of `findings/`.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedFinding {
    pub version: u32,
    pub finding: Finding,
    /// The calls that log in before the test.
    pub login: Vec<Call>,
}

/// Findings that log in the same way, ready to run, in the order in which they were found.
pub struct Run {
    pub login: Vec<Call>,
    pub findings: Vec<(PathBuf, Finding)>,
    corpus: PathBuf,
}

impl Run {
    pub fn history(&self, life: u32) -> Option<History<'static>> {
        history::read(&self.corpus, life)
    }
}

/// Reads one finding, a directory of findings, or the output directory that holds one.
pub fn load(path: &Path) -> Result<Vec<Run>> {
    let path = Some(path.join(FINDINGS))
        .filter(|inner| inner.is_dir())
        .unwrap_or_else(|| path.to_owned());
    let unreadable = || format!("cannot read {}", path.display());
    let mut files = vec![path.clone()];
    let mut directory = path.canonicalize().with_context(unreadable)?;
    if path.is_dir() {
        files = finding_files(&path)?;
        ensure!(
            !files.is_empty() || directory.ends_with(FINDINGS),
            "{} holds no findings",
            path.display()
        );
    } else {
        directory.pop();
    }
    let corpus = directory.with_file_name(CORPUS);
    let stored = Some(corpus.join(credentials::FILE)).filter(|file| file.exists());
    let credentials = stored
        .map(|file| Credentials::load(&file))
        .transpose()?
        .unwrap_or_default();

    let mut runs: Vec<Run> = Vec::new();
    for file in files {
        let SavedFinding {
            mut finding,
            mut login,
            ..
        } = parse_versioned(&file)?;
        ensure!(
            !finding.test.calls.is_empty(),
            "{} holds a test with no calls",
            file.display()
        );
        for call in finding.test.calls.iter_mut().chain(&mut login) {
            credentials
                .restore(call)
                .with_context(|| format!("cannot replay {}", file.display()))?;
        }
        match runs.iter_mut().find(|run| run.login == login) {
            Some(run) => run.findings.push((file, finding)),
            None => runs.push(Run {
                login,
                findings: vec![(file, finding)],
                corpus: corpus.clone(),
            }),
        }
    }
    for run in &mut runs {
        run.findings.sort_by_key(|(_, finding)| finding.moment);
    }
    Ok(runs)
}

pub(crate) fn finding_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory);
    let entries = entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.with_context(|| format!("cannot read {}", directory.display()))?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    files.sort();
    Ok(files)
}

pub(crate) fn parse_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || {
        let bytes = fs::read(path)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        check_version(bytes)?;
        anyhow::Ok(serde_json::from_slice(bytes)?)
    };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn check_version(json: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(expecting = "a file that tapfuzz fuzz wrote")]
    struct Header {
        version: Option<u32>,
    }
    let version = serde_json::from_slice::<Header>(json)?.version;
    let version = version.context("it has no version, so tapfuzz fuzz did not write it")?;
    ensure!(
        version == VERSION,
        "it has version {version}, and this tapfuzz reads version {VERSION}"
    );
    Ok(())
}
