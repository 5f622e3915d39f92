//! Finding the values that a request took from an earlier reply.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Link, Place, Spelling, Value, is_credential_name};

use crate::assembly::Seen;
use crate::call::{Call, Part, is_routine_header};
use crate::nouns::{Subject, last_noun};
use crate::reply::is_handout;
use crate::{Operation, Protocol, Segment, looks_like_value, names};

/// How many of the places where one text appeared are remembered.
const SOURCES: usize = 32;
const LONGEST_TEXT: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Linker {
    given: HashMap<String, Vec<Source>>,
    /// Texts that the client knew before any reply gave them, and so did not take from one.
    invented: HashSet<String>,
}

#[derive(Clone)]
struct Source {
    call: u32,
    origin: usize,
    place: Place,
    spelling: Spelling,
    /// The kind of thing that the value identifies, if it is an id.
    noun: Option<String>,
    /// The reply is to the call that made that thing.
    created: bool,
}

impl Source {
    fn link(&self) -> Link {
        Link {
            call: self.call,
            place: self.place.clone(),
            spelling: self.spelling,
            ..Link::default()
        }
    }
}

/// A value of a request that may be a link.
struct Use<'a> {
    origin: usize,
    place: &'a Place,
    /// The kind of thing that it would identify.
    noun: Option<String>,
}

/// Visits the values of a call that the client may have taken from a reply.
fn each_value<'a>(call: &'a Call, visit: &mut impl FnMut(&Place, &'a Value, &'a str)) {
    let protocol = Protocol::of(call);
    call.input.walk(&mut |place, value| {
        if let Some(text) = value.text()
            && (1..=LONGEST_TEXT).contains(&text.len())
            && !(Part::of(place) == Some(Part::Header) && is_routine_header(place.name()))
            && !protocol.is_envelope(place)
        {
            visit(place, value, text);
        }
    });
}

/// The texts of a call that are worth seeking in earlier replies, each small id with its noun.
pub(crate) fn candidates(call: &Call) -> Vec<(&str, Option<String>)> {
    let subject = Subject::of(call);
    let mut found = Vec::new();
    each_value(call, &mut |place, _, text| {
        let is_segment = Part::of(place) == Some(Part::Path);
        let text = text.rsplit(' ').next().unwrap_or_default();
        if is_distinctive(text) && (!is_segment || looks_like_value(text) || text.contains('-')) {
            found.push((text, None));
        } else if !text.is_empty() && (!is_segment || looks_like_value(text)) {
            found.extend(subject.in_request(place).map(|noun| (text, Some(noun))));
        }
    });
    found
}

impl Linker {
    /// Turns each part of the call that an earlier reply gave into a link, and learns its reply.
    pub fn add(&mut self, seen: &mut Seen, operation: &Operation) {
        let call = &seen.example.call;
        let subject = Subject::of(call);
        let mut links = Vec::new();
        each_value(call, &mut |place, value, text| {
            let segment = Part::segment_index(place).map(|index| &operation.path[index]);
            if matches!(segment, Some(Segment::Literal(_))) && !is_distinctive(text) {
                return;
            }
            let used = Use {
                origin: seen.origin,
                place,
                noun: match Part::segment_index(place) {
                    Some(index) => last_noun(
                        operation.path[..index]
                            .iter()
                            .rev()
                            .filter_map(Segment::literal)
                            .filter(|word| !word.is_empty()),
                    ),
                    None => subject.in_request(place),
                },
            };
            match self.link(&used, text) {
                Some(mut link) => {
                    link.recorded = value.clone();
                    links.push((place.clone(), link));
                }
                None => {
                    let texts = [text, text.rsplit(' ').next().unwrap_or_default()];
                    let new = texts.into_iter().filter(|t| !self.given.contains_key(*t));
                    self.invented.extend(new.map(str::to_owned));
                }
            }
        });
        self.add_companions(call, operation, &mut links);
        self.learn(seen);
        for (place, link) in links {
            if let Some(value) = seen.example.call.input.get_mut(&place) {
                *value = Value::Link(Box::new(link));
            }
        }
    }

