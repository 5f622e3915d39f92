//! The agent and the solver together, on apps whose checks chance does not pass.

mod cases;
mod injection;
mod stacks;
// The other tests of `fuzz` use the rest of it.
#[allow(dead_code)]
#[path = "../fuzzing/support.rs"]
mod support;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use support::is_thorough;

const QUICK_CALLS: u32 = 600;

/// These tests are about what a search reaches, so its findings are not worth a restart.
const UNCONFIRMED: &str = "[fuzz]\noff = ['confirmation', 'suite']";

/// The budget for all the cases of one app together.
fn calls() -> u32 {
    if is_thorough() { 2000 } else { QUICK_CALLS }
}

fn seeds() -> RangeInclusive<u32> {
    1..=if is_thorough() { 10 } else { 1 }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

/// `java` with options that start it cheaply, and then a jar.
fn java(jdk: Option<&Path>, jar: String) -> Vec<String> {
    let java = jdk.map_or("java".into(), |home| home.join("bin/java"));
    let options = words("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx200m -jar");
    [vec![java.display().to_string()], options, vec![jar]].concat()
}
