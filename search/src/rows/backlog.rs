//! The tests that wait to be given rows.

use std::collections::VecDeque;
use std::rc::Rc;

use tapfuzz_infer::Api;
use tapfuzz_traffic::Value;

use super::{Goal, Guide};
use crate::Test;
use crate::archive::Gain;
use crate::lab::Trial;

const WAITING: usize = 256;

#[derive(Default)]
pub(super) struct Backlog {
    /// Trials with a query that has never had rows.
    firsts: VecDeque<Rc<Trial>>,
    others: VecDeque<(Rc<Trial>, Gain)>,
    /// A chain is at work, and follows up its own trials.
    pub is_filling: bool,
}

impl Goal {
    pub fn is_worth_a_try(&self) -> bool {
        self.tries < if self.has_found_own { 6 } else { 16 }
    }
}

impl Guide {
    /// Keeps a trial if it has got somewhere new, or a query of it has found no rows of ours yet.
    pub fn offer(&mut self, operation: usize, trial: &Rc<Trial>, gain: Gain) {
        if gain == Gain::Covered && trial.test.has_rows() {
            self.variety.offer(&trial.test);
        }
        if self.backlog.is_filling {
            return;
        }
        let (mut is_first, mut is_due) = (false, gain == Gain::Covered);
        self.each_goal(operation, trial, |goal, _| {
            goal.sightings = goal.sightings.saturating_add(1);
            is_first |= goal.sightings == 1;
            is_due |= goal.sightings.is_power_of_two() && !goal.has_found_own;
        });
        self.backlog.firsts.extend(is_first.then(|| trial.clone()));
        if is_due && self.backlog.others.len() < WAITING && self.is_wanted(operation, trial, gain) {
            self.backlog.others.push_back((trial.clone(), gain));
        }
    }

    /// A call with a query that has never had rows. Those can stand in for the calls that prepared
    /// for it, which makes each later test of it cheaper.
    pub(super) fn next_first(&mut self, api: &Api) -> Option<Test> {
        while let Some(trial) = self.backlog.firsts.pop_front() {
            let (mut call, mut is_untried) = (trial.test.last().clone(), false);
            self.each_goal(api.operation_of(&call), &trial, |goal, _| {
                is_untried |= goal.tries == 0 && !goal.has_found_own;
            });
            call.input.for_each_leaf_mut(&mut |_, leaf| match leaf {
                Value::Link(link) if !api.logs_in(link.call) => *leaf = link.recorded.clone(),
                _ => {}
            });
            if is_untried {
                return Some(Test { calls: vec![call] });
            }
        }
        None
    }

    pub(super) fn next_other(&mut self, api: &Api) -> Option<Rc<Trial>> {
        while let Some((trial, gain)) = self.backlog.others.pop_front() {
            if self.is_wanted(api.operation_of(trial.test.last()), &trial, gain) {
                return Some(trial);
            }
        }
        None
    }

    fn is_wanted(&mut self, operation: usize, trial: &Trial, gain: Gain) -> bool {
        let mut is_wanted = false;
        self.each_goal(operation, trial, |goal, found| {
            let is_open = !goal.has_found_own || (gain == Gain::Covered && !found);
            is_wanted |= is_open && goal.is_worth_a_try();
        });
        is_wanted
    }

    /// Visits the goal of each query of a trial, and tells whether it found something there.
    fn each_goal(
        &mut self,
        operation: usize,
        trial: &Trial,
        mut visit: impl FnMut(&mut Goal, bool),
    ) {
        for query in &trial.feedback.queries {
            let form = self.statement(query).map(|statement| statement.form);
            if let Some(goal) = form.and_then(|form| self.goals.get_mut(&(operation, form))) {
                visit(goal, query.found);
            }
        }
    }
}
