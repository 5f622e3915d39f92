//! A test as a Hurl file, with the login before it.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tapfuzz_infer::Call;
use tapfuzz_search::suite::{Alphabet, Source};
use tapfuzz_traffic::{Content, Link, Place, Spelling, Step as Turn, Value};

use super::java::wording;
use super::message::{Hole, Message, Piece, plain};
use super::names::lower_camel;
use super::{Expected, Script};

/// What a test needs that Hurl has not.
type Lack = &'static str;

/// How a value has to be encoded where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Plain,
    Url,
}

struct File<'a> {
    script: &'a Script<'a>,
    login: &'a [Call],
    /// The position of the entry that gives each variable, its name and its query.
    captures: Vec<(usize, String, String)>,
    /// Whether the reply to each entry is JSON.
    gives_json: Vec<bool>,
    /// Where the calls start that the links at hand count from, or none in the login.
    offset: Option<usize>,
}

pub(super) fn file(script: &Script, login: &[Message], calls: &[Call]) -> Result<String, Lack> {
    if let Some(need) = script.need {
        return Err(wording(need));
    }
    if script.fault.as_ref().is_some_and(|fault| fault.is_disabled) {
        return Err("to stay disabled");
    }
    let mut file = File {
        script,
        login: calls,
        captures: Vec::new(),
        gives_json: (login
            .iter()
            .map(|message| message.content != Some(Content::Xml)))
        .chain(script.steps.iter().map(|step| step.is_json))
        .collect(),
        offset: None,
    };
    let mut entries = Vec::new();
    for (index, message) in login.iter().enumerate() {
        let is_last = index + 1 == login.len();
        let asserts = if is_last { "status < 400\n" } else { "" };
        entries.push((file.request(message)?, "*".to_owned(), asserts.to_owned()));
    }
    file.offset = Some(login.len());
    for step in &script.steps {
        let (status, asserts) = match &step.expected {
            Expected::Anything => (None, String::new()),
            Expected::NoServerError => (None, "status < 500\n".into()),
            Expected::Reply(status, fields) => {
                (Some(status), fields.iter().map(assertion).collect())
            }
            Expected::Change(status, fields) if fields.is_empty() => {
                (None, format!("status != {status}\n"))
            }
            Expected::Without(text) => (None, format!("body not contains {}\n", quoted(text))),
            Expected::Unstated(_) => return Err("an assertion of yours"),
            Expected::Change(..) => return Err("to assert that one of several things has changed"),
        };
        let status = status.map_or("*".into(), u16::to_string);
        entries.push((file.request(&step.message)?, status, asserts));
    }
    let mut text = format!("# {}\n", script.names.title);
    text.extend(
        (script.fault.iter())
            .map(|fault| format!("# It fails until this is mended: {}\n", fault.title)),
    );
    for (index, (request, status, asserts)) in entries.iter().enumerate() {
        let _ = writeln!(text, "\n{request}HTTP {status}");
        let captures = file.captures.iter().filter(|(entry, ..)| *entry == index);
        let captures: String = captures
            .map(|(_, name, query)| format!("{name}: {query}\n"))
            .collect();
        for (section, lines) in [("Captures", &captures), ("Asserts", asserts)] {
            text.extend((!lines.is_empty()).then(|| format!("[{section}]\n{lines}")));
        }
    }
    Ok(text)
}

/// Text that stays text wherever it stands. `special` is what would end it there.
fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        let opens = c == '{' && characters.peek().is_none_or(|next| *next == '{');
        match c {
            '\\' => escaped.push_str(r"\\"),
            '\n' => escaped.push_str(r"\n"),
            '"' | '`' | '#' if special.contains(c) => escaped.extend(['\\', c]),
            ' '..='~' if !opens => escaped.push(c),
            _ => drop(write!(escaped, "\\u{{{:x}}}", u32::from(c))),
        }
    }
    escaped
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escape(text, "\""))
}

fn json_path(way: &[Turn]) -> Option<String> {
    let is_word = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let turns = way.iter().map(|turn| match turn {
        Turn::Index(index) => Some(format!("[{index}]")),
        Turn::Key(name) if is_word(name) => Some(format!(".{name}")),
        Turn::Key(name) => (!name.contains(['\'', '\\', '#', '@'])).then(|| format!("['{name}']")),
    });
    let path: String = turns.collect::<Option<_>>()?;
    Some(format!("jsonpath {}", quoted(&format!("${path}"))))
}

fn assertion((place, value): &(Place, Value)) -> String {
    let literal = match value {
        Value::String(text) => quoted(text),
        _ => value.to_json(),
    };
    json_path(&place.0).map_or(String::new(), |query| format!("{query} == {literal}\n"))
}

