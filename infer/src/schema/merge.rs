//! Adding a document's operations to an API, which may have recorded ones already.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use tapfuzz_traffic::Value;

use super::declared::Declared;
use super::document::{Document, Endpoint, Slot, segments};
use super::{examples, shapes};
use crate::{Api, Call, Example, Operation, Part, Protocol, Segment, Shape};

/// How many parts the shapes of one document may have in all, and those of one message.
const PARTS: usize = 200_000;
const MESSAGE_PARTS: std::ops::RangeInclusive<usize> = 24..=400;

impl Document {
    /// Adds each operation to `api`. One that was recorded gains the schema's template and
    /// constraints. One that was never seen to succeed gains made-up examples, with no status.
    ///
    /// `base` is a path that takes the place of the document's base path.
    pub fn add_to(&self, api: &mut Api, base: Option<&str>, warn: &mut dyn FnMut(String)) {
        let is_fresh = api.calls() == 0;
        let recorded_base = self.recorded_base(api);
        let given = base.map(segments);
        let base_of = |endpoint: &Endpoint| {
            let own = endpoint
                .base
                .as_ref()
                .filter(|own| **own != self.server.base);
            let base = given.as_ref().or(own).or(recorded_base.as_ref());
            base.unwrap_or(&self.server.base).clone()
        };
        let matched = api.examples.iter().map(|example| {
            // A recording keeps its own paths, and what another schema made up is not ours to claim.
            let is_recorded = api.operations[example.operation].calls > 0;
            self.find(&example.call, &mut |endpoint, prefix| {
                is_same(prefix, &base_of(endpoint))
                    || (is_recorded && recorded_base.as_ref().is_some_and(|b| is_same(prefix, b)))
            })
        });
        let matched: Vec<_> = matched.collect();
        if !is_fresh && matched.iter().all(Option::is_none) {
            warn("none of its operations was recorded; check that it is this app's schema".into());
        }
        if let Some(seen) = recorded_base.as_ref().filter(|_| given.is_none())
            && !trimmed(&self.server.base).is_empty()
            && !is_same(seen, &self.server.base)
        {
            let (seen, own) = (seen.join("/"), self.server.base.join("/"));
            warn(format!(
                "its operations were recorded under /{seen}, which takes the place of /{own}"
            ));
        }
        let mut positions = self.regroup(api, &matched);
        let room = PARTS / self.endpoints.len();
        let room = room.clamp(*MESSAGE_PARTS.start(), *MESSAGE_PARTS.end());
        for (index, endpoint) in self.endpoints.iter().enumerate() {
            let position = *positions.entry(index).or_insert_with(|| {
                api.operations.push(Operation {
                    method: endpoint.method.clone(),
                    path: template(&base_of(endpoint), endpoint),
                    protocol: endpoint.protocol.clone(),
                    ..Operation::default()
                });
                api.operations.len() - 1
            });
            let operation = &mut api.operations[position];
            let calls = operation.examples.iter();
            let mut contents = calls.filter_map(|&id| api.examples[id as usize].call.content);
            let has_other_body = contents.any(|content| Some(content) != endpoint.content);
            declare(operation, endpoint, has_other_body, room);
            if !self.is_inferred {
                operation.promised = Some(endpoint.clone());
            }
        }
        examples::add(api, positions.into_values().collect());
    }

    /// How many of an API's examples are calls of this document's operations.
    pub fn calls_in(&self, api: &Api) -> usize {
        let base = self.recorded_base(api);
        let fits = |example: &&Example| {
            let at_base =
                &mut |_: &_, prefix: &[String]| base.as_ref().is_some_and(|b| is_same(prefix, b));
            self.find(&example.call, at_base).is_some()
        };
        api.own_examples().filter(fits).count()
    }

