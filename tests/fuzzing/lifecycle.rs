//! Apps that end or hang, and runs that are cut short.

use std::process::{Command, Stdio};

use crate::support::{Bench, Ran, get, wait_until};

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
