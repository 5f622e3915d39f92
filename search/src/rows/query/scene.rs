//! Judging a condition on given rows, and finding the changes that would make it hold.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tapfuzz_jvm_agent::Relation;
use tapfuzz_regular::Language;
use tapfuzz_traffic::Value;

use super::{Condition, Function, Term};
use crate::rows::datum::{self, DAY};
pub(in crate::rows) use crate::solve::mirror;

const KEPT_PATTERNS: usize = 256;
const LONGEST_TEXT: usize = 4096;

/// Compiled regular expressions.
#[derive(Default)]
pub(in crate::rows) struct Patterns(RefCell<HashMap<String, Option<Rc<Language>>>>);

#[derive(Clone, Copy)]
pub(in crate::rows) struct Scene<'s> {
    /// The row of each source, if it has one. Sources past the end are undecided, and pass.
    rows: &'s [Option<&'s Value>],
    bound: &'s [Value],
    patterns: &'s Patterns,
    /// A comparison with null passes, as it does in a `CHECK`.
    is_lenient: bool,
}

/// Gives a source a row if it has none, and perhaps one of its cells a value.
#[derive(Debug)]
pub(in crate::rows) struct Change {
    pub source: usize,
    pub cell: Option<(Vec<String>, Wanted)>,
}

/// With no value, any that is not null will do.
type Wanted = Option<Value>;

impl Patterns {
    fn get(&self, pattern: &str) -> Option<Rc<Language>> {
        let mut known = self.0.borrow_mut();
        if known.len() > KEPT_PATTERNS {
            known.clear();
        }
        let entry = known.entry(pattern.to_owned());
        entry
            .or_insert_with(|| Language::new(pattern).map(Rc::new))
            .clone()
    }
}

impl Change {
    /// The source and the path that it changes.
    pub fn spot(&self) -> (usize, Option<Vec<String>>) {
        (
            self.source,
            self.cell.as_ref().map(|(path, _)| path.clone()),
        )
    }
}