    /// The base path under which the recording shows most of the operations. A gateway may add to
    /// the document's own or cut it short, and a JSON-RPC method is known by its name anywhere.
    /// Any other base path has to show several operations.
    fn recorded_base(&self, api: &Api) -> Option<Vec<String>> {
        let own = trimmed(&self.server.base);
        let mut votes: IndexMap<Vec<String>, (bool, HashSet<*const Endpoint>)> = IndexMap::new();
        for example in api.own_examples() {
            let operation = &api.operations[example.operation];
            self.find(&example.call, &mut |endpoint, prefix| {
                let (bare, is_rpc) = (trimmed(prefix), endpoint.protocol != Protocol::Rest);
                let is_word = |slot: &Slot| matches!(slot, Slot::Literal(text) if !text.is_empty());
                let is_telling = is_rpc || endpoint.path.iter().any(is_word);
                if operation.calls > 0
                    && (bare == own || (is_telling && operation.declared.is_none()))
                {
                    let (is_akin, seen) = votes.entry(prefix.to_vec()).or_default();
                    *is_akin |= is_rpc || bare.ends_with(own) || own.ends_with(bare);
                    seen.insert(std::ptr::from_ref(endpoint));
                }
                false
            });
        }
        let votes = votes
            .into_iter()
            .filter(|(_, (is_akin, seen))| *is_akin || seen.len() > 2);
        let ranked = votes.map(|(base, (_, seen))| {
            (
                seen.len(),
                trimmed(&base) == own,
                std::cmp::Reverse(base.len()),
                base,
            )
        });
        ranked.max().map(|(.., base)| base)
    }

    /// The most literal endpoint that `call` belongs to, under a base path that `is_base` takes.
    fn find(
        &self,
        call: &Call,
        is_base: &mut dyn FnMut(&Endpoint, &[String]) -> bool,
    ) -> Option<usize> {
        let texts = call.segments().iter().map(|s| s.text().unwrap_or_default());
        let mut path: Vec<_> = texts.map(str::to_owned).collect();
        path.last_mut()?.push_str(&call.suffix);
        let protocol = Protocol::of(call);
        let fitting = self.endpoints.iter().enumerate().filter(|(_, endpoint)| {
            call.origin.is_none()
                && endpoint.method == call.method
                && endpoint.protocol == protocol
                && (endpoint.prefix_in(&path)).is_some_and(|prefix| is_base(endpoint, prefix))
        });
        let (index, _) = fitting.min_by_key(|(_, endpoint)| {
            let vagueness = endpoint.path.iter().map(|slot| match slot {
                Slot::Literal(_) => 0,
                Slot::Parameter { name, .. } => 2 - u8::from(name.contains('{')),
            });
            (vagueness.collect::<Vec<_>>(), endpoint.suffix.is_empty())
        })?;
        Some(index)
    }

    /// Sorts the examples into operations anew, as the schema knows better than inference which
    /// segments vary. It gives the position of the operation of each endpoint that has examples.
    fn regroup(&self, api: &mut Api, matched: &[Option<usize>]) -> IndexMap<usize, usize> {
        let mut positions = IndexMap::new();
        for old in std::mem::take(&mut api.operations) {
            let mut groups: IndexMap<Option<usize>, Vec<u32>> = IndexMap::new();
            for &id in &old.examples {
                groups.entry(matched[id as usize]).or_default().push(id);
            }
            // Only the examples can be told apart, so the first group is credited with the rest.
            let mut unsorted = old.calls.saturating_sub(old.examples.len());
            for (endpoint, examples) in groups {
                let next = api.operations.len();
                let position = endpoint.map_or(next, |e| *positions.entry(e).or_insert(next));
                let mut part = Operation {
                    calls: old
                        .calls
                        .min(examples.len() + std::mem::take(&mut unsorted)),
                    examples,
                    ..old.clone()
                };
                for &id in &part.examples {
                    api.examples[id as usize].operation = position;
                }
                if let Some(endpoint) = endpoint {
                    retemplate(&mut part, &self.endpoints[endpoint], &mut api.examples);
                }
                match api.operations.get_mut(position) {
                    Some(known) => absorb(known, part),
                    None => api.operations.push(part),
                }
            }
        }
        positions
    }
}

impl Endpoint {
    /// What stands before this endpoint's own segments, if `path` ends in those.
    fn prefix_in<'p>(&self, path: &'p [String]) -> Option<&'p [String]> {
        let (prefix, own) = path.split_at(path.len().checked_sub(self.path.len())?);
        let fits = |(slot, text): (&Slot, &String)| match slot {
            Slot::Literal(literal) => literal == text,
            Slot::Parameter { name, .. } => {
                let mut between = name.split('}').filter_map(|piece| piece.split_once('{'));
                !text.is_empty() && between.all(|(literal, _)| text.contains(literal))
            }
        };
        (self.path.iter().zip(own).all(fits) && path.last()?.ends_with(&self.suffix))
            .then_some(prefix)
    }
}

/// A base path without the slashes at its end.
fn trimmed(base: &[String]) -> &[String] {
    let last = base.iter().rposition(|segment| !segment.is_empty());
    &base[..last.map_or(0, |last| last + 1)]
}

