//! What a request means, apart from how it is spelled.

use std::borrow::Cow;

use http::Method;
use percent_encoding::percent_decode_str;
use tapfuzz_traffic::{
    Content, Headers, Limits, Request, Value, is_credential_name, is_credential_parameter,
    printable,
};

use super::field::{Field, Role, flatten};
use super::graphql::Document;
use super::secrecy::abridged;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    /// Decoded, but for `%2F` and `%25`.
    pub path: String,
    /// The JSON-RPC method or the GraphQL operation. Empty for any other request.
    pub name: String,
    /// Sorted by place.
    pub fields: Vec<Field>,
    /// The id of a JSON-RPC call.
    pub id: Option<Value>,
    /// The calls of a JSON-RPC or GraphQL batch.
    pub batch: Vec<Call>,
}

impl Call {
    /// Fields under one of the `ignored` selectors become hints.
    pub fn new(request: &Request, ignored: &[String], limits: &Limits) -> Call {
        let mut call = Call {
            method: request.method.clone(),
            path: decode_path(request.url.path()),
            name: String::new(),
            fields: Vec::new(),
            id: None,
            batch: Vec::new(),
        };
        call.add_headers(&request.headers);
        let first_parameter = call.fields.len();
        if request.url.query().is_some_and(|query| !query.is_empty()) {
            call.add_query(Value::from_pairs(request.url.query_pairs()), limits);
        }
        let mut last_parameter = call.fields.len();
        if !request.body.bytes.is_empty() {
            let (content, value) = Content::parse(&request.headers, &request.body, limits);
            let is_graphql = request.headers.media_type().as_deref() == Some("application/graphql");
            match value {
                query if is_graphql => {
                    call.add_object("body", Value::Object(vec![("query".into(), query)]))
                }
                Value::Array(items) if !items.is_empty() && items.iter().all(is_named_call) => {
                    call.add_batch(items)
                }
                value => call.add_object("body", value),
            }
            if content == Content::Form {
                last_parameter = call.fields.len();
            }
            if content == Content::Multipart {
                // Clients guess the type of a file, each in its own way.
                call.relax(|field| field.place.ends_with(".content_type"));
            }
        }
        for field in &mut call.fields[first_parameter..last_parameter] {
            let name = field.place.rsplit('.').next().unwrap_or_default();
            if field.role == Role::Exact && is_credential_parameter(name, &field.text) {
                field.role = Role::Secret;
            }
        }
        call.finish(ignored);
        call
    }

    /// What all calls of one operation share, on one origin.
    pub fn route(&self) -> String {
        [self.method.as_str(), &self.path, &self.name].join("\n")
    }

    pub fn field(&self, place: &str) -> Option<&Field> {
        let index = self.fields.partition_point(|field| *field.place < *place);
        self.fields.get(index).filter(|field| field.place == place)
    }

    /// The host, path and operation for a message. The query is left out, as it may hold a key.
    pub fn title(&self, origin: &str) -> String {
        let title = format!(
            "{} {origin}{} {}",
            self.method,
            abridged(&self.path),
            self.name
        );
        printable(title.trim_end())
    }

    fn add_headers(&mut self, headers: &Headers) {
        for (name, value) in headers.iter() {
            let name = name.to_ascii_lowercase();
            let role = match &*name {
                "range" | "soapaction" | "x-amz-target" | "x-http-method-override" => Role::Exact,
                "upgrade" if value.eq_ignore_ascii_case("websocket") => {
                    self.fields
                        .push(Field::string("header.upgrade", "websocket", Role::Exact));
                    continue;
                }
                "accept"
                | "accept-language"
                | "origin"
                | "idempotency-key"
                | "last-event-id"
                | "access-control-request-method"
                | "if-none-match"
                | "if-modified-since" => Role::Hint,
                "host"
                | "user-agent"
                | "content-type"
                | "content-length"
                | "accept-encoding"
                | "connection"
                | "proxy-authorization" => continue,
                "authorization" => Role::Credential,
                name if is_credential_name(name) => Role::Credential,
                name if name.starts_with("x-") => Role::Hint,
                _ => continue,
            };
            self.fields
                .push(Field::string(["header.", &name].concat(), value, role));
        }
        for (name, value) in headers.cookies() {
            self.fields.push(Field::string(
                format!("cookie.{name}"),
                value,
                Role::Credential,
            ));
        }
    }

    fn add_query(&mut self, mut query: Value, limits: &Limits) {
        // GraphQL over GET puts JSON in these two.
        if let Value::Object(members) = &mut query {
            for (key, member) in members {
                if let ("variables" | "extensions", Some(text)) = (&**key, member.text())
                    && let Ok(parsed @ Value::Object(_)) =
                        Value::from_json(text.as_bytes(), limits.nesting)
                {
                    *member = parsed;
                }
            }
        }
        if !query.fields().is_empty() {
            self.add_object("query", query);
        }
    }

