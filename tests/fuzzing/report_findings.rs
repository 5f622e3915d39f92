//! One finding for each fault: confirmed, shrunk, named for good, and with commands that work.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::server::reply;
use crate::support::{Bench, Ran, call, get, with_header};

const FUZZ: &str = "fuzz app.har --target URL --calls 600 --seed 1";

/// The text after a word that names a line of a finding.
fn fact<'a>(run: &'a Ran, word: &str) -> &'a str {
    let mut lines = run.stdout.lines();
    let text = lines.find_map(|line| line.trim_start().strip_prefix(&format!("{word:<9}")));
    text.unwrap_or_else(|| panic!("no {word} in:\n{}", run.stdout))
}

fn shell(bench: &Bench, command: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(bench.dir.path());
    shell.env("no_proxy", "*");
    shell.env("TAPFUZZ_USER1_X_KEY", "given-secret");
    shell.output().unwrap().into()
}

fn routes(finding: &Value) -> Vec<String> {
    let calls = finding["test"]["calls"].as_array().unwrap().iter();
    let route = |call: &Value| format!("{} {}", call["method"], call["input"]["path"][0]);
    calls.map(|call| route(call).replace('"', "")).collect()
}

#[test]
fn a_finding_is_the_smallest_change_and_its_script_logs_in_and_follows_links() {
    let signed = |entry| with_header(entry, "Authorization", "Bearer old-token-1");
    let account = json!({"user": "ann", "password": "p\"a's s&word"});
    let bench = Bench::new(&[
        call(
            "POST /login",
            account.clone(),
            json!({"token": "old-token-1"}),
        ),
        signed(call("POST /memos", json!({"text": "hi"}), json!({}))),
        signed(call("POST /carts", json!({}), json!({"id": "cart-7731"}))),
        signed(call(
            "PUT /carts/cart-7731",
            json!({"count": 2, "note": "a"}),
            json!({}),
        )),
    ]);
    let mut carts = 0;
    bench.serve(move |request| match request.route() {
        "POST /login" if request.json() == account => reply(200, json!({"token": "new-token-2"})),
        _ if request.header("authorization") != "Bearer new-token-2" => reply(401, "{}"),
        "POST /memos" => reply(200, "{}"),
        "POST /carts" => {
            carts += 1;
            reply(200, json!({"id": format!("cart {carts}")}))
        }
        route if route != format!("PUT /carts/cart%20{carts}") => reply(404, "{}"),
        _ if request.json()["count"].as_i64() > Some(4095) => reply(500, "{}"),
        _ => reply(200, "{}"),
    });
    let run = bench.run(FUZZ, &[]).exits(1).prints(", confirmed]");
    let change = "body.count is 4096, where a valid request has 2";
    assert_eq!(fact(&run, "change"), change);
    assert_eq!(routes(&bench.findings()[0].1), ["POST carts", "PUT carts"]);
    shell(&bench, fact(&run, "rerun")).prints("HTTP/1.1 500");
    let saved = shell(&bench, "cat tapfuzz-out/findings/*").stdout + &run.stdout;
    assert!(
        !saved.contains("s&word") && !saved.contains("-token-"),
        "{saved}"
    );
}

#[test]
fn the_printed_command_sends_the_same_bytes() {
    let hostile = "\\uZZ \\q \"'*/$(touch x)`y`%s\n\u{202e}";
    let mut binary = call("POST /blob", json!(0), json!({}));
    binary["request"]["headers"][0]["value"] = json!("application/octet-stream");
    binary["request"]["postData"] =
        json!({"mimeType": "application/octet-stream", "text": "YR8nAA==", "encoding": "base64"});
    let text = call(
        "PUT /a%20b%27?q=%5B1%5D%26",
        json!({hostile: hostile}),
        json!({}),
    );
    for entry in [binary, with_header(text, "X-Note", "it's $HOME")] {
        let bench = Bench::new(&[entry]);
        let mut first = None;
        let seen = bench.serve(move |request| {
            let all = [
                &request.line,
                request.header("x-note"),
                request.header("x-key"),
            ];
            let all = (all.join(" "), request.bytes.clone());
            let is_first = !request.bytes.is_empty() && *first.get_or_insert(all.clone()) == all;
            reply(if is_first { 500 } else { 200 }, "{}")
        });
        let run = bench.run(&format!("{FUZZ} --header X-Key:given-secret"), &[]);
        for word in ["request", "rerun"] {
            shell(&bench, fact(&run, word)).prints("HTTP/1.1 500");
        }
        let bytes = seen.all().pop().unwrap().bytes;
        assert!(bytes == b"a\x1f'\0" || bytes.starts_with(b"{"), "{bytes:?}");
        assert!(!bench.path("x").exists());
    }
}

