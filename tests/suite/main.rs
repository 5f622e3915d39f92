//! The tests that `fuzz` generates, run by Maven and by Hurl.
#![cfg(feature = "agent")]

// The other tests of `fuzz` use the rest of it.
#[allow(dead_code)]
#[path = "../fuzzing/support.rs"]
mod tapfuzz;

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::tapfuzz::{Bench, Ran, Running, call, get, is_thorough, wait_until, with_header};

const PASSWORD: &str = "open-sesame";
const HOSTILE: &str = "\\uZZ \\q \"\"\" ' */ \n %s {{x}} `#é\u{1}😀 ";
const HOSTILE_IN_URL: &str = "a%20b%2Fc%3Fd%23e%26f%25";
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

static CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
    let built = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite-app");
    let driver = format!("{built}/h2-2.3.232.jar");
    if !Path::new(&driver).exists() {
        let copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy";
        let mut maven = maven(
            Path::new("."),
            &[copy, "-Dartifact=com.h2database:h2:2.3.232"],
        );
        run(maven.arg(format!("-DoutputDirectory={built}"))).exits(0);
    }
    let source = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/suite/app/desk/Desk.java"
    );
    run(Command::new("javac").args(["-J-XX:TieredStopAtLevel=1", "-g", "-d", built, source]))
        .exits(0);
    format!("{built}:{driver}")
});

fn run(command: &mut Command) -> Ran {
    Ran::from(command.output().unwrap())
}

fn maven(directory: &Path, arguments: &[&str]) -> Command {
    let mut maven = Command::new("mvn");
    let options = std::env::var("MAVEN_OPTS").unwrap_or(QUICK_JVM.into());
    maven.env("MAVEN_OPTS", options).current_dir(directory);
    maven.args(["--batch-mode", &format!("-DargLine={QUICK_JVM}")]);
    maven.args(arguments);
    maven
}

fn app(bench: &Bench) -> Vec<String> {
    let port = bench.port.to_string();
    let start = ["java", "-XX:TieredStopAtLevel=1", "-cp", &CLASS_PATH];
    let own = ["desk.Desk", &port, "journal", "--db.password=hush-hush"];
    start.into_iter().chain(own).map(str::to_owned).collect()
}

fn start_alone(bench: &Bench) -> Running {
    let command = app(bench);
    let mut alone = Command::new(&command[0]);
    let app = Running(
        alone
            .args(&command[1..])
            .current_dir(bench.path(""))
            .spawn()
            .unwrap(),
    );
    wait_until("the app listens", || bench.is_listening());
    app
}

fn raw(line: &str, media_type: &str, body: Value) -> Value {
    let mut entry = call(line, Value::Null, json!({}));
    entry["request"]["postData"] = body;
    entry["request"]["postData"]["mimeType"] = media_type.into();
    with_header(entry, "Content-Type", media_type)
}

/// Each is an operation of its own, so each is a test of the suite.
fn echoes() -> Vec<Value> {
    let noise: String = (0..20_000).map(|n| format!("{:x}", n * n)).collect();
    let file = "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.txt\"\r\n\r\nhi\r\n--b--\r\n";
    let url = format!("/echo/files/{HOSTILE_IN_URL}?{HOSTILE_IN_URL}={HOSTILE_IN_URL}&e=");
    let long = json!({"same": "ab".repeat(40_000), "other": noise, "last": HOSTILE});
    let bytes = json!({"text": "YR8nAP8A/oA=", "encoding": "base64"});
    let form = json!({"text": "a=b+c%26d&e=%C3%A9"});
    let xml = json!({"text": "<a b=\"c\"><d>&lt;é</d></a>"});
    vec![
        with_header(get(&url), "X-Note", "\\uZZ */ \"é€\""),
        call("POST /echo/json", json!({HOSTILE: HOSTILE}), json!({})),
        call("PATCH /echo/long", long, json!({})),
        raw("PUT /echo/bytes", "application/octet-stream", bytes),
        raw("DELETE /echo/text", "text/plain", json!({"text": HOSTILE})),
        raw(
            "POST /echo/form/",
            "application/x-www-form-urlencoded",
            form,
        ),
        raw("REPORT /echo/xml", "text/xml", xml),
        raw(
            "POST /echo/parts",
            "multipart/form-data; boundary=b",
            json!({"text": file}),
        ),
        with_header(
            call("POST /echo/nothing", Value::Null, json!({})),
            "Accept",
            "text/*",
        ),
    ]
}

