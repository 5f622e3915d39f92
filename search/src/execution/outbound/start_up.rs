//! Finding replies that an app starts on. Each try takes a start, so none is spent on a mere guess
//! while the agent has a hint.

use std::collections::HashSet;

use indexmap::IndexMap;
use tapfuzz_jvm_agent::{Bookmark, Feedback, TargetId};
use tapfuzz_traffic::Value;

use super::streams::{self, Given};
use super::usual::Usual;
use crate::replies;
use crate::solve::start_up;

const MOST_STARTS: u32 = 12;
const MOST_BODIES: usize = 4096;

/// By endpoint.
type Replies = IndexMap<String, Value>;

#[derive(Default)]
pub(super) struct StartUp {
    /// These two are of the running try.
    pub bookmark: Option<Bookmark>,
    bodies: Vec<Given>,
    starts: u32,
    /// The checks whose hints about values have been followed.
    followed: HashSet<TargetId>,
    has_guessed: bool,
    /// The latest on which the app did start.
    working: Option<Replies>,
    is_settled: bool,
}

impl StartUp {
    pub fn note(&mut self, bodies: Vec<Given>) {
        if self.bodies.len() < MOST_BODIES {
            self.bodies.extend(bodies);
        }
    }

    /// Ends a try. Tells whether the made-up replies have been changed for another.
    pub fn mend(
        &mut self,
        usual: &mut Usual,
        is_ready: bool,
        hints: impl FnOnce() -> Feedback,
    ) -> bool {
        let bodies = std::mem::take(&mut self.bodies);
        self.bookmark = None;
        self.starts += 1;
        let made_up = bodies.iter().filter_map(|Given { endpoint, .. }| {
            Some((endpoint.clone(), usual.made_up(endpoint)?.clone()))
        });
        let old: Replies = made_up.collect();
        let has_room = !old.is_empty() && !self.is_settled && self.starts < MOST_STARTS;
        let better = has_room.then(|| self.better(&old, &bodies, is_ready, hints()));
        let next = match better.flatten() {
            Some(new) => {
                self.working = is_ready.then_some(old).or(self.working.take());
                new
            }
            None => {
                self.is_settled = true;
                let Some(working) = self.working.take().filter(|_| !is_ready) else {
                    self.tell(usual, &old, is_ready);
                    return false;
                };
                working
            }
        };
        for (endpoint, reply) in next {
            usual.replace(&endpoint, reply);
        }
        true
    }

    fn better(
        &mut self,
        old: &Replies,
        bodies: &[Given],
        is_ready: bool,
        mut feedback: Feedback,
    ) -> Option<Replies> {
        let mut new = old.clone();
        streams::trace(&mut feedback, false, bodies, |body, schema| {
            if let Some(reply) = new.get_mut(&body.endpoint)
                && (!is_ready || replies::is_blank(reply))
            {
                start_up::give_form(reply, schema, &body.endpoint);
            }
        });
        let differs = |new: &Replies| {
            let mut pairs = old.values().zip(new.values());
            pairs.any(|(old, new)| replies::payload(old) != replies::payload(new))
        };
        // An app that has started needs no more than the fields, lest its calls meet nulls.
        if differs(&new) || is_ready {
            return Some(new).filter(differs);
        }
        let hints = &feedback.hints;
        for reply in new.values_mut() {
            start_up::give_members(reply, hints);
        }
        // Of the checks that the app made, it is the last that it did not get past.
        for hint in hints.iter().rev() {
            if differs(&new) {
                break;
            }
            let mut all = new.values_mut();
            if !self.followed.contains(&hint.target)
                && all.any(|reply| start_up::give_value(reply, &hint.need))
            {
                self.followed.insert(hint.target);
            }
        }
        if !differs(&new) && !std::mem::replace(&mut self.has_guessed, true) {
            new.values_mut().for_each(start_up::guess_again);
        }
        Some(new).filter(differs)
    }

    fn tell(&self, usual: &mut Usual, replies: &Replies, is_ready: bool) {
        let endpoints = Vec::from_iter(replies.keys().take(3).map(String::as_str)).join(", ");
        let starts = self.starts;
        let text = match is_ready {
            _ if replies.is_empty() => return,
            true if starts == 1 => return,
            true => format!("it took {starts} starts to make up what the app reads as it starts"),
            false => {
                "the app may have failed on the replies that were made up for its start".into()
            }
        };
        usual.notices.push(format!(
            "{text} ({endpoints}); `tapfuzz record` captures the real ones for --mock"
        ));
    }
}
