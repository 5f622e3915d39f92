//! Trying each parameter's dictionary once, one parameter at a time.

mod answers;
mod requests;
mod values;

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use indexmap::IndexSet;
use tapfuzz_infer::{Part, Protocol};
use tapfuzz_traffic::Place;

use self::requests::{FORGERIES, mislabelled, spellings, stranger};
use self::values::{absence, pairs, present, siblings, strays, variants};
use crate::lab::Lab;
use crate::model::Model;
use crate::turns::Turns;
use crate::{Stop, Technique, Test};

#[derive(Default)]
pub(crate) struct Walk {
    /// The parameters still to walk, for each seed.
    routes: Turns<Halt>,
    /// When those are done: the login, and for each parameter the near misses of its format's
    /// siblings.
    second_round: VecDeque<Halt>,
    answers: answers::Answers,
}

enum Halt {
    Parameter(Rc<Test>, Place),
    Siblings(Rc<Test>, Place),
    /// The other ways to write a JSON-RPC request.
    Spellings(Rc<Test>),
    /// Each two parameters that have few values, in all their combinations.
    Pairs(Rc<Test>),
    /// Credentials that are malformed.
    Strangers(Rc<Test>),
    /// Media types that are wrong or malformed.
    Labels(Rc<Test>),
    /// A field in the reply of a third party.
    Answer(Rc<Test>, Place, values::Values),
    Tests(Vec<Test>),
}

impl Walk {
    /// Gives each new seed its route, and tries at once the parameters that a read lacks and a path
    /// that names nothing. No other calls gain as much.
    pub fn begin(&mut self, lab: &mut Lab) -> Result<(), Stop> {
        while let Some(seed) = lab.unwalked.pop_front() {
            // Many failed logins may get our address blocked.
            let logs_in = lab.model.api.logs_in(seed.last().id);
            if !lab.model.uses(Technique::Walk) || (logs_in && lab.model.options.is_remote) {
                continue;
            }
            let added = additions(&lab.model, &seed);
            let mut route = route(&lab.model, seed.clone(), &added);
            if logs_in {
                self.second_round.push_back(Halt::Tests(added));
                self.second_round.extend(route);
                continue;
            }
            lab.delegate(strays(&lab.model, &seed))?;
            match seed.last().is_safe() {
                true => lab.delegate(added)?,
                false => route.push_front(Halt::Tests(added)),
            }
            self.routes.open(route);
        }
        Ok(())
    }

    /// Walks the next parameter, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        while let Some(trial) = lab.answered.pop_front() {
            if lab.model.uses(Technique::Walk) {
                self.routes.open(self.answers.route(lab, &trial));
            }
        }
        let (route, first_round) = self.routes.pop().unzip();
        let tests = match first_round.or_else(|| self.second_round.pop_front()) {
            None => return Ok(false),
            Some(Halt::Strangers(seed)) => return meet_strangers(lab, &seed).map(|()| true),
            // Their mutants would only be turned away, so they are not kept.
            Some(Halt::Labels(seed)) => {
                let rehearse = |test| lab.rehearse(test).map(drop);
                return mislabelled(&seed).try_for_each(rehearse).map(|()| true);
            }
            Some(Halt::Tests(tests)) => tests,
            Some(Halt::Answer(seed, place, values)) => variants(&lab.model, &seed, &place, values),
            Some(Halt::Pairs(seed)) => pairs(&lab.model, &seed),
            Some(Halt::Spellings(seed)) => spellings(lab, &seed),
            Some(Halt::Siblings(seed, place)) => variants(&lab.model, &seed, &place, siblings),
            Some(Halt::Parameter(seed, place)) => {
                let tests = variants(&lab.model, &seed, &place, present);
                if !lab.model.api.logs_in(seed.last().id) {
                    self.second_round.push_back(Halt::Siblings(seed, place));
                }
                tests
            }
        };
        if let Some(route) = route {
            let calls = tests.iter().map(|test| test.calls.len() as u64);
            self.routes.charge(route, calls.sum());
        }
        lab.delegate(tests)?;
        Ok(true)
    }
}

/// The mutants of such a test would only be turned away, so it is not kept. But an operation may
/// want the header to be there, whatever it holds.
fn meet_strangers(lab: &mut Lab, seed: &Test) -> Result<(), Stop> {
    let operation = lab.model.api.operation_of(seed.last());
    for test in FORGERIES.iter().filter_map(|text| stranger(seed, text)) {
        if lab.rehearse(test.clone())?
            && !lab.tally.operations[operation].is_seeded
            && !lab.run(seed.clone())?.succeeded
        {
            lab.run(test)?;
        }
    }
    Ok(())
}

fn additions(model: &Model, seed: &Test) -> Vec<Test> {
    let absent = model.absent_fields(seed.last()).into_iter();
    let last = seed.calls.len() - 1;
    let tests = absent.filter_map(|(place, shape)| seed.with_field(last, &place, shape.example()));
    tests.collect()
}

fn route(model: &Model, seed: Rc<Test>, additions: &[Test]) -> VecDeque<Halt> {
    let (last, mut seen) = (seed.calls.len() - 1, HashSet::new());
    let mut parameters = |test: &Rc<Test>| -> Vec<Halt> {
        let mut fields = model.fields_of(test, last);
        // The items of a list are one parameter, and the positions of a tuple are not.
        fields.retain(|field| {
            let shape = model
                .shape(test.last(), &field.place)
                .map(std::ptr::from_ref);
            let keys = field.place.keys().collect::<Vec<_>>().join(".");
            field.free
                && Part::of(&field.place) != Some(Part::Replies)
                && seen.insert((
                    keys,
                    field.place.0.len(),
                    shape,
                    Part::segment_index(&field.place),
                ))
        });
        let halts = fields
            .into_iter()
            .map(|field| Halt::Parameter(test.clone(), field.place));
        halts.collect()
    };
    let mut route = VecDeque::from(parameters(&seed));
    for test in additions {
        route.extend(parameters(&Rc::new(test.clone())));
    }
    // A dictionary takes dozens of calls, so absences and labels, which take few, go first.
    let absences = route.iter().flat_map(|halt| match halt {
        Halt::Parameter(test, place) => variants(model, test, place, absence),
        _ => Vec::new(),
    });
    let absences: IndexSet<_> = absences.filter(|test| test != &*seed).collect();
    route.push_front(Halt::Tests(absences.into_iter().collect()));
    route.push_back(Halt::Pairs(seed.clone()));
    if !model.options.is_remote {
        route.insert(1, Halt::Labels(seed.clone()));
        route.insert(route.len().min(3), Halt::Strangers(seed.clone()));
    }
    if matches!(Protocol::of(seed.last()), Protocol::JsonRpc { .. }) {
        route.push_back(Halt::Spellings(seed));
    }
    route
}
