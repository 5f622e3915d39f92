//! The cases of `fixtures/stores` are solved on each database, and not with rows switched off.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Engine, Server};
use crate::tapfuzz::{Bench, Ran, Running, call, fixture_jar, get, is_thorough};

const MEMORY: &str = "jdbc:h2:mem:stores";
const CASES: &str = "filtered?q=north joined?q=a@b.test secret?q=12 nested?q=rent updated?q=x \
                     existing?q=card";

/// The app on one database, with a recording.
struct Stores {
    bench: Bench,
    app: Vec<String>,
}

impl Stores {
    fn new(database: &str, paths: &str) -> Stores {
        let entries = paths
            .split_whitespace()
            .map(|path| match path.starts_with("write") {
                true => call(&format!("POST /{path}"), Value::Null, json!({})),
                false => get(&format!("/{path}")),
            });
        let bench = Bench::new(&entries.collect::<Vec<_>>());
        // These tests are about what a search reaches, so its findings are not worth a restart.
        bench.write("tapfuzz.toml", "[fuzz]\noff = ['confirmation', 'suite']");
        let java = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-jar",
            &fixture_jar("stores", None),
        ];
        let port = bench.port.to_string();
        let app = java.into_iter().chain([&*port]).chain(database.split(' '));
        let app = app.map(str::to_owned).collect();
        Stores { bench, app }
    }

    fn command(&self, words: &str) -> Command {
        let words = format!("{words} --target URL");
        let mut command = self.bench.command(&words, &self.app);
        command.env("TAPFUZZ_HOME", self.bench.path("home"));
        command
    }

    fn run(&self, words: &str) -> Ran {
        self.command(words).output().unwrap().into()
    }

    /// What the app has printed after `prefix`, line by line.
    fn printed(&self, prefix: &str) -> Vec<String> {
        let log = fs::read_to_string(self.bench.path("tapfuzz-out/app.log")).unwrap_or_default();
        let lines = log.lines().filter_map(|line| line.strip_prefix(prefix));
        lines.map(str::to_owned).collect()
    }

    /// The cases that a search passes. It ends once that is all of them.
    fn search(&self, seed: u32, flags: &str) -> BTreeSet<String> {
        let calls = if is_thorough() { 2000 } else { 700 };
        fs::remove_dir_all(self.bench.path("tapfuzz-out")).ok();
        let log = File::create(self.bench.path("log")).unwrap();
        let mut command = self.command(&format!(
            "fuzz app.har --calls {calls} --seed {seed}{flags}"
        ));
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let mut run = Running(command.spawn().unwrap());
        let solved = || -> BTreeSet<_> { self.printed("solved ").into_iter().collect() };
        while run.0.try_wait().unwrap().is_none() {
            if solved().len() == self.printed("case ").len().max(1) {
                kill(Pid::from_raw(run.0.id() as i32), Signal::SIGINT).unwrap();
                run.0.wait().unwrap();
            }
            thread::sleep(Duration::from_millis(50));
        }
        let said = fs::read_to_string(self.bench.path("log")).unwrap();
        assert!(said.contains(" calls in "), "{said}");
        solved()
    }

    #[track_caller]
    fn solves_all(&self, flags: &str) {
        for seed in 1..=if is_thorough() { 10 } else { 1 } {
            let solved = self.search(seed, flags);
            let cases: BTreeSet<_> = self.printed("case ").into_iter().collect();
            assert!(!cases.is_empty());
            assert_eq!(solved, cases, "seed {seed}");
        }
    }

    #[track_caller]
    fn solves_none_without_rows(&self, flags: &str) {
        self.bench.write(
            "tapfuzz.toml",
            "[fuzz]\noff = ['confirmation', 'suite', 'rows']",
        );
        let solved = self.search(1, flags);
        assert!(!self.printed("case ").is_empty());
        assert_eq!(solved, BTreeSet::new());
    }
}

fn needs_rows(engine: Engine, paths: &str) {
    let server = Server::start(engine);
    let stores = Stores::new(&server.url(), paths);
    stores.solves_all(" --reset-db");
    if is_thorough() {
        stores.solves_none_without_rows(" --reset-db");
    }
}

#[test]
fn h2() {
    // One statement is more than the parser takes.
    let stores = Stores::new(MEMORY, &format!("{CASES} counted?q=tax odd"));
    stores.solves_all("");
    stores.solves_none_without_rows("");
}

#[test]
fn postgresql() {
    needs_rows(Engine::PostgreSql, &format!("{CASES} counted?q=tax"));
}

#[test]
fn mariadb() {
    needs_rows(Engine::MariaDb, &format!("{CASES} counted?q=tax"));
}

#[test]
fn mongodb() {
    needs_rows(Engine::MongoDb, &format!("{CASES} mapped?q=gift"));
}

#[test]
fn jooq_and_mybatis() {
    let stores = Stores::new(&format!("{MEMORY} mappers"), "jooq?q=rent mybatis?q=12");
    stores.solves_all("");
    if is_thorough() {
        stores.solves_none_without_rows("");
    }
}

#[test]
fn a_database_that_is_only_read_gives_its_keys() {
    let server = Server::start(Engine::PostgreSql);
    let solved = Stores::new(&server.url(), CASES).search(1, "");
    assert_eq!(solved, ["existing".to_owned()].into());
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn rows_keep_to_entities_but_for_a_few() {
    let stores = Stores::new(
        &format!("{MEMORY} jpa"),
        "mapped?q=gift lazy?q=12 loaded?q=gift",
    );
    if is_thorough() {
        stores.solves_all("");
    }
    stores.run("fuzz app.har --calls 700 --seed 1");
    let solved: BTreeSet<_> = stores.printed("solved ").into_iter().collect();
    assert_eq!(solved, stores.printed("case ").into_iter().collect());
    let loaded = stores.printed("loaded ");
    let is_sound = |row: &&String| {
        let (tries, code) = row.split_once(' ').unwrap();
        tries.parse::<i32>().unwrap() <= 3 && (code == "null" || code.find('-') == Some(3))
    };
    let sound = loaded.iter().filter(is_sound).count();
    assert!(sound > 0 && sound * 4 >= loaded.len() * 3, "{loaded:?}");
    assert!(
        !stores.bench.findings().is_empty(),
        "no row made Hibernate throw"
    );
}

#[test]
fn a_finding_has_rows_only_if_it_needs_them_and_replay_puts_them_in() {
    let stores = Stores::new(MEMORY, "share?q=3 write?q=hello notes");
    stores.bench.write("tapfuzz.toml", "");
    let ran = stores.run("fuzz app.har --calls 2000 --seed 1").exits(1);
    let findings = stores.bench.findings();
    let has_rows = |exception: &str| {
        let is_it = |finding: &&Value| finding["exception"]["class"] == exception;
        let finding = findings.iter().map(|(_, finding)| finding).find(is_it);
        finding.expect(exception)["test"]
            .to_string()
            .contains(r#""rows""#)
    };
    assert!(has_rows("java.lang.IllegalStateException"));
    assert!(!has_rows("java.lang.StringIndexOutOfBoundsException"));
    ran.prints("rows put in the database (VAULT)");
    let all = format!("{0} of {0} findings reproduced", findings.len());
    stores.run("replay tapfuzz-out").exits(1).prints(&all);
}
