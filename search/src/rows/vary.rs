//! Trying each value of the cells that have few: flags, enums and null. The app's tests of those
//! give no distance to follow.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use tapfuzz_traffic::Value;

use super::row::{Row, locate};
use crate::lab::Lab;
use crate::{Stop, Test};

const WAITING: usize = 256;
const MEMBERS: usize = 8;
/// In how many tests of one operation a value is tried. A flag may matter only once the other
/// cells are right.
const REPEATS: usize = 4;
/// How many operations' tries a value gets. Some rows, such as our user's, are read by all. A null
/// in a row that the test inserts is tried for each operation.
const OPERATIONS: usize = 6;

#[derive(Default)]
pub(super) struct Variety {
    /// Tests with rows that have covered something new. The latest has got furthest.
    waiting: VecDeque<Rc<Test>>,
    /// By table, path and value, the operation of each try.
    tries: HashMap<(String, Vec<String>, Value), Vec<usize>>,
}

impl Variety {
    pub fn offer(&mut self, test: &Rc<Test>) {
        self.waiting.push_front(test.clone());
        self.waiting.truncate(WAITING);
    }
}

/// Varies the next waiting test, and tells whether there was one.
pub(super) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(test) = lab.rows.variety.waiting.pop_front() else {
        return Ok(false);
    };
    let (tables, operation) = (
        lab.rows.tables.clone(),
        lab.model.api.operation_of(test.last()),
    );
    let mut variants = Vec::new();
    for field in lab.model.fields(&test) {
        let Some((index, path)) =
            locate(&field.place).filter(|_| field.is_cell() && field.value.is_leaf())
        else {
            continue;
        };
        let row = Row::all(&test.calls[field.call].input).swap_remove(index);
        let is_read = lab
            .rows
            .read
            .get(&operation)
            .is_some_and(|read| read.contains(&row.table));
        let Some(table) = tables
            .find(&row.table)
            .filter(|_| is_read && !path.is_empty())
        else {
            continue;
        };
        let mut values: Vec<_> = table.known(&path).iter().take(MEMBERS).cloned().collect();
        if let Value::Bool(flag) = field.value {
            values.push(Value::Bool(!flag));
        }
        values.extend(
            table
                .column(&path[0])
                .is_some_and(|column| column.takes_null())
                .then_some(Value::Null),
        );
        for value in values.into_iter().filter(|value| value != field.value) {
            let most = if value == Value::Null { 1 } else { REPEATS };
            let key = (row.table.clone(), path.clone(), value.clone());
            let tries = lab.rows.variety.tries.entry(key).or_default();
            let own = tries.iter().filter(|&&other| other == operation).count();
            let is_ours = row.key.is_none() && value == Value::Null;
            if own < most && (is_ours || tries.len() < OPERATIONS * most) {
                tries.push(operation);
                variants.extend(field.set(&test, value));
            }
        }
    }
    lab.run_all(variants).map(|()| true)
}
