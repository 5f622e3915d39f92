//! Values that live replies have shown, for links that no recording or schema knows of.

use std::rc::Rc;

use indexmap::IndexMap;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use tapfuzz_infer::{noun, reply_value, words};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Limits, Link, Place, Response, Step, Value, is_credential_name};

use crate::Test;

const PARSED_REPLY: usize = 64 * 1024;
/// How many places of one reply are kept.
const PLACES: usize = 48;
const SOURCES: usize = 4096;
const LONGEST_VALUE: usize = 256;
/// How many sources are drawn for the best fit to be chosen among them.
const DRAWN: usize = 48;

/// By operation and place.
#[derive(Default)]
pub(crate) struct Sources(IndexMap<(usize, Place), Source>);

pub(crate) struct Source {
    /// Its last call gives the value.
    pub test: Rc<Test>,
    pub link: Link,
    /// The nouns of the place and of the path that gave it.
    nouns: Vec<String>,
    format: Format,
}

pub(crate) fn nouns(name: &str) -> impl Iterator<Item = String> + use<> {
    words(name).into_iter().map(|word| noun(&word))
}

impl Sources {
    pub fn add(&mut self, operation: usize, test: &Rc<Test>, reply: &Response) {
        if reply.body.bytes.len() > PARSED_REPLY {
            return;
        }
        let subject = test
            .last()
            .segments()
            .iter()
            .rev()
            .find_map(|segment| match segment {
                Value::String(text) => Some(&**text),
                _ => None,
            });
        let mut room = PLACES.min(SOURCES - self.0.len());
        reply_value(reply, &Limits::default()).walk(&mut |place, value| {
            let is_wanted = place.keys().next() == Some("body")
                && !place.0.iter().any(|step| matches!(step, Step::Index(1..)))
                && !is_credential_name(place.name());
            let text = value
                .text()
                .filter(|text| (1..=LONGEST_VALUE).contains(&text.len()));
            if let Some(text) = text.filter(|_| is_wanted && room > 0) {
                room -= 1;
                self.0
                    .entry((operation, place.clone()))
                    .or_insert_with(|| Source {
                        test: test.clone(),
                        link: Link {
                            call: test.last().id,
                            place: place.clone(),
                            recorded: value.clone(),
                            ..Link::default()
                        },
                        nouns: place
                            .keys()
                            .skip(1)
                            .chain(subject)
                            .flat_map(nouns)
                            .collect(),
                        format: Format::of(text),
                    });
            }
        });
    }

    /// A source that is likely to fit a field of this name and format.
    pub fn pick(&self, name: &str, format: Format, rng: &mut StdRng) -> Option<&Source> {
        let wanted: Vec<_> = nouns(name).collect();
        let fit = |source: &&Source| {
            let shared = wanted.iter().filter(|noun| source.nouns.contains(noun));
            2 * shared.count() + usize::from(source.format == format)
        };
        let drawn = self.0.values().sample(rng, DRAWN);
        drawn
            .into_iter()
            .filter(|source| fit(source) > 0)
            .max_by_key(fit)
    }
}
