//! Which exception is blamed for a failed call.

use tapfuzz_jvm_agent::Thrown;

use crate::harness::{App, JDKS, MAIN, eventually, line, on_each_jdk};

const FAULTS: &str = "org.demo.logic.Faults";

fn thrown(app: &mut App, target: &str) -> Option<Thrown> {
    assert_eq!(app.call(target).reply.0, 500, "{target}");
    app.agent.thrown()
}

fn assert_blames(app: &mut App, target: &str, class: &str, method: &str, comment: &str) {
    let thrown = thrown(app, target).expect(target);
    let frame = format!("{FAULTS}.{method}(Faults.java:{})", line(FAULTS, comment));
    assert_eq!((thrown.class.as_str(), thrown.frame), (class, Some(frame)));
}

#[test]
fn the_root_cause_and_its_frame_are_the_same_each_time() {
    on_each_jdk(|app| {
        for _ in 0..3 {
            let null_pointer = "java.lang.NullPointerException";
            assert_blames(
                app,
                "/Faults/nullPointer",
                null_pointer,
                "length",
                "null pointer",
            );
            assert_blames(
                app,
                "/Faults/wrapped?x",
                "java.io.IOException",
                "wrapped",
                "wrapped",
            );
            let format = "java.lang.NumberFormatException";
            assert_blames(app, "/Faults/handled?x", format, "handled", "handled");
            let index = "java.lang.StringIndexOutOfBoundsException";
            assert_blames(
                app,
                "/Faults/elsewhere?x",
                index,
                "lambda$elsewhere$0",
                "elsewhere",
            );
            assert_blames(
                app,
                "/Faults/ping",
                "java.lang.StackOverflowError",
                "ping",
                "ping",
            );
            assert_eq!(thrown(app, "/Faults/noise"), None);
        }
        let message = thrown(app, "/Faults/wrapped?%F0%9F%92%BE").unwrap().message;
        assert_eq!(message.as_deref(), Some("disk 💾"));
    });
}

/// The optimising compiler would throw one shared exception with no frames.
#[test]
fn a_hot_null_pointer_keeps_its_frame() {
    let mut java = JDKS[0].tool("java");
    java.args(["-Xbatch", "-cp"])
        .arg(&JDKS[0].classes)
        .arg(MAIN);
    let class = "java.lang.NullPointerException";
    assert_blames(
        &mut App::start(&mut java, &[]),
        "/Faults/hot",
        class,
        "length",
        "null pointer",
    );
}

#[test]
fn neither_a_busy_event_loop_nor_an_enum_that_switches_on_itself_is_disturbed() {
    on_each_jdk(|app| {
        assert_eq!(app.call("/Faults/seats").reply, (200, "8".into()));
        app.call("/Faults/eventLoop");
        eventually("the loop ends", || {
            app.call("/Faults/loopEnd").reply.1 != "running"
        });
        assert_eq!(app.reply.1, "done");
    });
}
