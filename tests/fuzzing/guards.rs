//! The white-box search passes checks that the same search without the agent does not.

use serde_json::json;

use crate::support::{Bench, call, get, is_thorough};

pub fn ordinary_requests() -> Bench {
    Bench::new(&[
        get("/equal?pin=1234"),
        call("POST /secret", json!({"secret": "hello"}), json!({})),
        call("POST /window", json!({"a": 1, "b": 1}), json!({})),
        get("/relation?a=10&b=20"),
        get("/divisible?a=2&b=3"),
        get("/prefix?code=welcome"),
        get("/padded?code=abc"),
        get("/long?n=5"),
        call("POST /real", json!({"price": 9.99}), json!({})),
        get("/curve?n=3"),
        get("/parts?name=report"),
        get("/colours/red"),
    ])
}

pub const GUARDS: [&str; 12] = [
    "GET /colours/{colourId}",
    "GET /curve",
    "GET /divisible",
    "GET /equal",
    "GET /long",
    "GET /padded",
    "GET /parts",
    "GET /prefix",
    "GET /relation",
    "POST /real",
    "POST /secret",
    "POST /window",
];

#[test]
fn white_box_search_passes_every_guard_whatever_its_constants() {
    for seed in 1..=if is_thorough() { 3 } else { 1 } {
        let bench = ordinary_requests();
        let app = bench.java(&format!("Guards {seed}"));
        let words = format!("fuzz app.har --target URL --calls 4000 --seed {seed}");
        bench.run(&words, &app).exits(1).prints("4000 calls in");
        assert_eq!(bench.failing(), GUARDS, "seed {seed}");
        let replay = bench.run("replay tapfuzz-out --target URL", &app);
        replay.exits(1).prints("12 of 12 findings reproduced");
    }
}

#[test]
fn the_same_search_without_the_agent_passes_none() {
    let bench = ordinary_requests();
    let words = "fuzz app.har --target URL --calls 4000 --seed 1 --black-box";
    bench
        .run(words, &bench.java("Guards 1"))
        .exits(0)
        .prints("no findings");
}

#[test]
fn one_seed_gives_one_run_and_the_earlier_one_is_kept_aside() {
    let bench = ordinary_requests();
    for _ in 0..2 {
        let words = "fuzz app.har --target URL --calls 1500 --seed 9";
        bench.run(words, &bench.java("Guards 4")).exits(1);
    }
    let corpus =
        |run: &str| std::fs::read_to_string(bench.path(run).join("corpus/tests.jsonl")).unwrap();
    assert_eq!(corpus("tapfuzz-out"), corpus("tapfuzz-out/earlier/1"));
    for (file, _) in bench.findings() {
        let earlier = bench
            .path("tapfuzz-out/earlier/1/findings")
            .join(file.file_name().unwrap());
        assert_eq!(
            std::fs::read(file).unwrap(),
            std::fs::read(earlier).unwrap()
        );
    }
}

#[test]
fn replay_passes_once_the_fault_is_gone() {
    let bench = Bench::new(&[get("/equal?pin=1234")]);
    bench
        .run(
            "fuzz app.har --target URL --calls 100",
            &bench.java("Guards 1"),
        )
        .exits(1);
    let replay = bench.run("replay tapfuzz-out --target URL", &bench.java("Guards 2"));
    replay.exits(0).prints("it now answers 200");
}
