//! The files that tell people and other tools what a run came to.

mod category;
mod html;
mod junit;
mod lcov;
mod sarif;
mod wfc;

use tapfuzz_traffic::printable;

use self::category::category;
use crate::Entry;
use crate::digest::Digest;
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
    pub digest: &'a Digest,
    pub entries: &'a [Entry],
    pub has_baseline: bool,
    pub sources: Sources,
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
