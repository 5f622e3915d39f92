//! The first test to cover each target, just as it ran.
//!
//! The archive keeps a test without the calls that seem needless, and does not see the tests that
//! only look for faults. Where its tests fall short, these make up for it.

use std::rc::Rc;

use super::plan::MOST_CALLS;
use super::stock::{Burden, Goal, Item};
use crate::{Fault, Step, Test, rows};

#[derive(Default)]
pub(crate) struct Pioneers {
    covered: Vec<bool>,
    pub(super) items: Vec<Rc<Item>>,
}

impl Pioneers {
    /// `step` came of the call at this position of `test`.
    pub fn note(&mut self, test: &Test, position: usize, step: &Step) {
        let calls = &test.calls[..=position];
        let Some(status) = step.status().filter(|_| !rows::excuse(calls, step)) else {
            return;
        };
        let mut is_first = false;
        let scores = || step.feedback.scores.iter().filter(|s| s.distance == 0.0);
        for index in scores().map(|score| score.target.0 as usize) {
            self.covered
                .resize(self.covered.len().max(index + 1), false);
            is_first |= !std::mem::replace(&mut self.covered[index], true);
        }
        if !is_first {
            return;
        }
        let writes = Test::needed(calls, |_| false, |index| !calls[index].is_safe());
        let all_writes = (0..calls.len()).filter(|&i| writes.contains(&i) || !calls[i].is_safe());
        let mut kept: Vec<_> = all_writes.collect();
        if kept.len() > MOST_CALLS {
            kept = writes;
        }
        let test: Test = kept.into_iter().map(|index| &calls[index]).collect();
        self.items.push(Rc::new(Item {
            goals: scores()
                .map(|s| Goal::Target(s.target.0 as usize))
                .collect(),
            status,
            body: None,
            burden: Burden {
                is_last_resort: true,
                ..Burden::of(&test, Fault::of(step).is_some())
            },
            test: Rc::new(test),
        }));
    }
}
