//! Giving a call the rows that its queries look for.
//!
//! One row leads the app to its next query, often with no new code covered, so each success is
//! followed up at once.

use std::collections::HashSet;
use std::rc::Rc;

use tapfuzz_jvm_agent::Query;
use tapfuzz_traffic::{Link, Value};

use super::compose::Composer;
use super::nearest::Nearest;
use super::row::{Row, World};
use super::{Statement, bound};
use crate::lab::{Lab, Trial};
use crate::{Stop, Test};

/// How many queries one chain may give rows.
const FUEL: usize = 24;
/// How many of a call's runs of one statement are given rows.
const REPEATS: usize = 3;
/// How likely a table of an outer join is to get a row, in each attempt.
const CHANCES: [f64; 3] = [1.0, 0.0, 0.0];

/// How many more rows a query that counts is given once.
const CROWD: usize = 11;

/// A statement's form, and how often the call has run it before.
type Occurrence = (u64, usize);

/// Works on the next call with a query that has never had rows, and tells whether there was one.
pub(crate) fn first(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(test) = lab.rows.next_first(lab.model.api) else {
        return Ok(false);
    };
    chain(lab, |lab| lab.recall(test))
}

/// Likewise for any other waiting trial.
pub(super) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(trial) = lab.rows.next_other(lab.model.api) else {
        return Ok(false);
    };
    chain(lab, |lab| lab.shorten(trial))
}

fn chain(
    lab: &mut Lab,
    start: impl FnOnce(&mut Lab) -> Result<Rc<Trial>, Stop>,
) -> Result<bool, Stop> {
    lab.rows.backlog.is_filling = true;
    let filled = start(lab).and_then(|trial| extend(lab, &trial, &mut HashSet::new(), true));
    lab.rows.backlog.is_filling = false;
    filled.map(|()| true)
}

fn occurrences<'t>(lab: &mut Lab, trial: &'t Trial) -> Vec<(Occurrence, Statement, &'t Query)> {
    let mut found: Vec<(Occurrence, Statement, &Query)> = Vec::new();
    for query in &trial.feedback.queries {
        if let Some(statement) = lab.rows.statement(query) {
            let before = found
                .iter()
                .filter(|(at, ..)| at.0 == statement.form)
                .count();
            found.extend((before < REPEATS).then_some((
                (statement.form, before),
                statement,
                query,
            )));
        }
    }
    found
}

/// Depth first, so that rows add up. One that turns the app away hides the later queries, and those
/// are then given theirs from the trial before it.
fn extend(
    lab: &mut Lab,
    trial: &Trial,
    tried: &mut HashSet<Occurrence>,
    is_start: bool,
) -> Result<(), Stop> {
    let operation = lab.model.api.operation_of(trial.test.last());
    for (at, statement, query) in occurrences(lab, trial) {
        let Some(goal) = lab.rows.goals.get_mut(&(operation, statement.form)) else {
            continue;
        };
        let is_done = (query.found && goal.has_found_own) || (is_start && !goal.is_worth_a_try());
        if is_done || tried.len() >= FUEL || !tried.insert(at) {
            continue;
        }
        goal.tries += 1;
        let bound = bound(query);
        let adopted = look_around(lab, trial, &statement, &bound);
        let next = match query.found {
            true => adopted.map(|test| lab.recall(test)).transpose()?,
            false => insert(lab, trial, at, &statement, &bound)?,
        };
        if statement.filter.always_answers && !query.found && next.is_some() {
            crowd(lab, trial, &statement, &bound)?;
        }
        if let Some(next) = next {
            extend(lab, &next, tried, false)?;
        }
    }
    Ok(())
}

/// Notes the values that the database has for the fields behind a query. If it has rows that pass,
/// gives the test with those as its own.
fn look_around(
    lab: &mut Lab,
    trial: &Trial,
    statement: &Statement,
    bound: &[Value],
) -> Option<Test> {
    let (tables, patterns) = (lab.rows.tables.clone(), lab.rows.patterns.clone());
    let world = World::new(&tables, trial.sent());
    let nearest = Nearest::new(&statement.filter, bound, &world, &patterns);
    let mut fields = trial.fields(&lab.model);
    let may_feed = |call: usize| tables.are_restored() || trial.test.calls[call].is_safe();
    fields.retain(|field| field.free && !field.is_cell() && may_feed(field.call));
    for (given, stored) in nearest.offers() {
        for field in fields
            .iter()
            .filter(|field| field.value.text() == Some(&given))
        {
            for text in &stored {
                let call = &trial.test.calls[field.call];
                lab.model
                    .accept(call, &field.place, &field.value.with_text(text));
            }
        }
    }
    let mut composer = Composer::new(World::new(&tables, trial.sent()), &patterns, &mut lab.rng);
    let sources = statement.filter.sources.iter().zip(&nearest.rows);
    for (name, row) in sources.filter(|_| nearest.distance == 0.0) {
        if let Some(row) = row {
            composer.adopt(tables.find(name)?, row, bound);
        }
    }
    let mut rows = composer.rows;
    let keys = rows.iter_mut().flat_map(|row| &mut row.key);
    link(trial, keys.collect());
    (!rows.is_empty()).then(|| Row::add(rows, &trial.test, &tables))
}

