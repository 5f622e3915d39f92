//! From the tallies and the kept exchanges of a whole recording to the API of each origin.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use tapfuzz_traffic::{Limits, Value, is_credential_name};

use crate::inference::{Origin, members};
use crate::links::Linker;
use crate::login::Sessions;
use crate::reply::with_body;
use crate::routes::Routes;
use crate::{Api, Example, Operation, Part, Protocol, Role, names};

const WORDS: usize = 2000;
const LONGEST_WORD: usize = 80;

/// A kept call. Its id is its position among those of all origins.
pub(crate) struct Seen {
    pub origin: usize,
    pub example: Example,
    /// As [`crate::reply_value`] gives it.
    pub reply: Value,
}

pub(crate) fn apis(mut origins: Vec<(String, Origin)>, limits: &Limits) -> Vec<Api> {
    let mut seen = kept_calls(&mut origins, limits);
    let mut apis: Vec<_> = origins
        .iter()
        .map(|(n, o)| outline(n, o, &origins))
        .collect();
    for (index, (_, origin)) in origins.iter_mut().enumerate() {
        let own = seen.iter_mut().filter(|seen| seen.origin == index);
        let examples = own.map(|seen| &mut seen.example).collect();
        apis[index].operations = operations(std::mem::take(&mut origin.routes), examples);
    }
    let mut linker = Linker::default();
    for seen in &mut seen {
        let operation = &apis[seen.origin].operations[seen.example.operation];
        let labels = &origins[seen.origin].1.labels;
        seen.example.call.take_suffix(&operation.suffix, labels);
        linker.add(seen, operation);
    }
    let sessions = Sessions::new(&seen);
    for index in 0..apis.len() {
        let (examples, login) = sessions.settle(index);
        adopt(&mut apis, index, examples, &login, &seen);

        apis[index].words = words(seen.iter().filter(|seen| seen.origin == index));
    }
    apis
}

fn kept_calls(origins: &mut [(String, Origin)], limits: &Limits) -> Vec<Seen> {
    let mut kept = Vec::new();
    for (_, origin) in origins {
        origin.routes.fold(&origin.labels);
        kept.append(&mut origin.opening);
        origin.routes.each_tally(&mut |tally| {
            for replies in tally.replies.values_mut() {
                kept.extend(replies.examples.drain(..).flatten());
            }
        });
    }
    kept.sort_by_key(|recorded| recorded.position);
    kept.dedup_by_key(|recorded| recorded.position);
    let mut seen = Vec::new();
    for recorded in kept {
        let response = recorded.exchange.response.as_ref();
        for (mut call, body) in members(&recorded.exchange, limits) {
            call.id = seen.len() as u32;
            let example = Example {
                operation: 0,
                status: response.map(|response| response.status),
                failed: body.iter().any(|body| Protocol::of(&call).is_failure(body)),
                call,
            };
            seen.push(Seen {
                origin: recorded.origin,
                example,
                reply: response.map(|r| with_body(r, body)).unwrap_or_default(),
            });
        }
    }
    seen
}

fn outline(name: &str, origin: &Origin, all: &[(String, Origin)]) -> Api {
    let standing = &origin.standing;
    let yields = |(_, other): &(_, Origin)| standing.yields_to(&other.standing);
    Api {
        origin: name.to_owned(),
        set_aside: origin.set_aside,
        role: match standing.api_calls {
            0 => Role::Pages,
            _ if all.iter().any(yields) => Role::ThirdParty,
            _ => Role::App,
        },
        ..Api::default()
    }
}

/// The operations in the order of their first calls. Each example learns its own.
fn operations(routes: Routes, examples: Vec<&mut Example>) -> Vec<Operation> {
    let firsts: Vec<_> = examples.iter().map(|e| routes.find(&e.call)).collect();
    let mut operations = BTreeMap::new();
    routes.drain(&mut |template, key, tally| {
        operations.insert(tally.first, tally.into_operation(key, template));
    });
    let order: Vec<_> = operations.keys().copied().map(Some).collect();
    for (example, first) in examples.into_iter().zip(firsts) {
        example.operation = order
            .binary_search(&first)
            .expect("every kept call was tallied");
    }
    operations.into_values().collect()
}

/// Gives an API its examples and its login, numbered from 0. A link to any other call is undone.
fn adopt(apis: &mut [Api], own: usize, examples: Vec<Example>, login: &[u32], seen: &[Seen]) {
    let ids: HashMap<_, _> = examples.iter().map(|e| e.call.id).zip(0_u32..).collect();
    let mut borrowed = HashMap::new();
    for mut example in examples {
        let (origin, logs_in) = (
            seen[example.call.id as usize].origin,
            login.contains(&example.call.id),
        );
        example.call.id = ids[&example.call.id];
        example.call.input.for_each_leaf_mut(&mut |_, leaf| {
            if let Value::Link(link) = leaf {
                match ids.get(&link.call) {
                    Some(&id) => link.call = id,
                    None => *leaf = std::mem::take(&mut link.recorded),
                }
            }
        });
        if origin != own {
            example.call.origin = Some(apis[origin].origin.clone());
            let place = borrowed.entry((origin, example.operation));
            example.operation = *place.or_insert_with(|| {
                let operation = Operation {
                    origin: example.call.origin.clone(),
                    examples: Vec::new(),
                    ..apis[origin].operations[example.operation].clone()
                };
                apis[own].operations.push(operation);
                apis[own].operations.len() - 1
            });
            let is_issuer = !example.call.is_safe() && only_logs_in(&apis[origin]);
            if is_issuer && apis[own].role == Role::App {
                apis[origin].role = apis[origin].role.max(Role::Issuer);
            }
        }
        let api = &mut apis[own];
        api.operations[example.operation]
            .examples
            .push(example.call.id);
        api.login.extend(logs_in.then(|| example.call.clone()));
        api.examples.push(example);
    }
}

/// Whether most of an API's operations are named like steps of a login.
fn only_logs_in(api: &Api) -> bool {
    let is_step = |operation: &&Operation| names::belongs_to_issuer(&operation.to_string());
    api.operations.iter().filter(is_step).count() * 2 > api.operations.len()
}

fn words<'a>(seen: impl Iterator<Item = &'a Seen>) -> Vec<(String, String)> {
    let mut words = IndexSet::new();
    let messages = seen.flat_map(|Seen { example, reply, .. }| {
        [&example.call.input]
            .into_iter()
            .chain(example.succeeded().then_some(reply))
    });
    for message in messages {
        message.walk(&mut |place, value| {
            if let Some(text) = value.text()
                && words.len() < WORDS
                && text.len() <= LONGEST_WORD
                && matches!(Part::of(place), Some(Part::Path | Part::Query | Part::Body))
                && !is_credential_name(place.name())
            {
                words.insert((place.name().to_owned(), text.to_owned()));
            }
        });
    }
    words.into_iter().collect()
}
