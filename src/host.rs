//! `tapfuzz host`.

use std::io::{BufRead, stdin};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use tapfuzz_search::Executor;
use tapfuzz_search::execution::Host;
use tapfuzz_traffic::Value;

use crate::config::Config;
use crate::display::{print, warn};
use crate::fuzz::{failure, put_back};
use crate::reach;

const VERSION: u32 = 1;
/// How often a wait for an order looks for a signal.
const GLANCE: Duration = Duration::from_millis(100);

/// Start the app for the generated tests, which run this by themselves
#[derive(clap::Args)]
pub struct Args {
    /// Where the app's output goes
    #[arg(long, value_name = "FILE")]
    log: PathBuf,
    #[command(flatten)]
    reach: reach::Args,
}

/// One line of the input. Each is answered by one line, which has an `error` if it failed.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    /// The first, with what third parties answer where a call has no reply for them.
    Start {
        version: u32,
        replies: Value,
    },
    Test,
    /// With its `rows` and `replies`.
    Call(Value),
    Done,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let mut setup = args.reach.placed()?.setup(config, args.log)?;
    let interrupt = setup.interrupt.clone();
    let (sender, lines) = mpsc::channel();
    let at_end = interrupt.clone();
    // The end of the input is like a signal, and so ends a wait for the app too.
    std::thread::spawn(move || {
        let mut lines = stdin().lock().lines().map_while(Result::ok);
        let _ = lines.try_for_each(|line| sender.send(line));
        at_end.store(true, Ordering::Relaxed);
    });
    let mut orders = std::iter::from_fn(|| {
        loop {
            match lines.recv_timeout(GLANCE) {
                Ok(line) => {
                    break Some(
                        serde_json::from_str(&line).context("cannot read an order of the tests"),
                    );
                }
                Err(RecvTimeoutError::Timeout) if !interrupt.load(Ordering::Relaxed) => {}
                Err(_) => break None,
            }
        }
    });

    let Some(Order::Start { version, replies }) = orders.next().transpose()? else {
        bail!("the input has no order to start; this command is for the generated tests to run");
    };
    ensure!(
        version == VERSION,
        "the tests speak version {version}, and this tapfuzz speaks version {VERSION}"
    );
    if let Some(mocks) = &mut setup.mocks {
        mocks.usual = replies.fields().to_vec();
    }
    let mut host = Host::start(setup).map_err(failure)?;
    print("{}\n")?;
    for order in orders {
        let answer = order.and_then(|order| obey(&mut host, order));
        warn(host.runner.take_notices());
        let answer = answer.unwrap_or_else(|error| json!({"error": format!("{error:#}")}));
        print(&format!("{answer}\n"))?;
    }
    host.end_call();
    put_back(&mut host.runner)?;
    Ok(0)
}

fn obey(host: &mut Host, order: Order) -> Result<serde_json::Value> {
    match order {
        Order::Start { .. } => bail!("the app has been started already"),
        Order::Test => {
            let credentials = host.begin_test().map_err(failure)?.into_iter();
            let credentials = credentials.map(|(name, value)| (name, value.into()));
            return Ok(json!({"credentials": serde_json::Map::from_iter(credentials)}));
        }
        Order::Call(set_up) => host.begin_call(set_up).map_err(failure)?,
        Order::Done => host.end_call(),
    }
    Ok(json!({}))
}
