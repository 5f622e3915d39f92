//! Rows in the app's database as a part of tests.
//!
//! Each query of each operation has two targets: to find something, and to find rows that are the
//! test's own. The first has a distance and hints, by which the solver makes the request fit the
//! rows that are there. For the second, [`fill`] makes rows fit the request. Their cells are then
//! fields like any other.

mod breaches;
mod column;
mod compose;
mod datum;
mod fill;
mod mutate;
mod nearest;
mod query;
mod row;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexSet;
use tapfuzz_jvm_agent::{Hint, Query, Score, TargetId};
use tapfuzz_traffic::Value;

use self::breaches::Breaches;
pub(crate) use self::fill::step;
pub(crate) use self::mutate::mutate;
use self::nearest::Nearest;
use self::query::{Filter, Patterns};
use self::row::World;
pub(crate) use self::row::{follow, is_content};
use self::table::Tables;
use crate::archive::Gain;
use crate::lab::Trial;
use crate::model::Model;
use crate::{Executor, Step, Technique, Test};

const KEPT_STATEMENTS: usize = 4096;
const GOALS: usize = 8192;
const WAITING: usize = 256;

/// What the search knows of the app's queries.
#[derive(Default)]
pub(crate) struct Guide {
    tables: Rc<Tables>,
    /// How many tables the executor had when they were last taken in.
    described: usize,
    patterns: Rc<Patterns>,
    statements: HashMap<String, Option<Statement>>,
    /// By operation and by the form of the statement.
    goals: HashMap<(usize, u64), Goal>,
    /// The tables that each operation reads.
    read: HashMap<usize, IndexSet<String>>,
    /// Trials with a query to be given rows.
    waiting: VecDeque<Rc<Trial>>,
    is_filling: bool,
    breaches: Breaches,
}

#[derive(Clone)]
struct Statement {
    filter: Rc<Filter>,
    /// Equal for statements that differ only in their literals.
    form: u64,
}

struct Goal {
    finds: TargetId,
    finds_own: TargetId,
    has_found: bool,
    has_found_own: bool,
    sightings: u32,
    /// How many times rows have been made for it.
    tries: u32,
}

impl Guide {
    /// Adds the scores and hints of each step's queries to its feedback.
    pub fn assess(&mut self, model: &Model, executor: &mut dyn Executor, steps: &mut [Step]) {
        for end in 0..steps.len() {
            let mut queries = std::mem::take(&mut steps[end].feedback.queries);
            queries.retain(|query| model.uses(Technique::Rows) && self.learn(query, executor));
            if queries.is_empty() {
                continue;
            }
            let (tables, patterns) = (self.tables.clone(), self.patterns.clone());
            let world = World::new(&tables, steps[..=end].iter().map(|step| &step.sent.input));
            let is_safe = steps[..=end].iter().all(|step| step.sent.is_safe());
            let step = &mut steps[end];
            let operation = model.api.operation_of(&step.sent);
            for query in &mut queries {
                let Some(Statement { filter, form }) = self.statement(query) else {
                    continue;
                };
                let Some(goal) = self.goal(operation, &filter, form, executor) else {
                    continue;
                };
                let has_own = filter.sources.iter().filter_map(|name| tables.find(name));
                let has_own = { has_own }.any(|table| !world.own(table).is_empty());
                let mut scores = Vec::new();
                if filter.always_answers || !(query.found || goal.has_found) {
                    let bound = bound(query);
                    let nearest = Nearest::new(&filter, &bound, &world, &patterns);
                    query.found &= nearest.distance == 0.0;
                    if !(query.found || goal.has_found) {
                        let target = goal.finds;
                        scores.push((target, 1.0 + nearest.distance));
                        let hints = nearest
                            .needs()
                            .into_iter()
                            .filter(|_| is_safe || tables.are_restored());
                        step.feedback
                            .hints
                            .extend(hints.map(|need| Hint { target, need }));
                    }
                }
                goal.has_found |= query.found;
                goal.has_found_own |= query.found && has_own;
                scores.extend(query.found.then_some((goal.finds, 0.0)));
                scores.extend((query.found && has_own).then_some((goal.finds_own, 0.0)));
                let scores = scores
                    .into_iter()
                    .map(|(target, distance)| Score { target, distance });
                step.feedback.scores.extend(scores);
            }
            step.feedback.queries = queries;
        }
    }

