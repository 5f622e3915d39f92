//! Choosing the near misses worth a call.

use crate::Format;

/// How many siblings lend their likeliest near miss. The nearest in the catalog are the most alike.
const SIBLINGS: usize = 4;

impl Format {
    /// Edge cases and near misses, best first and without repeats: those of this format, of its
    /// ancestors, and the likeliest of its nearest siblings.
    pub fn dictionary(self) -> impl Iterator<Item = &'static str> {
        let own = self.lineage().flat_map(|format| self.borrow(format));
        let lent = self.neighbours().into_iter();
        let lent = lent.filter_map(|sibling| self.borrow(sibling).next());
        distinct(own.chain(lent)).into_iter()
    }

    /// The near misses of `lender` that can stand in for a value of this format. Where an address
    /// is expected, any word or number could be resolved as a host.
    pub(crate) fn borrow(self, lender: Format) -> impl Iterator<Item = &'static str> {
        let is_safe = !self.is_address() || lender.is_address() || lender.is_custom();
        let words = lender.definition().near_misses.iter().copied();
        words.filter(move |word| is_safe || !word.contains(char::is_alphanumeric))
    }

    /// The nearest siblings. The root has none, and takes its first children.
    fn neighbours(self) -> Vec<Format> {
        let row: Vec<_> = self.parent().unwrap_or(self).children().collect();
        let place = row.iter().position(|&format| format == self).unwrap_or(0);
        let mut others: Vec<_> = row
            .into_iter()
            .enumerate()
            .filter(|o| o.1 != self)
            .collect();
        others.sort_by_key(|(other, _)| other.abs_diff(place));
        others
            .into_iter()
            .take(SIBLINGS)
            .map(|(_, format)| format)
            .collect()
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
