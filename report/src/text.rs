//! Findings in words, for a terminal.

use tapfuzz_infer::{Part, is_routine_header};
use tapfuzz_search::execution::{Scope, request};
use tapfuzz_search::{Fault, Finding};
use tapfuzz_traffic::printable;

const WIDTH: usize = 300;

fn line(text: &str) -> String {
    let mut shown = printable(text);
    if let Some((end, _)) = shown.char_indices().nth(WIDTH) {
        shown.replace_range(end.., "…");
    }
    shown
}

/// One line, as in `500 POST /orders: ArithmeticException at Coupons.java:42`.
pub fn headline(finding: &Finding) -> String {
    let cause = finding.exception.as_ref().map(|exception| {
        let class = exception.class.rsplit('.').next().unwrap_or_default();
        match exception
            .frame
            .as_ref()
            .and_then(|frame| frame.rsplit_once('('))
        {
            Some((_, place)) => format!(": {class} at {}", place.trim_end_matches(')')),
            None => format!(": {class}"),
        }
    });
    line(&format!(
        "{} {}{}",
        finding.fault,
        finding.operation,
        cause.unwrap_or_default()
    ))
}

/// The lines that go under the headline: the failing request, and what came of it.
pub fn describe(finding: &Finding, target: &Scope) -> Vec<String> {
    let mut lines = Vec::new();
    if let Ok(request) = request(target, &finding.sent) {
        let after = match finding.test.calls.len() {
            0 | 1 => String::new(),
            2 => "  (after 1 other call)".into(),
            count => format!("  (after {} other calls)", count - 1),
        };
        lines.push(line(&format!("{} {}", request.method, request.url)) + &after);
        let own_headers = request
            .headers
            .iter()
            .filter(|(name, _)| !is_routine_header(name));
        lines.extend(own_headers.map(|(name, value)| line(&format!("{name}: {value}"))));
        if finding.sent.part(Part::Body).is_some() {
            lines.push(line(&String::from_utf8_lossy(&request.body.bytes)));
        }
    }
    match (&finding.exception, finding.fault) {
        (Some(exception), _) => {
            let message = exception
                .message
                .as_ref()
                .map(|message| format!(": {message}"));
            lines.push(line(&format!(
                "-> {}{}",
                exception.class,
                message.unwrap_or_default()
            )));
            lines.extend(
                exception
                    .frame
                    .iter()
                    .map(|frame| line(&format!("   at {frame}"))),
            );
        }
        (None, Fault::Crash) => lines.push(line(&format!("-> the app {}", finding.detail))),
        (None, Fault::Hang) => lines.push("-> no reply came in time".into()),
        (None, fault) => lines.push(line(&format!("-> {fault} {}", finding.detail.trim()))),
    }
    lines
}
