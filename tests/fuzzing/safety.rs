//! What a run may send, and where.

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::server::{Request, reply, serve};
use crate::support::{Bench, call, get};

#[test]
fn nothing_goes_to_a_recorded_host_or_after_a_redirect() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", other.local_addr().unwrap());
    let elsewhere = serve(other, |_| reply(200, ""));
    let bench = Bench::new(&[get(&format!("{origin}/items?page=1"))]);
    let seen = bench.serve(move |_| reply(307, "").with("Location", &format!("{origin}/items")));
    bench
        .run("fuzz app.har --target URL/v2 --calls 100", &[])
        .exits(0);
    assert!(seen.count(|request| request.line == "GET /v2/items?page=1") > 0);
    assert!(elsewhere.all().is_empty());
}

#[test]
fn values_are_encoded_once_and_numbers_keep_their_digits() {
    const HARD: &str = "a%20b%2Fc%3Fd%23e%26f%25";
    const BODY: &str = r#"{"a":9007199254740993,"b":18446744073709551616,"c":1.10}"#;
    let mut entry = call(
        &format!("POST /files/{HARD}?name={HARD}"),
        json!({}),
        json!({}),
    );
    entry["request"]["postData"]["text"] = BODY.into();
    let bench = Bench::new(&[entry]);
    let seen = bench.serve(|_| reply(200, ""));
    bench
        .run("fuzz app.har --target URL --calls 1", &[])
        .exits(0);
    let sent = seen.all().pop().unwrap();
    assert_eq!(sent.line, format!("POST /files/{HARD}?name={HARD}"));
    assert_eq!(sent.body, BODY);
}

#[test]
fn made_up_addresses_are_reserved() {
    let body = json!({"email": "buyer@mail.example.com", "hook": "https://hooks.example.com/in", "note": "hi"});
    let bench = Bench::new(&[call("POST /subscribe", body.clone(), json!({}))]);
    let seen = bench.serve(|_| reply(200, "{}"));
    bench
        .run("fuzz app.har --target URL --calls 3000 --seed 1", &[])
        .exits(0);
    let mut made_up = 0;
    for sent in seen.all().iter().map(Request::json) {
        for name in ["email", "hook", "note"] {
            let text = sent[name]
                .as_str()
                .filter(|_| sent[name] != body[name])
                .unwrap_or_default();
            let after = text
                .rsplit_once('@')
                .or(text.split_once("://"))
                .map(|(_, rest)| rest);
            let host =
                after.and_then(|rest| rest.split(['/', ':', ' ', ',', '+', '*', '=']).next());
            if let Some(host) = host.map(str::to_lowercase).filter(|host| !host.is_empty()) {
                assert!(
                    ["test", "invalid", "example", "[2001"]
                        .iter()
                        .any(|end| host.ends_with(end)),
                    "{text}"
                );
                made_up += 1;
            }
        }
    }
    assert!(made_up > 50, "{made_up}");
}

#[test]
fn several_origins_need_a_choice() {
    let bench = Bench::new(&[get("https://one.test/a"), get("https://two.test/b")]);
    let seen = bench.serve(|_| reply(200, ""));
    let fuzz =
        |flags: &str| bench.run(&format!("fuzz app.har --target URL --calls 20{flags}"), &[]);
    fuzz("").fails(&["--host", "https://one.test", "https://two.test"]);
    fuzz(" --host three.*").fails(&["one.test", "two.test"]);
    fuzz(" --host two.*").exits(0);
    assert_eq!(seen.count(|request| request.line == "GET /a"), 0);
}

const REMOTE: &str = "192.0.2.7";

/// Whether we are in a network namespace of our own, where [`REMOTE`] is on loopback. If not,
/// this runs the named test again in one.
fn is_isolated(test: &str) -> bool {
    const INSIDE: &str = "TAPFUZZ_TEST_NAMESPACE";
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    if !Command::new("unshare")
        .args(["-rn", "true"])
        .status()
        .is_ok_and(|status| status.success())
    {
        assert!(
            std::env::var_os("CI").is_none(),
            "CI needs network namespaces"
        );
        eprintln!("skipped {test}: this system gives us no network namespace");
        return false;
    }
    let script =
        format!("ip link set lo up && ip addr add {REMOTE} dev lo && exec \"$0\" --exact {test}");
    let mut inner = Command::new("unshare");
    inner
        .args(["-rn", "sh", "-c", &script])
        .arg(std::env::current_exe().unwrap());
    let output = inner.env(INSIDE, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        text.contains("1 passed"),
        "{text}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    false
}

#[test]
fn a_remote_target_needs_permission_and_keeps_its_own_data() {
    if !is_isolated("safety::a_remote_target_needs_permission_and_keeps_its_own_data") {
        return;
    }
    const PHONE: &str = "+12025550142";
    let bench = Bench::new(&[
        call(
            "POST /orders",
            json!({"contact": PHONE, "count": 1}),
            json!({"id": 41, "customerId": 5}),
        ),
        call("PUT /orders/41", json!({"count": 2}), json!({})),
        call("DELETE /orders/41", Value::Null, json!({})),
        call("DELETE /orders/7", Value::Null, json!({})),
        call("DELETE /customers/5", Value::Null, json!({})),
        call("POST /customers/5/ban", Value::Null, json!({})),
        call("GET /teams", Value::Null, json!(["blue"])),
        call("POST /teams/blue/close", Value::Null, json!({})),
        call("PUT /settings", json!({"open": true}), json!({})),
    ]);
    let listener = TcpListener::bind((REMOTE, 80)).unwrap();
    let seen = serve(listener, |_| {
        reply(200, json!({"id": 900, "customerId": 5}))
    });
    let fuzz = |flags: &str| {
        bench.run(
            &format!("fuzz app.har --target http://{REMOTE} --seed 1 {flags}"),
            &[],
        )
    };
    fuzz("--calls 9").fails(&["--allow-remote 192.0.2.7"]);
    assert!(seen.all().is_empty());

    fuzz("--allow-remote 192.0.2.7 --time 1s").exits(0);
    assert!(seen.all().len() <= 12, "ten calls a second at most");

    fuzz("--allow-remote 192.0.2.7 --calls 1500 --rate 100000")
        .exits(0)
        .prints("calls were not sent");
    assert!(seen.count(|request| request.line == "DELETE /orders/900") > 0);
    for Request { line, body, .. } in seen
        .all()
        .iter()
        .filter(|request| !request.line.starts_with("GET"))
    {
        let is_ours = line.ends_with(" /orders/900") || line == "POST /orders";
        assert!(is_ours, "{line}");
        let contact = &serde_json::from_str::<Value>(body).unwrap_or_default()["contact"];
        assert!(contact.is_null() || contact == PHONE, "{body}");
    }
}
