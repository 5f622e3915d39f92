//! Making up a session for the operations that no recording shows at work.

use std::cmp::Reverse;
use std::collections::HashMap;

use rand::SeedableRng;
use rand::rngs::StdRng;
use tapfuzz_traffic::{Link, Place, Value, is_credential_name};

use super::declared::Declared;
use super::document::Slot;
use super::generate::{Taste, best, make};
use super::guess::{Guesser, Source, Sources, deletes, route};
use crate::{Api, Call, Example, Operation, Part, Segment, names};

/// A call with every optional part, and one with none. Schemas often leave out that a field is
/// required, and as often that a value has to exist, so either may be the one that works.
const TASTES: [Taste; 2] = [Taste::Typical, Taste::Least];
const FULL: usize = 0;
const LEAST: usize = 1;

/// A call that has no links yet, with the places that could have one.
struct Draft {
    call: Call,
    wants: Vec<(Place, Sources)>,
}

/// Adds examples for those of `operations` that need them.
pub(super) fn add(api: &mut Api, mut operations: Vec<usize>) {
    // For each operation that others can link to, its example for each of the tastes.
    let mut givers: HashMap<usize, [u32; 2]> = HashMap::new();
    for example in &api.examples {
        if example.succeeded() || api.operations[example.operation].calls == 0 {
            givers
                .entry(example.operation)
                .or_insert([example.call.id; 2]);
        }
    }
    operations.retain(|operation| !givers.contains_key(operation));
    let credentials = credentials(api);
    let (mut guesser, mut shared) = (Guesser::new(api), HashMap::new());
    let drafts = operations.into_iter().map(|index| {
        let drafts = TASTES.map(|taste| {
            let mut call = call(&api.operations[index], taste, &mut shared);
            let wants = wants(&mut guesser, &api.operations[index], index, &call);
            carry(&credentials, &mut call);
            Draft { call, wants }
        });
        (index, drafts)
    });
    let drafts = drafts.collect();
    for (operation, drafts) in in_order(api, drafts) {
        let linked = |api: &Api, taste: usize, pick: fn(&Sources) -> Option<&Source>| {
            link(api, operation, &drafts[taste], taste, pick, &givers)
        };
        let mut calls = Vec::from(
            [FULL, LEAST]
                .map(|taste| linked(api, taste, |s| s.maker.as_ref().or(s.reader.as_ref()))),
        );
        // Where making a thing fails, one that exists may do: one that is listed, or the schema's
        // example. Those are not ours to delete.
        if !deletes(&api.operations[operation]) {
            let taste = if drafts[FULL].call.is_safe() {
                LEAST
            } else {
                FULL
            };
            calls.push(linked(api, taste, |s| {
                s.reader.as_ref().or(s.maker.as_ref())
            }));
            calls.push(drafts[taste].call.clone());
        }
        let ids: Vec<_> = calls
            .into_iter()
            .map(|call| keep(api, operation, call))
            .collect();
        givers.insert(operation, [ids[FULL], ids[LEAST]]);
    }
}

/// The id of `call` as an example, which it becomes unless there is one like it.
fn keep(api: &mut Api, operation: usize, call: Call) -> u32 {
    let own = &mut api.operations[operation].examples;
    let is_alike = |id: &&u32| api.examples[**id as usize].call.input == call.input;
    if let Some(&id) = own.iter().find(is_alike) {
        return id;
    }
    let id = api.examples.len() as u32;
    own.push(id);
    api.examples.push(Example {
        call: Call { id, ..call },
        operation,
        status: None,
        failed: false,
    });
    id
}

