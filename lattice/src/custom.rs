//! Formats that a user adds.

use std::fmt;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regex_automata::nfa::thompson::{self, NFA};
use serde::Deserialize;

use crate::automata::{TooLarge, witness};
use crate::catalog;
use crate::outline::near_misses;
use crate::pattern::{self, Keep};
use crate::tree::{Set, TREE, Tree};

const LONGEST_PATTERN: usize = 1000;
/// The most memory that one pattern's automaton may take.
const AUTOMATON_BYTES: usize = 64 * 1024;
/// How often `*` and `+` repeat in a generated value, beyond their least.
const REPEATS: u32 = 8;
/// How many generated values are tried as an example, before the automata search for one.
const SAMPLES: u32 = 32;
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
}

/// Why a format was refused.
#[derive(Debug)]
pub struct DefinitionError {
    format: String,
    cause: String,
}

/// A text that a user's format shares with a sibling. The earlier of the two gets it.
#[derive(Debug)]
pub struct Overlap {
    earlier: &'static str,
    later: &'static str,
    example: String,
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
    let mut tree = Tree::built_in();
    let mut overlaps = Vec::new();
    for custom in formats {
        overlaps.extend(add(&mut tree, custom).map_err(|cause| DefinitionError {
            format: custom.name.clone(),
            cause,
        })?);
    }
    assert!(
        TREE.set(tree).is_ok(),
        "formats are defined before any is used"
    );
    Ok(overlaps)
}

fn add(tree: &mut Tree, custom: &Custom) -> Result<Vec<Overlap>, String> {
    let parent = custom.parent.as_deref().unwrap_or("text");
    check_place(tree, &custom.name, parent)?;
    let (pattern, sampler) = compile(&custom.pattern)?;
    let definition = catalog::format(keep(&custom.name), keep(parent), keep(&pattern), |_| {
        String::new()
    });
    let index = tree.nodes.len();
    tree.push(definition, Some(sampler));

    let valid = example(tree, index)?;
    for other in 0..index {
        example(tree, other)?;
    }
    let words = custom
        .near_misses
        .iter()
        .cloned()
        .chain(near_misses(&valid));
    let node = &mut tree.nodes[index];
    node.definition.near_misses = words.map(|word| keep(&word)).collect::<Vec<_>>().leak();
    if let Some(sampler) = &mut node.sampler {
        sampler.example = valid;
    }
    Ok(overlaps(tree, index))
}

fn check_place(tree: &Tree, name: &str, parent: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if name.is_empty() || !name.chars().all(is_plain) {
        Err("a name is made of letters, digits, - and _".into())
    } else if tree.find(name).is_some() {
        Err("there is already a format with this name".into())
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

/// A text that has this format, or else why there can be none.
fn example(tree: &Tree, index: usize) -> Result<String, String> {
    let mut states = tree.states();
    let mut samples = (0..SAMPLES).map(|n| tree.marker(index, n));
    let sample = samples.find(|text| {
        !text.is_empty()
            && tree
                .lineage(tree.classify(&mut states, text))
                .any(|f| f == index)
    });
    if let Some(sample) = sample {
        return Ok(sample);
    }
    let too_large = |TooLarge| TOO_LARGE.to_owned();
    if let Some(text) = tree.witness(index).map_err(too_large)? {
        return Ok(text);
    }
    let definition = &tree.nodes[index].definition;
    if witness(&tree.bounds(index), &[])
        .map_err(too_large)?
        .is_none()
    {
        let (parent, stray) = (definition.parent, tree.marker(index, 0));
        return Err(format!(
            "nothing that it matches, such as {stray:?}, fits its parent {parent}"
        ));
    }
    let elders = tree.lineage(index).flat_map(|format| tree.elders(format));
    let mut elders: Vec<_> = elders.collect();
    // The format that was added last is the likeliest cause.
    elders.sort_by_key(|&elder| {
        std::cmp::Reverse((tree.nodes[elder].sampler.is_some()).then_some(elder))
    });
    let overlap = elders
        .into_iter()
        .find_map(|elder| overlap(tree, elder, index));
    let overlap = overlap.ok_or(TOO_LARGE)?;
    Err(format!(
        "no text is left for {}: {overlap}. Narrow the pattern, or make one the parent of the other",
        definition.name
    ))
}

fn overlap(tree: &Tree, earlier: usize, later: usize) -> Option<Overlap> {
    let mut both = tree.bounds(later);
    both.push(tree.pattern(earlier));
    Some(Overlap {
        earlier: tree.nodes[earlier].definition.name,
        later: tree.nodes[later].definition.name,
        example: witness(&both, &[]).ok()??,
    })
}

/// Nearly any code is also a word or a token, so those overlaps are not worth telling.
fn overlaps(tree: &Tree, index: usize) -> Vec<Overlap> {
    let elders = tree
        .elders(index)
        .filter_map(|elder| overlap(tree, elder, index));
    let row = tree.nodes[index]
        .parent
        .iter()
        .flat_map(|&parent| &tree.nodes[parent].children);
    let telling = row.filter(|&&sibling| {
        let (node, definition) = (&tree.nodes[sibling], &tree.nodes[sibling].definition);
        node.sampler.is_none() && !definition.is_wordlike && !definition.is_opaque
    });
    let first = telling
        .filter_map(|&sibling| overlap(tree, index, sibling))
        .take(1);
    elders.chain(first).collect()
}

/// Formats last as long as the process.
fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Overlap {
            earlier,
            later,
            example,
        } = self;
        write!(
            f,
            "{example:?} matches both {earlier} and {later}, and {earlier} comes first"
        )
    }
}

impl fmt::Display for DefinitionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "format {:?}: {}", self.format, self.cause)
    }
}

impl std::error::Error for DefinitionError {}
