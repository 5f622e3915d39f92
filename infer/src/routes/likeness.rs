//! Telling which of the words at one place of a path are parameters.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::segments::{is_base, looks_like_value, may_be_version};
use super::{Key, Node, Tally};
use crate::Shape;
use crate::names::{self, is_among};

/// No API has this many routes side by side that are each used once.
const CROWD: usize = 400;
/// This many words that are asked and answered alike are values. At the top of an API, where its
/// routes stand, it takes more.
const MANY: usize = 24;
const MANY_AT_TOP: usize = 100;

const VERSIONS: usize = 2;

/// An operation below a word. Words that share one may be two values of one parameter.
#[derive(PartialEq, Eq, Hash)]
struct Trait<'a> {
    depth: usize,
    key: &'a Key,
    /// The last word of a deeper path, unless the reply alone is telling.
    ending: Option<&'a str>,
    /// The names of the reply's fields.
    fields: BTreeSet<&'a str>,
}

pub(super) fn is_never_value(word: &str) -> bool {
    word.is_empty() || is_among(word, "me self current new search")
}

/// The words of `node` that are values. `above` is the template that leads to it.
pub(super) fn parameters(
    node: &Node,
    above: &[Option<String>],
    labels: &HashSet<String>,
) -> HashSet<String> {
    let words = || node.words.iter().filter(|(word, _)| !is_never_value(word));
    let is_top = match above.last() {
        Some(Some(parent)) => is_base(Some(parent)) || may_be_version(None, parent),
        Some(None) => false,
        None => true,
    };
    // These were taken for versions, of which an API has few.
    let numbers = words().filter(|(word, _)| looks_like_value(word)).count();
    let has_ids = numbers > VERSIONS || node.any.is_some();
    let own_noun = above
        .last()
        .and_then(|parent| parent.as_deref())
        .map(names::noun);
    let in_collection = matches!(above.last(), Some(Some(parent)) if names::is_plural(parent));
    // In `/repos/{owner}/{repo}` each word comes under one value, where a route comes under many.
    let is_second_name = |word: &str| {
        matches!(above.last(), Some(None)) && node.twins > 0 && node.words[word].twins == 0
    };

    let is_known = |word: &String, below: &Node| {
        let mut suffixes = below.ends.keys().map(|key| &key.suffix);
        let is_label =
            labels.contains(word) || suffixes.any(|s| labels.contains(&format!("{word}{s}")));
        // A route that is used under many values stays one, though something is named like it.
        let is_route = below.twins > 0 && below.twins * 2 >= node.twins && names::is_plural(word);
        let is_collection = below.any.is_some() && names::is_plural(word);
        // As in `/users/user1`.
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered = stem != word && !is_top && own_noun.as_deref() == Some(stem);
        node.values.contains(word)
            || is_numbered
            || (has_ids && numbers > 0 && looks_like_value(word))
            || (is_label && !is_top && !is_route)
            || (in_collection && word.matches('-').count() >= 3)
            || (node.words.len() > CROWD && calls(below) <= 2 && !is_collection)
    };
    let known = words().filter(|(word, below)| is_known(word, below));
    let mut values: HashSet<String> = known.map(|(word, _)| word.clone()).collect();

    let mut sharing: HashMap<Trait, HashSet<Option<&str>>> = HashMap::new();
    let children = words().map(|(word, below)| (Some(&**word), below));
    for (word, below) in children.chain(node.any.as_deref().map(|any| (None, any))) {
        each_trait(below, 0, None, &mut |shown| {
            sharing.entry(shown).or_default().insert(word);
        });
    }
    let mut alike = Vec::new();
    for (shown, group) in sharing.iter().filter(|(_, group)| group.len() > 1) {
        // `/api/cats` and `/api/dogs` may well look alike, so elsewhere it takes a known value.
        let has_value = group.iter().any(|w| w.is_none_or(|w| values.contains(w)));
        let is_crowd = || {
            let tallies = group
                .iter()
                .flatten()
                .flat_map(|&w| node.words[w].ends.get(shown.key));
            let queries: HashSet<_> = tallies.map(Tally::query_names).collect();
            queries.len() * 4 <= group.len()
        };
        let many = if is_top { MANY_AT_TOP } else { MANY };
        let is_evident = in_collection
            || (has_value && !is_top)
            || (group.len() >= many && shown.key.method == "GET" && is_crowd());
        let mut singulars = group.iter().flatten().filter(|w| !names::is_plural(w));
        let has_name = singulars.any(|word| is_second_name(word));
        for &word in group.iter().flatten() {
            let is_collection = shown.depth > 0 && names::is_plural(word) && group.len() < MANY;
            if !is_collection && (is_evident || (has_name && is_second_name(word))) {
                alike.push(word.to_owned());
            }
        }
    }
    values.extend(alike);
    values
}

fn calls(node: &Node) -> usize {
    let below = node.words.values().chain(node.any.as_deref()).map(calls);
    below.chain(node.ends.values().map(|t| t.calls)).sum()
}

fn each_trait<'a>(
    node: &'a Node,
    depth: usize,
    word: Option<&'a str>,
    visit: &mut dyn FnMut(Trait<'a>),
) {
    for (key, tally) in &node.ends {
        let Some(reply) = tally.success() else {
            continue;
        };
        let shown = |ending, shape| Trait {
            depth,
            key,
            ending,
            fields: field_names(shape),
        };
        if key.method == "GET" && !field_names(reply).is_empty() && !is_list(reply) {
            visit(shown(None, reply));
        }
        if word.is_some() {
            visit(shown(word, reply.items.as_deref().unwrap_or(reply)));
        }
    }
    for (word, below) in &node.words {
        each_trait(below, depth + 1, Some(word), visit);
    }
    if let Some(any) = &node.any {
        each_trait(any, depth + 1, word, visit);
    }
}

/// What an object wraps, as `{"data": …}` and `{"article": …}` do.
fn payload(shape: &Shape) -> Option<&Shape> {
    let mut fields = shape.fields.iter();
    let wraps = |name: &str| shape.fields.len() == 1 || names::is_wrapper(name);
    fields.find(|(name, _)| wraps(name)).map(|(_, inner)| inner)
}

fn is_list(shape: &Shape) -> bool {
    payload(shape).is_some_and(|inner| inner.types.contains(&"array"))
}

fn field_names(shape: &Shape) -> BTreeSet<&str> {
    let inner = payload(shape).map(|inner| inner.items.as_deref().unwrap_or(inner));
    let shapes = [shape].into_iter().chain(inner);
    shapes.flat_map(|s| s.fields.keys().map(|k| &**k)).collect()
}