/// A trial in which a query that found nothing finds new rows.
fn insert(
    lab: &mut Lab,
    trial: &Trial,
    at: Occurrence,
    statement: &Statement,
    bound: &[Value],
) -> Result<Option<Rc<Trial>>, Stop> {
    let (tables, patterns) = (lab.rows.tables.clone(), lab.rows.patterns.clone());
    let mut runs = 0;
    for chance in CHANCES {
        let mut composer =
            Composer::new(World::new(&tables, trial.sent()), &patterns, &mut lab.rng);
        if runs == 2 || composer.satisfy(&statement.filter, bound, chance).is_none() {
            continue;
        }
        runs += 1;
        let Composer {
            mut rows, updates, ..
        } = composer;
        link(trial, parts(&mut rows));
        let test = Row::add(rows.clone(), &trial.test, &tables);
        let mut next = lab.recall(test)?;
        // The test's own calls may have made a row, which we could not know of.
        let sent = Row::all(&next.test.last().input);
        let is_refused = |row: &Row| {
            next.refused_rows
                .iter()
                .any(|&at| sent.get(at) == Some(row))
        };
        if trial.test.calls.len() > 1 && rows.iter().any(is_refused) {
            let rows = rows.into_iter().zip(updates);
            let rows =
                rows.filter_map(|(row, update)| if is_refused(&row) { update } else { Some(row) });
            let mut rows: Vec<_> = rows.collect();
            link(trial, parts(&mut rows));
            next = lab.recall(Row::add(rows, &trial.test, &tables))?;
        }
        let mut seen = occurrences(lab, &next).into_iter();
        if seen.any(|(other, _, query)| other == at && query.found) {
            return Ok(Some(next));
        }
    }
    Ok(None)
}

/// The app compares a count with a limit of its own, and no field leads there.
fn crowd(lab: &mut Lab, trial: &Trial, statement: &Statement, bound: &[Value]) -> Result<(), Stop> {
    let (tables, patterns) = (lab.rows.tables.clone(), lab.rows.patterns.clone());
    let mut composer = Composer::new(World::new(&tables, trial.sent()), &patterns, &mut lab.rng);
    composer.copies = CROWD;
    if composer.satisfy(&statement.filter, bound, 0.0).is_some() {
        let mut rows = composer.rows;
        link(trial, parts(&mut rows));
        lab.recall(Row::add(rows, &trial.test, &tables))?;
    }
    Ok(())
}

fn parts(rows: &mut [Row]) -> Vec<&mut Value> {
    let rows = rows.iter_mut();
    rows.flat_map(|row| row.key.iter_mut().chain([&mut row.cells]))
        .collect()
}

/// Where the request takes a value from an earlier reply, so do the cells that hold it. So the row
/// of a stored session is found after the next login too.
fn link(trial: &Trial, mut parts: Vec<&mut Value>) {
    let mut links = Vec::new();
    for (call, sent) in trial.test.calls.iter().zip(trial.sent()) {
        call.input.walk(&mut |place, value| {
            if let Value::Link(link) = value {
                let text = sent.get(place).and_then(Value::text);
                let taken = text.and_then(|text| text.strip_prefix(&link.prefix));
                links.push((Link::clone(link), taken));
            }
        });
    }
    for (link, taken) in links.iter().rev() {
        for values in &mut parts {
            values.for_each_leaf_mut(&mut |name, leaf| {
                let is_telling =
                    |text: &str| text.len() > 2 || super::table::bare(name).ends_with("id");
                if leaf
                    .text()
                    .is_some_and(|text| Some(text) == *taken && is_telling(text))
                    && !matches!(leaf, Value::Link(_))
                {
                    *leaf = Value::Link(Box::new(Link {
                        recorded: leaf.clone(),
                        prefix: String::new(),
                        ..link.clone()
                    }));
                }
            });
        }
    }
}
