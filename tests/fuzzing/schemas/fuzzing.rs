use serde_json::{Value, json};

use crate::server::{Reply, Request, reply};
use crate::support::{Bench, call, with_header};

fn schema(created: &str) -> String {
    let json = |schema| json!({"content": {"application/json": {"schema": schema}}});
    let code = json!({"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"});
    let size = json!({"type": "integer", "minimum": 1, "maximum": 7349});
    let paths = json!({
        "/crates": {"post": {
            "requestBody": json(json!({"required": ["code"], "properties": {"code": code}})),
            "responses": {"201": json(json!({"properties": {created: {"type": "string"}}}))},
        }},
        "/crates/{crateId}": {"put": {
            "requestBody": json(json!({"required": ["size"], "properties": {"size": size}})),
        }},
    });
    json!({"openapi": "3.0.3", "servers": [{"url": "https://prod.example.test/v1"}], "paths": paths}).to_string()
}

/// It fails for the largest size, of a crate that was made with a valid code.
fn app(base: &'static str) -> impl FnMut(&Request) -> Reply {
    let is_code = |text: &str| text.len() == 8 && text[4..].parse::<u16>().is_ok();
    move |request| {
        let body = request.json();
        match request.route().replacen(base, "", 1).as_str() {
            "GET /openapi.json" => reply(200, schema("ref")),
            _ if !request.route().contains(base) => reply(404, ""),
            "POST /crates"
                if body["code"]
                    .as_str()
                    .is_some_and(|c| c.is_ascii() && is_code(c)) =>
            {
                reply(201, json!({"ref": "c-93817264"}))
            }
            "PUT /crates/c-93817264" if body["size"] == 7349 => reply(500, ""),
            "PUT /crates/c-93817264" => reply(200, "{}"),
            _ => reply(400, ""),
        }
    }
}

#[test]
fn a_schema_alone_leads_through_a_pattern_and_a_link_to_a_bound() {
    let bench = Bench::new(&[]);
    bench.serve(app("/v1"));
    bench
        .run(
            "fuzz URL/openapi.json --target URL --calls 600 --seed 1",
            &[],
        )
        .exits(1);
    assert_eq!(bench.failing(), ["PUT /v1/crates/{crateId}"]);
    // With no name to go by, there is no link.
    bench.write("vague.json", &schema("other"));
    bench
        .run("fuzz vague.json --target URL --calls 600 --seed 1", &[])
        .exits(0);
}

#[test]
fn the_targets_path_takes_the_place_of_the_base_path() {
    let bench = Bench::new(&[]);
    let seen = bench.serve(app("/staging"));
    bench.write("api.json", &schema("ref"));
    bench
        .run(
            "fuzz api.json --target URL/staging --calls 600 --seed 1",
            &[],
        )
        .exits(1);
    assert_eq!(seen.count(|request| request.line.contains("/v1/")), 0);
    bench
        .run("fuzz api.json --target URL// --calls 5 --seed 1", &[])
        .exits(2);
    assert!(seen.count(|request| request.line == "POST /crates") > 0);
}

#[test]
fn an_operation_that_was_never_recorded_gets_the_recorded_login() {
    let login = call(
        "POST /v1/login",
        json!({"user": "ann", "password": "pw"}),
        json!({"token": "old-81726354"}),
    );
    let me = call("GET /v1/me", Value::Null, json!({}));
    let bench = Bench::new(&[
        login,
        with_header(me, "Authorization", "Bearer old-81726354"),
    ]);
    let mut app = app("/v1");
    bench.serve(move |request| match request.header("authorization") {
        _ if request.route() == "POST /v1/login" => reply(200, json!({"token": "new-11223344"})),
        "Bearer new-11223344" => app(request),
        _ => reply(401, ""),
    });
    bench.write("api.json", &schema("ref"));
    bench
        .run(
            "fuzz api.json app.har --target URL --calls 1000 --seed 1",
            &[],
        )
        .exits(1);
    assert_eq!(bench.failing(), ["PUT /v1/crates/{crateId}"]);
}

#[test]
fn a_creation_is_tried_with_the_optional_fields_that_the_app_accepts() {
    let (text, id) = (json!({"type": "string"}), json!({"type": "integer"}));
    let fields = json!({"title": text, "note": text, "ownerId": id, "teamId": id, "parentId": id});
    let body = json!({"content": {"application/json": {"schema": {"properties": fields}}}});
    let paths = json!({"/tickets": {"post": {"requestBody": body}}});
    let bench = Bench::new(&[]);
    bench.write(
        "api.json",
        &json!({"openapi": "3.0.3", "paths": paths}).to_string(),
    );
    // It needs a title and a note, and has a team but no owner and no parent.
    let is_valid = |body: &Value| {
        (body["title"].is_string() && body["note"].is_string())
            && (body["ownerId"].is_null() && body["parentId"].is_null())
    };
    let seen = bench.serve(move |r| reply(if is_valid(&r.json()) { 201 } else { 400 }, "{}"));
    bench.write("tapfuzz.toml", "[fuzz]\noff = ['suite']");
    bench
        .run("fuzz api.json --target URL --calls 20 --seed 1", &[])
        .exits(0);
    assert!(seen.count(|r| is_valid(&r.json()) && r.json()["teamId"] == 1) > 0);
}

#[test]
fn a_change_keeps_the_linked_field_that_it_needs_and_drops_the_date_that_spoils_it() {
    let fields = json!({"id": {"type": "integer"}, "key": {"type": "string"}, "until": {"type": "string", "format": "date"}});
    let note = json!({"content": {"application/json": {"schema": {"properties": fields}}}});
    let write = json!({"requestBody": note, "responses": {"200": note}});
    let paths = json!({"/notes": {"post": write}, "/notes/{id}": {"put": write}});
    let bench = Bench::new(&[]);
    bench.write(
        "api.json",
        &json!({"openapi": "3.0.3", "paths": paths}).to_string(),
    );
    bench.serve(|request| match request.json() {
        body if body["key"].is_string() && body["until"].is_null() => {
            reply(200, json!({"id": 7, "key": body["key"]}))
        }
        _ => reply(400, "{}"),
    });
    bench.write(
        "tapfuzz.toml",
        "[fuzz]\noff = ['suite', 'walk', 'mutation']",
    );
    bench
        .run("fuzz api.json --target URL --calls 60 --seed 1", &[])
        .prints("operations 2/2");
}

#[test]
fn an_operation_that_wants_any_authorization_is_fuzzed_with_one() {
    let size = json!({"name": "size", "in": "query", "required": true, "schema": {"type": "integer", "maximum": 7349}});
    let paths = json!({"/crates": {"get": {"parameters": [size]}}});
    let bench = Bench::new(&[]);
    bench.write(
        "api.json",
        &json!({"openapi": "3.0.3", "paths": paths}).to_string(),
    );
    bench.serve(|request| match request.header("authorization") {
        "" => reply(400, ""),
        _ if request.line == "GET /crates?size=7349" => reply(500, ""),
        _ => reply(200, "{}"),
    });
    bench
        .run("fuzz api.json --target URL --calls 400 --seed 1", &[])
        .exits(1);
    assert_eq!(bench.failing(), ["GET /crates"]);
}