    /// Where one reply gave a parameter of the path, it is the source of the others that it has,
    /// as a new repository's is of its owner's name.
    fn add_companions(&self, call: &Call, operation: &Operation, links: &mut Vec<(Place, Link)>) {
        let in_path = links
            .iter()
            .filter(|(place, _)| Part::of(place) == Some(Part::Path));
        let givers: Vec<_> = in_path.map(|(_, link)| link.call).collect();
        for (index, (value, segment)) in call.segments().iter().zip(&operation.path).enumerate() {
            let place = Part::segment(index);
            let text = value.text().filter(|text| !looks_like_value(text));
            let sources = text.and_then(|text| self.given.get(text));
            let source = sources
                .into_iter()
                .flatten()
                .find(|s| givers.contains(&s.call));
            if let (Some(source), None) = (source, segment.literal())
                && links.iter().all(|(linked, _)| *linked != place)
            {
                let recorded = value.clone();
                links.push((
                    place,
                    Link {
                        recorded,
                        ..source.link()
                    },
                ));
            }
        }
    }

    /// A link for the whole of `text`, or for what follows a scheme such as `Bearer ` or `token:`.
    fn link(&self, used: &Use, text: &str) -> Option<Link> {
        let space = text
            .rfind(' ')
            .filter(|_| Part::of(used.place) == Some(Part::Header));
        let is_scheme = |&end: &usize| {
            text[..end]
                .bytes()
                .all(|b| b.is_ascii_alphabetic() || b == b' ')
        };
        let label = text.find([':', '=']).filter(is_scheme);
        let starts = [space, label].into_iter().flatten().map(|end| end + 1);
        [0].into_iter().chain(starts).find_map(|start| {
            let (prefix, text) = text.split_at(start);
            let encoded = || {
                let plain = Spelling::Decoded.apply(text);
                let source = self.source(used, &plain)?;
                let fits =
                    source.spelling == Spelling::Same && Spelling::Encoded.apply(&plain) == text;
                fits.then_some((source, Spelling::Encoded))
            };
            let as_given = self
                .source(used, text)
                .map(|source| (source, source.spelling));
            let (source, spelling) = as_given.or_else(|| text.contains('%').then(encoded)?)?;
            Some(Link {
                prefix: prefix.to_owned(),
                spelling,
                ..source.link()
            })
        })
    }

    fn source(&self, used: &Use, text: &str) -> Option<&Source> {
        let sources = self.given.get(text)?;
        let own = || sources.iter().filter(|source| source.origin == used.origin);
        let (place, name) = (used.place, used.place.name());
        if Part::of(place) == Some(Part::Cookie)
            && let Some(same_cookie) = sources.iter().find(|source| source.place == *place)
        {
            return Some(same_cookie);
        }
        let is_learned = !self.invented.contains(text);
        if is_learned && is_credential_name(name) && text.len() >= 4 {
            return sources.first();
        }
        let is_word = text.len() < 4 || text.bytes().all(|b| b.is_ascii_lowercase());
        let hands_out = |s: &&Source| is_handout(&s.place) && s.place.name() == name;
        if let Some(handout) = sources.iter().rfind(hands_out)
            && is_learned
            && !is_word
        {
            return Some(handout);
        }
        if is_learned && is_distinctive(text) {
            return own()
                .min_by_key(|s| (s.call, s.spelling == Spelling::Tail))
                .or(sources.first());
        }
        // Small numbers turn up everywhere, so the names have to agree too.
        let in_path = Part::of(place) == Some(Part::Path);
        let noun = used.noun.as_ref()?;
        let agrees = |s: &&Source| s.noun.as_ref().is_some_and(|n| names::alike(n, noun));
        let latest_created = || own().rev().filter(|source| source.created);
        // An id in a field of its own is better than the same at the end of a URL.
        let rank = |s: &&Source| (Reverse(s.call), s.spelling == Spelling::Tail);
        let made = latest_created().filter(agrees).min_by_key(rank);
        // A name that the client chose is the server's only once it has made a thing of that name.
        if !is_learned && in_path && !looks_like_value(text) {
            return made;
        }
        made.or_else(|| {
            own()
                .filter(agrees)
                .min_by_key(|s| s.spelling == Spelling::Tail)
        })
        // An id that only this one reply ever gave needs no agreement.
        .or_else(|| {
            latest_created()
                .next()
                .filter(|_| in_path && sources.len() == 1 && looks_like_value(text))
        })
    }

