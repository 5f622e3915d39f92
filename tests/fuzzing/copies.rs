//! One search on several copies of an app.

use std::fs;

use crate::guards::{GUARDS, ordinary_requests};
use crate::support::{Bench, get};

const TARGET: &str = "--target http://127.0.0.1:{port}";

fn on_any_port(bench: &Bench, class: &str) -> Vec<String> {
    let (port, words) = (bench.port.to_string(), bench.java(class).into_iter());
    let any = |word| if word == port { "{port}".into() } else { word };
    words.map(any).collect()
}

#[test]
fn copies_share_one_budget_and_one_set_of_findings() {
    let bench = ordinary_requests();
    let app = on_any_port(&bench, "Guards 1");
    let words = format!("fuzz app.har {TARGET} --copies 2 --calls 9000 --seed 1");
    bench.run(&words, &app).exits(1);
    let digest = fs::read(bench.path("tapfuzz-out/digest.json")).unwrap();
    let digest: serde_json::Value = serde_json::from_slice(&digest).unwrap();
    // What still waited for the second copy at the end is not counted.
    let calls = digest["calls"].as_u64().unwrap();
    assert!((8000..=9000).contains(&calls), "{calls}");
    assert_eq!(bench.failing(), GUARDS);
    let replay = bench.run(&format!("replay tapfuzz-out {TARGET}"), &app);
    replay.exits(1).prints("12 of 12 findings reproduced");
}

#[test]
fn a_fault_that_a_further_copy_meets_is_shown_on_the_first() {
    let bench = Bench::new(&[get("/share?parts=4")]);
    let words = format!("fuzz app.har {TARGET} --copies 3 --calls 600 --seed 1 --black-box");
    let ran = bench.run(&words, &on_any_port(&bench, "Divider"));
    ran.exits(1).prints("parts=0");
    let calls = ["app", "app-2", "app-3"].map(|name| {
        let log = fs::read_to_string(bench.path(&format!("tapfuzz-out/{name}.log")));
        log.unwrap().matches("asked\n").count()
    });
    assert!(calls.iter().all(|&count| count > 20), "{calls:?}");
}

#[test]
fn copies_need_ports_and_each_has_to_start() {
    let bench = Bench::new(&[get("/a")]);
    let app = bench.java("Divider");
    let fixed = bench.run("fuzz app.har --target URL --copies 2", &app);
    fixed.fails(&["--copies needs {port}"]);
    let words = format!("fuzz app.har {TARGET} --copies 2");
    bench
        .run(&words, &app)
        .fails(&["the command after -- needs"]);
    let once = ["sh", "-c", r#"mkdir lock && exec "$@""#, "sh"].map(str::to_owned);
    let app = [&once[..], &on_any_port(&bench, "Divider")].concat();
    bench.run(&words, &app).fails(&["exited with code 1"]);
}
