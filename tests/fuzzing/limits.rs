//! Input past each default limit is refused within a cap on memory.

use std::io::{Read, Write};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::{Bench, Ran, get};

const MIB: usize = 1 << 20;

/// `tapfuzz infer` with 1 GiB for its data. It has to name the limit.
#[track_caller]
fn refuses(file: &str, content: impl Read, limit: &str) {
    let bench = Bench::new(&[]);
    let mut written = std::fs::File::create(bench.path(file)).unwrap();
    std::io::copy(&mut { content }, &mut written).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -d 1048576 && exec "$0" infer "$1""#]);
    shell.args([env!("CARGO_BIN_EXE_tapfuzz"), file]);
    let run = Ran::from(shell.current_dir(bench.dir.path()).output().unwrap());
    assert!(run.stderr.contains(limit), "{}", run.stderr);
    assert!(matches!(run.code, Some(0 | 2)), "{}", run.stderr);
}

/// A gzip stream of `start` and then 4 GiB of one letter.
fn bomb(start: &str) -> Vec<u8> {
    let member = |bytes: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    [member(start.as_bytes()), member(&[b'a'; MIB]).repeat(4096)].concat()
}

#[test]
fn deep_nesting_is_refused() {
    let deep = format!(r#"{{"openapi":"3.0.0","paths":{}"#, "[".repeat(8 * MIB));
    refuses("deep.json", deep.as_bytes(), "limits.nesting");
}

#[test]
fn a_large_schema_is_refused() {
    let padding = std::io::repeat(b' ').take(65 * MIB as u64);
    refuses(
        "large.yaml",
        "openapi: 3.0.0\n".as_bytes().chain(padding),
        "limits.schema",
    );
}

#[test]
#[ignore = "slow; make test-thorough runs it"]
fn a_large_entry_is_refused() {
    let recording = bomb(r#"{"log":{"entries":[{"comment":""#);
    refuses("large.har.gz", &*recording, "limits.har_entry");
}

#[test]
fn a_body_that_unpacks_without_end_is_refused() {
    let mut entry = get("/a");
    entry["response"]["headers"] = json!([{"name": "Content-Encoding", "value": "gzip"}]);
    entry["response"]["content"] = json!({"encoding": "base64", "text": STANDARD.encode(bomb(""))});
    let recording = json!({"log": {"entries": [entry]}}).to_string();
    refuses("bomb.har", recording.as_bytes(), "limits.decompressed_body");
}
