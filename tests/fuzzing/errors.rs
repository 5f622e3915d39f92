//! Each way in which a run cannot do its job gets one clear message, and exit code 2.

use crate::support::{Bench, get};

const FUZZ: &str = "fuzz app.har --target URL --calls 50";

fn bench() -> Bench {
    Bench::new(&[get("/equal?pin=1")])
}

fn words(line: &[&str]) -> Vec<String> {
    line.iter().map(|&word| word.to_owned()).collect()
}

#[test]
fn a_missing_or_broken_file() {
    let bench = bench();
    bench.write("broken.har", "{\"log\": nonsense}");
    bench
        .run("fuzz none.har --target URL", &[])
        .fails(&["none.har", "No such file"]);
    bench
        .run("infer broken.har", &[])
        .fails(&["broken.har", "line 1"]);
    bench
        .run("replay none --target URL", &[])
        .fails(&["none", "No such file"]);
    bench
        .run("replay app.har --target URL", &[])
        .fails(&["app.har", "did not write it"]);
    bench.write("later.json", "{\"version\": 99}");
    bench
        .run("replay later.json --target URL", &[])
        .fails(&["later.json", "version 99"]);
}

#[test]
fn a_dead_target() {
    bench()
        .run(FUZZ, &[])
        .fails(&["cannot reach http://127.0.0.1:", "refused"]);
}

#[test]
fn a_command_that_is_missing_exits_or_never_answers() {
    let bench = bench();
    bench
        .run(FUZZ, &words(&["no-such-program"]))
        .fails(&["cannot start no-such-program"]);
    let exits = words(&["sh", "-c", "echo no database; exit 3"]);
    bench
        .run(FUZZ, &exits)
        .fails(&["exited with code 3", "| no database"]);
    let silent = bench.run(
        &format!("{FUZZ} --ready-timeout 1s"),
        &words(&["sleep", "600"]),
    );
    silent.fails(&["was not ready 1 s after", "--ready-timeout"]);
}

#[test]
fn a_readiness_url_has_to_succeed() {
    let bench = bench();
    let _app = bench.start("Guards 1");
    let waiting = |path: &str| bench.run(&format!("{FUZZ} --ready-timeout 2s --ready {path}"), &[]);
    waiting("/health").fails(&["/health", "it answers 404"]);
    waiting("/equal?pin=2").exits(0);
}

#[test]
fn a_port_in_use() {
    let bench = bench();
    let _taken = std::net::TcpListener::bind(("127.0.0.1", bench.port)).unwrap();
    let in_use = format!("port {} is in use", bench.port);
    bench.run(FUZZ, &bench.java("Guards 1")).fails(&[&in_use]);
}

#[test]
fn a_jvm_whose_agent_never_connects() {
    let bench = bench();
    let app = [
        words(&["env", "-u", "JAVA_TOOL_OPTIONS"]),
        bench.java("Guards 1"),
    ]
    .concat();
    bench
        .run(FUZZ, &app)
        .fails(&["agent never connected", "--black-box"]);
    assert!(!bench.is_listening());
}

#[test]
fn a_run_in_which_every_call_is_refused() {
    let bench = Bench::new(&[get("/elsewhere?pin=1")]);
    let run = bench.run(FUZZ, &bench.java("Guards 1"));
    run.prints("GET /elsewhere (last status 404)")
        .fails(&["no call succeeded"]);
}

#[test]
fn a_failed_start_leaves_the_earlier_findings_in_place() {
    let bench = bench();
    bench.run(FUZZ, &bench.java("Guards 1")).exits(1);
    bench.run(FUZZ, &[]).fails(&["cannot reach"]);
    assert_eq!(bench.failing(), ["GET /equal"]);
}
