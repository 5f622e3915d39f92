//! Logins, links and faults that hang on the app's state.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Bench, call, get, with_header};

const PASSWORD: &str = "correct-horse";
const NOTE: &str = "3f2b8a52-6f0e-4c57-9f43-0d1c5a7e9b11";

/// Its token and its note mean nothing to a new app.
fn old_session(signs_up: bool) -> Bench {
    let account = json!({"user": "writer", "password": PASSWORD});
    let authorised = |entry| with_header(entry, "Authorization", "Bearer tok-recorded-1");
    let entries = [
        call("POST /users", account.clone(), json!({})),
        call("POST /login", account, json!({"token": "tok-recorded-1"})),
        authorised(call(
            "POST /notes",
            json!({"title": "groceries", "priority": 2}),
            json!({"id": NOTE}),
        )),
        authorised(call(&format!("PUT /notes/{NOTE}"), Value::Null, json!({}))),
        authorised(get("/stats")),
    ];
    Bench::new(&entries[usize::from(!signs_up)..])
}

#[test]
fn faults_behind_a_login_are_found_and_replay_on_a_new_app() {
    let bench = old_session(true);
    let app = bench.java("Notes");
    let run = bench
        .run("fuzz app.har --target URL --calls 2000 --seed 1", &app)
        .exits(1);
    assert_eq!(bench.failing(), ["GET /stats", "PUT /notes/{noteId}"]);

    let replay = bench.run("replay tapfuzz-out --target URL", &app).exits(1);
    let replay = replay
        .prints("2 of 2 findings reproduced")
        .prints("earlier tests)");

    let files = bench
        .findings()
        .into_iter()
        .map(|(file, _)| fs::read_to_string(file).unwrap());
    for text in files.chain([run.stdout, run.stderr, replay.stdout, replay.stderr]) {
        assert!(!text.contains(PASSWORD) && !text.contains("tok-"), "{text}");
    }
    let corpus = fs::metadata(bench.path("tapfuzz-out/corpus")).unwrap();
    assert_eq!(corpus.permissions().mode() & 0o077, 0);

    // Away from its run, a finding takes its credentials from the environment.
    fs::copy(&bench.findings()[1].0, bench.path("moved.json")).unwrap();
    let words = "replay moved.json --target URL";
    bench
        .run(words, &app)
        .fails(&["moved.json", "TAPFUZZ_SECRET_PASSWORD"]);
    let output = bench
        .command(words, &app)
        .env("TAPFUZZ_SECRET_PASSWORD", "another")
        .output();
    crate::support::Ran::from(output.unwrap())
        .exits(1)
        .prints("1 of 1");
}

#[test]
fn a_running_app_is_fuzzed_black_box_and_replayed_as_it_stands() {
    let bench = old_session(true);
    let _app = bench.start("Notes");
    let run = bench
        .run("fuzz app.har --target URL --calls 1000 --seed 1", &[])
        .exits(1);
    assert!(run.stderr.contains("black-box"), "{}", run.stderr);
    run.prints("operations 5/5");
    assert_eq!(bench.failing(), ["GET /stats"]);
    bench
        .run("replay tapfuzz-out --target URL", &[])
        .exits(1)
        .prints("1 of 1");
}

#[test]
fn a_failed_login_is_no_quiet_success() {
    let bench = old_session(false);
    let _app = bench.start("Notes");
    let run = bench.run("fuzz app.har --target URL --calls 200", &[]);
    run.fails(&["the login failed", "POST /login got 401"]);
}
