//! Which tests with rows are worth their calls, whichever strategy has made them.
//!
//! A row that the database would refuse is not. One that only the app's mapped classes object to
//! mostly makes the mapper throw, and gets a small share of the tests.

use std::collections::HashMap;

use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::Value;

use super::datum;
use super::query::{Patterns, Scene};
use super::row::{Row, steps};
use super::table::{Table, Tables};
use crate::Test;

/// How many sound tests with rows earn one that breaks a mapping.
const PRICE: u32 = 15;
const KEPT_VERDICTS: usize = 8192;

#[derive(Default)]
pub(super) struct Vetting {
    credit: u32,
    /// By table, path and value. Some take a pattern's automaton to reach.
    verdicts: HashMap<(String, Vec<String>, Value), Verdict>,
}

/// A later one is worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Sound,
    BreaksMapping,
    Refused,
}

impl Vetting {
    /// Whether a test may run now.
    pub fn admit(&mut self, test: &Test, tables: &Tables, patterns: &Patterns) -> bool {
        if self.verdicts.len() > KEPT_VERDICTS {
            self.verdicts.clear();
        }
        let mut worst = Verdict::Sound;
        for call in &test.calls {
            for row in Row::all(&call.input) {
                if let Some(table) = tables.find(&row.table) {
                    worst = worst.max(self.judge(call, table, &row, patterns));
                }
            }
        }
        let credit = match worst {
            Verdict::Sound => Some((self.credit + 1).min(4 * PRICE)),
            Verdict::BreaksMapping => self.credit.checked_sub(PRICE),
            Verdict::Refused => None,
        };
        self.credit = credit.unwrap_or(self.credit);
        credit.is_some()
    }

    /// Where a cell has only followed the request, the call is worth making without its row.
    fn judge(&mut self, call: &Call, table: &Table, row: &Row, patterns: &Patterns) -> Verdict {
        let mut worst = Verdict::Sound;
        row.cells.walk(&mut |place, value| {
            if value.is_leaf() && !matches!(value, Value::Link(_)) {
                let key = (row.table.clone(), steps(&place.0), value.clone());
                let entry = self.verdicts.entry(key);
                match *entry.or_insert_with_key(|key| verdict(table, &key.1, value)) {
                    Verdict::Refused if sends(call, value) => {}
                    verdict => worst = worst.max(verdict),
                }
            }
        });
        let rows = [Some(&row.cells)];
        let scene = Scene::of_check(&rows, patterns);
        // An update has cells that the database took, whatever we make of its constraints.
        let checks = table.checks.iter().filter(|_| row.key.is_none());
        let failing = checks.filter(|check| scene.distance(check) > 0.0);
        let cells: Vec<_> = failing.flat_map(|check| check.cells()).collect();
        let is_sent =
            |(_, path): &(usize, &[String])| sends(call, datum::cell(&row.cells, &path[0]));
        match cells.is_empty() || cells.iter().any(is_sent) {
            true => worst,
            false => Verdict::Refused,
        }
    }
}

fn verdict(table: &Table, path: &[String], value: &Value) -> Verdict {
    let is_there = |row| datum::find(row, path).contains(&value);
    if path.iter().any(|step| step.starts_with('$')) || table.rows.iter().any(is_there) {
        return Verdict::Sound;
    }
    let stored = match path.first().and_then(|name| table.column(name)) {
        Some(column) => column.store(value),
        None => Some(value.clone()),
    };
    match stored {
        None => Verdict::Refused,
        Some(stored) if table.fit(path, stored.clone()).as_ref() == Some(&stored) => Verdict::Sound,
        Some(_) => Verdict::BreaksMapping,
    }
}

fn sends(call: &Call, value: &Value) -> bool {
    let mut sends = false;
    for part in Part::ALL.into_iter().filter_map(|part| call.part(part)) {
        part.walk(&mut |_, sent| sends |= sent.text().is_some() && sent.text() == value.text());
    }
    sends
}
