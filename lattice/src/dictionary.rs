//! Choosing the near misses worth a call.

use crate::Format;

/// A dictionary opens with this many of the format's own words, and this many of each ancestor's.
const OWN_FIRST: usize = 5;
const INHERITED_FIRST: usize = 2;
/// How many siblings lend their likeliest near miss. The nearest in the catalog are the most alike.
const SIBLINGS: usize = 4;
/// A word with one of these in it is no name or number of anything real.
const RESERVED: [&str; 4] = [".test", ".invalid", "192.0.2.", "2001:db8"];

impl Format {
    /// Edge cases and near misses, best first and without repeats: those of this format, of its
    /// ancestors, and the likeliest of its nearest siblings.
    pub fn dictionary(self) -> impl Iterator<Item = &'static str> {
        let likeliest = self.borrow(self).take(OWN_FIRST);
        let likeliest = likeliest.chain(self.borrow_in_turn(self.lineage(), INHERITED_FIRST));
        let rest = self.lineage().flat_map(|format| self.borrow(format));
        let lent = self.borrow_in_turn(self.siblings().into_iter().take(SIBLINGS), 1);
        distinct(likeliest.chain(rest).chain(lent)).into_iter()
    }

    /// Up to `most` near misses of each lender, the likeliest of each first and without repeats.
    pub(crate) fn borrow_in_turn(
        self,
        lenders: impl IntoIterator<Item = Format>,
        most: usize,
    ) -> impl Iterator<Item = &'static str> {
        let ranked = |lender| self.borrow(lender).take(most).enumerate();
        let mut words: Vec<_> = lenders.into_iter().flat_map(ranked).collect();
        words.sort_by_key(|(rank, _)| *rank);
        distinct(words.into_iter().map(|(_, word)| word)).into_iter()
    }

    /// The near misses of `lender` that can stand in for a value of this format. Where an address
    /// is expected, any word or number could be resolved as a host.
    fn borrow(self, lender: Format) -> impl Iterator<Item = &'static str> {
        let is_shared = |above: Format| self.lineage().any(|format| format == above);
        let is_kin = lender.lineage().any(|f| f.is_address() && is_shared(f));
        let is_safe = !self.is_address() || is_kin;
        let words = lender.definition().near_misses.iter().copied();
        words.filter(move |word| {
            is_safe
                || !word.contains(|c: char| c.is_alphanumeric() || c == '_')
                || RESERVED.iter().any(|part| word.contains(part))
        })
    }

    /// The nearest first. The root has none, and takes its children.
    pub(crate) fn siblings(self) -> Vec<Format> {
        let row: Vec<_> = self.parent().unwrap_or(self).children().collect();
        let place = row.iter().position(|&format| format == self).unwrap_or(0);
        let others = row.into_iter().enumerate().filter(|o| o.1 != self);
        let mut others: Vec<_> = others.collect();
        others.sort_by_key(|(other, _)| other.abs_diff(place));
        others.into_iter().map(|(_, format)| format).collect()
    }
}

pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
