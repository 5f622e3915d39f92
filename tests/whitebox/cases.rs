//! Each group of `fixtures/cases` is solved from no file at all, and not with its feature off.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Bench, Ran, fixture_jar, get, is_thorough};
use crate::{QUICK_CALLS, UNCONFIRMED, calls, java, seeds, words};

struct Run {
    bench: Bench,
    ran: Ran,
    log: String,
}

fn fuzz(bench: Bench, group: &str, arguments: &str, config: &str) -> Run {
    bench.write("tapfuzz.toml", &format!("{UNCONFIRMED}\n{config}"));
    let mut app = java(None, fixture_jar("cases", None));
    app.extend(words(&format!(
        "--server.address=127.0.0.1 --server.port={} --spring.profiles.active={group}",
        bench.port
    )));
    let ran = bench.run(&format!("fuzz {arguments} --target URL"), &app);
    let log = fs::read_to_string(bench.path("tapfuzz-out/app.log")).unwrap_or_default();
    Run { bench, ran, log }
}

fn search(group: &str, seed: u32, calls: u32, off: &[&str]) -> Run {
    let config = format!("[agent]\noff = {off:?}\n");
    fuzz(
        Bench::new(&[]),
        group,
        &format!("--calls {calls} --seed {seed}"),
        &config,
    )
}

impl Run {
    fn names(&self, prefix: &str) -> BTreeSet<&str> {
        self.log
            .lines()
            .filter_map(|line| line.strip_prefix(prefix))
            .collect()
    }

    #[track_caller]
    fn left(&self) -> Vec<&str> {
        let (cases, solved) = (self.names("case "), self.names("solved "));
        assert!(!cases.is_empty(), "{}{}", self.ran.stderr, self.log);
        cases.difference(&solved).copied().collect()
    }

    #[track_caller]
    fn solves_all(&self, seed: u32) {
        let left = self.left();
        assert!(
            left.is_empty(),
            "seed {seed} leaves {left:?}\n{}",
            self.ran.stdout
        );
    }

    #[track_caller]
    fn solves_none(&self) {
        assert!(
            self.ran.stdout.contains(" calls in "),
            "{}",
            self.ran.stderr
        );
        assert_eq!(self.names("solved "), BTreeSet::new());
    }
}

/// A quick run checks only this group with its feature off, as each check starts a JVM.
const ALWAYS_CONTRASTED: &str = "strings";

fn needs(group: &str, features: &[&str]) {
    for seed in seeds() {
        // A longer run with one seed begins as the shorter one does.
        let mut run = search(group, seed, QUICK_CALLS, &[]);
        if is_thorough() && !run.left().is_empty() {
            eprintln!("{group} with seed {seed} needs more than {QUICK_CALLS} calls");
            run = search(group, seed, calls(), &[]);
        }
        run.solves_all(seed);
    }
    if is_thorough() || group == ALWAYS_CONTRASTED {
        search(group, 1, calls(), features).solves_none();
    }
}

#[test]
fn strings() {
    needs("strings", &["strings"]);
}

#[test]
fn comparisons() {
    needs("comparisons", &["comparisons"]);
}

#[test]
fn regular_expressions() {
    needs("regex", &["regex"]);
}

#[test]
fn parsing() {
    needs("parsing", &["parsing"]);
}

#[test]
fn tracing_through_changes() {
    needs("tracing", &["strings"]);
}

#[test]
fn checks_together() {
    needs("together", &["strings", "collections"]);
}

