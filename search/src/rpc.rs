//! JSON-RPC and GraphQL: the errors that travel inside a reply, and the other ways in which
//! JSON-RPC can spell one request.

use tapfuzz_infer::{Call, Part, Protocol, words};
use tapfuzz_traffic::{Response, Value};

const INTERNAL_ERROR: i64 = -32603;
/// The codes that JSON-RPC leaves to servers, which use them for refusals and faults alike.
const SERVER_ERRORS: std::ops::RangeInclusive<i64> = -32099..=-32000;
const NESTING: usize = 64;

/// A failure that the body of a reply reports, whatever its status says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CarriedError {
    Refusal,
    Unauthorised,
    Internal,
}

/// Of a batch, only the first member's answer counts.
pub(crate) fn carried_error(sent: &Call, reply: &Response) -> Option<CarriedError> {
    let bytes = &reply.body.bytes;
    memchr::memmem::find(bytes, b"\"error")?;
    let protocol = Protocol::of(sent);
    let is_marked = || memchr::memmem::find(bytes, b"\"jsonrpc\"").is_some();
    if protocol == Protocol::Rest && !is_batch(sent) && !is_marked() {
        return None;
    }
    let body = Value::from_json(bytes, NESTING).ok()?;
    if let Protocol::GraphQl { .. } = protocol {
        return graphql_error(&protocol, &body);
    }
    let answer = match (&body, sent.part(Part::Body)) {
        (Value::Array(answers), Some(Value::Array(batch))) => {
            let id = batch.first()?.field("id");
            answers.iter().find(|answer| answer.field("id") == id)?
        }
        _ => &body,
    };
    // The error page of a web framework has an `error` too.
    answer.field("jsonrpc").or(answer.field("id"))?;
    let error = answer
        .field("error")
        .filter(|error| **error != Value::Null)?;
    let message = error.field("message").unwrap_or(error).text();
    let code = error
        .field("code")
        .and_then(|code| code.text()?.parse().ok());
    Some(match (code, by_words(message.unwrap_or_default())) {
        (Some(INTERNAL_ERROR), _) => CarriedError::Internal,
        (Some(code), CarriedError::Internal) if code < 0 && !SERVER_ERRORS.contains(&code) => {
            CarriedError::Refusal
        }
        (_, kind) => kind,
    })
}

fn graphql_error(protocol: &Protocol, body: &Value) -> Option<CarriedError> {
    let Some(Value::Array(errors)) = body.field("errors") else {
        return None;
    };
    let kinds = errors.iter().filter_map(|error| {
        let extensions = error.field("extensions")?;
        let class = extensions
            .field("code")
            .or(extensions.field("classification"))?;
        Some(by_words(class.text()?))
    });
    let telling = kinds
        .into_iter()
        .find(|kind| *kind != CarriedError::Refusal);
    telling.or(protocol.is_failure(body).then_some(CarriedError::Refusal))
}

fn by_words(message: &str) -> CarriedError {
    let text = words(message).join(" ");
    let starts = |signs: &[&str]| signs.iter().any(|sign| text.starts_with(sign));
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    if text == "server error"
        || starts(&[
            "internal error",
            "internal server error",
            "method handler crashed",
        ])
    {
        CarriedError::Internal
    } else if has(&[
        "unauthori",
        "unauthenticated",
        "not authori",
        "token expired",
        "session expired",
    ]) {
        CarriedError::Unauthorised
    } else {
        CarriedError::Refusal
    }
}

pub(crate) fn is_batch(call: &Call) -> bool {
    let is_request = |item: &Value| {
        item.field("method").is_some() && item.field("params").or(item.field("jsonrpc")).is_some()
    };
    matches!(call.part(Part::Body), Some(Value::Array(items)) if items.iter().any(is_request))
}

/// The other bodies that a JSON-RPC request can have: its params by name or by position, as a
/// notification, in the other version, with other ids and in batches. `names` are those of the
/// params, where a schema gives them, and `other` is a request to share a batch with.
pub(crate) fn spellings(request: &Value, names: &[String], other: Option<&Value>) -> Vec<Value> {
    let with = |request: &Value, name: &str, value: Option<Value>| {
        let mut fields = request.fields().to_vec();
        fields.retain(|(key, _)| key != name);
        fields.extend(value.map(|value| (name.to_owned(), value)));
        Value::Object(fields)
    };
    let text = |text: &str| Some(Value::String(text.into()));
    let number = |text: &str| Some(Value::Number(text.into()));
    let params = match request.field("params") {
        Some(Value::Object(fields)) => {
            Value::Array(fields.iter().map(|(_, v)| v.clone()).collect())
        }
        Some(Value::Array(items)) => {
            let name = |i: usize| names.get(i).map_or(i.to_string(), String::clone);
            Value::Object(
                items
                    .iter()
                    .enumerate()
                    .map(|(i, v)| (name(i), v.clone()))
                    .collect(),
            )
        }
        _ => Value::Array(Vec::new()),
    };
    let version = text("2.0").filter(|_| request.field("jsonrpc").is_none());
    let notification = with(request, "id", None);
    let (first, second) = (with(request, "id", number("1")), number("2"));
    let ids = [
        Some(Value::Null),
        text(""),
        number("-1.5"),
        number("18446744073709551616"),
        Some(Value::Array(Vec::new())),
    ];
    let batches = [
        vec![first.clone()],
        vec![first.clone(), with(other.unwrap_or(request), "id", second)],
        vec![first.clone(), first.clone()],
        vec![first.clone(), notification.clone()],
        vec![first.clone(), Value::Null, Value::Array(vec![first])],
        vec![notification.clone()],
    ];
    let singles = [
        with(request, "params", Some(params)),
        with(request, "jsonrpc", version),
        notification,
    ];
    let singles = singles
        .into_iter()
        .chain(ids.map(|id| with(request, "id", id)));
    singles.chain(batches.map(Value::Array)).collect()
}
