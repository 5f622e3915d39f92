//! The search builds, varies and spoils the replies of the third parties that an app calls.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::redirect::isolation::{clients_jar, is_isolated, jdks};
use crate::support::{Bench, call, get, is_thorough};

const CLIENTS: &str =
    "auth0 lookup socket url literal okhttp2 okhttp3 retrofit jdk apache4 apache5 reactor";
const READINGS: &str = "chain posted echo xml jaxb dom form oauth";

fn is_ready() -> bool {
    clients_jar();
    is_isolated()
}

/// A recording with one call of each case, and these further entries.
fn session(cases: &[&str], further: &[Value]) -> Bench {
    let entries = cases.iter().map(|case| match *case {
        "posted" => call("POST /posted", json!({"item": "rope"}), json!({})),
        _ => get(&format!("/{case}")),
    });
    Bench::new(&[entries.collect(), further.to_vec()].concat())
}

fn recording(bench: &Bench, name: &str, entries: &[Value]) {
    bench.write(name, &json!({"log": {"entries": entries}}).to_string());
}

fn answer(url: &str, body: Value) -> Value {
    call(&format!("GET {url}"), Value::Null, body)
}

fn app(java: impl AsRef<Path>, bench: &Bench) -> Vec<String> {
    let (java, jar) = (java.as_ref().display(), clients_jar().display());
    let options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar".split(' ');
    let words = [java.to_string()]
        .into_iter()
        .chain(options.map(Into::into));
    words
        .chain([jar.to_string(), bench.port.to_string()])
        .collect()
}

fn log(bench: &Bench) -> String {
    fs::read_to_string(bench.path("tapfuzz-out/app.log")).unwrap()
}

fn solved(log: &str) -> BTreeSet<&str> {
    log.lines()
        .filter_map(|line| line.strip_prefix("solved "))
        .collect()
}

/// The operation and the cause of each finding.
fn causes(bench: &Bench) -> BTreeSet<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let findings = bench.findings().into_iter();
    findings
        .map(|(_, f)| text(&f["operation"]) + ": " + &text(&f["third_party"]))
        .collect()
}

#[test]
fn with_no_recording_each_reply_is_built_from_how_the_app_reads_it() {
    if !is_ready() {
        return;
    }
    let all = CLIENTS.split(' ').chain(READINGS.split(' '));
    for (java, version) in jdks() {
        let cases: Vec<_> = all
            .clone()
            .filter(|&case| case != "jdk" || version > 8)
            .collect();
        for seed in 1..=if is_thorough() { 3 } else { 1 } {
            // Each page that is made up has a next one, and that must not end in a hang.
            let bench = session(&cases, &[get("/pages")]);
            let words = format!("fuzz app.har --target URL --calls 500 --seed {seed}");
            let ran = bench.run(&words, &app(&java, &bench));
            let (log, wanted) = (
                log(&bench).replace("solved pages", ""),
                BTreeSet::from_iter(cases.clone()),
            );
            assert_eq!(
                solved(&log),
                wanted,
                "JDK {version}, seed {seed}: {}",
                ran.stderr
            );
            assert!(log.contains("started with {}"), "{log}");
            ran.exits(0);
        }
    }

    let bench = session(&all.collect::<Vec<_>>(), &[]);
    bench.write("tapfuzz.toml", "[fuzz]\noff = ['replies', 'suite']");
    let ran = bench.run(
        "fuzz app.har --target URL --calls 350 --seed 1",
        &app("java", &bench),
    );
    assert_eq!(solved(&log(&bench)), BTreeSet::new());
    ran.prints("350 calls in");
}

