//! What the search knows that a suite needs, taken before the search is gone.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;
use rand::RngExt;
use tapfuzz_infer::{Api, Call, Part};
use tapfuzz_traffic::{Value, is_credential_name};

use super::stock::{Goal, Item};
use super::{Purpose, Unique};
use crate::lab::Lab;
use crate::model::Model;
use crate::{Finding, Standing, Test};

/// A longer test is no longer read, and may not fit into a Java method.
pub(super) const MOST_CALLS: usize = 40;
/// How many values of a call are tried as the one that has to be unique.
const NAMES: usize = 6;

#[derive(Default)]
pub struct Plan {
    pub(super) candidates: Vec<Candidate>,
    /// What the run has covered, by target.
    pub(super) covered: Vec<bool>,
    pub(super) seed: u64,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub test: Test,
    pub purpose: Purpose,
    /// What the search saw of it, if that was kept.
    pub item: Option<Rc<Item>>,
    /// The same with only the calls that its last one draws on, if those are fewer.
    pub essentials: Option<Test>,
    pub unique: Vec<Unique>,
    /// By the id of a writing call, its texts that could be made anew.
    pub names: HashMap<u32, Vec<String>>,
    /// It would end the app or keep it busy, so it is written down and never run.
    pub is_harmful: bool,
}

impl Plan {
    pub(crate) fn of(lab: &mut Lab, findings: &[Finding]) -> Plan {
        let (model, stock) = (&lab.model, &lab.archive.stock);
        let mut chosen: IndexMap<&Test, _> = IndexMap::new();
        let successes = stock.successes().map(|item| (item, Purpose::Success));
        for (item, purpose) in successes.chain(stock.items().map(|i| (i, Purpose::Coverage))) {
            chosen.entry(&item.test).or_insert((purpose, Some(item)));
        }
        let corpus = lab.archive.corpus();
        for test in &corpus {
            chosen.entry(test).or_insert((Purpose::Coverage, None));
        }
        let mut candidates = Vec::new();
        for (number, finding) in findings.iter().enumerate() {
            if matches!(
                finding.standing,
                Standing::Confirmed | Standing::NeedsHistory
            ) {
                let mut candidate = Candidate::new(model, &finding.test, Purpose::Finding(number));
                candidate.add_unique(finding.unique.iter().map(String::as_str));
                candidate.essentials = None;
                candidate.is_harmful = finding.fault.is_dear();
                candidates.push(candidate);
            }
        }
        for (test, (purpose, item)) in chosen {
            if test.calls.len() <= MOST_CALLS {
                candidates.push(Candidate {
                    item: item.map(|item| vetted(model, item)),
                    ..Candidate::new(model, test, purpose)
                });
            }
        }
        Plan {
            candidates,
            covered: lab.tally.covered.clone(),
            seed: lab.rng.random(),
        }
    }
}

impl Candidate {
    fn new(model: &Model, test: &Test, purpose: Purpose) -> Candidate {
        let essentials = model.essentials(&test.calls);
        let writes = (0..test.calls.len()).filter(|&index| !test.calls[index].is_safe());
        let names = writes.map(|index| (test.calls[index].id, names(model, test, index)));
        let mut candidate = Candidate {
            test: test.clone(),
            purpose,
            item: None,
            essentials: (essentials.calls.len() < test.calls.len()).then_some(essentials),
            unique: Vec::new(),
            names: names.collect(),
            is_harmful: false,
        };
        for call in &test.calls {
            candidate.add_unique(known_unique(model, model.api, call));
        }
        candidate
    }

    /// For a test that comes from outside the search's model.
    pub fn of_pioneer(item: Rc<Item>) -> Candidate {
        let calls = &item.test.calls;
        let linked = Test::needed(calls, |_| false, |_| false);
        let essentials =
            (linked.len() < calls.len()).then(|| linked.iter().map(|&i| &calls[i]).collect());
        Candidate {
            test: Test::clone(&item.test),
            purpose: Purpose::Coverage,
            essentials,
            item: Some(item),
            unique: Vec::new(),
            names: HashMap::new(),
            is_harmful: false,
        }
    }

    pub fn writes(&self) -> bool {
        self.test.calls.iter().any(|call| !call.is_safe())
    }

    pub fn add_unique<'a>(&mut self, values: impl IntoIterator<Item = &'a str>) {
        for value in values {
            let unique = Unique::like(value);
            if !self.unique.contains(&unique) && unique.is_in(&self.test) {
                self.unique.push(unique);
            }
        }
    }
}

/// A call that has left its operation's path tells nothing of how that operation answers.
fn vetted(model: &Model, item: &Rc<Item>) -> Rc<Item> {
    let (call, api) = (item.test.last(), model.api);
    let (operation, recorded) = (api.operation_of(call), &api.examples[call.id as usize].call);
    let mut pairs = call.segments().iter().zip(recorded.segments()).enumerate();
    // Nor is it for a test to insist that a stranger gets in.
    if !(call.is_by_stranger() && item.status < 300)
        && call.segments().len() == recorded.segments().len()
        && pairs.all(|(i, (own, old))| own == old || model.is_parameter(operation, i))
    {
        return item.clone();
    }
    let mut item = Item::clone(item);
    item.goals.retain(|goal| matches!(goal, Goal::Target(_)));
    item.burden.strays = true;
    Rc::new(item)
}

/// The values of a call that the search makes anew for each run. A test would spell out the start
/// of a credential, so those stay as they are.
fn known_unique<'a>(model: &Model, api: &Api, call: &'a Call) -> Vec<&'a str> {
    let example = &api.examples[call.id as usize];
    let known = model.unique.iter();
    known
        .filter(|unique| unique.operation == example.operation)
        .filter(|unique| !is_credential_name(unique.place.name()))
        .filter_map(|unique| {
            let value = call.input.get(&unique.place)?;
            let recorded = example.call.input.get(&unique.place);
            (*value == unique.value || recorded == Some(value)).then(|| value.text())?
        })
        .collect()
}

fn names(model: &Model, test: &Test, index: usize) -> Vec<String> {
    let call = &test.calls[index];
    let mut fields = model.fields_of(test, index);
    // Of a path, the last parameter is the likeliest to name what is made.
    fields.sort_by_key(|field| std::cmp::Reverse(Part::segment_index(&field.place)));
    let mut seen = HashSet::new();
    let names = fields.iter().filter_map(|field| {
        let Value::String(text) = field.value else {
            return None;
        };
        let Unique { head, tail, .. } = Unique::like(text);
        let is_name = field.free
            && matches!(
                Part::of(&field.place),
                Some(Part::Path | Part::Query | Part::Body)
            )
            && !text.is_empty()
            && !model.api.logs_in(call.id)
            && !is_credential_name(field.place.name())
            && model.may_invent(field, &format!("{head}135791{tail}"));
        (is_name && seen.insert(text)).then(|| text.clone())
    });
    names.take(NAMES).collect()
}
