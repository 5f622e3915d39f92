//! Learning which fields of an operation change from run to run without changing its meaning.
//!
//! A wrong answer is worse than a miss, so a field stays exact unless the recording, or a name
//! that has only one use, speaks for it.

use std::collections::{BTreeMap, HashMap, HashSet};

use aho_corasick::AhoCorasick;
use http::Method;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use tapfuzz_traffic::{Content, Limits, Value};

use super::call::Call;
use super::entry::Entry;
use super::field::{Field, Role, word};

/// How far from the time of its request a timestamp may lie, and still be the client's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(5);

const NOISE: &[&str] = &[
    "_",
    "nonce",
    "cnonce",
    "oauthnonce",
    "cachebust",
    "cachebuster",
    "nocache",
    "codechallenge",
    "codeverifier",
];
/// These are noise only with a value that looks the part: `random=true` is an option.
const RANDOM_NOISE: &[&str] = &["cb", "rand", "rnd", "random"];
const REQUEST_IDS: &[&str] = &[
    "requestid",
    "reqid",
    "correlationid",
    "traceid",
    "spanid",
    "idempotencykey",
    "idempotenceid",
    "clientmutationid",
];
const TIMES: &[&str] = &[
    "t",
    "ts",
    "timestamp",
    "oauthtimestamp",
    "sentat",
    "requesttime",
];
const CURSORS: &[&str] = &["since", "before", "after", "until", "cursor"];
const READING_VERBS: &[&str] = &[
    "get", "list", "find", "read", "fetch", "search", "query", "lookup",
];

/// A volatile field, unless its values turn out to be handed on from earlier exchanges.
struct Suspect<'a> {
    operation: usize,
    pattern: String,
    /// Each value with the index of its entry.
    values: Vec<(&'a str, usize)>,
}

/// For each operation, given as indexes into `entries`, the patterns of its volatile fields.
pub fn learn(entries: &[Entry], operations: &[&[usize]], limits: &Limits) -> Vec<HashSet<String>> {
    let mut volatile = vec![HashSet::new(); operations.len()];
    let mut suspects = Vec::new();
    for (operation, members) in operations.iter().enumerate() {
        let evidence = Evidence::gather(entries, members);
        let mut indifference = None;
        for (pattern, seen) in &evidence.columns {
            let name = seen[0].0.name();
            let named = |names: &[&str]| names.contains(&&*name);
            let all = |test: fn(&str) -> bool| seen.iter().all(|(field, _)| test(&field.text));
            let is_clock = seen
                .iter()
                .all(|&(field, index)| is_clock(field, &entries[index]));
            let is_noise = named(NOISE)
                || named(RANDOM_NOISE) && all(|text| is_fresh(text) || is_number(text));
            let is_sent_time =
                named(TIMES) && !evidence.reads && all(|text| instant(text).is_some());
            if is_noise || is_sent_time || is_clock && !named(CURSORS) {
                volatile[operation].insert(pattern.clone());
                continue;
            }
            let mut is_shown = || {
                evidence.may_be_volatile(&name, seen)
                    && indifference
                        .get_or_insert_with(|| evidence.indifference(entries, members, limits))
                        .shows(
                            seen,
                            if evidence.reads && !named(TIMES) {
                                3
                            } else {
                                2
                            },
                        )
            };
            if is_clock || REQUEST_IDS.iter().any(|id| name.ends_with(id)) || is_shown() {
                let values = seen
                    .iter()
                    .map(|&(field, index)| (&*field.text, index))
                    .collect();
                suspects.push(Suspect {
                    operation,
                    pattern: pattern.clone(),
                    values,
                });
            }
        }
    }
    let first_seen = first_mentions(entries, &suspects);
    for suspect in &suspects {
        let is_handed_on = |&(text, index): &(&str, usize)| {
            let (in_reply, in_request) = first_seen.get(text).copied().unwrap_or((NEVER, NEVER));
            // The first use of a value may be repeated, as in a retry.
            let is_own = |first: usize| entries[first].call.route() == entries[index].call.route();
            let is_repeat = in_request <= in_reply && in_request != NEVER && is_own(in_request);
            !is_repeat && (in_reply < index || in_request < index && reads(&entries[index].call))
        };
        if !suspect.values.iter().any(is_handed_on) {
            volatile[suspect.operation].insert(suspect.pattern.clone());
        }
    }
    volatile
}

