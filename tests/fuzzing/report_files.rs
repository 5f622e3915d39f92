//! The files of a run, as the tools that they are for read them, and resuming from them.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::server::reply;
use crate::support::{Bench, Ran, Running, call, get, wait_until, with_header};

const HOSTILE: &str = "</dd></code>]]><img src=x onerror=\"document.title='x'\">'&\u{1}\u{ffff}";

fn read(bench: &Bench, name: &str) -> String {
    fs::read_to_string(bench.path("tapfuzz-out").join(name)).unwrap()
}

fn tool(bench: &Bench, words: &[&str]) -> Ran {
    let mut command = Command::new(words[0]);
    let output = command
        .args(&words[1..])
        .current_dir(bench.dir.path())
        .output();
    Ran::from(output.unwrap()).exits(0)
}

/// Hostile text is in a path, a field's name, a value, a failure and a refusal.
fn hostile_run() -> Bench {
    let path = "POST /%3Cimg%20src=x%3E%22";
    let bench = Bench::new(&[
        call(path, json!({HOSTILE: 1, "note": HOSTILE}), json!({})),
        with_header(get("/locked"), "Authorization", "Bearer CANARY-token"),
        get("/fine"),
    ]);
    bench.serve(move |request| match request.route() {
        route if route == path && request.json()[HOSTILE] == 0 => reply(500, HOSTILE),
        route if route == path || route == "GET /fine" => reply(200, "{}"),
        "GET /locked" => reply(
            403,
            format!("{} {HOSTILE}", request.header("authorization")),
        ),
        _ => reply(404, "{}"),
    });
    bench
        .run("fuzz app.har --target URL --calls 300 --seed 1", &[])
        .exits(1);
    bench
}

#[test]
fn the_reports_for_tools_are_well_formed_and_agree() {
    let bench = hostile_run();
    let id = bench.findings()[0].1["ids"][0].clone();
    let report: Value = serde_json::from_str(&read(&bench, "report.json")).unwrap();
    let fault = &report["faults"]["foundFaults"][0];
    assert_eq!(fault["faultCategories"][0]["code"], 100);
    assert_eq!(
        (&fault["testCaseId"], &report["testCases"][0]["id"]),
        (&id, &id)
    );
    read(&bench, report["testFilePaths"][0].as_str().unwrap());
    let sarif: Value = serde_json::from_str(&read(&bench, "report.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["partialFingerprints"]["tapfuzzId/v1"],
        id
    );
    let count = "import xml.etree.ElementTree as E; suite = E.parse('tapfuzz-out/junit.xml').getroot()[0]\n\
                 print(*[suite.get(k) for k in ('tests', 'failures', 'skipped')], \
                 *[len(suite.findall('.//' + k)) for k in ('testcase', 'failure', 'skipped')])";
    tool(&bench, &["python3", "-c", count]).prints("3 1 1 3 1 1");
    let validate = "import json, yaml, jsonschema, importlib.resources as r\n\
                    schema = yaml.safe_load((r.files('webfuzzing_commons') / 'data/report.yaml').read_text())\n\
                    jsonschema.validate(json.load(open('tapfuzz-out/report.json')), schema)";
    let tools = concat!(
        "PYTHONPATH=",
        env!("CARGO_MANIFEST_DIR"),
        "/target/tools/validators"
    );
    tool(&bench, &["env", tools, "python3", "-c", validate]);
}

#[test]
fn a_browser_shows_hostile_text_as_text() {
    let bench = hostile_run();
    let page = format!("file://{}", bench.path("tapfuzz-out/report.html").display());
    let profile = format!("--user-data-dir={}", bench.path("profile").display());
    let offline = "--host-resolver-rules=MAP * ~NOTFOUND";
    let words = [
        "chromium",
        "--headless",
        "--no-sandbox",
        offline,
        &profile,
        "--dump-dom",
        &page,
    ];
    let dom = tool(&bench, &words).prints("Give credentials").stdout;
    assert!(dom.matches("&lt;img src=x").count() >= 5, "{dom}");
    assert!(!dom.contains("<img") && !dom.contains("CANARY"), "{dom}");
}

#[test]
fn coverage_and_findings_point_to_the_source_files() {
    let bench = Bench::new(&[get("/fail?n=1")]);
    let file = "app/src/main/java/guards/Fragile.java";
    fs::create_dir_all(bench.path(file).parent().unwrap()).unwrap();
    let source = include_str!("../../fixtures/guards/guards/Fragile.java");
    bench.write(file, source);
    bench
        .run(
            "fuzz app.har --target URL --calls 100 --seed 1",
            &bench.java("Fragile"),
        )
        .exits(1);
    let sarif: Value = serde_json::from_str(&read(&bench, "report.sarif")).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], file);
    let lcov = read(&bench, "coverage.lcov");
    assert_eq!(lcov.matches("SF:").count(), 1, "{lcov}");
    for line in [
        format!("SF:{file}\n"),
        format!("\nDA:{},1\n", place["region"]["startLine"]),
        ",0\nDA:".into(),
    ] {
        assert!(lcov.contains(&line), "no {line} in {lcov}");
    }
}