fn recording() -> Vec<Value> {
    let (token, id) = (
        "stale-token-0123456789",
        "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    );
    let account = json!({"password": PASSWORD, "user": "ann"});
    let own = [
        call("POST /cards", json!({"title": "Plans"}), json!({"id": id})),
        get(&format!("/cards/{id}")),
        call("DELETE /cards/first-0001", Value::Null, json!({})),
        get("/prize"),
        get("/weather"),
        get("/ratio?of=0"),
    ];
    let signed = own.map(|entry| with_header(entry, "Authorization", &format!("Bearer {token}")));
    let login = call("POST /login", account, json!({"token": token}));
    let sky = call(
        "GET http://sky.test/now",
        Value::Null,
        json!({"sky": "sunny"}),
    );
    [vec![login], signed.into(), echoes(), vec![sky]].concat()
}

fn fuzz(bench: &Bench, calls: u32) -> Ran {
    let words = "fuzz app.har --host app.example.test --target URL --seed 1 --calls";
    bench.run(&format!("{words} {calls}"), &app(bench))
}

/// What the app has noted since the last asking.
fn take_journal(bench: &Bench) -> Vec<String> {
    let text = fs::read_to_string(bench.path("journal")).unwrap();
    fs::remove_file(bench.path("journal")).unwrap();
    text.lines().map(str::to_owned).collect()
}

fn all_text(directory: &Path) -> String {
    let read = |path: &Path| match path.is_dir() {
        true => all_text(path),
        false => String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
    };
    let entries = fs::read_dir(directory).unwrap();
    entries.map(|entry| read(&entry.unwrap().path())).collect()
}

/// The marks and statements of the test with this name.
fn method<'a>(source: &'a str, name: &str) -> &'a str {
    let found = source
        .split("@Test")
        .find(|text| text.contains(&format!("void {name}")));
    let text = found.unwrap_or_else(|| panic!("no {name} in:\n{source}"));
    text.split("\n  }\n").next().unwrap()
}

#[test]
fn the_generated_suite_passes_and_sends_what_the_run_sent() {
    let bench = Bench::new(&recording());
    bench.write("tapfuzz.toml", "");
    fuzz(&bench, 400)
        .exits(1)
        .prints("tests: tapfuzz-out/tests");
    let (tests, in_run) = (bench.path("tapfuzz-out/tests"), take_journal(&bench));
    let recorded = &in_run[..echoes().len()];
    let hostile = format!("/echo/files/{HOSTILE_IN_URL}?{HOSTILE_IN_URL}={HOSTILE_IN_URL}&e= ");
    assert!(recorded[0].contains(&hostile), "{recorded:?}");
    let assert_same_bytes = || {
        let sent: BTreeSet<_> = take_journal(&bench).into_iter().collect();
        assert!(
            recorded.iter().all(|line| sent.contains(line)),
            "{recorded:#?}\n{sent:#?}"
        );
        assert!(sent.iter().all(|line| in_run.contains(line)), "{sent:#?}");
    };

    let everything = all_text(&tests);
    for secret in [PASSWORD, "stale-token", "hush-hush"] {
        assert!(!everything.contains(secret), "{secret}");
    }
    let source = all_text(&tests.join("src/test/java"));
    for (name, has, lacks) in [
        ("getPrize_withPrizeRow_answers200", "rows(", "replies("),
        ("getWeather_answers200", "sunny", "rows("),
        ("postCards_answers201", "randomLetters(", "@NeedsTapfuzz"),
        ("getCardsById_answers200", "field(card, \"id\")", "\"seen\""),
        (
            "deleteCardsById_answers200",
            "a restored database",
            "randomLetters(",
        ),
        ("getRatio_", "statusCode(", "@NeedsTapfuzz"),
    ] {
        let test = method(&source, name);
        assert!(test.contains(has) && !test.contains(lacks), "{test}");
    }
    assert!(source.contains("@KnownFault(\"500 GET /ratio"), "{source}");
    assert!(
        source.contains(".body(\"state\", equalTo(\"won\"))"),
        "{source}"
    );

    run(&mut maven(&tests, &["test"]))
        .exits(0)
        .prints("Failures: 0, Errors: 0, Skipped: 1");
    assert!(!bench.is_listening());
    assert_same_bytes();
    if !is_thorough() {
        return;
    }

    let _app = start_alone(&bench);
    let url = format!("url=http://127.0.0.1:{}", bench.port);
    let against_url = ["test", &format!("-Dapp.{url}"), "-Dtapfuzz=false"];
    run(&mut maven(&tests, &against_url)).exits(0);
    assert_same_bytes();
    run(maven(&tests, &against_url).arg("-Dfaults=fail"))
        .exits(1)
        .prints("Failures: 1, Errors: 0");
    take_journal(&bench);

    if Command::new("hurl").arg("--version").output().is_err() {
        return eprintln!("hurl is not installed, so its files are not run");
    }
    let hurl = |folder: &str| {
        let secret = format!("TAPFUZZ_SECRET_PASSWORD={PASSWORD}");
        let mut hurl = Command::new("hurl");
        hurl.args([
            "--test",
            "--jobs=1",
            "--no-cookie-store",
            "--variable",
            &url,
            "--secret",
            &secret,
        ]);
        run(hurl
            .args(["--variable", "unique=abcd"])
            .arg(tests.join(folder)))
    };
    hurl("hurl").exits(0);
    assert_same_bytes();
    hurl("hurl-faults").exits(4);
}

