//! The body of an OpenAPI operation, in the media type that suits a search best.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use tapfuzz_traffic::Content;

use super::declared::{Declared, Schema, Types};
use super::document::{Reader, with_examples};
use super::parameters::{self, Parameter};
use super::shapes;
use super::sources::Spot;
use super::style::Style;
use crate::Part;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BINARY: &str = "application/octet-stream";

pub(super) struct Body {
    /// The value of `Content-Type`.
    pub media: String,
    pub content: Content,
    pub schema: Schema,
    pub is_required: bool,
}

pub(super) fn is_json(media: &str) -> bool {
    content(media) == Content::Json && !media.contains('*')
}

pub(super) fn content(media: &str) -> Content {
    let essence = media.split(';').next().unwrap_or_default();
    match &*essence.trim().to_ascii_lowercase() {
        "*/*" | "application/*" => Content::Json,
        FORM => Content::Form,
        other if other.starts_with("multipart/") => Content::Multipart,
        other if other.split(['/', '+', '-', '.']).any(|w| w == "json") => Content::Json,
        other if other.ends_with("xml") => Content::Xml,
        other if other.starts_with("text/") => Content::Text,
        _ => Content::Binary,
    }
}

/// The lower, the more of a value's structure the media type keeps.
pub(super) fn rank(media: &str) -> u8 {
    match content(media) {
        Content::Json if media.starts_with(JSON) && !media.contains("patch") => 0,
        Content::Json => 1,
        Content::Form => 2,
        Content::Multipart => 3,
        Content::Xml => 4,
        Content::Text => 5,
        Content::Binary => 6,
    }
}

pub(super) fn of_openapi<'a>(
    reader: &mut Reader<'a>,
    body: Option<Spot<'a>>,
) -> Result<Option<Body>> {
    let Some(body) = body else { return Ok(None) };
    let body = reader.sources.follow(body)?;
    let Some((media, spot)) = body.map("content").min_by_key(|(media, _)| rank(media)) else {
        return Ok(None);
    };
    let spot = reader.sources.follow(spot)?;
    let schema = reader.requests.read(spot.get("schema"));
    let schema = with_examples(schema, parameters::examples(reader, spot));
    let encoding = spot.get("encoding");
    Ok(Some(Body::new(
        media,
        schema,
        encoding,
        body.flag("required"),
    )))
}

/// `whole` is the parameter in `body`, and `all` holds those in `formData`.
pub(super) fn of_swagger<'a>(
    reader: &mut Reader<'a>,
    consumes: &[&str],
    whole: Option<Spot<'a>>,
    all: &[Parameter],
) -> Option<Body> {
    if let Some(whole) = whole {
        let media = consumes.iter().min_by_key(|media| rank(media));
        let schema = reader.requests.read(whole.get("schema"));
        let is_required = whole.flag("required");
        return Some(Body::new(media.unwrap_or(&JSON), schema, None, is_required));
    }
    let (_, schema, is_required) = parameters::object(Part::Body, all)?;
    let has_file = all.iter().any(|one| is_file(&one.schema));
    let takes = |kind| consumes.iter().any(|media| content(media) == kind);
    let media = match has_file || (takes(Content::Multipart) && !takes(Content::Form)) {
        true => MULTIPART,
        false => FORM,
    };
    Some(Body::new(media, schema, None, is_required))
}

impl Body {
    fn new(media: &str, schema: Schema, encoding: Option<Spot>, is_required: bool) -> Body {
        let content = match content(media) {
            Content::Json if is_file(&schema) && media.contains('*') => Content::Binary,
            Content::Xml if schema.likely_types() == Types::STRING => Content::Text,
            Content::Form | Content::Multipart if schema.may_be(Types::STRING) => Content::Text,
            other => other,
        };
        let typed = |types| match schema.likely_types() {
            Types::NONE if schema.spelled.is_none() => {
                Declared::all(vec![schema.clone(), Arc::new(Declared::of(types))])
            }
            _ => schema.clone(),
        };
        let (usual, schema) = match content {
            Content::Json => (JSON, typed(Types::OBJECT)),
            Content::Form => (FORM, form(typed(Types::OBJECT), content, encoding)),
            Content::Multipart => (MULTIPART, form(typed(Types::OBJECT), content, encoding)),
            Content::Xml => {
                let style = Style::Xml("root".into());
                (
                    "application/xml",
                    Declared::spelled(style, typed(Types::OBJECT)),
                )
            }
            Content::Text => ("text/plain", typed(Types::STRING)),
            Content::Binary => (
                BINARY,
                Declared::spelled(Style::Bytes, typed(Types::STRING)),
            ),
        };
        let mut media = concrete(media, usual);
        if content == Content::Multipart && !media.contains("boundary=") {
            media += "; boundary=tapfuzz-5f1c9a7e3b";
        }
        Body {
            media,
            content,
            schema,
            is_required,
        }
    }
}

/// The first of a list of media types, or one that its range covers.
fn concrete(media: &str, usual: &str) -> String {
    match media.split(',').next().unwrap_or_default().trim() {
        "image/*" => "image/png",
        "text/*" => "text/plain",
        range if range.contains('*') => usual,
        one => one,
    }
    .to_owned()
}

fn is_file(schema: &Declared) -> bool {
    let possible = schema.possible();
    let items = possible.iter().filter_map(|schema| schema.items.as_ref());
    let mut all = items
        .flat_map(|items| items.possible())
        .chain(possible.clone());
    all.any(|schema| schema.format.as_deref() == Some("binary"))
}

/// `schema` with the styles of its fields in a form or a multipart body.
fn form(schema: Schema, content: Content, encoding: Option<Spot>) -> Schema {
    let (mut styles, object) = match &schema.spelled {
        Some((Style::Fields(styles), object)) => (styles.clone(), object.clone()),
        _ => (IndexMap::new(), schema),
    };
    for (name, field) in shapes::shape("", &object, 0).fields {
        let field = field.declared.unwrap_or_default();
        let spot = encoding.and_then(|all| all.get(&name));
        let media = spot.and_then(|spot| spot.text("contentType"));
        let is_styled = |spot: &Spot| spot.get("style").or(spot.get("explode")).is_some();
        let is_file = is_file(&field) || (media.is_some() && field.likely_types() == Types::NONE);
        let style = match spot.filter(is_styled) {
            Some(spot) => parameters::style(Part::Body, &name, spot, &field),
            None if content == Content::Form => field.may_be(Types::OBJECT).then_some(Style::Json),
            None if is_file || media.is_some() || field.may_be(Types::OBJECT) => {
                let usual = if is_file { BINARY } else { JSON };
                let media = concrete(media.unwrap_or(usual), usual);
                Some(Style::Part { media, is_file })
            }
            None => None,
        };
        styles.extend(style.map(|style| (name, style)));
    }
    Style::for_fields(styles, object)
}
