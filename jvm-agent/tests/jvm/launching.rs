//! Getting into the right JVM, and living there with servers and other agents.

use std::process::Command;
use std::thread;
use std::{env, fs};

use tapfuzz_jvm_agent::{Agent, TargetKind};

use crate::harness::{App, JDKS, Jdk, MAIN, Server, library, rerun, run};

const CHECKS: &str = "org.demo.logic.Checks";

#[test]
fn each_server_has_its_requests_awaited() {
    let check = |jdk: &Jdk, server: &str| {
        let directory = tempfile::tempdir().unwrap();
        let mut java = jdk.java("org.demo.boot.Servers");
        let mut app = App::start(java.arg(server).current_dir(&directory), &[]);
        app.assert_awaits_handlers();
        assert_eq!(app.call("/Faults/wrapped?x").reply.0, 500);
        assert_eq!(app.agent.thrown().unwrap().class, "java.io.IOException");
        assert_eq!(app.agent.notices(), [""; 0]);
    };
    // Each spends most of its time waiting.
    thread::scope(|scope| {
        let servers = ["tomcat", "jetty", "undertow"];
        let is_thorough = std::env::var_os("TAPFUZZ_TEST_THOROUGH").is_some();
        for (turn, server) in servers.into_iter().enumerate() {
            for (index, jdk) in JDKS.iter().enumerate() {
                if is_thorough || index == turn % JDKS.len() {
                    scope.spawn(move || check(jdk, server));
                }
            }
        }
    });
}

#[test]
fn without_the_native_library_parsing_is_hit_or_miss() {
    let agent = Agent::new(&[], &Default::default()).unwrap();
    let options = agent.java_tool_options();
    let (_, settings) = options.split_once('=').unwrap();
    let (directory, _) = settings.split_once("/settings").unwrap();
    fs::create_dir(format!("{directory}/tapfuzz")).unwrap();
    fs::write(format!("{directory}/tapfuzz/native-library"), "no library").unwrap();
    let update = ["uf", "tapfuzz-agent.jar", "tapfuzz/native-library"];
    run(Command::new("jar").args(update).current_dir(directory));
    let mut app = App::under(agent, &mut JDKS[0].java(MAIN));
    for call in ["/Checks/ints?many", "/Checks/ints?1x"] {
        let distances =
            app.call(call)
                .distances(TargetKind::Check, "org.demo.logic.Checks", "parse int");
        assert_eq!(distances, [1.0, 0.0]);
    }
    let notices = app.agent.notices();
    assert!(
        matches!(&notices[..], [one] if one.contains("hit or miss")),
        "{notices:?}"
    );
}

#[test]
fn the_jvm_that_serves_the_port_is_picked() {
    let mut agent = Agent::new(&[], &Default::default()).unwrap();
    let options = agent.java_tool_options();
    let plain = Server::start(&mut JDKS[0].java(MAIN), "");
    assert!(!agent.attach(plain.port).unwrap());

    let start = || {
        let free = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        Server::start(&mut JDKS[0].java(MAIN), &format!("{options} -Dport={free}"))
    };
    let (_before, server, after) = (start(), start(), start());
    let mut app = App::attach(agent, server);
    assert!(app.call("/Checks/ints?271828").covered(CHECKS, "hit"));
    assert_eq!(after.get("/Timing/nothing").0, 200);
}

#[test]
fn it_is_dormant_without_options_and_in_maven() {
    let directory = tempfile::tempdir().unwrap();
    let jar = directory.path().join("any-name.jar");
    fs::write(&jar, tapfuzz_jvm_agent::jar().unwrap()).unwrap();
    let starts = |program: &str, options: &str| {
        let options = format!("'-javaagent:{}{options}'", jar.display());
        let mut command = Command::new(program);
        command.arg("-version").env("JAVA_TOOL_OPTIONS", options);
        command.output().unwrap().status.success()
    };
    assert!(starts("java", ""));
    // Awake, it stops a JVM that it cannot guard: here, since its port is no port.
    let settings = directory.path().join("settings");
    fs::write(&settings, "version=1\nport=-1\n").unwrap();
    let options = format!("={}", settings.display());
    assert!(!starts("java", &options));
    assert!(starts("mvn", &options));
}

#[test]
fn the_temporary_path_may_hold_spaces_and_quotes() {
    let odd = "a b'c\"d";
    if env::temp_dir().ends_with(odd) {
        for jdk in JDKS.iter() {
            let mut app = App::start(&mut jdk.java(MAIN), &[]);
            assert!(app.call("/Checks/ints?271828").covered(CHECKS, "hit"));
        }
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join(odd)).unwrap();
    let mut wrapper = Command::new("env");
    wrapper.env("TMPDIR", directory.path().join(odd));
    rerun(
        wrapper,
        "launching::the_temporary_path_may_hold_spaces_and_quotes",
    );
}

#[test]
fn jacoco_and_the_agent_do_not_disturb_each_other() {
    /// JaCoCo's file starts with its version, a session named "s" and two times.
    const HEADER: usize = 5 + 4 + 16;
    const CALLS: [&str; 3] = ["/Checks/ints?1", "/Checks/words?BB", "/Checks/flags?b"];
    let observe = |app: &mut App| {
        let feedback = CALLS.map(|call| app.call(call).feedback.clone());
        let needs = feedback.map(|f| {
            f.hints
                .into_iter()
                .map(|hint| hint.need)
                .collect::<Vec<_>>()
        });
        (app.agent.targets().to_vec(), needs)
    };
    for jdk in JDKS.iter() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("jacoco.exec");
        let jacoco = format!(
            "'-javaagent:{}=destfile={},append=false,sessionid=s,includes=org.demo.*'",
            library("org.jacoco.agent-").display(),
            file.display()
        );
        let coverage = |server: &mut Server| {
            run(Command::new("sh").args(["-c", "kill $0", &server.child.id().to_string()]));
            server.child.wait().unwrap();
            fs::read(&file).unwrap().split_off(HEADER)
        };

        let mut alone = Server::start(&mut jdk.java(MAIN), &jacoco);
        CALLS.iter().for_each(|call| drop(alone.get(call)));
        let agent = Agent::new(&[], &Default::default()).unwrap();
        let options = format!("{jacoco} {}", agent.java_tool_options());
        let mut both = App::attach(agent, Server::start(&mut jdk.java(MAIN), &options));

        let seen = observe(&mut both);
        assert!(
            seen.0
                .iter()
                .any(|target| target.kind == TargetKind::Branch)
        );
        assert_eq!(seen, observe(&mut App::start(&mut jdk.java(MAIN), &[])));
        let expected = coverage(&mut alone);
        assert!(!expected.is_empty());
        assert_eq!(coverage(&mut both.server), expected);
    }
}
