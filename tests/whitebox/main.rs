//! The agent and the solver together, on apps whose checks chance does not pass.

mod cases;
mod stacks;
// The other tests of `fuzz` use the rest of it.
#[allow(dead_code)]
#[path = "../fuzzing/support.rs"]
mod support;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// With this set, each search is made with ten seeds and the whole budget.
const THOROUGH: &str = "TAPFUZZ_TEST_THOROUGH";

const QUICK_CALLS: u32 = 600;

/// These tests are about what a search reaches, so its findings are not worth a restart.
const UNCONFIRMED: &str = "[fuzz]\noff = ['confirmation']";

fn is_thorough() -> bool {
    std::env::var_os(THOROUGH).is_some()
}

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

/// The jar of a Maven project under `fixtures/`, built once, with this JDK if one is given.
fn jar(name: &str, jdk: Option<&Path>) -> String {
    static BUILT: LazyLock<Mutex<HashMap<String, Arc<OnceLock<()>>>>> =
        LazyLock::new(Mutex::default);
    let once = BUILT
        .lock()
        .unwrap()
        .entry(name.into())
        .or_default()
        .clone();
    once.get_or_init(|| {
        let mut maven = Command::new("mvn");
        maven.args([
            "--batch-mode",
            "--quiet",
            "-Dmaven.test.skip=true",
            "package",
        ]);
        maven.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1");
        maven.envs(jdk.map(|home| ("JAVA_HOME", home)));
        let output = maven.current_dir(fixture(name)).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    });
    fixture(name).join("target/app.jar").display().to_string()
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
