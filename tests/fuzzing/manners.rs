//! How hard a run presses on the app.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::server::{reply, serve};
use crate::support::{Bench, call, get};

fn items() -> Bench {
    Bench::new(&[get("/items?page=1")])
}

#[test]
fn jobs_keeps_that_many_tests_in_flight_and_finds_the_same() {
    let bench = items();
    // The calls in flight, and the most so far.
    static FLIGHT: (Mutex<(usize, usize)>, Condvar) = (Mutex::new((0, 0)), Condvar::new());
    let seen = serve(bench.listen(), |request| {
        let mut counts = FLIGHT.0.lock().unwrap();
        *counts = (counts.0 + 1, counts.1.max(counts.0 + 1));
        FLIGHT.1.notify_all();
        let wait = FLIGHT
            .1
            .wait_timeout_while(counts, Duration::from_millis(100), |counts| counts.1 < 4);
        wait.unwrap().0.0 -= 1;
        reply(
            if request.line.ends_with("page=-1") {
                500
            } else {
                200
            },
            "{}",
        )
    });
    bench
        .run(
            "fuzz app.har --target URL --calls 400 --seed 1 --jobs 4",
            &[],
        )
        .exits(1);
    assert_eq!(FLIGHT.0.lock().unwrap().1, 4);
    assert_eq!(bench.findings().len(), 1);
    assert!(
        seen.all().len() <= 420,
        "the budget, the look whether the app is up, and the checks of one finding"
    );
}

#[test]
fn the_rate_is_kept_by_all_jobs_together() {
    let bench = items();
    let seen = bench.serve(|_| reply(200, "{}"));
    bench
        .run(
            "fuzz app.har --target URL --time 1s --rate 30 --jobs 8",
            &[],
        )
        .exits(0);
    assert!(seen.all().len() <= 42, "{}", seen.all().len());
    bench
        .run("fuzz app.har --target URL --rate 0", &[])
        .fails(&["--rate"]);
}

#[test]
fn retry_after_is_obeyed_and_is_no_finding() {
    for (status, jobs) in [(429, 1), (503, 1), (429, 3)] {
        let bench = items();
        let (mut count, mut closed) = (0, None);
        bench.serve(move |_| {
            count += 1;
            let since = closed.map(|at: Instant| at.elapsed());
            match count {
                40 => {
                    closed = Some(Instant::now());
                    reply(status, "{}").with("Retry-After", "1")
                }
                // Other jobs' calls may be on their way already.
                _ if count >= 40 + 2 * jobs - 1 && since < Some(Duration::from_secs(1)) => {
                    reply(500, "{}")
                }
                _ => reply(200, "{}"),
            }
        });
        let run = bench.run(
            &format!("fuzz app.har --target URL --calls 90 --jobs {jobs}"),
            &[],
        );
        assert!(run.exits(0).stderr.contains("asks us to slow down"));
    }
}

#[test]
fn an_outage_behind_a_gateway_is_a_pause_but_one_calls_own_502_is_a_finding() {
    let bench = Bench::new(&[get("/items?page=1"), get("/rates")]);
    let mut count = 0;
    bench.serve(move |request| {
        count += 1;
        match request.route() {
            _ if (30..34).contains(&count) => reply(503, "{}"),
            "GET /rates" => reply(502, "{}"),
            "GET /items" => reply(200, "{}"),
            _ => reply(404, "{}"),
        }
    });
    let run = bench
        .run("fuzz app.har --target URL --calls 200 --seed 1", &[])
        .exits(1);
    assert!(run.stderr.contains("so we pause"), "{}", run.stderr);
    assert_eq!(bench.failing(), ["GET /rates"]);
}

#[test]
fn a_reply_is_read_up_to_the_cap() {
    let bench = Bench::new(&[
        call(
            "POST /jobs",
            json!({}),
            json!({"log": "", "id": "job-4711"}),
        ),
        get("/jobs/job-4711"),
    ]);
    let seen = bench.serve(|_| {
        reply(
            200,
            format!(r#"{{"log": "{}", "id": "job-live"}}"#, "x".repeat(1 << 20)),
        )
    });
    let follows_link = || {
        let before = seen.all().len();
        bench
            .run("fuzz app.har --target URL --calls 2", &[])
            .exits(0);
        seen.all()[before..]
            .iter()
            .any(|request| request.line == "GET /jobs/job-live")
    };
    assert!(follows_link());
    bench.write("tapfuzz.toml", "[fuzz]\nmax_reply = 1000");
    assert!(!follows_link());
}

#[test]
fn the_reset_command_runs_after_each_test_that_wrote() {
    let bench = Bench::new(&[call("POST /seats", json!({"row": 1}), json!({}))]);
    let taken = bench.path("taken");
    bench.serve(move |request| match request.route() {
        "POST /seats" if taken.exists() && request.json() == json!({"row": 1}) => reply(500, "{}"),
        "POST /seats" => {
            std::fs::write(&taken, "").unwrap();
            reply(201, "{}")
        }
        _ => reply(404, "{}"),
    });
    let fuzz = || bench.run("fuzz app.har --target URL --calls 12 --seed 1", &[]);
    bench.write("tapfuzz.toml", "[fuzz]\noff = ['mutation']");
    fuzz().exits(1);
    bench.write(
        "tapfuzz.toml",
        "[fuzz]\noff = ['mutation']\nreset = 'rm -f taken'",
    );
    fuzz().exits(0);
    let failing = format!(
        "[fuzz]\nreset = 'test {{port}} != {} || exit 3'",
        bench.port
    );
    bench.write("tapfuzz.toml", &failing);
    fuzz().fails(&["fuzz.reset failed", "3"]);
}

#[test]
fn a_stream_that_stays_open_is_no_hang_but_a_reply_that_stalls_is() {
    let bench = Bench::new(&[get("/watch"), get("/stall")]);
    bench.write("tapfuzz.toml", "[fuzz]\ncall_timeout = '3s'");
    bench.serve(|request| match request.route() {
        "GET /watch" => reply(200, "{}\n").with("Transfer-Encoding", "chunked"),
        "GET /stall" => reply(200, "{").with("Transfer-Encoding", "chunked"),
        _ => reply(404, "{}"),
    });
    bench
        .run("fuzz app.har --target URL --calls 20 --seed 1", &[])
        .exits(1);
    assert_eq!(bench.failing(), ["GET /stall"]);
}

#[test]
fn a_request_that_is_lost_once_is_no_hang_even_if_it_is_the_last() {
    let bench = items();
    bench.write("tapfuzz.toml", "[fuzz]\ncall_timeout = '2s'");
    let mut count = 0;
    bench.serve(move |request| {
        count += u32::from(request.route() != "GET /");
        match count {
            5 | 20 => reply(200, "{").with("Transfer-Encoding", "chunked"),
            _ => reply(200, "{}"),
        }
    });
    let run = bench
        .run("fuzz app.har --target URL --calls 20 --seed 1", &[])
        .exits(0);
    assert!(run.stderr.contains("got no reply"), "{}", run.stderr);
}
