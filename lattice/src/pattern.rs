//! Reading a user's regular expression, and writing it so that every dialect reads it alike.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

/// Parses a pattern that describes a whole value. As in JSON Schema, `\d` and `\w` are ASCII.
pub(crate) fn parse(pattern: &str) -> Result<Hir, String> {
    let parser = regex_syntax::ParserBuilder::new().nest_limit(50).clone();
    let parse = |text: &str| parser.build().parse(text).map_err(describe);
    // First as written, so that an error points into the user's own text.
    parse(pattern)?;
    let mut ascii = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, (c == '\\').then(|| chars.next()).flatten()) {
            (_, Some('d')) => ascii.push_str("[0-9]"),
            (_, Some('D')) => ascii.push_str("[^0-9]"),
            (_, Some('w')) => ascii.push_str("[0-9A-Za-z_]"),
            (_, Some('W')) => ascii.push_str("[^0-9A-Za-z_]"),
            (c, escaped) => ascii.extend(std::iter::once(c).chain(escaped)),
        }
    }
    let hir = parse(&ascii)?;
    match is_anchored_only_at(&hir, true, true) {
        true => Ok(hir),
        false => Err("a pattern describes a whole value, so it can have no word or line boundary, and ^ and $ only at its ends".into()),
    }
}

fn describe(error: regex_syntax::Error) -> String {
    let (cause, span) = match &error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
        _ => return error.to_string(),
    };
    format!("at character {} of the pattern: {cause}", span.start.column)
}

/// Whether `hir` asserts nothing but the start, where it is at the `start`, and likewise the end.
fn is_anchored_only_at(hir: &Hir, start: bool, end: bool) -> bool {
    match hir.kind() {
        HirKind::Look(look) => (start && *look == Look::Start) || (end && *look == Look::End),
        HirKind::Concat(parts) => parts.iter().enumerate().all(|(i, part)| {
            is_anchored_only_at(part, start && i == 0, end && i + 1 == parts.len())
        }),
        HirKind::Repetition(repeat) if repeat.max != Some(1) => {
            is_anchored_only_at(&repeat.sub, false, false)
        }
        kind => kind
            .subs()
            .iter()
            .all(|part| is_anchored_only_at(part, start, end)),
    }
}

/// Which characters of each class to keep.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    All,
    /// The visible ASCII ones, if there are any: for making values.
    Plain,
}

/// The pattern without flags, anchors or named classes, safe to put between `^` and `$`.
pub(crate) fn print(hir: &Hir, keep: Keep) -> String {
    let all = |parts: &[Hir]| {
        parts
            .iter()
            .map(|part| print(part, keep))
            .collect::<Vec<_>>()
    };
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            text.chars().map(|c| escape(c, r"\^$.*+?()[]{}|")).collect()
        }
        HirKind::Class(Class::Unicode(class)) => print_class(class, keep),
        HirKind::Class(Class::Bytes(class)) => print_class(
            &class.to_unicode_class().unwrap_or_else(ClassUnicode::empty),
            keep,
        ),
        HirKind::Capture(group) => print(&group.sub, keep),
        HirKind::Concat(parts) => all(parts).concat(),
        HirKind::Alternation(parts) => format!("(?:{})", all(parts).join("|")),
        HirKind::Repetition(repeat) => {
            let times = match (repeat.min, repeat.max) {
                (0, None) => "*".into(),
                (1, None) => "+".into(),
                (0, Some(1)) => "?".into(),
                (min, None) => format!("{{{min},}}"),
                (min, Some(max)) if min == max => format!("{{{min}}}"),
                (min, Some(max)) => format!("{{{min},{max}}}"),
            };
            match repeat.sub.kind() {
                HirKind::Class(_) => print(&repeat.sub, keep) + &times,
                _ => format!("(?:{}){times}", print(&repeat.sub, keep)),
            }
        }
    }
}

fn print_class(class: &ClassUnicode, keep: Keep) -> String {
    let mut plain = ClassUnicode::new([ClassUnicodeRange::new('!', '~')]);
    plain.intersect(class);
    let is_narrowed = keep == Keep::Plain && !plain.ranges().is_empty();
    let mut class = if is_narrowed { plain } else { class.clone() };
    let is_negated = class.iter().any(|range| range.end() == char::MAX);
    if is_negated {
        class.negate();
    }
    let end = |c| escape(c, r"\^[]-");
    let ranges = class.iter().map(|range| match range.len() {
        1 => end(range.start()),
        _ => format!("{}-{}", end(range.start()), end(range.end())),
    });
    match (ranges.collect::<String>().as_str(), is_negated) {
        ("", true) => r"[\s\S]".into(),
        ("", false) => r"[^\s\S]".into(),
        (ranges, true) => format!("[^{ranges}]"),
        (ranges, false) => format!("[{ranges}]"),
    }
}

fn escape(c: char, special: &str) -> String {
    match c {
        _ if c.is_ascii_control() => format!(r"\x{:02x}", c as u8),
        _ if special.contains(c) => format!(r"\{c}"),
        _ => c.into(),
    }
}
