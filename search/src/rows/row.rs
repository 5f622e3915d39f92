//! The rows of a test, which stand in `input.rows`.

use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::{Place, Step, Value};

use super::datum::set_cell;
use super::table::{Table, Tables, agree, bare};
use crate::Test;
use crate::model::Field;

const TABLE: &str = "table";
const WHERE: &str = "where";
const SET: &str = "set";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row {
    pub table: String,
    /// The cells that pick the row to update. Without them, the row is inserted.
    pub key: Option<Value>,
    pub cells: Value,
}

/// The rows that a call meets, as far as we know them.
pub(super) struct World<'w> {
    pub tables: &'w Tables,
    /// Those that the test has inserted or updated, each as a whole.
    own: Vec<(&'w Table, Value)>,
}

impl Row {
    pub fn all(input: &Value) -> Vec<Row> {
        let Some(Value::Array(items)) = input.field(Part::Rows.name()) else {
            return Vec::new();
        };
        let read = |item: &Value| Row {
            table: item
                .field(TABLE)
                .and_then(Value::text)
                .unwrap_or_default()
                .into(),
            key: item.field(WHERE).cloned(),
            cells: item.field(SET).cloned().unwrap_or_default(),
        };
        items.iter().map(read).collect()
    }

    /// Makes these the rows of a call.
    pub fn write(rows: Vec<Row>, call: &mut Call) {
        let items = rows.into_iter().map(|row| {
            let fields = [
                (TABLE, Some(Value::String(row.table))),
                (WHERE, row.key),
                (SET, Some(row.cells)),
            ];
            let fields = fields
                .into_iter()
                .filter_map(|(name, value)| Some((name.into(), value?)));
            Value::Object(fields.collect())
        });
        let items: Vec<_> = items.collect();
        if let Value::Object(parts) = &mut call.input {
            parts.retain(|(name, _)| name != Part::Rows.name());
            parts.extend(
                (!items.is_empty()).then(|| (Part::Rows.name().into(), Value::Array(items))),
            );
        }
    }

    /// `test` with more rows for its last call. An update of one of its rows becomes part of that.
    pub fn add(new: Vec<Row>, test: &Test, tables: &Tables) -> Test {
        let mut rows = Row::all(&test.last().input);
        for row in new {
            // A row that it comes to refer to may be made only after the one that is there.
            let table = tables.find(&row.table);
            let refers = |table: &Table| {
                row.cells
                    .fields()
                    .iter()
                    .any(|(name, _)| table.refers_by(name))
            };
            let same = rows.iter_mut().find(|old| {
                let is_same = |key| picks(key, old.key.as_ref().unwrap_or(&old.cells));
                old.table == row.table && row.key.as_ref().is_some_and(is_same)
            });
            match same.filter(|_| !table.is_some_and(refers)) {
                Some(old) => overlay(&mut old.cells, &row.cells),
                None => rows.push(row),
            }
        }
        let (mut test, last) = (test.clone(), test.calls.len() - 1);
        Row::write(rows, &mut test.calls[last]);
        test
    }
}

fn picks(key: &Value, row: &Value) -> bool {
    let names: Vec<_> = key.fields().iter().map(|(name, _)| name.clone()).collect();
    agree(key, &names, row, &names)
}

fn overlay(row: &mut Value, cells: &Value) {
    for (name, value) in cells.fields() {
        set_cell(row, name, value.clone());
    }
}

impl<'w> World<'w> {
    pub fn new<'i>(tables: &'w Tables, inputs: impl IntoIterator<Item = &'i Value>) -> World<'w> {
        let mut world = World {
            tables,
            own: Vec::new(),
        };
        for row in inputs.into_iter().flat_map(Row::all) {
            world.apply(&row);
        }
        world
    }

    pub fn apply(&mut self, row: &Row) {
        let Some(table) = self.tables.find(&row.table) else {
            return;
        };
        let mut whole = Value::Object(Vec::new());
        if let Some(key) = &row.key {
            let old = self.rows(table).into_iter().find(|old| picks(key, old));
            whole = old.unwrap_or(key).clone();
            self.own
                .retain(|(own, old)| own.name != table.name || !picks(key, old));
        }
        overlay(&mut whole, &row.cells);
        self.own.push((table, whole));
    }

    /// The test's own rows in a table, the latest first.
    pub fn own(&self, table: &Table) -> Vec<&Value> {
        let rows = self
            .own
            .iter()
            .rev()
            .filter(|(own, _)| own.name == table.name);
        rows.map(|(_, row)| row).collect()
    }

    /// Those, and then the others.
    pub fn rows<'s>(&'s self, table: &'s Table) -> Vec<&'s Value> {
        let own = self.own(table);
        let others = table.rows.iter();
        let others: Vec<_> = others
            .filter(|row| !own.iter().any(|own| table.clashes(own, row)))
            .collect();
        [own, others].concat()
    }
}

/// Whether a place in `input.rows` is in what a row is given. The rest says which row that is.
pub(crate) fn is_content(place: &Place) -> bool {
    matches!(place.0.get(2), Some(Step::Key(key)) if key == SET)
}

/// The position of the row that such a place is in, and the path in that row.
pub(super) fn locate(place: &Place) -> Option<(usize, Vec<String>)> {
    let [_, Step::Index(index), _, path @ ..] = &place.0[..] else {
        return None;
    };
    Some((*index, steps(path)))
}

pub(super) fn steps(path: &[Step]) -> Vec<String> {
    let steps = path.iter().map(|step| match step {
        Step::Key(name) => name.clone(),
        Step::Index(index) => index.to_string(),
    });
    steps.collect()
}

/// After `field` has changed in `test`, gives its new value to the cells that shared its old one.
/// So a request keeps finding its row, and a row its parent.
pub(crate) fn follow(test: &mut Test, field: &Field) -> Option<()> {
    let is_cell = Part::of(&field.place) == Some(Part::Rows);
    test.has_rows().then_some(())?;
    let old = field
        .value
        .text()
        .filter(|old| !["", "true", "false"].contains(old))?;
    let new = test.calls[field.call].input.get(&field.place)?.clone();
    let text = new.text()?;
    let is_key = |place: &Place| bare(place.name()).ends_with("id");
    // Small numbers are equal by chance.
    let is_telling = old.len() > 2 || old.parse::<f64>().is_err();
    let mut tied = Vec::new();
    for (index, call) in test.calls.iter().enumerate() {
        let mut is_still_sent = false;
        call.input.walk(&mut |place, value| {
            if value.text() != Some(old) && value != field.value {
                return;
            }
            if Part::of(place) != Some(Part::Rows) {
                is_still_sent |= !is_cell && index == field.call;
                return;
            }
            let is_same_row = is_cell && index == field.call && place.0[1] == field.place.0[1];
            let is_akin = match is_cell {
                true => is_key(place) && is_key(&field.place),
                false => is_key(place) || bare(place.name()) == bare(field.place.name()),
            };
            if place.0.len() > 3 && !is_same_row && (is_telling || is_akin) {
                tied.push((index, place.clone()));
            }
        });
        if is_still_sent {
            return None;
        }
    }
    for (index, place) in tied {
        let cell = test.calls[index].input.get_mut(&place)?;
        *cell = match new {
            Value::Link(_) if index >= field.call => new.clone(),
            _ => cell.with_text(text),
        };
    }
    Some(())
}
