//! The search on an app whose database is restored.

use serde_json::{Value, json};

use crate::support::java;
use crate::tapfuzz::{Bench, Ran, call, is_thorough, with_header};

const TOKEN: &str = "0b0e7f2c-52a1-4c1e-9d53-7f6f3a9c1e44";

/// A recording of a login and of these calls.
fn notes(lines: &[&str]) -> Bench {
    let account = json!({"username": "ann", "password": "correct horse"});
    let mut entries = vec![call("POST /login", account, json!({"token": TOKEN}))];
    for &line in lines {
        let body = (line == "POST /notes").then(|| json!({"title": "first", "stars": 3}));
        let entry = call(line, body.unwrap_or(Value::Null), json!({}));
        entries.push(with_header(
            entry,
            "Authorization",
            &format!("Bearer {TOKEN}"),
        ));
    }
    let bench = Bench::new(&entries);
    bench.write("tapfuzz.toml", "[fuzz]\noff = ['rows']");
    bench
}

fn run(bench: &Bench, words: &str) -> Ran {
    bench.run(words, &java("Notes", &[&bench.port.to_string()]))
}

fn log(bench: &Bench) -> String {
    std::fs::read_to_string(bench.path("tapfuzz-out/app.log")).unwrap()
}

#[test]
fn faults_that_need_several_calls_are_found_and_replayed() {
    const FUZZ: &str = "fuzz app.har --target URL --seed 1 --calls 700 --exclude /login";
    let firsts = |bench: &Bench| log(bench).matches("made 1\n").count();
    let bench = notes(&["POST /notes", "GET /notes", "GET /notes/rating"]);
    run(&bench, FUZZ).exits(1);
    assert_eq!(
        bench.failing(),
        ["GET /notes", "GET /notes/rating", "POST /notes"]
    );
    assert!(firsts(&bench) > 20);
    // A session that has run out is replaced by one that outlives the next restore.
    let logins = log(&bench).matches("logged in").count();
    assert!(logins > 1 && 2 * logins < firsts(&bench), "{logins}");

    let replay = run(&bench, "replay tapfuzz-out --target URL")
        .exits(1)
        .prints("3 of 3");
    assert!(
        !replay.stdout.contains("earlier tests"),
        "{}",
        replay.stdout
    );

    // Each restart would begin at 1 again.
    let config = "agent.off = ['database']\nfuzz.off = ['confirmation', 'suite']";
    bench.write("tapfuzz.toml", config);
    run(&bench, &FUZZ.replace("700", "60"));
    assert_eq!(firsts(&bench), 1);
}

#[test]
fn a_finding_on_the_row_of_a_session_replays_with_the_next_session() {
    if !is_thorough() {
        return;
    }
    let bench = notes(&["GET /grade"]);
    bench.write("tapfuzz.toml", "");
    run(
        &bench,
        "fuzz app.har --target URL --seed 1 --calls 120 --exclude /login",
    )
    .exits(1)
    .prints("rows put in the database (SESSIONS)");
    run(&bench, "replay tapfuzz-out --target URL").prints("1 of 1");
}

#[test]
fn an_app_whose_memory_has_drifted_is_restarted() {
    let bench = notes(&["GET /motto", "DELETE /motto"]);
    let ran = run(&bench, "fuzz app.har --target URL --seed 1 --calls 130").exits(0);
    assert!(ran.stderr.contains("a cache of its own"), "{}", ran.stderr);
}

#[test]
fn an_app_whose_table_was_dropped_is_restarted() {
    let bench = notes(&["POST /wreck"]);
    let ran = run(&bench, "fuzz app.har --target URL --seed 1 --calls 3").exits(0);
    let news = "could not be restored (table MOTTOS is gone), so the app is restarted";
    assert!(ran.stderr.contains(news), "{}", ran.stderr);
}
