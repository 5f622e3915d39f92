//! Changing and deleting only what a test has created: anything on a remote target, and accounts
//! on every target.

use tapfuzz_infer::{
    Api, Call, Part, Protocol, Segment, looks_like_value, names_own_resource, words,
};
use tapfuzz_traffic::{Limits, Link, Value};

use super::Scope;
use super::session::Replies;
use crate::rules::risk::{CREATING, mentions};
use crate::{Reason, Rules};

/// The dictionary's largest `int`, which is nobody's id.
const NOBODY: &str = "2147483647";

/// Calls are known by their id.
#[derive(Clone)]
pub(super) struct Guard {
    is_remote: bool,
    /// Writes that name something by a word, as `POST /teams/blue/close` does. Only the API tells
    /// such a word from a literal segment.
    by_name: Vec<u32>,
    on_accounts: Vec<u32>,
}

impl Guard {
    pub fn new(target: &Scope) -> Guard {
        Guard {
            is_remote: target.is_remote(),
            by_name: Vec::new(),
            on_accounts: Vec::new(),
        }
    }

    pub fn follow(&mut self, api: &Api, rules: &Rules) {
        let by_name = api.examples.iter().filter(|example| {
            let path = &api.operations[example.operation].path;
            let mut segments = path.iter().zip(example.call.segments());
            !example.call.is_safe()
                && segments
                    .any(|pair| matches!(pair, (Segment::Parameter { .. }, Value::String(_))))
        });
        self.by_name = by_name.map(|example| example.call.id).collect();
        self.on_accounts = rules.guarded.clone();
    }

    /// Why the last of `calls` may not be sent, after the others have got `replies`.
    pub fn objection(
        &self,
        calls: &[Call],
        replies: &Replies,
        session: &Replies,
        limits: &Limits,
    ) -> Option<Reason> {
        let (call, earlier) = calls.split_last()?;
        let is_on_account = self.on_accounts.contains(&call.id);
        if !(self.is_remote || is_on_account) || call.is_safe() {
            return None;
        }
        let is_ours = |link: &Link| {
            let source = earlier.iter().rfind(|call| call.id == link.call);
            !session.has(link.call)
                && replies.follow(link, limits).is_some()
                && source.is_some_and(|source| match Protocol::of(source) {
                    Protocol::Rest => names_own_resource(source, &link.place),
                    protocol => creates(&protocol),
                })
        };
        match subject(call, is_ours) {
            _ if self.is_remote && self.by_name.contains(&call.id) => Some(Reason::Foreign),
            Subject::Ours => None,
            _ if !self.is_remote && is_about_nobody(call) => None,
            _ if is_on_account => Some(Reason::Account),
            Subject::New => None,
            Subject::Foreign => Some(Reason::Foreign),
        }
    }
}

/// What a write acts on.
enum Subject {
    New,
    /// Something that the test has made.
    Ours,
    Foreign,
}

/// With a body or a query, the app might take the account from there.
fn is_about_nobody(call: &Call) -> bool {
    let says_more = |part| call.part(part).is_some();
    matches!(call.segments().last(), Some(Value::String(id) | Value::Number(id)) if id == NOBODY)
        && ![Part::Body, Part::Query].into_iter().any(says_more)
}

fn creates(protocol: &Protocol) -> bool {
    mentions(&words(protocol.name().unwrap_or_default()), CREATING)
}

fn subject(call: &Call, is_ours: impl Fn(&Link) -> bool) -> Subject {
    let mut names_ours = false;
    for segment in call.segments() {
        match segment {
            Value::Link(link) if is_ours(link) => names_ours = true,
            Value::String(word) if !looks_like_value(word) => {}
            _ => return Subject::Foreign,
        }
    }
    // Where one path serves many operations, the body names the subject.
    let protocol = Protocol::of(call);
    let is_plain = protocol == Protocol::Rest && !crate::rpc::is_batch(call);
    if protocol != Protocol::Rest {
        call.input.walk(&mut |_, value| {
            names_ours |= matches!(value, Value::Link(link) if is_ours(link));
        });
    }
    if names_ours {
        Subject::Ours
    } else if (is_plain && call.method == "POST") || creates(&protocol) {
        Subject::New
    } else {
        Subject::Foreign
    }
}
