//! Schemas in and out, held against validators that `scripts/validators` installs.

mod exporting;
mod fuzzing;
mod reading;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::Bench;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files of a folder of real exports and schemas, which lies outside the repository.
fn shared(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(ROOT).join("../shared/data").join(folder);
    let Ok(entries) = fs::read_dir(&folder) else {
        eprintln!("skipped: there is no {}", folder.display());
        return Vec::new();
    };
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end != "tsv"));
    files.sort();
    files
}

struct Verdict {
    checked: usize,
    flaws: Vec<String>,
}

/// See `judge.py` for the jobs.
fn judge(bench: &Bench, jobs: &[Value]) -> Vec<Verdict> {
    let tools = Path::new(ROOT).join("target/tools/validators");
    assert!(
        tools.exists(),
        "the validators are missing; run scripts/setup"
    );
    bench.write("jobs.json", &Value::from(jobs).to_string());
    let output = Command::new("python3")
        .arg(Path::new(ROOT).join("tests/fuzzing/schemas/judge.py"))
        .current_dir(bench.dir.path())
        .env("PYTHONPATH", &tools)
        .env("NODE_PATH", tools.join("node_modules"))
        .stdin(File::open(bench.path("jobs.json")).unwrap())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let verdicts: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let each = verdicts.into_iter().map(|mut verdict| Verdict {
        checked: verdict["checked"].as_u64().unwrap() as usize,
        flaws: serde_json::from_value(verdict["flaws"].take()).unwrap(),
    });
    each.collect()
}

impl Verdict {
    /// It checked at least this many exchanges or calls, and all were right.
    #[track_caller]
    fn passes(&self, count: usize, job: &Value) {
        let name = &job["document"];
        assert!(self.flaws.is_empty(), "{name}: {:#?}", self.flaws);
        assert!(
            self.checked >= count,
            "{name}: {} of {count} were checked",
            self.checked
        );
    }
}
