//! The parameters of an OpenAPI operation, with their styles.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use tapfuzz_traffic::Value;

use super::bodies;
use super::declared::{Count, Declared, Schema, Types};
use super::document::{Reader, Slot, decode, with_examples};
use super::sources::Spot;
use super::style::Style;
use crate::Part;

pub(super) struct Parameter {
    pub part: Part,
    pub name: String,
    pub schema: Schema,
    pub is_required: bool,
    pub style: Option<Style>,
    /// The specification says to ignore it, or the client sets it.
    is_ignored: bool,
}

impl Parameter {
    pub fn read<'a>(
        reader: &mut Reader<'a>,
        is_swagger: bool,
        place: &str,
        name: &str,
        spot: Spot<'a>,
    ) -> Result<Parameter> {
        const SET_ELSEWHERE: &[&str] = &[
            "accept",
            "authorization",
            "content-length",
            "content-type",
            "host",
            "transfer-encoding",
        ];
        let part = match Part::ALL.into_iter().find(|part| part.name() == place) {
            Some(part) => part,
            None if place == "formData" => Part::Body,
            None => bail!("the parameter {name} is in {place:?}, which is no part of a request"),
        };
        let name = match part {
            Part::Header => name.to_ascii_lowercase(),
            _ => name.to_owned(),
        };
        let content = spot.map("content").next();
        let holder = content.map_or(spot, |(_, media)| media);
        // In Swagger 2.0 a parameter holds the keywords of its schema itself.
        let schema = holder.get("schema").unwrap_or(holder);
        let schema = with_examples(reader.requests.read(Some(schema)), examples(reader, holder));
        let style = match content {
            Some((media, _)) => bodies::is_json(media).then_some(Style::Json),
            None if is_swagger => collection_style(spot, &schema),
            None => style(part, &name, spot, &schema),
        };
        Ok(Parameter {
            is_required: spot.flag("required") || part == Part::Path,
            is_ignored: part == Part::Header && SET_ELSEWHERE.contains(&&*name),
            part,
            name,
            schema,
            style,
        })
    }

    pub fn constant(part: Part, name: &str, text: &str) -> Parameter {
        Parameter {
            part,
            name: name.to_owned(),
            schema: Declared::constant(Value::String(text.to_owned())),
            is_required: true,
            style: None,
            is_ignored: false,
        }
    }

    /// Its schema without null, which a parameter cannot spell, and in a path without empty values.
    fn sendable(&self) -> Schema {
        let least = Count::at_least(usize::from(self.part == Part::Path));
        let types = self.schema.likely_types();
        if self.part != Part::Path && types != Types::NONE && !types.has(Types::NULL) {
            return self.schema.clone();
        }
        let named = types.and(Types(!Types::NULL.0));
        Arc::new(Declared {
            types: if named == Types::NONE {
                Types::STRING
            } else {
                named
            },
            length: least,
            item_count: least,
            property_count: least,
            all_of: vec![self.schema.clone()],
            ..Declared::default()
        })
    }
}

/// The `example` and `examples` of a parameter or a media type.
pub(super) fn examples<'a>(reader: &Reader<'a>, holder: Spot<'a>) -> Vec<Value> {
    let named = holder.map("examples");
    let named = named.filter_map(|(_, example)| reader.sources.follow(example).ok()?.get("value"));
    let all = holder.get("example").into_iter().chain(named);
    all.map(|example| example.value.clone()).collect()
}

fn collection_style(spot: Spot, schema: &Declared) -> Option<Style> {
    let separator = match spot.text("collectionFormat") {
        _ if !schema.may_be(Types::ARRAY) => return None,
        Some("multi") => return None,
        Some("ssv") => " ",
        Some("tsv") => "\t",
        Some("pipes") => "|",
        _ => ",",
    };
    Some(Style::joined(separator))
}

