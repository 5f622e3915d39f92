use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Mock, Project, entry};

fn project() -> Project {
    Project::new(&[entry("GET /hello", 200, "recorded")])
}

fn shell(project: &Project, flags: &str, script: &str) -> (i32, String, String) {
    let flags: Vec<_> = flags.split(' ').collect();
    project.run(&[&["mock"], &*flags, &["--", "sh", "-c", script]].concat())
}

#[test]
fn https_is_answered_without_the_real_server() {
    let project = project();
    let url = project.origin() + "/hello";
    for client in [
        format!("curl -sS --http1.1 {url}"),
        format!("curl -sS --http2 {url}"),
        "curl -sS $TAPFUZZ_URL/hello".to_owned(),
        format!(
            "python3 -c 'import urllib.request as r; print(r.urlopen(\"{url}\").read().decode())'"
        ),
        format!("node -e 'fetch(\"{url}\").then(r => r.text()).then(console.log)'"),
    ] {
        let (code, out, log) = shell(&project, "api.har", &client);
        assert_eq!((code, out.trim()), (0, "recorded"), "{client}: {log}");
    }
    let (_, out, _) = shell(&project, "api.har", &format!("curl -sS {url}/other"));
    assert!(out.contains("no recorded entry matches"), "{out}");
    assert!(project.was_offline());
}

#[test]
fn a_recorded_body_is_not_sent_with_a_status_that_has_none() {
    let project = Project::new(&[entry("GET /none", 204, "cached")]);
    let client = format!("curl -sS --http2 {}/none", project.origin());
    let (code, out, log) = shell(&project, "api.har", &client);
    assert_eq!((code, &*out), (0, ""), "{log}");
}

#[test]
fn the_exit_code_is_the_commands_unless_it_passed_with_a_miss() {
    let project = project();
    let code = |flags, script| shell(&project, flags, script).0;
    assert_eq!(code("api.har", "curl -s $TAPFUZZ_URL/hello; exit 7"), 7);
    assert_eq!(code("api.har", "curl -s $TAPFUZZ_URL/other; exit 7"), 7);
    let miss_and_reset =
        "curl -s $TAPFUZZ_URL/hello?x; curl -s -XPOST $TAPFUZZ_URL/__tapfuzz/reset";
    assert_eq!(code("api.har", miss_and_reset), 1);
    assert_eq!(code("api.har --nearest", miss_and_reset), 0);
    assert_eq!(code("missing.har", "true"), 125);
    assert_eq!(project.run(&["mock", "missing.har"]).0, 2);

    let (code, _, log) = shell(&project, "api.har", "true");
    assert!(
        code == 0 && log.contains("warning: no request came"),
        "{log}"
    );
    let (code, _, log) = shell(&project, "api.har --host other", "true");
    assert!(
        code == 125 && log.contains("the hosts there are localhost:"),
        "{log}"
    );
}

#[test]
fn a_signal_ends_it_with_zero_even_after_a_miss() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut mock = project().start(&[]);
        mock.ask("GET /other");
        kill(Pid::from_raw(mock.child.id().cast_signed()), signal).unwrap();
        assert_eq!(mock.child.wait().unwrap().code(), Some(0));
        assert!(mock.project.read("log").ends_with("1 request, 1 miss\n"));
    }
}

#[test]
fn a_local_server_is_reached_only_when_host_leaves_it_out() {
    let (project, app) = (project(), Mock::of(&[entry("GET /", 200, "live")]));
    let script = format!("curl -sS http://{}/", app.address);
    assert_eq!(shell(&project, "api.har", &script).0, 1);
    let (code, out, _) = shell(&project, "api.har --host localhost", &script);
    assert_eq!((code, &*out), (0, "live"));
}

#[test]
fn misses_are_forwarded_recorded_and_replayed_from_then_on() {
    let real = Mock::of(&[entry("GET /a", 200, "a"), entry("POST /b x", 200, "b")]);
    let project = project();
    let first = format!("curl -sS http://{}/a", real.address);
    let both = format!("{first}; curl -sS -d x $TAPFUZZ_URL/b");
    let run = |flags, script| {
        let (code, out, log) = shell(&project, flags, script);
        assert_eq!(code, 0, "{log}");
        (
            out,
            real.ask("GET /__tapfuzz/count").json()["count"]
                .as_u64()
                .unwrap(),
        )
    };
    assert_eq!(
        run("new.har --record-misses new.har", &first),
        ("a".into(), 1)
    );
    assert_eq!(
        run("new.har --record-misses new.har", &both),
        ("ab".into(), 2)
    );
    assert_eq!(run("new.har", &both), ("ab".into(), 2));

    // As a server, it could be meant for either origin, so it goes to neither.
    let (code, ..) = shell(
        &project,
        "api.har new.har --record-misses more.har",
        "curl -s $TAPFUZZ_URL/c",
    );
    assert!(code == 1 && project.was_offline() && !project.folder.path().join("more.har").exists());
}

#[test]
fn recording_misses_never_spoils_a_file() {
    let project = project();
    project.write("other.har", "precious");
    for (file, words) in [("other.har", "exists"), ("api.har", "without losing parts")] {
        let before = project.read(file);
        let (code, _, log) = shell(&project, &format!("api.har --record-misses {file}"), "true");
        assert!(code == 125 && log.contains(words), "{log}");
        assert_eq!(project.read(file), before);
    }
}
