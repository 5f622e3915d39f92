//! Words and curl commands for a POSIX shell, which send exactly the bytes that we did.

use std::fmt::Write;

use anyhow::Result;
use tapfuzz_infer::Call;
use tapfuzz_search::execution::{Scope, request};
use tapfuzz_traffic::{Content, printable};

use crate::template::{Piece, Template};

/// A longer body goes through a pipe, since the length of an argument is limited.
const LONGEST_ARGUMENT: usize = 1000;

/// Where a variable stands, which tells how its value has to be written.
#[derive(Clone, Copy)]
pub(crate) enum Context {
    Plain,
    Url,
    Json,
}

/// How a command refers to the variable with this number.
pub(crate) type Variables<'a> = &'a dyn Fn(usize, Context) -> String;

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes)
        .ok()
        .filter(|text| printable(text) == *text)
}

/// A command that prints these bytes.
fn printf(bytes: &[u8]) -> String {
    let mut format = String::new();
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            b'%' => format.push_str("%%"),
            b'\n' => format.push_str("\\n"),
            b' '..=b'~' if !b"'\\".contains(&byte) && (index, byte) != (0, b'-') => {
                format.push(byte.into())
            }
            _ => drop(write!(format, "\\{byte:03o}")),
        }
    }
    format!("printf '{format}'")
}

/// One word, for text with no NUL and no line break at its end.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    match as_text(text.as_ref()) {
        Some(text) if !text.is_empty() && text.bytes().all(is_plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => format!("\"$({})\"", printf(text.as_ref())),
    }
}

/// `origin` is a word of the shell.
pub(crate) fn curl(
    template: &Template,
    target: &Scope,
    origin: Option<&str>,
    variables: Variables,
) -> Result<String> {
    let Call { content, .. } = &template.call;
    let request = request(target, &template.call)?;
    let piece = |piece: Piece, context| match piece {
        Piece::Bytes(bytes) => quote(bytes),
        Piece::Variable(number) => format!("\"{}\"", variables(number, context)),
    };
    let word = |text: &[u8], context| -> String {
        let pieces = template.split(text).into_iter();
        pieces.map(|one| piece(one, context)).collect()
    };
    let (method, body) = (request.method.as_str(), &request.body.bytes[..]);
    let mut words = vec!["curl -sSi".to_owned()];
    match method {
        "GET" if body.is_empty() => {}
        "HEAD" => words.push("-I".into()),
        _ => words.push(format!("-X {}", quote(method))),
    }
    let url = match origin {
        Some(_) => &request.url[url::Position::BeforePath..],
        None => request.url.as_str(),
    };
    words.extend(url.contains(['[', '{']).then(|| "-g".into()));
    words.push(origin.unwrap_or_default().to_owned() + &word(url.as_bytes(), Context::Url));
    for (name, value) in request.headers.iter() {
        let field = match value.trim() {
            "" => format!("{name};"),
            _ => format!("{name}: {value}"),
        };
        if !name.starts_with('@') {
            words.push(format!("-H {}", word(field.as_bytes(), Context::Plain)));
        }
    }
    if body.is_empty() && !["POST", "PUT", "PATCH"].contains(&method) {
        return Ok(words.join(" "));
    }
    if request.headers.get("content-type").is_none() {
        words.push("-H content-type:".into());
    }
    let context = match content {
        Some(Content::Json) => Context::Json,
        Some(Content::Form) => Context::Url,
        _ => Context::Plain,
    };
    if body.is_empty() {
        words.push("--data-raw ''".into());
    } else if body.len() <= LONGEST_ARGUMENT && as_text(body).is_some() {
        words.push(format!("--data-raw {}", word(body, context)));
    } else {
        let prints = template.split(body).into_iter().map(|one| match one {
            Piece::Bytes(bytes) => printf(bytes),
            variable => format!("printf %s {}", piece(variable, context)),
        });
        let source = match &prints.collect::<Vec<_>>()[..] {
            [one] => one.clone(),
            several => format!("{{ {}; }}", several.join("; ")),
        };
        words.insert(0, source + " |");
        words.push("-H expect: --data-binary @-".into());
    }
    Ok(words.join(" "))
}
