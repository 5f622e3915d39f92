//! What the calls of one operation have in common, in a form that can be merged.

use std::collections::BTreeMap;

use tapfuzz_traffic::Value;

use super::segments::parameter_names;
use crate::sample::Kept;
use crate::{Call, Operation, Part, Protocol, Segment, Shape};

/// How many calls of one operation with one outcome are kept.
const EXAMPLES: usize = 4;
const MEDIA_TYPES: usize = 32;

/// What tells apart the operations of one path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub method: String,
    pub suffix: String,
    pub protocol: Protocol,
}

/// The status, if there was a reply, and whether its body reported a failure.
pub(crate) type Outcome = (Option<u16>, bool);

#[derive(Default)]
pub(crate) struct Tally {
    /// The place of its first call in the recording.
    pub first: (usize, usize),
    pub calls: usize,
    /// The values of each segment that is a parameter.
    pub segments: Vec<Shape>,
    input: Shape,
    pub replies: BTreeMap<Outcome, Replies>,
}

#[derive(Default)]
pub(crate) struct Replies {
    pub body: Shape,
    media_types: Vec<String>,
    calls: usize,
    pub examples: Vec<Kept>,
}

impl Replies {
    pub fn add_media_type(&mut self, content_type: &str) {
        let media = content_type.split(';').next().unwrap_or_default().trim();
        let is_known = self
            .media_types
            .iter()
            .any(|known| known.eq_ignore_ascii_case(media));
        if !is_known && self.media_types.len() < MEDIA_TYPES && media.contains('/') {
            self.media_types.push(media.to_ascii_lowercase());
        }
    }

    /// Whether the latest call is one to keep.
    pub fn wants_example(&self) -> bool {
        self.calls <= EXAMPLES
    }
}

impl Tally {
    pub fn new(first: (usize, usize), segments: usize) -> Tally {
        Tally {
            first,
            segments: vec![Shape::default(); segments],
            ..Tally::default()
        }
    }

    /// Counts a call. Its reply is for the caller to add.
    pub fn add(&mut self, call: &Call, protocol: &Protocol, outcome: Outcome) -> &mut Replies {
        self.calls += 1;
        let params = call.part(Part::Body).and_then(|body| body.field("params"));
        if let (Protocol::JsonRpc { .. }, Some(Value::Array(_))) = (protocol, params) {
            let params = self.input.field(Part::Body.name()).field("params");
            params.positions.get_or_insert_default();
        }
        let parts = call.input.fields().iter();
        self.input
            .add_object(parts.filter(|(name, _)| name != Part::Path.name()));
        let replies = self.replies.entry(outcome).or_default();
        replies.calls += 1;
        replies
    }

    pub fn merge(&mut self, other: Tally) {
        self.first = self.first.min(other.first);
        self.calls += other.calls;
        for (own, other) in self.segments.iter_mut().zip(other.segments) {
            own.merge(other);
        }
        self.input.merge(other.input);
        for (outcome, other) in other.replies {
            let own = self.replies.entry(outcome).or_default();
            own.body.merge(other.body);
            other
                .media_types
                .iter()
                .for_each(|media| own.add_media_type(media));
            own.calls += other.calls;
            own.examples.extend(other.examples);
            own.examples.sort_by_key(|kept| kept[0].position);
            own.examples.truncate(EXAMPLES);
        }
    }

    pub fn query_names(&self) -> Vec<&String> {
        let query = self.input.fields.get(Part::Query.name());
        query.iter().flat_map(|q| q.fields.keys()).collect()
    }

    /// The shape of the first kind of successful reply.
    pub fn success(&self) -> Option<&Shape> {
        let mut successes = self.replies.range((Some(200), false)..(Some(300), false));
        successes.next().map(|(_, replies)| &replies.body)
    }

    /// `template` has the literal segments, and none for a parameter.
    pub fn into_operation(self, mut key: Key, template: &[Option<&str>]) -> Operation {
        let mut names = parameter_names(template).into_iter();
        let segments = template.iter().zip(self.segments);
        let mut path: Vec<_> = segments
            .map(|(text, shape)| match text {
                Some(text) => Segment::Literal((*text).to_owned()),
                None => Segment::Parameter {
                    name: names.next().unwrap_or_default(),
                    shape,
                },
            })
            .collect();
        if let Some(Segment::Literal(last)) = path.last_mut() {
            last.push_str(&std::mem::take(&mut key.suffix));
        }
        let mut operation = Operation {
            method: key.method,
            path,
            suffix: key.suffix,
            protocol: key.protocol,
            input: self.input,
            calls: self.calls,
            ..Operation::default()
        };
        for (
            (status, failed),
            Replies {
                body, media_types, ..
            },
        ) in self.replies
        {
            let Some(status) = status else { continue };
            operation
                .media_types
                .extend(media_types.into_iter().map(|media| (status, media)));
            if let Some((result, error)) = operation.protocol.outcome_fields() {
                let (shape, name) = match failed || status >= 400 {
                    true => (&mut operation.error, error),
                    false => (&mut operation.result, result),
                };
                shape.merge(body.fields.get(name).cloned().unwrap_or_default());
            }
            operation.replies.entry(status).or_default().merge(body);
        }
        operation
    }
}
