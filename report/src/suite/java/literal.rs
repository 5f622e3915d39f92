//! Java expressions for any text and any bytes, of any length.

use std::fmt::Write;

use super::RESOURCES;
use crate::suite::Files;

/// Longer text goes into a file. A class file holds no string above 64 KB.
const LONGEST: usize = 1500;
/// A run of one short text is written as a repetition from this length on.
const SHORTEST_RUN: usize = 100;
const LONGEST_PERIOD: usize = 12;
const MOST_RUNS: usize = 8;
/// JSON up to this length stays on one line.
const LINE: usize = 72;
const INDENT: &str = "  ";

/// Part of a value.
#[derive(Clone)]
pub(super) enum Term {
    Bytes(Vec<u8>),
    /// An expression of the type `String`.
    Code(String),
}

/// Writes the values of one test.
pub(super) struct Literals<'a> {
    files: &'a mut Files,
    /// What the names of its files start with.
    stem: String,
    count: usize,
}

/// A backslash is always doubled, so what follows it is never taken for a Unicode escape.
pub(super) fn string(text: &str) -> String {
    format!("\"{}\"", escape(text).replace('"', "\\\""))
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' => escaped.push_str(r"\\"),
            '\n' => escaped.push_str(r"\n"),
            '\r' => escaped.push_str(r"\r"),
            '\t' => escaped.push_str(r"\t"),
            ' '..='~' => escaped.push(c),
            '\0'..='\x7f' => drop(write!(escaped, "\\{:03o}", u32::from(c))),
            _ if ('\u{c0}'..'\u{530}').contains(&c) && c.is_alphabetic() => escaped.push(c),
            _ => {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    let _ = write!(escaped, "\\u{unit:04x}");
                }
            }
        }
    }
    escaped
}

/// The start of the first long run in `text`, its unit and how often that comes.
fn run_in(text: &str) -> Option<(usize, &str, usize)> {
    let bytes = text.as_bytes();
    let mut matched = [0; LONGEST_PERIOD];
    let (start, period) = (0..bytes.len()).find_map(|at| {
        (1..=LONGEST_PERIOD.min(at)).find_map(|period| {
            let count = &mut matched[period - 1];
            *count = if bytes[at] == bytes[at - period] {
                *count + 1
            } else {
                0
            };
            (*count + period >= SHORTEST_RUN).then(|| (at + 1 - *count - period, period))
        })
    })?;
    let start = text.ceil_char_boundary(start);
    let unit = text.get(start..start + period)?;
    let units = bytes[start..].chunks(period);
    let count = units.take_while(|one| *one == unit.as_bytes()).count();
    Some((start, unit, count))
}

/// `terms` with repetitions as code. A run is not taken out where it would split an escape.
fn with_runs(terms: &[Term], keeps_escapes: bool) -> Vec<Term> {
    let (mut all, mut runs) = (Vec::new(), 0);
    for term in terms {
        let mut rest = match term {
            Term::Bytes(bytes) => str::from_utf8(bytes).ok(),
            Term::Code(_) => None,
        };
        let Some(rest) = &mut rest else {
            all.push(term.clone());
            continue;
        };
        while let Some((start, unit, count)) = run_in(rest).filter(|_| runs < MOST_RUNS) {
            let splits = unit.contains(['\\', '"']) || rest[..start].ends_with('\\');
            if keeps_escapes && splits {
                break;
            }
            all.extend((start > 0).then(|| Term::Bytes(rest[..start].into())));
            all.push(Term::Code(format!("{}.repeat({count})", string(unit))));
            *rest = &rest[start + unit.len() * count..];
            runs += 1;
        }
        all.extend((!rest.is_empty()).then(|| Term::Bytes((*rest).into())));
    }
    all
}

