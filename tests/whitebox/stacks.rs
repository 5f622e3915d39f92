//! The same abilities on other frameworks, languages, JDKs and ways to start an app.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use crate::support::{Bench, fixture_jar};
use crate::{UNCONFIRMED, calls, fixture, java, seeds, words};

/// The home of a JDK in `TAPFUZZ_TEST_JDKS` whose version starts so.
fn jdk(version: &str) -> Option<PathBuf> {
    let homes = env::var_os("TAPFUZZ_TEST_JDKS").unwrap_or_default();
    let found = env::split_paths(&homes).find(|home| {
        let release = fs::read_to_string(home.join("release")).unwrap_or_default();
        release.contains(&format!("JAVA_VERSION=\"{version}"))
    });
    if found.is_none() {
        eprintln!("TAPFUZZ_TEST_JDKS has no JDK {version}, so the default one is used");
    }
    found
}

/// The app throws `solved NAME`, so each case is a finding with a frame of the app's.
#[track_caller]
fn solves(cases: &[&str], command: impl Fn(u16) -> Vec<String>) {
    for seed in seeds() {
        let bench = Bench::new(&[]);
        bench.write("tapfuzz.toml", UNCONFIRMED);
        let arguments = format!(
            "fuzz --target URL --calls {} --seed {seed} --ready-timeout 5m",
            calls()
        );
        let ran = bench.run(&arguments, &command(bench.port)).exits(1);
        let findings = bench.findings();
        let exceptions = findings.iter().map(|(_, finding)| &finding["exception"]);
        let own = exceptions.filter(|e| {
            e["frame"]
                .as_str()
                .is_some_and(|f| f.starts_with("org.cases."))
        });
        let solved = own.filter_map(|e| e["message"].as_str()?.strip_prefix("solved "));
        let solved: BTreeSet<_> = solved.collect();
        assert_eq!(
            solved,
            cases.iter().copied().collect(),
            "seed {seed}: {}",
            ran.stdout
        );
    }
}

fn spring(port: u16) -> Vec<String> {
    words(&format!("--server.address=127.0.0.1 --server.port={port}"))
}

const BOOT_2: [&str; 4] = ["pattern", "router", "servlet", "validation"];

#[test]
fn spring_boot_2_on_jdk_8() {
    let app = java(jdk("1.8").as_deref(), fixture_jar("stacks/boot2", None));
    solves(&BOOT_2, |port| [app.clone(), spring(port)].concat());
}

#[test]
fn spring_boot_4_with_kotlin_and_virtual_threads_on_jdk_25() {
    let jdk = jdk("25");
    let app = java(jdk.as_deref(), fixture_jar("stacks/boot4", jdk.as_deref()));
    let cases = ["data", "strings", "tree", "validation", "when", "patterns"];
    let cases = &cases[..cases.len() - usize::from(jdk.is_none())];
    solves(cases, |port| [app.clone(), spring(port)].concat());
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn webflux_from_a_shell_script() {
    let app = java(None, fixture_jar("stacks/webflux", None));
    let script = ["sh", "-c", r#""$@" & wait"#, "script"].map(str::to_owned);
    solves(&["inputs", "router", "tree", "validation"], |port| {
        [&script[..], &app, &spring(port)].concat()
    });
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn dropwizard() {
    let app = java(None, fixture_jar("stacks/dropwizard", None));
    let config = fixture("stacks/dropwizard/config.yml")
        .display()
        .to_string();
    solves(&["inputs", "locator", "validation"], |port| {
        let mut command = [app.clone(), vec!["server".into(), config.clone()]].concat();
        command.insert(1, format!("-Ddw.server.connector.port={port}"));
        command
    });
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn started_by_maven() {
    fixture_jar("stacks/boot2", None);
    let pom = fixture("stacks/boot2/pom.xml").display().to_string();
    solves(&BOOT_2, |port| {
        let arguments = format!("-Dspring-boot.run.arguments={}", spring(port).join(" "));
        let maven = words("mvn --offline --quiet -Dmaven.test.skip=true spring-boot:run --file");
        [maven, vec![pom.clone(), arguments]].concat()
    });
}
