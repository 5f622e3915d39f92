//! One page with no script, which needs nothing but itself.

use std::collections::HashSet;
use std::fmt::Write;

use super::{Report, category, escape, file_name};
use crate::digest::{Figures, Usage};
use crate::{Entry, headline};

/// How many branches, and how many parameters of one operation, are listed.
const MISSES: usize = 30;
const PARAMETERS: usize = 40;
/// With more findings than this, they start folded.
const UNFOLDED: usize = 12;

type Figure = fn(&Figures) -> (usize, usize);
const FIGURES: [(&str, Figure); 3] = [
    ("lines", |progress| progress.lines),
    ("branches", |progress| progress.branches),
    ("operations", |progress| progress.operations),
];

pub(super) fn text(report: &Report) -> Option<String> {
    let progress = &report.digest.covered;
    let mut tiles = vec![
        (report.entries.len().to_string(), "findings"),
        (report.digest.calls.to_string(), "calls"),
        (format!("{:.0} s", report.digest.seconds), "time"),
    ];
    for (name, figure) in FIGURES {
        let (covered, all) = figure(progress);
        tiles.extend((all > 0).then(|| (format!("{covered}/{all}"), name)));
    }
    let tiles = joined(&tiles, |(figure, name)| {
        format!("<li><b>{figure}</b>{name}</li>")
    });
    let mut entries: Vec<_> = report.entries.iter().collect();
    entries.sort_by_key(|entry| (entry.is_known, entry.is_flaky()));
    let findings = match entries.is_empty() {
        true => "<p>None.</p>".into(),
        false => joined(&entries, |entry| finding(entry, entries.len() <= UNFOLDED)),
    };
    let mut reaches: Vec<_> = report.digest.operations.iter().collect();
    reaches.sort_by_key(|reach| reach.succeeded);
    let operations = joined(&reaches, |reach| operation(reach));
    let target = escape(&report.digest.origin);
    let (style, chart, misses) = (include_str!("report.css"), chart(report), misses(report));
    Some(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tapfuzz: {target}</title>
<style>{style}</style>
<h1>tapfuzz <span>{target}</span></h1>
<ul class="tiles">{tiles}</ul>
<h2>Findings</h2>
{findings}
<h2>Coverage over time</h2>
{chart}
<h2>Operations</h2>
<table><tr><th>Operation</th><th>Statuses</th><th>Parameters</th></tr>
{operations}</table>
{misses}
</html>
"#
    ))
}

fn joined<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join("\n")
}

