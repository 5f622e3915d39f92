//! The budget of a run, and how much of it is spent.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Shares of the run's time: how far past it findings may be checked, how much of it they may take
/// from the search as it goes, and how much at its end.
const OVERTIME: f64 = 0.07;
const CHECKING: f64 = 0.3;
const RESERVE: f64 = 0.2;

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
    /// Since when findings are being checked, and how long that has taken before.
    checking: Option<Instant>,
    checked: Duration,
    /// The search ends this much early.
    reserved: Duration,
}

impl Meter {
    pub fn start(budget: Budget) -> Meter {
        Meter {
            budget,
            started: Instant::now(),
            calls: Cell::new(0),
            checking: None,
            checked: Duration::ZERO,
            reserved: Duration::ZERO,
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
        if self.checking.is_some() {
            return self.deadline().is_none_or(|end| Instant::now() < end);
        }
        most.is_none_or(|most| self.calls() + calls <= most)
            && time.is_none_or(|time| self.elapsed() + self.reserved < time)
    }

    /// Counts this many calls, if there is room for them.
    pub fn take(&self, calls: u64) -> bool {
        let has_room = self.has_room(calls);
        if has_room && self.checking.is_none() {
            self.calls.set(self.calls() + calls);
        }
        has_room
    }

    pub fn set_checking(&mut self, is_on: bool) {
        let since = std::mem::replace(&mut self.checking, is_on.then(Instant::now));
        self.checked += since.map(|since| since.elapsed()).unwrap_or_default();
    }

    /// When even the checking of findings has to be over.
    pub fn deadline(&self) -> Option<Instant> {
        Some(self.started + self.budget.time?.mul_f64(1.0 + OVERTIME))
    }

    /// Whether the checking of findings may take this much longer.
    pub fn affords(&self, wait: Duration) -> bool {
        self.budget.time.is_none_or(|time| {
            let now = self.checking.map(|since| since.elapsed());
            let spent = self.checked + now.unwrap_or_default() + wait;
            let is_over = self.elapsed() + self.reserved >= time;
            self.elapsed() + wait < time.mul_f64(1.0 + OVERTIME)
                && (is_over || spent < time.mul_f64(CHECKING))
        })
    }

    pub fn reserve(&mut self, restart: Duration, restarts: u32) {
        let time = self.budget.time.unwrap_or_default();
        if restart < time.mul_f64(RESERVE + OVERTIME) {
            let lacking = (restart * restarts).saturating_sub(time.mul_f64(OVERTIME));
            self.reserved = lacking.min(time.mul_f64(RESERVE));
        }
    }
}
