//! A HAR file that is whole after every entry.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;

use super::write_entry::{ENTRY_END, write_entry};
use crate::Exchange;

const OPENING: &str = concat!(
    r#"{"log": {"version": "1.2", "creator": {"name": "tapfuzz", "version": ""#,
    env!("CARGO_PKG_VERSION"),
    r#""}, "entries": ["#
);
const CLOSING: &str = "\n]}}\n";

/// Appends entries to a HAR file. Each one is written over the closing brackets, with new ones.
pub struct Writer {
    file: File,
    /// Where the closing brackets start.
    end: u64,
}

/// An exchange as HAR text. Making it is most of the work, and needs no lock on the [`Writer`].
pub struct Encoded(Vec<u8>);

impl Encoded {
    pub fn new(exchange: &Exchange) -> Encoded {
        let response = exchange.response.as_ref();
        let bodies = exchange.request.body.bytes.len() + response.map_or(0, |r| r.body.bytes.len());
        let mut text = Vec::with_capacity(2048 + bodies + bodies / 2);
        text.push(b',');
        write_entry(&mut text, exchange).expect("writing to memory cannot fail");
        text.extend_from_slice(CLOSING.as_bytes());
        Encoded(text)
    }
}

impl Writer {
    /// Starts a HAR with no entries in `file`, which must be empty.
    pub fn new(file: File) -> io::Result<Writer> {
        file.write_all_at([OPENING, CLOSING].concat().as_bytes(), 0)?;
        let end = OPENING.len() as u64;
        Ok(Writer { file, end })
    }

    /// After an error the file is as it was before, and the writer can go on.
    pub fn append(&mut self, entry: &Encoded) -> io::Result<()> {
        let is_first = self.end == OPENING.len() as u64;
        let text = &entry.0[usize::from(is_first)..];
        if let Err(error) = self.file.write_all_at(text, self.end) {
            close_at(&self.file, self.end)?;
            return Err(error);
        }
        self.end += (text.len() - CLOSING.len()) as u64;
        Ok(())
    }

    /// Drops every entry.
    pub fn clear(&mut self) -> io::Result<()> {
        self.end = OPENING.len() as u64;
        close_at(&self.file, self.end)
    }

    /// Waits until the disk has what was written.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

/// Drops the part of an entry that a [`Writer`] leaves when it is killed in the middle of a write.
/// It changes no other kind of file.
pub fn mend(path: &Path) -> io::Result<()> {
    let file = OpenOptions::new().read(true).write(true).open(path)?;
    let length = file.metadata()?.len();
    let read = |from: u64, to: u64| {
        let mut bytes = vec![0; (to - from) as usize];
        file.read_exact_at(&mut bytes, from).map(|()| bytes)
    };
    let first = OPENING.len() as u64;
    if length < first || read(0, first)? != OPENING.as_bytes() {
        return Ok(());
    }
    let mut window = 1 << 16;
    loop {
        let from = length.saturating_sub(window).max(first);
        let tail = read(from, length)?;
        if tail.ends_with(CLOSING.as_bytes()) {
            return Ok(());
        }
        match memmem::rfind(&tail, ENTRY_END.as_bytes()) {
            Some(at) => return close_at(&file, from + (at + ENTRY_END.len()) as u64),
            None if from == first => return close_at(&file, first),
            None => window *= 4,
        }
    }
}

/// Frees space before it writes, so that it works on a full disk.
fn close_at(file: &File, end: u64) -> io::Result<()> {
    file.set_len(end + CLOSING.len() as u64)?;
    file.write_all_at(CLOSING.as_bytes(), end)
}
