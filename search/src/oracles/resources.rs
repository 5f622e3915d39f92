//! A resource that survives its `DELETE`, is missing after its creation, or is changed by a write
//! that was refused.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use rand::RngExt;
use tapfuzz_infer::{Call, Part, Protocol, Segment, looks_like_value, words};
use tapfuzz_traffic::{Link, Place, Step as Way, Value, is_credential_name};

use super::Proof;
use super::reads::{self, Framed, after, content, is_gone, is_ok, name, relative, route};
use crate::archive::Gain;
use crate::lab::{Lab, Suspicion, Trial};
use crate::rules::risk::mentions;
use crate::{Fault, Step, Stop, Test, markers};

/// How many new successes and new refusals of one operation are looked into, and without the agent
/// how many other successes.
const LOOKS: u32 = 16;
const BLIND_LOOKS: u32 = 256;
/// How many texts of a write are tried as ones that may be anything.
const FREE_TEXTS: usize = 4;
/// The fields by which a thing may be deleted softly.
const STATES: &str =
    "status state deleted removed archived active enabled cancelled canceled trashed closed";

pub(super) fn survival(steps: &[Step]) -> Option<Proof> {
    let framed = Framed::of(steps)?;
    let (deletion, read) = (framed.middle, framed.after);
    // A soft delete shows in the reply, and 202 promises nothing yet.
    let survives = deletion.sent.method == "DELETE"
        && matches!(deletion.status(), Some(200 | 204))
        && deletion.succeeded()
        && route(&deletion.sent) == route(&read.sent)
        && is_ok(read)
        && !content(read).is_empty()
        && framed.change().is_none();
    let (status, read) = (deletion.status()?, name(read));
    survives.then(|| Proof {
        later_calls: 1,
        ..Proof::saying(format!(
            "it answers {status}, and {read} then answers as before"
        ))
    })
}

pub(super) fn probe_deletion(lab: &mut Lab, seed: &Test) -> Result<(), Stop> {
    let (call, depth) = (seed.last(), route(seed.last()).len());
    let operation = lab.model.api.operation_of(call);
    // To delete a setting or a cart may be to bring back its default.
    let names_a_thing = |last: usize| {
        lab.model.is_parameter(operation, last)
            && (reads::maker(seed, last).is_some() || looks_like_value(route(call)[last]))
    };
    if call.method == "DELETE"
        && depth.checked_sub(1).is_some_and(names_a_thing)
        && let Some(read) = relative(lab, call, "GET", depth)
    {
        // An earlier call may have marked it as deleted, and then this one has nothing to do.
        if reads::maker(seed, depth - 1).is_none() {
            let steps = lab.observe(after(seed, [&read]))?;
            let has_state = |place: &Place| mentions(&words(place.name()), STATES);
            if steps
                .last()
                .is_some_and(|read| content(read).keys().any(has_state))
            {
                return Ok(());
            }
        }
        lab.examine(Fault::Deletion, after(seed, [&read, &read, call, &read]))?;
    }
    Ok(())
}

pub(super) fn absence(steps: &[Step]) -> Option<Proof> {
    let [.., creation, read] = steps else {
        return None;
    };
    let (made, wanted) = (route(&creation.sent), route(&read.sent));
    let (id, parent) = wanted.split_last()?;
    let is_named = match &*creation.sent.method {
        "PUT" => creation.status() == Some(201) && made == wanted,
        "POST" => made == parent && new_id(creation).is_some_and(|(_, new)| new == *id),
        _ => false,
    };
    // Servers differ on how they route other characters.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let is_missing = is_named
        && wanted.iter().all(|word| word.chars().all(is_plain))
        && read.sent.method == "GET"
        && is_gone(read)
        && super::callers::are_same(&creation.sent, &read.sent)
        && super::is_natural(steps);
    let (status, gone) = (creation.status()?, read.status()?);
    is_missing.then(|| Proof {
        later_calls: 1,
        ..Proof::saying(format!(
            "it answers {status}, and {} then answers {gone}",
            name(read)
        ))
    })
}

