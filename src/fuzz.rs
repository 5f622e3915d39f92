//! `tapfuzz fuzz`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;

use tapfuzz_report::{Directory, headline};
use tapfuzz_search::execution::{Budget, Copies, Runner};
use tapfuzz_search::{Event, Executor, Options, Rules, Shard, Stop, Technique, Wishes, search};
use tapfuzz_traffic::printable;

use crate::config::Config;
use crate::display::{self, Display, log, warn};
use crate::summary::{credentials_hint, opening, results};
use crate::{inputs, reach, suite, third_parties};

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// Search an API for faults, starting from recordings
#[derive(clap::Args)]
pub struct Args {
    /// HAR files, and OpenAPI or OpenRPC schemas as files or URLs [default: the routes of a JVM app]
    #[arg(value_name = "FILE")]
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
    /// Keep this many tests in flight. A black-box run then no longer repeats itself exactly
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Search with this many copies of the app, each on its own {port}. A run then no longer repeats itself exactly
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=64))]
    #[arg(conflicts_with_all = ["jobs", "reset_db", "rate"])]
    copies: u16,
    /// Never call these operations, as in 'DELETE /users/*' or 'admin.*' (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Where the findings, the corpus and the app's log go
    #[arg(long, value_name = "DIR", default_value = "tapfuzz-out")]
    out: PathBuf,
    /// Exit with 1 only for findings that are not in this file, and not flaky
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Carry on from the corpus and findings in DIR, if it has any
    #[arg(long)]
    resume: bool,
    /// Do this share of a search that N runs make side by side, with I from 0; see `merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    reach: reach::Args,
}

