//! The start of a search: the recording as it was, then a short test for each of its calls, and
//! the probes that tell what the recording alone cannot.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use rand::RngExt;
use tapfuzz_infer::{Api, Call, Example, Part};
use tapfuzz_jvm_agent::TargetId;
use tapfuzz_traffic::Value;

use crate::lab::{Lab, Trial};
use crate::model::Unique;
use crate::{Stop, Test, markers};

/// How much of a long recording is sent as it was.
const SESSION: usize = 300;
/// How many seeds come from the calls of one operation that got one status.
const SEEDS: usize = 4;
/// How many values of a call are tried as the one that has to be unique.
const UNIQUE_CANDIDATES: usize = 12;

pub(crate) fn run(lab: &mut Lab) -> Result<(), Stop> {
    let api = lab.model.api;
    let examples: Vec<_> = api
        .examples
        .iter()
        .filter(|e| lab.model.permit(&e.call))
        .collect();
    let session: Test = examples
        .iter()
        .take(SESSION)
        .map(|example| &example.call)
        .collect();
    // What the session covers goes to the credit of the short tests, wherever they cover it too.
    lab.rehearse(session.clone())?;
    let mut counts = HashMap::new();
    let mut probed = HashSet::new();
    let mut seeds = BTreeMap::new();
    for example in examples {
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
            probe_segments(lab, &trial)?;
        }
        let first = seeds.entry(example.operation).or_insert(trial.clone());
        if trial.succeeded && !first.succeeded {
            lab.archive.lead_with(example.operation, trial.test.clone());
            *first = trial;
        } else {
            lab.archive
                .add_seed(example.operation, Test::clone(&trial.test));
        }
    }
    lab.late_seeds.clear();
    for (operation, seed) in seeds {
        lab.tally.operations[operation].is_seeded = seed.succeeded;
        lab.unwalked.push_back(seed.test.clone());
    }
    lab.run(session)?;
    // The session has followed up its own writes.
    lab.new_writes.clear();
    Ok(())
}

/// Takes the first success of an operation as its seed, and tells whether there was one.
pub(crate) fn adopt(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(found) = lab.late_seeds.pop_front() else {
        return Ok(false);
    };
    let mut tests = vec![lab.model.essentials(&found.calls), Test::clone(&found)];
    tests.dedup();
    let trial = first_working(lab, tests, &|trial| trial.succeeded)?;
    let seed = if trial.succeeded {
        trial.test.clone()
    } else {
        found
    };
    lab.archive
        .lead_with(lab.model.api.operation_of(seed.last()), seed.clone());
    lab.unwalked.push_back(seed);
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
    first_working(lab, tests, &as_recorded)
}

/// The first of `tests` that works time after time, for one of the users. Otherwise, the one that
/// came nearest.
fn first_working(
    lab: &mut Lab,
    tests: Vec<Test>,
    works: &dyn Fn(&Trial) -> bool,
) -> Result<Rc<Trial>, Stop> {
    let mut nearest: Option<Rc<Trial>> = None;
    for test in tests {
        let mut trial = lab.run(test.clone())?;
        for user in &lab.model.options.other_users {
            if trial.is_unauthorised && !works(&trial) {
                let other = lab.run(test.made_by(Some(user)))?;
                trial = if other.is_unauthorised { trial } else { other };
            }
        }
        let writes = !test.last().is_safe();
        if writes && trial.succeeded && works(&trial) {
            nearest = Some(trial.clone());
            trial = lab.run(Test::clone(&trial.test))?;
        }
        // A reply that has yet to be built explains a failure better than a missing call does.
        if works(&trial) || trial.was_upset {
            return Ok(trial);
        }
        // A schema's example that has never worked is seldom refused for a value that is taken.
        let may_clash = lab.model.api.examples[test.last().id as usize]
            .status
            .is_some()
            || trial.status == Some(409)
            || nearest.as_ref().map_or(
                !trial.is_unauthorised && trial.status != Some(404),
                |first| first.succeeded,
            );
        if writes
            && may_clash
            && let Some(trial) = learn_unique(lab, &trial.test, works)?
        {
            return Ok(trial);
        }
        nearest.get_or_insert(trial);
    }
    Ok(nearest.expect("there is always one test"))
}

/// Ever longer tests that end in the example: with the calls that made the things which it names,
/// with all writes to those things, and with all the latest writes.
fn preparations(lab: &Lab, example: &Example) -> Vec<Test> {
    let api = lab.model.api;
    let earlier = &api.examples[..=example.call.id as usize];
    let calls: Vec<_> = earlier.iter().map(|example| &example.call).collect();
    let wrote = |i: usize| {
        !calls[i].is_safe()
            && calls[i].method != "DELETE"
            && (earlier[i].status.is_none() || earlier[i].succeeded())
    };
    let own = subjects(api, &example.call);
    let shares_subject = |i: usize| wrote(i) && !subjects(api, calls[i]).is_disjoint(&own);
    let with = |wanted: &dyn Fn(usize) -> bool| -> Test {
        let kept = Test::needed(&calls, |i| api.logs_in(calls[i].id), wanted);
        kept.into_iter().map(|i| calls[i]).collect()
    };
    let mut tests = vec![
        lab.model.essentials(&calls),
        with(&shares_subject),
        with(&wrote),
    ];
    for test in &mut tests {
        test.calls.retain(|call| lab.model.permit(call));
    }
    tests.dedup();
    tests
}

