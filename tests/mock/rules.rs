use std::io::{ErrorKind, Read};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Mock, Project, entry};

fn mock_with(rules: &str) -> Mock {
    let project = Project::new(&[
        entry("GET /a", 200, "0123456789"),
        entry("GET /b/c", 200, "b"),
    ]);
    project.write("tapfuzz.toml", rules);
    project.start(&[])
}

#[test]
fn a_rule_overrides_the_requests_that_it_picks_as_often_as_it_says() {
    let mock = mock_with(
        r#"
        [[mock.rule]]
        method = "get"
        host = "localhost"
        path = "/a"
        times = 2
        status = 503
        headers = { Retry-After = "1" }

        [[mock.rule]]
        operation = "pay"
        fields = { body.params.amount = 13 }
        body = '{"jsonrpc":"2.0","error":{"code":1}}'

        [[mock.rule]]
        path = "/b/*"
        headers = { X-Added = "yes" }
        "#,
    );
    assert_eq!(mock.ask("GET /a").headers("retry-after"), ["1"]);
    assert_eq!(mock.ask("GET /a").status(), "503");
    assert_eq!(mock.ask("GET /a").text(), "0123456789");
    assert_eq!(mock.ask_as("other", "GET /a").status(), "503");

    let pay = |amount| {
        mock.ask(&format!(
            r#"POST / {{"jsonrpc":"2.0","id":7,"method":"pay","params":{{"amount":{amount}}}}}"#
        ))
    };
    assert_eq!(
        pay(13).json(),
        json!({"jsonrpc": "2.0", "error": {"code": 1}, "id": 7})
    );
    assert_eq!(pay(14).status(), "404");

    let added = mock.ask("GET /b/c");
    assert_eq!((added.text(), added.headers("x-added")), ("b", vec!["yes"]));
}

#[test]
fn a_delay_holds_back_the_recorded_reply() {
    let mock = mock_with("[[mock.rule]]\ndelay = '300ms'");
    let start = Instant::now();
    assert_eq!(mock.ask("GET /b/c").text(), "b");
    assert!(start.elapsed() >= Duration::from_millis(300));
}

#[test]
fn a_connection_fails_in_the_chosen_way() {
    let rule = |fault| format!("[[mock.rule]]\nfail = '{fault}'\ntimes = 1\n");
    let mock = mock_with(&["reset", "cut", "hang"].map(rule).concat());

    let mut received = Vec::new();
    mock.open("GET /a", "", b"").read_to_end(&mut received).ok();
    assert_eq!(received, b"");

    let cut = mock.ask("GET /a");
    assert_eq!(
        (cut.text(), cut.headers("content-length")),
        ("01234", vec!["10"])
    );

    let mut hanging = mock.open("GET /a", "", b"");
    while mock.ask("GET /__tapfuzz/count").json()["count"] != 3 {}
    hanging
        .set_read_timeout(Some(Duration::from_millis(300)))
        .unwrap();
    assert_eq!(
        hanging.read(&mut [0]).unwrap_err().kind(),
        ErrorKind::WouldBlock
    );
    assert_eq!(mock.ask("GET /a").text(), "0123456789");
}

#[test]
fn a_wrong_rule_is_refused_at_the_start() {
    let project = Project::new(&[entry("GET /", 200, "")]);
    for (rule, words) in [
        ("path = '/a'", "mock.rule number 1: it does nothing"),
        ("status = 42", "status 42 is not between"),
        ("status = 500\npath = '/a?b=1'", "has a query"),
        (
            "status = 500\nfields = { amount = 1 }",
            "\"amount\" is not a place",
        ),
        ("headers = { a = \"b\\nc\" }", "header \"a\""),
        ("delay = '-1s'", "negative"),
        ("delay = 200", "line 2"),
        ("fail = 'explode'", "`reset`, `hang`, `cut`"),
    ] {
        project.write("tapfuzz.toml", &format!("[[mock.rule]]\n{rule}"));
        let (code, _, error) = project.run(&["mock", "api.har", "--", "true"]);
        assert!(code == 125 && error.contains(words), "{rule}: {error}");
    }
}
