//! What we know of one origin's API.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Call, Shape, template};

#[derive(Debug, Default)]
pub struct Api {
    /// Scheme, host and port, as in `https://shop.test`.
    pub origin: String,
    pub operations: Vec<Operation>,
    /// The recorded calls in their order. A call's id is its position here.
    pub examples: Vec<Example>,
    /// The calls that gain the credentials which other calls carry, in their order.
    pub login: Vec<Call>,
    /// Texts that the recording shows, each with the name that it stood under.
    pub words: Vec<(String, String)>,
    /// How many exchanges were no calls of the API: static files, preflights and tunnels.
    pub set_aside: usize,
    /// Whether any call was more than the fetching of a page.
    pub has_api_calls: bool,
}

#[derive(Debug)]
pub struct Example {
    pub call: Call,
    /// The position of its operation in [`Api::operations`].
    pub operation: usize,
    pub status: Option<u16>,
}

#[derive(Debug)]
pub struct Operation {
    pub method: String,
    pub path: Vec<Segment>,
    pub protocol: Protocol,
    /// The shape of [`Call::input`].
    pub input: Shape,
    /// The shape of the reply's body, by status.
    pub replies: BTreeMap<u16, Shape>,
    /// The ids of the calls that were recorded for it.
    pub examples: Vec<u32>,
}

/// What tells an operation from others with the same method and path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Protocol {
    #[default]
    Rest,
    /// The body is one JSON-RPC request for this method.
    JsonRpc { method: String },
    /// The request holds a GraphQL document with this operation, and its variables.
    GraphQl { operation: String },
}

#[derive(Clone, Debug)]
pub enum Segment {
    Literal(String),
    Parameter { name: String, shape: Shape },
}

impl Api {
    /// The position of the operation that a call descends from.
    pub fn operation_of(&self, call: &Call) -> usize {
        self.examples[call.id as usize].operation
    }

    /// Whether the call with this id is part of the login.
    pub fn logs_in(&self, id: u32) -> bool {
        self.login.iter().any(|call| call.id == id)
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
        let mut names = template::parameter_names(&literals).into_iter();
        let segments = literals.iter().map(|literal| match literal {
            Some(text) => format!("/{text}"),
            None => format!("/{{{}}}", names.next().unwrap_or_default()),
        });
        segments.collect()
    }

    /// As in `GET /orders/{orderId}` or `POST /rpc getBalance`. See [`Operation::template`].
    pub fn name(&self, varies: impl Fn(usize) -> bool) -> String {
        let route = format!("{} {}", self.method, self.template(varies));
        match &self.protocol {
            Protocol::Rest => route,
            Protocol::JsonRpc { method: name } | Protocol::GraphQl { operation: name } => {
                format!("{route} {name}")
            }
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name(|_| false))
    }
}
