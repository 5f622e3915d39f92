//! What third parties answer, as part of a test.
//!
//! `input.replies` has one entry for each request that the app made while it handled the call,
//! under the [`name`] of the endpoint. An entry is `{status, header, body}`, and may have a `fault`.
//! The executor fills in those that a call lacks, and the test then adopts all that were served.

pub(crate) mod blame;
pub(crate) mod echo;
mod failure;
pub(crate) mod name;
mod ration;
mod reply;
pub(crate) mod standard;

use tapfuzz_infer::{Api, Call, Part, Segment, Shape};
use tapfuzz_traffic::{Place, Step as Turn, Value};

pub(crate) use self::blame::suspect;
pub(crate) use self::failure::{Failure, is_failure, mishaps};
pub(crate) use self::ration::Ration;
pub(crate) use self::reply::{
    BLANK, BODY, HEADER, OF_CONNECTION, blank, describe, from_response, has_blank_body, is_blank,
    payload, status, to_response, with_body,
};
use crate::{Step, Test};

/// Headers that say nothing to an app, or that belong to the body.
const ROUTINE_HEADERS: &str = "access-control- cache-control cf- content- date expires pragma \
    referrer-policy server strict-transport-security vary via x-content- x-frame- x-xss-";

/// What the name of an exception holds if a client or a parser throws it at a body.
const UNREADABLE: &str = "ContentType Decod EOF MediaType MessageBody NotReadable Wstx .jackson. \
    .json. .gson. .moshi. .xml.";

/// One reply that the app got.
#[derive(Clone, Debug)]
pub struct Served {
    pub(crate) name: String,
    /// As a test holds it, with its links to the app's request.
    pub(crate) reply: Value,
    /// The call held just this reply.
    pub(crate) is_own: bool,
    /// It was served in an earlier call, and the app has not asked again. Only a finding holds it.
    pub(crate) is_kept: bool,
    pub(crate) standing: Standing,
}

/// How a reply compares with what is known to be right for its endpoint.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Standing {
    /// It was recorded, or a call has succeeded with it.
    Usual,
    /// This one would have been usual.
    Instead(Value),
    /// No right reply is known.
    MadeUp,
    /// The app asked so often that we broke off. No test holds such a reply.
    Excess,
}

impl Served {
    pub(crate) fn is_changed(&self) -> bool {
        matches!(self.standing, Standing::Instead(_))
    }

    /// Whether the app has reason to blame the third party.
    pub(crate) fn is_odd(&self) -> bool {
        self.standing != Standing::Usual || is_failure(&self.reply)
    }
}

impl Step {
    /// Whether a third party failed, or answered what we made up.
    pub(crate) fn was_upset(&self) -> bool {
        self.replies.iter().any(Served::is_odd)
    }

    pub(crate) fn got_blank(&self) -> bool {
        self.replies
            .iter()
            .any(|served| served.is_odd() && is_blank(&served.reply))
    }

    pub(crate) fn met_failure(&self) -> bool {
        self.replies.iter().any(|served| is_failure(&served.reply))
    }

    /// Whether the exception of this class is the app's client turning down a reply: one that has
    /// failed, or that we have made into a redirect or into what cannot be read.
    pub(crate) fn rejects_reply(&self, class: Option<&str>) -> bool {
        let is_unread = class.is_some_and(|c| UNREADABLE.split(' ').any(|word| c.contains(word)));
        let mut odd = self.replies.iter().filter(|served| served.is_odd());
        let is_bad = odd.any(|served| is_unread || status(&served.reply) >= Some(300));
        // The app may have dealt with the reply, and then met a fault of its own.
        (is_bad || self.met_failure()) && !class.is_some_and(|c| c.starts_with("java.lang."))
    }

    /// Whether a failure of the call is what the replies that we gave it called for.
    pub(crate) fn is_excused(&self) -> bool {
        let mut replies = self.replies.iter();
        match &self.outcome {
            crate::Outcome::Crash { .. } => false,
            _ if replies.any(|served| served.standing == Standing::Excess) => true,
            // The app may be waiting to try again.
            crate::Outcome::Hang => self.met_failure(),
            _ => matches!(self.status(), Some(502..=504)) && self.was_upset(),
        }
    }
}

