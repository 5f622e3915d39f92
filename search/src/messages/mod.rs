//! Learning what the app accepts from what it says when it refuses a call.

mod advice;
mod complaint;

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::{Call, Part, words};
use tapfuzz_traffic::{Place, Value};

use self::complaint::Complaint;
use crate::lab::{Lab, Trial};
use crate::model::Field;
use crate::{Stop, Test, sources};

/// How many distinct complaints of one operation are followed up.
const COMPLAINTS: usize = 256;
/// How many complaints one call is mended for, one after the other.
const ROUNDS: usize = 32;
/// How many calls one complaint may take.
const REMEDIES: usize = 40;
/// How many fields are tried for a complaint that names none.
const UNNAMED_FIELDS: usize = 4;
/// How many values of other calls are tried for a field that names something unknown.
const LINKS: usize = 4;

/// The refusals that have yet to be followed up.
#[derive(Default)]
pub(crate) struct Refusals {
    waiting: VecDeque<Rc<Trial>>,
    known: HashMap<usize, HashSet<u64>>,
}

impl Refusals {
    /// Takes a trial if its last call was refused with a complaint that is new for its operation.
    pub fn offer(&mut self, operation: usize, trial: &Rc<Trial>) {
        let known = self.known.entry(operation).or_default();
        if known.len() < COMPLAINTS {
            let complaints = Complaint::all_of(trial).into_iter();
            if complaints.filter(|one| known.insert(one.identity)).count() > 0 {
                self.waiting.push_back(trial.clone());
            }
        }
    }
}

/// Mends the next refused call, and tells whether there was one.
pub(crate) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(mut trial) = lab.refusals.waiting.pop_front() else {
        return Ok(false);
    };
    // What is refused on the way is followed up here.
    let waiting = lab.refusals.waiting.len();
    let mut tried = HashSet::new();
    for _ in 0..ROUNDS {
        let complaints = Complaint::all_of(&trial);
        let Some(complaint) = complaints.iter().find(|one| tried.insert(one.identity)) else {
            break;
        };
        let mut best: Option<(usize, Rc<Trial>)> = None;
        // Each remedy gets its call, since each accepted value may lead to code of its own.
        for (test, place) in remedies(lab, &trial.test, complaint) {
            let mended = lab.run(test)?;
            let left = Complaint::all_of(&mended);
            if mended.status.is_none() || left.iter().any(|one| one.identity == complaint.identity)
            {
                continue;
            }
            let call = mended.test.last();
            let is_about_it = |one: &&Complaint| one.names(place.name());
            let is_accepted = mended.succeeded || !left.iter().any(|one| is_about_it(&one));
            if let Some(value) = call.input.get(&place).filter(|_| is_accepted) {
                lab.model.accept(call, &place, value);
            }
            let faults = left.len() + usize::from(!mended.succeeded) + usize::from(!is_accepted);
            if best.as_ref().is_none_or(|(fewest, _)| faults < *fewest) {
                best = Some((faults, mended));
            }
        }
        trial = best.map_or(trial, |(_, mended)| mended);
    }
    lab.refusals.waiting.truncate(waiting);
    Ok(true)
}

/// Tests that may meet a complaint, each with the place that it has changed.
fn remedies(lab: &mut Lab, test: &Test, complaint: &Complaint) -> Vec<(Test, Place)> {
    let mut tests = Vec::new();
    let fields = lab.model.fields_of(test, test.calls.len() - 1);
    for name in advice::missing_names(complaint) {
        for mut place in homes(test.last(), complaint) {
            let name = match Part::of(&place) {
                Some(Part::Header) => name.to_ascii_lowercase(),
                _ => name.to_owned(),
            };
            place.0.push(tapfuzz_traffic::Step::Key(name));
            let value = match lab.model.shape(test.last(), &place) {
                Some(shape) => shape.example(),
                None => advice::first_guess(place.name()),
            };
            tests.extend(
                test.with_field(test.calls.len() - 1, &place, value)
                    .map(|t| (t, place)),
            );
        }
    }
    for field in subjects(lab, test, &fields, complaint) {
        for value in advice::values(complaint, field.value, &mut lab.rng) {
            let is_safe = value
                .text()
                .is_none_or(|text| lab.model.may_invent(field, text));
            let changed = Some(value).filter(|value| is_safe && value != field.value);
            let changed = changed.and_then(|value| field.set(test, value));
            tests.extend(changed.map(|test| (test, field.place.clone())));
        }
        if advice::is_unknown(complaint) {
            let linked = (0..LINKS).filter_map(|_| sources::link(lab, test, field));
            tests.extend(linked.map(|test| (test, field.place.clone())));
        }
        if advice::is_unwanted(complaint) {
            tests.extend(field.remove(test).map(|test| (test, field.place.clone())));
        }
    }
    tests.truncate(REMEDIES);
    tests
}

/// The fields that a complaint names; or else those whose value it quotes; or else those that
/// differ from the recording; or else the first few.
fn subjects<'f>(
    lab: &Lab,
    test: &Test,
    fields: &'f [Field<'f>],
    complaint: &Complaint,
) -> Vec<&'f Field<'f>> {
    let recorded = &lab.model.api.examples[test.last().id as usize].call.input;
    let is_leaf = |field: &Field| field.value.is_leaf();
    let tests: [&dyn Fn(&Field) -> bool; 4] = [
        &|field| {
            field.place.0.len() > 1 && complaint.names(lab.model.name(test.last(), &field.place))
        },
        &|field| {
            field
                .value
                .text()
                .is_some_and(|text| complaint.quotes(text))
        },
        &|field| is_leaf(field) && recorded.get(&field.place) != Some(field.value),
        &is_leaf,
    ];
    let passing = |test: &dyn Fn(&Field) -> bool| -> Vec<_> {
        // The innermost field that is named is the likeliest to be meant.
        let mut found: Vec<_> = fields
            .iter()
            .filter(|field| field.free && test(field))
            .collect();
        found.sort_by_key(|field| !is_leaf(field));
        found.truncate(UNNAMED_FIELDS);
        found
    };
    let mut found = tests.into_iter().map(passing);
    found.find(|found| !found.is_empty()).unwrap_or_default()
}

/// The objects of a call that a missing field may belong in, the likeliest first.
fn homes(call: &Call, complaint: &Complaint) -> Vec<Place> {
    let said = words(&complaint.text);
    if said
        .iter()
        .chain(&complaint.context)
        .any(|word| word.starts_with("header"))
    {
        return vec![Part::Header.place()];
    }
    let mut homes = Vec::new();
    call.input.walk(&mut |place, value| {
        let is_top = place.0.len() == 1 || ["params", "variables"].contains(&place.name());
        if Part::of(place) == Some(Part::Body)
            && matches!(value, Value::Object(_))
            && (is_top || complaint.names(place.name()))
        {
            homes.insert(0, place.clone());
        }
    });
    homes.push(Part::Query.place());
    homes
}