const NEVER: usize = usize::MAX;

/// For each long enough value, the first entries that have it in their reply and in their request.
fn first_mentions<'a>(
    entries: &[Entry],
    suspects: &[Suspect<'a>],
) -> HashMap<&'a str, (usize, usize)> {
    let values = suspects.iter().flat_map(|suspect| &suspect.values);
    let distinct: HashSet<&str> = values
        .map(|&(text, _)| text)
        .filter(|text| text.len() >= 6)
        .collect();
    let texts: Vec<&str> = distinct.into_iter().collect();
    let mut firsts = vec![(NEVER, NEVER); texts.len()];
    if let (false, Ok(finder)) = (texts.is_empty(), AhoCorasick::new(&texts)) {
        for (index, entry) in entries.iter().enumerate().rev() {
            let headers = entry
                .response
                .headers
                .iter()
                .map(|(_, value)| value.as_bytes());
            for part in headers.chain([&*entry.response.body.bytes]) {
                for found in finder.find_overlapping_iter(part) {
                    firsts[found.pattern()].0 = index;
                }
            }
            for field in &entry.call.fields {
                for found in finder.find_overlapping_iter(&field.text) {
                    firsts[found.pattern()].1 = index;
                }
            }
        }
    }
    texts.into_iter().zip(firsts).collect()
}

/// The exact fields of one operation.
struct Evidence<'a> {
    /// By pattern, each field with the index of its entry.
    columns: BTreeMap<String, Vec<(&'a Field, usize)>>,
    reads: bool,
    posts: bool,
}

