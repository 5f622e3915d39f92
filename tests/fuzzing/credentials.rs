//! The ways to be logged in, and what the search must leave alone.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::server::{Request, reply, serve};
use crate::support::{Bench, Ran, call, get, with_header};

const OLD: &str = "recorded-token-1";

fn authorised(entry: Value) -> Value {
    with_header(entry, "Authorization", &format!("Bearer {OLD}"))
}

fn bearer(request: &Request) -> &str {
    request
        .header("authorization")
        .trim_start_matches("Bearer ")
}

#[test]
fn a_given_header_replaces_the_recorded_one_and_stays_hidden() {
    let bench = Bench::new(&[authorised(get("/items?page=1"))]);
    bench.serve(|request| match bearer(request) {
        "given-secret" if request.line.ends_with("page=-1") => {
            reply(500, json!({"by": bearer(request)}))
        }
        "given-secret" => reply(200, "{}"),
        _ => reply(401, "{}"),
    });
    let words = "fuzz app.har --target URL --calls 200 --seed 1";
    bench.run(words, &[]).fails(&["no call succeeded"]);
    let mut command = bench.command(words, &[]);
    let output = command
        .args(["--header", "Authorization: Bearer given-secret"])
        .output();
    let run = Ran::from(output.unwrap()).exits(1);
    let saved = bench.findings()[0].1.to_string();
    assert!(!(run.stdout + &run.stderr + &saved).contains("given-secret"));
    bench
        .run(&format!("{words} --header nonsense"), &[])
        .fails(&["--header", "Name: value"]);
}

#[test]
fn the_header_command_runs_again_when_its_token_expires() {
    let bench = Bench::new(&[authorised(get("/items?page=1"))]);
    bench.write(
        "token.sh",
        "echo >> runs; echo \"Authorization: Bearer t$(wc -l < runs | tr -d ' ')\"",
    );
    let mut served = 0;
    let seen = bench.serve(move |request| {
        let is_valid = bearer(request) == format!("t{}", 1 + served / 50);
        served += u32::from(is_valid);
        reply(if is_valid { 200 } else { 401 }, "{}")
    });
    let mut command = bench.command("fuzz app.har --target URL --calls 220", &[]);
    Ran::from(
        command
            .args(["--header-command", "sh token.sh"])
            .output()
            .unwrap(),
    )
    .exits(0);
    assert!(seen.count(|request| bearer(request) == "t5") > 0);
}

const USERS: &str = r#"
auth:
  - name: clerk
    loginEndpointAuth: {payloadRaw: '{"user": "clerk", "password": "clerk-pass"}'}
  - name: boss
    loginEndpointAuth: {payloadRaw: '{"user": "boss", "password": "boss-pass"}'}
authTemplate:
  loginEndpointAuth:
    verb: POST
    endpoint: /session
    contentType: application/json
    token: {extractFrom: body, extractSelector: /jwt, sendIn: header, sendName: Authorization, sendTemplate: "Bearer {token}"}
"#;

#[test]
fn each_user_of_an_auth_file_is_tried_and_replays_their_findings() {
    let bench = Bench::new(&[
        authorised(get("/items")),
        authorised(get("/ledger?year=2020")),
    ]);
    bench.write("users.yaml", USERS);
    bench.serve(|request| match (request.route(), bearer(request)) {
        ("POST /session", _) => reply(
            200,
            json!({"jwt": format!("jwt-of-{}", request.json()["user"].as_str().unwrap())}),
        ),
        ("GET /items", "jwt-of-clerk" | "jwt-of-boss") => reply(200, "{}"),
        ("GET /ledger", "jwt-of-boss") if request.line.ends_with("year=-1") => reply(500, "{}"),
        ("GET /ledger", "jwt-of-boss") => reply(200, "{}"),
        ("GET /ledger", "jwt-of-clerk") => reply(403, "{}"),
        _ => reply(401, "{}"),
    });
    let run = bench.run(
        "fuzz app.har --target URL --auth users.yaml --calls 400 --seed 1",
        &[],
    );
    run.exits(1).prints("operations 2/2");
    bench
        .run("replay tapfuzz-out --target URL --auth users.yaml", &[])
        .exits(1);
    bench
        .run("replay tapfuzz-out --target URL", &[])
        .fails(&["\"boss\"", "--auth"]);

    bench.write("users.yaml", &USERS.replace("verb", "werb"));
    let run = bench.run("fuzz app.har --target URL --auth users.yaml", &[]);
    run.fails(&["users.yaml", "auth[0]", "werb"]);
}

