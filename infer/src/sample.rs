//! Keeping a few exchanges of a long recording, with the earlier ones that they draw on.
//!
//! Nothing is indexed as it streams by. Only when an exchange is kept do we look through the
//! latest replies for its values.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use memchr::memmem::Finder;
use tapfuzz_traffic::{Exchange, Limits, Value};

use crate::{Call, links, names};

/// How many of the latest replies are searched, of those that made something and of the others.
const WRITES: usize = 2048;
const READS: usize = 128;
const WINDOW_BYTES: usize = 16 << 20;
/// Once this much is kept, larger replies are kept without their bodies.
const KEPT_BYTES: usize = 32 << 20;
const SMALL_REPLY: usize = 16 << 10;
/// How many values are sought for one kept exchange and all that it draws on.
const SEARCHES: usize = 24;

pub(crate) struct Recorded {
    /// Its place in the recording.
    pub position: usize,
    /// The position of its origin among the recording's.
    pub origin: usize,
    pub exchange: Exchange,
}

/// An exchange, then those that it draws on.
pub(crate) type Kept = Vec<Rc<Recorded>>;

#[derive(Default)]
pub(crate) struct Sampler {
    writes: Window,
    reads: Window,
    kept_bytes: usize,
    /// Texts that no reply in the windows gave, such as a constant header's.
    unfound: HashSet<String>,
    /// What has left the windows and is not kept.
    pub spent: Vec<Exchange>,
}

#[derive(Default)]
struct Window {
    latest: VecDeque<Rc<Recorded>>,
    bytes: usize,
}

pub(crate) fn size(exchange: &Exchange) -> usize {
    let reply = exchange.response.as_ref();
    exchange.request.body.bytes.len() + reply.map_or(0, |reply| reply.body.bytes.len())
}

impl Sampler {
    /// Lets `recorded` be drawn on for a while.
    pub fn pass(&mut self, recorded: Rc<Recorded>, is_write: bool) {
        let (window, most) = match is_write {
            true => (&mut self.writes, WRITES),
            false => (&mut self.reads, READS),
        };
        window.bytes += size(&recorded.exchange);
        window.latest.push_back(recorded);
        while (window.latest.len() > most || window.bytes > WINDOW_BYTES)
            && let Some(oldest) = window.latest.pop_front()
        {
            window.bytes -= size(&oldest.exchange);
            self.spent
                .extend(Rc::into_inner(oldest).map(|r| r.exchange));
        }
    }

    /// `recorded`, as far as there is room for it.
    pub fn hold(&mut self, recorded: &Rc<Recorded>) -> Rc<Recorded> {
        let bytes = size(&recorded.exchange);
        if bytes <= SMALL_REPLY || self.kept_bytes + bytes <= KEPT_BYTES {
            self.kept_bytes += bytes;
            return Rc::clone(recorded);
        }
        let mut exchange = recorded.exchange.clone();
        if let Some(reply) = &mut exchange.response {
            reply.body = Default::default();
        }
        Rc::new(Recorded {
            exchange,
            ..**recorded
        })
    }

    /// Holds `recorded` and what seems to have given its values. The linker has the last word.
    pub fn keep(&mut self, recorded: &Rc<Recorded>, limits: &Limits) -> Kept {
        let mut kept = vec![self.hold(recorded)];
        let mut sought = HashSet::new();
        let mut next = 0;
        while let Some(taker) = kept.get(next).cloned() {
            next += 1;
            let call = Call::from_request(&taker.exchange.request, limits);
            for (text, noun) in links::candidates(&call) {
                if sought.len() == SEARCHES
                    || self.unfound.contains(text)
                    || !sought.insert(text.to_owned())
                {
                    continue;
                }
                match self.giver(text, noun.as_deref(), taker.position) {
                    Some(giver) if kept.iter().any(|k| k.position == giver.position) => {}
                    Some(giver) => kept.push(self.hold(&giver)),
                    None if noun.is_none() => drop(self.unfound.insert(text.to_owned())),
                    None => {}
                }
            }
        }
        kept
    }

    /// The latest exchange before `end` whose reply has `text` and whose request does not. If the
    /// text is a small id, the request also has to mention its `noun`.
    fn giver(&self, text: &str, noun: Option<&str>, end: usize) -> Option<Rc<Recorded>> {
        let finder = Finder::new(text);
        let has = |bytes: &[u8]| {
            let is_edge = |at| !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
            let mut places = finder.find_iter(bytes);
            places.any(|at| is_edge(at.wrapping_sub(1)) && is_edge(at + text.len()))
        };
        let gives = |recorded: &&Rc<Recorded>| {
            let (request, reply) = (&recorded.exchange.request, &recorded.exchange.response);
            let in_reply = reply.as_ref().is_some_and(|reply| {
                let headers = &reply.headers;
                let mut fields = headers.all("set-cookie").chain(headers.all("location"));
                has(&reply.body.bytes) || fields.any(|field| has(field.as_bytes()))
            });
            let mentions = |noun: &str| {
                let start = &request.body.bytes[..request.body.bytes.len().min(200)];
                let words =
                    names::words(&format!("{} {}", request.url.path(), start.escape_ascii()));
                words.concat().contains(noun.trim_end_matches('y'))
            };
            let in_request = || {
                has(request.url.path().as_bytes())
                    || has(&request.body.bytes)
                    || request.headers.iter().any(|(_, v)| has(v.as_bytes()))
            };
            in_reply
                && noun.map_or_else(
                    || !in_request(),
                    |noun| mentions(noun) && !has(request.url.path().as_bytes()),
                )
        };
        let windows = [&self.writes, &self.reads].into_iter();
        let latest = windows.flat_map(|window| window.latest.iter().rev());
        latest.filter(|r| r.position < end).find(gives).cloned()
    }
}

/// Adds the texts that a message gives as the names of things, which a path may then use.
pub(crate) fn note_labels(body: &Value, labels: &mut HashSet<String>) {
    const LONGEST: usize = 120;
    const MOST: usize = 100_000;
    body.walk(&mut |place, value| {
        let is_list_of_names = place.0.len() == 1 && place.keys().next().is_none();
        if let Value::String(text) = value
            && (1..=LONGEST).contains(&text.len())
            && labels.len() < MOST
            && (is_list_of_names || names::is_label(place.name()))
        {
            labels.insert(text.clone());
        }
    });
}