impl<'a> Literals<'a> {
    pub fn new(files: &'a mut Files, stem: String) -> Literals<'a> {
        Literals {
            files,
            stem,
            count: 0,
        }
    }

    fn file(&mut self, bytes: &[u8], extension: &str) -> String {
        self.count += 1;
        let name = format!("{}-{}.{extension}", self.stem, self.count);
        self.files
            .insert(format!("{RESOURCES}/{name}"), bytes.to_vec());
        string(&name)
    }

    /// A `String`, or a `byte[]` if the terms are not text.
    pub fn any(&mut self, terms: &[Term]) -> String {
        let mut is_text = true;
        let mut parts = Vec::new();
        for term in with_runs(terms, false) {
            parts.push(match term {
                Term::Code(code) => code,
                Term::Bytes(bytes) => match (str::from_utf8(&bytes), bytes.len() <= LONGEST) {
                    (Ok(text), true) => string(text),
                    (Ok(_), false) => format!("resource({})", self.file(&bytes, "txt")),
                    (Err(_), _) => {
                        is_text = false;
                        self.binary(&bytes)
                    }
                },
            });
        }
        match &parts[..] {
            [] => string(""),
            [one] => one.clone(),
            _ if is_text => parts.join(" + "),
            _ => format!("bytes({})", parts.join(", ")),
        }
    }

    fn binary(&mut self, bytes: &[u8]) -> String {
        if bytes.len() > LINE {
            return format!("resourceBytes({})", self.file(bytes, "bin"));
        }
        let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("hex(\"{digits}\")")
    }

    /// Compact JSON as a text block that is laid out to be read. None if it is too long for that.
    pub fn json(&mut self, terms: &[Term]) -> Option<String> {
        let terms = with_runs(terms, true);
        let (mut text, mut arguments) = (String::new(), Vec::new());
        let has_arguments = terms.iter().any(|term| matches!(term, Term::Code(_)));
        for term in &terms {
            match term {
                Term::Bytes(bytes) if has_arguments => {
                    text += &str::from_utf8(bytes).ok()?.replace('%', "%%")
                }
                Term::Bytes(bytes) => text += str::from_utf8(bytes).ok()?,
                Term::Code(code) => {
                    text += "%s";
                    arguments.push(&**code);
                }
            }
        }
        let lines = (text.len() <= LONGEST).then(|| lay_out(&text, ""))?;
        let lines: Vec<_> = lines.lines().map(escape).collect();
        let block = lines.join("\n    ").replace("\"\"\"", "\"\"\\\"");
        let filled = match has_arguments {
            true => format!(".formatted({})", arguments.join(", ")),
            false => String::new(),
        };
        Some(format!("\"\"\"\n    {block}\n    \"\"\"{filled}"))
    }
}

/// Compact JSON with spaces, and with a line for each member of what does not fit on one.
fn lay_out(json: &str, indent: &str) -> String {
    let (mut members, mut flat, mut start) = (Vec::new(), String::new(), 0);
    let (mut depth, mut is_quoted, mut is_escaped, mut opening) = (0, false, false, None);
    for (at, c) in json.char_indices() {
        flat.push(c);
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' => {
                depth += 1;
                if opening.is_none() {
                    (opening, start) = (Some((at + 1, flat.len())), at + 1);
                }
            }
            '}' | ']' => depth -= 1,
            ',' | ':' => flat.push(' '),
            _ => {}
        }
        if !is_quoted && c == ',' && depth == 1 {
            members.push(&json[start..at]);
            start = at + 1;
        }
    }
    let is_closed = depth == 0 && json.ends_with(['}', ']']) && start < json.len() - 1;
    match opening
        .filter(|_| is_closed && indent.len() + flat.len() > LINE && indent.len() < LINE / 2)
    {
        Some((_, head)) => {
            let (last, closing) = json[start..].split_at(json.len() - start - 1);
            let inner = format!("{indent}{INDENT}");
            let members = members.into_iter().chain([last]);
            let members: Vec<_> = members
                .map(|m| inner.clone() + &lay_out(m, &inner))
                .collect();
            format!(
                "{}\n{}\n{indent}{closing}",
                &flat[..head],
                members.join(",\n")
            )
        }
        None => flat,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_too_long_for_a_line_is_broken() {
        let long = "x".repeat(60);
        assert_eq!(
            lay_out(
                &format!(r#"{{"a":[1,2],"b,\":":{{"c":"{long}","d":{{}}}}}}"#),
                ""
            ),
            format!(
                "{{\n  \"a\": [1, 2],\n  \"b,\\\":\": {{\n    \"c\": \"{long}\",\n    \"d\": {{}}\n  }}\n}}"
            )
        );
    }

    #[test]
    fn a_run_is_found_with_its_unit() {
        let text = format!("ab{}c", "é€".repeat(90));
        assert_eq!(run_in(&text), Some((2, "é€", 90)));
        assert_eq!(run_in(&"a".repeat(99)), None);
    }
}
