//! `record` and `mock` redirect a JVM as `fuzz` does.

use std::process::Command;

use serde_json::{Value, json};

use super::isolation::{clients_jar, is_isolated, packets_that_left};
use super::{App, CLIENTS};
use crate::support::{Bench, call, is_thorough};

#[test]
fn every_client_is_mocked_and_recorded() {
    clients_jar();
    if !is_isolated() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let tapfuzz = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapfuzz"));
        command.args(line.split(' ')).current_dir(&folder);
        command.env("TAPFUZZ_HOME", folder.path());
        for name in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    };
    let entry = json!({
        "request": {"method": "GET", "url": "https://api.test/a"},
        "response": {"status": 200, "content": {"text": "mocked"}},
    });
    let har = json!({"log": {"entries": [entry]}}).to_string();
    std::fs::write(folder.path().join("api.har"), har).unwrap();

    let app = App::start(&mut tapfuzz("mock api.har -- java"));
    for client in CLIENTS {
        assert_eq!(app.fetch(client, "https://api.test/a"), "200 mocked");
    }
    assert_eq!(packets_that_left(), 0);
    drop(app);

    let _api = App::listening(&mut tapfuzz("mock api.har --listen 9000"), 9000);
    let app = App::start(&mut tapfuzz("record -o both.har -- java"));
    let mut expected = Vec::new();
    for client in CLIENTS {
        assert_eq!(app.fetch(client, "http://localhost:9000/a"), "200 mocked");
        expected.extend([(false, 9000), (true, 8080)]);
    }
    drop(app);
    let mut recorded = Vec::new();
    let mut keep = |exchange: tapfuzz_traffic::Exchange| {
        // The call at start-up has no port, and fails.
        recorded.extend(
            exchange
                .request
                .url
                .port()
                .map(|port| (exchange.served, port)),
        );
    };
    let file = folder.path().join("both.har");
    tapfuzz_traffic::har::read(&file, &Default::default(), &mut keep, &mut |_| ()).unwrap();
    assert_eq!(recorded, expected);
}

#[test]
fn a_runtime_that_takes_no_agent_is_mocked_by_properties_and_refused_for_fuzzing() {
    clients_jar();
    if !is_thorough() || !is_isolated() {
        return;
    }
    let entry = call("GET https://config.test/flags", Value::Null, json!(7));
    let bench = Bench::new(&[entry]);
    let modules = "java.base,java.xml,jdk.crypto.ec,jdk.httpserver";
    let mut jlink = Command::new("jlink");
    jlink.args(["--add-modules", modules, "--output"]);
    assert!(jlink.arg(bench.path("jre")).status().unwrap().success());
    let [java, jar] = [&bench.path("jre/bin/java"), clients_jar()].map(|p| p.display().to_string());
    // With no port, the app ends after its first request.
    let app = [java, "-jar".into(), jar];

    let mocked = bench.run("mock app.har", &app);
    assert!(mocked.stderr.contains("lacks the module java.instrument"));
    mocked.prints("started with 7");
    let fuzzed = bench.run("fuzz --target URL", &app);
    fuzzed.fails(&["java.instrument", "--black-box"]);
}
