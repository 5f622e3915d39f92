//! The progress of a search on stderr: one live line on a terminal, plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tapfuzz_search::Progress;
use tapfuzz_search::execution::Budget;
use tapfuzz_traffic::printable;

const LIVE_PERIOD: Duration = Duration::from_millis(200);
const PLAIN_PERIOD: Duration = Duration::from_secs(5);

pub struct Display {
    bar: Option<ProgressBar>,
    progress: Arc<Mutex<Progress>>,
    /// Dropping the sender ends the thread, which keeps the clock going while the app restarts.
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Display {
    pub fn start(budget: Budget) -> Display {
        let style =
            ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        let bar = Some(ProgressBar::new_spinner().with_style(style));
        let bar = bar.filter(|bar| std::io::stderr().is_terminal() && !bar.is_hidden());
        let progress = Arc::<Mutex<Progress>>::default();
        let (stop, stopped) = mpsc::channel();
        let (own_bar, shared, started) = (bar.clone(), progress.clone(), Instant::now());
        let thread = std::thread::spawn(move || {
            let period = if own_bar.is_some() {
                LIVE_PERIOD
            } else {
                PLAIN_PERIOD
            };
            while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                let now = shared
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .clone();
                let line = status(&now, budget, started.elapsed());
                match &own_bar {
                    Some(bar) => bar.set_message(line),
                    None => log(&line),
                }
                own_bar.iter().for_each(ProgressBar::tick);
            }
        });
        Display {
            bar,
            progress,
            ticker: Some((stop, thread)),
        }
    }

    pub fn update(&self, progress: &Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress.clone();
    }

    pub fn say(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| log(line)),
            None => log(line),
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.ticker.take() {
            drop(stop);
            let _ = thread.join();
        }
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// A line on stderr. A terminal that has gone away must not cost the run its results.
pub fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn warn(notices: Vec<String>) {
    for notice in notices {
        log(&format!("warning: {}", printable(&notice)));
    }
}

/// Results on stdout. A reader that has seen enough, as `head` has, is no error.
pub fn print(text: &str) -> std::io::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn status(progress: &Progress, budget: Budget, elapsed: Duration) -> String {
    let time = budget
        .time
        .map(|time| time.saturating_sub(elapsed).as_secs_f64().ceil() as u64);
    let time = time.map(|seconds| format!("{}:{:02} left", seconds / 60, seconds % 60));
    let calls = budget
        .calls
        .map(|calls| format!("{} calls left", calls.saturating_sub(progress.calls)));
    let rate = format!(
        "{:.0} calls/s",
        progress.calls as f64 / elapsed.as_secs_f64()
    );
    let findings = format!("findings {}", progress.findings);
    let parts: Vec<_> = time
        .into_iter()
        .chain(calls)
        .chain([rate, findings, coverage(progress)])
        .collect();
    parts.join(", ")
}

/// Lines and branches in a white-box run, and the operations that have succeeded in any.
pub fn coverage(progress: &Progress) -> String {
    let figures = [
        ("lines", progress.lines),
        ("branches", progress.branches),
        ("operations", progress.operations),
    ];
    let known = figures.into_iter().filter(|(_, (_, all))| *all > 0);
    let parts: Vec<_> = known
        .map(|(name, (covered, all))| format!("{name} {covered}/{all}"))
        .collect();
    parts.join(", ")
}
