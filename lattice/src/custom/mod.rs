//! Formats that a user adds.

mod proof;
#[cfg(test)]
mod tests;

use std::fmt;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regex_automata::nfa::thompson::{self, NFA};
use serde::Deserialize;

use crate::catalog;
use crate::outline::near_misses;
use crate::pattern::{self, Keep};
use crate::tree::{ROOT, Set, TREE, Tree};
pub use proof::Overlap;

const LONGEST_PATTERN: usize = 1000;
/// The most memory that one pattern's automaton may take.
const AUTOMATON_BYTES: usize = 64 * 1024;
/// How often `*` and `+` repeat in a generated value, beyond their least.
const REPEATS: u32 = 8;
const TOO_LARGE: &str = "the pattern is too large to check; use fewer or smaller counted repeats";

/// A format as the user writes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Custom {
    pub name: String,
    /// A regular expression for the whole value.
    pub pattern: String,
    /// `text`, if there is none.
    pub parent: Option<String>,
    #[serde(default)]
    pub near_misses: Vec<String>,
    /// Built-in formats that it may leave without any text, and with them those below.
    #[serde(default)]
    pub replaces: Vec<String>,
}

/// Why a format was refused.
#[derive(Debug)]
pub struct DefinitionError {
    format: String,
    cause: String,
}

/// Makes values from a user's pattern.
pub(crate) struct Sampler {
    pattern: rand_regex::Regex,
    /// A text that is known to have the format.
    pub example: String,
}

impl Sampler {
    pub fn value(&self, n: u32, attempt: u32) -> String {
        StdRng::seed_from_u64(u64::from(attempt) << 32 | u64::from(n)).sample(&self.pattern)
    }
}

/// Adds the user's formats for the rest of the process, and tells where they overlap others.
///
/// # Panics
///
/// If there are some, and any format has been used before.
pub fn define(formats: &[Custom]) -> Result<Vec<Overlap>, DefinitionError> {
    if formats.is_empty() {
        return Ok(Vec::new());
    }
    let (tree, overlaps) = grow(formats)?;
    assert!(
        TREE.set(tree).is_ok(),
        "formats are defined before any is used"
    );
    Ok(overlaps)
}

fn grow(formats: &[Custom]) -> Result<(Tree, Vec<Overlap>), DefinitionError> {
    let mut tree = Tree::built_in();
    let (mut replaced, mut overlaps) = (Vec::new(), Vec::new());
    for custom in formats {
        let index = add(&mut tree, custom, &mut replaced).map_err(|cause| DefinitionError {
            format: custom.name.clone(),
            cause,
        })?;
        overlaps.extend(proof::overlaps(&tree, index, &replaced));
    }
    Ok((tree, overlaps))
}

/// Adds a format, and the built-in ones that it replaces to `replaced`.
fn add(tree: &mut Tree, custom: &Custom, replaced: &mut Vec<usize>) -> Result<usize, String> {
    let parent = custom.parent.as_deref().unwrap_or("text");
    check_place(tree, &custom.name, parent)?;
    for name in &custom.replaces {
        let built_in = catalog::all().position(|format| format.name == name);
        let index = built_in.filter(|&index| index != ROOT);
        replaced.push(
            index.ok_or_else(|| format!("{name:?} is no built-in format that can be replaced"))?,
        );
    }
    let (pattern, sampler) = compile(&custom.pattern)?;
    let definition = catalog::format(keep(&custom.name), keep(parent), keep(&pattern), |_| {
        String::new()
    });
    let index = tree.nodes.len();
    tree.push(definition, Some(sampler));

    let valid = proof::example(tree, index)?;
    proof::others_remain(tree, index, replaced)?;
    let words = custom.near_misses.iter().cloned();
    let words = words.chain(near_misses(&valid));
    let node = &mut tree.nodes[index];
    node.definition.near_misses = words.map(|word| keep(&word)).collect::<Vec<_>>().leak();
    if let Some(sampler) = &mut node.sampler {
        sampler.example = valid;
    }
    Ok(index)
}

fn check_place(tree: &Tree, name: &str, parent: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if name.is_empty() || !name.chars().all(is_plain) {
        Err("a name is made of letters, digits, - and _".into())
    } else if tree.find(name).is_some() {
        Err("there is already a format with this name; choose another".into())
    } else if tree.find(parent).is_none() {
        Err(format!(
            "its parent {parent:?} is neither built in nor defined above it"
        ))
    } else if tree.nodes.len() == Set::BITS as usize {
        let room = tree.nodes.len() - catalog::all().count();
        Err(format!("at most {room} formats can be added"))
    } else {
        Ok(())
    }
}

fn compile(source: &str) -> Result<(String, Sampler), String> {
    if source.len() > LONGEST_PATTERN {
        return Err(format!(
            "the pattern is longer than {LONGEST_PATTERN} bytes"
        ));
    }
    let hir = pattern::parse(source)?;
    let limited = thompson::Config::new().nfa_size_limit(Some(AUTOMATON_BYTES));
    NFA::compiler()
        .configure(limited)
        .build_from_hir(&hir)
        .map_err(|_| TOO_LARGE)?;
    if matches!(hir.properties().maximum_len(), Some(0)) || hir.properties().minimum_len().is_none()
    {
        return Err("the pattern matches no text".into());
    }
    let plain = rand_regex::Regex::compile(&pattern::print(&hir, Keep::Plain), REPEATS);
    let pattern = plain.map_err(|error| error.to_string())?;
    if pattern.capacity() > AUTOMATON_BYTES {
        return Err(TOO_LARGE.into());
    }
    Ok((
        pattern::print(&hir, Keep::All),
        Sampler {
            pattern,
            example: String::new(),
        },
    ))
}

/// Formats last as long as the process.
fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}

impl fmt::Display for DefinitionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "format {:?}: {}", self.format, self.cause)
    }
}

impl std::error::Error for DefinitionError {}
