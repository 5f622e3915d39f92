//! Telling which failures are one fault, and naming each so that the name outlives a run.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::bytes::Regex;
use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::Value;

use crate::{Fault, Finding, Proof, Step, replies};

/// How much of a reply is kept.
const EXCERPT: usize = 2000;
/// A message of this many words is taken to have one cause.
const TELLING: usize = 12;

/// What the name of an exception holds if it is about a request that cannot be read or routed.
const UNREADABLE: &[&str] = &[
    "Bind",
    "Charset",
    "Coercion",
    "Constraint",
    "Conversion",
    "DateTime",
    "Decod",
    "EOF",
    "FileUpload",
    "Format",
    "HeaderValue",
    "InvalidContentType",
    "MalformedStream",
    "MediaType",
    "MethodArgument",
    "MethodNot",
    "MimeType",
    "Mismatch",
    "Missing",
    "Multipart",
    "NoHandler",
    "NoResource",
    "NotAcceptable",
    "NotReadable",
    "Parse",
    "RequestRejected",
    "Syntax",
    "Unrecognized",
    "UnsupportedEncoding",
    "Validation",
];

/// The agent names the root cause, so the container's classes count as well as the framework's.
fn is_unreadable(class: &str) -> bool {
    UNREADABLE.iter().any(|word| class.contains(word))
}

/// What is known of the reason for one failure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    pub fault: Fault,
    /// The exception's class, from the agent or else from the reply.
    pub class: Option<String>,
    frame: Option<String>,
    /// With no frame to go by, the endpoint of the third party that alone was different.
    pub party: Option<String>,
}

/// Failures of different operations are one fault if they have the same of these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shared {
    /// One line of the app says one thing.
    Line(Cause, Vec<String>),
    /// A mistake in how the whole app answers, which belongs to no operation.
    Habit(String),
}

impl Cause {
    /// For a call that has succeeded before, but for what third parties answered in `steps`.
    pub fn blame_replies(&mut self, steps: &[Step]) {
        let suspect = replies::suspect(steps).filter(|_| self.frame.is_none());
        let is_rejected = self.class.is_none() && steps.last().is_some_and(|s| s.thrown.is_some());
        self.party = suspect.map(|served| {
            let how = if is_rejected || replies::is_failure(&served.reply) {
                "fails"
            } else {
                "differs"
            };
            format!("{} {how}", replies::name::endpoint(&served.name))
        });
    }

    pub fn proved(fault: Fault, proof: &Proof) -> (Cause, Option<Shared>) {
        let cause = Cause {
            fault,
            class: Some(proof.kind.clone()).filter(|kind| !kind.is_empty()),
            frame: proof.frame.clone(),
            party: None,
        };
        let shared = match (&cause.frame, proof.common.clone()) {
            (Some(_), common) => Some(Shared::Line(cause.clone(), Vec::from_iter(common))),
            (None, common) => common.map(|common| Shared::Habit(format!("{fault} {common}"))),
        };
        (cause, shared)
    }

    pub fn of(fault: Fault, step: &Step) -> Cause {
        let thrown = step.thrown.as_ref().filter(|_| fault.has_exception());
        let reply = step.reply().filter(|_| fault.has_exception());
        let named = || named_exception(&reply?.body.bytes, &step.sent);
        let class = thrown.map(|thrown| thrown.class.clone()).or_else(named);
        Cause {
            fault,
            // The failures of a third party that escape at one place are one fault, whatever each throws.
            class: class
                .clone()
                .filter(|_| !step.rejects_reply(class.as_deref())),
            frame: thrown.and_then(|thrown| thrown.frame.clone()),
            party: None,
        }
    }

    /// `is_literal` tells the path's own words from data. A call `is_stray` if it changed one.
    pub fn shared(
        &self,
        step: &Step,
        is_literal: impl Fn(usize) -> bool,
        is_stray: bool,
    ) -> Option<Shared> {
        let Cause { fault, class, .. } = self;
        if !fault.has_exception() {
            return None;
        }
        let simple = class.as_ref().and_then(|class| class.rsplit('.').next());
        let is_unreadable = simple.is_some_and(is_unreadable);
        // A filter is on the stack of all that the framework throws.
        let is_outside = (self.frame.as_ref()).is_none_or(|frame| frame.contains(".doFilter"));
        match &step.thrown {
            Some(_) if is_unreadable && is_outside && self.party.is_none() => {
                Some(Shared::Habit(format!("{fault} unreadable")))
            }
            Some(thrown) => {
                let message = thrown.message.as_deref();
                let message = message.filter(|_| class.is_some() && !step.met_failure());
                let words = own_words(message.unwrap_or_default(), &step.sent, is_literal);
                // What is thrown after the handler has returned, as by a commit, has only its words.
                let is_telling = self.frame.is_some() || words.len() >= TELLING;
                is_telling.then(|| Shared::Line(self.clone(), words))
            }
            None if is_stray => Some(Shared::Habit(format!("{fault} stray"))),
            None => (simple.filter(|_| is_unreadable))
                .map(|class| Shared::Habit(format!("{fault} {class}"))),
        }
    }
}

pub(crate) fn excerpt(step: &Step) -> String {
    let bytes = step.reply().map_or(&[][..], |reply| &reply.body.bytes);
    String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT)]).into()
}

/// What a reply says beside numbers and what it was told.
pub(crate) fn gist(step: &Step) -> Vec<String> {
    let mut words = own_words(&excerpt(step), &step.sent, |_| false);
    words.retain(|word| !word.contains(|c: char| c.is_ascii_digit()));
    words.truncate(24);
    words
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    pieces.filter(|word| !word.is_empty())
}

