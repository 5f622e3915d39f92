//! Findings in words.

use std::collections::BTreeSet;

use tapfuzz_infer::{Call, Part};
use tapfuzz_search::{Difference, Fault, Finding, Standing};
use tapfuzz_traffic::{Place, Step, Value, printable};

use crate::Entry;

const WIDTH: usize = 300;
const VALUE_WIDTH: usize = 80;
/// A longer command is left to the finding's script.
const COMMAND_WIDTH: usize = 1500;
/// How many items of a list are named.
const LISTED: usize = 5;

fn cut(text: &str, width: usize) -> String {
    let mut shown = printable(text);
    if let Some((end, _)) = shown.char_indices().nth(width) {
        shown.replace_range(end.., "…");
    }
    shown
}

fn line(text: &str) -> String {
    cut(text, WIDTH)
}

fn simple(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

fn some_of<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    match items.split_at_checked(LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// The headline without the source line, which changes as the code does.
pub(crate) fn label(finding: &Finding) -> String {
    let class = finding.exception.as_ref().map(|e| simple(&e.class));
    let kind = finding.proof.as_ref().map(|proof| &*proof.kind);
    let class = class.or(kind).filter(|word| !word.is_empty());
    let class = class.map(|class| format!(": {class}")).unwrap_or_default();
    line(&format!("{} {}{class}", finding.fault, finding.operation))
}

/// One line, as in `500 POST /orders: ArithmeticException at Coupons.java:42`.
pub fn headline(finding: &Finding) -> String {
    match finding.frame().and_then(|frame| frame.rsplit_once('(')) {
        Some((_, place)) => format!(
            "{} at {}",
            label(finding),
            line(place.trim_end_matches(')'))
        ),
        None => label(finding),
    }
}

fn spell(value: Option<&Value>) -> String {
    match value {
        None => "nothing".into(),
        Some(Value::Link(link)) => format!("{} of an earlier reply", line(&link.place.to_string())),
        Some(Value::Bytes(bytes)) => {
            cut(&format!("the bytes {}", bytes.escape_ascii()), VALUE_WIDTH)
        }
        Some(value @ Value::String(text)) if text.chars().count() > VALUE_WIDTH => {
            let start = cut(&value.to_json(), VALUE_WIDTH / 2);
            format!("{start} ({} characters)", text.chars().count())
        }
        Some(value) => cut(&value.to_json(), VALUE_WIDTH),
    }
}

/// A path segment goes by its name in the template, if it has one.
fn place_name(finding: &Finding, place: &Place) -> String {
    let template = finding.operation.split(' ').nth(1).unwrap_or_default();
    let segment = Part::segment_index(place).and_then(|i| template.split('/').nth(i + 1));
    match segment.filter(|segment| segment.contains('{')) {
        Some(name) => line(&format!("path {name}")),
        None => line(&place.to_string()),
    }
}

fn route(call: &Call) -> String {
    let segment = |value: &Value| match value {
        Value::Link(link) if matches!(link.place.name(), "location" | "body") => "/{id}".into(),
        Value::Link(link) => format!("/{{{}}}", link.place.name()),
        _ => format!("/{}", cut(value.text().unwrap_or_default(), 24)),
    };
    let path: String = call.segments().iter().map(segment).collect();
    let method = call.part(Part::Body).and_then(|body| body.field("method"));
    let method = method.and_then(Value::text).map(|name| format!(" {name}"));
    format!(
        "{} {path}{}{}",
        call.method,
        call.suffix,
        method.unwrap_or_default()
    )
}

/// What came of the failing call.
fn outcome(finding: &Finding) -> Vec<String> {
    if let Some(proof) = &finding.proof {
        let frame = proof.frame.iter().map(|frame| format!("at {frame}"));
        return proof.words.iter().cloned().chain(frame).collect();
    }
    match (&finding.exception, finding.fault) {
        (Some(exception), _) => {
            let message = exception.message.as_ref().map(|text| format!(": {text}"));
            let thrown = format!("{}{}", exception.class, message.unwrap_or_default());
            let frame = exception.frame.iter().map(|frame| format!("at {frame}"));
            std::iter::once(thrown).chain(frame).collect()
        }
        (None, Fault::Crash) => vec![format!("the app {}", finding.detail)],
        (None, Fault::Hang) => vec!["no reply came in time".into()],
        (None, fault) => vec![format!("{fault} {}", finding.detail.trim())],
    }
}

/// A segment of the failing call's path that names what an earlier call of a valid test makes.
fn unmade(finding: &Finding) -> Option<String> {
    let (call, earlier) = finding.test.calls.split_last()?;
    let is_loose = |segment: &Value| match segment {
        Value::Link(link) => earlier.iter().all(|call| call.id != link.call),
        Value::String(name) => {
            finding.unique.contains(name)
                && !earlier
                    .iter()
                    .any(|call| call.input.to_json().contains(name))
        }
        _ => false,
    };
    let index = call.segments().iter().position(is_loose)?;
    Some(place_name(finding, &Part::segment(index)))
}

fn changes(finding: &Finding) -> Vec<String> {
    let Some(differences) = finding.differences() else {
        return vec!["unknown, as no call like it had succeeded".into()];
    };
    let tell = |place: String, Difference { sent, valid, .. }: &Difference| {
        let (sent, valid) = (spell(sent.as_ref()), spell(valid.as_ref()));
        format!("{place} is {sent}, where a valid request has {valid}")
    };
    let own = differences
        .iter()
        .map(|one| tell(place_name(finding, &one.place), one));
    let earlier = finding.earlier_differences().into_iter();
    let earlier =
        earlier.map(|(call, one)| tell(format!("{} of {}", one.place, route(call)), &one));
    let mut lines: Vec<_> = own.chain(earlier).collect();
    let count = lines.len();
    lines.truncate(LISTED);
    let is_explained =
        finding.third_party.is_some() || finding.proof.is_some() || !set_up(finding).is_empty();
    match count {
        0 if is_explained => {}
        0 => lines.push(match unmade(finding) {
            Some(name) => format!("{name} names a thing that no earlier call has made"),
            None => "none; such a request has succeeded, so the app's state is the cause".into(),
        }),
        1..=LISTED => {}
        count => lines.push(format!("and {} more", count - LISTED)),
    }
    lines
}

fn set_up(finding: &Finding) -> Vec<String> {
    let rows = finding
        .test
        .calls
        .iter()
        .filter_map(|call| call.part(Part::Rows));
    let mut tables = BTreeSet::new();
    let mut lines = Vec::new();
    for rows in rows {
        rows.walk(&mut |place, value| {
            if let [Step::Index(_)] = place.0[..] {
                tables.extend(value.field("table").and_then(Value::text));
                lines.push(value.to_json());
            }
        });
    }
    lines.truncate(LISTED);
    if !lines.is_empty() {
        let tables = some_of(tables);
        let need = format!(
            "rows put in the database ({tables}); the API may be unable to make that state"
        );
        lines.insert(0, need);
    }
    lines
}

fn elsewhere(finding: &Finding) -> Vec<String> {
    let mut operations: BTreeSet<_> = finding.operations().collect();
    operations.remove(&*finding.operation);
    let own = finding.exception.as_ref().map(|e| &*e.class);
    let classes = finding.also.iter().filter_map(|seen| seen.class.as_deref());
    let classes: BTreeSet<_> = classes
        .filter(|c| own.is_some_and(|own| own != *c))
        .map(simple)
        .collect();
    let lists = [("in", operations), ("as", classes)].into_iter();
    let lists = lists.filter(|(_, list)| !list.is_empty());
    lists
        .map(|(word, list)| format!("{word} {}", some_of(list)))
        .collect()
}

impl Entry {
    /// As in `1a2b3c4d, flaky`.
    pub fn tags(&self) -> String {
        let standing = match self.finding.standing {
            Standing::Confirmed => "confirmed",
            Standing::NeedsHistory => "confirmed, needs the run's earlier writes",
            Standing::Flaky => "flaky",
            Standing::Unconfirmed => "not run again",
        };
        let known = if self.is_known {
            ", in the baseline"
        } else {
            ""
        };
        format!("{}, {standing}{known}", self.finding.id())
    }

    /// What goes under the headline: groups of lines, each with a word that names it.
    pub(crate) fn facts(&self) -> Vec<(&'static str, Vec<String>)> {
        let finding = &self.finding;
        let mut earlier: Vec<_> = finding.test.calls[..finding.failing()]
            .iter()
            .map(route)
            .collect();
        if finding.proof.is_some() {
            earlier.dedup();
        }
        let grounds = finding
            .proof
            .as_ref()
            .and_then(|proof| proof.grounds.clone());
        let after =
            Some(some_of(earlier.iter().map(|route| &**route))).filter(|list| !list.is_empty());
        let mut facts = vec![
            ("change", changes(finding)),
            ("after", Vec::from_iter(after)),
            ("reply", Vec::from_iter(finding.third_party.clone())),
            ("needs", set_up(finding)),
            ("result", outcome(finding)),
            ("though", Vec::from_iter(grounds)),
            ("also", elsewhere(finding)),
        ];
        for (_, lines) in &mut facts {
            lines.iter_mut().for_each(|text| *text = line(text));
        }
        let command = self.command.clone().filter(|c| c.len() <= COMMAND_WIDTH);
        let is_enough = finding.test.calls.len() == 1
            && command.as_ref().is_some_and(|c| !c.contains("\"$TAPFUZZ_"));
        let path =
            |path: &std::path::Path| crate::shell::quote(path.as_os_str().as_encoded_bytes());
        let rerun = match &self.script {
            Some(_) if finding.standing == Standing::NeedsHistory => None,
            Some(_) if is_enough => Some(None),
            Some(script) => Some(Some(format!("sh {}", path(script)))),
            None => None,
        };
        let replay = || Some(format!("tapfuzz replay {} --target …", path(&self.file)));
        facts.push(("request", Vec::from_iter(command)));
        facts.push(("rerun", Vec::from_iter(rerun.unwrap_or_else(replay))));
        facts.retain(|(_, lines)| !lines.is_empty());
        facts
    }

    /// The lines that go under the headline.
    pub fn describe(&self) -> Vec<String> {
        let group = |(word, lines): (&'static str, Vec<String>)| {
            let words = std::iter::once(word).chain(std::iter::repeat(""));
            words
                .zip(lines)
                .map(|(word, line)| format!("{word:<8} {line}"))
        };
        self.facts().into_iter().flat_map(group).collect()
    }
}
