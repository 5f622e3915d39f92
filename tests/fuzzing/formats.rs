//! Formats as a user meets them: in `tapfuzz.toml`, in the table, and in what the search sends.

use crate::support::{Bench, get};

const SHELF: &str = r#"
[[formats]]
name = "shelf"
pattern = '[A-Z]{2}:\d{3}/[a-z]{5}'
near_misses = ["QX:404/attic"]
"#;

fn shelves() -> Bench {
    Bench::new(&[
        get("/shelf?value=AB:120/north"),
        get("/due?value=2024-07-15"),
    ])
}

#[test]
fn a_users_format_is_inferred_and_its_near_misses_are_sent() {
    let bench = shelves();
    let words = "fuzz app.har --target URL --calls 400 --seed 1 --black-box";
    let app = bench.java("Formats");
    bench.run(words, &app).exits(1);
    assert_eq!(bench.failing(), ["GET /due"]);

    bench.write("tapfuzz.toml", SHELF);
    let table = bench.run("infer app.har", &[]);
    table.exits(0).prints("string (shelf)");
    bench.run(words, &app).exits(1);
    assert_eq!(bench.failing(), ["GET /due", "GET /shelf"]);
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
