//! Values that the app accepts only once, in a form that any language can make anew.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use tapfuzz_infer::Call;
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Link, Place, Step, Value};

use super::Source;
use crate::Test;

/// The id by which a link names such a value.
const CALL: u32 = u32::MAX - 1;
/// How much of a value's last word stays, so that it can still be read.
const KEPT: usize = 3;

/// A head, [`Unique::LENGTH`] random characters, and a tail.
#[derive(Clone, Debug, PartialEq)]
pub struct Unique {
    pub head: String,
    pub alphabet: Alphabet,
    pub tail: String,
    pub(super) old: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Letters,
    Capitals,
    Digits,
}

impl Unique {
    pub const LENGTH: usize = 6;

    pub(super) fn like(old: &str) -> Unique {
        let (stem, tail) = old.split_at(old.find('@').unwrap_or(old.len()));
        let before = stem.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        let word = &stem[before.len()..];
        let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
        let is_hex = ["hex", "uuid"].iter().any(|name| Format::of(old).is(name));
        let alphabet = if is_hex || (has(u8::is_ascii_digit) && !has(u8::is_ascii_alphabetic)) {
            Alphabet::Digits
        } else if has(u8::is_ascii_uppercase) && !has(u8::is_ascii_lowercase) {
            Alphabet::Capitals
        } else {
            Alphabet::Letters
        };
        let least = if is_hex { 0 } else { word.len().min(KEPT) };
        let kept = word.len().saturating_sub(Unique::LENGTH).max(least);
        Unique {
            head: stem[..before.len() + kept].into(),
            alphabet,
            tail: tail.into(),
            old: old.into(),
        }
    }

    /// `test` with a new value for each of `all`.
    pub(super) fn renew(all: &[Unique], test: &Test, rng: &mut StdRng) -> Test {
        let mut test = test.clone();
        for unique in all {
            let characters: &[u8] = match unique.alphabet {
                Alphabet::Letters => b"abcdefghijklmnopqrstuvwxyz",
                Alphabet::Capitals => b"ABCDEFGHIJKLMNOPQRSTUVWXYZ",
                Alphabet::Digits => b"0123456789",
            };
            let drawn = (0..Unique::LENGTH).filter_map(|_| characters.choose(rng));
            let drawn: String = drawn.map(|&byte| char::from(byte)).collect();
            let new = [&*unique.head, &drawn, &unique.tail].concat();
            for call in &mut test.calls {
                unique.replace(call, |_| Value::String(new.clone()));
            }
        }
        test
    }

    /// Puts a link in place of each of `all`, and gives those links.
    pub(super) fn link(all: &[Unique], call: &mut Call) -> Vec<(Link, Source)> {
        let mut sources = Vec::new();
        for (index, unique) in all.iter().enumerate() {
            let link = Link {
                call: CALL,
                place: Place(vec![Step::Index(index)]),
                recorded: Value::String(unique.old.clone()),
                ..Link::default()
            };
            unique.replace(call, |_| Value::Link(Box::new(link.clone())));
            sources.push((link, Source::Unique(index)));
        }
        sources
    }

    pub(super) fn is_in(&self, test: &Test) -> bool {
        let mut is_in = false;
        for call in &test.calls {
            self.replace(&mut call.clone(), |old| {
                is_in = true;
                old.clone()
            });
        }
        is_in
    }

    fn replace(&self, call: &mut Call, mut new: impl FnMut(&Value) -> Value) {
        call.input.for_each_leaf_mut(&mut |_, leaf| {
            if matches!(leaf, Value::String(text) if *text == self.old) {
                *leaf = new(leaf);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_value_keeps_the_look_of_the_old_one() {
        for (old, head, alphabet, tail) in [
            ("ann@shop.test", "ann", Alphabet::Letters, "@shop.test"),
            ("SKU-ABCDEFGHIJ", "SKU-ABCD", Alphabet::Capitals, ""),
            ("é", "é", Alphabet::Letters, ""),
            (
                "123e4567-e89b-42d3-a456-4266141740ab",
                "123e4567-e89b-42d3-a456-426614",
                Alphabet::Digits,
                "",
            ),
        ] {
            let made = Unique::like(old);
            assert_eq!(
                (&*made.head, made.alphabet, &*made.tail),
                (head, alphabet, tail)
            );
        }
    }
}
