//! `--agent`, on an app that the user has started.

use std::process::Command;

use crate::guards::{GUARDS, ordinary_requests};
use crate::support::{Bench, Ran, Running, get, wait_until};

const TOKEN: &str = "TAPFUZZ_AGENT_TOKEN";

fn run(bench: &Bench, words: &str, token: &str) -> Ran {
    let mut command = bench.command(words, &[]);
    command.env(TOKEN, token).output().unwrap().into()
}

#[test]
fn run_after_run_is_white_box_and_the_app_lives_on() {
    let (bench, port) = (ordinary_requests(), Bench::new(&[]).port);
    let command = &mut bench.with_agent(&format!("listen={port}"), &bench.java("Guards 2"));
    let mut app = Running(command.spawn().unwrap());
    let fuzz =
        |seed| format!("fuzz app.har --target URL --calls 4000 --seed {seed} --agent {port}");

    run(&bench, &fuzz(1), "another").fails(&["the agent at 127.0.0.1", TOKEN, "not the one"]);
    run(&bench, &fuzz(1), "").fails(&["--agent needs", TOKEN]);
    run(&bench, &(fuzz(1) + " --reset-db"), "secret").fails(&["reset-db=DIR"]);
    for seed in [1, 2] {
        let ran = run(&bench, &fuzz(seed), "secret").exits(1);
        assert!(!ran.stderr.contains("hit or miss"), "{}", ran.stderr);
        ran.prints("IllegalStateException");
        assert_eq!(bench.failing(), GUARDS);
    }
    let replay = format!("replay tapfuzz-out --target URL --agent 127.0.0.1:{port}");
    run(&bench, &replay, "secret").prints("12 of 12 findings reproduced");
    assert!(app.0.try_wait().unwrap().is_none());
}

#[test]
fn an_app_that_something_else_restarts_is_attached_anew() {
    let bench = Bench::new(&[get("/halt?word=hello"), get("/fail?n=1")]);
    let port = Bench::new(&[]).port;
    let java = bench.with_agent(&format!("listen={port}"), &bench.java("Fragile"));
    let script = r#"trap 'kill $!; exit' TERM; while :; do "$@" & wait; done"#;
    let mut supervisor = Command::new("sh");
    supervisor.args(["-c", script, "sh"]).env(TOKEN, "secret");
    supervisor.arg(java.get_program()).args(java.get_args());
    let mut supervisor = supervisor.spawn().unwrap();

    let fuzz = format!("fuzz app.har --target URL --calls 400 --seed 1 --agent {port}");
    let ran = run(&bench, &fuzz, "secret");
    let ended = Command::new("kill")
        .arg(supervisor.id().to_string())
        .status();
    assert!(ended.unwrap().success() && supervisor.wait().is_ok());
    wait_until("the app is gone", || !bench.is_listening());
    ran.exits(1).prints("400 calls in");
    assert_eq!(bench.failing(), ["GET /fail", "GET /halt"]);
}

#[test]
fn what_is_wrong_with_the_options_or_the_address_is_named() {
    let (bench, port) = (ordinary_requests(), Bench::new(&[]).port);
    for (options, token, cause) in [
        ("listen=1,colour=red", "a", "colour=red is no option"),
        ("package=guards", "a", "need listen=PORT"),
        ("listen=1", "", TOKEN),
        ("listen=1,off=all", "a", "off=all names no feature"),
        ("listen=many", "a", "cannot listen on many"),
    ] {
        let mut java = bench.with_agent(options, &bench.java("Guards 1"));
        let ran = Ran::from(java.env(TOKEN, token).output().unwrap()).exits(1);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    let _bare = bench.start("Guards 1");
    for (address, cause) in [
        (port.to_string(), "nothing listens there"),
        ("nowhere".into(), "neither PORT nor HOST:PORT"),
    ] {
        let fuzz = format!("fuzz app.har --target URL --agent {address}");
        run(&bench, &fuzz, "secret").fails(&[cause]);
    }
}
