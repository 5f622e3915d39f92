//! Showing that a user's format has some text, and leaves some to every other.

use std::fmt;

use super::TOO_LARGE;
use crate::automata::{TooLarge, witness};
use crate::tree::Tree;

/// How many generated values are tried as an example, before the automata search for one.
const SAMPLES: u32 = 32;

/// A text that a user's format shares with another. The earlier of the two gets it.
#[derive(Debug)]
pub struct Overlap {
    earlier: &'static str,
    later: &'static str,
    example: String,
}

/// A text that has this format. `None` is a proof that its language is empty.
fn member(tree: &Tree, index: usize) -> Result<Option<String>, String> {
    let mut states = tree.states();
    let mut samples = (0..SAMPLES).map(|n| tree.marker(index, n));
    let sample = samples.find(|text| {
        let mut lineage = tree.lineage(tree.classify(&mut states, text));
        !text.is_empty() && lineage.any(|format| format == index)
    });
    match sample {
        Some(sample) => Ok(Some(sample)),
        None => tree.witness(index).map_err(|TooLarge| TOO_LARGE.into()),
    }
}

/// A text that has the user's format `index`, or else why there can be none.
pub(super) fn example(tree: &Tree, index: usize) -> Result<String, String> {
    if let Some(text) = member(tree, index)? {
        return Ok(text);
    }
    if witness(&tree.bounds(index), &[]) == Ok(None) {
        let (parent, stray) = (tree.nodes[index].definition.parent, tree.marker(index, 0));
        return Err(format!(
            "nothing that it matches, such as {stray:?}, fits its parent {parent}"
        ));
    }
    let mut elders = tree.lineage(index).flat_map(|format| tree.elders(format));
    let overlap = elders.find_map(|elder| overlap(tree, elder, index));
    let overlap = overlap.ok_or(TOO_LARGE)?;
    Err(format!(
        "no text is left for it: {overlap}. Change the pattern, or set parent = {:?}",
        overlap.earlier
    ))
}

/// Checks that the format `index`, added last, has left none empty but the `replaced`.
pub(super) fn others_remain(tree: &Tree, index: usize, replaced: &[usize]) -> Result<(), String> {
    let mut emptied = Vec::new();
    for other in 0..index {
        let is_settled = |format| replaced.contains(&format) || emptied.contains(&format);
        if !tree.lineage(other).any(is_settled) && member(tree, other)?.is_none() {
            emptied.push(other);
        }
    }
    let Some(&first) = emptied.first() else {
        return Ok(());
    };
    let overlap = overlap(tree, index, first).ok_or(TOO_LARGE)?;
    let cause = format!("it leaves no text for {}: {overlap}", overlap.later);
    if emptied.iter().any(|&f| tree.nodes[f].sampler.is_some()) {
        return Err(format!("{cause}. Narrow the pattern"));
    }
    let names = emptied.iter().map(|&f| tree.nodes[f].definition.name);
    let names: Vec<_> = names.collect();
    Err(format!(
        "{cause}. Narrow the pattern, or allow it with replaces = {names:?}"
    ))
}

/// The overlaps of a user's format with the user's earlier siblings, and with the first built-in
/// one. Nearly any code is also a word or a token, so those overlaps are not worth telling.
pub(super) fn overlaps(tree: &Tree, index: usize, replaced: &[usize]) -> Vec<Overlap> {
    let elders = tree.elders(index);
    let elders = elders.filter_map(|elder| overlap(tree, elder, index));
    let parent = tree.nodes[index].parent.iter();
    let row = parent.flat_map(|&parent| &tree.nodes[parent].children);
    let telling = row.filter(|&sibling| {
        let (node, definition) = (&tree.nodes[*sibling], &tree.nodes[*sibling].definition);
        let is_vague = definition.is_wordlike || definition.is_opaque;
        let is_meant = replaced
            .iter()
            .any(|&r| tree.lineage(r).any(|f| f == *sibling));
        node.sampler.is_none() && !is_vague && !is_meant
    });
    let built_in = telling.filter_map(|&sibling| overlap(tree, index, sibling));
    elders.chain(built_in.take(1)).collect()
}

fn overlap(tree: &Tree, earlier: usize, later: usize) -> Option<Overlap> {
    let both = [tree.bounds(earlier), tree.bounds(later)].concat();
    Some(Overlap {
        earlier: tree.nodes[earlier].definition.name,
        later: tree.nodes[later].definition.name,
        example: witness(&both, &[]).ok()??,
    })
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (earlier, later, example) = (self.earlier, self.later, &self.example);
        write!(
            f,
            "{example:?} matches both {earlier} and {later}, and {earlier} comes first"
        )
    }
}
