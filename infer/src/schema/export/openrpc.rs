//! OpenRPC 1.3, whose schemas are those of draft 7.

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use tapfuzz_traffic::Value;

use super::observed::{Medium, is_required};
use super::openapi::template;
use super::tree::Node;
use super::{Components, info, members};
use crate::{Api, Operation, Part, Protocol, Shape};

pub(super) fn document(apis: &[&Api], warn: &mut dyn FnMut(String)) -> Result<Node> {
    let mut methods: IndexMap<&str, (Operation, IndexSet<String>)> = IndexMap::new();
    let (mut urls, mut others) = (IndexSet::new(), 0);
    for member in members(apis) {
        let Protocol::JsonRpc { method } = &member.operation.protocol else {
            others += 1;
            continue;
        };
        let (known, own) = methods.entry(method).or_default();
        let operation = member.operation.clone();
        let url = member.api.origin.clone() + &template(&operation);
        urls.insert(url.clone());
        own.insert(url);
        known.input.merge(operation.input);
        known.result.merge(operation.result);
        known.error.merge(operation.error);
        known.declared = known.declared.take().or(operation.declared);
    }
    ensure!(
        !methods.is_empty(),
        "there is no JSON-RPC method to describe; --format openapi describes any API"
    );
    if others > 0 {
        warn(format!(
            "operations that are not JSON-RPC are left out: {others}"
        ));
    }
    let mut components = Components::default();
    let methods = methods.into_iter().map(|(name, (operation, own))| {
        let servers = if own == urls {
            Vec::new()
        } else {
            servers(&own)
        };
        method(&mut components, name, &operation).filled("servers", servers)
    });
    let methods: Vec<_> = methods.collect();
    let schemas = components.finish().0.into_iter();
    let schemas = schemas.map(|(name, schema)| (name, draft_7(schema)));
    Ok(Node::new()
        .set("openrpc", "1.3.2")
        .set("info", info(apis))
        .filled("servers", servers(&urls))
        .set("methods", methods)
        .filled(
            "components",
            Node::new().filled("schemas", Node::from_iter(schemas)),
        ))
}

fn servers(urls: &IndexSet<String>) -> Vec<Node> {
    let whole = urls.iter().filter(|url| url.contains("://"));
    whole
        .map(|url| Node::new().set("name", &**url).set("url", &**url))
        .collect()
}

fn method(components: &mut Components, name: &str, operation: &Operation) -> Node {
    let none = Shape::default();
    let body = operation
        .input
        .fields
        .get(Part::Body.name())
        .unwrap_or(&none);
    let shape = body.fields.get("params").unwrap_or(&none);
    let has = |kind| shape.types.contains(&kind);
    let structure = match (has("array"), has("object")) {
        (true, false) => Some("by-position"),
        (false, true) => Some("by-name"),
        _ => None,
    };
    let declared = operation.declared.as_deref();
    let mut names: Vec<_> = shape.fields.keys().collect();
    names.sort_by_key(|name| !is_required(shape, name));
    let listed = declared.into_iter().flat_map(|endpoint| &endpoint.params);
    let mut names: IndexSet<_> = listed.chain(names).cloned().collect();
    let positions = shape.positions.as_deref().unwrap_or_default();
    let mut spare = (names.len()..).map(|index| format!("param{}", index + 1));
    while names.len() < positions.len() {
        names.extend(spare.next());
    }

    // No optional param may come before a required one.
    let mut may_require = is_required(body, "params") && !has("null");
    let params = names.iter().enumerate().map(|(index, name)| {
        let (position, field) = (positions.get(index), shape.fields.get(name));
        let is_in_arrays = index < shape.required_positions()
            && position.is_some_and(|p| p.values >= shape.arrays);
        let is_in_objects = field.is_some_and(|field| field.values >= shape.objects)
            && (is_required(shape, name) || (has("array") && shape.declared.is_some()));
        may_require &= (is_in_arrays || !has("array")) && (is_in_objects || !has("object"));
        let schemas = position.into_iter().chain(field);
        let schema = Node::any_of(schemas.map(|one| components.schema(name, one, Medium::Json)));
        Node::new()
            .set("name", if name.is_empty() { "param" } else { name })
            .filled("required", may_require)
            .set("schema", draft_7(schema.into()))
    });
    let params: Vec<_> = params.collect();
    let result = declared.and_then(|endpoint| endpoint.result.as_ref());
    let result = result
        .map(|(name, _)| &**name)
        .filter(|name| !name.is_empty());
    let schema = components.schema("", &operation.result, Medium::Json);
    let result = Node::new()
        .set("name", result.unwrap_or("result"))
        .set("schema", draft_7(schema.into()));
    Node::new()
        .set("name", name)
        .maybe("paramStructure", structure)
        .set("params", params)
        .set("result", result)
        .filled("errors", errors(&operation.error))
}

/// A recorded message may quote the request, so each code gets a plain one.
fn errors(shape: &Shape) -> Vec<Node> {
    let codes = shape
        .fields
        .get("code")
        .into_iter()
        .flat_map(|code| &code.samples);
    let codes = codes.filter_map(|code| code.text()?.parse::<i64>().ok());
    let each = codes.map(|code| {
        let message = match code {
            -32700 => "Parse error",
            -32600 => "Invalid Request",
            -32601 => "Method not found",
            -32602 => "Invalid params",
            -32603 => "Internal error",
            _ => "Error",
        };
        Node::new()
            .set("code", Value::Number(code.to_string()))
            .set("message", message)
    });
    each.collect()
}

/// The drafts differ in how they spell a tuple, and in that draft 7 ignores what stands beside a
/// reference.
fn draft_7(schema: Value) -> Value {
    let Value::Object(fields) = schema else {
        return schema;
    };
    let is_tuple = fields.iter().any(|(key, _)| key == "prefixItems");
    let (mut node, mut all) = (Node::new(), Vec::new());
    let is_alone = fields.len() == 1;
    for (key, value) in fields {
        let value = match (&*key, value) {
            ("properties" | "patternProperties", Value::Object(each)) => {
                Node::from_iter(each.into_iter().map(|(name, one)| (name, draft_7(one)))).into()
            }
            ("prefixItems" | "allOf" | "anyOf" | "oneOf", Value::Array(each)) => {
                Value::Array(each.into_iter().map(draft_7).collect())
            }
            ("const" | "xml" | "discriminator", value) => value,
            (_, value) => draft_7(value),
        };
        match (&*key, value) {
            ("$ref", value) if !is_alone => all.push(Node::new().set("$ref", value).into()),
            ("allOf", Value::Array(each)) => all.extend(each),
            ("prefixItems", value) => node = node.set("items", value),
            ("items", value) if is_tuple => node = node.set("additionalItems", value),
            (key, value) => node = node.set(key, value),
        }
    }
    node.filled("allOf", all).into()
}