/// The entries of a call.
pub(crate) fn of(call: &Call) -> &[(String, Value)] {
    call.part(Part::Replies).map_or(&[], Value::fields)
}

pub(crate) fn set_all(call: &mut Call, entries: Vec<(String, Value)>) {
    if let Value::Object(parts) = &mut call.input {
        let name = Part::Replies.name();
        parts.retain(|(part, _)| part != name);
        parts.extend((!entries.is_empty()).then(|| (name.into(), Value::Object(entries))));
    }
}

/// `test` with another reply for one request of one call. With none, it gets the usual one.
pub(crate) fn with(test: &Test, call: usize, name: &str, reply: Option<Value>) -> Test {
    let mut test = test.clone();
    let entries = of(&test.calls[call]).iter().filter_map(|(key, own)| {
        let new = if key == name { reply.as_ref()? } else { own };
        Some((key.clone(), new.clone()))
    });
    let entries = entries.collect();
    set_all(&mut test.calls[call], entries);
    test
}

/// Gives each call the replies that it was served, and no others.
pub(crate) fn adopt(test: &mut Test, steps: &[Step]) {
    for (call, step) in test.calls.iter_mut().zip(steps) {
        let kept = step
            .replies
            .iter()
            .filter(|served| served.standing != Standing::Excess && !served.is_kept);
        let entries = kept.map(|served| {
            // The call's own may have links to earlier calls.
            let own = of(call).iter().find(|(name, _)| *name == served.name);
            let own = own.filter(|_| served.is_own).cloned();
            own.unwrap_or_else(|| (served.name.clone(), served.reply.clone()))
        });
        let entries = entries.collect();
        set_all(call, entries);
    }
}

/// Whether HTTP can carry each reply of a call.
pub(crate) fn are_sound(call: &Call) -> bool {
    of(call).iter().all(|(_, reply)| status(reply).is_some())
}

/// The name of the entry that a place lies in, and the way from there.
pub(crate) fn split(place: &Place) -> Option<(&str, &[Turn])> {
    match &place.0[..] {
        [Turn::Key(part), Turn::Key(name), rest @ ..] if part == Part::Replies.name() => {
            Some((name, rest))
        }
        _ => None,
    }
}

pub(crate) fn is_body(place: &Place) -> bool {
    matches!(split(place), Some((_, [Turn::Key(key)])) if key == BODY)
}

pub(crate) fn is_in_body(place: &Place) -> bool {
    matches!(split(place), Some((_, [Turn::Key(key), ..])) if key == BODY)
}

/// See [`crate::model::Field::free`]. Nothing of a reply with a fault is read.
pub(crate) fn freedom(call: &Call, place: &Place) -> Option<bool> {
    let (name, rest) = split(place)?;
    if Failure::of(call.part(Part::Replies)?.field(name)?).is_some() {
        return None;
    }
    match rest {
        [Turn::Key(key), Turn::Key(name), ..] if key == HEADER => {
            let mut routine = ROUTINE_HEADERS.split_whitespace();
            Some(!routine.any(|start| name.starts_with(start)))
        }
        [Turn::Key(key), ..] if key != HEADER => Some(true),
        _ => None,
    }
}

/// What the recorded replies of an endpoint have had at a place of the body.
pub(crate) fn shape<'a>(recorded: &'a [Api], call: &Call, place: &Place) -> Option<&'a Shape> {
    let (name, [_, inside @ ..]) = split(place).filter(|_| is_in_body(place))? else {
        return None;
    };
    let (method, origin, segments) = name::parts(name);
    let api = recorded.iter().find(|api| api.origin == origin)?;
    let operation = api.operations.iter().find(|operation| {
        let fits = |(own, known): (&&str, &Segment)| {
            *own == name::ANY || known.literal().is_none_or(|text| text == *own)
        };
        operation.method == method
            && operation.path.len() == segments.len()
            && segments.iter().zip(&operation.path).all(fits)
    })?;
    let status = status(call.part(Part::Replies)?.field(name)?)?;
    operation.replies.get(&status)?.at(&Place(inside.to_vec()))
}
