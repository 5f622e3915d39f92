//! What `fuzz` prints before it searches, and when it is done.

use std::fmt::Write;
use std::time::Duration;

use tapfuzz_infer::Api;
use tapfuzz_report::{Entry, Store, headline};
use tapfuzz_search::execution::Scope;
use tapfuzz_search::{Rules, Stop, Summary};
use tapfuzz_traffic::printable;

use crate::display;

/// How many operations that never succeeded are listed.
const LISTED: usize = 10;

/// It shows one whole URL, so that a wrong base path is seen at once.
pub fn opening(api: &Api, rules: &Rules, target: &Scope, is_white_box: bool, seed: u64) -> String {
    let kind = if is_white_box {
        "white-box"
    } else {
        "black-box"
    };
    let operations = || {
        api.operations
            .iter()
            .filter(|operation| operation.origin.is_none())
    };
    let mut text = format!(
        "fuzzing {kind} with seed {seed}, operations: {}",
        operations().count()
    );
    if let Some(first) = operations().next() {
        let origin = target.url().origin().ascii_serialization();
        let path = target.resolve(&first.template(|_| false), None);
        let path = path.path().replace("%7B", "{").replace("%7D", "}");
        let _ = write!(
            text,
            ", such as {} {origin}{path}",
            printable(&first.method)
        );
    }
    for (operation, reason) in rules.left_out(api) {
        let name = printable(&api.operations[operation].to_string());
        let _ = write!(text, "\nleft out: {name} ({reason})");
    }
    text
}

/// What to do about credentials if every call was refused.
pub fn credentials_hint(api: &Api) -> String {
    let mut declared = api
        .operations
        .iter()
        .filter_map(|operation| operation.declared.as_ref());
    match declared.find_map(|endpoint| endpoint.credentials()) {
        Some(wanted) => format!(
            "that --header or --auth gives what the schema asks for: {}",
            printable(&wanted)
        ),
        None => "that the credentials hold; --header or --auth can give others".into(),
    }
}

pub fn results(
    summary: &Summary,
    store: &Store,
    tests: Option<String>,
    elapsed: Duration,
) -> String {
    let mut text = findings(store.entries());
    if !summary.refused.is_empty() {
        let _ = writeln!(
            text,
            "operations that never succeeded: {}",
            summary.refused.len()
        );
        for (operation, status) in summary.refused.iter().take(LISTED) {
            let last = status.map_or("never sent, or never answered".into(), |status| {
                format!("last status {status}")
            });
            let _ = writeln!(text, "    {} ({last})", printable(operation));
        }
    }
    let progress = &summary.progress;
    for (reason, count) in &progress.withheld {
        let _ = writeln!(text, "{count} calls were not sent, as {reason}");
    }
    let withheld: u64 = progress.withheld.values().sum();
    let (calls, seconds) = (progress.calls - withheld, elapsed.as_secs_f64());
    let interrupted = if matches!(summary.stop, Stop::Interrupted) {
        ", interrupted"
    } else {
        ""
    };
    let _ = writeln!(
        text,
        "{calls} calls in {seconds:.1} s ({:.0} a second){interrupted}",
        calls as f64 / seconds
    );
    let _ = writeln!(text, "covered: {}", display::coverage(progress));
    let _ = writeln!(text, "report: {}", store.page().display());
    text.extend(tests.map(|line| format!("tests: {line}\n")));
    text + &count(store.entries(), store.has_baseline())
}

pub fn findings(entries: &[Entry]) -> String {
    let mut text = String::new();
    let (known, new): (Vec<_>, Vec<_>) = entries.iter().partition(|e| e.is_known);
    for entry in &known {
        let _ = writeln!(text, "{}  [{}]", headline(&entry.finding), entry.tags());
    }
    text.extend(known.first().map(|_| '\n'));
    for entry in &new {
        let _ = writeln!(text, "{}  [{}]", headline(&entry.finding), entry.tags());
        for line in entry.describe() {
            let _ = writeln!(text, "    {line}");
        }
        let _ = writeln!(text, "    saved as {}\n", entry.file.display());
    }
    text
}

/// The last line.
pub fn count(entries: &[Entry], has_baseline: bool) -> String {
    let count = |is_one: fn(&&Entry) -> bool| entries.iter().filter(is_one).count();
    let mut counts = vec![
        (count(|entry| entry.is_flaky() && !entry.is_known), "flaky"),
        (count(|entry| entry.is_known), "in the baseline"),
    ];
    counts.retain(|(count, _)| *count > 0);
    counts.extend(has_baseline.then(|| (count(|entry| entry.is_failure), "new")));
    let counts = counts
        .iter()
        .map(|(count, word)| format!(", {count} {word}"));
    let counts: String = counts.collect();
    match entries.len() {
        0 => "no findings\n".into(),
        1 => format!("1 finding{counts}; `tapfuzz replay` runs it again\n"),
        all => format!("{all} findings{counts}; `tapfuzz replay` runs them again\n"),
    }
}
