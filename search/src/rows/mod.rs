//! Rows in the app's database as a part of tests.
//!
//! Each query of each operation has two targets: to find something, and to find rows that are the
//! test's own. The first has a distance and hints, by which the solver makes the request fit the
//! rows that are there. For the second, [`fill`] makes rows fit the request. Their cells are then
//! fields like any other.

mod backlog;
mod column;
mod compose;
mod datum;
mod excuses;
mod fill;
mod mutate;
mod nearest;
mod query;
mod row;
mod table;
#[cfg(test)]
mod tests;
mod vary;
mod vetting;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexSet;
use tapfuzz_jvm_agent::{Hint, Query, Score, TargetId};
use tapfuzz_traffic::Value;

use self::backlog::Backlog;
pub(crate) use self::excuses::excuse;
pub(crate) use self::fill::first;
use self::vetting::Vetting;

pub(crate) use self::mutate::mutate;
use self::nearest::Nearest;
use self::query::{Filter, Patterns};
use self::row::World;
pub(crate) use self::row::{follow, is_content};
use self::table::Tables;
use self::vary::Variety;
use crate::lab::Lab;
use crate::model::Model;
use crate::{Executor, Step, Stop, Technique, Test};

const KEPT_STATEMENTS: usize = 4096;
const GOALS: usize = 8192;

/// What the search knows of the app's queries.
#[derive(Default)]
pub(crate) struct Guide {
    tables: Rc<Tables>,
    /// How many tables the executor had when they were last taken in, and whether it restored them.
    described: (usize, bool),
    patterns: Rc<Patterns>,
    statements: HashMap<String, Option<Statement>>,
    /// By operation and by the form of the statement.
    goals: HashMap<(usize, u64), Goal>,
    /// The tables that each operation reads.
    read: HashMap<usize, IndexSet<String>>,
    backlog: Backlog,
    vetting: Vetting,
    variety: Variety,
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

/// Works on the next test that waits for rows, and tells whether there was one.
pub(crate) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    Ok(fill::step(lab)? || vary::step(lab)?)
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

    /// See [`vetting`].
    pub fn admits(&mut self, test: &Test) -> bool {
        !test.has_rows() || self.vetting.admit(test, &self.tables, &self.patterns)
    }

    /// Reads a query unless its text is known, and tells whether it has a filter.
    fn learn(&mut self, query: &Query, executor: &mut dyn Executor) -> bool {
        let described = (executor.tables().len(), executor.restores());
        if described != self.described {
            if std::mem::replace(&mut self.described, described).1 != described.1 {
                self.tables = Rc::default();
            }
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

fn bound(query: &Query) -> Vec<Value> {
    match Value::from_json(query.values.as_bytes(), 4) {
        Ok(Value::Array(values)) => values,
        _ => Vec::new(),
    }
}