/// The `[fuzz]` table, which holds for `replay` too.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub call_timeout: Option<String>,
    pub max_reply: Option<usize>,
    pub reset: Option<String>,
    exclude: Vec<String>,
    freeze: Vec<String>,
    pub off: Vec<Technique>,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    ensure!(
        args.copies == 1 || args.reach.has_free_port(),
        "--copies needs {{port}} in --target and in the command, as in \
         --target http://localhost:{{port}} -- java -jar app.jar --server.port={{port}}"
    );
    let reach = args.reach.placed()?;
    let target = reach.target()?;
    let (mut api, late) =
        inputs::for_target(&args.files, &args.host, target.url(), &reach.trust, config)?;
    let budget = Budget {
        time: args.time.or(args.calls.is_none().then_some(DEFAULT_TIME)),
        calls: args.calls,
    };
    let out = Directory::open(&args.out, args.baseline.as_deref())?;
    let launch = reach.launch();
    let mut setup = reach.setup(config, out.log())?;
    setup.jobs = args.jobs.into();
    let mocks = setup.mocks.as_mut();
    let recorded = mocks.map(|mocks| third_parties::add_session(mocks, &args.files, &api, config));
    let mut options = Options {
        third_parties: recorded.transpose()?.unwrap_or_default(),
        resumed: Default::default(),
        shard: args.shard.unwrap_or_default(),
        seed: args.seed.unwrap_or_else(|| rand::random::<u32>().into()),
        is_remote: target.is_remote(),
        off: config.fuzz.off.clone(),
        agent: config.agent.clone(),
        other_users: setup
            .auth
            .users
            .iter()
            .skip(1)
            .map(|user| user.name.clone())
            .collect(),
    };
    let wishes = Wishes {
        exclude: &[&args.exclude[..], &config.fuzz.exclude].concat(),
        freeze: &config.fuzz.freeze,
        protect: (!options.off.contains(&Technique::Protection)).then(|| setup.auth.identity()),
    };

    ensure!(
        !args.files.is_empty()
            || setup.listening.is_some()
            || !(setup.command.is_empty() || setup.black_box),
        "nothing tells what to call; give a recording or a schema as FILE, \
         or the command of a JVM app after --"
    );
    if !setup.command.is_empty() {
        log(&format!(
            "starting the app; its output goes to {}",
            out.log().display()
        ));
    }
    let copy = |number| -> Result<_> {
        let log = out.log().with_file_name(format!("app-{number}.log"));
        let mut copy = args.reach.placed()?.setup(config, log)?;
        copy.mocks.clone_from(&setup.mocks);
        Ok(copy)
    };
    let copies = (2..=args.copies).map(copy).collect::<Result<_>>()?;
    let copies = Copies::start(copies, &api.login);
    let mut runner = Runner::start(setup, api.login.clone(), budget).map_err(failure)?;
    runner.add_copies(copies).map_err(failure)?;
    late.add_to(&mut api, runner.routes())?;
    ensure!(
        !args.files.is_empty() || !api.operations.is_empty(),
        "the app has no routes that the agent can read; give a recording or a schema as FILE"
    );
    let rules = Rules::new(&mut api, wishes)?;
    runner.follow(&api, &rules);
    let wants_suite = !options.off.contains(&Technique::Suite);
    if wants_suite {
        runner.plan_suite(&api);
    }
    if args.resume {
        options.resumed = out.earlier(&api)?;
        log(&format!(
            "tests to resume from: {}",
            options.resumed.tests.len()
        ));
    }
    let mut store = out.begin(&api, &target, &options.resumed, runner.signer())?;
    if let Some(aside) = &store.aside {
        log(&format!(
            "the earlier run's findings and corpus are now in {}",
            aside.display()
        ));
    }
    warn(runner.take_notices());
    log(&opening(
        &api,
        &rules,
        &target,
        runner.is_white_box(),
        options.seed,
    ));

    let display = Display::start(budget);
    let mut summary = search(&api, &rules, &options, &mut runner, &mut |event| {
        match event {
            Event::Wrote { life, test } => store.add_to_history(life, test)?,
            Event::Ended => store.keep_history()?,
            Event::Kept(test) => store.add_to_corpus(test)?,
            Event::Progress(progress) => {
                store.note_progress(progress);
                display.update(progress);
            }
            Event::Notice(notice) => display.say(&format!("warning: {}", printable(notice))),
            Event::Found(number, finding, secrets) => {
                if let Some(entry) = store.add_finding(number, finding, secrets)? {
                    display.say(&format!("found {}", headline(&entry.finding)));
                }
            }
        }
        Ok(())
    });
    drop(display);
    let (elapsed, login_failure) = (runner.elapsed(), runner.login_failure().map(printable));
    let is_barred = 2 * summary.barred >= summary.progress.operations.1;
    // A call that is turned away says nothing of a fault behind it.
    if login_failure.is_some() || summary.progress.successes == 0 || is_barred {
        summary.unchecked = options.resumed.findings;
    }
    let saved = store.finish(&api, &summary, &runner.secrets());
    let tests = (wants_suite && saved.is_ok())
        .then(|| suite::write(&api, &mut summary, &mut runner, &mut store, launch, config));
    let put_back = put_back(&mut runner);
    display::print(&results(&summary, &store, tests.flatten(), elapsed))?;
    drop(runner);
    put_back?;
    saved?;

    match (summary.stop, store.failures() == 0) {
        (Stop::Failed(error), true) => Err(error),
        (Stop::Failed(error), false) => {
            log(&format!("warning: the run ended early: {error:#}"));
            Ok(1)
        }
        (_, false) => {
            if let Some(failure) = login_failure {
                log(&format!(
                    "warning: the login failed ({failure}), so part of the run had no session"
                ));
            }
            Ok(1)
        }
        (Stop::Interrupted, true) if summary.progress.successes == 0 => {
            Err(failure(Stop::Interrupted))
        }
        _ => match login_failure {
            Some(failure) => bail!(
                "the login failed ({failure}), so the run says little; check that the account exists"
            ),
            None if summary.progress.successes == 0 => bail!(
                "no call succeeded, so the run says nothing; check --target against the statuses above, and {}",
                credentials_hint(&api)
            ),
            None if is_barred => bail!(
                "{} of {} operations refused our credentials, so the run says little; check {}",
                summary.barred,
                summary.progress.operations.1,
                credentials_hint(&api)
            ),
            None if !summary.unchecked.is_empty() => bail!(
                "the run ended before it had tried {} of the earlier findings; the next --resume does",
                summary.unchecked.len()
            ),
            None => Ok(0),
        },
    }
}

/// Ends the run's use of the app's database, and says what there is to say of that.
pub fn put_back(runner: &mut Runner) -> Result<()> {
    let result = runner.put_back();
    warn(runner.take_notices());
    if result? {
        log("the database is back as it was before the run");
    }
    Ok(())
}

/// For a stop that comes before there is anything to show.
pub fn failure(stop: Stop) -> anyhow::Error {
    match stop {
        Stop::Failed(error) => error,
        Stop::Interrupted | Stop::Spent => anyhow!("interrupted"),
    }
}
