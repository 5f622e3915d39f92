//! Finding the values that a request took from an earlier reply.

use std::collections::{HashMap, HashSet};

use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Link, Place, Value, is_credential_name};

use crate::call::{Call, LOCATION, Part, is_routine_header};
use crate::{Protocol, looks_like_value, names};

/// How many of the places where one text appeared are remembered.
const SOURCES: usize = 32;
const LONGEST_TEXT: usize = 8192;

#[derive(Default)]
pub(crate) struct Linker {
    given: HashMap<String, Vec<Source>>,
    /// Texts that the client knew before any reply gave them, and so did not take from one.
    invented: HashSet<String>,
}

struct Source {
    call: u32,
    place: Place,
    /// The kind of thing that the value identifies, if it is an id.
    noun: Option<String>,
    /// The reply is to the call that made that thing.
    created: bool,
}

impl Linker {
    /// Turns each part of `call` that an earlier reply gave into a link.
    pub fn link(&mut self, call: &mut Call) {
        let protocol = Protocol::of(call);
        let mut links = Vec::new();
        call.input.walk(&mut |place, value| {
            let Some(text) = value.text() else { return };
            let is_header = Part::of(place) == Some(Part::Header);
            if (is_header && is_routine_header(place.name())) || protocol.is_envelope(place) {
                return;
            }
            // An authentication scheme stands before its token.
            let start = text
                .rfind(' ')
                .filter(|_| is_header)
                .map_or(0, |space| space + 1);
            let (prefix, text) = text.split_at(start);
            if let Some(source) = self.source(call, place, text) {
                let link = Link {
                    call: source.call,
                    place: source.place.clone(),
                    prefix: prefix.to_owned(),
                    recorded: value.clone(),
                    ..Link::default()
                };
                links.push((place.clone(), link));
            } else if !self.given.contains_key(text) && text.len() <= LONGEST_TEXT {
                self.invented.insert(text.to_owned());
            }
        });
        for (place, link) in links {
            if let Some(value) = call.input.get_mut(&place) {
                *value = Value::Link(Box::new(link));
            }
        }
    }

    fn source(&self, call: &Call, place: &Place, text: &str) -> Option<&Source> {
        let sources = self.given.get(text)?;
        if Part::of(place) == Some(Part::Cookie) {
            let same_cookie = sources.iter().find(|source| source.place == *place);
            if same_cookie.is_some() {
                return same_cookie;
            }
        }
        let is_credential = is_credential_name(place.name()) && text.len() >= 4;
        if (is_credential || is_distinctive(text)) && !self.invented.contains(text) {
            return sources.first();
        }
        // Small numbers turn up everywhere, so the names have to agree too.
        let noun = noun_in_request(call, place, text)?;
        let agrees = |s: &&Source| s.noun.as_ref().is_some_and(|n| names::alike(n, &noun));
        let in_path = Part::of(place) == Some(Part::Path);
        let latest_created = || sources.iter().rev().filter(|source| source.created);
        latest_created()
            .find(agrees)
            .or_else(|| sources.iter().find(agrees))
            // An id that only this one reply ever gave needs no agreement.
            .or_else(|| {
                latest_created()
                    .next()
                    .filter(|_| in_path && sources.len() == 1)
            })
    }

    /// Remembers what the successful reply to `call` gave.
    pub fn learn(&mut self, call: &Call, reply: &Value) {
        let protocol = Protocol::of(call);
        reply.walk(&mut |place, value| {
            if protocol.is_envelope(place) {
                return;
            }
            let Some(text) = value
                .text()
                .filter(|t| (1..=LONGEST_TEXT).contains(&t.len()))
            else {
                return;
            };
            let noun = noun_in_reply(call, place);
            let is_cookie = Part::of(place) == Some(Part::Cookie);
            if noun.is_none()
                && !is_cookie
                && !is_distinctive(text)
                && !is_credential_name(place.name())
            {
                return;
            }
            let sources = self.given.entry(text.to_owned()).or_default();
            if sources.len() == SOURCES {
                // The first is where the value came from, and the latest are the likeliest.
                sources.remove(1);
            }
            sources.push(Source {
                call: call.id,
                place: place.clone(),
                noun,
                created: names_own_resource(call, place),
            });
        });
    }
}

/// Whether two equal texts of this look are unlikely to be equal by chance.
fn is_distinctive(text: &str) -> bool {
    let format = Format::of(text);
    let is_opaque = !text.contains(char::is_whitespace)
        && (text.contains(|c: char| c.is_ascii_digit()) || text.len() >= 16);
    let is_everyday = format.is("moment") || (format.is("number") && !format.is("integer"));
    text.len() >= 6 && is_opaque && !is_everyday
}

/// The noun of the last literal segment before `end`.
fn collection(call: &Call, end: usize) -> Option<String> {
    let before = call.segments().iter().take(end).rev();
    let mut words = before.filter_map(|segment| match segment {
        Value::String(text) if !text.is_empty() && !looks_like_value(text) => Some(text),
        _ => None,
    });
    words.next().map(|word| names::noun(word))
}

/// The noun that a field identifies. A bare `id` takes it from its object, or else from the path.
fn noun_of_field(call: &Call, place: &Place) -> Option<String> {
    const ENVELOPES: &[&str] = &["data", "result", "results", "content", "value", "records"];
    let noun = names::identified(place.name())?;
    if !noun.is_empty() {
        return Some(noun);
    }
    let keys: Vec<_> = place.keys().skip(1).collect();
    match keys
        .iter()
        .rev()
        .skip(1)
        .find(|key| !ENVELOPES.contains(key))
    {
        // At the top, `items` is a page of the collection rather than a kind of thing.
        Some(&owner) if owner != "items" || keys.len() > 2 || !call.is_safe() => {
            Some(names::noun(owner))
        }
        _ => collection(call, usize::MAX),
    }
}

fn noun_in_request(call: &Call, place: &Place, text: &str) -> Option<String> {
    match Part::segment_index(place) {
        Some(index) if looks_like_value(text) => collection(call, index),
        Some(_) => None,
        None => noun_of_field(call, place),
    }
}

fn noun_in_reply(call: &Call, place: &Place) -> Option<String> {
    match Part::of(place) {
        Some(Part::Body) if place.0.len() > 1 => noun_of_field(call, place),
        Some(Part::Body) => collection(call, usize::MAX).filter(|_| !call.is_safe()),
        _ if place.name() == LOCATION && place.0.len() == 1 => collection(call, usize::MAX),
        _ => None,
    }
}

/// Whether `place`, in the reply to `call`, holds the id of the thing that the call itself made.
pub fn names_own_resource(call: &Call, place: &Place) -> bool {
    let in_list = place.keys().count() < place.0.len();
    let nouns = noun_in_reply(call, place).zip(collection(call, usize::MAX));
    call.method == "POST" && !in_list && nouns.is_some_and(|(a, b)| names::alike(&a, &b))
}
