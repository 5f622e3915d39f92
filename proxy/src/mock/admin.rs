//! The admin API, under `/__tapfuzz/`.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tapfuzz_traffic::{Content, Limits, Response, Value, is_loopback};

use super::journal::Record;
use super::miss::{Miss, json_response};
use super::origins::origin_of;
use super::recorded::Mock;
use super::responder::{Incoming, Outcome};
use super::rules::Selector;
use super::secrecy::{abridged, hide};

const PREFIX: &str = "/__tapfuzz/";
const VERSION: u32 = 1;

/// Gives nothing for a request that is not meant for the admin API.
pub fn respond(mock: &Mock, incoming: &Incoming) -> Option<Response> {
    let (method, url) = (&incoming.request.method, &incoming.request.url);
    let action = url.path().strip_prefix(PREFIX)?;
    let refuse = |status, why: &str| json_response(status, &json!({"error": why}));
    // The name counts too, or a web page could reach us through a name of its own.
    if !incoming.is_local || !is_loopback(url) {
        return Some(refuse(403, "the admin API answers on loopback only"));
    }
    let query: Vec<_> = url.query_pairs().into_owned().collect();
    let outcome = match (method.as_str(), action) {
        ("POST", "reset") => reset(mock, &query),
        ("GET", "requests") => list(mock, query, true),
        ("GET", "count") => list(mock, query, false),
        _ => {
            return Some(refuse(
                404,
                "the admin API has POST reset, GET requests and GET count",
            ));
        }
    };
    Some(outcome.unwrap_or_else(|error| refuse(400, &format!("{error:#}"))))
}

fn reset(mock: &Mock, query: &[(String, String)]) -> Result<Response> {
    match query {
        [] => mock.reset(None),
        [(key, worker)] if key == "worker" => mock.reset(Some(worker)),
        _ => anyhow::bail!("reset takes only ?worker=NAME"),
    }
    Ok(Response {
        status: 204,
        ..Response::default()
    })
}

#[derive(Serialize)]
struct Listing<'a> {
    version: u32,
    count: usize,
    dropped: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    requests: Option<Vec<Shown<'a>>>,
}

#[derive(Serialize)]
struct Shown<'a> {
    time: jiff::Timestamp,
    worker: &'a str,
    method: &'a str,
    url: String,
    query: Box<RawValue>,
    headers: Box<RawValue>,
    body: Box<RawValue>,
    outcome: Outcome,
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miss: Option<&'a Miss>,
}

fn list(mock: &Mock, query: Vec<(String, String)>, in_full: bool) -> Result<Response> {
    let (mut worker, mut outcome, mut parts) = (None, None, Vec::new());
    for (key, value) in query {
        match &*key {
            "worker" => worker = Some(value),
            "outcome" => outcome = Some(serde_json::from_value::<Outcome>(value.into())?),
            _ => parts.push((key, value)),
        }
    }
    let selector = Selector::new(parts)?;
    let (mut records, dropped) = mock.journal();
    records.retain(|record| {
        let incoming = &record.incoming;
        worker
            .as_ref()
            .is_none_or(|worker| *worker == incoming.worker)
            && outcome.is_none_or(|outcome| outcome == record.outcome)
            && mock.picks(&selector, incoming, &mock.parse(incoming))
    });
    let shown = records.iter().map(|record| show(record, mock.limits()));
    let requests = in_full.then(|| shown.collect::<Result<_>>()).transpose()?;
    let listing = Listing {
        version: VERSION,
        count: records.len(),
        dropped,
        requests,
    };
    Ok(json_response(200, &listing))
}

fn show<'a>(record: &'a Record, limits: &Limits) -> Result<Shown<'a>> {
    let request = &record.incoming.request;
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| (name.to_ascii_lowercase(), value));
    let json = |mut value: Value| {
        hide(&mut value);
        RawValue::from_string(value.to_json())
    };
    Ok(Shown {
        time: record.time,
        worker: &record.incoming.worker,
        method: request.method.as_str(),
        url: [&origin_of(&request.url), &*abridged(request.url.path())].concat(),
        query: json(Value::from_pairs(request.url.query_pairs()))?,
        headers: json(Value::from_pairs(headers))?,
        body: json(Content::parse(&request.headers, &request.body, limits).1)?,
        outcome: record.outcome,
        status: record.status,
        miss: record.miss.as_deref(),
    })
}
