use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::support::{Mock, Project, entry, with_headers};

#[test]
fn repeated_headers_stay_apart_and_in_order() {
    let cookies = ["b=2; Expires=Wed, 21 Oct 2037 07:28:00 GMT", "a=1"];
    let mock = Mock::of(&[with_headers(
        entry("GET /", 200, ""),
        &cookies.map(|value| ("Set-Cookie", value)),
    )]);
    assert_eq!(mock.ask("GET /").headers("set-cookie"), cookies);
}

#[test]
fn a_cookie_is_not_bound_to_the_recorded_domain() {
    let cookie = [("Set-Cookie", "s=1; Domain=.shop.test; Path=/")];
    let mock = Mock::of(&[with_headers(entry("GET /", 200, ""), &cookie)]);
    assert_eq!(mock.ask("GET /").headers("set-cookie"), ["s=1; Path=/"]);
}

#[test]
fn an_upload_that_the_browser_did_not_record_matches_any() {
    let mut upload = entry("PUT /file", 200, "stored");
    upload["request"] = json!({"method": "PUT", "url": "ORIGIN/file", "bodySize": 5});
    assert_eq!(Mock::of(&[upload]).ask("PUT /file hello").text(), "stored");
}

#[test]
fn decoded_text_is_sent_without_the_recorded_coding_and_length() {
    let headers = [
        ("Content-Encoding", "gzip"),
        ("Content-Length", "3"),
        ("Transfer-Encoding", "chunked"),
        ("Alt-Svc", "h3=\":443\""),
        ("Bad Name", "x"),
    ];
    let head = with_headers(entry("HEAD /", 200, ""), &[("Content-Length", "77")]);
    let mock = Mock::of(&[
        with_headers(entry("GET /", 200, "plain text"), &headers),
        head,
    ]);
    let reply = mock.ask("GET /");
    assert_eq!(reply.text(), "plain text");
    assert_eq!(
        reply.head.to_lowercase(),
        "http/1.1 200 ok\r\nconnection: close\r\ncontent-length: 10\r\n\r\n"
    );
    assert_eq!(mock.ask("HEAD /").headers("content-length"), ["77"]);
}

#[test]
fn digits_survive_in_matching_and_in_replay() {
    let numbers = r#"{"a":9007199254740993,"b":18446744073709551616,"c":1.10}"#;
    let mock = Mock::of(&[entry(&format!("POST / {numbers}"), 200, numbers)]);
    let reordered = r#"POST / {"c":1.10, "b":18446744073709551616, "a":9007199254740993}"#;
    assert_eq!(mock.ask(reordered).text(), numbers);
    for (digits, others) in [("993", "992"), ("616", "617")] {
        assert_eq!(mock.ask(&reordered.replace(digits, others)).status(), "404");
    }
}

