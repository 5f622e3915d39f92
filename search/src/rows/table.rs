//! The tables and collections, with what the database and the app's mapped classes ask of a row.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::value::RawValue;
use tapfuzz_jvm_agent::Relation;
use tapfuzz_jvm_agent::database::{self, Engine, ForeignKey, When};
use tapfuzz_traffic::{Value, is_credential_name};

use super::column::Column;
use super::datum::{self, cell, set_cell};
use super::query::{self, Condition, Patterns, Scene, Term};
use crate::solve::conform;
use crate::{Executor, markers};

/// How many of a table's rows are looked at.
const SAMPLE: usize = 64;
const NESTING: usize = 64;
const ID: &str = "_id";

#[derive(Clone, Default)]
pub(super) struct Tables(pub Vec<Table>);

#[derive(Clone, Default)]
pub(super) struct Table {
    pub name: String,
    pub is_writable: bool,
    pub is_collection: bool,
    pub columns: Vec<Column>,
    /// The primary key first.
    pub keys: Vec<Vec<String>>,
    pub references: Vec<ForeignKey>,
    pub checks: Vec<Condition>,
    /// The JSON Schema of a collection's mapped class.
    document: Option<Value>,
    /// Some of those that every test finds.
    pub rows: Vec<Value>,
}

/// A class that is mapped to a table or a collection, as `Entities.java` describes it.
#[derive(Deserialize)]
struct Entity {
    /// What its table may be called, the likeliest first.
    names: Vec<String>,
    is_document: bool,
    schema: Box<RawValue>,
    /// Columns that hold the key of another entity, and that one's names.
    references: Vec<(String, Vec<String>)>,
}

