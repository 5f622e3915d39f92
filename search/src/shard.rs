//! The share of one run in a search that several make side by side.

use std::str::FromStr;

use anyhow::{Context, Error};

use crate::Test;
use crate::lab::Lab;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// Counted from 0.
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard, Error> {
        let numbers = text.split_once('/');
        let numbers = numbers.and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Shard { index, count });
        let shard = shard.filter(|shard| shard.index < shard.count);
        shard.context("a shard has to read I/N with I from 0 to N-1, as in 0/4")
    }
}

impl Lab<'_> {
    /// Operations are dealt out in turn. With too few of them, several shards have one.
    pub fn owns(&self, operation: usize) -> bool {
        let Shard { index, count } = self.model.options.shard;
        let count = count.min(self.model.api.operations.len());
        operation % count == index % count
    }

    /// Whether a test is about one of our operations, or reads what one of them has written. Any
    /// shard may need an operation to prepare for its own, so all work on one until it succeeds.
    pub fn is_in_shard(&self, test: &Test) -> bool {
        let operation = |call| self.model.api.operation_of(call);
        let is_ours = |call| self.owns(operation(call));
        match &test.calls[..] {
            [.., write, read] if !write.is_safe() && read.is_safe() && is_ours(write) => true,
            _ if self.is_seeding => true,
            [.., last] => is_ours(last) || !self.tally.operations[operation(last)].is_seeded,
            [] => true,
        }
    }
}
