//! The start of a search: the recording as it was, then a short test for each of its calls, and
//! the probes that tell what the recording alone cannot.

mod prepare;
mod prune;
mod segments;
mod unique;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use tapfuzz_infer::Example;

use self::prepare::preparations;
use crate::lab::{Lab, Trial};
use crate::{Stop, Test};

/// How much of a long recording is sent as it was.
const SESSION: usize = 300;
/// How many seeds come from the calls of one operation that got one status.
const SEEDS: usize = 4;

/// What is known of the examples that a schema has given.
#[derive(Default)]
pub(crate) struct Seeding {
    /// By the id of each that has been tried, the test in which it worked.
    worked: HashMap<u32, Option<Rc<Test>>>,
    /// The user that an operation has let in, after it turned the first one away.
    callers: HashMap<usize, String>,
}

pub(crate) fn run(lab: &mut Lab) -> Result<(), Stop> {
    let api = lab.model.api;
    let examples: Vec<_> = api
        .examples
        .iter()
        .filter(|e| lab.model.permit(&e.call))
        .collect();
    let recorded = examples.iter().filter(|example| is_recorded(lab, example));
    let session: Test = recorded.take(SESSION).map(|e| &e.call).collect();
    // What the session covers goes to the credit of the short tests, wherever they cover it too.
    lab.rehearse(session.clone())?;
    let mut counts = HashMap::new();
    let mut probed = HashSet::new();
    let mut seeds = BTreeMap::new();
    for group in examples.chunk_by(|a, b| a.operation == b.operation) {
        for example in group {
            let count = counts
                .entry((example.operation, example.status, example.failed))
                .or_insert(0);
            *count += 1;
            if *count > SEEDS {
                continue;
            }
            let trial = shortest_working(lab, example, *count == 1)?;
            // Without the agent, only a success tells the handler's reply from the router's.
            let is_telling = trial.succeeded || (trial.status.is_some() && lab.is_white_box());
            // A schema has said which segments are parameters.
            if is_telling && example.status.is_some() && probed.insert(example.operation) {
                segments::probe(lab, &trial)?;
            }
            keep(lab, &mut seeds, trial, false);
        }
        if let Some(trial) = fullest(lab, group[0])? {
            keep(lab, &mut seeds, trial, true);
        }
    }
    lab.late_seeds.clear();
    for seed in seeds.into_values() {
        lab.unwalked.push_back(seed.test.clone());
    }
    if !session.calls.is_empty() {
        lab.run(session)?;
        // The session has followed up its own writes.
        lab.new_writes.clear();
    }
    Ok(())
}

fn is_recorded(lab: &Lab, example: &Example) -> bool {
    example.status.is_some()
        || lab.model.api.operations[example.operation]
            .declared
            .is_none()
}

/// An operation's first seed is the first that succeeds, or one that `is_better`.
fn keep(lab: &mut Lab, seeds: &mut BTreeMap<usize, Rc<Trial>>, trial: Rc<Trial>, is_better: bool) {
    let operation = lab.model.api.operation_of(trial.test.last());
    let first = seeds.entry(operation).or_insert(trial.clone());
    if (trial.succeeded, is_better) > (first.succeeded, false) {
        lab.archive.lead_with(operation, trial.test.clone());
        *first = trial;
    } else {
        lab.archive.add_seed(operation, Test::clone(&trial.test));
    }
    lab.tally.operations[operation].is_seeded = first.succeeded;
}

/// For the example with all its optional fields, if that does not work.
fn fullest(lab: &mut Lab, example: &Example) -> Result<Option<Rc<Trial>>, Stop> {
    let has_failed = lab.seeding.worked.get(&example.call.id) == Some(&None);
    let is_seeded = lab.tally.operations[example.operation].is_seeded;
    if !has_failed || (is_seeded && example.call.is_safe()) {
        return Ok(None);
    }
    let full = by_caller(lab, preparations(lab, example).swap_remove(0));
    let trial = prune::fullest(lab, &full)?;
    if let Some(trial) = trial.as_ref().filter(|trial| trial.succeeded) {
        (lab.seeding.worked).insert(example.call.id, Some(trial.test.clone()));
    }
    Ok(trial)
}

