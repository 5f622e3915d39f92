//! How far one client has come through the recording.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

use super::call::Call;

const MOST_ALIASES: usize = 10_000;

#[derive(Default)]
pub struct Progress {
    served: Mutex<HashSet<usize>>,
    /// From an id that the client made up in this run to the one that it made up when recorded.
    aliases: Mutex<IndexMap<String, String>>,
}

impl Progress {
    /// The first of `entries` that has not been served, or else the last. There must be one.
    pub fn next(&self, entries: &[usize]) -> usize {
        let mut served = lock(&self.served);
        let fresh = entries.iter().find(|&&entry| served.insert(entry));
        *fresh.unwrap_or(&entries[entries.len() - 1])
    }

    /// How many different entries have been served.
    pub fn served(&self) -> usize {
        lock(&self.served).len()
    }

    pub fn remember(&self, sent: &str, recorded: &str) {
        let mut aliases = lock(&self.aliases);
        make_room(&mut aliases, MOST_ALIASES);
        aliases.insert(sent.to_owned(), recorded.to_owned());
    }

    /// `call` with recorded ids in place of this run's, if it has any.
    pub fn in_recorded_terms(&self, call: &Call) -> Option<Call> {
        let aliases = lock(&self.aliases);
        let mut texts = call
            .path
            .split('/')
            .chain(call.fields.iter().map(|field| &*field.text));
        texts.find(|text| aliases.contains_key(*text))?;
        let recorded = |text: &str| aliases.get(text).map_or(text, |alias| alias).to_owned();
        let mut call = call.clone();
        call.path = call
            .path
            .split('/')
            .map(recorded)
            .collect::<Vec<_>>()
            .join("/");
        for field in &mut call.fields {
            field.text = recorded(&field.text);
        }
        Some(call)
    }
}

/// Forgets the older half of a map that is full.
pub fn make_room<K: Hash + Eq, V>(map: &mut IndexMap<K, V>, most: usize) {
    if map.len() >= most {
        map.drain(..most / 2);
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
