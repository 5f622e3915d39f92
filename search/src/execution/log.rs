//! The app's output. An app that logs a stack trace for each call writes gigabytes, so only the
//! latest part is kept.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tapfuzz_traffic::create_private;

/// At this size the log moves to a second file, in place of the one before.
const LARGEST: usize = 32 << 20;
const TAIL_LINES: usize = 12;
const TAIL_WIDTH: usize = 240;

pub(super) struct Log {
    path: PathBuf,
    sink: Option<Arc<Mutex<Sink>>>,
}

struct Sink {
    file: File,
    size: usize,
}

impl Log {
    pub fn new(path: &Path) -> Log {
        Log {
            path: path.to_owned(),
            sink: None,
        }
    }

    /// A pipe into the log, for one start of the app.
    pub fn open(&mut self) -> Result<PipeWriter> {
        let sink = match &self.sink {
            Some(sink) => sink,
            None => {
                let file = create_private(&self.path)
                    .with_context(|| format!("cannot write {}", self.path.display()))?;
                self.sink
                    .insert(Arc::new(Mutex::new(Sink { file, size: 0 })))
            }
        };
        let (sink, path) = (sink.clone(), self.path.clone());
        let (mut reader, writer) = io::pipe()?;
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                // A log that cannot be written must not block the app.
                let _ = sink
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .write(&path, &buffer[..count]);
                if count < buffer.len() / 16 {
                    // Letting lines gather spares the app and us a context switch for each.
                    std::thread::sleep(Duration::from_millis(2));
                }
            }
        });
        Ok(writer)
    }

    /// The last lines, without stack frames, as the end of an error message.
    pub fn tail(&self) -> String {
        // The last words may still be in the pipe.
        std::thread::sleep(Duration::from_millis(100));
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let is_noise = |line: &str| {
            ["at ", "... ", "Picked up JAVA_TOOL_OPTIONS"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let lines = text
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty() && !is_noise(line.trim_start()));
        let shown = |line: &str| {
            line.chars()
                .filter(|c| !c.is_control())
                .take(TAIL_WIDTH)
                .collect::<String>()
        };
        let mut tail: Vec<_> = lines
            .take(TAIL_LINES)
            .map(|line| format!("\n  | {}", shown(line)))
            .collect();
        tail.reverse();
        match tail.is_empty() {
            true => "; it printed nothing".into(),
            false => format!("; its output ends:{}", tail.concat()),
        }
    }
}

impl Sink {
    fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        if self.size > LARGEST {
            std::fs::rename(path, path.with_added_extension("1"))?;
            *self = Sink {
                file: create_private(path)?,
                size: 0,
            };
        }
        self.size += bytes.len();
        self.file.write_all(bytes)
    }
}
