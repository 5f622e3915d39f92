//! Telling from an operation's name that it could end the app, or lock our own user out.

use tapfuzz_infer::{Api, Call, Operation, Part, Segment, noun, words};
use tapfuzz_traffic::Value;

use crate::identity::{Identity, is_password, is_user_name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Risk {
    None,
    /// It changes an account, and some of its fields decide who can log in.
    EditsAccount,
    EndsAccount,
    EndsApp,
}

pub(crate) const ACCOUNTS: &str = "user account profile me self myself";
/// What an account has that a login may hang on.
const ATTRIBUTES: &str = "email username role status";
const SESSIONS: &str = "token session";
const KEYS: &str = "auth apikey credential mfa 2fa totp";
const DRASTIC: &str = "delete remove destroy purge close deactivate disable enable suspend ban \
                       lock block revoke reset rotate regenerate";
pub(crate) const CREATING: &str = "add create new insert register signup";

pub(crate) fn mentions(words: &[String], list: &str) -> bool {
    words
        .iter()
        .any(|word| list.split(' ').any(|known| known == word))
}

fn nouns(name: &str) -> Vec<String> {
    let mut nouns: Vec<_> = words(name).iter().map(|word| noun(word)).collect();
    nouns.push(noun(name));
    nouns
}

pub(crate) fn logs_out(call: &Call) -> bool {
    let segments = call.segments().iter().filter_map(Value::text);
    let protocol = tapfuzz_infer::Protocol::of(call);
    segments.chain(protocol.name()).any(|name| {
        let word = words(name).concat();
        ["logout", "logoff", "signout"]
            .iter()
            .any(|known| word.contains(known))
    })
}

/// Whether a path segment names our own user.
pub(super) fn is_us(segment: &Value, api: &Api, identity: &Identity) -> bool {
    matches!(segment, Value::Link(link) if api.logs_in(link.call))
        || segment.text().is_some_and(|text| {
            ["me", "self", "myself", "current"].contains(&text)
                || Some(text) == identity.name.as_deref()
        })
}

/// The nouns of the collections that our own user is in, such as `customer`.
pub(super) fn own_collections(api: &Api, identity: &Identity) -> Vec<String> {
    let mut found = Vec::new();
    for call in api.examples.iter().map(|example| &example.call) {
        for pair in call
            .segments()
            .windows(2)
            .filter(|pair| is_us(&pair[1], api, identity))
        {
            found.extend(pair[0].text().map(noun));
        }
    }
    let sign_ups = api
        .login
        .iter()
        .filter_map(|call| call.segments().last()?.text());
    found.extend(sign_ups.filter(|word| noun(word) != *word).map(noun));
    found.retain(|word| !SESSIONS.contains(&**word));
    found
}

pub(super) fn of(operation: &Operation, call: &Call, identity: &Identity, own: &[String]) -> Risk {
    let is_account =
        |nouns: &[String]| mentions(nouns, ACCOUNTS) || nouns.iter().any(|n| own.contains(n));
    let mut literals = Vec::new();
    let mut follows_accounts = false;
    for segment in &operation.path {
        let text = match segment {
            Segment::Literal(text) => &**text,
            Segment::Parameter { .. } => "",
        };
        // One recording of `/users/writer` does not show that it names somebody.
        let is_name = Some(text) == identity.name.as_deref()
            || (follows_accounts && operation.method != "POST");
        literals.extend((!is_name || is_password(text)).then_some(text));
        follows_accounts = noun(text) != text && is_account(&nouns(text));
    }
    let names = literals
        .into_iter()
        .chain([&*operation.suffix])
        .chain(operation.protocol.name());
    let mut names = names.filter(|name| !name.is_empty()).rev();
    let last = names.next().unwrap_or_default();
    let (tail, before) = (nouns(last), nouns(names.next().unwrap_or_default()));
    let is_drastic = operation.method == "DELETE" || mentions(&tail, DRASTIC);
    let names_one = matches!(operation.path.last(), Some(Segment::Parameter { .. }));
    let creates = operation.method == "POST"
        && !names_one
        && (mentions(&tail, CREATING)
            || (noun(last) != last && operation.protocol.name().is_none()));
    let near = [tail.clone(), before.clone()].concat();
    let is_key = |list| {
        mentions(
            if mentions(&tail, DRASTIC) {
                &near
            } else {
                &tail
            },
            list,
        )
    };

    // `stop` alone means the app, and `/jobs/{id}/stop` or `stopJob` does not.
    let is_bare_stop = |word: &String| {
        mentions(
            std::slice::from_ref(word),
            "stop quit exit server system admin rpc jsonrpc api",
        )
    };
    let stops = mentions(&tail, "stop quit exit")
        && words(last).iter().all(is_bare_stop)
        && (operation.protocol.name().is_some()
            || before
                .iter()
                .all(|word| word.is_empty() || is_bare_stop(word)));
    let fields = call.part(Part::Body).map_or(&[][..], Value::fields);
    let sets_our_name = fields.iter().any(|(name, value)| {
        is_user_name(name) && value.text().is_some() && value.text() == identity.name.as_deref()
    });
    let has_parameter = operation
        .path
        .iter()
        .any(|segment| matches!(segment, Segment::Parameter { .. }));
    let edits_us = sets_our_name && !has_parameter && operation.method != "POST";

    if !call.is_safe() && (stops || mentions(&tail, "shutdown halt poweroff")) {
        Risk::EndsApp
    } else if !identity.exists {
        Risk::None
    } else if logs_out(call) || (is_drastic && is_key(SESSIONS)) {
        if identity.can_log_in {
            Risk::None
        } else {
            Risk::EndsAccount
        }
    } else if call.is_safe() {
        Risk::None
    } else if is_password(last) {
        Risk::EditsAccount
    } else if is_drastic {
        let is_ours = is_account(&tail) || (mentions(&tail, DRASTIC) && is_account(&before));
        if is_ours || is_key(KEYS) {
            Risk::EndsAccount
        } else {
            Risk::None
        }
    } else if edits_us
        || (is_account(&tail) && !creates)
        || (is_account(&before) && mentions(&tail, ATTRIBUTES))
    {
        Risk::EditsAccount
    } else {
        Risk::None
    }
}
