//! Calls, restarts and the end of a run.

use std::fs;
use std::process::Command;

use tapfuzz_jvm_agent::Agent;

use crate::harness::{App, JDKS, MAIN, Server, eventually, on_each_jdk, run};

const TIMING: &str = "org.demo.logic.Timing";

#[test]
fn a_call_gets_its_own_work_and_no_other() {
    on_each_jdk(|app| {
        app.feedback = app.start_up.clone();
        assert!(app.covered(MAIN, "start-up"));
        let plain = app.call("/Timing/nothing").feedback.scores.clone();
        assert!(!app.covered(MAIN, "start-up"));

        app.assert_awaits_handlers();

        let directory = tempfile::tempdir().unwrap();
        let signal = directory.path().join("signal");
        app.call(&format!("/Timing/background?{}", signal.display()));
        fs::write(&signal, "").unwrap();
        eventually("the thread runs", || !signal.exists());
        assert!(!app.call("/Timing/nothing").covered(TIMING, "background"));

        app.call("/Timing/endless");
        for _ in 0..20 {
            assert!(!app.call("/Timing/nothing").covered(TIMING, "endless"));
        }
        eventually("a call is as it was", || {
            app.call("/Timing/nothing").feedback.scores == plain
        });
    });
}

#[test]
fn a_restart_keeps_ids_and_a_dead_app_its_feedback() {
    for jdk in JDKS.iter() {
        let mut app = App::start(&mut jdk.java(MAIN), &[]);
        app.call("/Faults/noise");
        let before = app.call("/Checks/codes?zy").feedback.clone();
        let targets = app.agent.targets().to_vec();

        assert!(app.call("/Timing/die").covered(TIMING, "die"));
        let last_words = app.agent.thrown().unwrap();
        assert_eq!(last_words.class, "System.exit");
        assert!(last_words.frame.unwrap().contains("Timing.die"));

        // This time the classes load in another order.
        let mut app = App::under(app.agent, &mut jdk.java(MAIN));
        let after = app.call("/Checks/codes?zy").feedback.clone();
        app.call("/Faults/noise");
        assert_eq!((before.scores, before.hints), (after.scores, after.hints));
        assert_eq!(app.agent.targets(), targets);
    }
}

#[test]
fn a_frozen_app_holds_nothing_up() {
    let mut app = App::start(&mut JDKS[0].java(MAIN), &[]);
    let process = app.server.child.id().to_string();
    let signal = |name: &str| run(Command::new("sh").args(["-c", "kill -s $0 $1", name, &process]));
    app.agent.begin();
    app.server.get("/Faults/wrapped?first");
    signal("STOP");
    eventually("it has stopped", || {
        let state = Command::new("ps")
            .args(["-o", "state=", "-p", &process])
            .output();
        state.unwrap().stdout.starts_with(b"T")
    });
    app.feedback = app.agent.end();
    assert!(app.covered("org.demo.logic.Faults", "wrapped"));
    assert_eq!(app.agent.thrown(), None);

    signal("CONT");
    eventually("it answers again", || {
        let message = app.call("/Faults/wrapped?second").agent.thrown();
        message
            .inspect(|thrown| assert_eq!(thrown.message.as_deref(), Some("disk second")))
            .is_some()
    });
}

#[test]
fn the_jvm_exits_when_we_are_gone() {
    for jdk in JDKS.iter() {
        for attaches in [true, false] {
            let mut agent = Agent::new(&[], &Default::default()).unwrap();
            let mut server = Server::start(&mut jdk.java(MAIN), &agent.java_tool_options());
            assert!(!attaches || agent.attach(server.port).unwrap());
            drop(agent);
            eventually("the JVM exits", || {
                server.child.try_wait().unwrap().is_some()
            });
        }
    }
}
