//! Making rows that pass a filter and the constraints of their tables, with the rows that they
//! refer to.

use std::collections::HashMap;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use tapfuzz_jvm_agent::database::ForeignKey;
use tapfuzz_traffic::{Value, is_credential_name};

use super::datum::{self, cell, set_cell};
use super::query::{Change, Condition, Filter, Patterns, Scene};
use super::row::{Row, World};
use super::table::{Table, agree};

/// How many changes one attempt may make, and how many it weighs for each.
const STEPS: usize = 64;
const WEIGHED: usize = 48;
/// What it costs to change a cell again. This carries a value along a chain of joins.
const UNDOING: f64 = 0.6;
/// How many generations of parents are made where they could be null, and where they cannot.
const OPTIONAL_PARENTS: usize = 2;
const PARENTS: usize = 8;
const COPIES: usize = 16;

pub(super) struct Composer<'c> {
    world: World<'c>,
    patterns: &'c Patterns,
    rng: &'c mut StdRng,
    /// Rows that are settled, but wait for their parents.
    waiting: Vec<Draft<'c>>,
    /// Parents come first.
    pub rows: Vec<Row>,
    /// For each of them, an update to try if the test's calls turn out to have made the row.
    pub updates: Vec<Option<Row>>,
    /// How many more rows are to pass a filter, unless it asks for a number itself.
    pub copies: usize,
}

#[derive(Clone)]
struct Draft<'c> {
    table: &'c Table,
    cells: Value,
    /// The row that it is to take the place of.
    old: Option<Value>,
    is_wanted: bool,
    /// The columns that have their values for a reason.
    asked: Vec<String>,
}

