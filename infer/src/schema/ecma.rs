//! ECMA-262 patterns in the syntax of the `regex` crate.

/// A look-ahead at the start of a pattern, as a pattern of its own.
pub(super) struct Condition {
    pub pattern: String,
    /// Whether it has to match, or must not.
    pub holds: bool,
}

/// The pattern without its look-arounds. Those that stand at its start, as in the usual rules for
/// passwords, become conditions, and the others are dropped.
pub(super) fn translate(source: &str) -> (String, Vec<Condition>) {
    // Some authors write a pattern as JavaScript does, between slashes.
    let bare = source
        .strip_prefix("/^")
        .and(source[1.min(source.len())..].strip_suffix('/'));
    let mut rest = bare.unwrap_or(source);
    let (mut out, mut conditions) = (String::new(), Vec::new());
    // For each open group: where it starts in `out`, and what kind of look-around it is, if any.
    let mut groups: Vec<(usize, Option<&str>)> = Vec::new();
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' => escape(&mut rest, false, &mut out),
            '[' => class(&mut rest, &mut out),
            '(' => {
                let kinds = ["?=", "?!", "?<=", "?<!"];
                let kind = kinds.into_iter().find(|kind| rest.starts_with(kind));
                groups.push((out.len(), kind));
                rest = &rest[kind.map_or(0, str::len)..];
                out.push('(');
            }
            ')' => {
                out.push(')');
                if let Some((start, Some(kind))) = groups.pop() {
                    let inner = out.split_off(start);
                    if out.chars().all(|c| "^(?:".contains(c)) && !kind.contains('<') {
                        conditions.push(Condition {
                            pattern: format!("^{inner}"),
                            holds: kind == "?=",
                        });
                    } else {
                        out.push_str("(?:)");
                    }
                }
            }
            '{' if !starts_count(rest) && !out.ends_with(r"\p") && !out.ends_with(r"\P") => {
                out.push_str(r"\{");
            }
            c => out.push(c),
        }
    }
    (out, conditions)
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

/// Whether what follows a `{` is like `2,5}`.
fn starts_count(rest: &str) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    rest.starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
}

fn class(rest: &mut &str, out: &mut String) {
    if let Some(after) = rest.strip_prefix("^]") {
        *rest = after;
        return out.push_str("(?s:.)");
    }
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        *rest = after;
        out.push('^');
    }
    // Whether the latest member is one character, which can start a range.
    let (mut may_start, mut in_range) = (false, false);
    while let Some(c) = take(rest) {
        let is_set = |text: &str| text.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']);
        let ends_range = !rest.starts_with(']') && !rest.strip_prefix('\\').is_some_and(is_set);
        let is_single = c != '\\' || !is_set(rest);
        match c {
            ']' => break,
            '-' if may_start && ends_range => {
                out.push('-');
                (may_start, in_range) = (false, true);
                continue;
            }
            '\\' => escape(rest, true, out),
            c => regex_syntax::escape_into(c.encode_utf8(&mut [0; 4]), out),
        }
        (may_start, in_range) = (is_single && !in_range, false);
    }
    out.push(']');
}

fn escape(rest: &mut &str, in_class: bool, out: &mut String) {
    let Some(c) = take(rest) else {
        return out.push('\\');
    };
    let is_surrogate = |digits: &str| {
        u32::from_str_radix(digits, 16).is_ok_and(|code| (0xD800..0xE000).contains(&code))
    };
    match c {
        'd' => out.push_str("[0-9]"),
        'D' => out.push_str("[^0-9]"),
        'w' => out.push_str("[0-9A-Za-z_]"),
        'W' => out.push_str("[^0-9A-Za-z_]"),
        'b' if in_class => out.push_str(r"\x08"),
        'b' | 'B' if !in_class => out.extend(["(?-u:\\", c.encode_utf8(&mut [0; 4]), ")"]),
        '0' => out.push_str(r"\x00"),
        'Z' => out.push_str(r"\z"),
        'c' => out.push_str(&format!(
            r"\x{:02x}",
            take(rest).map_or(0, |c| c as u32 % 32)
        )),
        'u' if rest.get(..4).is_some_and(is_surrogate) => {
            *rest = &rest[4..];
            out.push_str(r"\uE000");
        }
        'p' | 'P' | 'u' | 'x' if rest.starts_with('{') => {
            let (name, after) = rest[1..].split_once('}').unwrap_or((&rest[1..], ""));
            *rest = after;
            // Schemas that are made from Java code hold its names for ASCII classes.
            let ascii = [
                "Alpha", "Alnum", "Digit", "XDigit", "Punct", "Print", "Graph", "Blank",
            ];
            out.push_str(&match ascii.contains(&name) && c == 'p' {
                true => format!("[[:{}:]]", name.to_ascii_lowercase()),
                false => format!(r"\{c}{{{name}}}"),
            });
        }
        c if "sSfnrtvuxpPAzk123456789".contains(c) => out.extend(['\\', c]),
        c => regex_syntax::escape_into(c.encode_utf8(&mut [0; 4]), out),
    }
}
