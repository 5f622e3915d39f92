//! JSON-RPC 1.0 and 2.0.

use std::collections::{HashMap, VecDeque};

use tapfuzz_traffic::Value;

/// `version` is what 1.1 has for `jsonrpc`.
pub(super) const ENVELOPE: &[&str] = &["jsonrpc", "version", "method", "id"];

/// The method that `request` calls, if it is a JSON-RPC request.
pub(super) fn method(request: &Value) -> Option<&str> {
    let Value::String(method) = request.field("method")? else {
        return None;
    };
    // Version 1.0 has no mark of its own, so the object must hold nothing else.
    let is_unmarked = || {
        let mut names = request.fields().iter().map(|(name, _)| &**name);
        request.field("params").is_some_and(|p| !p.is_leaf())
            && names.all(|name| name == "params" || ENVELOPE.contains(&name))
    };
    (request.field("jsonrpc").is_some() || is_unmarked()).then_some(method)
}

/// The reply to each request of a batch. Replies come in any order, and a notification gets none.
pub(super) fn pair(batch: &[Value], replies: Vec<Value>) -> Vec<Option<Value>> {
    let mut by_id: HashMap<Value, VecDeque<Value>> = HashMap::new();
    for reply in replies {
        if let Some(id) = reply.field("id") {
            by_id.entry(id.clone()).or_default().push_back(reply);
        }
    }
    let reply = |request: &Value| by_id.get_mut(request.field("id")?)?.pop_front();
    batch.iter().map(reply).collect()
}