fn is_same(a: &[String], b: &[String]) -> bool {
    trimmed(a) == trimmed(b)
}

fn template(base: &[String], endpoint: &Endpoint) -> Vec<Segment> {
    let base = match (base, &*endpoint.path) {
        ([], []) => &[String::new()],
        (_, []) => base,
        _ => trimmed(base),
    };
    let own = endpoint.path.iter().map(|slot| match slot {
        Slot::Literal(text) => Segment::Literal(text.clone()),
        Slot::Parameter { name, .. } => Segment::Parameter {
            name: name.clone(),
            shape: Shape::default(),
        },
    });
    let base = base.iter().cloned().map(Segment::Literal);
    base.chain(own).collect()
}

/// Gives a recorded operation the endpoint's own segments.
fn retemplate(operation: &mut Operation, endpoint: &Endpoint, examples: &mut [Example]) {
    let start = operation.path.len() - endpoint.path.len();
    let observed = operation.path.split_off(start);
    let declared = template(&[], endpoint).into_iter().zip(observed);
    operation.path.extend(declared.map(|pair| match pair {
        (Segment::Parameter { name, .. }, Segment::Parameter { shape, .. }) => {
            Segment::Parameter { name, shape }
        }
        (declared, _) => declared,
    }));
    for &id in &operation.examples {
        let call = &mut examples[id as usize].call;
        let suffix = std::mem::take(&mut call.suffix);
        let Some(Value::Array(segments)) = call.input.field_mut(Part::Path.name()) else {
            continue;
        };
        call.suffix = match segments.last_mut() {
            Some(Value::String(last)) => {
                last.push_str(&suffix);
                last.truncate(last.len() - endpoint.suffix.len());
                endpoint.suffix.clone()
            }
            _ => suffix,
        };
        for (segment, value) in operation.path.iter_mut().zip(segments) {
            if let Segment::Parameter { shape, .. } = segment
                && operation.calls > 0
                && !shape
                    .samples
                    .iter()
                    .any(|known| known.text() == value.text())
            {
                shape.add(value);
            }
        }
    }
}

fn absorb(known: &mut Operation, other: Operation) {
    for pair in known.path.iter_mut().zip(other.path) {
        if let (Segment::Parameter { shape, .. }, Segment::Parameter { shape: other, .. }) = pair {
            shape.merge(other);
        }
    }
    known.input.merge(other.input);
    known.result.merge(other.result);
    known.error.merge(other.error);
    for (status, reply) in other.replies {
        known.replies.entry(status).or_default().merge(reply);
    }
    known.media_types.extend(other.media_types);
    known.calls += other.calls;
    known.examples.extend(other.examples);
    known.examples.sort_unstable();
}

/// Lays what the endpoint declares over the operation's shapes.
fn declare(operation: &mut Operation, endpoint: &Arc<Endpoint>, has_other_body: bool, room: usize) {
    let slots = endpoint.path.iter().rev();
    for pair in operation.path.iter_mut().rev().zip(slots) {
        if let (Segment::Parameter { shape, .. }, Slot::Parameter { name, schema, .. }) = pair {
            shapes::overlay(shape, shapes::shape(name, schema, room));
        }
    }
    let parts = endpoint.parts.iter();
    let parts = parts.filter(|(part, ..)| *part != Part::Body || !has_other_body);
    let parts =
        parts.map(|(part, schema, is_required)| (part.name(), schema.clone(), *is_required));
    let fields =
        (parts.clone()).map(|(name, schema, _)| (name.into(), shapes::shape("", &schema, room)));
    let mut input = Shape::default();
    (input.types, input.fields) = (vec!["object"], fields.collect());
    input.declared = Some(Arc::new(Declared::object(parts)));
    shapes::overlay(&mut operation.input, input);
    for (&status, schema) in &endpoint.replies {
        let reply = operation.replies.entry(status).or_default();
        // Nothing is linked to an error.
        let room = if status < 300 { room } else { 0 };
        if let Some((media, schema)) = schema {
            operation.media_types.insert((status, media.clone()));
            shapes::overlay(reply, shapes::shape("", schema, room));
        }
    }
    if let Some((name, schema)) = &endpoint.result {
        shapes::overlay(&mut operation.result, shapes::shape(name, schema, room));
    }
    operation.suffix = endpoint.suffix.clone();
    operation.declared = Some(endpoint.clone());
}