impl<'s> Scene<'s> {
    pub fn new(
        rows: &'s [Option<&'s Value>],
        bound: &'s [Value],
        patterns: &'s Patterns,
    ) -> Scene<'s> {
        Scene {
            rows,
            bound,
            patterns,
            is_lenient: false,
        }
    }

    pub fn of_check(rows: &'s [Option<&'s Value>], patterns: &'s Patterns) -> Scene<'s> {
        Scene {
            is_lenient: true,
            ..Scene::new(rows, &[], patterns)
        }
    }

    /// Zero if the condition holds. Otherwise between a half and one for each part that fails.
    pub fn distance(&self, condition: &Condition) -> f64 {
        let gap = match condition {
            Condition::All(parts) => return parts.iter().map(|part| self.distance(part)).sum(),
            Condition::Any(parts) => {
                let distances = parts.iter().map(|part| self.distance(part));
                return distances.reduce(f64::min).unwrap_or(1.0);
            }
            Condition::Has(source, wanted) => {
                let is_met = self
                    .rows
                    .get(*source)
                    .is_none_or(|row| row.is_some() == *wanted);
                is_met.then_some(0.0)
            }
            _ if condition
                .cells()
                .iter()
                .any(|cell| cell.0 >= self.rows.len()) =>
            {
                Some(0.0)
            }
            Condition::IsNull(term, wanted) => {
                ((self.value(term) == Value::Null) == *wanted).then_some(0.0)
            }
            Condition::Compare(left, relation, right) => {
                let (left, right) = (self.items(left), self.items(right));
                let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
                let gaps = pairs.filter_map(|(a, b)| datum::gap(a, *relation, b));
                let is_for_all = *relation == Relation::NotEqual;
                let gap = gaps.reduce(if is_for_all { f64::max } else { f64::min });
                gap.or(self.is_lenient.then_some(0.0))
            }
            Condition::Matches(subject, pattern, wanted) => {
                let language = self.language(pattern);
                let gaps = self.items(subject).into_iter().filter_map(|item| {
                    let distance = language.as_ref()?.distance(datum::text(&item)?)?;
                    Some(f64::from(if *wanted {
                        distance
                    } else {
                        (distance == 0).into()
                    }))
                });
                gaps.reduce(f64::min).or(self.is_lenient.then_some(0.0))
            }
        };
        match gap {
            Some(0.0) => 0.0,
            Some(gap) => 1.0 - 0.5 / (1.0 + gap.ln_1p()),
            None => 1.0,
        }
    }

    /// The failing atoms. Of alternatives none of which holds, those of each.
    pub fn failing<'c>(&self, condition: &'c Condition) -> Vec<&'c Condition> {
        match condition {
            _ if self.distance(condition) == 0.0 => Vec::new(),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().flat_map(|part| self.failing(part)).collect()
            }
            atom => vec![atom],
        }
    }

    /// Changes, each of which would make a failing atom hold.
    pub fn repairs(&self, atom: &Condition) -> Vec<Change> {
        let aim = |term: &Term, wanted: Vec<Value>| -> Vec<Change> {
            let changes = wanted.into_iter().filter_map(|one| self.invert(term, one));
            changes.collect()
        };
        let fill = |term: &Term| {
            let (source, path) = term.cell()?;
            let cell = Some((path.to_vec(), None));
            Some(Change { source, cell })
        };
        let mut changes = Vec::new();
        match atom {
            &Condition::Has(source, true) => changes.push(Change { source, cell: None }),
            Condition::IsNull(term, true) => changes = aim(term, vec![Value::Null]),
            Condition::IsNull(term, false) => changes.extend(fill(term)),
            Condition::Compare(left, relation, right) => {
                for (own, relation, other) in
                    [(left, *relation, right), (right, mirror(*relation), left)]
                {
                    for item in self.items(other).iter().take(4) {
                        match item {
                            Value::Null => changes.extend(fill(other)),
                            _ => changes.extend(aim(own, datum::satisfying(relation, item))),
                        }
                    }
                    changes.extend(fill(own).filter(|_| relation == Relation::NotEqual));
                }
            }
            Condition::Matches(subject, pattern, true) => {
                let old = self.items(subject).into_iter().next().unwrap_or_default();
                let start = datum::text(&old).unwrap_or_default();
                let language = self.language(pattern);
                let [near, least] = [start, ""].map(|start| language.as_ref()?.repair(start));
                // These keep a format, such as an e-mail address's, that an edit would break.
                let head = start.split(|c: char| !c.is_alphanumeric()).next();
                let after = least
                    .as_ref()
                    .zip(head)
                    .map(|(it, head)| [head, it].concat());
                let before = least.as_ref().map(|it| [it, start].concat());
                let texts = [near, least, after, before].into_iter().flatten();
                changes = aim(subject, texts.map(Value::String).collect());
            }
            Condition::Matches(subject, _, false) => {
                changes.extend(fill(subject));
                changes.extend(aim(subject, vec![Value::String("7".into())]));
            }
            _ => {}
        }
        changes
    }

    pub fn value(&self, term: &Term) -> Value {
        match term {
            Term::Cell(source, path) => {
                let row = self.rows.get(*source).copied().flatten();
                match &row.map_or(Vec::new(), |row| datum::find(row, path))[..] {
                    [] => Value::Null,
                    [one] => Value::clone(one),
                    many => Value::Array(many.iter().copied().cloned().collect()),
                }
            }
            Term::Bound(index) => self.bound.get(*index).cloned().unwrap_or_default(),
            Term::Literal(literal) => literal.0.clone(),
            Term::Call(function, terms) => {
                let values: Vec<_> = terms.iter().map(|term| self.value(term)).collect();
                apply(*function, &values).unwrap_or_default()
            }
            Term::Now | Term::Count => Value::Null,
        }
    }

    /// An array compares by its items.
    pub fn items(&self, term: &Term) -> Vec<Value> {
        match self.value(term) {
            Value::Array(items) => items,
            one => vec![one],
        }
    }

    fn language(&self, pattern: &Term) -> Option<Rc<Language>> {
        self.patterns.get(self.value(pattern).text()?)
    }

    /// The change of one cell that gives `term` the value `wanted`.
    fn invert(&self, term: &Term, wanted: Value) -> Option<Change> {
        let (function, terms) = match term {
            Term::Cell(source, path) => {
                return Some(Change {
                    source: *source,
                    cell: Some((path.clone(), Some(wanted))),
                });
            }
            Term::Call(function, terms) => (function, terms),
            _ => return None,
        };
        let at = terms.iter().position(|term| term.cell().is_some())?;
        let old = self.value(&terms[at]);
        let numbers = || datum::number(&wanted).zip(datum::number(&self.value(terms.get(1 ^ at)?)));
        let inner = match function {
            Function::Add => datum::from_number(numbers().map(|(sum, other)| sum - other)?),
            Function::Multiply => datum::from_number(numbers().map(|(all, by)| (all / by).ceil())?),
            Function::Subtract if at == 0 => datum::from_number(numbers().map(|(a, b)| a + b)?),
            Function::Subtract => datum::from_number(numbers().map(|(a, b)| b - a)?),
            Function::Year => Value::String(format!("{:0>4}-06-15", wanted.text()?)),
            Function::Length => {
                let length = wanted.text()?.parse::<usize>().ok()?.min(LONGEST_TEXT);
                match old {
                    Value::Array(mut items) => {
                        let filler = items.first().cloned();
                        items.resize(length, filler.unwrap_or(Value::Number("1".into())));
                        Value::Array(items)
                    }
                    _ => {
                        let start = old.text().unwrap_or_default().chars();
                        Value::String(
                            start
                                .chain(['a'].into_iter().cycle())
                                .take(length)
                                .collect(),
                        )
                    }
                }
            }
            Function::Concat => {
                let around = |terms: &[Term]| -> String {
                    let values = terms.iter().map(|term| self.value(term));
                    values.filter_map(|v| v.text().map(str::to_owned)).collect()
                };
                let text = wanted.text()?;
                let text = text.strip_prefix(&around(&terms[..at])).unwrap_or(text);
                let text = text.strip_suffix(&around(&terms[at + 1..])).unwrap_or(text);
                Value::String(text.to_owned())
            }
            _ => wanted,
        };
        self.invert(&terms[at], inner)
    }
}

