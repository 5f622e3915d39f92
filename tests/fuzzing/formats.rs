//! Formats as a user meets them: in `tapfuzz.toml`, in the table, and in what the search sends.

use serde_json::{Value, json};

use crate::server::reply;
use crate::support::{Bench, call};

const FUZZ: &str = "fuzz app.har --target URL --calls 500 --seed 1";
const SHELF: &str = r#"
[[formats]]
name = "shelf"
pattern = '[A-Z]{2}:\d{3}/[a-z]{5}'
near_misses = ["QX:404/attic"]
"#;

fn shelves() -> Bench {
    Bench::new(&[call(
        "POST /boxes",
        json!({"at": "AB:120/north"}),
        json!({}),
    )])
}

#[test]
fn a_users_format_is_inferred_and_its_near_misses_are_sent() {
    let bench = shelves();
    bench.serve(|request| match request.json()["at"] == "QX:404/attic" {
        true => reply(500, "{}"),
        false => reply(200, "{}"),
    });
    bench.run(FUZZ, &[]).exits(0);

    bench.write("tapfuzz.toml", SHELF);
    bench.run("infer app.har", &[]).exits(0).prints("shelf");
    bench.run(FUZZ, &[]).exits(1);
    assert_eq!(bench.failing(), ["POST /boxes"]);
}

#[test]
fn the_walk_sends_twins_and_the_near_misses_of_known_and_learned_formats() {
    let order = |n: usize| {
        let (id, state) = (format!("ord_Nf8a7Hq2LmZ9x{n}"), ["NEW", "PAID"][n % 2]);
        let body = json!({"id": id, "state": state, "count": 3, "at": "1589809244481", "due": "2024-07-15"});
        call("POST /orders", body, json!({}))
    };
    let sent = |off: &str| -> Vec<Value> {
        let bench = Bench::new(&(0..8).map(order).collect::<Vec<_>>());
        let seen = bench.serve(|_| reply(200, "{}"));
        bench.write("tapfuzz.toml", &format!("[fuzz]\noff = ['suite', {off}]"));
        bench.run(FUZZ, &[]).exits(0);
        seen.all().iter().map(|request| request.json()).collect()
    };
    let (walked, unwalked) = (sent("'mutation'"), sent("'mutation', 'walk'"));
    for (field, value) in [
        ("count", json!("3")),
        ("at", json!(1_589_809_244_481_u64)),
        ("at", json!("253402300800000")),
        ("count", json!(2_147_483_648_u64)),
        ("due", json!("2023-02-29")),
        ("state", json!("paid")),
        ("id", json!("ord_")),
    ] {
        let has = |bodies: &[Value]| bodies.iter().any(|body| body[field] == value);
        assert!(has(&walked) && !has(&unwalked), "{field}: {value}");
    }
}

#[test]
fn an_overlap_is_a_note_and_an_empty_format_is_an_error() {
    let bench = shelves();
    let with = |pattern: &str| {
        let bin = format!("[[formats]]\nname = 'bin'\npattern = '{pattern}'");
        bench.write("mine.toml", &format!("{SHELF}{bin}"));
        bench.run("infer app.har --config mine.toml", &[])
    };
    let example = r#""AB:111/north" matches both shelf and bin, and shelf comes first"#;
    let overlapping = with("AB:1+/north").exits(0);
    assert_eq!(overlapping.stderr, format!("note: {example}\n"));
    with("AB:111/north").fails(&["mine.toml", r#"format "bin": no text is left"#, example]);
    with("AB:(1").fails(&[
        "mine.toml",
        r#"format "bin""#,
        "character 4",
        "unclosed group",
    ]);
}
