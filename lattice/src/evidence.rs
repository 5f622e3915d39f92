//! Inference of one format from many samples.

use crate::format::{Format, matching};

/// What the samples of one parameter have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// The formats that matched every sample so far.
    common: Option<u128>,
}

impl Evidence {
    /// Takes one more sample into account. Empty text says nothing about a format.
    pub fn add(&mut self, text: &str) {
        if !text.is_empty() {
            self.common = Some(self.common.unwrap_or(u128::MAX) & matching(text));
        }
    }

    /// The narrowest format that accepts every sample.
    pub fn format(self) -> Format {
        self.common.map_or(Format::TEXT, Format::narrowest)
    }
}