#[test]
fn failures_are_replies_and_a_finding_names_the_one_behind_it() {
    if !is_ready() {
        return;
    }
    let bench = session(&["faults", "gateway", "fragile", "careless"], &[]);
    let price = json!({"cents": 250, "units": 5});
    recording(
        &bench,
        "others.har",
        &[
            answer("https://config.test/flags", json!({"token": "CANARY-4471"})),
            answer("https://prices.test/health", json!({"up": true})),
            answer("https://prices.test/prices/4711", price),
            answer("https://mail.test/quota", json!({"left": 9})),
            answer("https://shaky.test/state", json!({"state": "calm"})),
        ],
    );
    let words = "fuzz app.har --mock others.har --target URL --calls 400 --seed 1";
    let ran = bench.run(words, &app("java", &bench)).exits(1);

    let log = log(&bench);
    for met in [
        "started with {\"token\":\"CANARY-4471\"}",
        "fault UnknownHostException",
        "fault ConnectException",
        "fault SocketTimeoutException: connect timed out",
        "fault JsonEOFException",
        "status 429",
        "status 503",
    ] {
        assert!(
            log.to_lowercase().contains(&met.to_lowercase()),
            "no {met:?} in:\n{log}"
        );
    }
    // `/gateway` has answered 502, 503 and 504, and `/careless` has failed in many ways.
    assert_eq!(
        Vec::from_iter(causes(&bench)),
        [
            "GET /careless: GET https://mail.test/quota answered 500",
            "GET /fragile: GET https://prices.test/prices/* answered 200 with no body.cents, no body.units",
        ],
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    let ran = ran.prints("GET https://mail.test/quota answered 500");
    for (file, _) in bench.findings() {
        assert!(!(fs::read_to_string(file).unwrap() + &ran.stdout).contains("CANARY"));
    }

    fs::remove_file(bench.path("others.har")).unwrap();
    let replayed = bench.run("replay tapfuzz-out --target URL", &app("java", &bench));
    replayed.exits(1).prints("2 of 2 findings reproduced");
}

#[test]
fn replies_are_found_for_start_up_and_those_that_the_app_keeps_are_followed() {
    if !is_ready() {
        return;
    }
    let bench = session(
        &["cached", "later", "renewed"],
        &[call("POST /store", json!({}), json!({})), get("/show")],
    );
    let pass = json!({"code": "K7", "isSingleUse": true});
    recording(
        &bench,
        "door.har",
        &[answer("https://door.test/pass", pass)],
    );
    let mut app = app("java", &bench);
    app.insert(1, "-Dstrict=true".into());
    let words = "fuzz app.har --mock door.har --target URL --calls 120 --seed 1";
    let ran = bench.run(words, &app).exits(1);
    let (said, log) = (format!("{}{}", ran.stdout, ran.stderr), log(&bench));
    assert!(log.contains("started with 1 mirror"), "{said}{log}");
    assert!(log.contains("solved cached"), "{said}{log}");

    // The 502 of `/cached` was our doing, and so is all that `/renewed` does after that one reply.
    assert_eq!(
        Vec::from_iter(causes(&bench)),
        [
            "GET /renewed: GET https://door.test/pass answered 200 with no body.code, no body.isSingleUse",
            "GET /show: GET https://shelf.test/item answered 200 with body = {}"
        ],
        "{said}"
    );
    let corpus = fs::read_to_string(bench.path("tapfuzz-out/corpus/tests.jsonl")).unwrap();
    for line in corpus.lines().skip(1) {
        let test: Value = serde_json::from_str(line).unwrap();
        for call in test["calls"].as_array().or(test.as_array()).unwrap() {
            let text = call["input"].to_string();
            assert!(
                !text.contains("hooks.test") || text.contains("later"),
                "{text}"
            );
        }
    }
    let replayed = bench.run("replay tapfuzz-out --target URL", &app);
    replayed.exits(1).prints("2 of 2 findings reproduced");
}

#[test]
fn a_real_reply_is_fetched_once_from_a_host_that_is_named_for_it() {
    if !is_ready() {
        return;
    }
    let origin = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, asked) = (
        origin.local_addr().unwrap(),
        Arc::new(Mutex::new(Vec::new())),
    );
    let heard = asked.clone();
    std::thread::spawn(move || {
        for mut socket in origin.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            heard.lock().unwrap().extend(head.into_iter().next());
            let body = r#"{"gene":"BRAF","length":2301}"#;
            let _ = write!(
                socket,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    let search = |mode: &str| {
        let bench = session(&["harvest?name=BRAF"], &[]);
        bench.write(
            "tapfuzz.toml",
            &format!("[outbound]\n'{address}' = '{mode}'"),
        );
        let mut app = app("java", &bench);
        app.insert(1, format!("-Dgenes=http://{address}"));
        let ran = bench.run("fuzz app.har --target URL --calls 120 --seed 1", &app);
        ran.prints("120 calls in");
        solved(&log(&bench)).contains("harvest")
    };
    assert!(!search("mock"));
    assert!(asked.lock().unwrap().is_empty());
    assert!(search("harvest"));
    assert_eq!(*asked.lock().unwrap(), ["GET /genes?name=BRAF HTTP/1.1"]);
}

#[test]
fn an_app_in_another_language_gets_recorded_replies_and_their_mutants() {
    if !is_isolated() {
        return;
    }
    let days = json!({"days": [{"degrees": 11.5}, {"degrees": 14}]});
    let bench = session(&["forecast"], &[]);
    recording(
        &bench,
        "sky.har",
        &[
            answer("https://sky.test/settings", json!({"unit": "C"})),
            answer("https://sky.test/towns/4711/days", days),
        ],
    );
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/outbound/replies/weather.py"
    );
    let app = ["python3".into(), script.into(), bench.port.to_string()];
    let words = "fuzz app.har --mock sky.har --target URL --calls 100 --seed 1";
    bench.run(words, &app).exits(1);
    assert_eq!(
        Vec::from_iter(causes(&bench)),
        ["GET /forecast: GET https://sky.test/towns/*/days answered 200 with body.days = []"]
    );
    assert!(log(&bench).contains("timed out"));

    // The app cannot even start without a reply, and the finding has that one too.
    let (finding, _) = &bench.findings()[0];
    fs::rename(finding, bench.path("alone.json")).unwrap();
    fs::remove_dir_all(bench.path("tapfuzz-out")).unwrap();
    let replayed = bench.run("replay alone.json --target URL", &app);
    replayed.exits(1).prints("1 of 1 findings reproduced");

    recording(&bench, "sky.har", &[]);
    bench.run(words, &app).fails(&["sky.har"]);
    bench
        .run(&words.replace("sky", "no"), &app)
        .fails(&["no.har"]);
}