    fn learn(&mut self, seen: &Seen) {
        let call = &seen.example.call;
        let (protocol, subject) = (Protocol::of(call), Subject::of(call));
        seen.reply.walk(&mut |place, value| {
            let text = value.text().unwrap_or_default();
            let is_in_envelope = place.0.len() > 1 && protocol.is_envelope(place);
            if !(1..=LONGEST_TEXT).contains(&text.len()) || is_in_envelope {
                return;
            }
            let part = Part::of(place);
            let is_credential = || part == Some(Part::Cookie) || is_credential_name(place.name());
            // A refusal may bring the session or the CSRF token that the next try needs.
            if !seen.example.succeeded() && (part == Some(Part::Body) || !is_credential()) {
                return;
            }
            let is_word = matches!(value, Value::String(_)) && text.parse::<f64>().is_err();
            let noun = subject.in_reply(place);
            let noun = noun.or_else(|| subject.named_in_reply(place).filter(|_| is_word));
            let source = |noun: Option<String>, spelling| Source {
                call: call.id,
                origin: seen.origin,
                place: place.clone(),
                spelling,
                created: noun.as_ref().is_some_and(|noun| subject.made(place, noun)),
                noun,
            };
            if part == Some(Part::Body)
                && let Some((id, noun)) = addressed(place, text)
            {
                self.remember(&id, source(Some(noun), Spelling::Tail));
            }
            if noun.is_none() && !is_handout(place) && !is_distinctive(text) && !is_credential() {
                return;
            }
            let mut source = source(noun, Spelling::Same);
            let decoded = Spelling::Decoded.apply(text);
            if decoded != text {
                self.remember(text, source.clone());
                source.spelling = Spelling::Decoded;
            }
            self.remember(&decoded, source);
        });
    }

    fn remember(&mut self, text: &str, source: Source) {
        let sources = self.given.entry(text.to_owned()).or_default();
        if sources.len() == SOURCES {
            // The first is where the value came from. The likeliest are the makers and the latest.
            let mention = (1..SOURCES).find(|&index| !sources[index].created);
            sources.remove(mention.unwrap_or(1));
        }
        sources.push(source);
    }
}

/// The id that a URL such as `https://shop.test/orders/7` ends in, and its noun.
fn addressed(place: &Place, url: &str) -> Option<(String, String)> {
    let is_url = url.starts_with('/') || url.starts_with("http");
    let is_own = names::is_among(place.name(), "href url uri self link location redirect @id");
    let id = (is_url && is_own).then(|| Spelling::Tail.apply(url))?;
    let path = url.split(['?', '#', '{']).next()?.trim_end_matches('/');
    let collection = path.rsplit('/').nth(1).filter(|word| !word.is_empty())?;
    looks_like_value(&id).then(|| (id.into_owned(), names::collection(collection)))
}

/// Whether two equal texts of this look are unlikely to be equal by chance.
fn is_distinctive(text: &str) -> bool {
    let is_opaque = || {
        !text
            .trim_start_matches("Bearer ")
            .contains(char::is_whitespace)
            && (text.contains(|c: char| c.is_ascii_digit()) || text.len() >= 16)
    };
    let is_everyday = || {
        let format = Format::of(text);
        format.is("moment") || (format.is("number") && !format.is("integer"))
    };
    text.len() >= 6 && is_opaque() && !is_everyday()
}