/// Whether a word may be an object's hash, a UUID or a time stamp, which differ in each failure.
fn is_serial(word: &str) -> bool {
    word.len() >= 6 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// The words of `text` that neither came from the call nor were made for it.
pub(crate) fn own_words(
    text: &str,
    call: &Call,
    is_literal: impl Fn(usize) -> bool,
) -> Vec<String> {
    let mut told = HashSet::new();
    call.input.walk(&mut |place, value: &Value| {
        if !Part::segment_index(place).is_some_and(&is_literal) {
            told.extend(words(value.text().unwrap_or_default()));
        }
    });
    let own = words(text).filter(|word| !told.contains(word) && !is_serial(word));
    own.map(str::to_owned).collect()
}

/// The first that the reply does not merely quote from the call.
fn named_exception(reply: &[u8], call: &Call) -> Option<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\b[A-Z][A-Za-z]+(?:Exception|Error)\b").expect("the pattern is valid")
    });
    let mut names = NAME
        .find_iter(reply)
        .map(|name| String::from_utf8_lossy(name.as_bytes()));
    // These wrap the one that tells something.
    let is_wrapper = |name: &str| name.ends_with("ServletException") || name.contains("Server");
    let name = names.find(|name| !is_wrapper(name) && !own_words(name, call, |_| false).is_empty());
    name.map(String::from)
}

/// The class and method of a frame, without the numbers that a compiler gives to lambdas and
/// anonymous classes, and its line.
fn method_and_line(frame: &str) -> (String, u32) {
    let (method, place) = frame.split_once('(').unwrap_or((frame, ""));
    let line = place.trim_end_matches(')').rsplit(':').next();
    let pieces = method.split(['.', '$', '-']);
    let named = pieces.filter(|piece| *piece != "lambda" && piece.parse::<u32>().is_err());
    (
        named.collect::<Vec<_>>().join("."),
        line.and_then(|line| line.parse().ok()).unwrap_or_default(),
    )
}

/// A path template without the names of its parameters, which depend on what was recorded.
fn nameless(operation: &str) -> String {
    let pieces = operation.split('{');
    let kept = pieces.map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest));
    kept.collect::<Vec<_>>().join("*")
}

/// Gives each finding its ids.
pub(crate) fn name<'a>(
    all: impl Iterator<Item = (&'a mut Finding, &'a Cause, Option<&'a Shared>)>,
) {
    let frame = |cause: &Cause| method_and_line(cause.frame.as_deref().unwrap_or_default());
    let named = all.map(|(finding, cause, shared)| {
        let class = [&cause.class, &cause.party]
            .map(|name| name.as_deref().unwrap_or_default())
            .concat();
        let (fault, (method, _)) = (cause.fault, frame(cause));
        let mut marks: Vec<_> = match shared {
            Some(Shared::Habit(habit)) => vec![habit.clone()],
            _ => (finding.operations())
                .map(|operation| format!("{fault} {} {class} {method}", nameless(operation)))
                .collect(),
        };
        marks.sort();
        marks.dedup();
        let hash = |mark: String| {
            // FNV-1a, since the standard hasher may change between releases.
            let hash = mark.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
                (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
            });
            format!("{hash:08x}")
        };
        finding.ids = marks.into_iter().map(hash).collect();
        finding
    });
    Finding::number(named);
}

impl Finding {
    /// Numbers afresh the findings that would share an id, in the order of their lines.
    pub fn number<'a>(all: impl Iterator<Item = &'a mut Finding>) {
        let mut all: Vec<_> = all.collect();
        all.sort_by_cached_key(|finding| method_and_line(finding.frame().unwrap_or_default()).1);
        let mut uses = HashMap::new();
        for finding in all {
            let hashes = finding.ids.iter().filter_map(|id| id.split('-').next());
            let hashes: IndexSet<_> = hashes.map(str::to_owned).collect();
            let number = |hash: String| match *uses
                .entry(hash.clone())
                .and_modify(|n| *n += 1)
                .or_insert(1)
            {
                1 => hash,
                n => format!("{hash}-{n}"),
            };
            finding.ids = hashes.into_iter().map(number).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_keeps_its_name_when_the_code_around_it_changes() {
        let before = method_and_line("a.Cart$1.lambda$total$0(Cart.java:42)");
        let after = method_and_line("a.Cart$3.lambda$total$7(Cart.java:50)");
        assert_eq!((&*before.0, before.1), ("a.Cart.total", 42));
        assert_eq!(before.0, after.0);
        assert_eq!(nameless("GET /a/{id}/b/{x}.json"), "GET /a/*/b/*.json");
    }

    #[test]
    fn the_root_causes_of_a_wrong_media_type_are_about_the_request() {
        let roots = [
            "FileUploadException",
            "InvalidContentTypeException",
            "MalformedStreamException",
            "InvalidMimeTypeException",
            "UnsupportedCharsetException",
            "UnsupportedEncodingException",
            "HeaderValueException",
        ];
        assert!(roots.into_iter().all(is_unreadable));
        let others = [
            "MalformedJwtException",
            "HeadersTooLargeException",
            "UploadFailedException",
        ];
        assert!(!others.into_iter().any(is_unreadable));
    }

    #[test]
    fn a_reply_names_its_exception_but_not_its_status_or_what_it_was_told() {
        let call = Call {
            input: Value::String("TypeError".into()),
            ..Call::default()
        };
        let named = |text: &str| named_exception(text.as_bytes(), &call).unwrap_or_default();
        assert_eq!(named("cannot file TypeError: KeyError"), "KeyError");
        assert_eq!(named("InternalServerError: a KeyError came"), "KeyError");
        assert_eq!(
            named("NestedServletException; x.IOException"),
            "IOException"
        );
        assert_eq!(named(r#"{"error":"Internal Server Error"}"#), "");
    }
}
