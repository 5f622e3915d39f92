//! The start of a search: the recording as it was, then a short test for each of its calls, and
//! the probes that tell what the recording alone cannot.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rand::RngExt;
use tapfuzz_infer::{Api, Call, Example, Part};
use tapfuzz_jvm_agent::TargetId;
use tapfuzz_traffic::{Place, Value};

use crate::lab::{Lab, Trial};
use crate::{Stop, Test, markers};

/// How much of a long recording is sent as it was.
const SESSION: usize = 300;
/// How many seeds come from the calls of one operation that got one status.
const SEEDS: usize = 4;
/// How many values of a call are tried as the one that has to be unique.
const UNIQUE_CANDIDATES: usize = 12;

pub(crate) fn run(lab: &mut Lab) -> Result<(), Stop> {
    let api = lab.model.api;
    let session: Test = api
        .examples
        .iter()
        .take(SESSION)
        .map(|example| &example.call)
        .collect();
    // What the session covers goes to the credit of the short tests, wherever they cover it too.
    lab.rehearse(session.clone())?;
    let mut counts = HashMap::new();
    let mut probed = HashSet::new();
    for example in &api.examples {
        let count = counts
            .entry((example.operation, example.status))
            .or_insert(0);
        *count += 1;
        if *count > SEEDS {
            continue;
        }
        let trial = shortest_working(lab, example)?;
        // Without the agent, only a success tells the handler's reply from the router's.
        let is_telling = |status| status < 400 || lab.is_white_box();
        if trial.status.is_some_and(is_telling) && probed.insert(example.operation) {
            probe_segments(lab, &trial)?;
        }
        lab.archive
            .add_seed(example.operation, Test::clone(&trial.test));
    }
    lab.run(session)?;
    // The session has followed up its own writes.
    lab.new_writes.clear();
    Ok(())
}

/// The call with as few earlier ones as it takes to get the recorded kind of status, time after time.
fn shortest_working(lab: &mut Lab, example: &Example) -> Result<Rc<Trial>, Stop> {
    let mut first = None;
    for test in preparations(lab, example) {
        let mut trial = lab.run(test.clone())?;
        if example.call.is_safe() || example.status.is_none_or(|status| status >= 400) {
            if as_recorded(&trial, example) {
                return Ok(trial);
            }
        } else {
            if as_recorded(&trial, example) {
                first = Some(trial);
                trial = lab.run(test)?;
            }
            if as_recorded(&trial, example) {
                return Ok(trial);
            }
            if let Some(trial) = learn_unique(lab, &trial.test, example)? {
                return Ok(trial);
            }
        }
        first.get_or_insert(trial);
    }
    Ok(first.expect("there is always one preparation"))
}

fn as_recorded(trial: &Trial, example: &Example) -> bool {
    let class = |status: Option<u16>| status.map(|status| status / 100);
    example.status.is_none() || class(trial.status) == class(example.status)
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
            && earlier[i].status.is_none_or(|s| s < 400)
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
fn learn_unique(lab: &mut Lab, test: &Test, example: &Example) -> Result<Option<Rc<Trial>>, Stop> {
    let mut fields = lab.model.fields_of(test, test.calls.len() - 1);
    let last_segment = Part::segment(example.call.segments().len().saturating_sub(1));
    fields.retain(|field| {
        (field.free || field.place == last_segment)
            && matches!(field.value, Value::String(text) if lab.model.may_invent(field, &markers::fresh(text, 0)))
    });
    fields.truncate(UNIQUE_CANDIDATES);
    let all_free = fields
        .iter()
        .filter(|field| field.free)
        .map(|field| field.place.clone());
    let singles = fields.iter().map(|field| vec![field.place.clone()]);
    let all_free: Vec<Place> = all_free.collect();
    for places in singles.chain(Some(all_free).filter(|all| all.len() > 1)) {
        let known = lab.model.unique.len();
        lab.model
            .unique
            .extend(places.into_iter().map(|place| (example.operation, place)));
        let trial = lab.run(test.clone())?;
        if as_recorded(&trial, example) {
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
            false => trial.status == seed.status,
        };
        if same_handler && !matches!(trial.status, Some(401 | 403)) {
            lab.model.open_segments.insert((operation, index));
        }
    }
    Ok(())
}
