//! A user's data through whole runs, however they end.

use std::fs;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Engine, Server, ledger, section};
use crate::tapfuzz::{Bench, Ran, Running, call, is_thorough, wait_until};

/// The ledger on a loaded database, and a recording of each of its writes.
struct Run {
    bench: Bench,
    server: Server,
    before: String,
}

impl Run {
    fn new(engine: Engine) -> Run {
        let mut server = Server::start(engine);
        if engine == Engine::H2 {
            // Or else H2 itself loses what a killed app wrote.
            server.settings = ";WRITE_DELAY=0";
        }
        let writes = 0..section(engine, "writes").len();
        let writes = writes.map(|n| call(&format!("POST /write/{n}"), Value::Null, json!({})));
        Run {
            bench: Bench::new(&writes.collect::<Vec<_>>()),
            before: server.load(),
            server,
        }
    }

    /// `fate` follows the port in the ledger's arguments.
    fn command(&self, flags: &str, fate: i32) -> Command {
        let job = format!("{} {fate}", self.bench.port);
        let app = ledger(self.server.engine, &self.server.url(), &job);
        let words = format!("fuzz app.har --target URL --seed 1 {flags}");
        let mut command = self.bench.command(&words, &app);
        command.env("TAPFUZZ_HOME", self.bench.path("home"));
        command
    }

    fn fuzz(&self, flags: &str) -> Ran {
        self.command(flags, 0).output().unwrap().into()
    }

