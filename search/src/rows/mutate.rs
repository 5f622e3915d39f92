//! Random changes to a test's rows, and keys from the database for its requests.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use tapfuzz_infer::{Part, noun};
use tapfuzz_traffic::{Value, is_credential_name};

use super::compose::Composer;
use super::datum::{self, cell};
use super::row::{Row, World, locate};
use super::table::{Table, Tables, bare};
use crate::lab::Lab;
use crate::model::Field;
use crate::{Test, explore};

const MOST_ROWS: usize = 48;

/// Mostly none, which leaves the turn to the other mutators.
pub(crate) fn mutate(lab: &mut Lab, test: &Test) -> Option<Test> {
    let tables = Some(lab.rows.tables.clone()).filter(|tables| !tables.0.is_empty())?;
    match lab.rng.random_range(0..32) {
        0 | 1 if tables.are_restored() || test.last().is_safe() => feed(lab, test, &tables),
        2 | 3 => add(lab, test, &tables),
        _ if !test.has_rows() => None,
        4 => remove(lab, test),
        5..14 => change(lab, test, &tables),
        _ => None,
    }
}

/// Gives a field of the request what a column of a like name holds.
fn feed(lab: &mut Lab, test: &Test, tables: &Tables) -> Option<Test> {
    let mut fields = lab.model.fields_of(test, test.calls.len() - 1);
    fields.retain(|field| field.free && field.value.text().is_some() && !field.is_cell());
    let field = fields.choose(&mut lab.rng)?;
    let name = bare(lab.model.name(test.last(), &field.place));
    // In `{"owner": {"id": 1}}` the name is spread over two keys.
    let outer = field.place.keys().skip(1).collect::<Vec<_>>();
    let whole = bare(&outer[outer.len().saturating_sub(2)..].concat());
    let world = World::new(tables, test.calls.iter().map(|call| &call.input));
    let mut best = (1, Vec::new());
    for table in &tables.0 {
        let (thing, rows) = (noun(&table.name.to_lowercase()), world.rows(table));
        let cells = rows.iter().flat_map(|row| row.fields());
        for (column, value) in cells.filter(|(column, _)| !is_credential_name(column)) {
            let column = bare(column);
            let full = format!("{thing}{column}");
            let fit = 2 * usize::from(full == name || full == whole) + usize::from(column == name);
            if fit > best.0 {
                best = (fit, Vec::new());
            }
            best.1.extend(datum::text(value).filter(|_| fit == best.0));
        }
    }
    let text = *best.1.choose(&mut lab.rng)?;
    field
        .set_text(test, text)
        .filter(|_| lab.model.may_invent(field, text))
}

/// Adds a row to a table that the operation reads, a copy or a child of one of the test's rows, or
/// takes over a row that is there.
fn add(lab: &mut Lab, test: &Test, tables: &Tables) -> Option<Test> {
    let world = World::new(tables, test.calls.iter().map(|call| &call.input));
    let read = lab.rows.read.get(&lab.model.api.operation_of(test.last()));
    let is_read = |table: &&Table| read.is_some_and(|read| read.contains(&table.name));
    let is_used = |table: &&Table| is_read(table) || !world.own(table).is_empty();
    let table = tables.0.iter().filter(is_used).choose(&mut lab.rng)?;
    let own = world
        .own(table)
        .choose(&mut lab.rng)
        .map(|&row| row.clone());
    let other = table.rows.choose(&mut lab.rng);
    let children = tables
        .0
        .iter()
        .flat_map(|child| child.references.iter().map(move |to| (child, to)));
    let child = children
        .filter(|(_, to)| to.table == table.name)
        .choose(&mut lab.rng);
    let (choice, copies) = (
        lab.rng.random_range(0..4),
        *[1, 1, 2, 5, 11].choose(&mut lab.rng)?,
    );
    let mut composer = Composer::new(world, &lab.rows.patterns, &mut lab.rng);
    match (choice, own.as_ref(), other, child) {
        (0, _, Some(row), _) => composer.adopt(table, row, &[])?,
        (1, Some(row), ..) => (0..copies).try_for_each(|_| composer.copy(table, row, &[]))?,
        (2, Some(row), _, Some((child, to))) | (2, _, Some(row), Some((child, to))) => {
            let key = to.columns.iter().zip(&to.references);
            let key = key.map(|(own, theirs)| (own.clone(), cell(row, theirs).clone()));
            composer.insert(child, key.collect(), 0).map(drop)?
        }
        _ => composer.insert(table, Vec::new(), 0).map(drop)?,
    }
    let count = Row::all(&test.last().input).len() + composer.rows.len();
    (count <= MOST_ROWS).then(|| Row::add(composer.rows, test, tables))
}

fn remove(lab: &mut Lab, test: &Test) -> Option<Test> {
    let mut test = test.clone();
    let calls = test.calls.iter_mut();
    let call = calls
        .filter(|call| call.part(Part::Rows).is_some())
        .choose(&mut lab.rng)?;
    let mut rows = Row::all(&call.input);
    // The later ones may refer to it.
    rows.truncate((0..rows.len()).choose(&mut lab.rng)?);
    Row::write(rows, call);
    Some(test)
}

fn change(lab: &mut Lab, test: &Test, tables: &Tables) -> Option<Test> {
    let mut fields = lab.model.fields(test);
    fields.retain(|field| field.is_cell() && field.place.0.len() > 3);
    let field = fields.choose(&mut lab.rng)?;
    let (index, path) = locate(&field.place)?;
    let table = tables.find(&Row::all(&test.calls[field.call].input).get(index)?.table)?;
    // A document's key or date that is spelled at random is none.
    if path[0] == "_id" || path.iter().any(|step| step.starts_with('$')) {
        return None;
    }
    match other_value(lab, test, tables, table, &path) {
        Some(value) => field.set(test, value),
        None => explore::change(lab, test, field),
    }
}

/// Null, a value that the schema names, or one that another row has. For a foreign key, that is a
/// row of the table that it refers to.
fn other_value(
    lab: &mut Lab,
    test: &Test,
    tables: &Tables,
    table: &Table,
    path: &[String],
) -> Option<Value> {
    let world = World::new(tables, test.calls.iter().map(|call| &call.input));
    let parent = table.references.iter().find_map(|to| {
        let at = to.columns.iter().position(|own| *own == path[0])?;
        Some((tables.find(&to.table)?, to.references.get(at..=at)?))
    });
    let (source, column) = parent.unwrap_or((table, path));
    match lab.rng.random_range(0..8) {
        0 => Some(Value::Null),
        1..7 if !table.known(path).is_empty() => table.known(path).choose(&mut lab.rng).cloned(),
        2.. if parent.is_none() => None,
        _ => {
            let row = *world.rows(source).choose(&mut lab.rng)?;
            let value = *datum::find(row, column).first()?;
            let may_copy = source
                .column(&column[0])
                .is_none_or(|column| column.may_copy(value));
            let is_secret = column.iter().any(|key| is_credential_name(key));
            (may_copy && !is_secret).then(|| value.clone())
        }
    }
}

impl Field<'_> {
    /// Whether it is a part of a row, and not of the request.
    pub fn is_cell(&self) -> bool {
        Part::of(&self.place) == Some(Part::Rows)
    }
}
