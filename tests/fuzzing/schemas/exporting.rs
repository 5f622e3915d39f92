use std::fs;

use serde_json::{Value, json};

use super::{judge, shared};
use crate::support::{Bench, call, get, with_header};

/// The sum of the calls of the origins that a table shows in full.
fn calls_in(table: &str) -> usize {
    let lines = table.lines().filter(|line| line.contains("  operations: "));
    let count = |line: &str| {
        line.split_once("calls: ")?
            .1
            .split(',')
            .next()?
            .parse::<usize>()
            .ok()
    };
    lines.filter_map(count).sum()
}

#[test]
fn every_real_recording_conforms_to_its_valid_export() {
    let (bench, mut jobs, mut counts) = (Bench::new(&[]), Vec::new(), Vec::new());
    for (index, file) in shared("har").iter().enumerate() {
        let table = bench.run(&format!("infer {}", file.display()), &[]);
        // One holds nothing but a tunnel.
        if table.stderr.contains("no usable entry") {
            continue;
        }
        let stem = file.file_stem().unwrap().display();
        let document = format!("{stem}.{}", ["json", "yaml"][index % 2]);
        bench
            .run(&format!("infer {} -o {document}", file.display()), &[])
            .exits(0);
        jobs.push(json!({"document": document, "recording": file}));
        counts.push(calls_in(&table.stdout));
    }
    assert!(jobs.is_empty() || counts.iter().sum::<usize>() > 40);
    for ((verdict, job), count) in judge(&bench, &jobs).iter().zip(&jobs).zip(counts) {
        verdict.passes(count, job);
    }
}

#[test]
fn every_real_schema_gives_a_valid_export_with_the_same_operations() {
    let (bench, mut jobs) = (Bench::new(&[]), Vec::new());
    let operations = |file: &str| {
        let table = bench.run(&format!("infer {file}"), &[]).exits(0);
        assert_eq!(table.stderr, "");
        let lines = table
            .stdout
            .lines()
            .filter(|line| line.contains("  calls: "));
        let mut lines: Vec<_> = lines.map(str::to_owned).collect();
        lines.sort();
        lines
    };
    for file in [shared("openapi"), shared("openrpc")].concat() {
        let document = format!("{}.json", file.file_stem().unwrap().display());
        let file = file.to_str().unwrap();
        bench
            .run(&format!("infer {file} -o {document}"), &[])
            .exits(0);
        assert_eq!(operations(&document), operations(file));
        jobs.push(json!({"document": document}));
    }
    for (verdict, job) in judge(&bench, &jobs).iter().zip(&jobs) {
        verdict.passes(0, job);
    }
}

fn labelled(mut entry: Value, media: &str, text: &str) -> Value {
    entry["request"]["headers"] = json!([{"name": "Content-Type", "value": media}]);
    entry["request"]["postData"] = json!({"mimeType": media, "text": text});
    entry
}