/// Where the reply to a `POST` names what it has made, and that name.
fn new_id(creation: &Step) -> Option<(Place, String)> {
    let reply = creation.reply().filter(|_| creation.succeeded())?;
    let ways: &[&[&str]] = match reply.status {
        201 if reply.headers.get("location").is_some() => &[&["location"]],
        200 | 201 => &[&["body", "id"], &["body", "data", "id"]],
        _ => &[],
    };
    let value = tapfuzz_infer::reply_value(reply, &Default::default());
    let (place, id) = ways.iter().find_map(|way| {
        let place = Place(way.iter().map(|key| Way::Key((*key).into())).collect());
        let id = value.get(&place)?.text()?.to_owned();
        Some((place, id))
    })?;
    // `Location` may lead elsewhere, as to a job that will make the thing.
    let parent = route(&creation.sent).last().copied().unwrap_or_default();
    let location = reply
        .headers
        .get("location")
        .filter(|_| reply.status == 201);
    let is_below = location.is_none_or(|url| url.contains(&format!("{parent}/{id}")));
    (is_below && !id.is_empty()).then_some((place, id))
}

pub(super) fn side_effect(steps: &[Step]) -> Option<Proof> {
    let framed = Framed::of(steps)?;
    let (write, read) = (framed.middle, framed.after);
    // A payment that was declined may rightly be on record.
    let status = write.status().filter(|&status| status != 402)?;
    if !write.is_refused() || write.sent.is_safe() {
        return None;
    }
    let effect = match &*write.sent.method {
        "DELETE" => framed.change().filter(|_| is_gone(read))?,
        _ => {
            let (field, text) = echo(write, framed.first(), read)?;
            match is_credential_name(&field) {
                true => format!("has its {field}"),
                false => format!("has its {field}, {}", Value::String(text).to_json()),
            }
        }
    };
    Some(Proof {
        later_calls: 1,
        ..Proof::saying(format!(
            "it answers {status}, but {} then {effect}",
            name(read)
        ))
    })
}

/// A field of a write that a read has gained. Other changes may be meant, as a count of failures is.
fn echo(write: &Step, before: &Step, after: &Step) -> Option<(String, String)> {
    let (before, after) = (content(before), content(after));
    let mut found = None;
    write.sent.input.walk(&mut |place, value| {
        if let (Some(Part::Body | Part::Query), Some(text)) = (Part::of(place), value.text()) {
            let is_it = |(at, other): &(&Place, &Value)| {
                other.text() == Some(text) && words(at.name()) == words(place.name())
            };
            if after.iter().filter(is_it).count() > before.iter().filter(is_it).count() {
                found.get_or_insert((place.name().to_owned(), text.to_owned()));
            }
        }
    });
    found
}

/// The writes that have yet to be looked into.
#[derive(Default)]
pub(crate) struct Writes {
    waiting: VecDeque<Rc<Trial>>,
    /// By operation, success and novelty.
    looks: HashMap<(usize, bool, bool), u32>,
}

impl Writes {
    pub fn offer(&mut self, operation: usize, trial: &Rc<Trial>, gain: Gain, is_white_box: bool) {
        let is_refused = trial.refusal().is_some() && !matches!(trial.status, Some(405 | 415));
        let is_new = gain == Gain::Covered || (is_refused && gain > Gain::Nothing);
        let most = match is_new {
            true if is_refused || trial.succeeded => LOOKS,
            // A reply may not tell that a value has taken another way through the code.
            false if trial.succeeded && !is_white_box => BLIND_LOOKS,
            _ => return,
        };
        let looks = self
            .looks
            .entry((operation, is_refused, is_new))
            .or_default();
        if *looks < most && !trial.was_upset && !trial.test.has_rows() {
            *looks += 1;
            self.waiting.push_back(trial.clone());
        }
    }
}

#[derive(Default)]
pub(super) struct Probes {
    /// For each operation, the places at which its seed takes another text too.
    free: HashMap<usize, Vec<(Place, Value)>>,
    /// For each operation that creates, the path segment that names what it has made, if known.
    names: HashMap<usize, Option<Link>>,
}

