//! The budget of a run, and how much of it is spent.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Shares of the run's time: how far past it findings may be checked, how much of it they may take
/// from the search as it goes, and how much at its end.
const OVERTIME: f64 = 0.07;
const CHECKING: f64 = 0.3;
const RESERVE: f64 = 0.2;
/// The same for the suite: how far past it its tests may run, and how much of it they may take.
const SUITE_OVERTIME: f64 = 0.08;
const SUITE: f64 = 0.25;
/// How much of the suite's time a restart may take.
const RESTARTING: f64 = 0.7;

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
    /// How many calls the suite is expected to take, and how long its restart.
    suite: Option<(u32, Duration)>,
    /// Since when the suite's tests are running.
    staged: Option<Instant>,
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
            suite: None,
            staged: None,
        }
    }

    /// Sets the clock back to zero.
    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn calls(&self) -> u64 {
        self.calls.get()
    }

    /// The time for the search and its findings, which is the run's but for the suite's share.
    fn time(&self) -> Option<Duration> {
        let time = self.budget.time?;
        if self.staged.is_some() {
            return Some(time.mul_f64((1.0 + SUITE_OVERTIME) / (1.0 + OVERTIME)));
        }
        let Some((calls, restart)) = self.suite else {
            return Some(time);
        };
        let most = time.mul_f64(SUITE);
        let per_call = self.elapsed().as_secs_f64() / self.calls().max(1) as f64;
        let calling = Duration::from_secs_f64(most.as_secs_f64().min(per_call * f64::from(calls)));
        // An app that has just started is slow for about as long as its start took.
        let restart = (restart < most.mul_f64(RESTARTING)).then(|| restart * 2);
        let need = calling + restart.unwrap_or_default();
        Some(time - need.saturating_sub(time.mul_f64(OVERTIME / 2.0)).min(most))
    }

    pub fn plan_suite(&mut self, calls: u32, restart: Duration) {
        self.suite = Some((calls, restart));
    }

    /// Gives all the time that is left to the suite.
    pub fn open_stage(&mut self) {
        self.staged = Some(Instant::now());
    }

    /// Whether the suite may have a restart. A run with no time limit gives it the same share.
    pub fn affords_suite(&self, restart: Duration) -> bool {
        match self.budget.time {
            Some(_) => self.stage_used(restart) < RESTARTING,
            None => restart < self.elapsed().mul_f64(SUITE),
        }
    }

    /// How much of the suite's time will have gone after this much more.
    pub fn stage_used(&self, wait: Duration) -> f64 {
        self.staged
            .zip(self.deadline())
            .map_or(0.0, |(start, end)| {
                (start.elapsed() + wait).div_duration_f64(end.saturating_duration_since(start))
            })
    }

    /// `wait`, or as much of it as the run has left.
    pub fn within_time(&self, wait: Duration) -> Duration {
        let left = |time: Duration| time.saturating_sub(self.elapsed());
        self.time().map_or(wait, |time| wait.min(left(time)))
    }

    pub fn has_room(&self, calls: u64) -> bool {
        match self.checking {
            Some(_) => self.deadline().is_none_or(|end| Instant::now() < end),
            None => self.search_has_room(calls),
        }
    }

    /// Counts calls that another copy of the app makes for the search, if there is room for them.
    pub fn lend(&self, calls: u64) -> bool {
        let has_room = self.search_has_room(calls);
        self.calls.set(self.calls() + u64::from(has_room) * calls);
        has_room
    }

    pub fn search_has_room(&self, calls: u64) -> bool {
        let (time, most) = (self.time(), self.budget.calls);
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
        Some(self.started + self.time()?.mul_f64(1.0 + OVERTIME))
    }

    /// Whether the checking of findings may take this much longer.
    pub fn affords(&self, wait: Duration) -> bool {
        self.time().is_none_or(|time| {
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