fn awkward_session() -> Vec<Value> {
    let post = |path| call(&format!("POST {path}"), json!({}), json!({}));
    let mut entries = vec![
        call(
            "POST /orders",
            json!({"n": 1, "note": null, "tags": []}),
            json!({"id": "ord_81736450"}),
        ),
        call(
            "POST /orders",
            json!({"n": 1.5, "note": "on", "tags": [1, "2020-01-01"]}),
            json!([]),
        ),
        call(
            "GET /orders/ord_81736450?page=1&tag=a",
            Value::Null,
            json!({"stock": {"17": 1, "18": true}}),
        ),
        get("/orders/ord_11112222?page=&tag=b&tag=c&flag"),
        get("/files/report%20one.json?since=2020-01-01"),
        get("https://other.example.test/orders/7?page=x"),
        labelled(
            post("/form"),
            "application/x-www-form-urlencoded",
            "a=1&b=x&b=y",
        ),
        labelled(
            post("/form"),
            "application/x-www-form-urlencoded",
            "a=2&b=z",
        ),
        labelled(
            post("/curl"),
            "application/x-www-form-urlencoded",
            r#"{"a":1}"#,
        ),
        labelled(post("/xml"), "text/xml", r#"<a x="1"><b>1</b><b>2</b></a>"#),
        call(
            "POST /graphql",
            json!({"query": "query A { a }", "variables": {"n": 1}}),
            json!({"data": {"a": 1}}),
        ),
        call(
            "POST /graphql",
            json!({"query": "query B { b }", "variables": "{\"s\":\"x\"}"}),
            json!({"errors": [{}]}),
        ),
    ];
    for round in 0..12 {
        let words = ["yes", "no", "null"];
        let body =
            json!({"answer": words[round % 3], "password": (["CANARY", "CANARYB"][round % 2])});
        let entry = call("PUT /settings", body, json!({"at": "2024-01-01T10:00:00Z"}));
        entries.push(with_header(entry, "Authorization", "Bearer CANARY"));
    }
    entries
}

#[test]
fn an_awkward_session_conforms_and_a_changed_one_does_not() {
    let mut entries = awkward_session();
    let bench = Bench::new(&entries);
    let printed = bench
        .run("infer app.har --format openapi", &[])
        .exits(0)
        .stdout;
    bench.run("infer app.har -o api.yaml", &[]).exits(0);
    bench.write("api.json", &printed);
    assert!(!printed.contains("CANARY"), "{printed}");
    let document: Value = serde_json::from_str(&printed).unwrap();
    let settings = &document["paths"]["/settings"]["put"];
    assert_eq!(settings["security"], json!([{"bearer": []}]));
    let fields = &settings["requestBody"]["content"]["application/json"]["schema"]["properties"];
    assert_eq!(fields["answer"]["enum"], json!(["no", "null", "yes"]));
    let links = &document["paths"]["/orders"]["post"]["responses"]["200"]["links"];
    assert_eq!(
        links["getOrdersByOrderId"]["parameters"],
        json!({"path.orderId": "$response.body#/id"})
    );

    let count = entries.len();
    entries.push(call(
        "PUT /settings",
        json!({"answer": "maybe"}),
        json!({"at": "noon"}),
    ));
    bench.write(
        "changed.har",
        &json!({"log": {"entries": entries}}).to_string(),
    );
    let jobs = [
        ("api.json", "app.har"),
        ("api.yaml", "app.har"),
        ("api.json", "changed.har"),
    ];
    let jobs =
        jobs.map(|(document, recording)| json!({"document": document, "recording": recording}));
    let verdicts = judge(&bench, &jobs);
    verdicts[0].passes(count, &jobs[0]);
    verdicts[1].passes(count, &jobs[1]);
    // The credentials, the password, the answer and the time.
    assert_eq!(verdicts[2].flaws.len(), 4, "{:#?}", verdicts[2].flaws);
}

#[test]
fn json_rpc_conforms_in_both_kinds_of_schema() {
    let request = |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let result = |id, result| json!({"jsonrpc": "2.0", "id": id, "result": result});
    let error =
        json!({"jsonrpc": "2.0", "id": 4, "error": {"code": -32602, "message": "not CANARY"}});
    let entries = [
        (request(1, "add", json!([1, 2])), result(1, json!(3))),
        (request(2, "add", json!([1.5])), result(2, json!(1.5))),
        (
            request(3, "find", json!({"limit": 1, "text": "a"})),
            result(3, json!([{"id": 1}])),
        ),
        (request(4, "find", json!({"text": "b"})), error),
        (
            json!([
                request(5, "mixed", json!([[1], "x"])),
                request(6, "mixed", json!({"a": [2]}))
            ]),
            json!([result(6, Value::Null), result(5, json!("0x1f"))]),
        ),
    ];
    let bench = Bench::new(&entries.map(|(body, reply)| call("POST /rpc", body, reply)));
    bench.run("infer app.har -o rpc.json", &[]).exits(0);
    bench
        .run("infer app.har --format openapi -o api.json", &[])
        .exits(0);
    let jobs =
        ["rpc.json", "api.json"].map(|name| json!({"document": name, "recording": "app.har"}));
    for (verdict, job) in judge(&bench, &jobs).iter().zip(&jobs) {
        verdict.passes(5, job);
    }
    let text = fs::read_to_string(bench.path("rpc.json")).unwrap();
    assert!(!text.contains("CANARY"));
    let document: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        document["servers"][0]["url"],
        "https://app.example.test/rpc"
    );
    let params = json!([
        {"name": "text", "required": true, "schema": {"type": "string"}},
        {"name": "limit", "schema": {"type": "integer"}},
    ]);
    assert_eq!(document["methods"][1]["params"], params);
}

#[test]
fn a_merged_export_keeps_the_schema_and_widens_it_where_the_recording_departs() {
    let bench = Bench::new(&[call(
        "POST /pets",
        json!({"age": "old", "size": 2, "chip": 7}),
        json!({}),
    )]);
    let fields =
        json!({"age": {"type": "integer"}, "size": {"type": "integer", "maximum": 9}, "name": {}});
    let schema = json!({"type": "object", "required": ["size", "name"], "properties": fields});
    let reply = json!({"required": ["pin"], "properties": {"pin": {"writeOnly": true}}});
    let content = |schema| json!({"content": {"application/json": {"schema": schema}}});
    let operation = json!({"requestBody": content(schema), "responses": {"200": content(reply)}});
    bench.write(
        "in.json",
        &json!({"openapi": "3.1.0", "paths": {"/pets": {"post": operation}}}).to_string(),
    );
    bench.run("infer app.har in.json -o out.json", &[]).exits(0);
    let job = json!({"document": "out.json", "recording": "app.har"});
    judge(&bench, std::slice::from_ref(&job))[0].passes(1, &job);
    let document: Value =
        serde_json::from_slice(&fs::read(bench.path("out.json")).unwrap()).unwrap();
    let schema =
        &document["paths"]["/pets"]["post"]["requestBody"]["content"]["application/json"]["schema"];
    assert_eq!(schema["required"], json!(["size"]));
    assert_eq!(schema["properties"]["size"], fields["size"]);
    assert_eq!(schema["properties"]["chip"], json!({"type": "integer"}));
}

#[test]
fn an_export_that_cannot_be_made_says_why_and_overwrites_nothing() {
    let bench = Bench::new(&[get("/a")]);
    fs::copy(bench.path("app.har"), bench.path("other.json")).unwrap();
    for (words, message) in [
        ("--format openrpc", "there is no JSON-RPC method"),
        ("-o app.har", "would overwrite a file that is being read"),
        ("-o other.json", "would overwrite a recording"),
        ("-o no/such.json", "cannot write no/such.json"),
    ] {
        let ran = bench.run(&format!("infer app.har {words}"), &[]).exits(2);
        assert!(ran.stderr.contains(message), "{}", ran.stderr);
    }
    assert_eq!(
        fs::read(bench.path("app.har")).unwrap(),
        fs::read(bench.path("other.json")).unwrap()
    );
}
