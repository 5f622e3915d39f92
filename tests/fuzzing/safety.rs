//! What a run may send, and where.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Bench, call, get};

/// The request line and body of each request so far.
type Seen = Arc<Mutex<Vec<(String, String)>>>;

/// Answers every request with `head` and `body`.
fn serve(listener: TcpListener, head: String, body: &'static str) -> Seen {
    let seen = Seen::default();
    let log = seen.clone();
    let answer = move |stream: TcpStream| {
        let mut stream = BufReader::new(stream);
        loop {
            let lines = stream.by_ref().lines().map_while(Result::ok);
            let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(first) = lines.first() else { return };
            let length = lines
                .iter()
                .find_map(|line| line.strip_prefix("Content-Length: "));
            let mut received = vec![0; length.map_or(0, |text| text.parse().unwrap())];
            stream.read_exact(&mut received).unwrap();
            log.lock()
                .unwrap()
                .push((first.clone(), String::from_utf8(received).unwrap()));
            let reply = format!(
                "HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.get_mut().write_all(reply.as_bytes()).unwrap();
        }
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(answer));
    seen
}

fn listen(bench: &Bench) -> TcpListener {
    TcpListener::bind(("127.0.0.1", bench.port)).unwrap()
}

#[test]
fn nothing_goes_to_a_recorded_host_or_after_a_redirect() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", other.local_addr().unwrap());
    let elsewhere = serve(other, "200 OK".into(), "");
    let bench = Bench::new(&[get(&format!("{origin}/items?page=1"))]);
    let seen = serve(
        listen(&bench),
        format!("307 Moved\r\nLocation: {origin}/items"),
        "",
    );
    bench
        .run("fuzz app.har --target URL/v2 --calls 100", &[])
        .exits(0);
    assert!(
        seen.lock()
            .unwrap()
            .iter()
            .any(|(line, _)| line == "GET /v2/items?page=1 HTTP/1.1")
    );
    assert!(elsewhere.lock().unwrap().is_empty());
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
    let seen = serve(listen(&bench), "200 OK".into(), "");
    bench
        .run("fuzz app.har --target URL --calls 1", &[])
        .exits(0);
    let expected = (
        format!("POST /files/{HARD}?name={HARD} HTTP/1.1"),
        BODY.to_owned(),
    );
    assert_eq!(seen.lock().unwrap().last(), Some(&expected));
}

#[test]
fn made_up_addresses_are_reserved() {
    let body = json!({"email": "buyer@mail.example.com", "hook": "https://hooks.example.com/in", "note": "hi"});
    let bench = Bench::new(&[call("POST /subscribe", body.clone(), json!({}))]);
    let seen = serve(listen(&bench), "200 OK".into(), "{}");
    bench
        .run("fuzz app.har --target URL --calls 3000 --seed 1", &[])
        .exits(0);
    let mut made_up = 0;
    for (_, sent) in seen.lock().unwrap().iter() {
        let sent: Value = serde_json::from_str(sent).unwrap_or_default();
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
                    ["test", "invalid", "example"]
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
    let seen = serve(listen(&bench), "200 OK".into(), "");
    let fuzz =
        |flags: &str| bench.run(&format!("fuzz app.har --target URL --calls 20{flags}"), &[]);
    fuzz("").fails(&["--host", "https://one.test", "https://two.test"]);
    fuzz(" --host three.*").fails(&["one.test", "two.test"]);
    fuzz(" --host two.*").exits(0);
    assert!(
        seen.lock()
            .unwrap()
            .iter()
            .all(|(line, _)| !line.contains("/a "))
    );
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
    let seen = serve(listener, "200 OK".into(), r#"{"id":900,"customerId":5}"#);
    let fuzz = |flags: &str| {
        bench.run(
            &format!("fuzz app.har --target http://{REMOTE} --seed 1 {flags}"),
            &[],
        )
    };
    fuzz("--calls 9").fails(&["--allow-remote 192.0.2.7"]);
    assert!(seen.lock().unwrap().is_empty());

    fuzz("--allow-remote 192.0.2.7 --time 1s").exits(0);
    assert!(
        seen.lock().unwrap().len() <= 12,
        "ten calls a second at most"
    );

    bench.write("tapfuzz.toml", "[fuzz]\nrate = 100000");
    fuzz("--allow-remote 192.0.2.7 --calls 1500")
        .exits(0)
        .prints("calls were not sent");
    let seen = seen.lock().unwrap();
    assert!(
        seen.iter()
            .any(|(line, _)| line.starts_with("DELETE /orders/900 "))
    );
    for (line, body) in seen.iter().filter(|(line, _)| !line.starts_with("GET")) {
        let is_ours = line.contains(" /orders/900 ") || line.starts_with("POST /orders ");
        assert!(is_ours, "{line}");
        let contact = &serde_json::from_str::<Value>(body).unwrap_or_default()["contact"];
        assert!(contact.is_null() || contact == PHONE, "{body}");
    }
}
