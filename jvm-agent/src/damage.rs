//! Whatever a JVM writes to us, we read it without a panic.

use std::os::unix::fs::FileExt;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::journal::{Catalog, Journal};
use crate::shared::{JOURNAL, JOURNAL_LENGTH, RECORD_SIZE, SIZE, Shared, TEXTS};
use crate::{link, records};

/// Words that are mostly small, as kinds, lengths and offsets are.
fn noise(rng: &mut StdRng, words: usize) -> Vec<u8> {
    let mut word = |_| match rng.random_range(0..16) {
        0 => rng.random(),
        1 => u32::MAX,
        2..6 => rng.random_range(0..32),
        _ => rng.random_range(0..3),
    };
    (0..words)
        .flat_map(|index| word(index).to_le_bytes())
        .collect()
}

#[test]
fn noise_in_the_shared_file_and_on_the_socket_is_read_or_dropped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(SIZE as u64).unwrap();
    let shared = Shared::open(file.path()).unwrap();
    let put = |at: usize, bytes: &[u8]| file.as_file().write_all_at(bytes, at as u64).unwrap();
    let (mut targets, mut hints, mut frames) = (0, 0, 0);
    for seed in 0..3000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        put(TEXTS, &noise(rng, 32));
        put(JOURNAL, &noise(rng, 64));
        put(JOURNAL_LENGTH, &256_u32.to_le_bytes());
        let (mut journal, mut catalog) = (Journal::default(), Catalog::default());
        journal.catch_up(&shared);
        journal.enter_targets(&mut catalog);
        targets += catalog.targets.len();
        let log = noise(rng, 4 * RECORD_SIZE + 1);
        hints += records::feedback(&log, &journal, &shared).hints.len();
        let (mirror, header) = (Shared::mirror().unwrap(), noise(rng, 33));
        mirror.reflect([&header, &log, &log], 3, &log).unwrap();
        Journal::default().catch_up(&mirror);
        mirror.records(1);
        let frame: Vec<_> = noise(rng, 4).into_iter().rev().collect();
        frames += usize::from(link::pieces(&frame).is_some());
    }
    assert!(
        targets > 10 && hints > 10 && frames > 10,
        "{targets} {hints} {frames}"
    );
}
