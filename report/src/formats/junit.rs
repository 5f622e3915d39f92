//! JUnit XML: a test case for each finding, and one for each operation that has none.

use std::collections::HashSet;
use std::fmt::Write;

use super::{Report, category, escape};
use crate::headline;

pub(super) fn text(report: &Report) -> Option<String> {
    let (mut cases, mut tests, mut failures, mut skipped) = (String::new(), 0, 0, 0);
    let mut add = |operation: &str, name: &str, content: &str| {
        let (class, name) = (escape(operation), escape(name));
        let _ = writeln!(
            cases,
            r#"    <testcase classname="{class}" name="{name}" time="0">{content}</testcase>"#
        );
        tests += 1;
    };
    for entry in report.entries {
        let finding = &entry.finding;
        let lines: Vec<_> = entry.describe().iter().map(|line| escape(line)).collect();
        let (title, lines) = (escape(&headline(finding)), lines.join("\n"));
        let content = if entry.is_failure {
            failures += 1;
            let kind = category(finding).1;
            format!(r#"<failure type="{kind}" message="{title}">{lines}</failure>"#)
        } else {
            skipped += 1;
            format!(
                r#"<skipped message="{title} [{}]"/>"#,
                escape(&entry.tags())
            )
        };
        add(
            &finding.operation,
            &format!("{} {}", finding.fault, finding.id()),
            &content,
        );
    }
    let mut listed: HashSet<_> = report
        .entries
        .iter()
        .flat_map(|e| e.finding.operations())
        .collect();
    for reach in &report.digest.operations {
        if listed.insert(&reach.name) {
            skipped += usize::from(!reach.succeeded);
            let content = if reach.succeeded {
                ""
            } else {
                r#"<skipped message="it never succeeded"/>"#
            };
            add(&reach.name, "no findings", content);
        }
    }
    let time = report.digest.seconds;
    Some(format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="tapfuzz" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}" time="{time:.3}">
{cases}  </testsuite>
</testsuites>
"#
    ))
}