/// The style that `spot`, a parameter or the encoding of a form's field, gives to `schema`.
pub(super) fn style(part: Part, name: &str, spot: Spot, schema: &Declared) -> Option<Style> {
    let usual = match part {
        Part::Path | Part::Header => "simple",
        _ => "form",
    };
    let style = spot.text("style").unwrap_or(usual);
    let explodes = spot
        .text("explode")
        .map_or(style == "form", |text| text == "true");
    let is_object = schema.may_be(Types::OBJECT);
    let joined = |prefix: String, exploded: &str| Style::Joined {
        prefix,
        separator: if explodes { exploded } else { "," }.into(),
        between: if explodes { "=" } else { "," }.into(),
    };
    Some(match style {
        "label" => joined(".".into(), "."),
        "matrix" if explodes && is_object => joined(";".into(), ";"),
        "matrix" => joined(format!(";{name}="), &format!(";{name}=")),
        _ if !is_object && !schema.may_be(Types::ARRAY) => return None,
        "deepObject" => Style::Deep,
        "simple" => joined(String::new(), ","),
        _ if explodes && is_object => Style::Spread,
        _ if explodes => return None,
        "spaceDelimited" => Style::joined(" "),
        "pipeDelimited" => Style::joined("|"),
        _ => Style::joined(","),
    })
}

/// The parameters in one part of a request as one object, and whether any is required.
pub(super) fn object(part: Part, all: &[Parameter]) -> Option<(Part, Schema, bool)> {
    let own = || all.iter().filter(|one| one.part == part && !one.is_ignored);
    own().next()?;
    let fields = own().map(|one| (&*one.name, one.sendable(), one.is_required));
    let styles = own().filter_map(|one| Some((one.name.clone(), one.style.clone()?)));
    let styles: IndexMap<_, _> = styles.collect();
    let schema = Style::for_fields(styles, Arc::new(Declared::object(fields)));
    Some((part, schema, own().any(|one| one.is_required)))
}

/// The segments of a path template, and the text after the parameter that ends it.
pub(super) fn path(template: &str, all: &[Parameter]) -> Result<(Vec<Slot>, String)> {
    let (mut slots, mut suffix) = (Vec::new(), String::new());
    let mut rest = Some(template.strip_prefix('/').unwrap_or(template));
    while let Some(mut text) = rest {
        // The texts around the parameters of one segment.
        let (mut texts, mut names, mut schemas) = (Vec::new(), Vec::new(), Vec::new());
        while let Some((before, after)) = text.split_once('{').filter(|cut| !cut.0.contains('/')) {
            let inside;
            (inside, text) = closed(after).context("a { in its path is never closed")?;
            // Routes copied from code carry more than the name: `{id:\d+}`, `{*rest}`, `{name=**}`.
            let bare = inside.split([':', '=']).next().unwrap_or_default();
            let bare = bare.trim_matches(['*', '+', '?', ' ']);
            let named = |name| all.iter().find(|p| p.part == Part::Path && p.name == name);
            let parameter = named(inside).or(named(bare));
            texts.push(decode(before));
            names.push(parameter.map_or(bare, |parameter| &parameter.name));
            schemas.push(match parameter {
                Some(one) => match one.style.clone() {
                    Some(style) => Declared::spelled(style, one.sendable()),
                    None => one.sendable(),
                },
                None => Arc::new(Declared {
                    length: Count::at_least(1),
                    ..Declared::of(Types::STRING)
                }),
            });
        }
        let (end, later) = text
            .split_once('/')
            .map_or((text, None), |(a, b)| (a, Some(b)));
        rest = later;
        texts.push(decode(end));
        if !names.is_empty() && rest.is_none() {
            suffix = std::mem::take(&mut texts[names.len()]);
        }
        slots.push(slot(texts, &names, schemas));
    }
    Ok((slots, suffix))
}

/// What stands before and after the `}` that closes an open brace.
fn closed(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let end = text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

fn slot(mut texts: Vec<String>, names: &[&str], mut schemas: Vec<Schema>) -> Slot {
    let link = match (names, &*texts) {
        ([], _) => return Slot::Literal(texts.remove(0)),
        ([name], [before, after]) if after.is_empty() && schemas[0].spelled.is_none() => {
            Some(((*name).to_owned(), before.clone()))
        }
        _ => None,
    };
    if names.len() == 1 && texts.iter().all(String::is_empty) {
        let (name, schema) = (names[0].to_owned(), schemas.remove(0));
        return Slot::Parameter { name, schema, link };
    }
    let braced = names.iter().map(|name| format!("{{{name}}}"));
    let pieces = texts.iter().zip(braced.chain([String::new()]));
    let name = pieces.map(|(text, name)| format!("{text}{name}")).collect();
    let tuple = Arc::new(Declared::tuple(schemas, names.len()));
    let schema = Declared::spelled(Style::Segment(texts), tuple);
    Slot::Parameter { name, schema, link }
}
