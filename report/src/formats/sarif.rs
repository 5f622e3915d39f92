//! SARIF 2.1.0, which code hosts show beside the source.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::{Value, json};
use tapfuzz_traffic::RESERVED;

use super::{Report, category};
use crate::{Entry, headline};

const PATH: &AsciiSet = &RESERVED.remove(b'/');

fn result(report: &Report, entry: &Entry) -> Value {
    let finding = &entry.finding;
    // A result with no place is not shown, so one that has no frame points to its own file.
    let place = finding
        .frame()
        .and_then(|frame| report.sources.of_frame(frame));
    let here = std::env::current_dir().unwrap_or_default();
    let own = entry.file.strip_prefix(here).unwrap_or(&entry.file);
    let (path, line) = place.unwrap_or((own.display().to_string(), 1));
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let message = format!("{}\n{}", headline(finding), entry.describe().join("\n"));
    // In a message, square brackets make links and curly ones make placeholders.
    let message = message
        .replace('[', r"\[")
        .replace(']', r"\]")
        .replace('{', "{{")
        .replace('}', "}}");
    let mut result = json!({
        "ruleId": category(finding).1,
        "level": if entry.is_flaky() { "warning" } else { "error" },
        "message": {"text": message},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&path, PATH))},
            "region": {"startLine": line},
        }}],
        "partialFingerprints": {"tapfuzzId/v1": finding.id()},
    });
    if report.has_baseline {
        result["baselineState"] = if entry.is_known { "unchanged" } else { "new" }.into();
    }
    result
}

pub(super) fn text(report: &Report) -> Option<String> {
    let categories = report.entries.iter().map(|entry| category(&entry.finding));
    let rules: BTreeMap<_, _> = categories.map(|(_, id, words)| (id, words)).collect();
    let rules: Value = (rules.into_iter())
        .map(|(id, words)| json!({"id": id, "shortDescription": {"text": words}}))
        .collect();
    let results: Value = report
        .entries
        .iter()
        .map(|entry| result(report, entry))
        .collect();
    let driver = json!({"name": "tapfuzz", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    });
    Some(format!("{document:#}\n"))
}
