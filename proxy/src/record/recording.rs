//! The file into which exchanges are recorded.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use tapfuzz_traffic::har::{Encoded, Writer};
use tapfuzz_traffic::{Exchange, shown_url};
use tempfile::TempPath;

use crate::Log;

/// What to do about a file that is there already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refuse,
    Replace,
    /// Leave it as it is until [`Recording::finish`].
    ReplaceAtFinish,
}

/// A HAR file that its owner alone can read, and that is valid after every exchange.
pub struct Recording {
    path: PathBuf,
    log: Log,
    state: Mutex<State>,
}

struct State {
    writer: Writer,
    /// The file that we write while the old one stays.
    staged: Option<TempPath>,
    written: u64,
    lost: u64,
    failure: Option<io::Error>,
}

impl Recording {
    /// `log` gets a line for each exchange.
    pub fn create(path: &Path, existing: Existing, log: Log) -> Result<Recording> {
        let shown = path.display();
        let is_there = path.exists();
        ensure!(
            !is_there || path.is_file(),
            "cannot write {shown}: it is not a regular file"
        );
        // Through a link, it is the file at the far end that gets replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let started = start_beside(&path).and_then(|(writer, new)| {
            let staged = match existing {
                Existing::ReplaceAtFinish if is_there => Some(new),
                Existing::Refuse => new.persist_noclobber(&path).map(|()| None)?,
                _ => new.persist(&path).map(|()| None)?,
            };
            Ok((writer, staged))
        });
        let (writer, staged) = match started {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{shown} exists; pass --force to replace it")
            }
            other => other.with_context(|| format!("cannot write {shown}"))?,
        };
        let state = Mutex::new(State {
            writer,
            staged,
            written: 0,
            lost: 0,
            failure: None,
        });
        Ok(Recording { path, log, state })
    }

    /// The file that is being written.
    pub fn file(&self) -> PathBuf {
        self.lock().staged.as_deref().unwrap_or(&self.path).into()
    }

    /// Writes an exchange, and its line. A failure is logged, and comes back from `finish`.
    pub fn add(&self, exchange: &Exchange) {
        self.log.line(&line(exchange));
        let entry = Encoded::new(exchange);
        let mut state = self.lock();
        match state.writer.append(&entry) {
            Ok(()) => state.written += 1,
            Err(error) => {
                if state.lost == 0 {
                    self.log.line(&format!(
                        "warning: cannot write {}: {error}; it keeps what it has, and requests \
                         are still forwarded",
                        self.path.display()
                    ));
                }
                state.lost += 1;
                state.failure = Some(error);
            }
        }
    }

    /// Whether no exchange came.
    pub fn is_empty(&self) -> bool {
        let state = self.lock();
        state.written + state.lost == 0
    }

    /// Whether an old file still stands, which only [`Recording::finish`] would replace.
    pub fn is_staged(&self) -> bool {
        self.lock().staged.is_some()
    }

    /// Puts the file in place, and gives its number of entries.
    pub fn finish(&self) -> Result<u64> {
        let mut state = self.lock();
        let (shown, staged) = (self.path.display(), state.staged.take());
        if let Some(error) = state.failure.take() {
            let outcome = match staged {
                Some(_) => "the old file is left as it was".into(),
                None => format!("{} are in it and {} are lost", state.written, state.lost),
            };
            bail!("cannot write every exchange to {shown}: {error}; {outcome}");
        }
        if let Some(staged) = staged {
            let replaced = state
                .writer
                .sync()
                .and_then(|()| Ok(staged.persist(&self.path)?));
            replaced.with_context(|| format!("cannot replace {shown}"))?;
        }
        Ok(state.written)
    }

    /// Leaves an old file as it was, and drops what was to replace it.
    pub fn abandon(&self) {
        self.lock().staged = None;
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An empty HAR in the folder of `path`, from where it can take that name in one step.
fn start_beside(path: &Path) -> io::Result<(Writer, TempPath)> {
    let folder = std::path::absolute(path)?.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut names = tempfile::Builder::new();
    let file = names.prefix(".tapfuzz-").suffix(".har").tempfile_in(folder);
    // The message would name the temporary file, which the user has never heard of.
    let (file, name) = file.map_err(|error| error.kind())?.into_parts();
    Ok((Writer::new(file)?, name))
}

fn line(exchange: &Exchange) -> String {
    let (method, url) = (&exchange.request.method, shown_url(&exchange.request.url));
    let millis = exchange.elapsed.as_millis();
    let mut line = match &exchange.response {
        None => format!("--- {method} {url}"),
        Some(response) => {
            let (status, body) = (response.status, &response.body);
            let (size, unit) = match exchange.messages.len() {
                0 => (body.bytes.len(), "B"),
                messages => (messages, "messages"),
            };
            let cut = if body.truncated { ", cut short" } else { "" };
            format!("{status} {method} {url} ({size} {unit}{cut}, {millis} ms)")
        }
    };
    if let Some(error) = &exchange.error {
        line.extend([": ", error]);
    }
    line
}
