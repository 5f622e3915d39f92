//! `tapfuzz fuzz`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

use tapfuzz_report::{Store, describe, headline, printable};
use tapfuzz_search::execution::{Budget, Runner, Scope};
use tapfuzz_search::{Event, Executor, Finding, Options, Stop, Summary, search};

use crate::config::Config;
use crate::display::{self, Display, log};
use crate::{inputs, reach};

const DEFAULT_TIME: Duration = Duration::from_secs(60);
/// How many operations that never succeeded are listed.
const LISTED: usize = 10;

/// Search an API for faults, starting from recordings
#[derive(clap::Args)]
pub struct Args {
    /// HAR files, and OpenAPI or OpenRPC schemas as files or URLs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only the hosts that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// Stop after this long, as in 90s or 5m [default: 60s, unless --calls is given]
    #[arg(long, value_name = "TIME", value_parser = reach::duration)]
    time: Option<Duration>,
    /// Stop after this many calls
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    calls: Option<u64>,
    /// Make the same choices as an earlier run [default: random, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where the findings, the corpus and the app's log go
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out")]
    out: PathBuf,
    #[command(flatten)]
    reach: reach::Args,
}

/// The `[fuzz]` table, which holds for `replay` too.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub call_timeout: Option<String>,
    /// The most calls a second.
    pub rate: Option<f64>,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let target = args.reach.target()?;
    let (mut api, late) = inputs::for_target(
        &args.files,
        &args.host,
        target.url(),
        &args.reach.trust,
        config,
    )?;
    let budget = Budget {
        time: args.time.or(args.calls.is_none().then_some(DEFAULT_TIME)),
        calls: args.calls,
    };
    let options = Options {
        seed: args.seed.unwrap_or_else(|| rand::random::<u32>().into()),
        is_remote: target.is_remote(),
    };
    let mut store = Store::open(&args.out, &api)?;
    if args.reach.starts_app() {
        log(&format!(
            "starting the app; its output goes to {}",
            store.log().display()
        ));
    }
    let setup = args.reach.setup(config, store.log())?;
    let mut runner = Runner::start_for(setup, &api, budget).map_err(failure)?;
    late.add_to(&mut api)?;
    if let Some(aside) = store.begin()? {
        log(&format!(
            "the earlier run's findings and corpus are now in {}",
            aside.display()
        ));
    }
    for notice in runner.take_notices() {
        log(&format!("warning: {}", printable(&notice)));
    }
    log(&format!(
        "fuzzing {target} {}, seed {}, operations: {} (recorded from {})",
        if runner.is_white_box() {
            "white-box"
        } else {
            "black-box"
        },
        options.seed,
        api.operations.len(),
        api.origin,
    ));

    let display = Display::start(budget);
    let mut findings = Vec::new();
    let summary = search(&api, &options, &mut runner, &mut |event| {
        match event {
            Event::Wrote { life, test } => store.add_to_history(life, test)?,
            Event::Ended => store.keep_history()?,
            Event::Progress(progress) => display.update(progress),
            Event::Notice(notice) => display.say(&format!("warning: {}", printable(notice))),
            Event::Found(finding) => {
                let (hidden, file) = store.add_finding(finding)?;
                display.say(&format!("found {}", headline(&hidden)));
                findings.push((hidden, file));
            }
        }
        Ok(())
    });
    drop(display);
    let (elapsed, login_failure) = (runner.elapsed(), runner.login_failure().map(printable));
    let saved = store.finish(&summary.corpus);
    display::print(&results(&summary, &findings, &target, elapsed))?;
    drop(runner);
    saved?;

    match (summary.stop, findings.is_empty()) {
        (Stop::Failed(error), true) => Err(error),
        (Stop::Failed(error), false) => {
            log(&format!("warning: the run ended early: {error:#}"));
            Ok(1)
        }
        (_, false) => Ok(1),
        (Stop::Interrupted, true) if summary.progress.successes == 0 => {
            Err(failure(Stop::Interrupted))
        }
        _ => match login_failure {
            Some(failure) => bail!(
                "the login failed ({failure}), so the run says little; check that the recorded account exists"
            ),
            None if summary.progress.successes == 0 => bail!(
                "no call succeeded, so the run says nothing; check --target against the statuses above, \
                 and that the recording's credentials still hold"
            ),
            None => Ok(0),
        },
    }
}

/// For a stop that comes before there is anything to show.
pub fn failure(stop: Stop) -> anyhow::Error {
    match stop {
        Stop::Failed(error) => error,
        Stop::Interrupted | Stop::Spent => anyhow!("interrupted"),
    }
}

fn results(
    summary: &Summary,
    findings: &[(Finding, PathBuf)],
    target: &Scope,
    elapsed: Duration,
) -> String {
    let mut text = String::new();
    for (finding, file) in findings {
        let _ = writeln!(text, "{}", headline(finding));
        for line in describe(finding, target) {
            let _ = writeln!(text, "    {line}");
        }
        let _ = writeln!(text, "    saved as {}\n", file.display());
    }
    if !summary.refused.is_empty() {
        let _ = writeln!(
            text,
            "operations that never succeeded: {}",
            summary.refused.len()
        );
        for (operation, status) in summary.refused.iter().take(LISTED) {
            let last = status.map_or("no reply".into(), |status| format!("last status {status}"));
            let _ = writeln!(text, "    {} ({last})", printable(operation));
        }
    }
    let progress = &summary.progress;
    if progress.withheld > 0 {
        let _ = writeln!(
            text,
            "{} calls were not sent, as they could change data that the run did not create",
            progress.withheld
        );
    }
    let (calls, seconds) = (progress.calls - progress.withheld, elapsed.as_secs_f64());
    let interrupted = if matches!(summary.stop, Stop::Interrupted) {
        ", interrupted"
    } else {
        ""
    };
    let _ = writeln!(
        text,
        "{calls} calls in {seconds:.1} s ({:.0} a second){interrupted}",
        calls as f64 / seconds
    );
    let _ = writeln!(text, "covered: {}", display::coverage(progress));
    let _ = match findings.len() {
        0 => writeln!(text, "no findings"),
        1 => writeln!(text, "1 finding; `tapfuzz replay` runs it again"),
        count => writeln!(text, "{count} findings; `tapfuzz replay` runs them again"),
    };
    text
}
