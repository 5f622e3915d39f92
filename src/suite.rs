//! The end of `fuzz`: trying the tests of its suite, and writing them.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use tapfuzz_infer::Api;
use tapfuzz_report::{Launch, Store};
use tapfuzz_search::execution::Runner;
use tapfuzz_search::{Executor, Stop, Summary};
use tapfuzz_traffic::printable;

use crate::config::Config;
use crate::display::log;

/// Gives a line on what was written. The findings stand without a suite, so its failure is a warning.
pub fn write(
    api: &Api,
    summary: &mut Summary,
    runner: &mut Runner,
    store: &mut Store,
    launch: Launch,
    config: &Config,
) -> Option<String> {
    if matches!(summary.stop, Stop::Interrupted) {
        log("no tests are written after an interrupt; a short run with --resume writes them");
    }
    if !matches!(summary.stop, Stop::Spent) || summary.progress.successes == 0 {
        return None;
    }
    let starts_app = !launch.command.is_empty();
    let attempt = || -> Result<String> {
        let suite = std::mem::take(&mut summary.plan).rehearse(api, runner)?;
        let directory = store.suite_directory();
        let launch = locate(launch, &directory, config)?;
        let written = store.add_suite(api, &suite, &launch, &runner.secrets())?;
        if suite.is_cut_short {
            log(
                "warning: the time ran out while the generated tests were tried, so some assert \
                 less or are skipped against a running app; give a longer --time",
            );
        }
        if written.withheld > 0 {
            let count = written.withheld;
            log(&format!(
                "warning: {count} tests are not written, as they would show a credential"
            ));
        }
        let mut line = format!(
            "{} ({} in Java, {} of them for faults; {} for Hurl",
            directory.display(),
            written.tests,
            written.faults,
            written.hurl_files
        );
        if let lines @ 1.. = summary.progress.lines.0 {
            let kept = lines.saturating_sub(suite.lost_lines);
            line += &format!("; seen to cover {kept} of the run's {lines} lines");
        }
        if starts_app && !suite.has_met_new_app {
            line += "; the run was too short to try them on a restarted app";
        }
        Ok(line + ")")
    };
    let warn = |error| {
        log(&printable(&format!(
            "warning: no tests are written: {error:#}"
        )))
    };
    attempt().map_err(warn).ok()
}

/// Adds where things are, as seen from the suite's directory.
fn locate(mut launch: Launch, suite: &Path, config: &Config) -> Result<Launch> {
    let here = std::env::current_dir()?.canonicalize()?;
    let out = suite.parent().unwrap_or(suite).canonicalize()?;
    launch.directory = match out.strip_prefix(&here) {
        Ok(way) => (0..=way.components().count())
            .map(|_| Component::ParentDir)
            .collect(),
        Err(_) => here,
    };
    let own = std::env::current_exe()?;
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut named = std::env::split_paths(&folders).map(|folder| folder.join("tapfuzz"));
    let found = named.find_map(|file| file.canonicalize().ok());
    launch.program = match found == own.canonicalize().ok() {
        true => PathBuf::from("tapfuzz"),
        false => own,
    };
    launch.resets = config.fuzz.reset.is_some();
    if !config.file.as_os_str().is_empty() {
        let flag = ["--config".into(), config.file.clone().into()];
        launch.options.extend(flag);
    }
    Ok(launch)
}
