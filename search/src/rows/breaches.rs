//! Rows that the database takes, and the app's mapped classes do not.
//!
//! Most of them only make the mapper throw, so they get a small share of the tests, whichever
//! strategy has made them.

use std::collections::HashMap;

use tapfuzz_traffic::Value;

use super::datum;
use super::row::{Row, steps};
use super::table::{Table, Tables};
use crate::Test;

/// How many sound tests with rows earn one that is not.
const PRICE: u32 = 15;
const KEPT_VERDICTS: usize = 8192;

#[derive(Default)]
pub(super) struct Breaches {
    credit: u32,
    /// Whether a value is a breach, by table and path. Some take a pattern's automaton to judge.
    verdicts: HashMap<(String, Vec<String>, Value), bool>,
}

impl Breaches {
    /// Whether a test may run now.
    pub fn admit(&mut self, test: &Test, tables: &Tables) -> bool {
        if self.verdicts.len() > KEPT_VERDICTS {
            self.verdicts.clear();
        }
        let mut is_sound = true;
        for row in test.calls.iter().flat_map(|call| Row::all(&call.input)) {
            let Some(table) = tables.find(&row.table) else {
                continue;
            };
            row.cells.walk(&mut |place, value| {
                if value.is_leaf() && !matches!(value, Value::Link(_)) {
                    let key = (row.table.clone(), steps(&place.0), value.clone());
                    let verdict = self.verdicts.entry(key);
                    is_sound &= !*verdict.or_insert_with_key(|key| is_breach(table, &key.1, value));
                }
            });
        }
        let credit = match is_sound {
            true => Some((self.credit + 1).min(4 * PRICE)),
            false => self.credit.checked_sub(PRICE),
        };
        self.credit = credit.unwrap_or(self.credit);
        credit.is_some()
    }
}

fn is_breach(table: &Table, path: &[String], value: &Value) -> bool {
    let stored = match path.first().and_then(|name| table.column(name)) {
        Some(column) => column.store(value),
        None => Some(value.clone()).filter(|_| !path.iter().any(|step| step.starts_with('$'))),
    };
    let is_there = || {
        table
            .rows
            .iter()
            .any(|row| datum::find(row, path).contains(&value))
    };
    stored.is_some_and(|stored| table.fit(path, stored.clone()) != Some(stored) && !is_there())
}