/// A name without what naming strategies change.
pub(super) fn bare(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

impl Tables {
    pub fn find(&self, name: &str) -> Option<&Table> {
        let exact = self.0.iter().find(|table| table.name == name);
        exact.or_else(|| self.0.iter().find(|t| t.name.eq_ignore_ascii_case(name)))
    }

    /// If not, the keys of their rows go only into calls that change nothing.
    pub fn are_restored(&self) -> bool {
        self.0.iter().all(|table| table.is_writable)
    }

    /// Takes in the tables that are new, and collections that do not exist yet.
    pub fn learn(&mut self, executor: &mut dyn Executor, collections: &[String]) {
        let first = self.0.len();
        for described in executor.tables().iter() {
            if self.0.iter().all(|table| table.name != described.name) {
                let rows = executor.rows(&described.name, When::Baseline, SAMPLE);
                self.0.push(Table::new(described, rows));
            }
        }
        for name in collections {
            if self.find(name).is_none() {
                self.0.push(Table {
                    name: name.clone(),
                    is_writable: executor.restores(),
                    is_collection: true,
                    keys: vec![vec![ID.into()]],
                    ..Table::default()
                });
            }
        }

        if self.0.len() > first {
            let entities = executor.entities().unwrap_or_default();
            for entity in serde_json::from_str(&entities).unwrap_or_else(|_| Vec::new()) {
                self.map(&entity, first);
            }
        }
    }

    fn position(&self, names: &[String], is_collection: bool) -> Option<usize> {
        names.iter().map(|name| bare(name)).find_map(|name| {
            let spellings = [format!("{name}s"), name];
            spellings.iter().rev().find_map(|name| {
                self.0.iter().position(|table| {
                    let own = table.name.rsplit('.').next().unwrap_or_default();
                    table.is_collection == is_collection && bare(own) == *name
                })
            })
        })
    }

    fn map(&mut self, entity: &Entity, first_new: usize) -> Option<()> {
        let at = self.position(&entity.names, entity.is_document);
        let at = at.filter(|&at| at >= first_new)?;
        let schema = Value::from_json(entity.schema.get().as_bytes(), NESTING).ok()?;
        for (name, names) in &entity.references {
            let parent = self.position(names, false).map(|parent| &self.0[parent]);
            let parent = parent.and_then(|it| Some((it.name.clone(), it.keys.first()?.clone())));
            let table = &mut self.0[at];
            let column = table.columns.iter().find(|c| bare(&c.name) == bare(name));
            if let Some((column, (parent, key))) = column.zip(parent)
                && key.len() == 1
                && !table.refers_by(&column.name)
            {
                table.references.push(ForeignKey {
                    columns: vec![column.name.clone()],
                    table: parent,
                    references: key,
                });
            }
        }
        let table = &mut self.0[at];
        for (name, property) in schema.field("properties")?.fields() {
            let is_required = matches!(schema.field("required"),
                Some(Value::Array(names)) if names.iter().any(|one| one.text() == Some(name)));
            let columns = table.columns.iter_mut();
            for column in columns.filter(|column| bare(&column.name) == bare(name)) {
                column.map(property, is_required);
            }
        }
        if entity.is_document {
            table.document.get_or_insert(schema);
        }
        Some(())
    }
}

impl Table {
    pub fn new(described: &database::Table, rows: Vec<Value>) -> Table {
        let keys = [&described.primary_key]
            .into_iter()
            .chain(&described.unique);
        let mut table = Table {
            name: described.name.clone(),
            is_writable: described.is_writable,
            is_collection: described.engine == Engine::MongoDb,
            columns: described.columns.iter().map(Column::new).collect(),
            keys: keys.filter(|key| !key.is_empty()).cloned().collect(),
            references: described.foreign_keys.clone(),
            rows,
            ..Table::default()
        };
        let checks = described.checks.iter();
        table.checks = checks
            .filter_map(|text| query::check(text, &table))
            .collect();
        for atom in table.checks.iter().flat_map(Condition::atoms) {
            if let Condition::Compare(Term::Cell(_, path), Relation::Equal, Term::Literal(literal)) =
                atom
                && let Some(column) = table.columns.iter_mut().find(|c| c.name == path[0])
            {
                match &literal.0 {
                    Value::Array(items) => column.known.extend(items.iter().cloned()),
                    one => column.known.push(one.clone()),
                }
            }
        }
        table
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn is_key(&self, column: &str) -> bool {
        self.keys.iter().flatten().any(|own| own == column)
    }

    pub fn refers_by(&self, column: &str) -> bool {
        let mut columns = self.references.iter().flat_map(|one| &one.columns);
        columns.any(|own| own == column)
    }

    /// The values that the schema or the mapped class names for a path.
    pub fn known(&self, path: &[String]) -> &[Value] {
        let members = self.property(path).and_then(|schema| schema.field("enum"));
        match (members, path.first().and_then(|name| self.column(name))) {
            (Some(Value::Array(members)), _) => members,
            (_, Some(column)) => &column.known,
            _ => &[],
        }
    }

    fn property(&self, path: &[String]) -> Option<&Value> {
        let inside = |schema| Value::field(schema, "items").unwrap_or(schema);
        let mut steps = path.iter().filter(|step| step.parse::<usize>().is_err());
        steps.try_fold(self.document.as_ref()?, |schema, step| {
            schema.field("properties")?.field(step).map(inside)
        })
    }

    /// A new row. It may still break a `CHECK`, and refers to no other row.
    pub fn fresh(&self, rng: &mut StdRng) -> Value {
        if !self.is_collection {
            let columns = self.columns.iter();
            let cells = columns.filter_map(|c| Some((c.name.clone(), self.fresh_cell(c, rng)?)));
            return Value::Object(cells.collect());
        }
        let sample = self
            .rows
            .choose(rng)
            .filter(|_| self.document.is_none() || rng.random());
        let mut row = sample.cloned().unwrap_or(Value::Object(Vec::new()));
        row.for_each_leaf_mut(&mut |name, leaf| {
            if is_credential_name(name) && matches!(leaf, Value::String(_)) {
                *leaf = Value::String(format!("{:016x}", rng.random::<u64>()));
            }
        });
        if let Some(schema) = self.document.as_ref().filter(|_| sample.is_none()) {
            row = conform(schema, &row, &rng.random::<u32>().to_string());
        }
        for name in self.keys.iter().flatten() {
            self.renew(&mut row, name, rng);
        }
        row
    }

    fn fresh_cell(&self, column: &Column, rng: &mut StdRng) -> Option<Value> {
        let sample = self.rows.choose(rng).map(|row| cell(row, &column.name));
        column.fresh(self.is_key(&column.name), sample, rng)
    }

    /// Gives a cell a value that no other row is likely to have.
    pub fn renew(&self, row: &mut Value, name: &str, rng: &mut StdRng) {
        if let Some(column) = self.column(name) {
            let new = self.fresh_cell(column, rng);
            return new.into_iter().for_each(|new| set_cell(row, name, new));
        }
        let path: Vec<_> = name.split('.').map(str::to_owned).collect();
        let oid = Value::Object(vec![("$oid".into(), Value::String(String::new()))]);
        let old = datum::find(row, &path)
            .first()
            .copied()
            .unwrap_or(&oid)
            .clone();
        let new = match (datum::text(&old), datum::number(&old)) {
            _ if old.field("$oid").is_some() => format!("{:024x}", rng.random::<u128>() >> 33),
            (_, Some(_)) => rng.random_range(900_000..1_000_000).to_string(),
            (Some(text), _) => markers::fresh(text, rng.random_range(0..1 << 30)),
            _ => return,
        };
        datum::put(row, &path, datum::like(&old, new));
    }

    /// The nearest to `value` that both the database and the mapped class take at a path.
    pub fn fit(&self, path: &[String], value: Value) -> Option<Value> {
        if !self.is_collection {
            return self.column(path.first()?)?.fit(&value);
        }
        let is_scalar =
            |schema: &&Value| value.text().is_some() && schema.field("properties").is_none();
        Some(match self.property(path).filter(is_scalar) {
            Some(schema) => conform(schema, &value, ""),
            None => value,
        })
    }

    /// How far a row is from passing the `CHECK` constraints.
    pub fn objection(&self, row: &Value, patterns: &Patterns) -> f64 {
        let rows = [Some(row)];
        let scene = Scene::of_check(&rows, patterns);
        self.checks.iter().map(|check| scene.distance(check)).sum()
    }

    /// The cells that tell a row from all others.
    pub fn key_of(&self, row: &Value) -> Option<Value> {
        let names = self.keys.first()?.iter();
        let cells = names.map(|name| Some((name.clone(), row.field(name)?.clone())));
        cells.collect::<Option<_>>().map(Value::Object)
    }

    /// Whether two rows cannot both be in the table.
    pub fn clashes(&self, a: &Value, b: &Value) -> bool {
        self.keys.iter().any(|key| agree(a, key, b, key))
    }
}

/// Whether `a` has in its columns what `b` has in its own.
pub(super) fn agree(a: &Value, columns: &[String], b: &Value, others: &[String]) -> bool {
    let mut pairs = columns.iter().zip(others);
    pairs.all(|(own, other)| datum::difference(cell(a, own), cell(b, other)) == Some(0.0))
}
