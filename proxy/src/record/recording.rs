//! The file into which exchanges are recorded.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tapfuzz_infer::redact::{Redactor, Transcript};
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

/// When redacted exchanges are written.
#[derive(Clone, Copy, PartialEq)]
pub enum Redact {
    /// As they come. The file is written anew when a value in it turns out to be a secret.
    AtOnce,
    /// At [`Recording::finish`], when every secret is known.
    AtFinish,
}

/// A HAR file that its owner alone can read, and that is valid after every exchange.
pub struct Recording {
    path: PathBuf,
    log: Log,
    /// Locked before `state`.
    redaction: Option<(Mutex<Transcript>, Redact)>,
    state: Mutex<State>,
}

struct State {
    writer: Writer,
    /// The file that we write while the old one stays.
    staged: Option<TempPath>,
    received: u64,
    written: u64,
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
            received: 0,
            written: 0,
            failure: None,
        });
        Ok(Recording {
            path,
            log,
            redaction: None,
            state,
        })
    }

    /// Redacts each exchange before it is written or logged.
    pub fn redacting(mut self, redactor: Redactor, when: Redact) -> Recording {
        self.redaction = Some((Mutex::new(Transcript::new(redactor)), when));
        self
    }

    /// The file that is being written.
    pub fn file(&self) -> PathBuf {
        self.lock().staged.as_deref().unwrap_or(&self.path).into()
    }

    /// Writes an exchange, and its line. A failure is logged, and comes back from `finish`.
    pub fn add(&self, exchange: &Exchange) {
        let Some((transcript, when)) = &self.redaction else {
            self.log.line(&line(exchange, exchange.elapsed));
            return self.append(exchange);
        };
        let mut transcript = transcript.lock().unwrap_or_else(PoisonError::into_inner);
        let (redacted, is_stale) = transcript.push(exchange);
        self.log.line(&line(&redacted, exchange.elapsed));
        if *when == Redact::AtOnce && !is_stale {
            return self.append(&redacted);
        }
        self.lock().received += 1;
        if *when == Redact::AtOnce {
            self.rewrite(&transcript);
        }
    }

    fn append(&self, exchange: &Exchange) {
        let entry = Encoded::new(exchange);
        let mut state = self.lock();
        state.received += 1;
        match state.writer.append(&entry) {
            Ok(()) => state.written += 1,
            Err(error) => self.fail(&mut state, error),
        }
    }

    fn rewrite(&self, transcript: &Transcript) {
        let file = self.file();
        let written = start_beside(&file).and_then(|(mut writer, new)| {
            let mut entries = transcript.redacted();
            entries.try_for_each(|exchange| writer.append(&Encoded::new(&exchange)))?;
            new.persist(&file)?;
            Ok(writer)
        });
        let mut state = self.lock();
        match written {
            Ok(writer) => (state.writer, state.written) = (writer, state.received),
            Err(error) => {
                // What the file holds is no longer fit to share.
                state.writer.clear().ok();
                state.written = 0;
                self.fail(&mut state, error);
            }
        }
    }

    fn fail(&self, state: &mut State, error: io::Error) {
        if state.failure.is_none() {
            self.log.line(&format!(
                "warning: cannot write {}: {error}; exchanges are being lost",
                self.path.display()
            ));
        }
        state.failure = Some(error);
    }

    /// Whether no exchange came.
    pub fn is_empty(&self) -> bool {
        self.lock().received == 0
    }

    /// Whether an old file still stands, which only [`Recording::finish`] would replace.
    pub fn is_staged(&self) -> bool {
        self.lock().staged.is_some()
    }

    /// Puts the file in place, and gives its number of entries.
    pub fn finish(&self) -> Result<u64> {
        if let Some((transcript, when)) = &self.redaction
            && (*when == Redact::AtFinish || self.lock().failure.is_some())
        {
            self.rewrite(&transcript.lock().unwrap_or_else(PoisonError::into_inner));
        }
        let mut state = self.lock();
        let (shown, staged) = (self.path.display(), state.staged.take());
        let lost = state.received - state.written;
        if let Some(error) = state.failure.take().filter(|_| lost > 0) {
            let outcome = match staged {
                Some(_) => "the old file is left as it was".into(),
                None => format!("{} are in it and {lost} are lost", state.written),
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
    std::fs::create_dir_all(&folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => ErrorKind::NotADirectory.into(),
        _ => error,
    })?;
    let mut names = tempfile::Builder::new();
    let file = names.prefix(".tapfuzz-").suffix(".har").tempfile_in(folder);
    // The message would name the temporary file, which the user has never heard of.
    let (file, name) = file.map_err(|error| error.kind())?.into_parts();
    Ok((Writer::new(file)?, name))
}

/// `elapsed` comes apart, as redaction takes it out of the exchange.
fn line(exchange: &Exchange, elapsed: Duration) -> String {
    let (method, url) = (&exchange.request.method, shown_url(&exchange.request.url));
    let millis = elapsed.as_millis();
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
