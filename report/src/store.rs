//! The output directory of a run, written as the run goes.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tapfuzz_infer::{Api, Call};
use tapfuzz_search::execution::Scope;
use tapfuzz_search::suite::Suite;
use tapfuzz_search::{Finding, Progress, Summary, Test};

use crate::entry::Scribe;
use crate::formats::{FILES, Report};
use crate::sources::Sources;
use crate::{
    Baseline, CORPUS, Credentials, Entry, FINDINGS, Launch, VERSION, Written, baseline, corpus,
    credentials, history, suite,
};

const LOG: &str = "app.log";
const EARLIER: &str = "earlier";

/// An output directory that is ours, with any earlier run still in place.
pub struct Directory {
    root: PathBuf,
    baseline: Option<Baseline>,
    _lock: File,
}

pub struct Store {
    directory: Directory,
    scribe: Scribe,
    history: Option<history::Writer>,
    corpus: corpus::Writer,
    entries: Vec<Entry>,
    started: Instant,
    timeline: Vec<(Duration, Progress)>,
    /// Where the results of an earlier run have gone.
    pub aside: Option<PathBuf>,
}

pub(crate) fn version_line() -> String {
    format!("{{\"version\":{VERSION}}}\n")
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

    /// The tests that an earlier run has left here.
    pub fn earlier_tests(&self, api: &Api) -> Result<Vec<Test>> {
        corpus::read(&self.root, api)
    }

    /// Starts with the `resumed` tests alone. For `sign`, see [`tapfuzz_search::execution::Runner::signer`].
    pub fn begin(
        mut self,
        api: &Api,
        target: &Scope,
        resumed: &[Test],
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
                baseline: self.baseline.take(),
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
            store.aside = store.directory.set_aside()?;
            fs::create_dir(store.path(FINDINGS))?;
            DirBuilder::new().mode(0o700).create(store.path(CORPUS))?;
            let file = store.path(CORPUS).join(credentials::FILE);
            store.scribe.credentials.save(&file)?;
            store.corpus.replace(resumed)
        })?;
        Ok(store)
    }

    fn set_aside(&self) -> Result<Option<PathBuf>> {
        let present: Vec<_> = [FINDINGS, CORPUS, baseline::FILE]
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
        entries.filter(|entry| self.scribe.counts(entry)).count()
    }

    pub fn has_baseline(&self) -> bool {
        self.scribe.baseline.is_some()
    }

    pub fn page(&self) -> PathBuf {
        self.path(FILES[0].0)
    }

    pub fn add_to_corpus(&mut self, test: &Test) -> Result<()> {
        self.writing(|store| store.corpus.add(test))
    }

    pub fn note_progress(&mut self, now: &Progress) {
        let figures = |p: &Progress| (p.lines.0, p.branches.0, p.operations.0);
        if self
            .timeline
            .last()
            .is_none_or(|(_, last)| figures(last) != figures(now))
        {
            self.timeline.push((self.started.elapsed(), now.clone()));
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
            let known = store.scribe.baseline.clone().unwrap_or_default();
            let findings = store.entries.iter().map(|entry| &entry.finding);
            fs::write(store.path(baseline::FILE), known.with(findings))?;

            store.corpus.replace(&summary.corpus)?;
            let report = Report {
                api,
                summary,
                entries: &store.entries,
                scribe: &store.scribe,
                timeline: &store.timeline,
                elapsed: store.started.elapsed(),
                sources: Sources::find(),
            };
            for (name, format) in FILES {
                format(&report).map_or(Ok(()), |text| fs::write(store.path(name), text))?;
            }
            Ok(())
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
