//! A schema document of any kind, once it is read.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use tapfuzz_traffic::{Content, Limits, Place, Value};
use url::Url;

use super::compile::Compiler;
use super::declared::Schema;
use super::security::Credential;
use super::sources::{Files, Sources, Spot, too_large};
use super::{openapi, openrpc, text};
use crate::{Operation, Part, Protocol};

/// Past this many, the warnings about one document are only counted.
const MOST_WARNINGS: usize = 20;

/// The field of `info` that marks what we have written from a recording.
pub(super) const INFERRED: &str = "x-tapfuzz-inferred";

/// Swagger 2.0, OpenAPI 3 or OpenRPC.
#[derive(Default)]
pub struct Document {
    /// It tells what was seen, and promises nothing.
    pub is_inferred: bool,
    pub(super) server: Server,
    pub(super) endpoints: Vec<Arc<Endpoint>>,
}

/// Where a document says that its API is. It never decides where a call goes.
#[derive(Clone, Default)]
pub(super) struct Server {
    pub origin: Option<String>,
    /// The segments of the base path, of which the last may be empty.
    pub base: Vec<String>,
}

/// What a schema says of one operation, before that has a base path.
#[derive(Default)]
pub struct Endpoint {
    /// `operationId`.
    pub(super) id: Option<String>,
    pub(super) method: String,
    /// Given where the operation has `servers` of its own.
    pub(super) base: Option<Vec<String>>,
    pub(super) path: Vec<Slot>,
    /// See [`crate::Operation::suffix`].
    pub(super) suffix: String,
    pub(super) protocol: Protocol,
    /// Each part but the path, with whether it is required.
    pub(super) parts: Vec<(Part, Schema, bool)>,
    pub(super) content: Option<Content>,
    pub(super) replies: Replies,
    /// The name and schema of a JSON-RPC result.
    pub(super) result: Option<(String, Schema)>,
    /// The names of JSON-RPC params, in their order.
    pub params: Vec<String>,
    pub(super) links: Vec<DeclaredLink>,
    /// Sets of credentials, of which one is wanted.
    pub(super) security: Vec<Vec<Credential>>,
}

/// By status: the media type and the schema, if the reply has a body.
pub(super) type Replies = BTreeMap<u16, Option<(String, Schema)>>;

/// One segment of a path.
pub(super) enum Slot {
    Literal(String),
    Parameter {
        /// The parameter's name, or for a mixed segment its template, such as `{x}-{y}`.
        name: String,
        schema: Schema,
        /// The last parameter with the text before it, unless anything else is in the segment.
        link: Option<(String, String)>,
    },
}

/// A value of this operation's reply that another one takes.
pub(super) struct DeclaredLink {
    /// An `operationId`, a JSON-RPC method, or a route such as `GET /pets/{id}`.
    pub to: String,
    pub parameter: String,
    pub place: Place,
}

/// What the readers of all kinds of document work with.
pub(super) struct Reader<'a> {
    pub sources: &'a Sources<'a>,
    pub requests: Compiler<'a>,
    pub replies: Compiler<'a>,
    warnings: Vec<String>,
}

