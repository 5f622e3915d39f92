//! Values that live calls have shown or stored, for links that no recording or schema knows of.

use std::rc::Rc;

use indexmap::IndexMap;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use tapfuzz_infer::{Call, Part, Protocol, noun, reply_value, words};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Limits, Link, Place, Response, Step, Value, is_credential_name};

use crate::Test;
use crate::lab::Lab;
use crate::model::Field;

const PARSED_REPLY: usize = 64 * 1024;
/// How many places of one call are kept.
const PLACES: usize = 48;
const SOURCES: usize = 4096;
const LONGEST_VALUE: usize = 256;
/// How many sources are drawn for the best fit to be chosen among them.
const DRAWN: usize = 64;

/// By operation, by whether the value was sent, and by place.
#[derive(Default)]
pub(crate) struct Sources(IndexMap<(usize, bool, Place), Source>);

struct Source {
    /// Its last call gives the value, or stores it.
    test: Rc<Test>,
    /// A link into the reply, or what was sent.
    value: Value,
    /// The nouns of the place, and of what the call is about.
    nouns: Vec<String>,
    format: Format,
}

fn nouns(name: &str) -> impl Iterator<Item = String> + use<> {
    words(name).into_iter().map(|word| noun(&word))
}

/// The nouns of the last two words of the path, or of the name of the RPC method.
fn subject(call: &Call) -> Vec<String> {
    let segments = call
        .segments()
        .iter()
        .rev()
        .filter_map(|segment| match segment {
            Value::String(text) => Some(&**text),
            _ => None,
        });
    match Protocol::of(call).name() {
        Some(name) => nouns(name).collect(),
        None => segments.take(2).flat_map(nouns).collect(),
    }
}

impl Sources {
    /// Notes what the last call of `test`, which has succeeded, sent and got.
    pub fn add(&mut self, operation: usize, test: &Rc<Test>, reply: &Response) {
        let call = test.last();
        let subject = subject(call);
        let mut room = PLACES.min(SOURCES - self.0.len());
        let mut note = |is_sent: bool, place: &Place, value: &Value| {
            let is_wanted = Part::of(place) == Some(Part::Body)
                && !place.0.iter().any(|step| matches!(step, Step::Index(1..)))
                && !is_credential_name(place.name())
                && !matches!(value, Value::Link(_) | Value::Bool(_));
            let text = value
                .text()
                .filter(|text| (1..=LONGEST_VALUE).contains(&text.len()));
            let Some(text) = text.filter(|_| is_wanted && room > 0) else {
                return;
            };
            room -= 1;
            let link = || Link {
                call: call.id,
                place: place.clone(),
                recorded: value.clone(),
                ..Link::default()
            };
            self.0
                .entry((operation, is_sent, place.clone()))
                .or_insert_with(|| Source {
                    test: test.clone(),
                    value: if is_sent {
                        value.clone()
                    } else {
                        Value::Link(link().into())
                    },
                    nouns: place
                        .keys()
                        .skip(1)
                        .flat_map(nouns)
                        .chain(subject.clone())
                        .collect(),
                    format: Format::of(text),
                });
        };
        if !call.is_safe() && call.method != "DELETE" {
            call.input
                .walk(&mut |place, value| note(true, place, value));
        }
        if reply.body.bytes.len() <= PARSED_REPLY {
            reply_value(reply, &Limits::default())
                .walk(&mut |place, value| note(false, place, value));
        }
    }

    /// A source that is likely to fit a field of this name and format.
    fn pick(&self, call: &Call, name: &str, format: Format, rng: &mut StdRng) -> Option<&Source> {
        let (own, subject): (Vec<_>, _) = (nouns(name).collect(), subject(call));
        let fit = |source: &&Source| {
            let shared = |nouns: &[String]| {
                nouns
                    .iter()
                    .filter(|noun| source.nouns.contains(noun))
                    .count()
            };
            3 * shared(&own) + shared(&subject).min(1) + usize::from(source.format == format)
        };
        let others = self
            .0
            .values()
            .filter(|source| source.test.last().id != call.id);
        let drawn = others.sample(rng, DRAWN.min(self.0.len() / 2 + 1));
        drawn
            .into_iter()
            .filter(|source| fit(source) > 0)
            .max_by_key(fit)
    }
}

/// Makes a field take its value from another call, which is added if need be.
pub(crate) fn link(lab: &mut Lab, test: &Test, field: &Field) -> Option<Test> {
    let call = &test.calls[field.call];
    let (name, format) = (
        lab.model.name(call, &field.place),
        lab.model.format(test, field),
    );
    let source = lab.sources.pick(call, name, format, &mut lab.rng)?;
    let text = source
        .value
        .text()
        .filter(|text| lab.model.may_invent(field, text))?;
    let mut value = field.value.with_text(text);
    if let Value::Link(link) = &source.value {
        value = Value::Link(Box::new(Link {
            recorded: value,
            ..Link::clone(link)
        }));
    }
    let earlier: Test = test.calls[..field.call].iter().collect();
    let mut linked = field.set(test, value)?;
    if earlier
        .calls
        .iter()
        .all(|call| call.id != source.test.last().id)
    {
        linked.calls.splice(
            field.call..field.call,
            earlier.graft(&source.test, lab.model.api),
        );
    }
    linked.within_length(test)
}