#[test]
fn binary_and_compressed_requests_match() {
    let bytes = json!({"encoding": "base64", "text": "/wD+gA=="});
    let mut binary = entry("POST /", 200, "");
    binary["request"]["postData"] = bytes.clone();
    binary["response"]["content"] = bytes;
    let mock = Mock::of(&[binary, entry(r#"POST / {"a":1}"#, 200, "json")]);
    assert_eq!(
        mock.send("POST /", "", b"\xff\x00\xfe\x80").body,
        b"\xff\x00\xfe\x80"
    );
    assert_eq!(mock.send("POST /", "", b"\xff\x00\xfe\x81").status(), "404");

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(br#"{"a": 1}"#).unwrap();
    let coded = "Content-Encoding: gzip\r\n";
    assert_eq!(
        mock.send("POST /", coded, &gzip.finish().unwrap()).text(),
        "json"
    );
    assert_eq!(mock.send("POST /", coded, b"damaged").status(), "400");
    let unknown = "Content-Encoding: UTF-8\r\n";
    assert_eq!(mock.send("POST /", unknown, br#"{"a":1}"#).text(), "json");
}

#[test]
fn each_worker_gets_the_recorded_order_and_then_the_last_answer() {
    let mock = Mock::of(&[
        entry("GET /n", 200, "1"),
        entry("PUT /n", 204, ""),
        entry("GET /n", 200, "2"),
    ]);
    std::thread::scope(|scope| {
        for worker in ["", "a", "b", "c"] {
            scope.spawn(|| {
                let starts = ["GET /n", "PUT /n", "GET /n", "GET /n"];
                assert_eq!(
                    starts.map(|start| mock.ask_as(worker, start).body),
                    [&b"1"[..], b"", b"2", b"2"]
                );
            });
        }
    });
}

#[test]
fn json_rpc_is_answered_with_the_callers_id_alone_and_in_a_batch() {
    let call =
        |id: u32, n: u32| json!({"jsonrpc": "2.0", "id": id, "method": "double", "params": [n]});
    let result = |id: u32, n: u32| json!({"jsonrpc": "2.0", "id": id, "result": n});
    let recorded = |n| {
        entry(
            &format!("POST / {}", call(n, n)),
            200,
            &result(n, 2 * n).to_string(),
        )
    };
    let mock = Mock::of(&[recorded(1), recorded(2)]);
    assert_eq!(
        mock.ask(&format!("POST / {}", call(1, 2))).json(),
        result(1, 4)
    );
    assert_eq!(
        mock.ask(&format!("POST / [{},{}]", call(8, 2), call(9, 1)))
            .json(),
        json!([result(8, 4), result(9, 2)])
    );
}

#[test]
fn a_miss_is_explained_to_the_client_and_in_the_log() {
    let entries = [entry("GET /items?page=1", 200, r#"{"page":1}"#)];
    let mock = Mock::of(&entries);
    let miss = mock.ask("GET /items?page=2%1b&api_key=CANARY");
    let difference = r#"query.page: recorded "1", got "2\u{1b}""#;
    assert_eq!(
        (miss.status(), &miss.json()["differences"]),
        ("404", &json!([difference]))
    );
    let log = mock.project.read("log");
    assert!(log.contains(difference) && !log.contains("CANARY"), "{log}");

    let lenient = Project::new(&entries).start(&["--nearest"]);
    assert_eq!(lenient.ask("GET /items?page=2").text(), r#"{"page":2}"#);
}

#[test]
fn an_unrecorded_preflight_is_allowed_for_a_page_that_the_host_answered() {
    let cors = [("Access-Control-Allow-Origin", "https://app.test")];
    let mock = Mock::of(&[with_headers(entry("PUT /a", 200, "done"), &cors)]);
    let preflight = |page| {
        let headers = format!(
            "Origin: {page}\r\nAccess-Control-Request-Method: PUT\r\n\
             Access-Control-Request-Headers: x-a\r\n"
        );
        mock.send("OPTIONS /a", &headers, b"")
    };
    let allowed = preflight("https://app.test");
    assert_eq!(allowed.status(), "204");
    for (name, value) in [
        ("origin", "https://app.test"),
        ("methods", "PUT"),
        ("headers", "x-a"),
    ] {
        assert_eq!(
            allowed.headers(&format!("access-control-allow-{name}")),
            [value]
        );
    }
    assert_eq!(preflight("https://other.test").status(), "404");
}

#[test]
fn an_entry_needs_only_the_fields_that_are_used() {
    let broken = json!({"request": {"method": "GET"}});
    let mock = Mock::of(&[broken, entry("GET /", 200, "bare")]);
    assert_eq!(mock.ask("GET /").text(), "bare");
    let log = mock.project.read("log");
    assert!(
        log.starts_with("warning: api.har: entry 1: request.url: missing; skipped\n"),
        "{log}"
    );
}

#[test]
fn real_exports_replay_every_recorded_answer() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/har");
    let Ok(files) = std::fs::read_dir(&folder) else {
        return eprintln!("skipped: there is no {}", folder.display());
    };
    let mut replayed = 0;
    for path in files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().unwrap() == "har")
    {
        let mut exchanges = Vec::new();
        tapfuzz_traffic::har::read(
            &path,
            &Default::default(),
            &mut |e| exchanges.push(e),
            &mut drop,
        )
        .unwrap();
        exchanges.retain(|e| {
            e.response
                .as_ref()
                .is_some_and(|response| response.status != 101)
        });
        if exchanges.is_empty() {
            continue;
        }
        let project = Project::new(&[]);
        std::fs::write(
            project.folder.path().join("api.har"),
            std::fs::read(&path).unwrap(),
        )
        .unwrap();
        let mock = project.start(&[]);
        for exchange in exchanges {
            let (request, response) = (exchange.request, exchange.response.unwrap());
            let own = [
                "host",
                "connection",
                "content-length",
                "transfer-encoding",
                "expect",
            ];
            let headers = request
                .headers
                .iter()
                .filter(|(name, _)| !own.contains(&&*name.to_lowercase()));
            let headers: String = headers
                .map(|(name, value)| format!("{name}: {value}\r\n"))
                .collect();
            let start = format!("{} {}", request.method, request.url);
            let reply = mock.send(&start, &headers, &request.body.bytes);
            assert_eq!(
                reply.status(),
                response.status.to_string(),
                "{path:?} {start}"
            );
            assert!(reply.body == response.body.bytes, "{path:?} {start}");
            replayed += 1;
        }
    }
    assert!(replayed > 70, "{replayed}");
}

#[test]
fn a_header_keeps_its_letters_outside_ascii() {
    let header = (
        "Content-Disposition",
        "attachment; filename=\"déjà 見.txt\"",
    );
    let mock = Mock::of(&[with_headers(entry("GET /", 200, ""), &[header])]);
    assert_eq!(mock.ask("GET /").headers(header.0), [header.1]);
}

#[test]
fn what_a_browser_wants_for_itself_is_no_miss() {
    let mock = Mock::of(&[entry("GET /", 200, "")]);
    let from = |site, mode| {
        format!("User-Agent: Mozilla/5.0\r\nSec-Fetch-Site: {site}\r\nSec-Fetch-Mode: {mode}\r\n")
    };
    for (start, headers) in [
        ("GET /favicon.ico", from("same-origin", "no-cors")),
        ("GET /dictionary", from("none", "no-cors")),
        ("GET /image", from("same-origin", "no-cors")),
        ("GET /typed", from("none", "navigate")),
        ("GET /favicon.ico", String::new()),
    ] {
        assert_eq!(mock.send(start, &headers, b"").status(), "404");
    }
    assert_eq!(mock.project.read("log").matches("miss: ").count(), 3);
    let ignored = mock.ask("GET /__tapfuzz/count?outcome=ignored");
    assert_eq!(ignored.json()["count"], 2);
}
