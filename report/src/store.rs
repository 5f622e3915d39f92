//! The output directory of a run, written as the run goes.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use tapfuzz_infer::{Api, Call};
use tapfuzz_search::execution::Scope;
use tapfuzz_search::suite::Suite;
use tapfuzz_search::{Earlier, Finding, Progress, Summary, Test};

use crate::digest::{Digest, Figures};
use crate::entry::Scribe;
use crate::{
    CORPUS, Credentials, Directory, Entry, FINDINGS, Launch, VERSION, Written, corpus, credentials,
    history, suite,
};

pub struct Store {
    directory: Directory,
    scribe: Scribe,
    history: Option<history::Writer>,
    corpus: corpus::Writer,
    entries: Vec<Entry>,
    started: Instant,
    timeline: Vec<(f64, Figures)>,
    /// Where the results of an earlier run have gone.
    pub aside: Option<PathBuf>,
}

pub(crate) fn version_line() -> String {
    format!("{{\"version\":{VERSION}}}\n")
}

impl Directory {
    /// Starts with what is `resumed` alone. For `sign`, see [`tapfuzz_search::execution::Runner::signer`].
    pub fn begin(
        self,
        api: &Api,
        target: &Scope,
        resumed: &Earlier,
        sign: impl Fn(&Call) -> Call + 'static,
    ) -> Result<Store> {
        let credentials = Credentials::of(api);
        let mut store = Store {
            scribe: Scribe {
                target: target.clone(),
                login: api
                    .login
                    .iter()
                    .map(|call| credentials.hide(call))
                    .collect(),
                credentials,
                secrets: Vec::new(),
                sign: Box::new(sign),
                baseline: self.baseline.clone(),
            },
            corpus: corpus::Writer::new(&self.root, api),
            started: Instant::now(),
            timeline: Vec::new(),
            directory: self,
            history: None,
            entries: Vec::new(),
            aside: None,
        };
        store.writing(|store| {
            store.aside = store.directory.clear()?;
            let file = store.path(CORPUS).join(credentials::FILE);
            store.scribe.credentials.save(&file)?;
            store.corpus.replace(&resumed.tests)?;
            store.corpus.replace_findings(resumed.findings.clone())
        })?;
        Ok(store)
    }
}

impl Store {
    fn path(&self, name: &str) -> PathBuf {
        self.directory.root.join(name)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How many findings make the run fail.
    pub fn failures(&self) -> usize {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.is_failure).count()
    }

    pub fn has_baseline(&self) -> bool {
        self.scribe.baseline.is_some()
    }

    pub fn page(&self) -> PathBuf {
        self.directory.page()
    }

    pub fn add_to_corpus(&mut self, test: &Test) -> Result<()> {
        self.writing(|store| store.corpus.add(test))
    }

    pub fn note_progress(&mut self, now: &Progress) {
        let now = Figures::from(now);
        let figures = |p: &Figures| (p.lines.0, p.branches.0, p.operations.0);
        if self
            .timeline
            .last()
            .is_none_or(|(_, last)| figures(last) != figures(&now))
        {
            self.timeline
                .push((self.started.elapsed().as_secs_f64(), now));
        }
    }

    pub fn add_to_history(&mut self, life: u32, test: &Test) -> Result<()> {
        self.writing(|store| {
            if let Some(ended) = store.history.take_if(|writer| writer.life != life) {
                ended.close()?;
            }
            let corpus = store.path(CORPUS);
            match &mut store.history {
                Some(writer) => writer.add(test),
                empty => empty
                    .insert(history::Writer::create(&corpus, life)?)
                    .add(test),
            }
        })
    }

    /// Keeps the history so far, since a finding may need it.
    pub fn keep_history(&mut self) -> Result<()> {
        self.writing(|store| store.history.as_mut().map_or(Ok(()), history::Writer::keep))
    }

    /// Saves a finding, with these `secrets` hidden too. Gives it back if its number is new.
    pub fn add_finding(
        &mut self,
        number: usize,
        finding: &Finding,
        secrets: &[String],
    ) -> Result<Option<&Entry>> {
        self.scribe.secrets.extend_from_slice(secrets);
        self.scribe.secrets.sort();
        self.scribe.secrets.dedup();
        self.keep_history()?;
        let is_new = number >= self.entries.len();
        self.writing(|store| {
            // Two findings may have swapped their numbered ids, which the end of the run mends.
            let mut finding = finding.clone();
            let is_taken = |id: &str| {
                let mut others = store.entries.iter().enumerate();
                others.any(|(other, entry)| other != number && entry.finding.id() == id)
            };
            if is_taken(finding.id()) {
                finding.ids[0] += &format!("-0{number}");
            }
            let entry = store.scribe.save(&finding, &store.path(FINDINGS))?;
            match store.entries.get_mut(number) {
                Some(old) if old.file == entry.file => *old = entry,
                Some(old) => std::mem::replace(old, entry).remove()?,
                None => store.entries.push(entry),
            }
            Ok(())
        })?;
        Ok(self.entries.last().filter(|_| is_new))
    }

    /// Saves the findings in their last form, the tests that cover all that was covered, and the reports.
    pub fn finish(&mut self, api: &Api, summary: &Summary, secrets: &[String]) -> Result<()> {
        self.scribe.secrets.extend_from_slice(secrets);
        self.writing(|store| {
            (store.history.take()).map_or(Ok(()), history::Writer::close)?;
            store.entries.iter().try_for_each(Entry::remove)?;
            let save = |finding| store.scribe.save(finding, &store.path(FINDINGS));
            store.entries = summary.findings.iter().map(save).collect::<Result<_>>()?;
            store.corpus.replace(&summary.corpus)?;
            let suspects = [&summary.findings[..], &summary.unchecked].concat();
            store.corpus.replace_findings(suspects)?;
            let Store {
                scribe,
                entries,
                timeline,
                ..
            } = &*store;
            let digest = Digest::new(
                api,
                summary,
                scribe,
                entries,
                timeline,
                store.started.elapsed(),
            );
            store.directory.write_reports(&digest, entries)
        })
    }

    pub fn suite_directory(&self) -> PathBuf {
        self.path(suite::DIRECTORY)
    }

    /// Writes `tests/`, after [`Store::finish`].
    pub fn add_suite(
        &mut self,
        api: &Api,
        suite: &Suite,
        launch: &Launch,
        secrets: &[String],
    ) -> Result<Written> {
        self.scribe.secrets.extend_from_slice(secrets);
        let mut credentials = self.scribe.credentials.clone();
        let (files, written) = suite::render(
            api,
            suite,
            &self.entries,
            &self.scribe,
            launch,
            &mut credentials,
        )?;
        self.writing(|store| credentials.save(&store.path(CORPUS).join(credentials::FILE)))?;
        suite::write(&self.directory.root, &files)?;
        Ok(written)
    }

    fn writing<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        work(self).with_context(|| format!("cannot write to {}", self.directory.root.display()))
    }
}
