//! Telling which reply the app was reading when it parsed a stream.
//!
//! The agent cannot look into a stream. But it logs in order, so a read that comes after a request
//! to a third party is of that party's reply, unless the reply has been read already.

use bytes::Bytes;
use tapfuzz_jvm_agent::{Feedback, Hint, Need, Seen};

/// How much of a text the agent passes on.
const SEEN_CHARACTERS: usize = 1024;

/// The body of a reply.
pub(super) struct Given {
    pub endpoint: String,
    pub bytes: Bytes,
    /// How far the agent's log had got when it was asked for.
    pub position: usize,
}

/// Turns the hints about such streams into hints about documents, and tells `on_read` by which
/// schema each body was read. If the call `has_body`, one of the streams may be that.
pub(super) fn trace(
    feedback: &mut Feedback,
    has_body: bool,
    bodies: &[Given],
    mut on_read: impl FnMut(&Given, &str),
) {
    let Some(first) = bodies.first().map(|body| body.position) else {
        return;
    };
    let start = |body: &[u8]| {
        let head = String::from_utf8_lossy(&body[..body.len().min(4 * SEEN_CHARACTERS)]);
        head.trim()
            .chars()
            .take(SEEN_CHARACTERS)
            .collect::<String>()
    };
    let mut unread: Vec<_> = bodies
        .iter()
        .map(|body| (body, start(&body.bytes)))
        .collect();
    let mut awaits_request = has_body;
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
        let asked = unread.partition_point(|(body, _)| body.position <= position);
        if position < first {
            awaits_request = false;
        } else if let Seen::Document(text) = seen {
            let read = unread[..asked]
                .iter()
                .rposition(|(_, own)| own == text.trim());
            read.into_iter()
                .for_each(|at| on_read(unread.remove(at).0, schema));
        } else {
            // An earlier reply may have been fetched side by side with the latest.
            let mut texts: Vec<_> = unread[..asked].iter().rev().map(|(_, text)| text).collect();
            texts.dedup();
            let seen = texts.into_iter().take(2).cloned().map(Seen::Document);
            let hints = seen.map(|seen| Hint {
                target: *target,
                need: Need::Fits {
                    seen,
                    schema: schema.clone(),
                },
            });
            let hints: Vec<_> = hints.collect();
            if hints.is_empty() && has_body {
                awaits_request = false;
                continue;
            }

            traced.push((index, hints));
            if let Some(latest) = asked.checked_sub(1) {
                on_read(unread.remove(latest).0, schema);
            }
        }
    }
    traced.sort_by_key(|(index, _)| std::cmp::Reverse(*index));
    for (index, mut hints) in traced {
        // If no other read was the request's, a reply may have gone unread.
        hints.extend(awaits_request.then(|| feedback.hints[index].clone()));
        feedback.hints.splice(index..=index, hints);
    }
    feedback.reads.clear();
}
