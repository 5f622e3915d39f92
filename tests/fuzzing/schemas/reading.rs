use std::fs;
use std::net::TcpListener;
use std::path::Path;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tapfuzz_infer::schema::Document;
use tapfuzz_infer::{Api, Part};
use tapfuzz_traffic::{Content, Limits};
use url::Url;

use super::{ROOT, judge, shared};
use crate::server::{reply, serve};
use crate::support::Bench;

/// The made-up examples of each operation and some `random` inputs, as `judge.py` takes them.
fn calls(file: &Path, random: usize) -> Vec<Value> {
    let (bytes, url) = (fs::read(file).unwrap(), Url::from_file_path(file).unwrap());
    let warn = &mut |warning| panic!("{warning}");
    let document = Document::parse(
        &bytes,
        &url,
        &Limits::default(),
        &mut |_| unreachable!(),
        warn,
    );
    let (mut api, mut calls) = (Api::default(), Vec::new());
    document.unwrap().add_to(&mut api, Some("/"), warn);
    let rng = &mut StdRng::seed_from_u64(1);
    for operation in &api.operations {
        let examples = operation
            .examples
            .iter()
            .map(|&id| &api.examples[id as usize].call);
        let is_json = examples
            .clone()
            .all(|call| call.content == Some(Content::Json));
        let random = (0..random).map(|_| operation.input.generate(rng));
        for input in examples.map(|call| call.input.clone()).chain(random) {
            let parts = input
                .fields()
                .iter()
                .filter(|(part, _)| is_json || part != Part::Body.name());
            let parts: String = parts
                .map(|(part, value)| format!(",\"{part}\":{}", value.to_json()))
                .collect();
            let (method, template) = (&operation.method, operation.template(|_| false));
            calls.push(format!(r#"{{"method":"{method}","template":"{template}"{parts}}}"#).into());
        }
    }
    calls
}

#[test]
fn made_up_calls_are_valid_by_the_schema_that_they_come_from() {
    let own = Path::new(ROOT).join("tests/fuzzing/schemas/constraints.yaml");
    let real = [shared("openapi"), shared("openrpc")].concat();
    let files = real.into_iter().map(|file| (file, 3)).chain([(own, 60)]);
    let mut jobs: Vec<_> = files
        .map(|(file, n)| json!({"calls": calls(&file, n), "document": file}))
        .collect();
    let mut wrong = jobs.last().unwrap().clone();
    wrong["calls"] = json!([r#"{"method":"POST","template":"/all","body":{"step":106}}"#]);
    jobs.push(wrong);
    let mut verdicts = judge(&Bench::new(&[]), &jobs);
    assert_eq!(verdicts.pop().unwrap().flaws.len(), 2);
    for (verdict, job) in verdicts.iter().zip(&jobs) {
        verdict.passes(10, job);
    }
}

#[test]
fn every_operation_of_every_real_schema_is_read() {
    let bench = Bench::new(&[]);
    for file in [shared("openapi"), shared("openrpc")].concat() {
        let sources = fs::read_to_string(file.with_file_name("SOURCES.tsv")).unwrap();
        let row = sources
            .lines()
            .find(|row| file.ends_with(row.split('\t').next().unwrap()));
        let count = row.unwrap().rsplit('\t').next().unwrap();
        let ran = bench
            .run(&format!("infer {}", file.display()), &[])
            .exits(0);
        assert!(
            ran.stdout.contains(&format!("operations: {count},")),
            "{}",
            file.display()
        );
    }
}

const YAML: &str = "\
openapi: 3.0.3
x-shared: &limit {name: limit, in: query, schema: {type: integer, maximum: 18446744073709551616}}
paths:
  /caf\u{e9}s:
    get:
      parameters:
        - *limit
        - <<: *limit
          name: no
      responses:
        200: {description: ok}
";

#[test]
fn a_schema_reads_the_same_however_it_was_saved() {
    let bench = Bench::new(&[]);
    let table = |name: &str, bytes: &[u8]| {
        fs::write(bench.path(name), bytes).unwrap();
        bench.run(&format!("infer {name}"), &[]).exits(0).stdout
    };
    let clean = table("api.yaml", YAML.as_bytes());
    assert!(
        clean.contains("GET /caf\u{e9}s  calls: 0, status: 200") && clean.contains(" no "),
        "{clean}"
    );
    let windows = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let commented = YAML.replace(
        "        - *limit",
        &("        # a note\n".repeat(100) + "        - *limit"),
    );
    assert_eq!(table("windows.yml", windows.as_bytes()), clean);
    assert_eq!(table("utf16.txt", &utf16), clean);
    assert_eq!(
        table("api-docs", format!("---\n{commented}...\n").as_bytes()),
        clean
    );
}

#[test]
fn a_bad_file_gets_an_error_with_its_name_and_the_cause() {
    let bench = Bench::new(&[]);
    let bomb: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    for (text, cause) in [
        (String::new(), "the file is empty"),
        ("{\"openapi\": \"3.0.0\",\n \"paths\": {".into(), "line 2"),
        ("openapi: 3.0.0\npaths:\n  /a: [\n".into(), "line"),
        ("<!DOCTYPE html>\n<title>Swagger UI</title>".into(), "HTML"),
        ("{\"info\": {}}".into(), "neither HAR nor a schema"),
        ("swagger: '1.2'".into(), "it is swagger 1.2"),
        ("openapi: 3.1.0\npaths: {}".into(), "no operation"),
        (
            "[".repeat(100_000),
            "deeper than 128 levels (limits.nesting)",
        ),
        (
            format!("a: {}", "[".repeat(200)),
            "deeper than 128 levels (limits.nesting)",
        ),
        (format!("a0: &a0 x\n{bomb}"), "aliases"),
    ] {
        bench.write("api.txt", &text);
        let error = bench.run("infer api.txt", &[]).exits(2).stderr;
        assert!(
            error.contains("cannot read api.txt: ") && error.contains(cause),
            "{error}"
        );
    }
    bench.write("api.txt", YAML);
    bench.write("tapfuzz.toml", "limits.schema = 100");
    let error = bench.run("infer api.txt", &[]).exits(2).stderr;
    assert!(
        error.contains("larger than 100 bytes (limits.schema)"),
        "{error}"
    );
}

fn referring_to(reference: &str) -> String {
    let body = json!({"content": {"application/json": {"schema": {"$ref": reference}}}});
    json!({"openapi": "3.0.0", "paths": {"/a": {"post": {"requestBody": body}}}}).to_string()
}

#[test]
fn a_url_is_followed_on_its_own_origin_and_no_further() {
    let bench = Bench::new(&[]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let other = format!("http://{}/pet.json", listener.local_addr().unwrap());
    let (elsewhere, outside) = (serve(listener, |_| reply(200, "{}")), other.clone());
    bench.serve(move |request| match request.route() {
        _ if request.header("authorization") != "Basic bWU6cEBzcw==" => reply(401, ""),
        "GET /docs" => reply(302, "").with("Location", "/v3/api.json"),
        "GET /v3/api.json" => reply(200, referring_to("parts/pet.yaml#/Pet")),
        "GET /v3/parts/pet.yaml" => reply(200, "Pet: {properties: {nickname: {type: string}}}"),
        "GET /refers" => reply(200, referring_to(&outside)),
        _ => reply(302, "").with("Location", &outside),
    });
    let infer = |path| {
        bench.run(
            &format!("infer http://me:p%40ss@127.0.0.1:{}/{path}", bench.port),
            &[],
        )
    };
    assert!(infer("docs").exits(0).stdout.contains("nickname"));
    assert!(
        infer("refers")
            .exits(0)
            .stderr
            .contains("not on the origin of the schema's URL")
    );
    let error = infer("moved").exits(2).stderr;
    assert!(
        error.contains("on another origin") && !error.contains("p%40ss"),
        "{error}"
    );
    assert!(
        bench
            .run("infer URL/docs", &[])
            .exits(2)
            .stderr
            .contains("answers 401")
    );
    bench.write("api.json", &referring_to(&other));
    assert!(
        bench
            .run("infer api.json", &[])
            .exits(0)
            .stderr
            .contains("only to files")
    );
    assert_eq!(elsewhere.all().len(), 0);
}

#[test]
fn a_file_may_refer_to_its_neighbours() {
    let bench = Bench::new(&[]);
    fs::create_dir(bench.path("my parts")).unwrap();
    bench.write("api.json", &referring_to("my parts/pet.yaml"));
    bench.write(
        "my parts/pet.yaml",
        "properties: {tag: {$ref: '../tag.json'}}",
    );
    bench.write(
        "tag.json",
        r#"{"properties": {"colour": {"type": "string"}}}"#,
    );
    let ran = bench.run("infer api.json", &[]).exits(0);
    assert!(
        ran.stdout.contains("tag.colour"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
}
