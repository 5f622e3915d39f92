//! Reading the operations of Swagger 2.0 and OpenAPI 3.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use tapfuzz_traffic::{Place, Step, Value};

use super::document::{DeclaredLink, Document, Endpoint, Reader, Replies, Server, decode};
use super::parameters::{self, Parameter};
use super::sources::Spot;
use super::{bodies, security};
use crate::Part;

pub(super) const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];

pub(super) fn read(reader: &mut Reader, is_swagger: bool) -> Document {
    let root = reader.sources.root();
    let mut endpoints = Vec::new();
    for (path, item) in root.map("paths").chain(root.map("x-ms-paths")) {
        if path.starts_with("x-") {
            continue;
        }
        let Some(item) = reader.settle(path, reader.sources.follow(item)) else {
            continue;
        };
        let usual = item.fields();
        let usual = usual.filter(|(key, _)| METHODS.contains(key) || *key == "query");
        let others = item
            .map("additionalOperations")
            .chain(item.map("x-additionalOperations"));
        for (method, operation) in usual.chain(others) {
            let method = method.to_ascii_uppercase();
            let endpoint = endpoint(reader, is_swagger, &method, path, item, operation);
            endpoints.extend(reader.settle(&format!("{method} {path}"), endpoint.map(Into::into)));
        }
    }
    let server = match is_swagger {
        true => Server {
            origin: root.text("host").and_then(|host| {
                let scheme = root.texts("schemes").next().unwrap_or("http");
                Server::new(&format!("{scheme}://{host}")).origin
            }),
            base: super::document::segments(root.text("basePath").unwrap_or_default()),
        },
        false => Server::first(root).unwrap_or_default(),
    };
    Document {
        server,
        endpoints,
        ..Document::default()
    }
}

fn endpoint<'a>(
    reader: &mut Reader<'a>,
    is_swagger: bool,
    method: &str,
    path: &str,
    item: Spot<'a>,
    operation: Spot<'a>,
) -> Result<Endpoint> {
    let operation = reader.sources.follow(operation)?;
    ensure!(
        matches!(operation.value, Value::Object(_)),
        "it is not an object"
    );
    http::Method::try_from(method).context("its method is not one of HTTP")?;

    // An operation's parameter takes the place of the path's with the same name.
    let mut listed = IndexMap::new();
    for parameter in item.list("parameters").chain(operation.list("parameters")) {
        let spot = reader.sources.follow(parameter)?;
        let name = spot.text("name").context("a parameter has no name")?;
        let place = spot.text("in");
        let place = place.with_context(|| format!("the parameter {name} has no \"in\""))?;
        listed.insert((place, name), spot);
    }
    let mut all = Vec::new();
    for (&(place, name), &spot) in listed.iter().filter(|(key, _)| key.0 != "body") {
        all.push(Parameter::read(reader, is_swagger, place, name, spot)?);
    }
    let security = security::wanted(reader.sources, operation);
    // A made-up credential would only get the call refused.
    all.retain(|parameter| {
        let mut wanted = security.iter().flatten();
        !wanted.any(|one| one.part == parameter.part && one.key() == parameter.name)
    });

    let media_types = |keyword| {
        let owner = operation.get(keyword).map(|_| operation);
        let owner = owner.unwrap_or(reader.sources.root());
        owner.texts(keyword).collect::<Vec<_>>()
    };
    let (consumes, mut offered) = (media_types("consumes"), media_types("produces"));
    let body = match is_swagger {
        true => {
            let whole = listed.iter().find(|(key, _)| key.0 == "body");
            bodies::of_swagger(reader, &consumes, whole.map(|(_, spot)| *spot), &all)
        }
        false => bodies::of_openapi(reader, operation.get("requestBody"))?,
    };
    let body = body.filter(|body| body.is_required || !["GET", "HEAD"].contains(&method));
    let (replies, links) = replies(reader, operation, &mut offered);

    // Some documents tell operations apart by a query or a fragment in the path.
    let path = path.split('#').next().unwrap_or_default();
    let is_outside =
        |at: &usize| path[..*at].matches('{').count() == path[..*at].matches('}').count();
    let mark = path.match_indices('?').map(|(at, _)| at).find(is_outside);
    let (path, query) = mark.map_or((path, ""), |at| (&path[..at], &path[at + 1..]));
    // A URI template lists the query's parameters, which the operation lists too.
    let path = path.split("{?").next().unwrap_or_default();
    let fixed = url::form_urlencoded::parse(query.as_bytes());
    for (name, text) in fixed.filter(|(_, text)| !text.contains('{')) {
        all.push(Parameter::constant(Part::Query, &name, &text));
    }
    if let Some(body) = &body {
        all.push(Parameter::constant(
            Part::Header,
            "content-type",
            &body.media,
        ));
    }
    if let Some(json) = offered.iter().min_by_key(|media| bodies::rank(media))
        && bodies::is_json(json)
        && offered.iter().any(|media| media != json)
    {
        let accept = format!("{json}, */*;q=0.5");
        all.push(Parameter::constant(Part::Header, "accept", &accept));
    }
    let mut parts: Vec<_> = [Part::Query, Part::Header, Part::Cookie]
        .into_iter()
        .filter_map(|part| parameters::object(part, &all))
        .collect();
    parts.extend((body.as_ref()).map(|body| (Part::Body, body.schema.clone(), body.is_required)));
    let (path, suffix) = parameters::path(path, &all)?;
    Ok(Endpoint {
        id: operation.text("operationId").map(str::to_owned),
        method: method.to_owned(),
        base: (Server::first(operation).or(Server::first(item))).map(|server| server.base),
        path,
        suffix,
        parts,
        content: body.map(|body| body.content),
        replies,
        links,
        security,
        ..Endpoint::default()
    })
}

