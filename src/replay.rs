//! `tapfuzz replay`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tapfuzz_report::{headline, load};
use tapfuzz_search::execution::{Budget, Runner};
use tapfuzz_search::{Executor, Standing, Verdict, replay};
use tapfuzz_traffic::printable;

use crate::config::Config;
use crate::display::{log, print, warn};
use crate::fuzz::{failure, put_back};
use crate::reach;

/// Run saved findings again, and tell which faults are still there
#[derive(clap::Args)]
pub struct Args {
    /// The output directory of a run, a directory of findings, or one finding
    #[arg(value_name = "DIR|FILE")]
    path: PathBuf,
    #[command(flatten)]
    reach: reach::Args,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let reach = args.reach.placed()?;
    let target = reach.target()?;
    let runs = load(&args.path)?;
    let Some(first) = runs.first() else {
        print("no findings to replay\n")?;
        return Ok(0);
    };
    if reach.starts_app() {
        log("starting the app");
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let mut setup = reach.setup(config, scratch.path().join("app.log"))?;
    if let Some(mocks) = &mut setup.mocks {
        let findings = runs.iter().flat_map(|run| &run.findings);
        mocks.usual = findings
            .flat_map(|(_, f)| f.usual_replies.fields().to_vec())
            .collect();
    }
    let mut runner =
        Runner::start(setup, first.login.clone(), Budget::default()).map_err(failure)?;
    log(&format!("replaying against {target}"));

    let (mut reproduced, mut total, mut doubt) = (0, 0, None);
    for run in &runs {
        runner.use_login(&run.login).map_err(failure)?;
        let findings: Vec<_> = run.findings.iter().map(|(_, finding)| finding).collect();
        let history = |life| {
            run.history(life).inspect(|_| {
                log("not every finding shows alone; repeating the run's earlier writes")
            })
        };
        let verdicts = replay(&findings, history, &mut runner).map_err(failure)?;
        warn(runner.take_notices());
        doubt = doubt.or(runner
            .login_failure()
            .map(|cause| format!("the login failed ({})", printable(cause))));
        for (finding, verdict) in findings.into_iter().zip(verdicts) {
            let (word, remark) = match &verdict {
                Verdict::Reproduced | Verdict::ReproducedAfter(0) => ("reproduced", String::new()),
                Verdict::ReproducedAfter(count) => {
                    ("reproduced", format!(" (after {count} earlier tests)"))
                }
                Verdict::Gone(now) if finding.standing == Standing::Flaky => (
                    "gone",
                    format!(" (it now {}, but it was flaky)", printable(now)),
                ),
                Verdict::Gone(now) => {
                    let lacks_history =
                        finding.moment.after > 0 && run.history(finding.moment.life).is_none();
                    let caveat = if lacks_history {
                        "; without its run's corpus, it met none of the earlier writes"
                    } else {
                        ""
                    };
                    ("gone", format!(" (it now {}{caveat})", printable(now)))
                }
                Verdict::TurnedAway(status) => {
                    doubt.get_or_insert(format!(
                        "a call was turned away with {status} (check its credentials)"
                    ));
                    ("unknown", format!(" (it was turned away with {status})"))
                }
                Verdict::Untried(reason) => {
                    doubt.get_or_insert("a test no longer runs as it did".into());
                    ("unknown", format!(" ({})", printable(reason)))
                }
                Verdict::Withheld(reason) => {
                    doubt.get_or_insert("a call was not sent".into());
                    ("not sent", format!(" ({reason})"))
                }
            };
            total += 1;
            reproduced += usize::from(matches!(
                verdict,
                Verdict::Reproduced | Verdict::ReproducedAfter(_)
            ));
            print(&format!("{word:<10}  {}{remark}\n", headline(finding)))?;
        }
    }
    print(&format!("{reproduced} of {total} findings reproduced\n"))?;
    put_back(&mut runner)?;
    if let Some(doubt) = doubt {
        ensure!(reproduced > 0, "{doubt}, so the faults may still be there");
    }
    Ok(u8::from(reproduced > 0))
}
