//! How well formats are inferred, and how many calls they save.

pub mod accuracy;
pub mod calls;
mod examples;
mod keywords;
