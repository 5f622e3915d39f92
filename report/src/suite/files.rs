//! Which files of `tests/` are ours. The user may keep others there, and those are never touched.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Files;
use crate::VERSION;
use crate::saved::parse_versioned;

pub(crate) const DIRECTORY: &str = "tests";
const MANIFEST: &str = ".generated.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    files: Vec<PathBuf>,
}

/// The files that an earlier run has written and that are still there, as paths from `root`.
pub(crate) fn owned(root: &Path) -> Result<Vec<PathBuf>> {
    let manifest = root.join(DIRECTORY).join(MANIFEST);
    if !manifest.exists() {
        return Ok(Vec::new());
    }
    let Manifest { mut files, .. } = parse_versioned(&manifest)?;
    files.retain(|file| file.components().all(|c| matches!(c, Component::Normal(_))));
    files.push(MANIFEST.into());
    let paths = files.iter().map(|file| Path::new(DIRECTORY).join(file));
    Ok(paths.filter(|path| root.join(path).is_file()).collect())
}

pub(crate) fn write(root: &Path, files: &Files) -> Result<()> {
    let directory = root.join(DIRECTORY);
    for name in files.keys() {
        let path = directory.join(name);
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is in the way, and tapfuzz did not write it; move it, or give another --out",
            path.display()
        );
    }
    let manifest = Manifest {
        version: VERSION,
        files: files.keys().map(PathBuf::from).collect(),
    };
    let manifest = serde_json::to_vec_pretty(&manifest)?;
    // It goes first, so that a run which is killed leaves no file that is nobody's.
    let files = files.iter().map(|(name, bytes)| (&**name, bytes));
    for (name, bytes) in [(MANIFEST, &manifest)].into_iter().chain(files) {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&directory))
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