impl<'c> Composer<'c> {
    pub fn new(world: World<'c>, patterns: &'c Patterns, rng: &'c mut StdRng) -> Composer<'c> {
        Composer {
            world,
            patterns,
            rng,
            waiting: Vec::new(),
            rows: Vec::new(),
            updates: Vec::new(),
            copies: 0,
        }
    }

    /// Adds rows that pass a filter. Each source that it could do without gets one by `chance`.
    pub fn satisfy(&mut self, filter: &Filter, bound: &[Value], chance: f64) -> Option<()> {
        let mut drafts = Vec::new();
        for name in &filter.sources {
            let mut draft = self.draft(self.world.tables.find(name)?)?;
            draft.is_wanted = self.rng.random_bool(chance);
            drafts.push(draft);
        }
        for (source, path) in filter.condition.cells() {
            drafts[source].asked.extend(path.first().cloned());
        }
        self.settle(&mut drafts, &filter.condition, bound)?;
        drafts.retain(|draft| draft.is_wanted);
        let scene = Scene::new(&[], bound, self.patterns);
        let copies = filter
            .more_than
            .as_ref()
            .and_then(|term| datum::number(&scene.value(term)));
        let last = drafts.last()?.clone();
        self.waiting = drafts;
        while !self.waiting.is_empty() {
            let draft = self.waiting.remove(0);
            self.emit(draft, 0)?;
        }
        for _ in 0..COPIES.min(copies.map_or(self.copies, |count| count as usize)) {
            self.copy(last.table, &last.cells, &last.asked)?;
        }
        Some(())
    }

    /// Adds a row with these cells among others, and gives all of them.
    pub fn insert(
        &mut self,
        table: &'c Table,
        given: Vec<(String, Value)>,
        depth: usize,
    ) -> Option<Value> {
        let mut drafts = [self.draft(table)?];
        let equal = given.into_iter().map(|(name, value)| {
            drafts[0].asked.push(name.clone());
            Condition::is(name, value)
        });
        let condition = Condition::All(equal.collect());
        self.settle(&mut drafts, &condition, &[])?;
        let [draft] = drafts;
        self.emit(draft, depth)
    }

    /// Adds a row like `row`, with new keys. These keep clear of the columns that are to be `kept`.
    pub fn copy(&mut self, table: &'c Table, row: &Value, kept: &[String]) -> Option<()> {
        let mut draft = self.draft(table)?;
        draft.cells = copyable(table, row, Some(&draft.cells));
        for key in &table.keys {
            let free = key.iter().filter(|name| !kept.contains(name));
            table.renew(
                &mut draft.cells,
                free.min_by_key(|name| table.refers_by(name))?,
                self.rng,
            );
        }
        draft.asked = kept.to_vec();
        self.emit(draft, 0).map(drop)
    }

    /// Adds an update that changes nothing, so that the row's cells are part of the test.
    pub fn adopt(&mut self, table: &'c Table, row: &Value, given: &[Value]) -> Option<()> {
        if table.key_of(row).is_none() || has_secret_key(table, row, given) {
            return None;
        }
        let mut draft = self.draft(table)?;
        (draft.cells, draft.old) = (row.clone(), Some(row.clone()));
        self.emit(draft, 0).map(drop)
    }

    fn draft(&mut self, table: &'c Table) -> Option<Draft<'c>> {
        table.is_writable.then(|| Draft {
            table,
            cells: table.fresh(self.rng),
            old: None,
            is_wanted: true,
            asked: Vec::new(),
        })
    }

    /// Where a row comes to have the key of one that is there, that one is changed instead.
    fn settle(
        &mut self,
        drafts: &mut [Draft<'c>],
        condition: &Condition,
        bound: &[Value],
    ) -> Option<()> {
        loop {
            self.descend(drafts, condition, bound)?;
            let mut new = drafts
                .iter_mut()
                .filter(|draft| draft.is_wanted && draft.old.is_none());
            let clash = new.find_map(|draft| {
                let rows = self.world.rows(draft.table);
                let old = rows
                    .into_iter()
                    .find(|row| draft.table.clashes(row, &draft.cells))?;
                Some((draft, old.clone()))
            });
            match clash {
                Some((draft, old))
                    if has_secret_key(draft.table, &old, bound)
                        && !self.world.own(draft.table).contains(&&old) =>
                {
                    return None;
                }
                Some((draft, old)) => (draft.cells, draft.old) = (old.clone(), Some(old)),
                None => return Some(()),
            }
        }
    }

    /// Makes the best of the changes that mend a failing comparison, until none fails.
    fn descend(
        &mut self,
        drafts: &mut [Draft<'c>],
        condition: &Condition,
        bound: &[Value],
    ) -> Option<()> {
        let mut made = HashMap::new();
        for _ in 0..STEPS {
            if self.cost(drafts, condition, bound) == 0.0 {
                return Some(());
            }
            let mut best: Option<(f64, Change, Draft)> = None;
            for change in self.repairs(drafts, condition, bound) {
                let Some(mut draft) = self.changed(&drafts[change.source], &change) else {
                    continue;
                };
                std::mem::swap(&mut draft, &mut drafts[change.source]);
                let undoing = made.get(&change.spot()).copied().unwrap_or(0.0);
                let cost = self.cost(drafts, condition, bound) + undoing;
                std::mem::swap(&mut draft, &mut drafts[change.source]);
                if best.as_ref().is_none_or(|(least, ..)| cost < *least) {
                    best = Some((cost, change, draft));
                }
            }
            let (_, change, draft) = best?;
            *made.entry(change.spot()).or_insert(0.0) += UNDOING;
            drafts[change.source] = draft;
        }
        None
    }

    fn cost(&self, drafts: &[Draft], condition: &Condition, bound: &[Value]) -> f64 {
        let wanted = drafts.iter().filter(|draft| draft.is_wanted);
        let objections = wanted.map(|draft| draft.table.objection(&draft.cells, self.patterns));
        Scene::new(&rows(drafts), bound, self.patterns).distance(condition)
            + objections.sum::<f64>()
    }

    fn repairs(&self, drafts: &[Draft], condition: &Condition, bound: &[Value]) -> Vec<Change> {
        let rows = rows(drafts);
        let mend = |scene: Scene, condition| -> Vec<Change> {
            let atoms = scene.failing(condition).into_iter();
            atoms
                .flat_map(|atom| scene.repairs(atom))
                .take(WEIGHED)
                .collect()
        };
        let mut changes = mend(Scene::new(&rows, bound, self.patterns), condition);
        for (source, draft) in drafts
            .iter()
            .enumerate()
            .filter(|(_, draft)| draft.is_wanted)
        {
            let scene = Scene::of_check(&rows[source..=source], self.patterns);
            let own = draft
                .table
                .checks
                .iter()
                .flat_map(|check| mend(scene, check));
            changes.extend(own.map(|change| Change { source, ..change }));
        }
        changes
    }

    /// The draft after a change, if its table allows that and it makes a difference.
    fn changed(&mut self, old: &Draft<'c>, change: &Change) -> Option<Draft<'c>> {
        let (mut draft, table) = (old.clone(), old.table);
        draft.is_wanted = true;
        if let Some((path, wanted)) = change.cell.as_ref().filter(|(path, _)| !path.is_empty()) {
            let is_fixed = old.old.is_some() && table.keys[0].contains(&path[0]);
            let value = wanted.clone().unwrap_or_else(|| {
                let other = table.fresh(self.rng);
                let number = Value::Number(self.rng.random_range(1000..10_000).to_string());
                datum::find(&other, path)
                    .first()
                    .map_or(number, |&value| value.clone())
            });
            datum::put(
                &mut draft.cells,
                path,
                table.fit(path, value).filter(|_| !is_fixed)?,
            );
        }
        (!old.is_wanted || draft.cells != old.cells).then_some(draft)
    }

    /// Adds a row after its parents, and gives its cells.
    fn emit(&mut self, mut draft: Draft<'c>, depth: usize) -> Option<Value> {
        let table = draft.table;
        for reference in &table.references {
            self.provide(&mut draft, reference, depth)?;
        }
        let only = |keep: &dyn Fn(&String, &Value) -> bool| {
            let cells = draft
                .cells
                .fields()
                .iter()
                .filter(|(name, value)| keep(name, value));
            Value::Object(cells.cloned().collect())
        };
        let row = |key, cells| Row {
            table: table.name.clone(),
            key,
            cells,
        };
        let (new, update) = match &draft.old {
            Some(old) => {
                let is_own = self.world.own(table).contains(&old);
                let shown = copyable(table, old, None);
                let cells = only(&|name, value| {
                    let is_shown =
                        !is_own && shown.field(name).is_some() && !table.keys[0].contains(name);
                    is_shown || old.field(name) != Some(value)
                });
                if cells.fields().is_empty() {
                    return Some(draft.cells);
                }
                (row(Some(table.key_of(old)?), cells), None)
            }
            None => {
                let key = table
                    .keys
                    .iter()
                    .find(|key| key.iter().all(|name| draft.asked.contains(name)));
                let update = key.map(|key| {
                    let cells = only(&|name, _| draft.asked.contains(name) && !key.contains(name));
                    row(Some(only(&|name, _| key.contains(name))), cells)
                });
                (
                    row(None, draft.cells.clone()),
                    update.filter(|row| !row.cells.fields().is_empty()),
                )
            }
        };
        self.world.apply(&new);
        self.rows.push(new);
        self.updates.push(update);
        Some(draft.cells)
    }

    /// Sees to it that the row which a draft refers to is there.
    fn provide(
        &mut self,
        draft: &mut Draft<'c>,
        reference: &ForeignKey,
        depth: usize,
    ) -> Option<()> {
        let ForeignKey {
            columns,
            references,
            ..
        } = reference;
        let (table, parent) = (draft.table, self.world.tables.find(&reference.table));
        let is_parent = |row: &Value| agree(&draft.cells, columns, row, references);
        let is_as_found = draft
            .old
            .as_ref()
            .is_some_and(|old| agree(&draft.cells, columns, old, columns));
        let is_null = columns
            .iter()
            .any(|name| *cell(&draft.cells, name) == Value::Null);
        let Some(parent) = parent.filter(|_| !is_as_found && !is_null) else {
            return Some(());
        };
        let is_own_table = parent.name == table.name;
        let mut waiting = self.waiting.iter();
        if let Some(at) =
            waiting.position(|one| one.table.name == parent.name && is_parent(&one.cells))
        {
            let waiting = self.waiting.remove(at);
            return self.emit(waiting, depth).map(drop);
        }
        let rows = self.world.rows(parent);
        if rows.iter().copied().any(is_parent) || (is_own_table && is_parent(&draft.cells)) {
            return Some(());
        }
        let is_asked = columns.iter().any(|name| draft.asked.contains(name));
        let is_single = table.keys.iter().any(|key| {
            key.iter()
                .all(|name| columns.contains(name) || draft.asked.contains(name))
        });
        let takes_null = columns
            .iter()
            .all(|name| table.column(name).is_some_and(|c| c.takes_null()));
        let there = self
            .world
            .own(parent)
            .first()
            .or(rows.choose(self.rng))
            .map(|&row| row.clone());
        let row = match there.filter(|_| !is_single) {
            _ if depth >= PARENTS => return None,
            _ if is_asked => {
                let key = references.iter().zip(columns);
                let key =
                    key.map(|(theirs, own)| (theirs.clone(), cell(&draft.cells, own).clone()));
                self.insert(parent, key.collect(), depth + 1)?
            }
            Some(row) => row,
            None if takes_null && (is_own_table || depth >= OPTIONAL_PARENTS) => Value::Null,
            None if is_own_table => draft.cells.clone(),
            None => self.insert(parent, Vec::new(), depth + 1)?,
        };
        for (own, theirs) in columns.iter().zip(references) {
            set_cell(&mut draft.cells, own, cell(&row, theirs).clone());
        }
        Some(())
    }
}

fn rows<'d>(drafts: &'d [Draft]) -> Vec<Option<&'d Value>> {
    drafts
        .iter()
        .map(|draft| draft.is_wanted.then_some(&draft.cells))
        .collect()
}

/// Whether an update of `row` would spell out a credential that the test has not `given` already.
fn has_secret_key(table: &Table, row: &Value, given: &[Value]) -> bool {
    let is_secret = |(name, value): &(String, Value)| {
        let holds = |one: &Value| {
            one.text()
                .zip(value.text())
                .is_some_and(|(a, b)| a.contains(b))
        };
        is_credential_name(name) && !given.iter().any(holds)
    };
    (table.key_of(row)).is_some_and(|key| key.fields().iter().any(is_secret))
}

/// The cells of `row` that may be written into a test, and for the others those of `instead`.
fn copyable(table: &Table, row: &Value, instead: Option<&Value>) -> Value {
    let cells = row.fields().iter().filter_map(|(name, value)| {
        let may_copy = match table.column(name) {
            Some(column) => column.may_copy(value),
            None => {
                let mut is_secret = is_credential_name(name);
                value.walk(&mut |place, _| is_secret |= place.keys().any(is_credential_name));
                !is_secret
            }
        };
        let value = if may_copy {
            value
        } else {
            instead?.field(name)?
        };
        Some((name.clone(), value.clone()))
    });
    Value::Object(cells.collect())
}
