//! What `infer` makes of a recording.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Bench, call, get, with_header};

fn operations(entries: &[Value]) -> Vec<String> {
    let table = Bench::new(entries)
        .run("infer app.har", &[])
        .exits(0)
        .stdout;
    let headings = table
        .lines()
        .filter_map(|line| line.split_once("  calls: "));
    headings
        .map(|(operation, _)| operation.to_owned())
        .collect()
}

#[test]
fn collections_stay_apart_and_their_ids_become_parameters() {
    assert_eq!(
        operations(
            &[
                "/api/v2/cats/1",
                "/api/v2/cats/2",
                "/api/v2/bills/1",
                "/oauth2/keys"
            ]
            .map(get)
        ),
        [
            "GET /api/v2/cats/{catId}",
            "GET /api/v2/bills/{billId}",
            "GET /oauth2/keys"
        ]
    );
}

#[test]
fn a_word_is_a_parameter_only_with_evidence() {
    let page = |path: &str, reply| call(&format!("GET {path}"), Value::Null, reply);
    assert_eq!(
        operations(&[
            page("/teams", json!([{"name": "blue"}])),
            get("/teams/blue/members"),
            get("/teams/search"),
            page("/cities/oslo", json!({"size": 1})),
            page("/cities/rome", json!({"size": 2})),
            page("/api/cats", json!({"count": 1})),
            page("/api/dogs", json!({"count": 2})),
            get("/assets/site.css.map"),
        ]),
        [
            "GET /teams",
            "GET /teams/{teamId}/members",
            "GET /teams/search",
            "GET /cities/{cityId}",
            "GET /api/cats",
            "GET /api/dogs",
        ]
    );
}

#[test]
fn the_table_types_every_input_and_shows_no_value() {
    let order = |query: &str, body| {
        let entry = call(
            &format!("POST /shops/12/orders{query}"),
            body,
            json!({"id": 7}),
        );
        with_header(
            with_header(entry, "X-Api-Key", "CANARY"),
            "User-Agent",
            "curl",
        )
    };
    let bench = Bench::new(&[
        order(
            "?day=2024-02-29",
            json!({"to": "a@b.test", "lines": [{"n": 1}], "gift": null}),
        ),
        order(
            "",
            json!({"to": "c@d.test", "lines": [{"n": 2.5}], "gift": true, "\u{1b}[2J": ""}),
        ),
    ]);
    assert_eq!(
        bench.run("infer app.har", &[]).exits(0).stdout,
        r"https://app.example.test  operations: 1, calls: 2

POST /shops/{shopId}/orders  calls: 2, status: 200
  path    shopId     string (integer)
  query   day        string (date), optional
  header  x-api-key  string
  body    gift       null or boolean
  body    lines[].n  number
  body    to         string (email)
  body    \u{1b}[2J  string, optional
  -> 200  id         integer
"
    );
}

#[test]
fn real_recordings_give_their_operations() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/har");
    let Ok(files) = std::fs::read_dir(&folder) else {
        return eprintln!("skipped: {} is not there", folder.display());
    };
    let infer = |file: &Path| {
        Bench::new(&[])
            .command("infer", &[])
            .arg(file)
            .output()
            .unwrap()
    };
    for file in files.map(|entry| entry.unwrap().path()) {
        let is_har = file.extension().is_some_and(|extension| extension == "har");
        let only_tunnels = file.ends_with("fiddler-connect.har");
        assert_eq!(
            infer(&file).status.success(),
            is_har && !only_tunnels,
            "{}",
            file.display()
        );
    }
    let petstore =
        String::from_utf8(infer(&folder.join("chrome-petstore-api.har")).stdout).unwrap();
    assert!(petstore.contains("GET /v2/pet/{petId}"), "{petstore}");
}

#[test]
fn the_table_names_the_login_the_links_and_what_is_set_aside() {
    let signed = |entry| with_header(entry, "Authorization", "Bearer CANARY-1");
    let mut tracker = call("POST /collect", json!({"page": 1}), json!({}));
    tracker["request"]["url"] = json!("https://www.google-analytics.com/collect");
    let bench = Bench::new(&[
        call(
            "POST /login",
            json!({"password": "open sesame"}),
            json!({"token": "CANARY-1"}),
        ),
        signed(call("POST /orders", Value::Null, json!({"id": 7}))),
        signed(call("DELETE /orders/7", Value::Null, json!({}))),
        tracker,
    ]);
    let table = bench.run("infer app.har", &[]).exits(0).stdout;
    for part in [
        "\nlogin: POST /login\n",
        "<- token of the login\n",
        "string (integer)  <- id of POST /orders\n",
        "\n  https://www.google-analytics.com  third party, requests: 1\n",
    ] {
        assert!(table.contains(part), "{part} in {table}");
    }
    assert!(
        !table.contains("CANARY") && !table.contains("/collect"),
        "{table}"
    );
    let picked = bench.run("infer app.har --host *.com", &[]).exits(0).stdout;
    assert!(picked.contains("POST /collect") && !picked.contains("/orders"));
}
