//! The budget of a run, and how much of it is spent.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The run stops at the first of these that is spent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub time: Option<Duration>,
    pub calls: Option<u64>,
}

pub(super) struct Meter {
    budget: Budget,
    started: Instant,
    calls: Cell<u64>,
}

impl Meter {
    pub fn start(budget: Budget) -> Meter {
        Meter {
            budget,
            started: Instant::now(),
            calls: Cell::new(0),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn calls(&self) -> u64 {
        self.calls.get()
    }

    /// `wait`, or as much of it as the run has left.
    pub fn within_time(&self, wait: Duration) -> Duration {
        let left = |time: Duration| time.saturating_sub(self.elapsed());
        self.budget.time.map_or(wait, |time| wait.min(left(time)))
    }

    pub fn has_room(&self, calls: u64) -> bool {
        let Budget { time, calls: most } = self.budget;
        most.is_none_or(|most| self.calls() + calls <= most)
            && time.is_none_or(|time| self.elapsed() < time)
    }

    /// Counts this many calls, if there is room for them.
    pub fn take(&self, calls: u64) -> bool {
        let has_room = self.has_room(calls);
        self.calls
            .set(self.calls() + if has_room { calls } else { 0 });
        has_room
    }
}
