//! `[[mock.rule]]`: replies, delays and failures that the recording does not hold.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};
use http::{HeaderName, HeaderValue};
use serde::Deserialize;
use tapfuzz_traffic::{Body, HostFilter, Limits, Request, Response, Value};
use url::Url;

use super::call::Call;
use super::responder::Fault;

/// A rule as the user writes it. The first five settings, and `times`, say when it applies.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSettings {
    method: Option<String>,
    host: Option<String>,
    path: Option<String>,
    operation: Option<String>,
    fields: BTreeMap<String, serde_json::Value>,
    times: Option<u64>,
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
    delay: Option<jiff::SignedDuration>,
    fail: Option<Fault>,
}

/// Picks requests. A part that is absent picks all.
pub struct Selector {
    method: Option<String>,
    hosts: HostFilter,
    path: Option<GlobMatcher>,
    operation: Option<String>,
    fields: Vec<(String, String)>,
}

impl Selector {
    /// From `method`, `host`, `path`, `operation`, and places such as `query.page`.
    pub fn new(parts: impl IntoIterator<Item = (String, String)>) -> Result<Selector> {
        let mut selector = Selector {
            method: None,
            hosts: HostFilter::default(),
            path: None,
            operation: None,
            fields: Vec::new(),
        };
        for (key, value) in parts {
            match (&*key, key.split(['.', '[']).next()) {
                ("method", _) => selector.method = Some(value.to_ascii_uppercase()),
                ("host", _) => selector.hosts = HostFilter::new(&[value])?,
                ("operation", _) => selector.operation = Some(value),
                ("path", _) => selector.path = Some(path_glob(&value)?),
                (_, Some("header")) => selector.fields.push((key.to_ascii_lowercase(), value)),
                (_, Some("query" | "body" | "cookie")) => selector.fields.push((key, value)),
                _ => anyhow::bail!(
                    "{key:?} is not a place: one starts with query., body., header. or cookie."
                ),
            }
        }
        Ok(selector)
    }

    /// A batch is picked if one of its calls is. `urls` stand for the origins that the request
    /// may be meant for.
    pub fn picks<'a>(
        &self,
        call: &Call,
        request: &Request,
        mut urls: impl Iterator<Item = &'a Url>,
    ) -> bool {
        let has_field = |call: &Call, place: &str, text: &str| match place.strip_prefix("header.") {
            Some(name) => request.headers.all(name).any(|value| value == text),
            None => call.field(place).is_some_and(|field| field.text == text),
        };
        let picks_part = |call: &Call| {
            self.operation
                .as_ref()
                .is_none_or(|name| *name == call.name)
                && self
                    .fields
                    .iter()
                    .all(|(place, text)| has_field(call, place, text))
        };
        self.method
            .as_ref()
            .is_none_or(|method| method == call.method.as_str())
            && self
                .path
                .as_ref()
                .is_none_or(|glob| glob.is_match(&call.path))
            && (self.hosts.is_empty() || urls.any(|url| self.hosts.picks_url(url)))
            && (picks_part(call) || call.batch.iter().any(picks_part))
    }
}

fn path_glob(text: &str) -> Result<GlobMatcher> {
    ensure!(
        text.starts_with(['/', '*']),
        "path {text:?} does not start with /"
    );
    ensure!(
        !text.contains('?'),
        "path {text:?} has a query: pick by a field such as \"query.page\""
    );
    let glob = GlobBuilder::new(text).literal_separator(true).build();
    Ok(glob
        .with_context(|| format!("path {text:?} is not a glob"))?
        .compile_matcher())
}

pub struct Rule {
    pub selector: Selector,
    /// How often it applies for each worker.
    pub times: Option<u64>,
    /// The reply that takes the place of the recorded one.
    response: Option<Response>,
    headers: BTreeMap<String, String>,
    pub delay: Duration,
    pub fault: Option<Fault>,
}

impl Rule {
    pub fn new(settings: RuleSettings) -> Result<Rule> {
        let RuleSettings {
            status,
            headers,
            body,
            delay,
            fail,
            ..
        } = settings;
        let has_reply = status.is_some() || body.is_some();
        ensure!(
            has_reply || !headers.is_empty() || delay.is_some() || fail.is_some(),
            "it does nothing: give it a status, body, headers, delay or fail"
        );
        let status = status.unwrap_or(200);
        ensure!(
            (200..=999).contains(&status),
            "status {status} is not between 200 and 999"
        );
        for (name, value) in &headers {
            let is_valid = HeaderName::try_from(name).is_ok()
                && HeaderValue::from_bytes(value.as_bytes()).is_ok();
            ensure!(
                is_valid,
                "header {name:?} has a character that HTTP does not allow"
            );
        }
        let mut parts = Vec::new();
        let named = [
            ("method", settings.method),
            ("host", settings.host),
            ("path", settings.path),
            ("operation", settings.operation),
        ];
        parts.extend(
            named
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value?))),
        );
        for (place, value) in settings.fields {
            add_fields(place, value, &mut parts);
        }
        Ok(Rule {
            selector: Selector::new(parts)?,
            times: settings.times,
            response: has_reply.then(|| own_response(status, body.unwrap_or_default())),
            headers,
            delay: delay
                .unwrap_or_default()
                .try_into()
                .ok()
                .context("the delay is negative")?,
            fault: fail,
        })
    }

    /// The reply of a rule that needs no recording. A JSON-RPC reply gets the caller's id.
    pub fn own_reply(&self, call: &Call, limits: &Limits) -> Option<Arc<Response>> {
        let is_silent = matches!(self.fault, Some(Fault::Reset | Fault::Hang));
        let mut response = self
            .response
            .clone()
            .or_else(|| is_silent.then(Response::default))?;
        if let Some(id) = &call.id
            && let Ok(Value::Object(mut members)) =
                Value::from_json(&response.body.bytes, limits.nesting)
            && members
                .iter()
                .any(|(key, _)| key == "result" || key == "error")
        {
            members.retain(|(key, _)| key != "id");
            members.push(("id".to_owned(), id.clone()));
            response.body = Body::new(Value::Object(members).to_json());
        }
        Some(Arc::new(response))
    }

    pub fn set_headers(&self, response: &mut Arc<Response>) {
        for (name, value) in &self.headers {
            let headers = &mut Arc::make_mut(response).headers;
            headers
                .0
                .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
            headers.push(name, value);
        }
    }
}

/// TOML reads `body.amount = 5` as a table in a table, and `"body.amount" = 5` as one key.
fn add_fields(place: String, value: serde_json::Value, parts: &mut Vec<(String, String)>) {
    match value {
        serde_json::Value::Object(members) => {
            for (key, member) in members {
                add_fields(format!("{place}.{key}"), member, parts);
            }
        }
        serde_json::Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                add_fields(format!("{place}[{index}]"), item, parts);
            }
        }
        serde_json::Value::String(text) => parts.push((place, text)),
        other => parts.push((place, other.to_string())),
    }
}

fn own_response(status: u16, body: String) -> Response {
    let mut response = Response {
        status,
        ..Response::default()
    };
    if !body.is_empty() {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok();
        let content_type = if is_json {
            "application/json"
        } else {
            "text/plain; charset=utf-8"
        };
        response.headers.push("Content-Type", content_type);
    }
    response.body = Body::new(body);
    response
}
