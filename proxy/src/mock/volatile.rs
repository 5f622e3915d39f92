//! Learning which fields of an operation change from run to run without changing its meaning.
//!
//! A wrong answer is worse than a miss, so a field stays exact unless the recording, or a name
//! that has only one use, speaks for it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use aho_corasick::AhoCorasick;
use http::Method;
use jiff::{SignedDuration, Timestamp};
use tapfuzz_infer::redact::is_redacted;
use tapfuzz_traffic::Limits;

use super::call::Call;
use super::entry::Entry;
use super::field::{Field, Role, word};
use super::indifference::Indifference;
use super::looks::{has_fraction, instant, is_clock_reading, is_fresh, is_id_name, is_number};

/// How far from the time of its request a timestamp may lie, and still be the client's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(5);

/// A shorter value would be found in any reply.
const TRACEABLE: usize = 6;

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
    "assertion",
    "clientassertion",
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

enum Verdict {
    Exact,
    Volatile,
    Suspect,
}

/// The values of one pattern, each with the index of its entry.
type Column<'a> = [(&'a Field, usize)];

/// `is_shown` tells whether that many values of the column got the same reply.
fn judge(seen: &Column, entries: &[Entry], is_shown: impl FnOnce(usize) -> bool) -> Verdict {
    let (name, call) = (seen[0].0.name(), &entries[seen[0].1].call);
    let named = |names: &[&str]| names.contains(&&*name);
    let all = |test: fn(&str) -> bool| seen.iter().all(|(field, _)| test(&field.text));
    if named(NOISE) || named(RANDOM_NOISE) && all(|text| is_fresh(text) || is_number(text)) {
        return Verdict::Volatile;
    }
    // `pullRequestId` names a thing, and so may any id too short to be traced to a reply.
    let is_request_id = REQUEST_IDS.iter().any(|id| name.ends_with(id));
    if is_request_id
        && (named(REQUEST_IDS) || !reads(call))
        && all(|text| text.len() >= TRACEABLE || matches!(text, "" | "null"))
    {
        return Verdict::Suspect;
    }
    if !all(is_fresh) {
        return Verdict::Exact;
    }
    let (reads, is_time) = (reads(call), all(|text| instant(text).is_some()));
    let is_clock = seen
        .iter()
        .all(|&(field, index)| is_near_start(field, &entries[index]));
    // Without the time of the request to go by, the looks of the value have to do.
    let is_undated = seen.iter().all(|&(_, index)| {
        is_redacted(entries[index].started) || entries[index].started == Timestamp::UNIX_EPOCH
    });
    let may_be_clock = is_undated
        && all(is_clock_reading)
        && (named(TIMES) || !is_id_name(&name) && (!reads || all(has_fraction)));
    if is_clock && !named(CURSORS) || named(TIMES) && is_time && (!reads || may_be_clock) {
        return Verdict::Volatile;
    }
    // An id or a date can be new in every run only where the call makes something.
    let makes = call.method == Method::POST && !reads;
    let may_be_new =
        !name.is_empty() && (makes || !is_id_name(&name) && (named(TIMES) || !is_time));
    let enough = if reads && !named(TIMES) { 3 } else { 2 };
    match is_clock || may_be_clock || may_be_new && seen.len() >= enough && is_shown(enough) {
        true => Verdict::Suspect,
        false => Verdict::Exact,
    }
}

fn is_near_start(field: &Field, entry: &Entry) -> bool {
    instant(&field.text).is_some_and(|time| time.duration_since(entry.started).abs() <= CLOCK_SLACK)
}

/// For each operation, given as indexes into `entries`, the patterns of its volatile fields.
pub fn learn(entries: &[Entry], operations: &[&[usize]], limits: &Limits) -> Vec<HashSet<String>> {
    let mut volatile = vec![HashSet::new(); operations.len()];
    let mut suspects = Vec::new();
    for (operation, members) in operations.iter().enumerate() {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for &index in *members {
            let fields = entries[index].call.fields.iter();
            for field in fields.filter(|field| field.role == Role::Exact) {
                columns
                    .entry(field.pattern())
                    .or_default()
                    .push((field, index));
            }
        }
        let indifference = LazyCell::new(|| {
            Indifference::new(entries, members, reads(&entries[members[0]].call), limits)
        });
        for (pattern, seen) in columns {
            match judge(&seen, entries, |enough| indifference.shows(&seen, enough)) {
                Verdict::Exact => {}
                Verdict::Volatile => _ = volatile[operation].insert(pattern.into_owned()),
                Verdict::Suspect => suspects.push(Suspect {
                    operation,
                    pattern: pattern.into_owned(),
                    values: seen
                        .iter()
                        .map(|&(field, index)| (&*field.text, index))
                        .collect(),
                }),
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
        .filter(|text| text.len() >= TRACEABLE)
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
