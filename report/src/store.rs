//! The output directory of a run, written as the run goes.

use std::fs::{self, DirBuilder, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_infer::{Api, Call};
use tapfuzz_search::{Finding, Test};
use tapfuzz_traffic::create_private;

use crate::saved::SavedFinding;
use crate::{CORPUS, Credentials, FINDINGS, VERSION, credentials, history};

const LOG: &str = "app.log";
const EARLIER: &str = "earlier";

pub struct Store {
    root: PathBuf,
    credentials: Credentials,
    /// With its credentials hidden.
    login: Vec<Call>,
    history: Option<history::Writer>,
    _lock: File,
}

pub(crate) fn version_line() -> String {
    format!("{{\"version\":{VERSION}}}\n")
}

impl Store {
    /// Claims the directory. It leaves an earlier run in place until [`Store::begin`].
    pub fn open(root: &Path) -> Result<Store> {
        let lock = fs::create_dir_all(root).and_then(|()| File::open(root));
        let lock = lock.with_context(|| format!("cannot write to {}", root.display()))?;
        ensure!(
            !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)),
            "another run is writing to {}; give this one its own --out",
            root.display()
        );

        Ok(Store {
            root: root.to_owned(),
            login: Vec::new(),
            credentials: Credentials::default(),
            history: None,
            _lock: lock,
        })
    }

    pub fn log(&self) -> PathBuf {
        self.root.join(LOG)
    }

    /// Starts afresh, and tells where the findings and corpus of an earlier run have gone.
    pub fn begin(&mut self, api: &Api) -> Result<Option<PathBuf>> {
        self.credentials = Credentials::of(api);
        self.login = api
            .login
            .iter()
            .map(|call| self.credentials.hide(call))
            .collect();
        self.writing(|store| {
            let aside = store.set_aside()?;
            fs::create_dir(store.root.join(FINDINGS))?;
            DirBuilder::new()
                .mode(0o700)
                .create(store.root.join(CORPUS))?;
            store
                .credentials
                .save(&store.root.join(CORPUS).join(credentials::FILE))?;
            Ok(aside)
        })
    }

    fn set_aside(&self) -> Result<Option<PathBuf>> {
        let present: Vec<_> = [FINDINGS, CORPUS]
            .into_iter()
            .filter(|name| self.root.join(name).exists())
            .collect();
        if present.is_empty() {
            return Ok(None);
        }
        let mut numbered = (1..).map(|n| self.root.join(EARLIER).join(format!("{n}")));
        let aside = numbered
            .find(|path| !path.exists())
            .context("no free name")?;
        fs::create_dir_all(&aside)?;
        for name in present {
            fs::rename(self.root.join(name), aside.join(name))?;
        }
        Ok(Some(aside))
    }

    pub fn add_to_history(&mut self, life: u32, test: &Test) -> Result<()> {
        self.writing(|store| {
            if let Some(ended) = store.history.take_if(|writer| writer.life != life) {
                ended.close()?;
            }
            match &mut store.history {
                Some(writer) => writer.add(test),
                empty => empty
                    .insert(history::Writer::create(&store.root.join(CORPUS), life)?)
                    .add(test),
            }
        })
    }

    /// Keeps the history so far, since a finding may need it.
    pub fn keep_history(&mut self) -> Result<()> {
        self.writing(|store| store.history.as_mut().map_or(Ok(()), history::Writer::keep))
    }

    /// Saves a finding. Gives it back with its credentials and these `secrets` hidden, and its file.
    pub fn add_finding(
        &mut self,
        finding: &Finding,
        secrets: &[String],
    ) -> Result<(Finding, PathBuf)> {
        let mut hidden = finding.clone();
        if let Some(call) = finding.test.calls.last() {
            let message = hidden
                .exception
                .as_mut()
                .and_then(|exception| exception.message.as_mut());
            let texts = message.into_iter().chain([&mut hidden.detail]);
            self.credentials
                .conceal(&mut hidden.sent, call, secrets, texts);
        }
        hidden.test.calls = finding
            .test
            .calls
            .iter()
            .map(|call| self.credentials.hide(call))
            .collect();
        let path = self.root.join(FINDINGS).join(file_name(finding));
        let saved = SavedFinding {
            version: VERSION,
            finding: hidden,
            login: self.login.clone(),
        };
        self.keep_history()?;
        self.writing(|_| {
            Ok(fs::write(
                &path,
                serde_json::to_string_pretty(&saved)? + "\n",
            )?)
        })?;
        Ok((saved.finding, path))
    }

    /// Saves the tests that between them cover all that the run covered.
    pub fn finish(mut self, corpus: &[Test]) -> Result<()> {
        self.writing(|store| {
            store
                .history
                .take()
                .map_or(Ok(()), history::Writer::close)?;
            let mut file = BufWriter::new(create_private(
                &store.root.join(CORPUS).join("tests.jsonl"),
            )?);
            file.write_all(version_line().as_bytes())?;
            for test in corpus {
                writeln!(file, "{}", serde_json::to_string(test)?)?;
            }
            Ok(file.flush()?)
        })
    }

    fn writing<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        work(self).with_context(|| format!("cannot write to {}", self.root.display()))
    }
}

/// As in `500-post-orders-orderid-1a2b3c4d.json`.
fn file_name(finding: &Finding) -> String {
    let words = finding
        .operation
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(80);
    format!("{}-{name}-{}.json", finding.fault, finding.id())
}
