//! GraphQL over HTTP. A document is read only as far as it takes to name its operation.

use tapfuzz_traffic::{Content, Limits, Value};

use crate::{Call, Part, names};

pub(super) const ENVELOPE: &[&str] = &[
    "query",
    "operationName",
    "extensions",
    "documentId",
    "doc_id",
    "queryId",
    "id",
];
/// How much of a persisted document's id names it.
const ID_LENGTH: usize = 16;

pub(super) struct Found {
    pub name: String,
    /// Unknown for a persisted document.
    pub is_query: Option<bool>,
}

impl Found {
    pub fn is_safe(&self) -> bool {
        let by_name = || self.name.ends_with("Query") || names::means_reading(&self.name);
        self.is_query.unwrap_or_else(by_name)
    }
}

pub(super) fn in_call(call: &Call) -> Option<Found> {
    match call.part(Part::Body) {
        Some(Value::String(document)) if call.content == Some(Content::Text) => {
            let media_type = call.part(Part::Header)?.field("content-type")?.text()?;
            operation(document, None).filter(|_| media_type.contains("graphql"))
        }
        Some(body) => in_request(body),
        None => in_request(call.part(Part::Query)?),
    }
}

/// The operation that a body or a query asks for.
pub(super) fn in_request(request: &Value) -> Option<Found> {
    let text = |name| request.field(name)?.text().filter(|text| !text.is_empty());
    if let Some(document) = text("query") {
        return operation(document, text("operationName"));
    }
    let id = persisted_id(request)?;
    let short_id = || id.chars().take(ID_LENGTH).collect();
    Some(Found {
        name: text("operationName").map_or_else(short_id, str::to_owned),
        is_query: None,
    })
}

fn persisted_id(request: &Value) -> Option<String> {
    let hash = |extensions: &Value| {
        let hash = extensions.field("persistedQuery")?.field("sha256Hash")?;
        hash.text().map(str::to_owned)
    };
    let by_hash = match request.field("extensions") {
        Some(Value::String(json)) => Value::from_json(json.as_bytes(), 8)
            .ok()
            .and_then(|e| hash(&e)),
        other => other.and_then(hash),
    };
    by_hash.or_else(|| {
        request.field("variables")?;
        // A bare `id` beside `variables` is as likely to name a template or a job.
        let own = request.field("operationName").map(|_| "id");
        let mut names = ["documentId", "doc_id", "queryId"].into_iter().chain(own);
        names.find_map(|name| request.field(name)?.text().map(str::to_owned))
    })
}

pub(super) fn parse_variables(call: &mut Call, limits: &Limits) {
    for part in [Part::Query, Part::Body] {
        let Some(Value::String(text)) = call.part(part).and_then(|p| p.field("variables")) else {
            continue;
        };
        if let Ok(parsed @ Value::Object(_)) = Value::from_json(text.as_bytes(), limits.nesting)
            && in_call(call).is_some()
            && let Some(variables) = call.part_mut(part).and_then(|p| p.field_mut("variables"))
        {
            *variables = parsed;
        }
    }
}

/// The operation called `wanted`, or else the first. Text that is no document has none.
fn operation(document: &str, wanted: Option<&str>) -> Option<Found> {
    let mut tokens = tokens(document);
    let mut first = None;
    while let Some(start) = tokens.next() {
        if !["{", "query", "mutation", "subscription", "fragment"].contains(&start) {
            return None;
        }
        let mut name = None;
        let mut token = start;
        while token != "{" {
            let before = std::mem::replace(&mut token, tokens.next()?);
            if before == start && is_name(token) {
                name.get_or_insert(token);
            }
        }
        let roots = root_fields(&mut tokens)?;
        let found = Found {
            name: name.map_or_else(|| format!("{{{}}}", roots.join(",")), str::to_owned),
            is_query: Some(matches!(start, "{" | "query")),
        };
        match start {
            "fragment" => {}
            _ if wanted.is_none() || wanted == name => return Some(found),
            _ => drop(first.get_or_insert(found)),
        }
    }
    first
}

/// Consumes a selection whose brace is open, and gives its own fields without their aliases.
fn root_fields<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Vec<&'a str>> {
    const SHOWN: usize = 8;
    let (mut fields, mut depth, mut before) = (Vec::new(), 1, "{");
    while depth > 0 {
        let token = tokens.next()?;
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            "." | "@" => {}
            ":" => drop((depth == 1).then(|| fields.pop())),
            _ if !is_name(token) => return None,
            _ if depth == 1 && before != "@" => fields.push(token),
            _ => {}
        }
        before = token;
    }
    fields.dedup();
    fields.truncate(SHOWN);
    Some(fields).filter(|fields| !fields.is_empty())
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// Names, strings and single characters. Comments, and all that stands in parentheses, are left out.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let mut parentheses = 0_usize;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', '\u{feff}']);
            let length = match rest.chars().next()? {
                '#' => rest.find(['\r', '\n']),
                '"' if rest.starts_with(r#"""""#) => string_length(rest, r#"""""#, r#"\""""#),
                '"' => string_length(rest, "\"", "\\"),
                _ if is_name(rest) => rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_'),
                other => Some(other.len_utf8()),
            };
            let token;
            (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
            match token {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.checked_sub(1)?,
                _ if parentheses > 0 || token.starts_with('#') => {}
                _ => return Some(token),
            }
        }
    })
}

/// The length of the string that `text` starts with. What follows an `escape` does not end it.
fn string_length(text: &str, quote: &str, escape: &str) -> Option<usize> {
    let mut at = quote.len();
    loop {
        let rest = text.as_bytes().get(at..)?;
        if rest.starts_with(quote.as_bytes()) {
            return Some(at + quote.len());
        }
        at += match rest.starts_with(escape.as_bytes()) {
            true => escape.len().max(2),
            false => 1,
        };
    }
}
