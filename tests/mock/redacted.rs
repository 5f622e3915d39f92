//! Recordings that went through `tapfuzz redact`, and clients that send the real values.

use serde_json::{Value, json};

use crate::support::{Mock, Project, entry};

const PASSWORD: &str = "correct-horse-7";
const KEY: &str = "k9Zq27LmW4xT81bVn3Rd";
const EMAIL: &str = "buyer@example.test";

fn redacted(entries: &[Value]) -> Project {
    let project = Project::new(entries);
    project.write("tapfuzz.toml", "redact.fields = ['email']");
    let (code, _, log) = project.run(&["redact", "api.har", "-o", "api.har", "--force"]);
    assert_eq!(code, 0, "{log}");
    let har = project.read("api.har");
    assert!(
        ![PASSWORD, KEY, EMAIL]
            .iter()
            .any(|secret| har.contains(secret)),
        "{har}"
    );
    project
}

#[test]
fn real_values_match_their_stand_ins_wherever_they_stand() {
    let requests = [
        format!(r#"POST /login {{"user":"one","password":"{PASSWORD}"}}"#),
        format!("GET /maps?key={KEY}&place=one"),
        format!("GET /hooks/{KEY}/one?token={KEY}"),
        format!("POST /soap <login><user>one</user><password>{PASSWORD}</password></login>"),
        format!(r#"POST /next {{"url":"/one?access_token={KEY}"}}"#),
        format!(r#"POST /users {{"name":"one","email":"{EMAIL}"}}"#),
    ];
    let mock = redacted(&requests.clone().map(|request| entry(&request, 200, "yes"))).start(&[]);
    for request in requests {
        assert_eq!(mock.ask(&request).text(), "yes", "{request}");
        assert_eq!(
            mock.ask(&request.replace("one", "two")).status(),
            "404",
            "{request}"
        );
    }
}

#[test]
fn a_listed_value_is_redacted_and_matched_where_no_name_gives_it_away() {
    let call = format!(
        r#"POST /v3/{KEY} {{"jsonrpc":"2.0","id":1,"method":"a","params":["{PASSWORD}"]}}"#
    );
    let project = Project::new(&[entry(&call, 200, "yes")]);
    project.write(
        "tapfuzz.toml",
        &format!("redact.values = ['{KEY}', '{PASSWORD}']"),
    );
    assert_eq!(
        project
            .run(&["redact", "api.har", "-o", "api.har", "--force"])
            .0,
        0
    );
    let har = project.read("api.har");
    assert!(!har.contains(KEY) && !har.contains(PASSWORD), "{har}");
    let mock = project.start(&[]);
    assert_eq!(mock.ask(&call).text(), "yes");
    assert_eq!(mock.ask(&call.replace(KEY, "other")).status(), "404");
}

#[test]
fn a_session_goes_on_with_the_token_that_the_mock_gave() {
    let login = |user| format!(r#"POST /login {{"user":"{user}","password":"{PASSWORD}"}}"#);
    let session = |user, token: String| {
        let mut me = entry("GET /me", 200, user);
        me["request"]["headers"] =
            json!([{"name": "Authorization", "value": format!("Bearer {token}")}]);
        [
            entry(&login(user), 200, &json!({"token": token}).to_string()),
            me,
        ]
    };
    let mock = redacted(
        &[
            session("buyer", format!("{KEY}1")),
            session("seller", format!("{KEY}2")),
        ]
        .concat(),
    )
    .start(&[]);
    for user in ["seller", "buyer"] {
        let token = mock.ask(&login(user)).json()["token"].clone();
        let header = format!("Authorization: Bearer {}\r\n", token.as_str().unwrap());
        assert_eq!(mock.send("GET /me", &header, b"").text(), user);
    }
}

#[test]
fn a_chosen_field_is_echoed_and_then_names_its_resource() {
    let emails = [EMAIL, "seller@example.test"];
    let requests = |email| {
        let body = json!({"email": email}).to_string();
        [
            format!("POST /users {body}"),
            format!("GET /users/{email}"),
            format!("GET /users?email={email}"),
        ]
    };
    let reply = |n: usize| json!({"email": emails[n], "n": n}).to_string();
    let session = |n: usize| requests(emails[n]).map(|request| entry(&request, 200, &reply(n)));
    let mock = redacted(&[session(0), session(1)].concat()).start(&[]);
    for (n, step) in [(0, 0), (1, 0), (1, 1), (1, 2), (0, 2), (0, 1)] {
        assert_eq!(mock.ask(&requests(emails[n])[step]).text(), reply(n));
    }
}

#[test]
fn the_clients_clock_is_still_volatile_without_the_time_of_the_request() {
    let mock = redacted(&[
        entry("GET /feed?t=1750000002", 200, "feed"),
        entry(
            r#"POST /log {"at":"2025-06-15T15:06:41.207Z"}"#,
            200,
            "logged",
        ),
        entry("GET /report?until=2025-06-15T23:59:59.999Z", 200, "report"),
    ])
    .start(&[]);
    assert_eq!(mock.ask("GET /feed?t=1760000007").text(), "feed");
    assert_eq!(
        mock.ask(r#"POST /log {"at":"2026-01-01T10:11:12.131Z"}"#)
            .text(),
        "logged"
    );
    assert_eq!(
        mock.ask("GET /report?until=2025-06-16T23:59:59.999Z")
            .status(),
        "404"
    );
}

#[test]
fn misses_are_redacted_as_they_are_added() {
    let real = Mock::of(&[entry("GET /new", 200, "new")]);
    let old = format!("GET /old?token={KEY}");
    let project = redacted(&[entry(&old, 200, "old")]);
    let url = format!("http://{}/new?api_key={PASSWORD}", real.address);
    let (code, out, log) = project.run(&[
        "mock",
        "api.har",
        "--record-misses",
        "api.har",
        "--",
        "curl",
        "-s",
        &url,
    ]);
    assert_eq!((code, &*out), (0, "new"), "{log}");
    assert!(!project.read("api.har").contains(PASSWORD));
    let mock = project.start(&[]);
    assert_eq!(
        (
            mock.ask(&old).text(),
            mock.ask(&format!("GET {url}")).text()
        ),
        ("old", "new")
    );
}
