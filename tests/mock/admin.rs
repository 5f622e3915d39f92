use serde_json::json;

use crate::support::{Mock, Project, entry};

#[test]
fn requests_are_listed_and_counted_without_their_credentials() {
    let mock = Mock::of(&[entry(
        r#"POST /pay {"amount":1.10,"password":"CANARY"}"#,
        201,
        "",
    )]);
    let body = br#"{"amount":1.10,"password":"CANARY"}"#;
    mock.send(
        "POST /pay?api_key=CANARY",
        "Authorization: CANARY\r\nCookie: s=CANARY\r\n",
        body,
    );
    mock.ask_as("w", "GET /other");

    let listing = mock.ask("GET /__tapfuzz/requests");
    assert!(!listing.text().contains("CANARY") && listing.text().contains("1.10"));
    let requests = &listing.json()["requests"];
    assert_eq!(
        (&requests[0]["outcome"], &requests[0]["status"]),
        (&json!("match"), &json!(201))
    );
    assert!(
        requests[1]["miss"]["nearest"]
            .as_str()
            .unwrap()
            .ends_with("/pay")
    );

    for (filter, count) in [
        ("", 2),
        ("method=POST&path=/p*", 1),
        ("body.amount=1.10", 1),
        ("body.amount=2", 0),
        ("header.Authorization=CANARY", 1),
        ("host=localhost", 2),
        ("host=other", 0),
        ("outcome=miss&worker=w", 1),
    ] {
        let reply = mock.ask(&format!("GET /__tapfuzz/count?{filter}"));
        assert_eq!(
            reply.json(),
            json!({"version": 1, "count": count, "dropped": 0}),
            "{filter}"
        );
    }
    for typo in ["paht=/pay", "outcome=missed"] {
        assert_eq!(
            mock.ask(&format!("GET /__tapfuzz/count?{typo}")).status(),
            "400"
        );
    }
}

#[test]
fn a_reset_starts_one_worker_or_all_afresh() {
    let mock = Mock::of(&[entry("GET /", 200, "1"), entry("GET /", 200, "2")]);
    let round = || ["a", "b"].map(|worker| mock.ask_as(worker, "GET /").text().to_owned());
    let count = || mock.ask("GET /__tapfuzz/count").json()["count"].clone();
    assert_eq!(round(), ["1", "1"]);
    assert_eq!(mock.ask("POST /__tapfuzz/reset?worker=a").status(), "204");
    assert_eq!(count(), 1);
    assert_eq!(round(), ["1", "2"]);
    assert_eq!(mock.ask("GET /__tapfuzz/reset").status(), "404");
    mock.ask("POST /__tapfuzz/reset");
    assert_eq!(count(), 0);
    assert_eq!(round(), ["1", "1"]);
}

#[test]
fn the_journal_keeps_the_latest_and_says_how_many_it_dropped() {
    let project = Project::new(&[entry("GET /", 200, "")]);
    project.write("tapfuzz.toml", "mock.journal = 2");
    let mock = project.start(&[]);
    for n in 0..5 {
        mock.ask(&format!("GET /?n={n}"));
    }
    let listing = mock.ask("GET /__tapfuzz/requests").json();
    assert_eq!(
        (&listing["count"], &listing["dropped"]),
        (&json!(2), &json!(3))
    );
    assert_eq!(listing["requests"][0]["query"]["n"], "3");
}
