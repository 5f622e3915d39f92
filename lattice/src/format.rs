//! A handle on one format.

use std::fmt;

use rand::{Rng, RngExt};

use crate::catalog::Definition;
use crate::tree::{ROOT, Set, scan, tree};

/// How many values of a user's pattern are tried for one that its parent accepts too.
const ATTEMPTS: u32 = 64;

/// A kind of text, such as a date or an e-mail address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(pub(crate) usize);

impl Format {
    /// The root, which accepts any text.
    pub const TEXT: Format = Format(ROOT);

    /// Every format, each after its parent.
    pub fn all() -> impl Iterator<Item = Format> {
        (0..tree().nodes.len()).map(Format)
    }

    /// The format with this name.
    pub fn named(name: &str) -> Option<Format> {
        tree().find(name).map(Format)
    }

    /// The narrowest format of one text.
    pub fn of(text: &str) -> Format {
        let matched = tree().matching(scan(text), text, Set::MAX);
        Format(tree().narrowest(matched, tree().signs(text, matched)))
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn parent(self) -> Option<Format> {
        tree().nodes[self.0].parent.map(Format)
    }

    /// The formats just below this one, in the order in which they claim a text.
    pub fn children(self) -> impl Iterator<Item = Format> {
        tree().nodes[self.0].children.iter().copied().map(Format)
    }

    /// This format, then each of its ancestors up to the root.
    pub fn lineage(self) -> impl Iterator<Item = Format> {
        tree().lineage(self.0).map(Format)
    }

    /// Whether this is the format called `name`, or lies below it.
    pub fn is(self, name: &str) -> bool {
        self.lineage().any(|format| format.name() == name)
    }

    /// Whether ordinary words and names have this format, so that it is no sign of data. True of
    /// [`Format::TEXT`].
    pub fn is_wordlike(self) -> bool {
        self.definition().is_wordlike
    }

    /// Whether this is a run of arbitrary letters and digits, whose length and prefix each API
    /// chooses for itself. A value made from a sample is then more apt than the format's marker.
    pub fn is_opaque(self) -> bool {
        self.definition().is_opaque
    }

    /// Whether a value may lead to a machine or a person: links, hosts, mailboxes and phones.
    pub fn is_address(self) -> bool {
        self.definition().is_address
    }

    /// Whether the user defined this format.
    pub fn is_custom(self) -> bool {
        tree().nodes[self.0].sampler.is_some()
    }

    /// A valid value, picked by `n`. Different small numbers give different values wherever the
    /// format has room, so a counter yields markers that can be recognised later.
    ///
    /// Hosts and addresses come from the names and ranges reserved for documentation.
    pub fn marker(self, n: u32) -> String {
        let Some(sampler) = &tree().nodes[self.0].sampler else {
            return (self.definition().marker)(n);
        };
        let mut values = (0..ATTEMPTS).map(|attempt| sampler.value(n, attempt));
        let valid = values.find(|value| !value.is_empty() && Format::of(value).is(self.name()));
        valid.unwrap_or_else(|| sampler.example.clone())
    }

    /// A random valid value.
    pub fn generate(self, rng: &mut impl Rng) -> String {
        self.marker(rng.random::<u32>() >> rng.random_range(2..28))
    }

    pub(crate) fn definition(self) -> &'static Definition {
        &tree().nodes[self.0].definition
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