#[test]
fn a_new_run_sets_its_own_files_aside_and_leaves_the_users() {
    let bench = Bench::new(&[get("/echo/a")]);
    bench.write("tapfuzz.toml", "");
    let _app = start_alone(&bench);
    let fuzz = || {
        bench
            .run("fuzz app.har --target URL --seed 1 --calls 5", &[])
            .exits(0)
    };
    let read = |name: &str| fs::read_to_string(bench.path("tapfuzz-out").join(name)).unwrap();

    fs::create_dir_all(bench.path("tapfuzz-out/tests")).unwrap();
    bench.write("tapfuzz-out/tests/pom.xml", "mine");
    assert!(fuzz().stderr.contains("pom.xml is in the way"));
    assert_eq!(read("tests/pom.xml"), "mine");

    fs::remove_file(bench.path("tapfuzz-out/tests/pom.xml")).unwrap();
    fuzz().prints("tests: ");
    bench.write("tapfuzz-out/tests/pom.xml", "edited");
    bench.write("tapfuzz-out/tests/src/test/java/api/Mine.java", "mine");
    fuzz().prints("tests: ");
    assert_eq!(read("earlier/2/tests/pom.xml"), "edited");
    assert_eq!(read("tests/src/test/java/api/Mine.java"), "mine");
    assert!(read("tests/pom.xml").contains("rest-assured"));
}

#[test]
fn the_host_checks_its_orders_and_ends_the_app_with_its_input() {
    let bench = Bench::new(&[]);
    let start = |version: u32| {
        let mut host = bench.command(
            "host --target URL --log app.log --header X-Key:k",
            &app(&bench),
        );
        let host = host.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut host = host.stderr(Stdio::piped()).spawn().unwrap();
        let order = json!({"start": {"version": version, "replies": {}}});
        writeln!(host.stdin.as_mut().unwrap(), "{order}\nnonsense\n\"test\"").unwrap();
        host
    };
    Ran::from(start(2).wait_with_output().unwrap()).fails(&["version 2", "version 1"]);

    let mut host = Running(start(1));
    let answers = BufReader::new(host.0.stdout.take().unwrap()).lines();
    let answers: Vec<_> = answers.take(3).map(Result::unwrap).collect();
    assert!(
        answers[1].starts_with(r#"{"error":"cannot read an order"#),
        "{answers:?}"
    );
    assert_eq!(answers[2], r#"{"credentials":{"TAPFUZZ_USER1_X_KEY":"k"}}"#);
    assert!(bench.is_listening());
    drop(host.0.stdin.take());
    assert!(host.0.wait().unwrap().success());
    assert!(!bench.is_listening());
}
