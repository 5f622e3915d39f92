//! Writing APIs as OpenAPI 3.1 and OpenRPC. No recorded value is written but the members of enums.

mod bodies;
mod declared;
mod observed;
mod openapi;
mod openrpc;
mod parameters;
mod tree;

use anyhow::Result;
use indexmap::IndexSet;
use tapfuzz_traffic::Value;

use self::declared::Components;
use self::tree::{Node, Written};
use super::Declared;
use super::document::INFERRED;
use crate::{Api, Operation};

/// A document that describes one or more origins.
pub struct Export(Value);

impl Export {
    /// JSON-RPC methods and GraphQL operations become the alternatives of their path's body.
    pub fn openapi(apis: &[&Api], warn: &mut dyn FnMut(String)) -> Export {
        Export(openapi::document(apis, warn).into())
    }

    /// It is an error if there is no JSON-RPC method.
    pub fn openrpc(apis: &[&Api], warn: &mut dyn FnMut(String)) -> Result<Export> {
        Ok(Export(openrpc::document(apis, warn)?.into()))
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&Written(&self.0))? + "\n")
    }

    pub fn to_yaml(&self) -> Result<String> {
        Ok(serde_saphyr::to_string(&Written(&self.0))?)
    }
}

/// An operation with the API that it belongs to.
#[derive(Clone, Copy)]
struct Member<'a> {
    api: &'a Api,
    operation: &'a Operation,
}

/// The steps of a login on another origin are no members.
fn members<'a>(apis: &[&'a Api]) -> Vec<Member<'a>> {
    let of_api = |&api: &&'a Api| {
        let own = api.operations.iter().filter(|o| o.origin.is_none());
        own.map(move |operation| Member { api, operation })
    };
    apis.iter().flat_map(of_api).collect()
}

fn info(apis: &[&Api]) -> Node {
    let host = apis.iter().find_map(|api| api.origin.split_once("://"));
    let title = host.map_or("API", |(_, host)| host);
    let info = Node::new().set("title", title).set("version", "0.0.0");
    let mut operations = members(apis).into_iter().map(|member| member.operation);
    info.filled(INFERRED, operations.any(|one| one.promised.is_none()))
}

/// A document of one operation, whose reply has this schema.
pub(super) fn contract(status: u16, schema: &Declared) -> Value {
    let mut components = Components::for_replies();
    let way = format!("paths / get responses {status} content application/json schema");
    let wrap = |inner, name| Node::new().set(name, inner);
    let paths = way.rsplit(' ').fold(components.declared(schema), wrap);
    let schemas = Node::new().set("schemas", components.finish());
    let document = Node::new().set("openapi", "3.1.0").and(paths);
    document.set("components", schemas).into()
}

/// `name` in the characters that the key of a component may have, and numbered if it is `taken`.
fn unique(name: &str, taken: &mut IndexSet<String>) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let pieces: Vec<_> = name
        .split(|c| !is_allowed(c))
        .filter(|p| !p.is_empty())
        .collect();
    let stem = if pieces.is_empty() {
        "unnamed".into()
    } else {
        pieces.join("_")
    };
    let numbered = (2..).map(|n| format!("{stem}{n}"));
    let mut names = [stem.clone()].into_iter().chain(numbered);
    names
        .find(|name| taken.insert(name.clone()))
        .expect("the numbers do not end")
}
