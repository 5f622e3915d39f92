//! What we know of one origin's API.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use tapfuzz_traffic::{Place, Step, Value};

use crate::routes::segments::parameter_names;
use crate::schema::Endpoint;
use crate::{Call, Protocol, Shape};

#[derive(Debug, Default)]
pub struct Api {
    /// Scheme, host and port, as in `https://shop.test`.
    pub origin: String,
    pub operations: Vec<Operation>,
    /// The recorded calls in their order, or a selection of them if there are many. A call's id is
    /// its position here.
    pub examples: Vec<Example>,
    /// The calls that gain the credentials which other calls carry, in their order.
    pub login: Vec<Call>,
    /// Texts that the recording shows, each with the name that it stood under.
    pub words: Vec<(String, String)>,
    /// How many exchanges were no calls of the API: static files, preflights and tunnels.
    pub set_aside: usize,
    pub role: Role,
}

/// The part that an origin plays in a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    App,
    /// It logs users in to another origin.
    Issuer,
    /// It serves another origin's pages with analytics, advertisements or the like.
    ThirdParty,
    /// No call was more than the fetching of a page or a file.
    Pages,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub call: Call,
    /// The position of its operation in [`Api::operations`].
    pub operation: usize,
    pub status: Option<u16>,
    /// The reply's body reported a failure. See [`Protocol::is_failure`].
    pub failed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// Given for a step of the login on another origin, which is no operation of this API.
    pub origin: Option<String>,
    pub method: String,
    pub path: Vec<Segment>,
    /// What follows a parameter in the last segment, such as `.json` or `:cancel`.
    pub suffix: String,
    pub protocol: Protocol,
    /// The shape of [`Call::input`], but for its path.
    pub input: Shape,
    /// The shape of the reply's body, by status.
    pub replies: BTreeMap<u16, Shape>,
    /// The media types of the replies, each with its status.
    pub media_types: BTreeSet<(u16, String)>,
    /// Of the replies that report no failure, JSON-RPC's `result` or GraphQL's `data`.
    pub result: Shape,
    /// Of those that do, JSON-RPC's `error` or GraphQL's `errors`.
    pub error: Shape,
    /// The ids of its [`Api::examples`].
    pub examples: Vec<u32>,
    /// How many calls were recorded for it.
    pub calls: usize,
    /// What a schema says of it.
    pub declared: Option<Arc<Endpoint>>,
    /// The same, if that schema is the user's own.
    pub promised: Option<Arc<Endpoint>>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a path has few segments")]
pub enum Segment {
    Literal(String),
    Parameter { name: String, shape: Shape },
}

impl Segment {
    pub fn literal(&self) -> Option<&str> {
        match self {
            Segment::Literal(text) => Some(text),
            Segment::Parameter { .. } => None,
        }
    }
}

impl Api {
    /// The position of the operation that a call descends from.
    pub fn operation_of(&self, call: &Call) -> usize {
        self.examples[call.id as usize].operation
    }

    /// How many calls were recorded.
    pub fn calls(&self) -> usize {
        let own = self.operations.iter().filter(|o| o.origin.is_none());
        own.map(|operation| operation.calls).sum()
    }

    /// The examples that go to the API itself, and not to the origin of its login.
    pub fn own_examples(&self) -> impl Iterator<Item = &Example> {
        let examples = self.examples.iter();
        examples.filter(|example| example.call.origin.is_none())
    }

    /// See [`Protocol::is_envelope`].
    pub fn is_envelope(&self, call: &Call, place: &Place) -> bool {
        let operation = &self.operations[self.operation_of(call)];
        operation.protocol.is_envelope(place)
    }

    /// Whether a value is a credential although its name does not say so: it starts with a scheme,
    /// as in `token:…`, or it follows the user name in the positional params of the login.
    pub fn is_unnamed_credential(&self, call: &Call, place: &Place, value: &Value) -> bool {
        let Value::String(text) = value else {
            return false;
        };
        let is_later_param =
            matches!(&place.0[..], [_, Step::Key(key), Step::Index(1..)] if key == "params");
        ["token:", "Bearer "]
            .iter()
            .any(|scheme| text.starts_with(scheme))
            || (is_later_param && self.logs_in(call.id))
    }

    /// Whether the call with this id is part of the login.
    pub fn logs_in(&self, id: u32) -> bool {
        self.login.iter().any(|call| call.id == id)
    }
}

impl Example {
    /// Whether it got a reply, and neither the status nor the body reported a failure.
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status < 400) && !self.failed
    }
}

impl Operation {
    /// The path, as in `/orders/{orderId}`. A literal segment for which `varies` holds is shown
    /// as one more parameter.
    pub fn template(&self, varies: impl Fn(usize) -> bool) -> String {
        let literals = self
            .path
            .iter()
            .enumerate()
            .map(|(index, segment)| match segment {
                Segment::Literal(text) if !varies(index) => Some(&**text),
                _ => None,
            });
        let literals: Vec<_> = literals.collect();
        let mut names = parameter_names(&literals).into_iter();
        let segments = literals.iter().zip(&self.path).map(|(literal, segment)| {
            let made_up = literal.is_none().then(|| names.next()).flatten();
            match (made_up, segment) {
                (None, _) => format!("/{}", literal.unwrap_or_default()),
                // A schema's segment may hold more than its parameter, as `v{major}.{minor}` does.
                (_, Segment::Parameter { name, .. }) if name.contains('{') => format!("/{name}"),
                (_, Segment::Parameter { name, .. }) if self.declared.is_some() => {
                    format!("/{{{name}}}")
                }
                (Some(name), _) => format!("/{{{name}}}"),
            }
        });
        segments.collect::<String>() + &self.suffix
    }

    /// As in `GET /orders/{orderId}` or `POST /rpc getBalance`. See [`Operation::template`].
    pub fn name(&self, varies: impl Fn(usize) -> bool) -> String {
        let route = format!("{} {}", self.method, self.template(varies));
        match self.protocol.name() {
            Some(name) => format!("{route} {name}"),
            None => route,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name(|_| false))
    }
}
