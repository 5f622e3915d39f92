//! XML documents, in the shape that [`crate::Content::Xml`] describes.

use std::collections::HashMap;
use std::fmt::Write;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::Value;
use crate::body::{each_field, plain};
use crate::value::XML_TEXT as TEXT;

/// An element whose end has not come yet.
#[derive(Default)]
struct Open {
    name: String,
    attributes: Vec<(String, Value)>,
    /// Elements and texts in their order.
    children: Vec<(String, Value)>,
}

/// Gives nothing for a document that is malformed, nests too deep, or has a DTD or entities of its
/// own, so that those stay text and are never expanded.
pub(crate) fn parse(bytes: &[u8], nesting: usize) -> Option<Value> {
    let mut reader = Reader::from_str(str::from_utf8(bytes).ok()?);
    reader.config_mut().expand_empty_elements = true;
    let mut open = vec![Open::default()];
    loop {
        let depth = open.len();
        let inner = open.last_mut()?;
        match reader.read_event().ok()? {
            Event::Start(_) if depth > nesting => return None,
            Event::Start(tag) => open.push(Open::new(&tag)?),
            Event::End(_) => {
                let element = open.pop()?.close();
                open.last_mut()?.children.push(element);
            }
            Event::Text(text) => inner.add_text(&text.xml10_content()),
            Event::CData(text) => inner.add_text(&text.xml10_content()),
            Event::GeneralRef(entity) => match entity.resolve_char_ref().ok()? {
                Some(c) => inner.add_text(c.encode_utf8(&mut [0; 4])),
                None => inner.add_text(resolve_xml_entity(&entity)?),
            },
            Event::DocType(_) => return None,
            Event::Eof => {
                let (_, document) = open.pop()?.close();
                let has_one_root =
                    matches!(document.fields(), [(_, root)] if !matches!(root, Value::Array(_)));
                return (open.is_empty() && has_one_root).then_some(document);
            }
            _ => {}
        }
    }
}

impl Open {
    fn new(tag: &BytesStart) -> Option<Open> {
        let attributes = tag.attributes().map(|attribute| {
            let attribute = attribute.ok()?;
            let text = attribute.normalized_value(XmlVersion::Explicit1_0).ok()?;
            Some((format!("@{}", attribute.key.0), Value::String(text.into())))
        });
        Some(Open {
            name: tag.name().0.to_owned(),
            attributes: attributes.collect::<Option<_>>()?,
            children: Vec::new(),
        })
    }

    fn add_text(&mut self, more: &str) {
        match self.children.last_mut() {
            Some((name, Value::String(text))) if name == TEXT => text.push_str(more),
            _ => self
                .children
                .push((TEXT.into(), Value::String(more.into()))),
        }
    }

    fn close(mut self) -> (String, Value) {
        let is_text = |(name, _): &(String, Value)| name == TEXT;
        let is_blank = |(_, text): &(String, Value)| plain(text).trim_ascii().is_empty();
        if self.children.iter().all(is_text) {
            if self.attributes.is_empty() {
                let text = self.children.pop().map(|(_, text)| text);
                return (self.name, text.unwrap_or(Value::String(String::new())));
            }
        } else if self.children.iter().filter(|c| is_text(c)).all(is_blank) {
            self.children.retain(|child| !is_text(child));
        }
        let mut fields = self.attributes;
        let mut runs: HashMap<String, usize> = HashMap::new();
        for run in self.children.chunk_by_mut(|a, b| a.0 == b.0) {
            let name = run[0].0.clone();
            let key = match *runs
                .entry(name.clone())
                .and_modify(|n| *n += 1)
                .or_insert(1)
            {
                1 => name,
                n => format!("{name}#{n}"),
            };
            let value = match run {
                [(_, one)] => std::mem::take(one),
                many => Value::Array(many.iter_mut().map(|c| std::mem::take(&mut c.1)).collect()),
            };
            fields.push((key, value));
        }
        (self.name, Value::Object(fields))
    }
}

pub(crate) fn encode(document: &Value) -> String {
    let mut out = String::from(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    write_content(document, &mut out);
    out
}

fn write_content(element: &Value, out: &mut String) {
    if !matches!(element, Value::Object(_)) {
        return write_text(element, false, out);
    }
    for (key, child) in each_field(element).filter(|(key, _)| !key.starts_with('@')) {
        if key.starts_with(TEXT) {
            write_text(child, false, out);
            continue;
        }
        let tag = name(key);
        out.extend(["<", &tag]);
        for (key, value) in child.fields() {
            if let Some(key) = key.strip_prefix('@') {
                out.extend([" ", &name(key), "=\""]);
                write_text(value, true, out);
                out.push('"');
            }
        }
        out.push('>');
        write_content(child, out);
        out.extend(["</", &tag, ">"]);
    }
}

/// A key as a name, with `_` for what cannot stand in one.
fn name(key: &str) -> String {
    let bare = key.split('#').next().unwrap_or_default();
    let is_foreign = |c: char| c.is_ascii() && !c.is_alphanumeric() && !"_:.-".contains(c);
    let name = bare.replace(is_foreign, "_");
    match name.chars().next() {
        None | Some('0'..='9' | '.' | '-') => format!("_{name}"),
        Some(_) => name,
    }
}

/// A parser would turn a bare carriage return, and any line break in an attribute, into others.
fn write_text(value: &Value, in_attribute: bool, out: &mut String) {
    for c in String::from_utf8_lossy(&plain(value)).chars() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '"' if in_attribute => out.push_str("&quot;"),
            '\n' | '\t' if !in_attribute => out.push(c),
            c if c.is_control() => drop(write!(out, "&#{};", u32::from(c))),
            c => out.push(c),
        }
    }
}
