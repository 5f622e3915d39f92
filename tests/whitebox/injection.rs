//! Each bug of `fixtures/sinks` is one finding, and none of its correct twins is.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Bench, call, fixture_jar, get, is_thorough};
use crate::{java, words};

const SQL: &str = "sql-injection";
const PATH: &str = "path-traversal";
const HOST: &str = "request-forgery";

/// The name of each buggy endpoint, a value that it takes, its fault and the kind of its proof.
const CASES: [(&str, &str, &str, &str); 24] = [
    ("quoted", "north", SQL, "sql"),
    ("escaped", "north", SQL, "sql"),
    ("numeric", "7", SQL, "sql"),
    ("ordered", "title", SQL, "sql"),
    ("named", "number", SQL, "sql"),
    ("mailed", "ann@example.test", SQL, "sql"),
    ("stored", "1", SQL, "sql"),
    ("streamed", "guide.txt", PATH, "read"),
    ("normalised", "guide.txt", PATH, "read"),
    ("absolute", "guide.txt", PATH, "read"),
    ("stripped", "guide.txt", PATH, "read"),
    ("decoded", "guide.txt", PATH, "read"),
    ("looked", "guide.txt", PATH, "read"),
    ("listed", "albums", PATH, "list"),
    ("saved", "albums/cover.png", PATH, "write"),
    ("moved", "final.txt", PATH, "write"),
    ("deleted", "old", PATH, "delete"),
    ("fetched", "http://partner.test/feed", HOST, "host"),
    ("prefixed", "http://partner.test/feed", HOST, "host"),
    ("hooked", "http://customer.test/hook", HOST, "host"),
    ("appended", "/feed", HOST, "host"),
    ("hosted", "partner.test", HOST, "host"),
    ("tenant", "acme", HOST, "host"),
    ("jpql", "north", SQL, "jpql"),
];
/// Those that need no more than JDK 8.
const WITHOUT_JPA: usize = CASES.len() - 1;

/// A recording of this many cases and their twins, and the command that serves them.
fn sinks(count: usize, jdk: Option<&Path>) -> (Bench, Vec<String>) {
    let mut entries = vec![call("POST /store?q=minutes", Value::Null, Value::Null)];
    for (name, value, ..) in &CASES[..count] {
        entries.extend(["", "_safe"].map(|twin| get(&format!("/{name}{twin}?q={value}"))));
    }
    let bench = Bench::new(&entries);
    let mut app = java(jdk, fixture_jar("sinks", None));
    app.extend(words(&format!("{} home/files jdbc:h2:mem:a", bench.port)));
    app.extend((count > WITHOUT_JPA).then(|| "jpa".into()));
    (bench, app)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each operation that a finding of injection names, with its fault and kind.
fn proved(bench: &Bench) -> Vec<String> {
    let mut lines = Vec::new();
    for (_, finding) in bench.findings() {
        let fault = text(&finding["fault"]).replace('_', "-");
        let kind = text(&finding["proof"]["kind"]);
        let others = finding["also"].as_array().into_iter().flatten();
        for seen in others.chain([&finding]) {
            let line = format!("{} {fault} {kind}", text(&seen["operation"]));
            lines.extend([SQL, PATH, HOST].contains(&&*fault).then_some(line));
        }
    }
    lines.sort();
    lines
}

fn expected(count: usize, without: &[&str]) -> Vec<String> {
    let cases = CASES[..count].iter().filter(|c| !without.contains(&c.2));
    let lines = cases.map(|(name, _, fault, kind)| format!("GET /{name} {fault} {kind}"));
    Vec::from_iter(lines.collect::<BTreeSet<_>>())
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name());
    names.map(|name| name.to_string_lossy().into()).collect()
}

#[test]
fn each_bug_is_proved_once_and_leaves_nothing_outside_its_folder() {
    let (bench, app) = sinks(CASES.len(), None);
    let calls = if is_thorough() { 20_000 } else { 1200 };
    let arguments = format!("fuzz app.har --target URL --seed 1 --calls {calls}");
    let ran = bench.run(&arguments, &app).exits(1);
    assert_eq!(proved(&bench), expected(CASES.len(), &[]), "{}", ran.stdout);
    assert!(!ran.stdout.contains("never succeeded"), "{}", ran.stdout);
    ran.prints("WHERE title = 'tfzq");

    for (file, finding) in bench.findings() {
        let calls = finding["test"]["calls"].as_array().unwrap().len();
        let is_stored = finding["operation"] == "GET /stored";
        assert_eq!(calls, 1 + usize::from(is_stored), "{file:?}");
        assert_eq!(finding["standing"], "confirmed", "{file:?}");
        assert!(text(&finding["proof"]["frame"]).starts_with("org.sinks."));
    }
    assert_eq!(names_in(&bench.path("home")), ["files"]);
    assert!(!names_in(Path::new("/")).concat().contains("tfzq"));

    // Text that is bound or parsed reaches no sink, and so is not worth a marker.
    let log = fs::read_to_string(bench.path("tapfuzz-out/app.log")).unwrap();
    let is_marked = |twin: &str| {
        let start = format!("{twin}_safe got ");
        log.lines()
            .any(|l| l.starts_with(&start) && l.contains("tfzq"))
    };
    for twin in "escaped ordered named jpql looked saved hooked tenant".split(' ') {
        assert!(is_marked(twin), "{twin}");
    }
    assert!(!is_marked("quoted"));

    let replayed = bench.run("replay tapfuzz-out --target URL", &app).exits(1);
    let count = bench.findings().len();
    replayed.prints(&format!("{count} of {count}"));
}

#[test]
fn other_jdks_have_the_same_sinks_and_each_fault_can_be_switched_off() {
    let homes = env::var_os("TAPFUZZ_TEST_JDKS").unwrap_or_default();
    let homes: Vec<_> = env::split_paths(&homes).filter(|h| h.is_dir()).collect();
    let others = homes.iter().map(|home| (Some(&**home), &[SQL][..]));
    for (jdk, ignored) in others.chain([(None, &[PATH, HOST][..])]) {
        let (bench, app) = sinks(WITHOUT_JPA, jdk);
        // With no restore, what one test stores is met by others.
        let off = [ignored, &["confirmation", "suite"]].concat();
        let config = format!("[fuzz]\noff = {off:?}\n[agent]\noff = ['database']");
        bench.write("tapfuzz.toml", &config);
        let ran = bench.run("fuzz app.har --target URL --seed 1 --calls 1400", &app);
        let all = expected(WITHOUT_JPA, ignored);
        assert_eq!(proved(&bench), all, "{jdk:?}: {}", ran.stderr);
    }
}

#[test]
fn each_part_of_a_request_is_followed_through_spring() {
    if !is_thorough() {
        return;
    }
    let bench = Bench::new(&[]);
    let mut app = java(None, fixture_jar("cases", None));
    app.extend(words(&format!(
        "--server.address=127.0.0.1 --server.port={} --spring.profiles.active=injection",
        bench.port
    )));
    let ran = bench.run("fuzz --target URL --seed 1 --calls 1500", &app);
    let all = [
        "GET /download path-traversal read",
        "GET /peers/{host} request-forgery host",
        "GET /region request-forgery host",
        "GET /theme path-traversal read",
        "POST /hooks request-forgery host",
        "POST /upload path-traversal write",
    ];
    assert_eq!(proved(&bench), all, "{}", ran.stdout);
}
