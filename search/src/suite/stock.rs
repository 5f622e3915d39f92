//! For each goal, the tests that would serve best in a suite, with all else that they reach.

use std::rc::Rc;

use bytes::Bytes;
use indexmap::IndexMap;

use crate::replies::{self, Failure};
use crate::{Fault, Step, Test};

/// Without the agent, each operation keeps this many tests for their unusual replies.
const UNUSUAL: usize = 16;
const LARGEST_BODY: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    Target(usize),
    /// An operation, a status, and whether the call succeeded.
    Answer(usize, u16, bool),
    /// An operation, and which of its unusual replies.
    Unusual(usize, usize),
}

#[derive(Clone)]
pub(super) struct Item {
    pub test: Rc<Test>,
    /// What its last call reached.
    pub goals: Vec<Goal>,
    pub status: u16,
    /// Of the last reply, unless that was large.
    pub body: Option<Bytes>,
    pub burden: Burden,
}

/// What speaks against a test, with the weightiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Burden {
    pub fails: bool,
    /// It is one of the [`super::Pioneers`].
    pub is_last_resort: bool,
    pub stalls: bool,
    pub has_rows: bool,
    pub has_replies: bool,
    /// Its path is no operation's.
    pub strays: bool,
}

/// The first test is the most like the recording. A shorter one may lean on what other tests have
/// left behind, so both are kept.
struct Shelf {
    first: Rc<Item>,
    shortest: Rc<Item>,
}

#[derive(Default)]
pub(crate) struct Stock {
    targets: Vec<Option<Shelf>>,
    answers: IndexMap<Goal, Option<Shelf>>,
    unusual: IndexMap<usize, Vec<Rc<Item>>>,
    successes: IndexMap<usize, Rc<Item>>,
}

impl Goal {
    pub fn of(operation: usize, step: &Step) -> impl Iterator<Item = Goal> {
        let covered = step.feedback.scores.iter().filter(|s| s.distance == 0.0);
        let answer = step.status().filter(|_| Fault::of(step).is_none());
        covered
            .map(|score| Goal::Target(score.target.0 as usize))
            .chain(answer.map(|status| Goal::Answer(operation, status, step.succeeded())))
    }
}

impl Burden {
    pub fn of(test: &Test, fails: bool) -> Burden {
        let replies = || test.calls.iter().flat_map(replies::of);
        Burden {
            fails,
            stalls: replies().any(|(_, reply)| Failure::of(reply) == Some(Failure::Timeout)),
            has_rows: test.has_rows(),
            strays: false,
            is_last_resort: false,
            has_replies: replies().next().is_some(),
        }
    }
}

impl Stock {
    /// `step` came of the last call of `test`.
    pub fn offer(&mut self, operation: usize, step: &Step, test: &Rc<Test>, is_unusual: bool) {
        let Some(reply) = step.reply().filter(|reply| !reply.body.truncated) else {
            return;
        };
        let burden = Burden::of(test, Fault::of(step).is_some());
        let unusual = self.unusual.get(&operation).map_or(0, Vec::len);
        let is_unusual = is_unusual && !burden.fails && unusual < UNUSUAL;
        let mut made = None;
        let mut item = || {
            let item = made.get_or_insert_with(|| {
                let own = is_unusual.then_some(Goal::Unusual(operation, unusual));
                let bytes = &reply.body.bytes;
                Rc::new(Item {
                    test: test.clone(),
                    goals: Goal::of(operation, step).chain(own).collect(),
                    status: reply.status,
                    body: (bytes.len() <= LARGEST_BODY).then(|| Bytes::copy_from_slice(bytes)),
                    burden,
                })
            });
            item.clone()
        };
        for goal in Goal::of(operation, step) {
            let place = match goal {
                Goal::Target(index) => {
                    if self.targets.len() <= index {
                        self.targets.resize_with(index + 1, || None);
                    }
                    &mut self.targets[index]
                }
                _ => self.answers.entry(goal).or_default(),
            };
            match place {
                Some(shelf) if burden > shelf.first.burden => {}
                Some(shelf) if burden == shelf.first.burden => {
                    if test.calls.len() < shelf.shortest.test.calls.len() {
                        shelf.shortest = item();
                    }
                }
                _ => {
                    let (first, shortest) = (item(), item());
                    *place = Some(Shelf { first, shortest });
                }
            }
        }
        if is_unusual {
            self.unusual.entry(operation).or_default().push(item());
        }
        let known = self.successes.get(&operation);
        let is_plain = step.succeeded() && !step.sent.is_by_stranger();
        if is_plain && known.is_none_or(|known| burden < known.burden) {
            self.successes.insert(operation, item());
        }
    }

    /// The first plain success of each operation.
    pub(super) fn successes(&self) -> impl Iterator<Item = &Rc<Item>> {
        self.successes.values()
    }

    /// An item may come several times.
    pub(super) fn items(&self) -> impl Iterator<Item = &Rc<Item>> {
        let shelves = || self.answers.values().chain(&self.targets).flatten();
        let first = shelves().map(|shelf| &shelf.first);
        first
            .chain(shelves().map(|shelf| &shelf.shortest))
            .chain(self.unusual.values().flatten())
    }
}
