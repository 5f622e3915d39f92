//! Protocols that carry many operations over one path.

mod graphql;
mod json_rpc;
mod soap;

use tapfuzz_traffic::{Content, Limits, Place, Step, Value};

use crate::{Call, Part, names};

/// What tells an operation from others with the same method and path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Protocol {
    #[default]
    Rest,
    /// The body is one JSON-RPC request for this method.
    JsonRpc { method: String },
    /// The body or the query holds a GraphQL document with this operation, and its variables.
    /// An anonymous operation is named after its root fields, as in `{user,posts}`.
    GraphQl { operation: String },
    /// The body is a SOAP envelope around an element of this name.
    Soap { operation: String },
}

impl Protocol {
    pub fn of(call: &Call) -> Protocol {
        if let Some(method) = call.part(Part::Body).and_then(json_rpc::method) {
            let method = method.to_owned();
            return Protocol::JsonRpc { method };
        }
        if let Some(operation) = soap_operation(call) {
            let operation = operation.to_owned();
            return Protocol::Soap { operation };
        }
        graphql::in_call(call).map_or(Protocol::Rest, |found| Protocol::GraphQl {
            operation: found.name,
        })
    }

    /// Whether this place of a call's input belongs to the protocol and not to the operation.
    /// The body as a whole does, and `params` and `variables` do not. So does the declaration of
    /// an XML namespace, in any protocol.
    pub fn is_envelope(&self, place: &Place) -> bool {
        let key = match place.0.get(1) {
            Some(Step::Key(key)) => Some(&**key),
            _ => None,
        };
        match (self, Part::of(place), key) {
            _ if place.name().starts_with("@xmlns") => true,
            (Protocol::Rest, ..) => false,
            (Protocol::Soap { .. }, Some(Part::Header), Some("soapaction")) => true,
            (Protocol::Soap { .. }, Some(Part::Body), _) => soap::is_frame(place),
            (_, Some(Part::Body), None) => true,
            (Protocol::JsonRpc { .. }, Some(Part::Body), Some(key)) => {
                json_rpc::ENVELOPE.contains(&key)
            }
            (Protocol::GraphQl { .. }, Some(Part::Body | Part::Query), Some(key)) => {
                graphql::ENVELOPE.contains(&key)
            }
            _ => false,
        }
    }

    /// Whether the body of a reply reports a failure, whatever its status: a JSON-RPC `error`, a
    /// SOAP fault, or GraphQL `errors` with no data beside them.
    pub fn is_failure(&self, body: &Value) -> bool {
        let given = |name| body.field(name).filter(|value| **value != Value::Null);
        match self {
            Protocol::Rest => false,
            Protocol::JsonRpc { .. } => given("error").is_some(),
            Protocol::Soap { .. } => soap::payload(body) == Some("Fault"),
            Protocol::GraphQl { .. } => {
                let data = given("data").map(Value::fields).unwrap_or_default();
                matches!(given("errors"), Some(Value::Array(errors)) if !errors.is_empty())
                    && data.iter().all(|(_, value)| *value == Value::Null)
            }
        }
    }

    /// The name of the method or operation.
    pub fn name(&self) -> Option<&str> {
        match self {
            Protocol::Rest => None,
            Protocol::JsonRpc { method: name }
            | Protocol::GraphQl { operation: name }
            | Protocol::Soap { operation: name } => Some(name),
        }
    }

    /// The fields of a reply that hold what a success and a failure give.
    pub(crate) fn outcome_fields(&self) -> Option<(&'static str, &'static str)> {
        match self {
            Protocol::Rest | Protocol::Soap { .. } => None,
            Protocol::JsonRpc { .. } => Some(("result", "error")),
            Protocol::GraphQl { .. } => Some(("data", "errors")),
        }
    }
}

/// Whether the call is, or may be a batch of, more than plain REST.
pub(crate) fn may_apply(call: &Call) -> bool {
    matches!(call.part(Part::Body), Some(Value::Array(_))) || Protocol::of(call) != Protocol::Rest
}

fn soap_operation(call: &Call) -> Option<&str> {
    let body = call.part(Part::Body);
    soap::payload(body.filter(|_| call.content == Some(Content::Xml))?)
}

/// Whether the call only reads, if its protocol has a say in that.
pub(crate) fn is_safe(call: &Call) -> Option<bool> {
    if let Some(operation) = soap_operation(call) {
        return Some(names::means_reading(operation));
    }
    let of_request = |request: &Value| match json_rpc::method(request) {
        Some(method) => Some(names::means_reading(method)),
        None => graphql::in_request(request).map(|found| found.is_safe()),
    };
    match call.part(Part::Body) {
        Some(Value::Array(batch)) => {
            let all = batch.iter().map(of_request);
            all.reduce(|a, b| Some(a? && b?)).flatten()
        }
        Some(body @ Value::Object(_)) => of_request(body),
        // GraphQL forbids a mutation by GET, so one whose text is not shown is a query.
        _ => graphql::in_call(call)?.is_query,
    }
}

/// The operations that one exchange holds, each with the body of its reply: one for each member of
/// a batch. GraphQL variables that came as text are parsed.
pub(crate) fn split(
    mut call: Call,
    reply: Option<Value>,
    limits: &Limits,
) -> Vec<(Call, Option<Value>)> {
    let is_request =
        |item: &Value| json_rpc::method(item).is_some() || graphql::in_request(item).is_some();
    let batch = match call.part_mut(Part::Body) {
        Some(Value::Array(items)) if !items.is_empty() && items.iter().all(is_request) => {
            std::mem::take(items)
        }
        _ => {
            graphql::parse_variables(&mut call, limits);
            return vec![(call, reply)];
        }
    };
    let replies = match reply {
        Some(Value::Array(replies)) if json_rpc::method(&batch[0]).is_some() => {
            json_rpc::pair(&batch, replies)
        }
        Some(Value::Array(replies)) => replies.into_iter().map(Some).collect(),
        // The batch was refused as a whole.
        whole => vec![whole; batch.len()],
    };
    let mut replies = replies.into_iter();
    let members = batch.into_iter().map(|request| {
        let mut member = call.clone();
        if let Some(body) = member.part_mut(Part::Body) {
            *body = request;
        }
        graphql::parse_variables(&mut member, limits);
        (member, replies.next().flatten())
    });
    members.collect()
}
