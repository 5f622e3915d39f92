//! The files that tell people and other tools what a run came to.

mod html;
mod junit;
mod lcov;
mod sarif;
mod wfc;

use std::time::Duration;

use tapfuzz_infer::Api;
use tapfuzz_search::{Fault, Progress, Summary};
use tapfuzz_traffic::printable;

use crate::Entry;
use crate::entry::Scribe;
use crate::sources::Sources;

type Format = fn(&Report) -> Option<String>;

/// Each file's name, and what makes its text if the run has any for it.
pub(crate) const FILES: [(&str, Format); 5] = [
    ("report.html", html::text),
    ("report.json", wfc::text),
    ("report.sarif", sarif::text),
    ("junit.xml", junit::text),
    ("coverage.lcov", lcov::text),
];

pub(crate) struct Report<'a> {
    pub api: &'a Api,
    pub summary: &'a Summary,
    pub entries: &'a [Entry],
    pub scribe: &'a Scribe,
    /// The figures at each time that they changed.
    pub timeline: &'a [(Duration, Progress)],
    pub elapsed: Duration,
    pub sources: Sources,
}

/// The code and id of a fault in Web Fuzzing Commons, whose codes from 900 are each tool's own, and
/// what it is in words.
fn category(fault: Fault) -> (u16, &'static str, &'static str) {
    match fault {
        Fault::Status(500) => (100, "HTTP_STATUS_500", "The app answers with status 500"),
        Fault::Status(501) => (
            205,
            "SCHEMA_STATUS_NO_501_IF_IMPLEMENTED",
            "An operation is not implemented",
        ),
        Fault::Status(_) => (
            121,
            "HTTP_OTHER_STATUS_5XX",
            "The app answers with a server error",
        ),
        Fault::Hang => (
            312,
            "SECURITY_CALL_TIMEOUT",
            "The app does not answer in time",
        ),
        Fault::Internal => (
            900,
            "TAPFUZZ_INTERNAL_ERROR",
            "A reply reports an internal error",
        ),
        Fault::Dropped => (
            901,
            "TAPFUZZ_DROPPED_CONNECTION",
            "An exception closes the connection",
        ),
        Fault::Crash => (902, "TAPFUZZ_CRASH", "The app ends"),
    }
}

/// One line of text, for an element or an attribute of HTML or XML.
fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    quick_xml::escape::escape(text).into()
}

fn file_name(path: &std::path::Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{}/{name}", crate::FINDINGS)
}
