//! The schema of a body in each of its media types.

use indexmap::IndexMap;
use tapfuzz_traffic::{Content, Value};

use super::observed::{Medium, required};
use super::tree::Node;
use super::{Components, Member};
use crate::schema::bodies::content;
use crate::{Call, Part, Protocol, Shape};

/// For a message that named no media type.
pub(super) const ANY: &str = "*/*";

/// The media types of an operation's requests, each with how its bodies were really spelled.
pub(super) fn request_media(Member { api, operation }: Member) -> IndexMap<String, Content> {
    let essence = |text: &str| {
        text.split(';')
            .next()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase()
    };
    let label = |call: &Call| {
        let text = call.part(Part::Header)?.field("content-type")?.text()?;
        Some(essence(text)).filter(|media| media.contains('/'))
    };
    let calls = operation
        .examples
        .iter()
        .map(|&id| &api.examples[id as usize].call);
    let mut found: IndexMap<_, _> = calls
        .filter_map(|call| Some((label(call).unwrap_or(ANY.into()), call.content?)))
        .collect();
    let headers = operation.input.fields.get(Part::Header.name());
    let labels = headers.and_then(|headers| headers.fields.get("content-type"));
    let labels = labels
        .iter()
        .flat_map(|labels| &labels.samples)
        .filter_map(Value::text);
    for media in labels.map(essence).filter(|media| media.contains('/')) {
        let usual = content(&media);
        found.entry(media).or_insert(usual);
    }
    if found.is_empty() {
        found.insert(ANY.into(), Content::Json);
    }
    found
}

/// How the replies of this media type and shape were spelled.
pub(super) fn reply_content(media: &str, shape: &Shape) -> Content {
    let is_structured = shape.objects + shape.arrays > 0;
    match content(media) {
        Content::Text if media == "text/plain" && is_structured => Content::Json,
        other => other,
    }
}

impl Components {
    pub fn body(
        &mut self,
        media: &str,
        spelled: Content,
        shape: &Shape,
        protocol: &Protocol,
    ) -> Node {
        if shape.values == 0 {
            return self.schema("", shape, Medium::Json);
        }
        match (spelled, content(media)) {
            (Content::Json, Content::Json) if media != ANY => self.json(shape, protocol),
            // Whoever goes by the label does not see JSON.
            (Content::Json, _) if shape.objects + shape.arrays > 0 => Node::new()
                .set("contentMediaType", "application/json")
                .set("contentSchema", self.json(shape, protocol)),
            (Content::Form, _) if shape.objects > 0 => self.schema("", shape, Medium::Text),
            (Content::Multipart, _) if shape.objects > 0 => {
                let fields = shape.fields.iter();
                let fields: Node = fields
                    .map(|(name, field)| (name, self.part(name, field)))
                    .collect();
                Node::of_type("object")
                    .filled("properties", fields)
                    .filled("required", required(shape))
            }
            (Content::Xml, _) if shape.objects > 0 => {
                let roots = shape.fields.iter().filter(|(_, root)| root.values > 0);
                Node::any_of(roots.map(|(name, root)| element(root).set("xml", xml_name(name))))
            }
            (Content::Text, _) if ["text/plain", "text/html"].contains(&media) => {
                Node::of_type("string")
            }
            _ => Node::new(),
        }
    }

    fn json(&mut self, shape: &Shape, protocol: &Protocol) -> Node {
        let mut schema = self.schema("", shape, Medium::Json);
        let mut body = Value::from(std::mem::take(&mut schema));
        let fields = body.field_mut("properties");
        match (protocol, fields) {
            (Protocol::JsonRpc { method }, Some(fields)) => {
                if let Some(field) = fields
                    .field_mut("method")
                    .filter(|_| shape.fields["method"].samples == [Value::String(method.clone())])
                {
                    *field = Node::new().set("const", &**method).into();
                }
            }
            // Some clients send the variables as text.
            (Protocol::GraphQl { .. }, Some(fields)) => {
                if let Some(field) = fields.field_mut("variables") {
                    let parsed = Node(field.fields().to_vec());
                    *field = Node::any_of([parsed, Node::of_type("string")]).into();
                }
            }
            _ => {}
        }
        Node(body.fields().to_vec())
    }

    /// See [`Content::Multipart`].
    fn part(&mut self, name: &str, shape: &Shape) -> Node {
        let one = |components: &mut Components, shape: &Shape| {
            let document = shape
                .fields
                .get("content")
                .filter(|c| c.objects + c.arrays == c.values);
            match document.filter(|_| shape.objects == shape.values) {
                Some(document) if document.values > 0 => {
                    components.schema(name, document, Medium::Json)
                }
                _ if shape.objects > 0 || shape.types.contains(&"bytes") => {
                    Node::new().set("contentMediaType", "application/octet-stream")
                }
                _ => components.schema(name, shape, Medium::Text),
            }
        };
        match shape.items.as_deref().filter(|items| items.values > 0) {
            Some(items) => {
                let mut all = items.clone();
                if shape.values > shape.arrays {
                    let mut single = shape.clone();
                    single.types.retain(|kind| *kind != "array");
                    (single.items, single.values, single.arrays) =
                        (None, shape.values - shape.arrays, 0);
                    all.merge(single);
                }
                Node::of_type("array").set("items", one(self, &all))
            }
            None => one(self, shape),
        }
    }
}

/// An element as [`Content::Xml`] holds it. It names no types, since XML has none and validators
/// differ in what they make of it.
fn element(shape: &Shape) -> Node {
    if let Some(items) = &shape.items {
        return element(items);
    }
    let fields = shape.fields.iter();
    let fields = fields.filter(|(name, _)| !name.contains('#') && !name.starts_with("@xmlns"));
    let fields = fields.map(|(name, field)| {
        let schema = match (name.strip_prefix('@'), &field.items) {
            (Some(name), _) => Node::new().set("xml", xml_name(name).set("attribute", true)),
            (None, Some(_)) => Node::new().set("items", element(field)),
            (None, None) => element(field),
        };
        (name, schema)
    });
    Node::new().filled("properties", Node::from_iter(fields))
}

fn xml_name(name: &str) -> Node {
    match name.split_once(':') {
        Some((prefix, local)) => Node::new().set("name", local).set("prefix", prefix),
        None => Node::new().set("name", name),
    }
}
