//! The report format of Web Fuzzing Commons. Its test cases are the findings.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tapfuzz_search::Fault;

use super::{Report, category, file_name};
use crate::{Entry, headline};

const SCHEMA_VERSION: &str = "0.12.1";

/// As in `GET:/users/{id}`.
fn endpoint(operation: &str) -> String {
    operation.replacen(' ', ":", 1)
}

pub(super) fn text(report: &Report) -> Option<String> {
    let (entries, progress) = (report.entries, &report.digest.covered);
    let each = |make: &dyn Fn(&Entry) -> Value| entries.iter().map(make).collect::<Value>();
    let file = |entry: &Entry| file_name(entry.script.as_ref().unwrap_or(&entry.file));
    let operations = report.digest.operations.iter().map(|reach| &*reach.name);
    let failing = entries.iter().map(|entry| &*entry.finding.operation);
    let endpoints: BTreeSet<_> = operations.chain(failing).map(endpoint).collect();
    let figures = [
        ("Line Coverage", progress.lines),
        ("Branch Coverage", progress.branches),
        ("Successful Operations", progress.operations),
    ];
    let criteria: Value = (figures.into_iter().filter(|(_, (_, all))| *all > 0))
        .map(|(name, (covered, all))| json!({"name": name, "covered": covered, "total": all}))
        .collect();
    let faults = each(&|Entry { finding, .. }| {
        let (code, id, _) = category(finding);
        json!({
            "operationId": endpoint(&finding.operation),
            "testCaseId": finding.id(),
            "faultCategories": [{"id": id, "code": code, "context": format!("{} {}", finding.id(), headline(finding))}],
        })
    });
    let statuses = each(&|Entry { finding, .. }| {
        let status = match finding.fault {
            Fault::Status(status) => vec![status],
            _ => Vec::new(),
        };
        json!({"endpointId": endpoint(&finding.operation), "testCaseId": finding.id(), "httpStatus": status})
    });
    let cases = each(
        &|entry| json!({"id": entry.finding.id(), "filePath": file(entry), "name": headline(&entry.finding)}),
    );
    let calls: usize = entries.iter().map(|e| e.finding.test.calls.len()).sum();
    let document = json!({
        "schemaVersion": SCHEMA_VERSION,
        "toolName": "tapfuzz",
        "toolVersion": env!("CARGO_PKG_VERSION"),
        "creationTime": format!("{:.0}", jiff::Timestamp::now()),
        "executionTimeInSeconds": report.digest.seconds as u64,
        "faults": {"totalNumber": entries.len(), "foundFaults": faults},
        "problemDetails": {"rest": {
            "outputHttpCalls": calls,
            "evaluatedHttpCalls": report.digest.calls,
            "endpointIds": endpoints,
            "coveredHttpStatus": statuses,
        }},
        "totalTests": entries.len(),
        "testFilePaths": each(&|entry| file(entry).into()),
        "testCases": cases,
        "extra": [{"toolName": "tapfuzz", "criteria": criteria}],
    });
    Some(format!("{document:#}\n"))
}