#[test]
fn a_login_on_another_origin_is_made_only_when_named_and_again_on_expiry() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let client = json!({"grant_type": "client_credentials", "client_secret": "s3cret-of-ours"});
    let bench = Bench::new(&[
        call(
            &format!("POST {issuer}/oauth/token"),
            client,
            json!({"access_token": OLD}),
        ),
        authorised(get("/items?page=1")),
    ]);
    let uses = Arc::new(AtomicU32::new(0));
    let token = |uses: &AtomicU32| format!("live-{}", uses.load(Ordering::SeqCst) / 60);
    let counted = uses.clone();
    let issued = serve(listener, move |_| {
        reply(200, json!({"access_token": token(&counted)}))
    });
    bench.serve(move |request| {
        let is_valid = bearer(request) == token(&uses);
        uses.fetch_add(is_valid.into(), Ordering::SeqCst);
        reply(if is_valid { 200 } else { 401 }, "{}")
    });
    let words = "fuzz app.har --target URL --calls 200 --seed 1";
    bench.run(words, &[]).fails(&["--login-host 127.0.0.1"]);
    assert!(issued.all().is_empty());
    bench
        .run(&format!("{words} --login-host 127.0.0.1"), &[])
        .exits(0);
    assert_eq!(issued.all().len(), 4);
    assert_eq!(
        issued.count(|request| request.json()["client_secret"] == "s3cret-of-ours"),
        4
    );
}

#[test]
fn a_session_cookie_and_a_csrf_token_are_got_afresh() {
    let mut page = call(
        "GET /csrf",
        Value::Null,
        json!({"csrfToken": "recorded-csrf-77"}),
    );
    let cookie = json!({"name": "Set-Cookie", "value": "sid=recorded-sid-42; Path=/"});
    page["response"]["headers"]
        .as_array_mut()
        .unwrap()
        .push(cookie);
    let note = call(
        "POST /notes",
        json!({"rank": 3, "_csrf": "recorded-csrf-77"}),
        json!({}),
    );
    let bench = Bench::new(&[page, with_header(note, "Cookie", "sid=recorded-sid-42")]);
    let mut sessions = 0;
    bench.serve(move |request| {
        let (body, session) = (
            request.json(),
            request.header("cookie").trim_start_matches("sid="),
        );
        match request.route() {
            "GET /csrf" => {
                sessions += 1;
                reply(200, json!({"csrfToken": format!("for-{sessions}")}))
                    .with("Set-Cookie", &format!("sid={sessions}"))
            }
            "POST /notes" if body["_csrf"] != format!("for-{session}") => reply(403, "{}"),
            "POST /notes" => reply(if body["rank"] == -1 { 500 } else { 201 }, "{}"),
            _ => reply(404, "{}"),
        }
    });
    bench
        .run("fuzz app.har --target URL --calls 300 --seed 1", &[])
        .exits(1);
    bench.run("replay tapfuzz-out --target URL", &[]).exits(1);
}

#[test]
fn our_own_user_survives_the_search() {
    let account = json!({"user": "writer", "password": "correct-horse"});
    let bench = Bench::new(&[
        call("POST /login", account, json!({"token": OLD})),
        authorised(get("/items?page=1")),
        authorised(call(
            "PUT /users/writer",
            json!({"password": "correct-horse", "bio": "hi"}),
            json!({}),
        )),
        authorised(call(
            "POST /account/password",
            json!({"newPassword": "battery-staple"}),
            json!({}),
        )),
        authorised(call("DELETE /users/writer", Value::Null, json!({}))),
        authorised(call("POST /admin/shutdown", Value::Null, json!({}))),
        authorised(call("POST /stop", Value::Null, json!({}))),
        authorised(call(
            "PUT /settings",
            json!({"username": "writer", "theme": "dark"}),
            json!({}),
        )),
    ]);
    let seen = bench.serve(|_| reply(200, json!({"token": "live-token"})));
    let is_harmful = |request: &Request| {
        let body = request.json();
        let sets_other = |name| body.get(name).is_some_and(|new| new != "correct-horse");
        match request.route() {
            "PUT /users/writer" => sets_other("password"),
            "POST /account/password" => sets_other("newPassword"),
            "PUT /settings" => body.get("username").is_some_and(|name| name != "writer"),
            route => {
                ["DELETE /users/writer", "POST /admin/shutdown", "POST /stop"].contains(&route)
            }
        }
    };
    let fuzz = || {
        bench
            .run("fuzz app.har --target URL --calls 1500 --seed 1", &[])
            .exits(0)
    };
    assert!(fuzz().stderr.contains("(it could lock our user out)"));
    assert_eq!(seen.count(is_harmful), 0);
    assert!(
        seen.count(
            |request| request.route() == "PUT /users/writer" && request.json()["bio"] != "hi"
        ) > 10
    );

    bench.write("tapfuzz.toml", "[fuzz]\noff = ['protection']");
    fuzz();
    assert!(seen.count(is_harmful) > 0);
}