/// `shared` has the value of each path parameter by its route, so that what a `PUT` makes under a
/// name of our choice is what the other calls ask for. A name such as `teamName` is one thing on
/// every route.
fn call(operation: &Operation, taste: Taste, shared: &mut HashMap<String, Value>) -> Call {
    let endpoint = operation
        .declared
        .as_ref()
        .expect("the operation is declared");
    let seed = operation
        .to_string()
        .bytes()
        .fold(taste as u64, |seed, byte| {
            seed.wrapping_mul(31).wrapping_add(byte.into())
        });
    let rng = &mut StdRng::seed_from_u64(seed);
    let segments = operation.path.iter().enumerate().map(|(index, segment)| {
        match (segment, endpoint.slot(operation, index)) {
            (Segment::Literal(text), _) => Value::String(text.clone()),
            (_, Some(Slot::Parameter { name, schema, .. })) => {
                let own = best(make(schema, name, Taste::Typical, rng));
                let key = match names::words(name).len() {
                    0 | 1 => route(&operation.path[..=index]),
                    _ => name.clone(),
                };
                let usual = shared.entry(key).or_insert(own.clone());
                let value = if schema.spelled.is_none() && schema.admits(usual) {
                    usual
                } else {
                    &own
                };
                // A segment is never more than text.
                if value.text().is_some() {
                    value.clone()
                } else {
                    Value::String(value.to_json())
                }
            }
            (Segment::Parameter { shape, .. }, _) => shape.example(),
        }
    });
    let mut input = vec![(Part::Path.name().into(), Value::Array(segments.collect()))];
    for (part, schema, _) in &endpoint.parts {
        let mut value = best(make(schema, "", taste, rng));
        // A made-up precondition would only fail.
        if let (Part::Header, Value::Object(fields)) = (part, &mut value) {
            fields.retain(|(name, _)| !name.starts_with("if-") || schema.requires(name));
        }
        if *part == Part::Body {
            value = distinct(&value)
                .filter(|v| schema.admits(v))
                .unwrap_or(value);
        }
        if *part == Part::Body || !value.fields().is_empty() {
            input.push((part.name().into(), value));
        }
    }
    Call {
        method: operation.method.clone(),
        suffix: operation.suffix.clone(),
        content: endpoint.content,
        input: Value::Object(input),
        ..Call::default()
    }
}

/// Where several numbers are 1, the search could not tell which of them the app compares. They rise,
/// since a minimum tends to stand before its maximum. An id is likeliest to exist as it is.
fn distinct(body: &Value) -> Option<Value> {
    let (mut body, mut count) = (body.clone(), 0);
    body.for_each_leaf_mut(&mut |name, leaf| {
        if matches!(leaf, Value::Number(n) if n == "1") && names::identified(name).is_none() {
            count += 1;
            *leaf = Value::Number((count + 1).to_string());
        }
    });
    (count > 2).then_some(body)
}

fn wants(
    guesser: &mut Guesser,
    operation: &Operation,
    index: usize,
    call: &Call,
) -> Vec<(Place, Sources)> {
    let mut wants = Vec::new();
    call.input.walk(&mut |place, value| {
        let is_listed =
            |schema: &Declared| schema.certain().iter().any(|one| one.choices.is_some());
        let declared = operation
            .input
            .at(place)
            .and_then(|shape| shape.declared.as_deref());
        if matches!(value, Value::String(_) | Value::Number(_))
            && !operation.protocol.is_envelope(place)
            && !declared.is_some_and(is_listed)
        {
            let sources = guesser.sources(index, place);
            if sources.maker.is_some() || sources.reader.is_some() {
                wants.push((place.clone(), sources));
            }
        }
    });
    wants
}

/// Creations, changes, reads and then deletions, each after the operations that it draws on. In a
/// circle, an optional link is the first to give way.
fn in_order(api: &Api, mut drafts: Vec<(usize, [Draft; 2])>) -> Vec<(usize, [Draft; 2])> {
    let is_deletion = |index: usize| deletes(&api.operations[index]);
    drafts.sort_by_cached_key(|(index, [draft, _])| match &*draft.call.method {
        _ if is_deletion(*index) => (3, Reverse(api.operations[*index].path.len())),
        _ if draft.call.is_safe() => (2, Reverse(0)),
        method => (u8::from(method != "POST"), Reverse(0)),
    });
    let deletions = drafts.split_off(drafts.partition_point(|(index, _)| !is_deletion(*index)));
    let mut is_waiting = vec![false; api.operations.len()];
    drafts
        .iter()
        .for_each(|(index, _)| is_waiting[*index] = true);
    let mut ordered = Vec::new();
    while !drafts.is_empty() {
        let waits = |source: &Source| is_waiting[source.operation];
        let has_all = |(_, drafts): &(usize, [Draft; 2])| {
            let mut wants = drafts.iter().flat_map(|draft| &draft.wants);
            !wants.any(|(_, sources)| sources.maker.iter().chain(&sources.reader).any(waits))
        };
        let has_required = |(_, drafts): &(usize, [Draft; 2])| {
            let mut wants = drafts[LEAST].wants.iter();
            !wants.any(|(_, s)| s.maker.as_ref().or(s.reader.as_ref()).is_some_and(waits))
        };
        let next = drafts.iter().position(has_all);
        let next = drafts.remove(
            next.or_else(|| drafts.iter().position(has_required))
                .unwrap_or(0),
        );
        is_waiting[next.0] = false;
        ordered.push(next);
    }
    ordered.extend(deletions);
    ordered
}

