//! Value formats, their order, inference and dictionaries.
//!
//! A format describes the *text* of a value, whatever its type, so `42` and `"42"` are both
//! integers. The formats make a tree with [`Format::TEXT`] at its root. [`Evidence`] gathers what
//! the samples of one parameter share, and makes that parameter's values.

mod automata;
mod catalog;
mod custom;
mod dictionary;
mod evidence;
mod format;
mod keywords;
mod outline;
mod pattern;
mod tree;

pub use custom::{Custom, DefinitionError, Overlap, define};
pub use evidence::Evidence;
pub use format::Format;