#[test]
fn an_account_is_deleted_by_whoever_may_if_the_test_made_it_or_it_is_nobodys() {
    let made = json!({"content": {"application/json": {"schema": {"properties": {"id": {"type": "integer"}}}}}});
    let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}});
    let paths = json!({
        "/users": {"post": {"responses": {"201": made}}},
        "/users/{id}": {"delete": {"parameters": [id]}},
    });
    let user = |name| json!({"name": name, "fixedHeaders": [{"name": "X-Key", "value": name}]});
    let users = ["visitor", "editor", "manager"].map(user);
    let bench = Bench::new(&[]);
    bench.write("auth.json", &json!({"auth": users}).to_string());
    bench.write(
        "api.json",
        &json!({"openapi": "3.0.3", "paths": paths}).to_string(),
    );
    let seen = bench.serve(|request| match request.route() {
        _ if request.header("x-key") != "manager" => reply(403, ""),
        "POST /users" => reply(201, json!({"id": 900})),
        "DELETE /users/900" => reply(204, ""),
        _ => reply(500, ""),
    });
    let command = "fuzz api.json --auth auth.json --target URL --calls 200 --seed 1";
    bench.run(command, &[]).exits(1).prints("operations 2/2");
    assert_eq!(bench.failing(), ["DELETE /users/{id}"]);
    let harmless = ["DELETE /users/900", "DELETE /users/2147483647"];
    let is_harmful = |r: &Request| r.line.starts_with("DELETE") && !harmless.contains(&r.route());
    assert_eq!(seen.count(is_harmful), 0);
}

