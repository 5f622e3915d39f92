//! Making one output directory of those of several runs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use tapfuzz_search::Finding;

use crate::digest::{self, Digest};
use crate::entry::file_name;
use crate::saved::{SavedFinding, finding_files, parse_versioned};
use crate::{CORPUS, Credentials, Directory, Entry, FINDINGS, corpus, credentials, history};

pub struct Merged {
    pub entries: Vec<Entry>,
    /// How many of those make the job fail.
    pub failures: usize,
    pub page: PathBuf,
}

/// A finding, and where it came from.
struct Found {
    saved: SavedFinding,
    file: PathBuf,
    command: Option<String>,
}

impl Directory {
    /// Fills it from `runs`, which stay as they are.
    pub fn merge(self, runs: &[PathBuf]) -> Result<Merged> {
        let (mut whole, mut found) = (None::<Digest>, Vec::new());
        for run in runs {
            let digest = self.digest_of(run)?;
            // An artifact has no empty folders.
            let folder = Some(run.join(FINDINGS)).filter(|folder| folder.exists());
            for file in folder
                .as_deref()
                .map(finding_files)
                .transpose()?
                .unwrap_or_default()
            {
                let saved: SavedFinding = parse_versioned(&file)?;
                let command = digest.commands.get(saved.finding.id()).cloned();
                add(
                    &mut found,
                    Found {
                        saved,
                        file,
                        command,
                    },
                );
            }
            match &mut whole {
                Some(whole) => whole.add(digest),
                None => whole = Some(digest),
            }
        }
        let mut digest = whole.context("there is no run to merge")?;
        Finding::number(found.iter_mut().map(|one| &mut one.saved.finding));
        // What is private may have been kept out of a CI job's artifacts.
        let corpora: Vec<_> = runs.iter().map(|run| run.join(CORPUS)).collect();
        let tests = corpus::join(&corpora)?;
        let mut files = corpora.iter().map(|corpus| corpus.join(credentials::FILE));
        let secrets = files.find(|file| file.exists());
        let secrets = secrets.as_deref().map(Credentials::load).transpose()?;

        let write = || {
            self.clear()?;
            let corpus = self.root.join(CORPUS);
            secrets.as_ref().map_or(Ok(()), |secrets| {
                secrets.save(&corpus.join(credentials::FILE))
            })?;
            let mut lives = IndexSet::new();
            let entries = found.into_iter().map(|one| self.adopt(one, &mut lives));
            let entries = entries.collect::<Result<Vec<_>>>()?;
            if let Some(tests) = tests {
                // The corpus is private, and has its credentials spelled out.
                let mut findings = Vec::from_iter(entries.iter().map(|one| one.finding.clone()));
                let mut calls = findings.iter_mut().flat_map(|one| &mut one.test.calls);
                if let Some(secrets) = &secrets {
                    calls.try_for_each(|call| secrets.restore(call))?;
                }
                tests.write(&self.root, findings)?;
            }
            let command = |entry: &Entry| Some((entry.finding.id().into(), entry.command.clone()?));
            digest.commands = entries.iter().filter_map(command).collect();
            self.write_reports(&digest, &entries)?;
            anyhow::Ok(entries)
        };
        let entries =
            write().with_context(|| format!("cannot write to {}", self.root.display()))?;
        Ok(Merged {
            failures: entries.iter().filter(|entry| entry.is_failure).count(),
            page: self.page(),
            entries,
        })
    }

    fn digest_of(&self, run: &Path) -> Result<Digest> {
        let whole = run.canonicalize();
        let whole = whole.with_context(|| format!("cannot read {}", run.display()))?;
        ensure!(
            whole != self.root.canonicalize()?,
            "{} is one of the runs; give --out another directory",
            run.display()
        );
        ensure!(
            run.join(digest::FILE).exists(),
            "{} has no {}, so it is not the --out of a run that came to its end",
            run.display(),
            digest::FILE
        );
        parse_versioned(&run.join(digest::FILE))
    }

    /// Copies a finding here, with the history that it may need unless that is among the `lives`.
    fn adopt(&self, mut found: Found, lives: &mut IndexSet<(PathBuf, u32)>) -> Result<Entry> {
        let finding = &mut found.saved.finding;
        let (old, old_life) = (
            found.file.with_file_name("..").join(CORPUS),
            finding.moment.life,
        );
        let (index, is_new) = lives.insert_full((old.clone(), old_life));
        finding.moment.life = index as u32 + 1;
        if is_new {
            history::share(&old, old_life, &self.root.join(CORPUS), finding.moment.life)?;
        }
        let file = self.root.join(FINDINGS).join(file_name(finding));
        fs::write(&file, serde_json::to_string_pretty(&found.saved)? + "\n")?;
        let script = Some(found.file.with_extension("sh")).filter(|script| script.exists());
        let copy =
            |old| fs::copy(old, file.with_extension("sh")).map(|_| file.with_extension("sh"));
        Ok(Entry {
            command: found.command,
            script: script.map(copy).transpose()?,
            ..Entry::new(found.saved.finding, file, self.baseline.as_ref())
        })
    }
}

/// Keeps the better of two findings of one fault.
fn add(all: &mut Vec<Found>, mut new: Found) {
    let is_same = |known: &&mut Found| known.saved.finding.is_same_fault(&new.saved.finding);
    if let Some(known) = all.iter_mut().find(is_same) {
        if new.saved.finding.is_better_than(&known.saved.finding) {
            std::mem::swap(known, &mut new);
        }
        return known.saved.finding.absorb(new.saved.finding);
    }
    all.push(new);
}