impl Probes {
    /// Looks into the next write, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        let Some(trial) = lab.unexamined.waiting.pop_front() else {
            return Ok(false);
        };
        let call = trial.test.last();
        if Protocol::of(call) == Protocol::Rest && !lab.model.api.logs_in(call.id) {
            match trial.succeeded {
                true => self.probe_creation(lab, &trial.test)?,
                false => self.probe_refusal(lab, &trial.test)?,
            }
        }
        Ok(true)
    }

    fn probe_creation(&mut self, lab: &mut Lab, test: &Test) -> Result<(), Stop> {
        let (call, depth) = (test.last(), route(test.last()).len());
        let operation = lab.model.api.operation_of(call);
        let read = match &*call.method {
            "PUT" if lab.tally.operations[operation].statuses.contains_key(&201) => {
                relative(lab, call, "GET", depth)
            }
            "POST" => relative(lab, call, "GET", depth + 1),
            _ => None,
        };
        let Some(mut read) = read.filter(|_| lab.model.looks_for(Fault::Creation)) else {
            return Ok(());
        };
        if call.method == "POST" {
            let link = match self.names.entry(operation) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(entry) => entry.insert(link_to_new(lab, test, &read)?),
            };
            let (Some(link), Some(segment)) =
                (link.clone(), read.input.get_mut(&Part::segment(depth)))
            else {
                return Ok(());
            };
            *segment = Value::Link(Box::new(Link {
                call: call.id,
                ..link
            }));
        }
        lab.examine(Fault::Creation, after(test, [call, &read]))
            .map(drop)
    }

    fn probe_refusal(&mut self, lab: &mut Lab, test: &Test) -> Result<(), Stop> {
        let mut write = test.last().clone();
        let read = reads::nearest(lab, &write);
        let Some(read) = read.filter(|_| lab.model.looks_for(Fault::FailedWrite)) else {
            return Ok(());
        };
        // What the resource has already would not show.
        let mut unique = Vec::new();
        for (place, usual) in self.free_texts(lab, &write)? {
            if let Some(value) = write.input.get_mut(place).filter(|value| *value == usual) {
                let text = fresh(lab, usual);
                *value = Value::String(text.clone());
                unique.push(text);
            }
        }
        let suspicion = Suspicion {
            unique,
            ..Fault::FailedWrite.into()
        };
        lab.examine(suspicion, after(test, [&read, &write, &read]))?;
        Ok(())
    }

    fn free_texts(&mut self, lab: &mut Lab, write: &Call) -> Result<&[(Place, Value)], Stop> {
        let operation = lab.model.api.operation_of(write);
        let seed = lab.archive.first_seed(operation);
        if let Some(seed) = seed.filter(|_| !self.free.contains_key(&operation)) {
            let mut fields = lab.model.fields_of(&seed, seed.calls.len() - 1);
            fields.retain(|field| {
                field.free
                    && Part::of(&field.place) == Some(Part::Body)
                    && matches!(field.value, Value::String(_))
            });
            let mut free = Vec::new();
            for field in fields.iter().take(FREE_TEXTS) {
                let text = fresh(lab, field.value);
                if lab.model.may_invent(field, &text)
                    && let Some(test) = field.set_text(&seed, text)
                    && lab.observe(test)?.last().is_some_and(is_ok)
                {
                    free.push((field.place.clone(), field.value.clone()));
                }
            }
            self.free.insert(operation, free);
        }
        Ok(self.free.get(&operation).map_or(&[], |free| free))
    }
}

fn fresh(lab: &mut Lab, old: &Value) -> String {
    markers::fresh(
        old.text().unwrap_or_default(),
        lab.rng.random_range(0..1 << 30),
    )
}

/// How `read` names what the last call of `test` creates, if that is clear.
fn link_to_new(lab: &mut Lab, test: &Test, read: &Call) -> Result<Option<Link>, Stop> {
    let steps = lab.observe(test.clone())?;
    let Some((place, id)) = steps.last().and_then(new_id) else {
        return Ok(None);
    };
    let (api, at) = (lab.model.api, route(test.last()).len());
    let operation = &api.operations[api.operation_of(read)];
    let example = &api.examples[read.id as usize];
    // The path may want a slug or a name where the reply has an id.
    let wants_it = match (&example.call.segments()[at], &operation.path[at]) {
        _ if Part::of(&place) != Some(Part::Body) => true,
        (Value::Link(link), _) if example.status.is_some() => link.place == place,
        (_, Segment::Parameter { name, .. }) => {
            operation.declared.is_some()
                && steps.last().and_then(Step::status) == Some(201)
                && words(name).last().is_some_and(|word| word == "id")
        }
        _ => false,
    };
    let link = Link {
        call: test.last().id,
        place,
        recorded: Value::String(id),
        ..Link::default()
    };
    Ok(wants_it.then_some(link))
}