/// The draft's call, linked to the sources that `pick` prefers.
fn link(
    api: &Api,
    operation: usize,
    draft: &Draft,
    taste: usize,
    pick: fn(&Sources) -> Option<&Source>,
    givers: &HashMap<usize, [u32; 2]>,
) -> Call {
    let taker = &api.operations[operation];
    let mut call = draft.call.clone();
    for (place, sources) in &draft.wants {
        let mut choices = pick(sources)
            .into_iter()
            .chain(&sources.maker)
            .chain(&sources.reader);
        let Some((source, ids)) = choices.find_map(|s| Some((s, givers.get(&s.operation)?))) else {
            continue;
        };
        // A list is fullest with no filter.
        let is_read = api.examples[ids[FULL] as usize].call.is_safe();
        let giver = &api.examples[ids[if is_read { LEAST } else { taste }] as usize].call;
        let given = &source.places[taste % source.places.len()];
        let mut link = Link {
            call: giver.id,
            place: given.clone(),
            ..Link::default()
        };
        if let Some(index) = Part::segment_index(place) {
            let slot = taker.declared.as_ref().and_then(|d| d.slot(taker, index));
            if let Some(Slot::Parameter {
                link: Some((_, before)),
                ..
            }) = slot
            {
                link.prefix = before.clone();
            }
            follow_parents(
                &mut call,
                &taker.path[..index],
                giver,
                &api.operations[source.operation].path,
            );
        }
        if let Some(value) = call.input.get_mut(place) {
            link.recorded = std::mem::take(value);
            // Where the client names a thing, the reply need not repeat the name.
            if let Some(sent) = giver.input.get(given).and_then(Value::text) {
                link.recorded = link.value(sent);
            }
            *value = Value::Link(Box::new(link));
        }
    }
    call
}

/// A thing is found under the same parents as it was made under.
fn follow_parents(call: &mut Call, path: &[Segment], giver: &Call, givers_path: &[Segment]) {
    let is_shared = |&end: &usize| route(&path[..end]) == route(&givers_path[..end]);
    let shared = (1..=path.len().min(givers_path.len()))
        .take_while(is_shared)
        .count();
    if let Some(Value::Array(segments)) = call.part_mut(Part::Path) {
        segments[..shared].clone_from_slice(&giver.segments()[..shared]);
    }
}

/// The headers, cookies and query parameters by which the recorded calls are let in.
fn credentials(api: &Api) -> Vec<(Part, String, Value)> {
    let declared = api
        .operations
        .iter()
        .filter_map(|operation| operation.declared.as_ref());
    let mut named: Vec<_> = declared
        .flat_map(|d| d.security.iter().flatten())
        .map(|c| c.key())
        .collect();
    named.sort();
    named.dedup();
    let is_login = |value: &Value| matches!(value, Value::Link(link) if api.logs_in(link.call));
    let of_call = |call: &Call| {
        let mut found = Vec::new();
        for part in [Part::Query, Part::Header, Part::Cookie] {
            for (name, value) in call.part(part).into_iter().flat_map(Value::fields) {
                let is_secret = is_credential_name(name)
                    && (part != Part::Query || !matches!(value, Value::Link(_)));
                if part == Part::Cookie || is_secret || named.contains(name) || is_login(value) {
                    found.push((part, name.clone(), value.clone()));
                }
            }
        }
        found
    };
    let examples = api
        .own_examples()
        .filter(|e| e.succeeded() && !api.logs_in(e.call.id));
    let best = examples
        .map(|example| of_call(&example.call))
        .max_by_key(|found| {
            (
                found.iter().filter(|(.., value)| is_login(value)).count(),
                found.len(),
            )
        });
    best.unwrap_or_default()
}

fn carry(credentials: &[(Part, String, Value)], call: &mut Call) {
    for (part, name, value) in credentials {
        *field(field(&mut call.input, part.name()), name) = value.clone();
    }
}

/// The field with this name, which is added if it is missing.
fn field<'v>(object: &'v mut Value, name: &str) -> &'v mut Value {
    if object.field(name).is_none() {
        let fields = object.fields().iter().cloned();
        *object = Value::Object(fields.chain([(name.to_owned(), Value::Null)]).collect());
    }
    object.field_mut(name).expect("the field is there")
}
