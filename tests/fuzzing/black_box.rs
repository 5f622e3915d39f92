//! What the search learns from replies alone. Each part is shown to be needed.

use serde_json::{Value, json};

use crate::server::{Reply, Request, reply};
use crate::support::{Bench, call, get, is_thorough};

/// Runs a search, and tells whether it found anything.
fn finds(bench: &Bench, calls: u32, seed: u32, off: &str) -> bool {
    bench.write("tapfuzz.toml", &format!("[fuzz]\noff = ['suite', {off}]"));
    let words = format!("fuzz app.har --target URL --calls {calls} --seed {seed}");
    let run = bench.run(&words, &[]);
    assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
    run.code == Some(1)
}

/// It has changed since the recording, and says what it wants one thing at a time.
fn shipping(request: &Request) -> Reply {
    let body = request.json();
    let refuse = |field: &str, text: &str| {
        reply(
            422,
            json!({"detail": [{"loc": ["body", field], "msg": text}]}),
        )
    };
    let (carrier, code) = (body["carrier"].as_str(), body["depot"].as_str());
    let is_depot = |code: &str| {
        let digits = code.strip_prefix("DP-");
        digits.is_some_and(|digits| digits.len() == 5 && digits.bytes().all(|b| b.is_ascii_digit()))
    };
    match (request.route(), carrier, body["grams"].as_i64()) {
        ("POST /parcels", Some("barge" | "zeppelin"), Some(7300..=7305)) => match code {
            None => refuse("depot", "Field required"),
            Some(code) if !is_depot(code) => {
                refuse("depot", r"String should match pattern '^DP-\d{5}$'")
            }
            _ if carrier == Some("zeppelin") => reply(500, "{}"),
            _ => reply(201, "{}"),
        },
        ("POST /parcels", Some("barge" | "zeppelin"), _) => {
            refuse("grams", "must be between 7300 and 7305")
        }
        ("POST /parcels", ..) => refuse("carrier", "Input should be 'barge' or 'zeppelin'"),
        ("GET /health", ..) => reply(200, "{}"),
        _ => reply(404, "{}"),
    }
}

#[test]
fn refusals_teach_the_values_and_fields_that_the_app_wants() {
    let parcel = call(
        "POST /parcels",
        json!({"carrier": "van", "grams": 5}),
        json!({}),
    );
    let bench = Bench::new(&[get("/health"), parcel]);
    bench.serve(shipping);
    for seed in 1..=3 {
        assert!(finds(&bench, 500, seed, ""), "seed {seed}");
    }
    assert!(!finds(&bench, 500, 1, "'messages'"));
}

/// Each switch shows in the reply only once those before it are on.
fn switchboard(request: &Request) -> Reply {
    const STAGES: [&str; 5] = ["cold", "primed", "lit", "warm", "hot"];
    let body = request.json();
    let is_on = |index: &usize| {
        body[format!("s{index}")]
            .as_i64()
            .is_some_and(|n| n % 7 == *index as i64 && n > 0)
    };
    match (0..5).take_while(is_on).count() {
        _ if request.route() != "POST /board" => reply(404, "{}"),
        5 => reply(500, "{}"),
        on => reply(200, json!({STAGES[on]: true})),
    }
}

#[test]
fn unusual_replies_lead_the_search_on() {
    let switches: serde_json::Map<_, _> = (0..5)
        .map(|index| (format!("s{index}"), json!(0)))
        .collect();
    let bench = Bench::new(&[call("POST /board", switches.into(), json!({"cold": true}))]);
    bench.serve(switchboard);
    for seed in 1..=if is_thorough() { 3 } else { 1 } {
        assert!(finds(&bench, 4000, seed, ""), "seed {seed}");
    }
    assert!(!finds(&bench, 4000, 1, "'novelty'"));
    if is_thorough() {
        assert!(!finds(&bench, 4000, 1, "'mutation'"));
    }
}

#[test]
fn a_value_of_a_live_reply_is_linked_where_the_recording_shows_no_link() {
    let bench = Bench::new(&[
        call(
            "POST /tickets",
            json!({"seat": 4}),
            json!({"ticketCode": "old-one"}),
        ),
        get("/gate?ticket=typed-by-hand"),
    ]);
    let mut latest = 0_u32;
    bench.serve(move |request| {
        let code = |n: u32| format!("t{:08x}", n.wrapping_mul(2_654_435_761));
        match request.route() {
            "POST /tickets" => {
                latest += 1;
                reply(201, json!({"ticketCode": code(latest)}))
            }
            "GET /gate" if request.line.contains(&code(latest)) => reply(500, "{}"),
            _ => reply(404, "{}"),
        }
    });
    assert!(finds(&bench, 2000, 1, ""));
    bench.run("replay tapfuzz-out --target URL", &[]).exits(1);
    assert!(!finds(&bench, 2000, 1, "'novelty'"));
}

