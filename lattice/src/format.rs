//! A handle on one format of the catalog.

use std::fmt;
use std::sync::LazyLock;

use regex::RegexSet;

use crate::catalog::{CATALOG, Definition};

/// A kind of text, such as a date or an e-mail address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(usize);

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(CATALOG.iter().map(|f| format!("^(?:{})$", f.pattern)))
        .expect("the catalog's patterns are valid")
});

impl Format {
    /// The root, which accepts any text.
    pub const TEXT: Format = Format(0);

    /// Every format, each after its parent and its earlier siblings.
    pub fn all() -> impl Iterator<Item = Format> {
        (0..CATALOG.len()).map(Format)
    }

    /// The format with this name.
    pub fn named(name: &str) -> Option<Format> {
        Format::all().find(|format| format.name() == name)
    }

    /// The narrowest format of one text.
    pub fn of(text: &str) -> Format {
        Format::narrowest(matching(text))
    }

    /// Descends from the root, at each level to the first child that is in `set`.
    pub(crate) fn narrowest(set: u128) -> Format {
        Format::all().fold(Format::TEXT, |best, next| {
            if set & next.bit() != 0 && next.parent() == Some(best) {
                next
            } else {
                best
            }
        })
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn parent(self) -> Option<Format> {
        static PARENTS: LazyLock<Vec<Option<Format>>> =
            LazyLock::new(|| CATALOG.iter().map(|f| Format::named(f.parent)).collect());
        PARENTS[self.0]
    }

    /// This format, then each of its ancestors up to the root.
    pub fn lineage(self) -> impl Iterator<Item = Format> {
        std::iter::successors(Some(self), |format| format.parent())
    }

    /// Whether this is the format called `name`, or lies below it.
    pub fn is(self, name: &str) -> bool {
        self.lineage().any(|format| format.name() == name)
    }

    /// A valid value, picked by `n`. Different small numbers give different values wherever the
    /// format has room, so a counter yields markers that can be recognised later.
    ///
    /// Hosts and addresses come from the names and ranges reserved for documentation.
    pub fn marker(self, n: u32) -> String {
        (self.definition().marker)(n)
    }

    /// Edge cases and near misses of this format, then those of its ancestors.
    pub fn dictionary(self) -> impl Iterator<Item = &'static str> {
        self.lineage()
            .flat_map(|format| format.definition().dictionary)
            .copied()
    }

    fn bit(self) -> u128 {
        1 << self.0
    }

    fn definition(self) -> &'static Definition {
        &CATALOG[self.0]
    }
}

/// The set of formats whose pattern matches `text`, one bit for each.
pub(crate) fn matching(text: &str) -> u128 {
    let matches = PATTERNS.matches(text);
    matches.iter().fold(0, |set, i| set | Format(i).bit())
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