#[test]
fn collections() {
    needs("collections", &["collections"]);
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn switches() {
    needs("switches", &["switches"]);
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn reflection() {
    needs("reflection", &["reflection"]);
}

#[test]
fn hidden_inputs() {
    needs("inputs", &["inputs"]);
}

#[test]
fn json_types() {
    needs("json", &["json"]);
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn json_trees() {
    needs("trees", &["json"]);
}

#[test]
fn bean_validation() {
    needs("validation", &["validation"]);
}

#[test]
fn faults_on_either_edge_of_a_computed_range_are_found() {
    let failing = |seed: u32, off: &str| {
        let bench = Bench::new(&[get("/from?a=3&b=5"), get("/upto?a=3&b=5")]);
        bench.write(
            "own.toml",
            &format!("fuzz.off = ['confirmation', 'suite', {off}]"),
        );
        let arguments = format!("app.har --calls {QUICK_CALLS} --seed {seed} --config own.toml");
        fuzz(bench, "edges", &arguments, "").bench.failing()
    };
    for seed in seeds() {
        assert_eq!(failing(seed, ""), ["GET /from", "GET /upto"], "seed {seed}");
    }
    if is_thorough() {
        assert!(failing(1, "'edges'").is_empty());
    }
}

#[test]
fn a_check_is_steered_by_what_another_call_stores() {
    let search = |seed: u32, off: &str| {
        let bench = Bench::new(&[]);
        bench.write("own.toml", &format!("fuzz.off = ['suite', {off}]"));
        let arguments = format!("--calls {QUICK_CALLS} --seed {seed} --config own.toml");
        fuzz(bench, "stored", &arguments, "")
    };
    for seed in seeds() {
        search(seed, "").solves_all(seed);
    }
    if is_thorough() {
        search(1, "'stored'").solves_none();
    }
}

#[test]
fn routes_lead_beyond_a_thin_recording() {
    let thin = |seed: u32, config| {
        let arguments = format!("app.har --calls {} --seed {seed}", calls());
        fuzz(Bench::new(&[get("/bean")]), "routes", &arguments, config)
    };
    for seed in seeds() {
        thin(seed, "").solves_all(seed);
    }
    if is_thorough() {
        thin(1, "[agent]\noff = ['routes', 'inputs']").solves_none();
    }
}

#[test]
fn with_no_file_and_no_routes_the_error_says_what_to_give() {
    let bench = Bench::new(&[]);
    let app = bench.java("Guards 1");
    bench
        .run("fuzz --target URL", &app)
        .fails(&["no routes", "FILE"]);
    bench
        .run("fuzz --target URL", &[])
        .fails(&["FILE", "after --"]);
}

#[test]
fn sleeps_are_capped_spinning_is_stopped_and_jobs_do_not_run() {
    let only = |kept: &str| {
        let all = "sleep pool endless stream sleepers later handed polled ticks".split(' ');
        let others = all.filter(|name| !kept.split(' ').any(|one| one == *name));
        let options: Vec<_> = others.map(|name| format!("--exclude /{name}")).collect();
        options.join(" ")
    };
    let config = "call_timeout = '5s'\n";
    let run = fuzz(
        Bench::new(&[]),
        "restraint",
        "--calls 1500 --seed 1",
        config,
    );
    run.solves_all(1);
    assert!(run.ran.stderr.contains("scheduled jobs are switched off"));
    assert!(!run.log.contains("a job ran"));
    run.ran
        .prints("hang GET /endless")
        .prints("hang GET /stream");
    assert_eq!(run.log.matches("case endless").count(), 1, "a restart");
    if !is_thorough() {
        return;
    }

    let config = format!("{config}[agent]\noff = ['runaway', 'scheduling']");
    let run = fuzz(
        Bench::new(&[]),
        "restraint",
        &format!("--calls 60 --seed 1 {}", only("pool sleepers")),
        &config,
    );
    run.solves_none();
    assert!(run.log.contains("a job ran"));

    let config = "call_timeout = '1s'\n[agent]\noff = ['sleep']";
    let arguments = format!("--calls 1 {}", only("sleep"));
    let run = fuzz(Bench::new(&[]), "restraint", &arguments, config);
    run.ran.prints("hang GET /sleep");
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn an_exit_and_a_full_heap_are_findings_with_their_frames() {
    let run = fuzz(Bench::new(&[]), "ending", "--calls 60 --seed 1", "");
    run.ran.exits(1).prints("60 calls in");
    let findings = run.bench.findings().into_iter().map(|(_, finding)| {
        let exception = &finding["exception"];
        let frame = exception["frame"].as_str().unwrap_or_default();
        format!(
            "{} {} {}",
            finding["fault"],
            exception["class"],
            frame.split('(').next().unwrap()
        )
    });
    let crashes: BTreeSet<_> = findings.filter(|line| line.contains("crash")).collect();
    let expected = [
        r#""crash" "System.exit" org.cases.EndingCases.exit"#,
        r#""crash" "java.lang.OutOfMemoryError" org.cases.EndingCases.hoard"#,
    ];
    assert_eq!(crashes, expected.map(str::to_owned).into());
}