/// `legacy` breaks on params by name, `pay` on an amount as text, and `ping` in a batch.
fn rpc(request: &Request) -> Reply {
    let answer = |one: &Value, is_batch: bool| {
        let error = |code: i32, text: &str| json!({"id": one["id"], "error": {"code": code, "message": text}});
        match (one["method"].as_str(), &one["params"]) {
            (Some("pay"), params) if params["amount"] == "250" => error(-32603, "Internal error"),
            (Some("pay"), params) if !params["amount"].is_u64() => error(-32602, "Invalid params"),
            (Some("legacy"), Value::Object(params)) if !params.is_empty() => {
                error(-32603, "Internal error")
            }
            (Some("ping"), _) if is_batch => error(-32603, "Internal error"),
            (Some("strict"), params) if *params != json!([1]) => error(-32602, "Invalid params"),
            _ => json!({"id": one["id"], "result": true, "error": null}),
        }
    };
    match request.json() {
        _ if request.route() != "POST /rpc" => reply(404, "{}"),
        Value::Array(batch) => reply(
            200,
            batch.iter().map(|one| answer(one, true)).collect::<Value>(),
        ),
        one if one.get("id").is_none() => reply(204, ""),
        one => reply(200, answer(&one, false)),
    }
}

#[test]
fn json_rpc_is_sent_in_all_its_spellings_and_only_internal_errors_are_findings() {
    let done = json!({"id": 1, "result": true});
    let two = |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        call("POST /rpc", request, done.clone())
    };
    let one = json!({"id": 1, "method": "legacy", "params": ["a"]});
    let bench = Bench::new(&[
        two("pay", json!({"amount": 250})),
        two("strict", json!([1])),
        two("ping", json!([])),
        call("POST /rpc", one, done.clone()),
    ]);
    let seen = bench.serve(rpc);
    let run = bench.run("fuzz app.har --target URL --calls 1500 --seed 1", &[]);
    run.exits(1).prints("internal-error POST /rpc pay");
    assert_eq!(
        bench.failing(),
        ["POST /rpc legacy", "POST /rpc pay", "POST /rpc ping"]
    );
    let is_notification = |body: Value| body["method"] == "pay" && body.get("id").is_none();
    assert!(seen.count(|request| is_notification(request.json())) > 0);
    bench
        .run("replay tapfuzz-out --target URL", &[])
        .prints("3 of 3");
}

#[test]
fn the_values_of_two_enums_are_combined() {
    let choice = |name: &str| {
        let values: Vec<_> = "abcdef"
            .chars()
            .map(|letter| format!("{name}-{letter}"))
            .collect();
        json!({"name": name, "in": "query", "required": true, "schema": {"enum": values}})
    };
    let operation = json!({"parameters": [choice("kind"), choice("mode")], "responses": {}});
    let schema = json!({"openapi": "3.1.0", "paths": {"/alarm": {"get": operation}}});
    let bench = Bench::new(&[]);
    bench.write("api.json", &schema.to_string());
    let seen = bench.serve(|_| reply(200, "{}"));
    let combinations = |off: &str| {
        let before = seen.all().len();
        bench.write("tapfuzz.toml", &format!("[fuzz]\noff = ['suite', {off}]"));
        bench
            .run("fuzz api.json --target URL --calls 200 --seed 1", &[])
            .exits(0);
        let lines: Vec<_> = seen
            .all()
            .split_off(before)
            .into_iter()
            .map(|request| request.line)
            .collect();
        let all = "abcdef"
            .chars()
            .flat_map(|a| "abcdef".chars().map(move |b| (a, b)));
        all.filter(|(a, b)| lines.contains(&format!("GET /alarm?kind=kind-{a}&mode=mode-{b}")))
            .count()
    };
    assert_eq!(combinations(""), 36);
    assert!(combinations("'walk'") < 36);
}

#[test]
fn a_media_type_that_breaks_the_app_is_found_and_replays() {
    let bench = Bench::new(&[
        call("GET /crates", Value::Null, json!([])),
        call("POST /pallets", json!({"size": 1}), json!({})),
    ]);
    bench.serve(|request| match request.route() {
        "GET /crates" if request.header("content-type") == "multipart/form-data" => reply(500, ""),
        "POST /pallets" if request.header("accept") == "zq" => reply(500, ""),
        _ => reply(200, "{}"),
    });
    bench
        .run("fuzz app.har --target URL --calls 400 --seed 1", &[])
        .exits(1);
    assert_eq!(bench.failing(), ["GET /crates", "POST /pallets"]);
    let replayed = bench.run("replay tapfuzz-out --target URL", &[]);
    replayed.exits(1).prints("2 of 2");
}