impl<'a> Evidence<'a> {
    fn gather(entries: &'a [Entry], members: &[usize]) -> Evidence<'a> {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for &index in members {
            for field in entries[index]
                .call
                .fields
                .iter()
                .filter(|f| f.role == Role::Exact)
            {
                columns
                    .entry(field.pattern().into_owned())
                    .or_default()
                    .push((field, index));
            }
        }
        let call = &entries[members[0]].call;
        Evidence {
            columns,
            reads: reads(call),
            posts: call.method == Method::POST,
        }
    }

    /// An id can be new in every run only where the call makes something.
    fn may_be_volatile(&self, name: &str, seen: &[(&Field, usize)]) -> bool {
        let makes = self.posts && !self.reads;
        let is_time = |(field, _): &(&Field, usize)| instant(&field.text).is_some();
        !name.is_empty()
            && seen.len() > 1
            && seen.iter().all(|(field, _)| is_fresh(&field.text))
            && (makes || !is_id_name(name) && (TIMES.contains(&name) || !seen.iter().any(is_time)))
    }

    fn indifference(&self, entries: &[Entry], members: &[usize], limits: &Limits) -> Indifference {
        let mut calls = HashMap::new();
        for &index in members {
            let entry = &entries[index];
            let stable = entry
                .call
                .fields
                .iter()
                .filter(|f| f.role == Role::Exact && !is_fresh(&f.text));
            let rest = stable
                .map(|field| format!("{}={:?}", field.place, field.text))
                .collect();
            calls.insert(index, (rest, gist(entry, self.reads, limits)));
        }
        Indifference(calls)
    }
}

/// By entry: its request without the values that look fresh, and the gist of its reply.
struct Indifference(HashMap<usize, (String, Option<String>)>);

impl Indifference {
    /// Whether `enough` different values of a field got the same reply, and no two values that can
    /// be compared got different ones.
    fn shows(&self, seen: &[(&Field, usize)], enough: usize) -> bool {
        let mut groups = HashMap::<&str, (HashSet<&str>, HashSet<Option<&str>>)>::new();
        for (field, index) in seen {
            let (rest, gist) = &self.0[index];
            let (values, gists) = groups.entry(rest).or_default();
            values.insert(&field.text);
            gists.insert(gist.as_deref());
        }
        let values: HashSet<_> = groups.values().flat_map(|(values, _)| values).collect();
        let gists: HashSet<_> = groups.values().flat_map(|(_, gists)| gists).collect();
        let agree = groups
            .values()
            .all(|(_, gists)| gists.len() == 1 && !gists.contains(&None));
        let in_one_group = groups.values().any(|(values, _)| values.len() >= enough);
        agree && (in_one_group || gists.len() == 1 && values.len() >= enough)
    }
}

/// A reply without what it echoes and what the server made up. Nothing for one that proves
/// nothing: a failure, or a read that found nothing.
fn gist(entry: &Entry, reads: bool, limits: &Limits) -> Option<String> {
    let response = &entry.response;
    let sent: HashSet<&str> = entry.call.fields.iter().map(|field| &*field.text).collect();
    let (_, mut value) = Content::parse(&response.headers, &response.body, limits);
    let mut says_something = false;
    value.for_each_leaf_mut(&mut |name, leaf| {
        let text = leaf.text().unwrap_or_default();
        let is_made_up = !reads && (is_id_name(&word(name)) || is_random(text));
        let is_envelope = entry.call.id.is_some() && matches!(name, "id" | "jsonrpc");
        let is_echo = sent.contains(text) && (!reads || is_fresh(text));
        if is_echo || is_made_up || is_envelope || instant(text).is_some() {
            *leaf = Value::Null;
        } else {
            says_something |= !matches!(text, "" | "0" | "false");
        }
    });
    let proves = (200..300).contains(&response.status) && (says_something || !reads);
    proves.then(|| format!("{} {}", response.status, value.to_json()))
}

/// Whether the call only looks something up.
fn reads(call: &Call) -> bool {
    let action = match &*call.name {
        "" => call.path.rsplit('/').next().unwrap_or_default(),
        name => name,
    };
    let is_verb = |part: &str| {
        READING_VERBS
            .iter()
            .any(|verb| word(part).starts_with(verb))
    };
    match call.field("body.document") {
        Some(document) => !document.text.contains("mutation "),
        None => call.method.is_safe() || action.split(['.', '_', '/', ':']).any(is_verb),
    }
}

pub fn is_id_name(word: &str) -> bool {
    ["id", "ids", "key", "hash", "ref"]
        .iter()
        .any(|ending| word.ends_with(ending))
        && !["paid", "valid"].iter().any(|other| word.ends_with(other))
}

fn is_clock(field: &Field, entry: &Entry) -> bool {
    let is_near = |time: Timestamp| time.duration_since(entry.started).abs() <= CLOCK_SLACK;
    instant(&field.text).is_some_and(is_near)
}

/// An ISO 8601 date and time, or a Unix time since 2001 in any unit from seconds to nanoseconds.
pub fn instant(text: &str) -> Option<Timestamp> {
    let whole = text.split('.').next()?;
    if is_number(text) {
        let seconds = whole
            .get(..10)
            .filter(|_| matches!(whole.len(), 10 | 13 | 16 | 19))?;
        let seconds = seconds
            .parse()
            .ok()
            .filter(|s| (1_000_000_000..2_200_000_000).contains(s))?;
        return Timestamp::from_second(seconds).ok();
    }
    if text.len() < "20240101T000000".len() || !text.starts_with("20") {
        return None;
    }
    let as_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse().or_else(as_utc).ok()
}

fn is_number(text: &str) -> bool {
    text.len() >= 6
        && text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// Whether this looks drawn by lot, as a UUID does, and not counted or chosen.
pub fn is_random(text: &str) -> bool {
    let is_token = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte));
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let turns = text
        .as_bytes()
        .windows(2)
        .filter(|pair| class(pair[0]) != class(pair[1]));
    let is_uuid = text.len() == 36 && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_fraction = text.starts_with("0.") && text.len() >= 12 && is_number(text);
    is_fraction || is_token && (8..=128).contains(&text.len()) && (is_uuid || turns.count() >= 3)
}

fn is_fresh(text: &str) -> bool {
    instant(text).is_some() || is_random(text)
}