fn finding(entry: &Entry, is_unfolded: bool) -> String {
    let facts = joined(entry.facts(), |(word, lines)| {
        let lines = joined(lines, |line| escape(&line));
        format!(r#"<dt>{word}</dt><dd class="{word}">{lines}</dd>"#)
    });
    let is_quiet = entry.is_known || entry.is_flaky();
    let (code, _, words) = category(&entry.finding);
    format!(
        r#"<details id="{id}" class="finding{quiet}"{open}><summary><b>{title}</b> <small>{tags}</small></summary>
<dl>{facts}<dt>kind</dt><dd>{words} (F{code})</dd><dt>file</dt><dd><a href="{file}">{file}</a></dd></dl></details>"#,
        id = escape(entry.finding.id()),
        quiet = if is_quiet { " quiet" } else { "" },
        open = if is_unfolded && !is_quiet {
            " open"
        } else {
            ""
        },
        title = escape(&headline(&entry.finding)),
        tags = escape(&entry.tags()),
        file = escape(&file_name(&entry.file)),
    )
}

/// Each figure is a share of its last total, since the totals grow as classes are loaded.
fn chart(report: &Report) -> String {
    let seconds = report.digest.seconds.max(0.001);
    let x = |time: f64| 50.0 + 730.0 * (time / seconds).min(1.0);
    let y = |share: f64| 210.0 - 200.0 * share;
    let mut svg = String::new();
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let (left, level, time) = (x(share * seconds), y(share), share * seconds);
        let (percent, digits) = (share * 100.0, usize::from(seconds < 20.0));
        let _ = write!(
            svg,
            r#"<path class="grid" d="M50 {level}H780"/><text x="42" y="{level}" dy="4" text-anchor="end">{percent}%</text><text x="{left:.1}" y="230" text-anchor="middle">{time:.digits$} s</text>"#
        );
    }
    let mut legend = String::new();
    for (name, figure) in FIGURES {
        let (_, all) = figure(&report.digest.covered);
        if all > 0 {
            let steps = joined(&report.digest.timeline, |(time, progress)| {
                let share = figure(progress).0 as f64 / all as f64;
                format!("H{:.1}V{:.1}", x(*time), y(share))
            });
            let _ = write!(svg, r#"<path class="{name}" d="M50 210{steps}H780"/>"#);
            let _ = write!(legend, r#"<span class="{name}">{name}</span>"#);
        }
    }
    format!(
        r#"<svg viewBox="0 0 810 240" role="img" aria-label="Coverage over time">{svg}</svg><p class="legend">{legend}</p>"#
    )
}

fn operation(reach: &Usage) -> String {
    let statuses = joined(&reach.statuses, |(status, count)| {
        format!(
            r#"<span class="status s{}">{status} <small>×{count}</small></span>"#,
            status / 100
        )
    });
    let parameters = &reach.parameters;
    let more = Some(parameters.len().saturating_sub(PARAMETERS)).filter(|&more| more > 0);
    let more = more
        .map(|more| format!("<br>and {more} more"))
        .unwrap_or_default();
    let listed = parameters.iter().take(PARAMETERS);
    let listed: Vec<_> = listed
        .map(|(name, format)| {
            format!(
                "<code>{}</code>&nbsp;<small>{}</small>",
                escape(name),
                escape(format)
            )
        })
        .collect();
    let why = match &reach.refusal {
        _ if reach.succeeded => String::new(),
        Some((status, reply)) => {
            let (reply, advice) = (escape(reply.trim()), advice(*status));
            format!(r#"<p class="why">Never succeeded. It first got {status} <code>{reply}</code> {advice}</p>"#)
        }
        None => r#"<p class="why">Never sent, or never answered. Give the run more time, or see what the terminal says was not sent.</p>"#.into(),
    };
    let (name, listed) = (escape(&reach.name), listed.join(", "));
    format!("<tr><td><code>{name}</code>{why}</td><td>{statuses}</td><td>{listed}{more}</td></tr>")
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 | 401 | 403 | 419 => {
            "Give credentials that may call it, with --header or --auth."
        }
        404 | 410 => "Check the path in --target, or record the calls that make what it names.",
        405 | 501 => {
            "The app may no longer have it. Update the recording or schema, or --exclude it."
        }
        406 | 415 => "Record a call with the media type that it wants.",
        409 | 412 | 423 => "Record the calls that bring about the state which it needs.",
        429 => "Lower --rate.",
        500.. => "See its finding, and the app's log.",
        _ => "Record one call that it accepts, or give its schema an example.",
    }
}

fn misses(report: &Report) -> String {
    let mut seen = HashSet::new();
    let misses = report.digest.misses.iter();
    let misses = misses.filter(|miss| seen.insert((&miss.class, miss.line)));
    let rows = joined(misses.take(MISSES), |miss| {
        let (class, line, operation) = (escape(&miss.class), miss.line, escape(&miss.operation));
        format!("<tr><td><code>{class}:{line}</code></td><td><code>{operation}</code></td></tr>")
    });
    match rows.is_empty() {
        true => rows,
        false => format!(
            "<h2>Nearest uncovered branches</h2>\n<p>A call came to each of these checks, but none went \
             one of its ways. A recorded call that does would let the search go on from there.</p>\n\
             <table><tr><th>Class and line</th><th>Nearest call</th></tr>\n{rows}</table>"
        ),
    }
}
