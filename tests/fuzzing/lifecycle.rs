//! Apps that end or hang, and runs that are cut short.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::server::reply;
use crate::support::{Bench, Ran, call, get, wait_until};

#[test]
fn crashes_and_hangs_are_findings_and_the_search_goes_on() {
    let bench =
        Bench::new(&["/halt?word=a", "/later?word=b", "/hang?word=c", "/fail?n=1"].map(get));
    bench.write("tapfuzz.toml", "[fuzz]\ncall_timeout = '4s'");
    let app = bench.java("Fragile");
    let run = bench
        .run("fuzz app.har --target URL --calls 600 --seed 1", &app)
        .exits(1);
    run.prints("crash GET /halt")
        .prints("System.exit: status 7")
        .prints("crash GET /later")
        .prints("hang GET /hang")
        .prints("500 GET /fail: NullPointerException at Fragile.java")
        .prints("600 calls in");
    assert_eq!(bench.findings().len(), 4);
    assert!(!bench.is_listening());
    bench
        .run("replay tapfuzz-out --target URL", &app)
        .exits(1)
        .prints("4 of 4");
}

#[test]
fn a_read_that_hangs_after_an_odd_write_is_still_searched_and_a_hang_is_no_cure() {
    let bench = Bench::new(&[
        call("POST /notes", json!({"size": 5}), json!({"id": "n-4711"})),
        get("/notes/n-4711?page=1"),
    ]);
    bench.write(
        "tapfuzz.toml",
        "[fuzz]\ncall_timeout = '2s'\noff = ['confirmation', 'suite']",
    );
    let stall = bench.path("stall");
    let (mut is_odd, mut stalls) = (false, 0);
    bench.serve(move |request| {
        let is_plain_read = request.line == "GET /notes/n-4711?page=1";
        let stalled = || reply(200, "{").with("Transfer-Encoding", "chunked");
        match request.route() {
            "POST /notes" => is_odd = request.json() != json!({"size": 5}),
            "GET /notes/n-4711" if stall.exists() => return stalled(),
            _ if is_plain_read && is_odd && stalls < 2 => {
                stalls += 1;
                return stalled();
            }
            "GET /notes/n-4711" if stalls == 2 && !is_plain_read => return reply(500, "{}"),
            "GET /notes/n-4711" => {}
            _ => return reply(404, "{}"),
        }
        reply(200, json!({"id": "n-4711"}))
    });
    let run = bench.run("fuzz app.har --target URL --calls 1500 --seed 1", &[]);
    run.exits(1)
        .prints("hang GET /notes")
        .prints("500 GET /notes");

    bench.write("stall", "");
    let (file, _) = &bench.findings()[0];
    let replay = bench.run(&format!("replay {} --target URL", file.display()), &[]);
    replay.exits(2).prints("a GET now hangs");
}

fn signal(name: &str, pid: &str) -> bool {
    let mut kill = Command::new("kill");
    kill.args([name, pid])
        .stderr(Stdio::null())
        .status()
        .unwrap()
        .success()
}

/// Whether the process runs, which one that only waits to be reaped does not.
fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "state=", "-p", pid])
        .output()
        .unwrap()
        .stdout;
    state.first().is_some_and(|state| *state != b'Z')
}

/// Starts a long run on a script with a stubborn helper, and signals it after its first finding.
fn cut_short(signal_name: &str) -> (Bench, Ran) {
    let bench = Bench::new(&[get("/fail?n=1")]);
    let script = "(trap '' TERM; exec sleep 600) & echo $! > pids; \"$@\" & echo $! >> pids; wait";
    let app = [
        ["sh", "-c", script, "sh"].map(String::from).to_vec(),
        bench.java("Fragile"),
    ]
    .concat();
    let mut command = bench.command("fuzz app.har --target URL --time 2m", &app);
    let run = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("there is a finding", || !bench.findings().is_empty());
    let pids = std::fs::read_to_string(bench.path("pids")).unwrap();
    assert_eq!(pids.lines().filter(|pid| is_alive(pid)).count(), 2);
    assert!(signal(signal_name, &run.id().to_string()));
    let ran = Ran::from(run.wait_with_output().unwrap());
    wait_until("the app's processes have ended", || {
        !pids.lines().any(is_alive)
    });
    (bench, ran)
}

#[test]
fn ctrl_c_keeps_the_results_and_leaves_no_process() {
    let (bench, ran) = cut_short("-INT");
    ran.exits(1).prints("interrupted").prints("1 finding");
    assert!(bench.path("tapfuzz-out/corpus/tests.jsonl").exists());
}

#[test]
fn even_sigkill_keeps_the_findings_and_leaves_no_process() {
    let (bench, _) = cut_short("-KILL");
    let replay = bench.run("replay tapfuzz-out --target URL", &bench.java("Fragile"));
    replay.exits(1).prints("1 of 1");
}

/// It runs one call at a time, gzips each reply, and has a call that blocks and one that ends it.
const NODE_APP: &str = r#"
require("http").createServer((request, reply) => {
  if (request.url === "/calc?n=-1") for (;;);
  if (request.url === "/drain") setTimeout(() => process.exit(3), 100);
  const isFault = request.url === "/fault";
  reply.writeHead(isFault ? 500 : 200, {"content-encoding": "gzip"});
  reply.end(require("zlib").gzipSync(isFault ? "readable cause" : "{}"));
}).listen(process.argv[1], "127.0.0.1");
"#;

fn node(bench: &Bench) -> [String; 4] {
    ["node", "-e", NODE_APP, &bench.port.to_string()].map(str::to_owned)
}

#[test]
fn of_the_calls_in_flight_only_the_one_that_blocks_the_app_is_a_hang() {
    let bench = Bench::new(&[get("/calc?n=1"), get("/fault")]);
    bench.write("tapfuzz.toml", "[fuzz]\ncall_timeout = '3s'");
    let run = bench.run(
        "fuzz app.har --target URL --calls 80 --seed 1 --jobs 8",
        &node(&bench),
    );
    run.exits(1).prints("/calc?n=-1'").prints("readable cause");
    assert_eq!(bench.failing(), ["GET /calc", "GET /fault"]);
}

#[test]
fn a_late_end_is_blamed_on_the_call_that_began_it() {
    let drain = crate::support::call(
        "POST /drain",
        serde_json::Value::Null,
        serde_json::json!({}),
    );
    let bench = Bench::new(&[drain, get("/a"), get("/b"), get("/c"), get("/d")]);
    bench
        .run(
            "fuzz app.har --target URL --calls 40 --seed 1 --rate 20",
            &node(&bench),
        )
        .exits(1);
    assert_eq!(bench.failing(), ["POST /drain"]);
}
