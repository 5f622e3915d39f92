//! Keeping the failures that make the app wait from eating a run's time, without reading a clock.

use std::collections::HashMap;

use tapfuzz_traffic::Value;

use super::{Failure, is_failure, name, status};
use crate::{Outcome, Step, Test};

/// One more of each slow failure is allowed whenever the count of calls has doubled from this.
const FIRST_CALLS: u64 = 250;
/// How many more are allowed of one that is only suspected, since a retry may come at once.
const SUSPECTED: u32 = 2;

/// By the kind of failure.
#[derive(Default)]
pub(crate) struct Ration {
    served: HashMap<String, u32>,
    /// The kinds and origins that the app has tried again after, and whether the call then hung.
    slow: HashMap<(String, String), bool>,
}

fn kind(reply: &Value) -> String {
    match Failure::of(reply) {
        Some(failure) => format!("{failure:?}"),
        None => status(reply).unwrap_or_default().to_string(),
    }
}

fn key(name: &str, reply: &Value) -> (String, String) {
    (kind(reply), name::parts(name).1.to_owned())
}

fn stalls(reply: &Value) -> bool {
    Failure::of(reply) == Some(Failure::Timeout)
}

impl Ration {
    pub fn note(&mut self, step: &Step) {
        let has_hung = matches!(step.outcome, Outcome::Hang);
        let failures = step.replies.iter().enumerate();
        let mut failures = failures.filter(|(_, served)| is_failure(&served.reply));
        let Some((index, served)) = failures.next() else {
            return;
        };
        let is_retried = step.replies[index + 1..]
            .iter()
            .any(|later| name::endpoint(&later.name) == name::endpoint(&served.name));
        if has_hung || is_retried || stalls(&served.reply) {
            *self
                .slow
                .entry(key(&served.name, &served.reply))
                .or_default() |= has_hung;
            *self.served.entry(kind(&served.reply)).or_default() += 1;
        }
    }

    /// Whether a test may run, now that this many calls have been made.
    pub fn allows(&self, test: &Test, calls: u64) -> bool {
        let earned = (1 + calls / FIRST_CALLS).ilog2();
        let entries = test.calls.iter().flat_map(super::of);
        let mut failures = entries.filter(|(_, reply)| is_failure(reply));
        failures.all(|(name, reply)| {
            let served = self.served.get(&kind(reply)).copied().unwrap_or_default();
            match self.slow.get(&key(name, reply)) {
                Some(true) => false,
                _ if stalls(reply) => served <= earned,
                Some(false) => served <= earned + SUSPECTED,
                None => true,
            }
        })
    }
}
