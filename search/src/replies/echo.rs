//! The parts of a reply that repeat the app's request, such as a reference that is new each time.
//! They are links, so that the reply fits the next request too.

use indexmap::IndexMap;
use tapfuzz_traffic::{Content, Limits, Link, Place, Request, Value, is_credential_name};

use super::{BODY, HEADER};

/// The id by which a link names the request that its reply answers.
pub(crate) const REQUEST: u32 = u32::MAX;
const REMEMBERED: usize = 1 << 14;

/// Where the app has lately sent each text that looks like an id.
#[derive(Default)]
pub(crate) struct Echoes(IndexMap<String, Place>);

/// A request as the object that such links point into.
pub(crate) fn value_of(request: &Request, limits: &Limits) -> Value {
    let segments = request.url.path_segments().into_iter().flatten();
    let headers = request.headers.iter();
    let headers = headers.map(|(name, text)| (name.to_ascii_lowercase(), text));
    Value::Object(vec![
        (
            BODY.into(),
            Content::parse(&request.headers, &request.body, limits).1,
        ),
        ("query".into(), Value::from_pairs(request.url.query_pairs())),
        (
            "path".into(),
            Value::Array(segments.map(|text| Value::String(text.into())).collect()),
        ),
        (
            HEADER.into(),
            Value::from_pairs(
                headers.filter(|(name, _)| name.contains("-id") || name.contains("idempotency")),
            ),
        ),
    ])
}

fn is_id(text: &str) -> bool {
    (8..=256).contains(&text.len()) && text.contains(|c: char| c.is_ascii_digit())
}

fn texts(request: &Value) -> Vec<(Place, &str)> {
    let mut texts = Vec::new();
    request.walk(&mut |place, value| {
        let text = value.text().filter(|_| !is_credential_name(place.name()));
        texts.extend(text.map(|text| (place.clone(), text)));
    });
    texts
}

impl Echoes {
    pub fn note(&mut self, request: &Value) {
        if self.0.len() > REMEMBERED {
            self.0.drain(..REMEMBERED / 2);
        }
        for (place, text) in texts(request).into_iter().rev() {
            if is_id(text) {
                self.0.insert(text.to_owned(), place);
            }
        }
    }

    /// Links each id that the app has sent where `request` now has another. That is how the solver
    /// leaves a reply, since it knows only the id of an earlier run.
    pub fn link_stale(&self, reply: &mut Value, request: &Value) {
        link(reply, |_, text| {
            let place = self.0.get(text)?;
            (request.get(place)?.text()? != text).then(|| place.clone())
        });
    }
}

/// Links what a recorded reply has in common with its request.
pub(crate) fn link_shared(reply: &mut Value, request: &Value) {
    let sent = texts(request);
    link(reply, |name, text| {
        let mut same = sent.iter().filter(|(_, own)| *own == text);
        let named = same.clone().find(|(place, _)| place.name() == name);
        let (place, _) = named.or(same.next().filter(|_| is_id(text)))?;
        Some(place.clone())
    });
}

fn link(reply: &mut Value, source: impl Fn(&str, &str) -> Option<Place>) {
    for part in [HEADER, BODY] {
        let Some(part) = reply.field_mut(part).filter(|part| !part.is_leaf()) else {
            continue;
        };
        part.for_each_leaf_mut(&mut |name, leaf| {
            if let Value::String(text) | Value::Number(text) = leaf
                && let Some(place) = source(name, text)
            {
                *leaf = Value::Link(Box::new(Link {
                    call: REQUEST,
                    place,
                    recorded: std::mem::take(leaf),
                    ..Link::default()
                }));
            }
        });
    }
}

/// `reply` as it answers `request`.
pub(crate) fn resolve(reply: &Value, request: &Value) -> Value {
    let mut reply = reply.clone();
    reply.for_each_leaf_mut(&mut |_, leaf| {
        if let Value::Link(link) = leaf {
            *leaf = match request.get(&link.place).and_then(Value::text) {
                Some(text) => link.value(text),
                None => std::mem::take(&mut link.recorded),
            };
        }
    });
    reply
}
