//! A finding for a shell: its failing call as one command, and all its calls as a script.

use std::collections::BTreeSet;
use std::fmt::Write;

use tapfuzz_infer::{Call, Part};
use tapfuzz_search::execution::Scope;
use tapfuzz_traffic::{Link, Spelling, Step, Value};

use crate::CORPUS;
use crate::credentials::{self, HIDDEN, PREFIX};
use crate::shell::{Context, curl, quote};
use crate::template::{Template, Variable};

/// Each is written into the scripts that call it.
const HELPERS: [(&str, &str); 6] = [
    (
        "body",
        r#"printf '%s\n' "$1" | sed '1,/^$/d' | jq -r --argjson at "$2" 'getpath($at) | values'"#,
    ),
    (
        "cookie",
        r#"header "$1" set-cookie | awk -F';' -v key="$2=" 'index($1, key) == 1 { v = substr($1, length(key) + 1) } END { print v }'"#,
    ),
    (
        "header",
        r#"printf '%s\n' "$1" | sed '/^$/q' | grep -i "^$2:" | sed 's/^[^:]*: *//'"#,
    ),
    ("last_segment", r"sed 's/[?#{].*//; s|/*$||; s|.*/||'"),
    ("in_url", r#"jq -rn --arg v "$1" '$v | @uri'"#),
    ("in_json", r#"jq -rn --arg v "$1" '$v | tojson | .[1:-1]'"#),
];

/// The command for a call as it was sent, with a variable for each credential. Those from a
/// recorded login go by the number of this `user`.
pub(crate) fn command(sent: &Call, user: u8, target: &Scope) -> Option<String> {
    let mut sent = sent.clone();
    sent.input.for_each_leaf_mut(&mut |name, leaf| {
        if matches!(leaf, Value::String(text) if text.ends_with(HIDDEN)) {
            let word = credentials::variable_word(name);
            *leaf = Value::String(format!("${{TAPFUZZ_USER{user}_{word}}}"));
        }
    });
    let template = Template::new(&sent, |_| false);
    let variable = |number: usize, _| match &template.variables[number] {
        Variable::Environment(name) => format!("${name}"),
        Variable::Reply(_) => String::new(),
    };
    curl(&template, target, None, &variable).ok()
}

/// There is none for calls that need set-up, or that draw on a reply in a way that it cannot.
pub(crate) fn script(title: &str, calls: &[Call], target: &Scope) -> Option<String> {
    let (mut steps, mut wanted) = (String::new(), BTreeSet::new());
    for (index, call) in calls.iter().enumerate() {
        if call.part(Part::Rows).or(call.part(Part::Replies)).is_some() {
            return None;
        }
        let source = |link: &Link| calls[..index].iter().rposition(|call| call.id == link.call);
        let template = Template::new(call, |link| source(link).is_some());
        let mut names = Vec::new();
        steps.push('\n');
        for variable in &template.variables {
            names.push(match variable {
                Variable::Environment(name) => {
                    wanted.insert(name.clone());
                    name.clone()
                }
                Variable::Reply(link) => {
                    let name = format!("value{}", names.len() + 1);
                    let _ = writeln!(steps, "{name}=$({})", extraction(link, source(link)? + 1)?);
                    if let Some(old) = link.recorded.text().filter(|old| *old != HIDDEN) {
                        let old = old.strip_prefix(&link.prefix).unwrap_or(old);
                        let _ = writeln!(steps, "[ \"${name}\" ] || {name}={}", quote(old));
                    }
                    name
                }
            });
        }
        let variable = |number: usize, context| match (context, &names[number]) {
            (Context::Plain, name) => format!("${name}"),
            (Context::Url, name) => format!("$(in_url \"${name}\")"),
            (Context::Json, name) => format!("$(in_json \"${name}\")"),
        };
        let origin = match call.origin {
            Some(_) => "\"${TAPFUZZ_LOGIN_ORIGIN:?}\"",
            None => "\"$origin\"",
        };
        let command = curl(&template, target, Some(origin), &variable).ok()?;
        let is_source = calls[index + 1..]
            .iter()
            .any(|later| later.sources().contains(&call.id));
        let _ = match is_source {
            _ if index + 1 == calls.len() => writeln!(steps, "{command}"),
            true => writeln!(steps, "reply{}=$({command} | tr -d '\\r')", index + 1),
            false => writeln!(steps, "{command} >/dev/null"),
        };
    }
    let origin = quote(target.url().origin().ascii_serialization());
    let mut text = format!(
        "#!/bin/sh\n# {title}\n# Makes the calls, and prints the last reply. An argument replaces the origin.\n\
         origin=${{1:-{origin}}}\n"
    );
    for name in wanted {
        if name.starts_with(PREFIX) {
            let file = format!("\"$(dirname \"$0\")/../{CORPUS}/{}\"", credentials::FILE);
            let _ = writeln!(
                text,
                ": \"${{{name}:=$(jq -r '.values.{name} | values' {file})}}\""
            );
        }
        let hint = match name.starts_with("TAPFUZZ_USER") {
            true => "set it to that credential; users are numbered in the order of the auth file",
            false => "",
        };
        let _ = writeln!(text, ": \"${{{name}:?{hint}}}\"");
    }
    for (name, code) in HELPERS {
        let calls = |code: &str| {
            code.contains(&format!("({name} \"")) || code.contains(&format!("| {name})"))
        };
        if calls(&steps) || (name == "header" && steps.contains("(cookie \"")) {
            let _ = writeln!(text, "{name}() {{ {code}; }}");
        }
    }
    Some(text + &steps)
}

/// A command that prints what a link takes from the reply with this number.
fn extraction(link: &Link, reply: usize) -> Option<String> {
    let (Step::Key(part), way) = link.place.0.split_first()? else {
        return None;
    };
    let (reply, name) = (format!("\"$reply{reply}\""), quote(link.place.name()));
    let command = match &**part {
        "body" => format!("body {reply} {}", quote(serde_json::to_string(way).ok()?)),
        "header" | "cookie" => format!("{part} {reply} {name}"),
        "location" => format!("header {reply} location | last_segment"),
        _ => return None,
    };
    match link.spelling {
        Spelling::Same => Some(command),
        Spelling::Tail => Some(command + " | last_segment"),
        Spelling::Encoded => Some(format!("in_url \"$({command})\"")),
        Spelling::Decoded => None,
    }
}
