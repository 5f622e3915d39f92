//! Reading the methods of OpenRPC.

use std::sync::Arc;

use anyhow::{Context, Result};
use tapfuzz_traffic::{Content, Step, Value};

use super::declared::{Declared, Schema};
use super::document::{DeclaredLink, Document, Endpoint, Reader, Server, with_examples};
use super::parameters::{self, Parameter};
use super::sources::Spot;
use crate::{Part, Protocol};

pub(super) fn read(reader: &mut Reader) -> Document {
    let root = reader.sources.root();
    let mut endpoints = Vec::new();
    for (index, method) in root.list("methods").enumerate() {
        let place = match method.text("name") {
            Some(name) => format!("the method {name}"),
            None => format!("methods[{index}]"),
        };
        let endpoint = endpoint(reader, method);
        endpoints.extend(reader.settle(&place, endpoint.map(Arc::new)));
    }
    Document {
        server: Server::first(root).unwrap_or_default(),
        endpoints,
        ..Document::default()
    }
}

fn endpoint<'a>(reader: &mut Reader<'a>, method: Spot<'a>) -> Result<Endpoint> {
    let sources = reader.sources;
    let method = sources.follow(method)?;
    let name = method.text("name").context("it has no name")?;
    let each = |owner: Spot<'a>, key| owner.list(key).filter_map(|one| sources.follow(one).ok());

    let mut params = Vec::new();
    for (index, param) in method.list("params").enumerate() {
        let param = sources.follow(param)?;
        let name = param.text("name");
        let name = name.with_context(|| format!("params[{index}] has no name"))?;
        let examples = each(method, "examples").filter_map(|pairing| {
            let named = each(pairing, "params").find(|one| one.text("name") == Some(name));
            let example = named.or_else(|| each(pairing, "params").nth(index))?;
            example.value.field("value").cloned()
        });
        let schema = with_examples(
            reader.requests.read(param.get("schema")),
            examples.collect(),
        );
        params.push((name, schema, param.flag("required")));
    }
    let text = |text: &str| Declared::constant(Value::String(text.into()));
    let version = ("jsonrpc", text("2.0"), true);
    let id = ("id", Declared::constant(Value::Number("1".into())), true);
    let structure = method.text("paramStructure");
    let body = Declared::object([
        version.clone(),
        id.clone(),
        ("method", text(name), true),
        ("params", params_schema(&params, structure), true),
    ]);

    let result = method.get("result").map(|one| sources.follow(one));
    let result = result.transpose().unwrap_or_else(|error| {
        let flaw = format!("the result: {error:#}; any value is taken");
        reader.replies.flaws.push(flaw);
        None
    });
    let result = result.map(|result| {
        let name = result.text("name").unwrap_or_default();
        (name.to_owned(), reader.replies.read(result.get("schema")))
    });
    let any = result.as_ref().map(|(_, schema)| schema.clone());
    let reply = Declared::object([version, id, ("result", any.unwrap_or_default(), false)]);

    let header = Parameter::constant(Part::Header, "content-type", "application/json");
    let header = parameters::object(Part::Header, &[header]);
    Ok(Endpoint {
        id: Some(name.to_owned()),
        method: "POST".into(),
        base: Server::first(method).map(|server| server.base),
        protocol: Protocol::JsonRpc {
            method: name.to_owned(),
        },
        parts: (header
            .into_iter()
            .chain([(Part::Body, Arc::new(body), true)]))
        .collect(),
        content: Some(Content::Json),
        replies: [(200, Some(("application/json".into(), Arc::new(reply))))].into(),
        result,
        params: params.iter().map(|(name, ..)| (*name).into()).collect(),
        links: each(method, "links").flat_map(declared_links).collect(),
        ..Endpoint::default()
    })
}

/// Where both structures are allowed the positions come first, as every server takes those.
fn params_schema(params: &[(&str, Schema, bool)], structure: Option<&str>) -> Schema {
    let by_name = Arc::new(Declared::object(params.iter().cloned()));
    let schemas = params.iter().map(|(_, schema, _)| schema.clone());
    let last_required = params.iter().rposition(|(_, _, is_required)| *is_required);
    let required = last_required.map_or(0, |index| index + 1);
    let by_position = Arc::new(Declared::tuple(schemas.collect(), required));
    match structure {
        Some("by-name") => by_name,
        Some("by-position") => by_position,
        _ => Declared::any(vec![by_position, by_name]),
    }
}

fn declared_links(link: Spot) -> Vec<DeclaredLink> {
    let links = link.map("params").filter_map(|(name, expression)| {
        let text = expression.value.text()?.strip_prefix('$')?;
        let mut words = text.split(['.', '[', ']', '{', '}', '#', '/']);
        words.find(|word| *word == "result")?;
        let mut place = Part::Body.place();
        let words = ["result"]
            .into_iter()
            .chain(words.filter(|w| !w.is_empty()));
        let step = |word: &str| word.parse().map_or(Step::Key(word.into()), Step::Index);
        place.0.extend(words.map(step));
        Some(DeclaredLink {
            to: link.text("method")?.to_owned(),
            parameter: name.to_owned(),
            place,
        })
    });
    links.collect()
}