    /// A run in the middle of its first test, and its app.
    fn stand_still(&self) -> (Running, Pid) {
        let mut command = self.command("--reset-db --calls 999", 7);
        let run = Running(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let read = || fs::read_to_string(self.bench.path("still")).unwrap_or_default();
        wait_until("the app has written", || read().ends_with('\n'));
        let app = Pid::from_raw(read().trim().parse().unwrap());
        fs::remove_file(self.bench.path("still")).unwrap();
        (run, app)
    }

    /// Neither tapfuzz nor the app gets to do any more.
    fn kill_both(&self) {
        let (run, app) = self.stand_still();
        kill(app, Signal::SIGSTOP).unwrap();
        drop(run);
        kill(app, Signal::SIGKILL).ok();
        wait_until("the app is gone", || !self.bench.is_listening());
    }

    fn files(&self, ending: &str) -> Vec<std::path::PathBuf> {
        let entries = fs::read_dir(self.bench.path("home/databases"))
            .into_iter()
            .flatten();
        let files = entries.map(|entry| entry.unwrap().path());
        files
            .filter(|file| file.extension().unwrap() == ending)
            .collect()
    }

    #[track_caller]
    fn is_as_before(&self) {
        assert_eq!(self.server.dump(), self.before);
        assert!(self.files("saved").is_empty());
    }
}

fn recovers(engine: Engine) {
    let run = Run::new(engine);
    run.kill_both();
    assert_ne!(run.server.dump(), run.before);
    let ran = run.fuzz("--reset-db --calls 80").exits(0);
    assert!(ran.stderr.contains("recovered"), "{}", ran.stderr);
    run.is_as_before();
}

#[test]
fn h2_is_recovered_after_a_kill() {
    recovers(Engine::H2);
}

#[test]
fn postgresql_is_recovered_after_a_kill() {
    recovers(Engine::PostgreSql);
}

#[test]
fn mariadb_is_recovered_after_a_kill() {
    recovers(Engine::MariaDb);
}

#[test]
fn mongodb_is_recovered_after_a_kill() {
    recovers(Engine::MongoDb);
}

#[test]
fn an_agent_that_listens_saves_and_puts_back_by_itself() {
    let (run, port) = (Run::new(Engine::PostgreSql), Bench::new(&[]).port);
    let job = format!("{} 0", run.bench.port);
    let java = ledger(run.server.engine, &run.server.url(), &job);
    let options = format!("listen={port},reset-db=home/databases");
    let mut app = Running(run.bench.with_agent(&options, &java).spawn().unwrap());
    let fuzz = |flags: &str| -> Ran {
        let words = format!("fuzz app.har --target URL --seed 1 --agent {port} {flags}");
        let mut command = run.bench.command(&words, &[]);
        let command = command.env("TAPFUZZ_AGENT_TOKEN", "secret");
        command.output().unwrap().into()
    };
    fuzz("--calls 80").fails(&["pass --reset-db too"]);
    let ran = fuzz("--calls 80 --reset-db").exits(0);
    assert!(ran.stderr.contains("back as it was"), "{}", ran.stderr);
    app.0.wait().unwrap();
    run.is_as_before();
}

#[test]
fn every_other_end_of_a_run_puts_the_database_back() {
    let mut run = Run::new(Engine::PostgreSql);
    run.server.settings = "&ApplicationName=lazy";
    let (mut interrupted, _) = run.stand_still();
    let port = run.bench.port;
    run.bench.port = Bench::new(&[]).port;
    run.fuzz("--reset-db --calls 5 --out second")
        .fails(&["another run"]);
    run.bench.port = port;
    kill(Pid::from_raw(interrupted.0.id() as i32), Signal::SIGINT).unwrap();
    interrupted.0.wait().unwrap();
    run.is_as_before();

    // The last call ends the app, which has to be started once more.
    Ran::from(run.command("--reset-db --calls 3", -3).output().unwrap()).exits(1);
    run.is_as_before();
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn a_migration_at_start_up_stays() {
    let mut run = Run::new(Engine::PostgreSql);
    run.server.sql("INSERT INTO audit VALUES ('started')");
    run.before = run.server.dump();
    run.server = Server::start(Engine::PostgreSql);
    run.server.settings = "&ApplicationName=migrating";
    run.fuzz("--reset-db --calls 30").exits(0);
    run.is_as_before();
}

#[test]
fn work_since_a_kill_is_not_lost() {
    let run = Run::new(Engine::PostgreSql);
    run.kill_both();
    run.server
        .sql("INSERT INTO tags VALUES ('precious', 0); CREATE TABLE newer (id INT)");
    let changed = run.server.dump();
    run.fuzz("--reset-db --calls 5").fails(&[
        "table newer was made",
        ".saved",
        "move that file away",
    ]);
    assert_eq!(
        run.server.dump().replace("started\nstarted", "started"),
        changed
    );

    run.server.sql("DROP TABLE newer");
    run.fuzz("--reset-db --calls 5").exits(0);
    run.is_as_before();
    // What recovery overwrote can itself be put back.
    let replaced = &run.files("replaced")[0];
    let name = replaced.with_extension("").with_extension("saved");
    fs::rename(replaced, name).unwrap();
    run.fuzz("--reset-db --calls 5").exits(0);
    assert_eq!(
        run.server
            .sql("SELECT count(*) FROM tags WHERE label = 'precious'"),
        "1\n"
    );
}

#[test]
fn without_the_flag_a_database_is_left_to_the_app() {
    let run = Run::new(Engine::PostgreSql);
    let ran = run.fuzz("--calls 30").exits(0);
    assert_eq!(
        ran.stderr.matches("With --reset-db").count(),
        1,
        "{}",
        ran.stderr
    );
    assert_ne!(
        run.server
            .sql("SELECT count(*) FROM audit WHERE note = 'started'"),
        "0\n"
    );
    assert!(!run.bench.path("home/databases").exists());
}

#[test]
fn what_cannot_be_put_back_is_refused_before_any_call() {
    let mut run = Run::new(Engine::MariaDb);
    run.bench
        .write("tapfuzz.toml", "[agent]\nmax_database = 1000");
    run.fuzz("--reset-db --calls 30").fails(&[
        "cannot save mysql://",
        "1000 bytes",
        "agent.max_database",
    ]);
    run.server.sql("DELETE FROM audit");
    run.is_as_before();

    run.bench.write("tapfuzz.toml", "");
    run.server.sql("CREATE TRIGGER again BEFORE UPDATE ON codes FOR EACH ROW SET NEW.weight = NEW.weight + 100");
    run.before = run.server.dump();
    run.fuzz("--reset-db --calls 30")
        .fails(&["rows of codes", "trigger"]);
    run.is_as_before();

    run.server
        .sql("CREATE USER adder@localhost; GRANT SELECT, INSERT ON * TO adder@localhost");
    run.server.settings = "&user=adder";
    run.fuzz("--reset-db --calls 30")
        .fails(&["lacks INSERT or DELETE"]);
}

#[test]
fn rows_that_would_be_lost_for_good_end_the_run_too() {
    if !is_thorough() {
        return;
    }
    let refuses = |engine, settings, change: &str, words| {
        let mut run = Run::new(engine);
        run.server.settings = settings;
        let name = run.server.url();
        let name = name.split(['/', '?']).nth(3).unwrap();
        run.server.sql(&change.replace("OURS", name));
        run.fuzz("--reset-db --calls 30").fails(&[words]);
    };
    let check = "ALTER TABLE tags ADD CHECK (weight > 1) NOT VALID";
    refuses(Engine::PostgreSql, "", check, "NOT VALID constraint");
    let chunk = "CREATE SCHEMA _timescaledb_internal; \
                 CREATE TABLE _timescaledb_internal.chunk () INHERITS (audit)";
    refuses(Engine::PostgreSql, "", chunk, "the rows of audit");
    let hidden = "CREATE ROLE narrow LOGIN; GRANT ALL ON owners, audit TO narrow";
    refuses(
        Engine::PostgreSql,
        "&user=narrow",
        hidden,
        "owners cascades to pets",
    );
    let beside = "CREATE DATABASE beside; CREATE TABLE beside.cars (owner BIGINT, \
                  FOREIGN KEY (owner) REFERENCES OURS.owners (id) ON DELETE CASCADE)";
    refuses(Engine::MariaDb, "", beside, "cascades to beside.cars");
}