    /// Keeps a trial for [`step`] if it is new, or one of its queries has not had rows of ours.
    pub fn offer(&mut self, operation: usize, trial: &Rc<Trial>, gain: Gain) {
        let mut is_wanted = false;
        for query in trial
            .feedback
            .queries
            .iter()
            .filter(|_| !self.is_filling)
            .collect::<Vec<_>>()
        {
            let form = self.statement(query).map(|statement| statement.form);
            if let Some(goal) = form.and_then(|form| self.goals.get_mut(&(operation, form))) {
                goal.sightings = goal.sightings.saturating_add(1);
                is_wanted |= goal.is_worth_a_try()
                    && match gain {
                        Gain::Covered => !query.found || !goal.has_found_own,
                        _ => !goal.has_found_own && goal.sightings.is_power_of_two(),
                    };
            }
        }
        if is_wanted && self.waiting.len() < WAITING {
            self.waiting.push_back(trial.clone());
        }
    }

    /// See [`breaches`].
    pub fn admits(&mut self, test: &Test) -> bool {
        !test.has_rows() || self.breaches.admit(test, &self.tables)
    }

    /// Reads a query unless its text is known, and tells whether it has a filter.
    fn learn(&mut self, query: &Query, executor: &mut dyn Executor) -> bool {
        let described = executor.tables().len();
        if described != std::mem::replace(&mut self.described, described) {
            Rc::make_mut(&mut self.tables).learn(executor, &[]);
            self.statements.clear();
        }
        let Some(statement) = self.statement(query) else {
            return false;
        };
        let sources = &statement.filter.sources;
        if sources.iter().any(|name| self.tables.find(name).is_none()) {
            Rc::make_mut(&mut self.tables).learn(executor, sources);
        }
        true
    }

    fn statement(&mut self, query: &Query) -> Option<Statement> {
        if let Some(known) = self.statements.get(&query.text) {
            return known.clone();
        }
        if self.statements.len() == KEPT_STATEMENTS {
            self.statements.clear();
        }
        let filter = match query.is_sql {
            true => query::statement(&query.text, &self.tables),
            false => query::command(&query.text),
        };
        let statement = filter.map(|filter| {
            let mut hasher = DefaultHasher::new();
            filter.hash(&mut hasher);
            Statement {
                filter: Rc::new(filter),
                form: hasher.finish(),
            }
        });
        self.statements
            .insert(query.text.clone(), statement.clone());
        statement
    }

    fn goal(
        &mut self,
        operation: usize,
        filter: &Filter,
        form: u64,
        executor: &mut dyn Executor,
    ) -> Option<&mut Goal> {
        let count = self.goals.len();
        if count < GOALS && !self.goals.contains_key(&(operation, form)) {
            let goal = Goal {
                finds: executor.declare(&format!("query {count} finds"))?,
                finds_own: executor.declare(&format!("query {count} finds ours"))?,
                has_found: false,
                has_found_own: false,
                sightings: 0,
                tries: 0,
            };
            self.goals.insert((operation, form), goal);
            self.read
                .entry(operation)
                .or_default()
                .extend(filter.sources.iter().cloned());
        }
        self.goals.get_mut(&(operation, form))
    }
}

impl Goal {
    fn is_worth_a_try(&self) -> bool {
        self.tries < if self.has_found_own { 6 } else { 16 }
    }
}

fn bound(query: &Query) -> Vec<Value> {
    match Value::from_json(query.values.as_bytes(), 4) {
        Ok(Value::Array(values)) => values,
        _ => Vec::new(),
    }
}