impl Document {
    /// Reads JSON or YAML. References to other files start from `location`, and `load` is asked for
    /// those that are allowed: from a file, relative paths, and from a URL, those on its origin.
    ///
    /// An operation that cannot be read gets a warning, and is left out.
    pub fn parse(
        bytes: &[u8],
        location: &Url,
        limits: &Limits,
        load: &mut dyn FnMut(&Url) -> Result<Vec<u8>>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Document> {
        let room = limits.schema.checked_sub(bytes.len());
        let room = room.ok_or_else(|| too_large(limits))?;
        let root = text::parse(bytes, limits)?;
        let kinds = ["swagger", "openapi", "openrpc"].into_iter();
        let mut versions = kinds.filter_map(|kind| Some((kind, root.field(kind)?.text()?)));
        let (kind, version) = versions.next().context(
            "it is neither HAR nor a schema: it has no field log, openapi, swagger or openrpc",
        )?;
        match (kind, version.split('.').next()) {
            ("swagger", Some("2")) | ("openapi", Some("3")) | ("openrpc", Some("1")) => {}
            _ => bail!("it is {kind} {version}; we read Swagger 2, OpenAPI 3 and OpenRPC 1"),
        }
        let mark = root.field("info").and_then(|info| info.field(INFERRED));
        let is_inferred = mark == Some(&Value::Bool(true));
        let files = Files::load(root, location, room, limits, load);
        let sources = Sources::new(&files);
        let mut reader = Reader {
            sources: &sources,
            requests: Compiler::for_requests(&sources),
            replies: Compiler::for_replies(&sources),
            warnings: Vec::new(),
        };
        let mut document = match kind {
            "openrpc" => openrpc::read(&mut reader),
            _ => openapi::read(&mut reader, kind == "swagger"),
        };
        document.is_inferred = is_inferred;
        if document.server.origin.is_none() && location.scheme() != "file" {
            document.server.origin = Some(location.origin().ascii_serialization());
        }
        let more = reader.warnings.len().saturating_sub(MOST_WARNINGS);
        reader.warnings.truncate(MOST_WARNINGS);
        reader
            .warnings
            .extend((more > 0).then(|| format!("{more} more warnings")));
        reader.warnings.into_iter().for_each(warn);
        ensure!(
            !document.endpoints.is_empty(),
            "it describes no operation that can be called"
        );
        Ok(document)
    }

    /// The origin of its first server, or else of its own URL.
    pub fn origin(&self) -> Option<&str> {
        self.server.origin.as_deref()
    }
}

impl Reader<'_> {
    /// What `outcome` holds. Its error, and the flaws of the schemas that were read for it, become
    /// warnings about `place`.
    pub fn settle<T>(&mut self, place: &str, outcome: Result<T>) -> Option<T> {
        let mut flaws = std::mem::take(&mut self.requests.flaws);
        flaws.append(&mut self.replies.flaws);
        flaws.sort();
        flaws.dedup();
        flaws.extend(
            outcome
                .as_ref()
                .err()
                .map(|error| format!("{error:#}; it is left out")),
        );
        let warnings = flaws.into_iter().map(|flaw| format!("{place}: {flaw}"));
        self.warnings.extend(warnings);
        outcome.ok()
    }
}

impl Server {
    /// The first of the `servers` of `owner`, with the defaults of its variables.
    pub fn first(owner: Spot) -> Option<Server> {
        let server = owner.list("servers").next()?;
        let mut url = server.text("url")?.to_owned();
        for (name, variable) in server.map("variables") {
            let default = variable.text("default").unwrap_or_default();
            for spelling in [format!("${{{name}}}"), format!("{{{name}}}")] {
                url = url.replace(&spelling, default);
            }
        }
        Some(Server::new(&url))
    }

    pub fn new(url: &str) -> Server {
        let url = url.split(['?', '#']).next().unwrap_or_default();
        let path = match url.split_once("//") {
            Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
            None if url.starts_with(['/', '.']) => url.trim_start_matches(['/', '.']),
            // It starts with a host that lacks its scheme, or with a variable.
            None => match url.split_once('/').unwrap_or((url, "")) {
                (host, path) if host.contains(['.', ':', '{']) || host == "localhost" => path,
                _ => url,
            },
        };
        let origin = Url::parse(url).ok().map(|url| url.origin());
        Server {
            origin: origin
                .filter(|o| o.is_tuple())
                .map(|o| o.ascii_serialization()),
            base: segments(path),
        }
    }
}

/// The decoded segments of a base path.
pub(super) fn segments(path: &str) -> Vec<String> {
    let path = Some(path.trim_start_matches('/')).filter(|path| !path.is_empty());
    let segments = path.into_iter().flat_map(|path| path.split('/'));
    segments.map(decode).collect()
}

pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

impl Endpoint {
    /// As in `GET /pets/{id}`.
    pub(super) fn route(&self) -> String {
        let segments = self.path.iter().map(|slot| match slot {
            Slot::Parameter { name, .. } if !name.contains('{') => format!("/{{{name}}}"),
            Slot::Literal(text) | Slot::Parameter { name: text, .. } => format!("/{text}"),
        });
        let path: String = segments.collect();
        format!("{} {path}{}", self.method, self.suffix)
    }

    /// The slot for a segment of its operation's path, which starts with the base path.
    pub(super) fn slot(&self, operation: &Operation, index: usize) -> Option<&Slot> {
        self.path
            .get((index + self.path.len()).checked_sub(operation.path.len())?)
    }
}

/// `schema` with these examples before its own.
pub(super) fn with_examples(schema: Schema, examples: Vec<Value>) -> Schema {
    if examples.is_empty() {
        return schema;
    }
    Schema::new(super::Declared {
        examples,
        all_of: vec![schema],
        ..Default::default()
    })
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.route())
    }
}
