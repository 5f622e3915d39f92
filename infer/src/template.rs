//! Telling the parameters of a path from its literal segments.

use std::collections::{BTreeMap, HashMap, HashSet};

use tapfuzz_lattice::Format;

use crate::names;

/// What the choice of a template needs to know of one recorded call.
pub(crate) struct Visit {
    pub segments: Vec<String>,
    /// Equal for successful calls with the same method, query names and reply fields.
    pub likeness: Option<u64>,
}

/// For each visit, which of its segments are parameters. `labels` are the texts that replies gave
/// as the names of things.
pub(crate) fn parameters(visits: &[Visit], labels: &HashSet<String>) -> Vec<Vec<bool>> {
    let mut marks: Vec<_> = visits
        .iter()
        .map(|v| vec![false; v.segments.len()])
        .collect();
    // Each group shares a template up to its depth.
    let mut groups = vec![((0..visits.len()).collect::<Vec<_>>(), 0, None::<&str>)];
    while let Some((group, depth, parent)) = groups.pop() {
        let mut children: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for index in group {
            if let Some(text) = visits[index].segments.get(depth) {
                children.entry(text).or_default().push(index);
            }
        }
        let mut values: HashSet<&str> = children.keys().copied().collect();
        values.retain(|text| looks_like_value(text) || (depth > 0 && labels.contains(*text)));
        if parent.is_some_and(names::is_plural) || (depth > 0 && !values.is_empty()) {
            values.extend(interchangeable(&children, visits, depth, &values, parent));
        }
        let mut merged = Vec::new();
        for (text, members) in children {
            if values.contains(text) {
                merged.extend(members);
            } else {
                groups.push((members, depth + 1, Some(text)));
            }
        }
        if !merged.is_empty() {
            merged.iter().for_each(|&index| marks[index][depth] = true);
            groups.push((merged, depth + 1, None));
        }
    }
    marks
}

/// The words that end a path and are answered just as a sibling is. Outside a collection, the
/// sibling has to be a known value, since `/api/cats` and `/api/dogs` may well look alike.
fn interchangeable<'a>(
    children: &BTreeMap<&'a str, Vec<usize>>,
    visits: &[Visit],
    depth: usize,
    values: &HashSet<&str>,
    parent: Option<&str>,
) -> Vec<&'a str> {
    let mut by_likeness: HashMap<u64, HashSet<&str>> = HashMap::new();
    for (text, members) in children {
        let ending_here = members.iter().map(|&i| &visits[i]);
        for visit in ending_here.filter(|visit| visit.segments.len() == depth + 1) {
            if let Some(likeness) = visit.likeness
                && !["", "me", "self", "current"].contains(text)
            {
                by_likeness.entry(likeness).or_default().insert(text);
            }
        }
    }
    let in_collection = parent.is_some_and(names::is_plural);
    by_likeness
        .into_values()
        .filter(|texts| texts.len() > 1 && (in_collection || !texts.is_disjoint(values)))
        .flatten()
        .collect()
}

/// Whether a path segment looks like data, and not like a word that a programmer chose.
pub fn looks_like_value(text: &str) -> bool {
    let count = |test: fn(&char) -> bool| text.chars().filter(test).count();
    let digits = count(char::is_ascii_digit);
    let is_version =
        text.starts_with(['v', 'V']) && text[1..].starts_with(|c: char| c.is_ascii_digit());
    let is_constant = text.len() > 1
        && count(char::is_ascii_uppercase) > 0
        && count(char::is_ascii_lowercase) == 0;
    // A word may hold one number, as in `oauth2`, `base64` and `sha256`.
    let numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .count();
    let is_numbered = text
        .rsplit_once(['-', '_'])
        .is_some_and(|(_, n)| n.parse::<u64>().is_ok());
    let is_code = digits > 3 || numbers > 1 || is_numbered || digits * 2 > text.len();
    let is_prose =
        text.contains(|c: char| c.is_whitespace() || !c.is_ascii() || "/@,+".contains(c));
    (!is_version || digits > 4)
        && (is_constant || is_code || is_prose || !Format::of(text).is_wordlike())
}

/// Names each parameter of a template after the literal before it, as in `orderId`.
pub(crate) fn parameter_names(template: &[Option<&str>]) -> Vec<String> {
    let mut taken: Vec<String> = Vec::new();
    for (index, _) in template.iter().enumerate().filter(|(_, s)| s.is_none()) {
        let parent = index.checked_sub(1).and_then(|before| template[before]);
        let stem = parent.map_or("value".into(), |word| format!("{}Id", names::noun(word)));
        let mut name = stem.clone();
        for n in 2.. {
            if !taken.contains(&name) {
                break;
            }
            name = format!("{stem}{n}");
        }
        taken.push(name);
    }
    taken
}