/// Takes the first success of an operation as its seed, and tells whether there was one.
pub(crate) fn adopt(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(found) = lab.late_seeds.pop_front() else {
        return Ok(false);
    };
    let mut tests = vec![lab.model.essentials(&found.calls), Test::clone(&found)];
    tests.dedup();
    let trial = first_working(lab, tests, true, &|trial| trial.succeeded)?;
    let seed = if trial.succeeded {
        trial.test.clone()
    } else {
        found
    };
    let (api, operation) = (lab.model.api, lab.model.api.operation_of(seed.last()));
    lab.archive.lead_with(operation, seed.clone());
    lab.unwalked.push_back(seed);
    // The calls that need what it makes can now be had too.
    let is_ours = |id: &u32| api.examples[*id as usize].operation == operation;
    let mut tried = HashSet::new();
    for example in &api.examples {
        if example.operation != operation
            && example.call.sources().iter().any(is_ours)
            && !is_recorded(lab, example)
            && lab.model.permit(&example.call)
            && !shortest_working(lab, example, false)?.succeeded
            && tried.insert(example.operation)
        {
            fullest(lab, example)?;
        }
    }
    Ok(true)
}

/// The call with as few earlier ones as it takes to get the recorded kind of status. A call that
/// has no recorded status is expected to succeed, and only the first of an operation is worth
/// the long preparations.
fn shortest_working(lab: &mut Lab, example: &Example, is_first: bool) -> Result<Rc<Trial>, Stop> {
    let class = |status: Option<u16>| status.map(|status| status / 100);
    let as_recorded = |trial: &Trial| match example.status {
        None => trial.succeeded,
        _ if example.failed => trial.status.is_some(),
        status => class(trial.status) == class(status) && (trial.succeeded || status >= Some(300)),
    };
    let mut tests = preparations(lab, example);
    if example.status.is_none() && !is_first {
        tests.truncate(1);
    }
    let trial = first_working(lab, tests, true, &as_recorded)?;
    if !is_recorded(lab, example) {
        let worked = trial.succeeded.then(|| trial.test.clone());
        lab.seeding.worked.insert(example.call.id, worked);
    }
    Ok(trial)
}

/// The first of `tests` that works time after time, for one of the users. Otherwise, the one that
/// came nearest. If it `may_guess`, a value that is taken is looked for with no sign of one.
fn first_working(
    lab: &mut Lab,
    tests: Vec<Test>,
    may_guess: bool,
    works: &dyn Fn(&Trial) -> bool,
) -> Result<Rc<Trial>, Stop> {
    let mut nearest: Option<Rc<Trial>> = None;
    for test in tests {
        let mut trial = by_any_user(lab, test, works)?;
        let writes = !trial.test.last().is_safe();
        if writes && trial.succeeded && works(&trial) {
            nearest = Some(trial.clone());
            trial = lab.run(Test::clone(&trial.test))?;
        }
        // A reply that has yet to be built explains a failure better than a missing call does.
        if works(&trial) || trial.was_upset {
            return Ok(trial);
        }
        let example = &lab.model.api.examples[trial.test.last().id as usize];
        let sign = example.status.is_some()
            || trial.status == Some(409)
            || nearest.as_ref().is_some_and(|first| first.succeeded);
        // A schema's example that has never worked is seldom refused for a value that is taken.
        let may_clash = nearest.is_none() && !trial.is_unauthorised && trial.status != Some(404);
        if writes
            && (sign || (may_guess && may_clash))
            && let Some(trial) = unique::learn(lab, &trial.test, sign, works)?
        {
            return Ok(trial);
        }
        nearest.get_or_insert(trial);
    }
    Ok(nearest.expect("there is always one test"))
}

/// Runs a test, and as each other user for as long as that is turned away.
fn by_any_user(
    lab: &mut Lab,
    test: Test,
    works: &dyn Fn(&Trial) -> bool,
) -> Result<Rc<Trial>, Stop> {
    let mut trial = lab.run(by_caller(lab, test.clone()))?;
    for user in &lab.model.options.other_users {
        if trial.is_unauthorised && !works(&trial) {
            let other = lab.run(test.made_by(Some(user)))?;
            // A call is withheld if this user could not make what it acts on.
            if other.status.is_some() && !other.is_unauthorised {
                let operation = lab.model.api.operation_of(test.last());
                lab.seeding.callers.insert(operation, user.clone());
                trial = other;
            }
        }
    }
    Ok(trial)
}

/// With the user whom its operation is known to let in, for each call that has no other.
fn by_caller(lab: &Lab, mut test: Test) -> Test {
    let operation = lab.model.api.operation_of(test.last());
    if let Some(user) = lab.seeding.callers.get(&operation) {
        for call in &mut test.calls {
            call.user.get_or_insert_with(|| user.clone());
        }
    }
    test
}