    fn add_batch(&mut self, items: Vec<Value>) {
        let shared = self.clone();
        for (index, item) in items.into_iter().enumerate() {
            let mut part = shared.clone();
            part.add_object("body", item);
            // The whole batch is a call too, for a reply that cannot be taken apart.
            let place = format!("batch[{index}]");
            self.fields
                .push(Field::string(&place, &part.name, Role::Exact));
            self.fields.extend(
                part.fields[shared.fields.len()..]
                    .iter()
                    .map(|field| Field {
                        place: field.place.replacen("body", &place, 1),
                        ..field.clone()
                    }),
            );
            self.batch.push(part);
        }
    }

    fn add_object(&mut self, root: &str, mut value: Value) {
        if root == "body" && is_json_rpc(&value) {
            let method = take(&mut value, "method").unwrap_or_default();
            self.name = method.text().unwrap_or_default().to_owned();
            self.id = take(&mut value, "id");
            take(&mut value, "jsonrpc");
            drop_if_empty(&mut value, "params");
            let kind = if self.id.is_some() {
                "call"
            } else {
                "notification"
            };
            self.fields
                .push(Field::string("body.jsonrpc", kind, Role::Exact));
        } else if is_graphql(&value) {
            self.add_graphql(root, &mut value);
        } else {
            return flatten(&mut root.to_owned(), &value, Role::Exact, &mut self.fields);
        }
        if !value.fields().is_empty() {
            flatten(&mut root.to_owned(), &value, Role::Exact, &mut self.fields);
        }
    }

    /// Takes the operation out of `value`, and leaves the variables.
    fn add_graphql(&mut self, root: &str, value: &mut Value) {
        let query = take(value, "query").unwrap_or_default();
        let document = query.text().and_then(Document::parse);
        let given = take(value, "operationName").unwrap_or_default();
        let name = given.text().filter(|name| !name.is_empty());
        let name = name.or_else(|| document.as_ref()?.name());
        self.name = name.unwrap_or_default().to_owned();
        drop_if_empty(value, "variables");
        // Without a document, `extensions` holds the hash of a persisted one.
        let Some(document) = document else { return };
        take(value, "extensions");
        let subject = if name.is_some() {
            document.subject()
        } else {
            document.text()
        };
        self.fields.extend([
            Field::string(format!("{root}.query"), subject, Role::Exact),
            Field::string(format!("{root}.document"), document.text(), Role::Hint),
        ]);
    }

    fn relax(&mut self, is_hint: impl Fn(&Field) -> bool) {
        for field in &mut self.fields {
            if is_hint(field) {
                field.role = field.role.relaxed();
            }
        }
    }

    fn finish(&mut self, ignored: &[String]) {
        self.relax(|field| ignored.iter().any(|selector| field.is_under(selector)));
        self.fields.sort_by(|a, b| a.place.cmp(&b.place));
        for part in &mut self.batch {
            part.finish(ignored);
        }
    }
}

fn decode_path(path: &str) -> String {
    if !path.contains('%') {
        return path.to_owned();
    }
    let segments = path
        .split('/')
        .map(|segment| match percent_decode_str(segment).decode_utf8() {
            Ok(text) => Cow::from(text.replace('%', "%25").replace('/', "%2F")),
            Err(_) => segment.into(),
        });
    segments.collect::<Vec<_>>().join("/")
}

fn is_named_call(value: &Value) -> bool {
    is_json_rpc(value) || is_graphql(value)
}

/// Version 1.0 has no `jsonrpc` member.
fn is_json_rpc(value: &Value) -> bool {
    let has = |key| value.field(key).is_some();
    matches!(value.field("method"), Some(Value::String(_)))
        && (has("jsonrpc") || has("id") && has("params") && value.fields().len() == 3)
}

fn is_graphql(value: &Value) -> bool {
    match value.field("query").and_then(Value::text) {
        Some(text) => text.contains('{') && Document::parse(text).is_some(),
        None => value
            .field("extensions")
            .is_some_and(|e| e.field("persistedQuery").is_some()),
    }
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    let Value::Object(members) = object else {
        return None;
    };
    let index = members.iter().position(|(name, _)| name == key)?;
    Some(members.remove(index).1)
}

/// Clients spell "no arguments" in four ways.
fn drop_if_empty(object: &mut Value, key: &str) {
    let is_empty = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => *other == Value::Null,
    };
    if object.field(key).is_some_and(is_empty) {
        take(object, key);
    }
}
