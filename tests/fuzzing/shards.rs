//! One search spread over several processes, and made one again.

use std::fs;

use serde_json::{Value, json};

use crate::server::reply;
use crate::support::{Bench, Ran, get, with_header};

const KEY: &str = "k3y-0123456789";
const THINGS: [&str; 4] = ["pens", "cups", "hats", "maps"];

#[test]
fn shards_share_the_operations_and_their_merger_has_each_fault_once() {
    let bench = Bench::new(
        &THINGS.map(|thing| with_header(get(&format!("/{thing}?n=5")), "x-api-key", KEY)),
    );
    let seen = bench.serve(
        |request| match (request.route(), request.line.split("n=").nth(1)) {
            _ if request.header("x-api-key") != KEY => reply(401, "{}"),
            ("GET /pens" | "GET /cups", Some("0")) => reply(500, "{}"),
            // One habit, which every shard meets.
            (_, Some("")) => reply(500, json!({"error": "NumberFormatException"})),
            _ => reply(200, "{}"),
        },
    );
    let start = |shard: usize| {
        let words = format!("fuzz app.har --target URL --calls 300 --seed 1 --shard {shard}/2");
        let words = format!("{words} --out part{shard} --header x-shard:{shard}");
        let mut command = bench.command(&words, &[]);
        std::thread::spawn(move || Ran::from(command.output().unwrap()))
    };
    for shard in [0, 1].map(start) {
        shard.join().unwrap().exits(1).prints("2 findings");
    }
    for thing in THINGS {
        let calls = ["0", "1"].map(|shard| {
            seen.count(|r| r.route() == format!("GET /{thing}") && r.header("x-shard") == shard)
        });
        let (fewer, more) = (calls[0].min(calls[1]), calls[0].max(calls[1]));
        assert!(more > 5 * fewer, "{thing} had {calls:?}");
    }

    let merged = bench.run("merge part0 part1", &[]).exits(1);
    merged.prints("3 findings").prints("curl -sSi");
    let read = |name: &str| fs::read_to_string(bench.path(name)).unwrap();
    let report: Value = serde_json::from_str(&read("tapfuzz-out/report.json")).unwrap();
    assert_eq!(report["problemDetails"]["rest"]["evaluatedHttpCalls"], 600);
    let replay = bench.run("replay tapfuzz-out --target URL", &[]);
    replay.exits(1).prints("3 of 3 findings reproduced");
    // A cache may hold the corpus alone.
    fs::remove_dir_all(bench.path("tapfuzz-out/findings")).unwrap();
    let resume = "fuzz app.har --target URL --calls 8 --seed 2 --resume";
    bench.run(resume, &[]).exits(1).prints("3 findings");

    // A CI job passes no corpus on, since that is private.
    bench.write("known.txt", &read("tapfuzz-out/baseline.txt"));
    fs::remove_dir_all(bench.path("part0/corpus")).unwrap();
    let known = bench.run("merge part0 part1 --out all --baseline known.txt", &[]);
    known.exits(0).prints("3 in the baseline, 0 new");
}

#[test]
fn what_cannot_be_shared_or_merged_is_named() {
    let bench = Bench::new(&[get("/a")]);
    let past = bench.run("fuzz app.har --target URL --shard 2/2", &[]);
    past.fails(&["from 0 to N-1"]);
    fs::create_dir(bench.path("empty")).unwrap();
    bench
        .run("merge empty", &[])
        .fails(&["empty has no digest.json"]);
    bench
        .run("merge empty --out empty", &[])
        .fails(&["one of the runs"]);
}