/// The things that a call is about: its path parameters, and the replies that it links to.
fn subjects(api: &Api, call: &Call) -> HashSet<String> {
    let path = &api.operations[api.operation_of(call)].path;
    let parameters = call
        .segments()
        .iter()
        .zip(path)
        .filter_map(|pair| match pair {
            (Value::String(text), tapfuzz_infer::Segment::Parameter { .. }) => Some(text.clone()),
            _ => None,
        });
    let sources = call.sources().into_iter().filter(|&id| !api.logs_in(id));
    parameters
        .chain(sources.map(|id| format!("/{id}")))
        .collect()
}

/// Looks for the values that the app refuses a second time, such as a user name: one, or else all.
fn learn_unique(
    lab: &mut Lab,
    test: &Test,
    works: &dyn Fn(&Trial) -> bool,
) -> Result<Option<Rc<Trial>>, Stop> {
    let mut fields = lab.model.fields_of(test, test.calls.len() - 1);
    let last_segment = Part::segment(test.last().segments().len().saturating_sub(1));
    fields.retain(|field| {
        (field.free || field.place == last_segment) && Part::of(&field.place) != Some(Part::Replies)
            && matches!(field.value, Value::String(text) if lab.model.may_invent(field, &markers::fresh(text, 0)))
    });
    fields.truncate(UNIQUE_CANDIDATES);
    let all_free: Vec<_> = fields.iter().filter(|field| field.free).collect();
    let singles = fields.iter().map(|field| vec![field]);
    let operation = lab.model.api.operation_of(test.last());
    for chosen in singles.chain(Some(all_free).filter(|all| all.len() > 1)) {
        let known = lab.model.unique.len();
        lab.model
            .unique
            .extend(chosen.into_iter().map(|field| Unique {
                operation,
                place: field.place.clone(),
                value: field.value.clone(),
            }));
        let trial = lab.run(test.clone())?;
        if works(&trial) {
            return Ok(Some(trial));
        }
        lab.model.unique.truncate(known);
    }
    Ok(None)
}

/// One request cannot show that `/colours/red` has a parameter, so each literal segment is
/// swapped for a new word to see whether the same handler still runs.
fn probe_segments(lab: &mut Lab, seed: &Trial) -> Result<(), Stop> {
    let last = seed.test.calls.len() - 1;
    let operation = lab.model.api.operation_of(&seed.test.calls[last]);
    let mut literals = lab.model.fields_of(&seed.test, last);
    literals.retain(|field| !field.free && Part::of(&field.place) == Some(Part::Path));
    literals.retain(|field| field.value.text() != Some(""));
    let mut probes = Vec::new();
    for field in &literals {
        let word = markers::marker(field.value.text().unwrap_or_default(), lab.rng.random());
        if let (Some(index), Some(test)) = (
            Part::segment_index(&field.place),
            field.set_text(&seed.test, word),
        ) {
            // While the probe runs, a fault that it meets is named after the wider template.
            lab.model.open_segments.insert((operation, index));
            let trial = lab.run(test);
            lab.model.open_segments.remove(&(operation, index));
            probes.push((index, trial?));
        }
    }
    if probes.is_empty() {
        return Ok(());
    }
    // A path that leads nowhere passes the same filters, and what they cover is not the handler's.
    let mut overlong = Test::clone(&seed.test);
    if let Some(Value::Array(segments)) = overlong.calls[last].input.get_mut(&Part::Path.place()) {
        segments.push(Value::String(markers::marker("", lab.rng.random())));
    }
    let overlong = lab.run(overlong)?;
    let mut handler: HashSet<TargetId> = seed.covered().collect();
    for nowhere in [&overlong, &probes[0].1] {
        if matches!(nowhere.status, Some(404 | 405)) {
            handler.retain(|&target| !nowhere.covers(target));
        }
    }
    for (index, trial) in probes {
        let same_handler = match lab.is_white_box() {
            true => trial.covered().any(|target| handler.contains(&target)),
            // Some apps answer every path with their start page.
            false => trial.status == seed.status && trial.succeeded && !overlong.succeeded,
        };
        if same_handler && !matches!(trial.status, Some(401 | 403)) {
            lab.model.open_segments.insert((operation, index));
        }
    }
    Ok(())
}
