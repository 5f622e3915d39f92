//! Line and branch coverage as an LCOV tracefile. A count is 1 for any number of runs.

use std::collections::BTreeMap;
use std::fmt::Write;

use tapfuzz_traffic::printable;

use super::Report;

pub(super) fn text(report: &Report) -> Option<String> {
    let mut files: BTreeMap<_, BTreeMap<u32, (bool, Vec<bool>)>> = BTreeMap::new();
    for (class, lines) in &report.digest.code {
        let file = files.entry(report.sources.of_class(class)).or_default();
        for (number, line) in lines {
            let (is_covered, branches) = file.entry(*number).or_default();
            *is_covered |= line.is_covered;
            branches.extend(&line.branches);
        }
    }
    // Generated classes have no source, and genhtml stops at a file that is missing.
    if files.keys().any(Result::is_ok) {
        files.retain(|path, _| path.is_ok());
    }
    let mut text = String::new();
    for (Ok(path) | Err(path), lines) in &files {
        let _ = writeln!(text, "TN:\nSF:{}", printable(path));
        let (mut found, mut taken, mut hit) = (0, 0, 0);
        for (number, (is_covered, branches)) in lines {
            for (index, is_taken) in branches.iter().enumerate() {
                let count = match (is_covered, is_taken) {
                    (false, _) => "-",
                    (true, false) => "0",
                    (true, true) => "1",
                };
                let _ = writeln!(text, "BRDA:{number},0,{index},{count}");
                found += 1;
                taken += usize::from(*is_taken);
            }
        }
        let _ = writeln!(text, "BRF:{found}\nBRH:{taken}");
        for (number, (is_covered, _)) in lines {
            let _ = writeln!(text, "DA:{number},{}", u8::from(*is_covered));
            hit += usize::from(*is_covered);
        }
        let _ = writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len());
    }
    Some(text).filter(|text| !text.is_empty())
}
