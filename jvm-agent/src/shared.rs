//! The file that a JVM and we both map, or our copy of it. Its writer is `Shared.java`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use anyhow::{Result, ensure};
use memmap2::{MmapOptions, MmapRaw};

/// The call number between calls, when the JVM records nothing.
pub const IDLE: u64 = 0;
pub const START_UP: u64 = 1;
pub const RECORD_SIZE: usize = 32;

const CALL: usize = 0;
const LOGGED_CALL: usize = 64;
const RECORD_COUNT: usize = 72;
const OPEN_REQUESTS: usize = 76;
pub const JOURNAL_LENGTH: usize = 80;
const HAS_SERVED: usize = 84;
const DATABASE_WRITES: usize = 128;

pub const REGION: usize = 32 << 20;
const RECORDS: usize = 4096;
pub const TEXTS: usize = RECORDS + REGION;
pub const JOURNAL: usize = TEXTS + REGION;
pub const SIZE: usize = JOURNAL + REGION;

/// The JVM may write at any time, so we hand out copies and never a reference.
pub struct Shared(Arc<MmapRaw>);

/// Tells any thread how far the log of one call has got.
pub struct Bookmark {
    shared: Shared,
    call: u64,
}

impl Bookmark {
    pub fn position(&self) -> usize {
        match self.shared.has_logged(self.call) {
            true => self.shared.int(RECORD_COUNT),
            false => 0,
        }
    }
}

impl Shared {
    pub fn open(path: &Path) -> Result<Shared> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?;
        ensure!(map.len() == SIZE, "it has the wrong size");
        Ok(Shared(Arc::new(map)))
    }

    /// For a file that is out of our reach.
    pub fn mirror() -> Result<Shared> {
        let map = MmapOptions::new().len(SIZE).map_anon()?;
        Ok(Shared(Arc::new(map.into())))
    }

    /// Takes in the parts of the file that `Mirror.java` has sent. None if one is too long.
    pub fn reflect(
        &self,
        [header, records, texts]: [&[u8]; 3],
        from: usize,
        journal: &[u8],
    ) -> Option<()> {
        let regions = [
            (0..RECORDS, header),
            (RECORDS..TEXTS, records),
            (TEXTS..JOURNAL, texts),
            (JOURNAL.saturating_add(from)..SIZE, journal),
        ];
        for (region, bytes) in regions.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if bytes.len() > region.len() {
                return None;
            }
            // SAFETY: the bytes fit in the mapping, of which no reference is ever handed out.
            unsafe {
                let start = self.0.as_mut_ptr().add(region.start);
                start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        }
        Some(())
    }

    pub fn journal_length(&self) -> usize {
        self.int(JOURNAL_LENGTH)
    }

    pub fn bookmark(&self, call: u64) -> Bookmark {
        let shared = Shared(self.0.clone());
        Bookmark { shared, call }
    }

    pub fn set_call(&self, call: u64) {
        self.long(CALL).store(call.to_le(), Ordering::SeqCst);
    }

    pub fn has_served(&self) -> bool {
        self.int(HAS_SERVED) != 0
    }

    pub fn database_writes(&self) -> usize {
        self.int(DATABASE_WRITES)
    }

    /// Whether a request that began in this call is still being handled.
    pub fn is_busy(&self, call: u64) -> bool {
        self.has_logged(call) && self.int(OPEN_REQUESTS) != 0
    }

    pub fn records(&self, call: u64) -> Vec<u8> {
        if !self.has_logged(call) {
            return Vec::new();
        }
        self.copy(RECORDS, 0, self.int(RECORD_COUNT) * RECORD_SIZE)
    }

    /// The text behind an operand, which holds its offset and its length.
    pub fn text(&self, operand: u64) -> String {
        let length = usize::from(operand as u16);
        utf16(&self.copy(TEXTS, (operand >> 32) as usize, 2 * length))
    }

    pub fn journal_from(&self, start: usize) -> Vec<u8> {
        let length = self.journal_length().saturating_sub(start);
        self.copy(JOURNAL, start, length)
    }

    fn has_logged(&self, call: u64) -> bool {
        u64::from_le(self.long(LOGGED_CALL).load(Ordering::Acquire)) == call
    }

    fn long(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the header's offsets are aligned, and inside a mapping that lives as long as self.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().add(offset).cast()) }
    }

    fn int(&self, offset: usize) -> usize {
        // SAFETY: as in `long`.
        let word = unsafe { AtomicU32::from_ptr(self.0.as_mut_ptr().add(offset).cast()) };
        u32::from_le(word.load(Ordering::Acquire)) as usize
    }

    /// Bytes of a region, or none if they would pass its end.
    fn copy(&self, region: usize, start: usize, length: usize) -> Vec<u8> {
        if start.saturating_add(length) > REGION {
            return Vec::new();
        }
        let mut bytes = vec![0; length];
        // SAFETY: the range lies in a region, and `open` checked that all regions are mapped.
        unsafe {
            let source = self.0.as_ptr().add(region + start);
            source.copy_to_nonoverlapping(bytes.as_mut_ptr(), length);
        }
        bytes
    }
}

/// Java's characters as a string.
pub fn utf16(bytes: &[u8]) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
    char::decode_utf16(units)
        .map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}
