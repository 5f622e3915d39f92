//! Value formats, their order, inference and dictionaries.
//!
//! A format describes the *text* of a value, whatever its type, so `42` and `"42"` are both
//! integers. The formats make a tree with [`Format::TEXT`] at its root.

mod catalog;
mod evidence;
mod format;

pub use evidence::Evidence;
pub use format::Format;
