//! Why a request matched nothing.

use std::fmt;

use serde::Serialize;
use tapfuzz_traffic::{Body, Headers, Response, printable};

use super::call::Call;
use super::entry::Entry;
use super::field::Field;
use super::library::Library;
use super::nearest;
use super::secrecy::abridged;

const MOST_DIFFERENCES: usize = 10;

/// A request that the recording does not hold. No credential appears in it.
#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    /// The method, URL and operation.
    pub request: String,
    /// The same for the recorded entry that is most like it.
    pub nearest: Option<String>,
    pub differences: Vec<String>,
}

impl Miss {
    pub(super) fn new(
        library: &Library,
        request: String,
        call: &Call,
        scope: &[usize],
        nearest: Option<&Entry>,
    ) -> Miss {
        let title = |entry: &Entry| entry.call.title(library.origins.text(entry.origin));
        Miss {
            request,
            nearest: nearest.map(title),
            differences: nearest
                .map(|entry| describe(library, entry, call, scope))
                .unwrap_or_default(),
        }
    }

    pub(super) fn ambiguous<'a>(request: String, origins: impl Iterator<Item = &'a str>) -> Miss {
        let origins = origins.collect::<Vec<_>>().join(" and ");
        let advice = format!(
            "origin: it was recorded for {origins}; name one in the Host header or with --host"
        );
        Miss {
            request,
            nearest: None,
            differences: vec![advice],
        }
    }

    /// Words the miss for a WebSocket message, which was matched as if it were posted.
    pub(super) fn of_message(self) -> Miss {
        let reword = |title: String| title.replacen("POST", "message to", 1);
        Miss {
            request: reword(self.request),
            nearest: self.nearest.map(reword),
            ..self
        }
    }

    /// The 404 that tells the client.
    pub fn response(&self) -> Response {
        #[derive(Serialize)]
        struct Report<'a> {
            error: &'a str,
            #[serde(flatten)]
            miss: &'a Miss,
        }
        let error = "tapfuzz mock: no recorded entry matches this request";
        let mut response = json_response(404, &Report { error, miss: self });
        response.headers.push("X-Tapfuzz", "miss");
        response
    }
}

pub fn json_response(status: u16, value: &impl Serialize) -> Response {
    let mut headers = Headers::default();
    headers.push("Content-Type", "application/json");
    headers.push("X-Content-Type-Options", "nosniff");
    let body = Body::new(serde_json::to_string_pretty(value).unwrap_or_default() + "\n");
    Response {
        status,
        headers,
        body,
        ..Response::default()
    }
}

fn describe(library: &Library, entry: &Entry, call: &Call, scope: &[usize]) -> Vec<String> {
    let mut lines = Vec::new();
    if !scope.contains(&entry.origin) {
        lines.push(format!(
            "origin: recorded {}",
            library.origins.text(entry.origin)
        ));
    }
    for (what, recorded, sent) in [
        ("method", entry.call.method.as_str(), call.method.as_str()),
        ("path", &entry.call.path, &call.path),
        ("operation", &entry.call.name, &call.name),
    ] {
        if recorded != sent {
            let (recorded, sent) = (abridged(recorded), abridged(sent));
            lines.push(format!("{what}: recorded {recorded:?}, got {sent:?}"));
        }
    }
    if !entry.suits(call) {
        lines.push(
            "status: only a 304 was recorded; record again with the client's cache off".into(),
        );
    }
    if !scope.contains(&entry.origin) && entry.call.path != call.path {
        // The two are unrelated, and every field would be listed.
        return lines;
    }
    let fields = nearest::differences(library, entry, call);
    for &(recorded, sent) in fields.iter().take(MOST_DIFFERENCES) {
        let place = printable(recorded.or(sent).map_or("", |field| &field.place));
        let skipped = recorded
            .zip(sent)
            .map_or(0, |(a, b)| shared_start(&a.text, &b.text));
        let shown =
            |field: Option<&Field>| field.map_or("nothing".into(), |field| field.shown(skipped));
        lines.push(format!(
            "{place}: recorded {}, got {}",
            shown(recorded),
            shown(sent)
        ));
    }
    if fields.len() > MOST_DIFFERENCES {
        lines.push(format!("and {} more", fields.len() - MOST_DIFFERENCES));
    }
    lines
}

/// How many characters of two long texts to leave out, so that what differs is in view.
fn shared_start(a: &str, b: &str) -> usize {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    if shared > 60 { shared - 20 } else { 0 }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.request)?;
        if let Some(nearest) = &self.nearest {
            write!(f, "\n  nearest: {nearest}")?;
        }
        self.differences
            .iter()
            .try_for_each(|line| write!(f, "\n  {line}"))
    }
}
