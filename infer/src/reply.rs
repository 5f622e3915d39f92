//! A reply as data to link to.

use std::sync::LazyLock;

use quick_xml::escape::unescape;
use quick_xml::events::attributes::Attributes;
use regex::Regex;
use tapfuzz_traffic::{Content, Limits, Place, Response, Value};
use url::form_urlencoded;

use crate::call::decode;
use crate::tokens::tokens;
use crate::{Part, Shape, looks_like_value};

/// The id in the path of `Location`.
pub(crate) const LOCATION: &str = "location";
/// The parameters in the query and the fragment of `Location`.
pub(crate) const REDIRECT: &str = "redirect";
/// What a page holds for its forms and scripts to send back.
pub(crate) const PAGE: &str = "page";
const MOST_HANDOUTS: usize = 256;

/// A reply as the object that links point into: `body`, `cookie`, `header`, `location`, `redirect`
/// and `page`.
pub fn reply_value(response: &Response, limits: &Limits) -> Value {
    with_body(response, body_value(response, limits))
}

pub(crate) fn body_value(response: &Response, limits: &Limits) -> Option<Value> {
    let has_body = !response.body.bytes.is_empty();
    has_body.then(|| Content::parse(&response.headers, &response.body, limits).1)
}

/// Adds the body of a reply to `shape`.
pub(crate) fn add_body(shape: &mut Shape, response: &Response, limits: &Limits) {
    let media = response.headers.get("content-type").unwrap_or_default();
    let is_json = media == "application/json" || media.starts_with("application/json;");
    let body = Some(&response.body).filter(|body| is_json && !body.truncated);
    match body.and_then(|body| tokens(&body.bytes, limits.nesting)) {
        Some(tokens) => shape.add_tokens(&mut &*tokens),
        None => body_value(response, limits)
            .iter()
            .for_each(|body| shape.add(body)),
    }
}

/// [`reply_value`] with a body that has been parsed, or is one member of a batch.
pub(crate) fn with_body(response: &Response, body: Option<Value>) -> Value {
    let headers = &response.headers;
    let lower = headers
        .iter()
        .map(|(name, v)| (name.to_ascii_lowercase(), v));
    let mut fields = Vec::from_iter(body.map(|body| (Part::Body.name(), body)));
    fields.push((Part::Cookie.name(), latest(headers.set_cookies())));
    fields.push((Part::Header.name(), Value::from_pairs(lower)));
    if let Some(url) = headers.get("location") {
        fields.push((LOCATION, Value::String(located(url))));
        fields.push((REDIRECT, by_name(parameters(url))));
    }
    if headers.media_type().is_some_and(|t| t.contains("html")) {
        let html = String::from_utf8_lossy(&response.body.bytes);
        fields.push((PAGE, by_name(handouts(&html))));
    }
    Value::Object(fields.into_iter().map(|(k, v)| (k.into(), v)).collect())
}

/// The last segment of a URL's path, or the id in one like `/orders/7/edit`.
fn located(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let path = path
        .split_once("//")
        .map_or(path, |(_, rest)| rest.trim_start_matches(|c| c != '/'));
    let mut segments = path.trim_end_matches('/').rsplit('/').map(decode);
    let last = segments.next().unwrap_or_default();
    let is_view = last.bytes().all(|byte| byte.is_ascii_lowercase());
    let before = segments
        .next()
        .filter(|id| is_view && id.contains(|c: char| c.is_ascii_digit()) && looks_like_value(id));
    before.unwrap_or(last)
}

/// Whether a place of a reply holds something that was put there for the client to send on.
pub(crate) fn is_handout(place: &Place) -> bool {
    matches!(place.keys().next(), Some(REDIRECT | PAGE))
}

/// A reply may clear a cookie and then set it.
fn latest<'a>(cookies: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let jar: indexmap::IndexMap<_, _> = cookies.collect();
    Value::from_pairs(jar)
}

/// Values go by name and not by position, so that a link survives changes to the page. A further
/// value of one name is numbered, as in `name#2`.
fn by_name(pairs: impl IntoIterator<Item = (String, String)>) -> Value {
    let mut seen: Vec<(String, String)> = Vec::new();
    let mut fields = Vec::new();
    for pair in pairs {
        if seen.len() < MOST_HANDOUTS && !seen.contains(&pair) {
            let key = match seen.iter().filter(|(name, _)| *name == pair.0).count() {
                0 => pair.0.clone(),
                earlier => format!("{}#{}", pair.0, earlier + 1),
            };
            fields.push((key, Value::String(pair.1.clone())));
            seen.push(pair);
        }
    }
    Value::Object(fields)
}

fn parameters(url: &str) -> impl Iterator<Item = (String, String)> {
    let lists = url.split(['?', '#']).skip(1);
    lists.flat_map(|list| form_urlencoded::parse(list.as_bytes()).into_owned())
}

/// Hidden inputs, `<meta>` tags, the parameters of forms' actions, and CSRF tokens in scripts.
fn handouts(html: &str) -> Vec<(String, String)> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<((?i-u:input|meta|form))\s((?:[^>"']|"[^"]*"|'[^']*')*)>"#)
            .expect("the pattern is valid")
    });
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"((?i-u:[cx]srf[\w-]*))["']?\s*[:=]\s*["']([^"'\s<>]{8,})["']"#)
            .expect("the pattern is valid")
    });
    let mut found = Vec::new();
    for (_, [tag, attributes]) in TAG.captures_iter(html).map(|tag| tag.extract()) {
        let attribute = |name: &str| {
            let mut all = Attributes::html(attributes, 0).flatten();
            let text = all.find(|a| a.key.0.eq_ignore_ascii_case(name))?.value;
            Some(unescape(&text).map_or_else(|_| text.to_string(), String::from))
        };
        let name = || attribute("name").or_else(|| attribute("id"));
        match &*tag.to_ascii_lowercase() {
            "form" => found.extend(parameters(&attribute("action").unwrap_or_default())),
            "meta" => found.extend(name().zip(attribute("content"))),
            _ if attribute("type").is_some_and(|kind| kind.eq_ignore_ascii_case("hidden")) => {
                found.extend(name().zip(attribute("value")));
            }
            _ => {}
        }
    }
    let assignments = ASSIGNMENT.captures_iter(html).map(|pair| pair.extract().1);
    found.extend(assignments.map(|[name, text]| (name.into(), text.into())));
    found
}
