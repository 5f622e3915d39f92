//! Queues of work that share the calls evenly.

use std::collections::{BTreeMap, VecDeque};

/// The queue that has had the fewest calls goes next, so one with dear work holds up no other.
pub(crate) struct Turns<T> {
    waiting: BTreeMap<usize, VecDeque<T>>,
    spent: Vec<u64>,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Turns {
            waiting: BTreeMap::new(),
            spent: Vec::new(),
        }
    }
}

impl<T> Turns<T> {
    pub fn len(&self) -> usize {
        self.waiting.values().map(VecDeque::len).sum()
    }

    pub fn push(&mut self, queue: usize, work: T) {
        self.spent.resize(self.spent.len().max(queue + 1), 0);
        self.waiting.entry(queue).or_default().push_back(work);
    }

    /// Adds work in a queue of its own.
    pub fn open(&mut self, all: impl IntoIterator<Item = T>) {
        let queue = self.spent.len();
        all.into_iter().for_each(|work| self.push(queue, work));
    }

    /// The next work, and the queue to [`Turns::charge`] for it.
    pub fn pop(&mut self) -> Option<(usize, T)> {
        let (&queue, waiting) = (self.waiting.iter_mut()).min_by_key(|(id, _)| self.spent[**id])?;
        let work = waiting.pop_front()?;
        if waiting.is_empty() {
            self.waiting.remove(&queue);
        }
        Some((queue, work))
    }

    pub fn charge(&mut self, queue: usize, calls: u64) {
        self.spent[queue] += calls;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cheap_work_gets_more_turns() {
        let (mut turns, mut order) = (Turns::default(), Vec::new());
        turns.open([10, 11]);
        turns.open([3, 4, 5, 6]);
        while let Some((queue, calls)) = turns.pop() {
            turns.charge(queue, calls);
            order.push(calls);
        }
        assert_eq!(order, [10, 3, 4, 5, 11, 6]);
    }
}