#[test]
fn a_killed_run_is_resumed_although_the_api_has_changed() {
    let order = call("POST /orders", json!({"size": "small"}), json!({}));
    let large = call("POST /orders", json!({"size": "colossal"}), json!({}));
    let bench = Bench::new(&[order.clone(), large, get("/gone"), get("/fault?n=1")]);
    let changed = bench.path("changed");
    // Only the old recording has the size on which the new app fails.
    bench.serve(
        move |request| match (request.route(), request.json()["size"].as_str()) {
            ("POST /orders", Some("colossal")) if changed.exists() => reply(500, "{}"),
            ("POST /orders", Some("colossal")) => reply(201, json!({"isHeavy": true})),
            ("POST /orders", Some("small")) => reply(200, "{}"),
            ("GET /fault", _) if request.line.ends_with("n=0") => reply(500, "{}"),
            ("GET /fault" | "GET /gone" | "GET /new", _) => reply(200, "{}"),
            _ => reply(404, "{}"),
        },
    );
    let mut first = bench.command("fuzz app.har --target URL --time 5m --seed 1 --resume", &[]);
    let first = Running(first.stderr(Stdio::null()).spawn().unwrap());
    let corpus = bench.path("tapfuzz-out/corpus/tests.jsonl");
    wait_until("the run has something to lose", || {
        fs::read_to_string(&corpus).is_ok_and(|text| text.contains("\"colossal\""))
            && !bench.findings().is_empty()
    });
    drop(first);
    fs::write(
        &corpus,
        fs::read_to_string(&corpus).unwrap() + "{\"calls\":[{",
    )
    .unwrap();

    bench.write("changed", "");
    let entries = [get("/new"), get("/fault?n=1"), order];
    bench.write("app.har", &json!({"log": {"entries": entries}}).to_string());
    let words = "fuzz app.har --target URL --calls 300 --seed 2";
    bench.run(&format!("{words} --resume"), &[]).exits(1);
    assert_eq!(bench.failing(), ["GET /fault", "POST /orders"]);
    bench.run(words, &[]).exits(1);
    assert_eq!(bench.failing(), ["GET /fault"]);
}

#[test]
fn a_run_that_cannot_try_a_finding_leaves_it_in_the_corpus() {
    let bench = Bench::new(&[get("/fault?n=1")]);
    let locked = bench.path("locked");
    bench.serve(move |request| match request.line.ends_with("n=0") {
        _ if locked.exists() => reply(401, "{}"),
        true => reply(500, "{}"),
        false => reply(200, "{}"),
    });
    let run = |words: &str| bench.run(&format!("fuzz app.har --target URL --seed 1 {words}"), &[]);
    run("--calls 200").exits(1);
    bench.write("locked", "");
    run("--calls 20 --resume").exits(2);
    assert!(bench.failing().is_empty());

    fs::remove_file(bench.path("locked")).unwrap();
    fs::remove_dir_all(bench.path("tapfuzz-out/findings")).unwrap();
    run("--calls 1 --resume").exits(1);
    assert_eq!(bench.failing(), ["GET /fault"]);
}
