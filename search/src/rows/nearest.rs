//! The rows that come nearest to passing a filter, and what the query would have to be given to
//! find them.

use indexmap::IndexSet;
use tapfuzz_jvm_agent::{Need, Number, Relation};
use tapfuzz_traffic::{Value, is_credential_name};

use super::datum::{self, DAY};
use super::query::{Condition, Filter, Function, Patterns, Scene, Term, mirror};
use super::row::World;

/// How many choices of rows for the first sources are followed up.
const BEAM: usize = 3;
const NEEDS: usize = 6;
const MEMBERS: usize = 8;

pub(super) struct Nearest<'n> {
    pub distance: f64,
    /// The row of each source, if it has one.
    pub rows: Vec<Option<&'n Value>>,
    filter: &'n Filter,
    bound: &'n [Value],
    world: &'n World<'n>,
    patterns: &'n Patterns,
}

impl<'n> Nearest<'n> {
    pub fn new(
        filter: &'n Filter,
        bound: &'n [Value],
        world: &'n World<'n>,
        patterns: &'n Patterns,
    ) -> Nearest<'n> {
        let mut best = vec![(0.0, Vec::new())];
        for name in &filter.sources {
            let rows = world
                .tables
                .find(name)
                .map_or(Vec::new(), |table| world.rows(table));
            let mut next = Vec::new();
            for (_, start) in &best {
                for row in rows.iter().copied().map(Some).chain([None]) {
                    let rows = [&start[..], &[row]].concat();
                    next.push((
                        Scene::new(&rows, bound, patterns).distance(&filter.condition),
                        rows,
                    ));
                }
            }
            next.sort_by(|a, b| a.0.total_cmp(&b.0));
            next.truncate(BEAM);
            best = next;
        }
        let (distance, rows) = best.swap_remove(0);
        Nearest {
            distance,
            rows,
            filter,
            bound,
            world,
            patterns,
        }
    }

    /// What the bound values and the literals lack.
    pub fn needs(&self) -> Vec<Need> {
        let scene = Scene::new(&self.rows, self.bound, self.patterns);
        let atoms = scene.failing(&self.filter.condition).into_iter();
        atoms
            .filter_map(|atom| self.need(scene, atom))
            .take(NEEDS)
            .collect()
    }

    /// Each text that the query was given, with those that a column has for it.
    pub fn offers(&self) -> Vec<(String, Vec<String>)> {
        let scene = Scene::new(&self.rows, self.bound, self.patterns);
        let atoms = self.filter.condition.atoms().into_iter();
        let offers = atoms.filter_map(|atom| match self.need(scene, atom)? {
            Need::Member { key, members } => Some((key, members)),
            _ => None,
        });
        offers.take(NEEDS).collect()
    }

    fn need(&self, scene: Scene, atom: &Condition) -> Option<Need> {
        let (given, relation, stored) = match atom {
            Condition::Compare(stored, relation, given) if given.cell().is_none() => {
                (given, mirror(*relation), stored)
            }
            Condition::Compare(given, relation, stored) if given.cell().is_none() => {
                (given, *relation, stored)
            }
            Condition::Matches(stored, pattern, true) => {
                let given = scene.value(innermost(pattern)?);
                let key = given.text()?.trim_matches(['%', '^', '$', '.', '*']);
                let key = key.trim_start_matches("\\Q").trim_end_matches("\\E");
                return self.member(scene, key, stored);
            }
            _ => return None,
        };
        let given = scene.items(given).into_iter().next()?;
        if relation == Relation::Equal {
            return self.member(scene, datum::text(&given)?, stored);
        }
        // The solver counts a date in days, and a time in seconds.
        let unit = if datum::text(&given)?.len() == 10 {
            DAY
        } else {
            1
        };
        let number = |value: &Value| match (datum::seconds(value), datum::text(value)?.parse()) {
            (Some(seconds), _) => Some(Number::Integer(seconds / unit)),
            (_, Ok(whole)) => Some(Number::Integer(whole)),
            _ => datum::number(value).map(Number::Real),
        };
        Some(Need::Numbers {
            left: number(&given)?,
            relation,
            right: number(&scene.value(stored))?,
        })
    }

    /// The nearest row's value goes first. Stored credentials are not on offer.
    fn member(&self, scene: Scene, key: &str, stored: &Term) -> Option<Need> {
        let (source, path) = stored.cell()?;
        if path.iter().any(|key| is_credential_name(key)) {
            return None;
        }
        let table = self.world.tables.find(&self.filter.sources[source])?;
        let mut values = scene.items(stored);
        let others = self
            .world
            .rows(table)
            .into_iter()
            .flat_map(|row| datum::find(row, path));
        values.extend(others.take(8 * MEMBERS).chain(table.known(path)).cloned());
        let texts: IndexSet<_> = values.iter().filter_map(datum::text).collect();
        let members: Vec<_> = texts.into_iter().take(MEMBERS).map(str::to_owned).collect();
        (!members.is_empty()).then(|| Need::Member {
            key: key.to_owned(),
            members,
        })
    }
}

/// The part of a pattern that is likeliest to come from the request: a bound value, or else the
/// middle one.
fn innermost(pattern: &Term) -> Option<&Term> {
    let Term::Call(function, terms) = pattern else {
        return Some(pattern);
    };
    let inner = terms.iter().find(|term| !matches!(term, Term::Literal(_)));
    innermost(inner.or(terms.get(usize::from(*function == Function::Concat)))?)
}