/// Adds the media types of successful replies to `offered`. A reply that cannot be read does not
/// keep the operation from being called.
fn replies<'a>(
    reader: &mut Reader<'a>,
    operation: Spot<'a>,
    offered: &mut Vec<&'a str>,
) -> (Replies, Vec<DeclaredLink>) {
    let (mut replies, mut links) = (BTreeMap::new(), Vec::new());
    let mut listed: Vec<_> = operation.map("responses").collect();
    listed.sort_by_key(|(key, _)| (key.parse::<u16>().is_err(), *key));
    for (key, reply) in listed {
        let has_class = |class| replies.keys().any(|status| status / 100 == class);
        let status: u16 = match key.to_ascii_lowercase().replace("xx", "00").parse() {
            Ok(status) if key.parse::<u16>().is_ok() || !has_class(status / 100) => status,
            Err(_) if key == "default" && !has_class(2) => 200,
            _ => continue,
        };
        let reply = reader.sources.follow(reply).inspect_err(|error| {
            let flaw = format!("the reply {key}: {error:#}; any value is taken");
            reader.replies.flaws.push(flaw);
        });
        let Ok(reply) = reply else {
            replies.insert(status, None);
            continue;
        };
        let best = reply
            .map("content")
            .min_by_key(|(media, _)| bodies::rank(media));
        let schema = best.map_or(reply, |(_, media)| media).get("schema");
        let produced = offered
            .iter()
            .copied()
            .min_by_key(|media| bodies::rank(media));
        let media = best
            .map(|(media, _)| media)
            .or(produced)
            .unwrap_or("application/json");
        replies.insert(
            status,
            schema.map(|spot| (media.to_owned(), reader.replies.read(Some(spot)))),
        );
        if status < 300 {
            offered.extend(reply.map("content").map(|(media, _)| media));
            let own = reply.map("links").chain(reply.map("x-links"));
            let own = own.filter_map(|(_, link)| reader.sources.follow(link).ok());
            links.extend(own.flat_map(declared_links));
        }
    }
    (replies, links)
}

fn declared_links(link: Spot) -> Vec<DeclaredLink> {
    let by_reference = || {
        let (_, rest) = link.text("operationRef")?.split_once("#/paths/")?;
        let (path, method) = rest.rsplit_once('/')?;
        let path = decode(path).replace("~1", "/").replace("~0", "~");
        Some(format!("{} {path}", method.to_ascii_uppercase()))
    };
    let to = link
        .text("operationId")
        .map(str::to_owned)
        .or_else(by_reference);
    let values = link.map("parameters").chain(link.map("requestBody"));
    let links = values.filter_map(|(name, expression)| {
        let mut places = Part::ALL.iter().map(|part| format!("{}.", part.name()));
        let bare = places.find_map(|prefix| name.strip_prefix(&prefix));
        Some(DeclaredLink {
            to: to.clone()?,
            parameter: bare.unwrap_or(name).to_owned(),
            place: reply_place(expression.value.text()?)?,
        })
    });
    links.collect()
}

/// The place that a runtime expression such as `$response.body#/id` names.
fn reply_place(expression: &str) -> Option<Place> {
    let source = expression
        .trim_matches(['{', '}'])
        .strip_prefix("$response.")?;
    if let Some(name) = source.strip_prefix("header.") {
        let mut place = Part::Header.place();
        place.0.push(Step::Key(name.to_ascii_lowercase()));
        return Some(place);
    }
    let mut place = Part::Body.place();
    let steps = source.strip_prefix("body")?.split('/').skip(1);
    place.0.extend(steps.map(|step| match step.parse() {
        Ok(index) => Step::Index(index),
        Err(_) => Step::Key(step.replace("~1", "/").replace("~0", "~")),
    }));
    Some(place)
}
