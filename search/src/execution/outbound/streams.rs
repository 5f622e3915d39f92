//! Telling which reply the app was reading when it parsed a stream.
//!
//! The agent cannot look into a stream. But it logs in order, so a read that comes after a request
//! to a third party is of that party's reply, unless the reply has been read already.

use bytes::Bytes;
use tapfuzz_infer::Part;
use tapfuzz_jvm_agent::{Hint, Need, Seen};

use crate::Step;

/// How much of a text the agent passes on.
const SEEN_CHARACTERS: usize = 1024;

/// Turns the hints about such streams into hints about documents. `bodies` are those of the
/// replies, each with its place in the agent's log.
pub(super) fn trace(step: &mut Step, bodies: &[(usize, Bytes)]) {
    let Some(&(first, _)) = bodies.first() else {
        return;
    };
    let start = |body: &[u8]| {
        let head = String::from_utf8_lossy(&body[..body.len().min(4 * SEEN_CHARACTERS)]);
        head.trim().chars().take(SEEN_CHARACTERS).collect::<String>()
    };
    let mut unread: Vec<_> = bodies.iter().map(|(at, body)| (*at, start(body))).collect();
    let mut awaits_request = step.sent.part(Part::Body).is_some();
    let feedback = &mut step.feedback;
    let mut reads = feedback.reads.clone();
    reads.sort_unstable();
    let mut traced = Vec::new();
    for (position, index) in reads {
        let Hint {
            target,
            need: Need::Fits { seen, schema },
        } = &feedback.hints[index]
        else {
            continue;
        };
        let asked = unread.partition_point(|(at, _)| *at <= position);
        if position < first {
            awaits_request = false;
        } else if let Seen::Document(text) = seen {
            let read = unread[..asked].iter().rposition(|(_, own)| own == text.trim());
            read.map(|at| unread.remove(at));
        } else {
            // An earlier reply may have been fetched side by side with the latest.
            let mut texts: Vec<_> = unread[..asked].iter().rev().map(|(_, text)| text).collect();
            texts.dedup();
            let seen = texts.into_iter().take(2).cloned().map(Seen::Document);
            let hints = seen.chain(awaits_request.then_some(Seen::Stream)).map(|seen| Hint {
                target: *target,
                need: Need::Fits {
                    seen,
                    schema: schema.clone(),
                },
            });
            traced.push((index, hints.collect::<Vec<_>>()));
            asked.checked_sub(1).map(|latest| unread.remove(latest));
        }
    }
    traced.sort_by_key(|(index, _)| std::cmp::Reverse(*index));
    for (index, hints) in traced {
        feedback.hints.splice(index..=index, hints);
    }
    feedback.reads.clear();
}
