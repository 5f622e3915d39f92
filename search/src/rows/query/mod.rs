//! What a query asks of the rows, in one form for SQL and MongoDB.
//!
//! Joins and subqueries are flattened: a filter wants one row from each of its sources. What we do
//! not understand is left out, so a filter may be weaker than its query.

mod mongo;
mod scene;
mod sql;
mod sql_terms;

use std::hash::{Hash, Hasher};

use tapfuzz_jvm_agent::Relation;
use tapfuzz_traffic::Value;

pub(super) use self::mongo::command;
pub(super) use self::scene::{Change, Patterns, Scene, mirror};
pub(super) use self::sql::{check, statement};

/// How deep conditions and subqueries are followed.
const DEEPEST: usize = 48;

/// Its hash is that of its form, whatever its literals.
#[derive(Debug, Hash)]
pub(super) struct Filter {
    /// The name of each source's table.
    pub sources: Vec<String>,
    pub condition: Condition,
    /// The query gives a row even when none passes, as a count does.
    pub always_answers: bool,
    /// More rows than this have to pass.
    pub more_than: Option<Term>,
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Whether a source has a row.
    Has(usize, bool),
    Compare(Term, Relation, Term),
    /// Whether the whole of the first matches the second, a regular expression.
    Matches(Term, Term, bool),
    IsNull(Term, bool),
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Term {
    /// A source, and a column or the path in a document.
    Cell(usize, Vec<String>),
    /// The value that is bound at this position.
    Bound(usize),
    Literal(Literal),
    Call(Function, Vec<Term>),
    /// The present, or some time near it.
    Now,
    /// How many rows pass.
    Count,
}

#[derive(Clone, Debug)]
pub(super) struct Literal(pub Value);

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(super) enum Function {
    Lower,
    Upper,
    Length,
    Concat,
    Coalesce,
    Add,
    Subtract,
    Multiply,
    Date,
    Year,
    /// The regular expression for a pattern of `LIKE` with this escape character.
    Like(Option<char>),
}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Term {
    fn literal(value: Value) -> Term {
        Term::Literal(Literal(value))
    }

    fn text(text: &str) -> Term {
        Term::literal(Value::String(text.to_owned()))
    }

    pub fn cells<'t>(&'t self, found: &mut Vec<(usize, &'t [String])>) {
        match self {
            Term::Cell(source, path) => found.push((*source, path)),
            Term::Call(_, terms) => terms.iter().for_each(|term| term.cells(found)),
            _ => {}
        }
    }

    /// The first cell that it reads.
    pub fn cell(&self) -> Option<(usize, &[String])> {
        let mut found = Vec::new();
        self.cells(&mut found);
        found.into_iter().next()
    }
}

impl Condition {
    /// That a column of the first source has this value.
    pub fn is(column: String, value: Value) -> Condition {
        Condition::Compare(
            Term::Cell(0, vec![column]),
            Relation::Equal,
            Term::literal(value),
        )
    }

    /// All of the parts if they are to be true, and else any. `None` is a part that we cannot read.
    fn join(is_all: bool, parts: impl IntoIterator<Item = Option<Condition>>) -> Option<Condition> {
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| match is_all {
            true => Condition::All(parts),
            false => Condition::Any(parts),
        })
    }

    fn compare(left: Term, relation: Relation, right: Term, holds: bool) -> Condition {
        let relation = if holds { relation } else { opposite(relation) };
        match (left, right) {
            (Term::Now, Term::Now) => Condition::All(Vec::new()),
            (Term::Now, other) => Condition::compare(other, mirror(relation), Term::Now, true),
            // Fixed years keep a saved test's meaning, and the clock out of the search.
            (left, Term::Now) => {
                let moment = match relation {
                    Relation::Less | Relation::LessOrEqual => "2020-01-01T00:00:00",
                    _ => "2036-01-01T00:00:00",
                };
                Condition::Compare(left, relation, Term::text(moment))
            }
            (left, right) => Condition::Compare(left, relation, right),
        }
    }

    /// The conditions in it that have no parts.
    pub fn atoms(&self) -> Vec<&Condition> {
        match self {
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().flat_map(Condition::atoms).collect()
            }
            atom => vec![atom],
        }
    }

    pub fn cells(&self) -> Vec<(usize, &[String])> {
        let mut found = Vec::new();
        for atom in self.atoms() {
            match atom {
                Condition::Compare(a, _, b) | Condition::Matches(a, b, _) => {
                    a.cells(&mut found);
                    b.cells(&mut found);
                }
                Condition::IsNull(term, _) => term.cells(&mut found),
                _ => {}
            }
        }
        found
    }
}

fn opposite(relation: Relation) -> Relation {
    match relation {
        Relation::Equal => Relation::NotEqual,
        Relation::NotEqual => Relation::Equal,
        Relation::Less => Relation::GreaterOrEqual,
        Relation::LessOrEqual => Relation::Greater,
        Relation::Greater => Relation::LessOrEqual,
        Relation::GreaterOrEqual => Relation::Less,
    }
}
