//! A request as data that can be changed and sent again, and a reply as data to link to.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tapfuzz_traffic::{Content, Limits, Place, Request, Step, Value};

use crate::protocol;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// Which recorded call this one descends from. A link refers to the latest earlier call with
    /// that id, so calls can be added, dropped and moved without mending links.
    pub id: u32,
    pub method: String,
    /// Where a call of the login goes, if that is not the API's own origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The user of the auth file who makes the call, if not the first. See also
    /// [`Call::is_by_stranger`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// What follows the last segment of the path, such as `.json` or `:cancel`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub suffix: String,
    /// How the body is encoded, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
    /// An object with a field for each [`Part`] that the request has. All text is decoded.
    pub input: Value,
}

/// The fields of a call's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An array of all segments, the literal ones too.
    Path,
    Query,
    Header,
    Cookie,
    Body,
    /// What is put in the app's database before the request is sent.
    Rows,
    /// What third parties answer while the app handles the request.
    Replies,
}

impl Part {
    /// The parts of the request itself.
    pub const ALL: [Part; 5] = [
        Part::Path,
        Part::Query,
        Part::Header,
        Part::Cookie,
        Part::Body,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Part::Path => "path",
            Part::Query => "query",
            Part::Header => "header",
            Part::Cookie => "cookie",
            Part::Body => "body",
            Part::Rows => "rows",
            Part::Replies => "replies",
        }
    }

    /// The part that a place in an input lies in.
    pub fn of(place: &Place) -> Option<Part> {
        let first = place.keys().next()?;
        let mut parts = Part::ALL.into_iter().chain([Part::Rows, Part::Replies]);
        parts.find(|part| part.name() == first)
    }

    pub fn place(self) -> Place {
        Place(vec![Step::Key(self.name().into())])
    }

    /// The place of one path segment.
    pub fn segment(index: usize) -> Place {
        Place(vec![
            Step::Key(Part::Path.name().into()),
            Step::Index(index),
        ])
    }

    /// The reverse of [`Part::segment`].
    pub fn segment_index(place: &Place) -> Option<usize> {
        match place.0.as_slice() {
            [Step::Key(part), Step::Index(index)] if part == Part::Path.name() => Some(*index),
            _ => None,
        }
    }
}

/// Headers that belong to one connection, one encoding or one browser's cache.
const UNREPEATABLE: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "cookie",
    "expect",
    "host",
    "http2-settings",
    "if-modified-since",
    "if-none-match",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Whether clients send this lower-case header to any API, so that it is no parameter of this one.
pub fn is_routine_header(name: &str) -> bool {
    const ROUTINE: &[&str] = &[
        "accept",
        "accept-language",
        "cache-control",
        "content-type",
        "dnt",
        "origin",
        "postman-token",
        "pragma",
        "priority",
        "referer",
        "upgrade-insecure-requests",
        "user-agent",
        "x-requested-with",
    ];
    ROUTINE.contains(&name) || name.starts_with("sec-")
}

impl Call {
    pub(crate) fn from_request(request: &Request, limits: &Limits) -> Call {
        let segments = request.url.path_segments().into_iter().flatten();
        let path = segments.map(|segment| Value::String(decode(segment)));
        let headers = request
            .headers
            .iter()
            .map(|(name, value)| (name.to_ascii_lowercase(), value))
            .filter(|(name, _)| !UNREPEATABLE.contains(&name.as_str()));
        let mut input = vec![(Part::Path, Value::Array(path.collect()))];
        for (part, pairs) in [
            (Part::Query, Value::from_pairs(request.url.query_pairs())),
            (Part::Header, Value::from_pairs(headers)),
            (Part::Cookie, Value::from_pairs(request.headers.cookies())),
        ] {
            if !pairs.fields().is_empty() {
                input.push((part, pairs));
            }
        }
        let mut content = None;
        if !request.body.bytes.is_empty() {
            let (kind, body) = Content::parse(&request.headers, &request.body, limits);
            content = Some(kind);
            input.push((Part::Body, body));
        }
        let fields = input.into_iter().map(|(part, v)| (part.name().into(), v));
        Call {
            id: 0,
            method: request.method.to_string(),
            origin: None,
            user: None,
            suffix: String::new(),
            content,
            input: Value::Object(fields.collect()),
        }
    }

    /// Moves the operation's `suffix` out of the last segment, unless a reply named the whole.
    pub(crate) fn take_suffix(&mut self, suffix: &str, labels: &HashSet<String>) {
        if let Some(Value::Array(segments)) = self.part_mut(Part::Path)
            && let Some(Value::String(last)) = segments.last_mut()
            && !labels.contains(last)
        {
            last.truncate(last.len() - suffix.len());
            self.suffix = suffix.to_owned();
        }
    }

    /// Whether it is to be sent with no credentials but those that it holds. Its user has no name.
    pub fn is_by_stranger(&self) -> bool {
        self.user.as_deref() == Some("")
    }

    pub fn part(&self, part: Part) -> Option<&Value> {
        self.input.field(part.name())
    }

    pub fn part_mut(&mut self, part: Part) -> Option<&mut Value> {
        self.input.field_mut(part.name())
    }

    pub fn segments(&self) -> &[Value] {
        match self.part(Part::Path) {
            Some(Value::Array(segments)) => segments,
            _ => &[],
        }
    }

    /// This call with its links to some calls leading to their stand-ins.
    pub fn redirected(&self, stand_ins: &HashMap<u32, u32>) -> Call {
        let mut call = self.clone();
        call.input.for_each_leaf_mut(&mut |_, leaf| {
            if let Value::Link(link) = leaf {
                link.call = stand_ins.get(&link.call).copied().unwrap_or(link.call);
            }
        });
        call
    }

    /// Whether the call should change nothing: it is a GraphQL query, a JSON-RPC method with a name
    /// like `getBalance`, a batch of those, or else has a method of which HTTP promises that.
    pub fn is_safe(&self) -> bool {
        let is_safe = ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY"].contains(&&*self.method);
        match is_safe || self.method == "POST" {
            true => protocol::is_safe(self).unwrap_or(is_safe),
            false => false,
        }
    }

    /// The ids of the calls whose replies this one draws on.
    pub fn sources(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        self.input.walk(&mut |_, value| {
            if let Value::Link(link) = value
                && !ids.contains(&link.call)
            {
                ids.push(link.call);
            }
        });
        ids
    }
}

pub(crate) fn decode(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into()
}