fn apply(function: Function, values: &[Value]) -> Option<Value> {
    let first = values.first()?;
    let numbers = || datum::number(first).zip(datum::number(values.get(1)?));
    Some(match function {
        Function::Lower => Value::String(datum::text(first)?.to_lowercase()),
        Function::Upper => Value::String(datum::text(first)?.to_uppercase()),
        Function::Length => datum::from_number(match first {
            Value::Array(items) => items.len(),
            _ => datum::text(first)?.chars().count(),
        } as f64),
        Function::Concat => Value::String(values.iter().map(datum::text).collect::<Option<_>>()?),
        Function::Coalesce => values.iter().find(|value| **value != Value::Null)?.clone(),
        Function::Add => datum::from_number(numbers().map(|(a, b)| a + b)?),
        Function::Subtract => datum::from_number(numbers().map(|(a, b)| a - b)?),
        Function::Multiply => datum::from_number(numbers().map(|(a, b)| a * b)?),
        Function::Date => {
            let seconds = datum::seconds(first)?;
            datum::at_seconds(first, seconds - seconds.rem_euclid(DAY))?
        }
        Function::Year => datum::from_number(datum::text(first)?.get(..4)?.parse().ok()?),
        Function::Like(escape) => {
            let (mut regex, mut characters) = (String::from("(?s)"), first.text()?.chars());
            while let Some(c) = characters.next() {
                regex += &match c {
                    _ if Some(c) == escape => regex::escape(&characters.next()?.to_string()),
                    '%' => ".*".into(),
                    '_' => ".".into(),
                    _ => regex::escape(&c.to_string()),
                };
            }
            Value::String(regex)
        }
    })
}