impl File<'_> {
    fn request(&mut self, message: &Message) -> Result<String, Lack> {
        if !message.method.bytes().all(|byte| byte.is_ascii_uppercase()) {
            return Err("a method that is not in capitals");
        }
        let origin = if message.is_for_issuer {
            "issuer"
        } else {
            "url"
        };
        let mut text = format!("{} {{{{{origin}}}}}", message.method);
        for segment in &message.segments {
            text += &format!("/{}", self.text(segment, Context::Url, "#")?);
        }
        for (index, (name, value)) in message.query.iter().enumerate() {
            let (name, value) = (
                self.text(name, Context::Url, "#")?,
                self.text(value, Context::Url, "#")?,
            );
            text += &format!("{}{name}={value}", if index == 0 { '?' } else { '&' });
        }
        text.push('\n');
        for (name, value) in &message.headers {
            if !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                return Err("an unusual name for a header");
            }
            let value = self.text(value, Context::Plain, "#")?;
            text += format!("{name}: {}", value.trim()).trim_end();
            text.push('\n');
        }
        if !message.body.is_empty() {
            text += &self.body(message)?;
            text.push('\n');
        }
        Ok(text)
    }

    fn body(&mut self, message: &Message) -> Result<String, Lack> {
        let has_type = message
            .headers
            .iter()
            .any(|(name, _)| name == "Content-Type");
        let is_simple = |text: &str| {
            text.starts_with(['{', '['])
                && !text.contains("{{")
                && !text.contains('\\')
                && text.is_ascii()
        };
        let context = match message.content {
            Some(Content::Form) => Context::Url,
            _ => Context::Plain,
        };
        match (&message.body[..], plain(&message.body)) {
            // Hurl sends JSON as it is written, but gives it a type if it has none.
            (_, Some(text))
                if message.content == Some(Content::Json)
                    && has_type
                    && is_simple(text)
                    && Value::from_json(text.as_bytes(), 32).is_ok() =>
            {
                Ok(text.into())
            }
            ([Piece::Bytes(bytes)], None) => Ok(format!("base64,{};", STANDARD.encode(bytes))),
            (pieces, _) => Ok(format!("`{}`", self.text(pieces, context, "`")?)),
        }
    }

    fn text(&mut self, pieces: &[Piece], context: Context, special: &str) -> Result<String, Lack> {
        let piece = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => Ok(escape(text, special)),
                Err(_) => Err("a variable in a body that is not text"),
            },
            Piece::Hole(Hole::Credential(name)) => Ok(format!("{{{{{name}}}}}")),
            Piece::Hole(Hole::Link(link, source)) => self.link(link, *source, context, special),
        };
        pieces.iter().map(piece).collect()
    }

    fn link(
        &mut self,
        link: &Link,
        source: Source,
        context: Context,
        special: &str,
    ) -> Result<String, Lack> {
        let entry = match source {
            Source::Unique(index) => return self.unique(index, context, special),
            Source::Login => self.login.iter().rposition(|call| call.id == link.call),
            Source::ReplyOrRecorded(_) if self.offset.is_some() => None,
            Source::Reply(index) | Source::ReplyOrRecorded(index) => {
                Some(self.offset.unwrap_or(0) + index)
            }
        };
        let entry = entry.ok_or("a value that a reply does not always have")?;
        let name = link.place.name();
        let last_segment = r"regex /([^\/?#{]+)\/*(?:[?#{].*)?$/ urlDecode";
        let mut query = match (link.place.keys().next(), &link.place.0[1..]) {
            (Some("body"), []) => "body".into(),
            (Some("body"), way) => json_path(way)
                .filter(|_| self.gives_json[entry])
                .ok_or("a value from a body that is not JSON")?,
            (Some(part @ ("header" | "cookie")), [_]) => format!("{part} {}", quoted(name)),
            (Some("location"), _) => format!("header \"Location\" {last_segment}"),
            _ => return Err("a value from a page or from the query of a redirect"),
        };
        match link.spelling {
            Spelling::Same => {}
            Spelling::Decoded => query += " urlDecode",
            Spelling::Encoded => query += " urlEncode",
            Spelling::Tail => query += &format!(" {last_segment}"),
        }
        // A number needs no encoding, and the filter takes none.
        let is_number = link
            .recorded
            .text()
            .is_some_and(|text| text.parse::<f64>().is_ok());
        if context == Context::Url && !is_number {
            query += " toString urlEncode";
        }
        let mut known = self.captures.iter();
        let known = known.find(|(own_entry, _, own)| (*own_entry, own) == (entry, &query));
        let variable = known.map(|(_, name, _)| name.clone()).unwrap_or_else(|| {
            let name = format!("{}{}", lower_camel(name, "value"), self.captures.len() + 1);
            self.captures.push((entry, name.clone(), query));
            name
        });
        Ok(format!("{{{{{variable}}}}}"))
    }

    /// The user's four letters, and two that tell this value from those of other files.
    fn unique(&self, index: usize, context: Context, special: &str) -> Result<String, Lack> {
        let unique = &self.script.unique[index];
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " -._@".contains(c);
        let whole = [&*unique.head, &unique.tail].concat();
        if unique.alphabet != Alphabet::Letters || !whole.chars().all(is_plain) {
            return Err("a new value of a certain form for each run");
        }
        let number = self.script.number * 3 + index;
        let letters = [number / 26, number].map(|n| char::from(b'a' + (n % 26) as u8));
        let text = |text: &str| match context {
            Context::Url => text.replace(' ', "%20").replace('@', "%40"),
            Context::Plain => escape(text, special),
        };
        let (head, tail) = (text(&unique.head), text(&unique.tail));
        Ok(format!(
            "{head}{{{{unique}}}}{}{tail}",
            String::from_iter(letters)
        ))
    }
}
