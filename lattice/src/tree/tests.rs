//! Inference by bitfields against the plain way: a tree for each sample, merged node by node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::Regex;

use crate::{Evidence, Format};

/// The formats that accept some samples.
struct Accepted {
    has_sign: bool,
    children: BTreeMap<usize, Accepted>,
}

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |f: Format| Regex::new(&format!("^(?:{})$", f.definition().pattern)).unwrap();
    Format::all().map(compile).collect()
});

fn accept(format: Format, text: &str) -> Option<Accepted> {
    let definition = format.definition();
    let fits = || PATTERNS[format.0].is_match(text) && definition.check.is_none_or(|f| f(text));
    if !definition.is_family() && !fits() {
        return None;
    }
    let children = format
        .children()
        .filter_map(|child| Some((child.0, accept(child, text)?)));
    let children: BTreeMap<_, _> = children.collect();
    let has_sign = definition.sign.is_none_or(|sign| sign(text));
    (!definition.is_family() || !children.is_empty()).then_some(Accepted { has_sign, children })
}

fn merge(left: Accepted, mut right: Accepted) -> Accepted {
    let shared = |(index, child)| Some((index, merge(child, right.children.remove(&index)?)));
    Accepted {
        children: left.children.into_iter().filter_map(shared).collect(),
        has_sign: left.has_sign || right.has_sign,
    }
}

fn descend(format: Format, tree: &Accepted) -> Format {
    let first = tree.children.iter().find(|(_, child)| child.has_sign);
    first.map_or(format, |(&index, child)| descend(Format(index), child))
}

/// The narrowest format of one text by patterns alone, if it matches that of `format`.
fn by_patterns(format: Format, text: &str) -> Option<Format> {
    let definition = format.definition();
    let is_own = !definition.is_family() && PATTERNS[format.0].is_match(text);
    if definition.sign.is_some() || !(is_own || definition.is_family()) {
        return None;
    }
    let below = format.children().find_map(|child| by_patterns(child, text));
    below.or(is_own.then_some(format))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn bitfields_agree_with_merging_trees(
        first in 0..Format::all().count(),
        picks in prop::collection::vec((0..3_usize, 0..12_usize, any::<u32>()), 1..5),
    ) {
        let sample = |&(offset, miss, n): &(usize, usize, u32)| {
            let format = Format((first + offset) % PATTERNS.len());
            let miss = format.definition().near_misses.get(miss).filter(|miss| !miss.is_empty());
            miss.map_or_else(|| format.marker(n), |&miss| miss.into())
        };
        let samples: Vec<String> = picks.iter().map(sample).collect();
        let mut evidence = Evidence::default();
        samples.iter().for_each(|sample| evidence.add(sample));
        let trees = samples.iter().map(|sample| accept(Format::TEXT, sample).unwrap());
        let expected = descend(Format::TEXT, &trees.reduce(merge).unwrap());
        prop_assert_eq!(evidence.format(), expected, "{:?}", samples);
        let each = samples.iter().filter_map(|sample| by_patterns(Format::TEXT, sample));
        let each: BTreeSet<_> = each.filter(|&f| f != Format::TEXT).map(|f| f.0).collect();
        prop_assert_eq!(evidence.seen().map(|f| f.0).collect::<BTreeSet<_>>(), each, "{:?}", samples);
    }
}
