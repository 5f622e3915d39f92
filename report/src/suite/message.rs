//! A request as it goes on the wire, in pieces: bytes, and holes that a test fills as it runs.

use anyhow::Result;
use percent_encoding::percent_decode;
use tapfuzz_infer::{Call, Part};
use tapfuzz_search::execution::{Scope, request};
use tapfuzz_search::suite::{Source, is_echo};
use tapfuzz_traffic::{Content, Link, Value};

use crate::template::{self, Template, Variable};

pub(super) type Text = Vec<Piece>;

#[derive(Clone, PartialEq)]
pub(super) enum Piece {
    Bytes(Vec<u8>),
    Hole(Hole),
}

#[derive(Clone, PartialEq)]
pub(super) enum Hole {
    /// The name of a variable of the environment.
    Credential(String),
    Link(Link, Source),
}

pub(super) struct Message {
    pub method: String,
    /// It goes to the origin of the login, and not to the app.
    pub is_for_issuer: bool,
    /// Encoded, as the query is.
    pub segments: Vec<Text>,
    pub query: Vec<(Text, Text)>,
    pub headers: Vec<(String, Text)>,
    pub content: Option<Content>,
    pub body: Text,
    /// As JSON in the form of our own files.
    pub rows: Option<Text>,
    pub replies: Option<Text>,
}

impl Message {
    /// Of a call whose credentials are hidden.
    pub fn new(
        call: &Call,
        target: &Scope,
        source: &dyn Fn(&Link) -> Option<Source>,
    ) -> Result<Message> {
        let mut call = call.clone();
        for part in [Part::Rows, Part::Replies] {
            call.part_mut(part).into_iter().for_each(spell_out);
        }
        let template = Template::new(&call, |link| source(link).is_some());
        let hole = |number: usize| match &template.variables[number] {
            Variable::Environment(name) => Some(Hole::Credential(name.clone())),
            Variable::Reply(link) => Some(Hole::Link(link.clone(), source(link)?)),
        };
        let text = |bytes: &[u8]| -> Text {
            let piece = |piece| match piece {
                template::Piece::Bytes(bytes) => Some(Piece::Bytes(bytes.to_vec())),
                template::Piece::Variable(number) => hole(number).map(Piece::Hole),
            };
            template
                .split(bytes)
                .into_iter()
                .filter_map(piece)
                .collect()
        };
        let root = Scope::new("http://localhost", &[])?;
        let is_for_issuer = call.origin.is_some();
        let request = request(if is_for_issuer { &root } else { target }, &template.call)?;
        let pairs = request.url.query().into_iter().flat_map(|q| q.split('&'));
        let pairs = pairs.filter_map(|pair| pair.split_once('='));
        let headers = request.headers.iter().filter(|(name, _)| is_token(name));
        let set_up = |part| Some(text(template.call.part(part)?.to_json().as_bytes()));
        Ok(Message {
            method: request.method.to_string(),
            is_for_issuer,
            segments: (request.url.path().split('/').skip(1))
                .map(|segment| text(segment.as_bytes()))
                .collect(),
            query: pairs
                .map(|(name, value)| (text(name.as_bytes()), text(value.as_bytes())))
                .collect(),
            headers: headers
                .map(|(name, value)| (title_case(name), text(value.as_bytes())))
                .collect(),
            content: call.content,
            body: text(&request.body.bytes),
            rows: set_up(Part::Rows),
            replies: set_up(Part::Replies),
        })
    }

    fn all(&self) -> impl Iterator<Item = &Text> {
        let query = self.query.iter().flat_map(|(name, value)| [name, value]);
        let headers = self.headers.iter().map(|(_, value)| value);
        let parts = self.rows.iter().chain(&self.replies).chain(&self.segments);
        parts.chain(query).chain(headers).chain([&self.body])
    }

    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.all().flatten().filter_map(|piece| match piece {
            Piece::Hole(hole) => Some(hole),
            Piece::Bytes(_) => None,
        })
    }

    /// All that it spells out, both as it stands and decoded.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let mut texts = Vec::new();
        for piece in self.all().flatten() {
            let bytes = match piece {
                Piece::Bytes(bytes) => &bytes[..],
                Piece::Hole(Hole::Link(link, Source::ReplyOrRecorded(_))) => {
                    link.recorded.text().unwrap_or_default().as_bytes()
                }
                Piece::Hole(_) => continue,
            };
            texts.extend([bytes.to_vec(), percent_decode(bytes).collect()]);
        }
        texts
    }
}

/// The text, if it has no hole.
pub(super) fn plain(text: &[Piece]) -> Option<&str> {
    match text {
        [] => Some(""),
        [Piece::Bytes(bytes)] => str::from_utf8(bytes).ok(),
        _ => None,
    }
}

/// What a link falls back on, without its prefix.
pub(super) fn recorded(link: &Link) -> &str {
    let text = link.recorded.text().unwrap_or_default();
    let text = text.strip_prefix(&link.prefix).unwrap_or(text);
    if text == crate::credentials::HIDDEN {
        ""
    } else {
        text
    }
}

/// Makes plain JSON of what only our own files can hold, but for the links that a test resolves.
fn spell_out(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(spell_out),
        Value::Object(fields) => {
            for (name, value) in fields {
                if name.starts_with('$') {
                    name.insert(0, '$');
                }
                spell_out(value);
            }
        }
        Value::Link(link) if !is_echo(link) => {}
        Value::Link(_) | Value::Bytes(_) => {
            let stored = serde_json::to_vec(value).unwrap_or_default();
            *value = Value::from_json(&stored, usize::MAX).unwrap_or_default();
        }
        _ => {}
    }
}

fn is_token(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}

fn title_case(name: &str) -> String {
    let words = name.split('-');
    let words = words.map(|word| super::names::capitalised(&word.to_ascii_lowercase()));
    words.collect::<Vec<_>>().join("-")
}