#[test]
fn a_baseline_passes_what_is_known_or_flaky_and_fails_what_is_new() {
    let bench = Bench::new(&["/old?n=1", "/new?n=1", "/moody?n=1"].map(get));
    let (broken, mut moods) = (bench.path("broken"), 0);
    bench.serve(move |request| {
        moods += u32::from(request.line == "GET /moody?n=1");
        match &*request.line {
            "GET /old?n=0" => reply(500, "{}"),
            "GET /new?n=0" if broken.exists() => reply(500, "{}"),
            "GET /moody?n=1" if moods % 2 == 0 => reply(500, "{}"),
            _ => reply(200, "{}"),
        }
    });
    let with_baseline = format!("{FUZZ} --baseline known.txt");
    let missing = bench.run(&with_baseline, &[]);
    missing.fails(&["known.txt", "baseline.txt"]);
    bench.run(&format!("{FUZZ} --exclude /moody"), &[]).exits(1);
    std::fs::copy(
        bench.path("tapfuzz-out/baseline.txt"),
        bench.path("known.txt"),
    )
    .unwrap();
    let run = bench.run(&with_baseline, &[]).exits(0);
    run.prints("2 findings, 1 flaky, 1 in the baseline, 0 new");
    bench.write("broken", "");
    bench.run(&with_baseline, &[]).exits(1).prints(", 1 new");
}

#[test]
fn one_habit_of_many_operations_is_one_finding() {
    let bench = Bench::new(&["/a?n=1", "/b?n=1", "/c?n=1"].map(get));
    bench.serve(|request| match request.line.split_once("?n=") {
        Some(("GET /b" | "GET /c", "0")) => reply(500, json!({"title": "NullPointerException"})),
        Some(("GET /a" | "GET /b" | "GET /c", n)) if n.parse::<i32>().is_ok() => reply(200, "{}"),
        Some(("GET /a" | "GET /b" | "GET /c", n)) => {
            reply(500, json!({"title": "NumberFormatException", "text": n}))
        }
        _ if request.route().len() == "GET /a".len() => reply(400, "{}"),
        _ => reply(500, "{}"),
    });
    let run = bench.run(FUZZ, &[]).exits(1).prints("4 findings");
    assert_eq!(fact(&run, "also").matches("GET /").count(), 2);
}

/// Once a shelf has been stocked wrongly, its list fails for good.
const SHELF_APP: &str = r#"
let isSpoiled = false;
require("http").createServer((request, reply) => {
  let body = "";
  request.on("data", (chunk) => body += chunk).on("end", () => {
    if (request.url === "/shelf" && /"count":-1\b/.test(body)) isSpoiled = true;
    const isKnown = ["/shelf", "/memos"].includes(request.url);
    reply.writeHead(!isKnown ? 404 : isSpoiled && request.method === "GET" ? 500 : 200);
    reply.end("{}");
  });
}).listen(process.argv[1], "127.0.0.1");
"#;

#[test]
fn a_fault_that_lasts_is_shrunk_on_a_new_app_and_keeps_the_call_that_caused_it() {
    let bench = Bench::new(&[
        call("POST /memos", json!({"text": "hi"}), json!({})),
        call("POST /shelf", json!({"count": -1}), json!({})),
        call("POST /memos", json!({"text": "ho"}), json!({})),
        get("/shelf"),
    ]);
    let app = ["node", "-e", SHELF_APP, &bench.port.to_string()].map(str::to_owned);
    bench.run(FUZZ, &app).exits(1).prints(", confirmed]");
    assert_eq!(routes(&bench.findings()[0].1), ["POST shelf", "GET shelf"]);
    std::fs::remove_dir_all(bench.path("tapfuzz-out/corpus")).unwrap();
    bench.run("replay tapfuzz-out --target URL", &app).exits(1);
}

#[test]
fn checking_a_finding_does_not_wait_past_the_time() {
    let bench = Bench::new(&[get("/a?n=1")]);
    bench.write("tapfuzz.toml", "[fuzz]\ncall_timeout = '10m'");
    let mut has_failed = false;
    bench.serve(move |request| {
        if has_failed {
            std::thread::sleep(Duration::from_secs(600));
        }
        has_failed = request.route() == "GET /a";
        reply(if has_failed { 500 } else { 200 }, "{}")
    });
    let started = Instant::now();
    let run = bench.run("fuzz app.har --target URL --time 2s", &[]);
    run.exits(1).prints(", not run again]");
    assert!(started.elapsed() < Duration::from_secs(300));
}