#[test]
fn frozen_fields_never_change_and_excluded_operations_are_never_called() {
    let order = json!({"owner": {"tenant": "acme", "desk": 4}, "count": 1});
    let bench = Bench::new(&[
        call("POST /orders?region=eu", order, json!({"id": 41})),
        call("DELETE /orders/41", Value::Null, json!({})),
        get("/reports/daily"),
    ]);
    let seen = bench.serve(|_| reply(200, json!({"id": 42})));
    let fuzz = |config: &str| {
        bench.write("tapfuzz.toml", &format!("[fuzz]\n{config}"));
        bench.run(
            "fuzz app.har --target URL --calls 1500 --seed 1 --exclude /reports/*",
            &[],
        )
    };
    fuzz("freeze = ['owner.tenant', 'region']\nexclude = ['DELETE /orders/{id}']").exits(0);
    assert_eq!(
        seen.count(
            |request| request.line.starts_with("DELETE") || request.line.contains("/reports/")
        ),
        0
    );
    let orders = || {
        seen.all()
            .into_iter()
            .filter(|request| request.route() == "POST /orders")
    };
    assert!(orders().all(
        |order| order.body.contains(r#""tenant":"acme""#) && order.line.ends_with("?region=eu")
    ));
    assert!(orders().any(|order| order.json()["owner"]["desk"] != 4));

    fuzz("freeze = ['tennant']").fails(&["no field to freeze", "tennant"]);
    fuzz("exclude = ['GET /nothing']").fails(&["no operation to exclude", "GET /nothing"]);
}

#[test]
fn expired_credentials_are_no_all_clear() {
    let bench = Bench::new(&[get("/health"), authorised(get("/items?page=1"))]);
    bench.serve(|request| match (request.route(), bearer(request)) {
        ("GET /health", _) => reply(200, "{}"),
        ("GET /items", OLD) => reply(500, "{}"),
        _ => reply(401, "{}"),
    });
    let fuzz = "fuzz app.har --target URL --calls 50 --seed 1";
    bench.run(fuzz, &[]).exits(1);
    let expired = "--header Authorization:expired";
    let replay = bench.run(&format!("replay tapfuzz-out --target URL {expired}"), &[]);
    replay.prints("unknown").fails(&["turned away with 401"]);
    bench
        .run(&format!("{fuzz} {expired}"), &[])
        .fails(&["1 of 2 operations refused our credentials"]);
}

#[test]
fn credentials_without_a_telling_name_stay_hidden_and_right() {
    let rpc = |method: &str, params: Value, result: Value| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        call(
            "POST /rpc?key=CANARY-in-the-query",
            request,
            json!({"id": 1, "result": result}),
        )
    };
    let bench = Bench::new(&[
        rpc(
            "auth.login",
            json!(["writer", "CANARY positional"]),
            json!({"token": OLD}),
        ),
        authorised(rpc(
            "add",
            json!(["token:CANARY-in-params", 3]),
            json!(true),
        )),
    ]);
    let seen = bench.serve(|request| match request.json()["method"].as_str() {
        Some("add") => reply(
            500,
            json!({"refresh_token": "CANARY-unseen", "form": "p=CANARY+positional"}),
        ),
        _ => reply(200, json!({"id": 1, "result": {"token": "live-token"}})),
    });
    let run = bench
        .run("fuzz app.har --target URL --calls 1000 --seed 1", &[])
        .exits(1);
    let saved = bench
        .findings()
        .into_iter()
        .map(|(file, _)| std::fs::read_to_string(file).unwrap());
    for text in saved.chain([run.stdout, run.stderr]) {
        assert!(!text.contains("CANARY"), "{text}");
    }
    let is_wrong = |params: &Value| params[0] == "writer" && params[1] != "CANARY positional";
    assert_eq!(
        seen.count(
            |request| request.body.contains("auth.login") && is_wrong(&request.json()["params"])
        ),
        0
    );
    bench.run("replay tapfuzz-out --target URL", &[]).exits(1);
}

#[test]
fn a_cookie_that_each_reply_replaces_costs_no_new_login() {
    let mut login = call(
        "POST /login",
        json!({"user": "writer", "password": "correct-horse"}),
        json!({}),
    );
    let cookie = json!({"name": "Set-Cookie", "value": "sid=recorded-sid-42"});
    login["response"]["headers"]
        .as_array_mut()
        .unwrap()
        .push(cookie);
    let bench = Bench::new(&[
        login,
        with_header(get("/items?page=1"), "Cookie", "sid=recorded-sid-42"),
    ]);
    let mut valid = Vec::new();
    let seen = bench.serve(move |request| {
        let known = valid
            .iter()
            .position(|sid| *sid == request.header("cookie"));
        match (request.route(), known) {
            ("GET /items", Some(index)) => valid[index] = String::new(),
            ("POST /login", _) => {}
            _ => return reply(401, "{}"),
        }
        valid.push(format!("sid=live-{}", valid.len()));
        reply(200, "{}").with("Set-Cookie", &valid[valid.len() - 1])
    });
    bench
        .run("fuzz app.har --target URL --calls 60 --seed 1", &[])
        .exits(0);
    let reads = seen
        .all()
        .into_iter()
        .filter(|request| request.route() == "GET /items");
    let mut cookies: Vec<_> = reads
        .map(|request| request.header("cookie").to_owned())
        .collect();
    let sent = cookies.len();
    cookies.dedup();
    assert!(sent > 20 && sent - cookies.len() < 3, "{sent}: {cookies:?}");
}

#[test]
fn a_malformed_token_that_breaks_the_app_is_found() {
    let bench = Bench::new(&[authorised(get("/items"))]);
    bench.serve(|request| match bearer(request) {
        "given" => reply(200, "{}"),
        token if token.matches('.').count() == 2 => reply(500, "{}"),
        _ => reply(401, "{}"),
    });
    let flags = "--target URL --header Authorization:given";
    bench
        .run(&format!("fuzz app.har --calls 50 {flags}"), &[])
        .exits(1);
    bench
        .run(&format!("replay tapfuzz-out {flags}"), &[])
        .exits(1);
    bench.write("tapfuzz.toml", "[fuzz]\noff = ['walk']");
    bench
        .run(&format!("fuzz app.har --calls 50 {flags}"), &[])
        .exits(0);
}