/// Two operations share one faulty line, whose message is never the same twice, and a third has
/// two faults of its own. The agent cannot read `Shy` the first time. `PADDING` moves all the lines.
const LINES_APP: &str = r#"
package org.lines;
public class App {
  PADDING
  static boolean wasAsked;
  static class Shy extends RuntimeException {
    public String getMessage() { if (wasAsked) return "late"; wasAsked = true; throw new RuntimeException(); }
  }
  static void share(String query) {
    if (query.equals("n=0")) throw new IllegalStateException(new Object() + " is closed in " + java.util.UUID.randomUUID());
  }
  public static void main(String[] args) throws Exception {
    var address = new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(args[0]));
    var server = com.sun.net.httpserver.HttpServer.create(address, 0);
    server.createContext("/", exchange -> {
      String path = exchange.getRequestURI().getPath(), query = "" + exchange.getRequestURI().getQuery();
      int status = java.util.List.of("/a", "/b", "/c").contains(path) ? 200 : 404;
      try {
        if (path.equals("/a") || path.equals("/b")) share(query);
        if (path.equals("/c") && query.equals("n=0")) throw new IllegalStateException();
        if (path.equals("/c") && query.equals("n=-1")) throw new IllegalStateException();
        if (path.equals("/b") && query.equals("n=-1")) throw new Shy();
      } catch (RuntimeException e) { status = 500; }
      exchange.sendResponseHeaders(status, -1);
      exchange.close();
    });
    server.start();
  }
}
"#;

#[test]
fn one_line_is_one_finding_and_its_id_survives_edits() {
    let bench = Bench::new(&["/a?n=1", "/b?n=1", "/c?n=1"].map(get));
    let port = bench.port.to_string();
    let app = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        ".",
        "org.lines.App",
        &port,
    ];
    let ids = |padding: &str, seed: u32| {
        bench.write("App.java", &LINES_APP.replace("PADDING", padding));
        shell(&bench, "javac -d . App.java").exits(0);
        let words = format!("fuzz app.har --target URL --calls 400 --seed {seed}");
        let run = bench.run(&words, &app.map(str::to_owned));
        run.exits(1).prints("4 findings");
        let findings = bench.findings().into_iter();
        let mut ids: Vec<_> = findings.map(|(_, f)| f["ids"].to_string()).collect();
        ids.sort();
        ids
    };
    let whole = ids("", 1);
    assert_eq!(whole, ids("\n\nstatic Runnable task = () -> {};\n", 2));

    // Two runs that each found one fault of a method have given them one id.
    let twins = bench.findings().into_iter();
    for ((file, finding), part) in twins
        .filter(|(_, f)| f["operation"] == "GET /c")
        .zip(["p", "q"])
    {
        let id = finding["ids"][0].as_str().unwrap();
        let text = std::fs::read_to_string(file).unwrap().replace(id, &id[..8]);
        let copy = format!("mkdir -p {part}/findings && cp tapfuzz-out/digest.json {part}");
        shell(&bench, &copy).exits(0);
        bench.write(&format!("{part}/findings/one.json"), &text);
    }
    bench.run("merge q p", &[]).exits(1);
    let merged = bench
        .findings()
        .into_iter()
        .map(|(_, f)| f["ids"].to_string());
    assert_eq!(merged.filter(|ids| whole.contains(ids)).count(), 2);
}

#[test]
fn a_finding_from_before_the_first_success_is_shrunk_once_there_is_one() {
    let mut failing = get("/list?mine=yes&a=1&b=2&c=3");
    failing["response"]["status"] = 500.into();
    let bench = Bench::new(&[failing]);
    bench.serve(|request| match request.line.contains("mine=yes") {
        true => reply(500, "{}"),
        false => reply(200, "{}"),
    });
    let run = bench.run(FUZZ, &[]).exits(1);
    assert!(fact(&run, "change").starts_with(r#"query.mine is "yes", where a valid request has"#));
}

#[test]
fn a_credential_that_the_excerpt_of_a_reply_cuts_through_is_hidden() {
    let bench = Bench::new(&[get("/echo")]);
    bench.serve(|request| reply(500, format!("no user {}", request.header("x-key"))));
    let key = "k3y0".repeat(600);
    let run = bench
        .run(&format!("{FUZZ} --header x-key:{key}"), &[])
        .exits(1);
    let saved =
        shell(&bench, "cat tapfuzz-out/findings/* tapfuzz-out/report.*").stdout + &run.stdout;
    assert!(
        saved.contains("no user [hidden]") && !saved.contains("k3y0"),
        "{saved}"
    );
}
