use std::collections::HashSet;

use proptest::prelude::*;
use rand::SeedableRng;
use rand::rngs::StdRng;
use regex::Regex;

use crate::{evidence, seeded};

const ORDERS: [&str; 3] = [
    "ord_Nf8a7Hq2LmZ9xK",
    "ord_NxYzAbCdEfGhIj",
    "ord_N01a7Hq2LmZ9x3",
];

#[test]
fn an_apis_own_format_is_told_as_a_pattern() {
    for (samples, pattern) in [
        (&ORDERS[..], Some("^ord_[0-9A-Za-z]{14}$")),
        (
            &["ABC-123", "XYZ-900", "KLM-451"],
            Some("^[A-Z]{3}-[0-9]{3}$"),
        ),
        (
            &["user-1", "user-22", "user-3", ""],
            Some("^(?:user-[0-9]+)?$"),
        ),
        (&["INV0012", "INV0013", "INV0020"], Some("^INV[0-9]{4}$")),
        (&ORDERS[..2], None),
        (&["alice", "bob7", "carol"], None),
        (&["is_new", "is_old", "is_odd"], None),
        (&["2024-01-01", "2024-01-02", "2024-01-03"], None),
    ] {
        assert_eq!(
            evidence(samples).pattern().as_deref(),
            pattern,
            "{samples:?}"
        );
    }
}

#[test]
fn values_follow_a_learned_format_even_from_one_sample() {
    let like = Regex::new("^ord_[0-9A-Za-z]{14}$").unwrap();
    let evidence = evidence(&ORDERS[..1]);
    let markers: HashSet<_> = (0..1000).map(|n| evidence.marker(n)).collect();
    assert_eq!(markers.len(), 1000);
    assert!(markers.iter().all(|marker| like.is_match(marker)));
    assert!(like.is_match(&evidence.generate(&mut StdRng::seed_from_u64(1))));
    let words = evidence.dictionary();
    assert!(like.is_match(&words[0]) && words.iter().any(|word| word.starts_with("ord__")));
}

#[test]
fn an_enum_is_a_few_words_seen_often() {
    let states = evidence(["PAID", "NEW", "SENT"].repeat(3));
    assert_eq!(states.choices(), Some(vec!["NEW", "PAID", "SENT"]));
    assert_eq!(states.dictionary()[..4], ["NEW", "PAID", "SENT", "sent"]);
    let drawn = states.generate(&mut StdRng::seed_from_u64(1));
    assert!(states.choices().unwrap().contains(&&*drawn));
    for samples in [
        vec!["PAID", "NEW", "SENT"],
        ["alice"].repeat(20),
        ["1", "2"].repeat(20),
        ["two words", "one"].repeat(20),
        [["a"].repeat(20), vec!["b", "c", "d", "e"]].concat(),
    ] {
        assert_eq!(evidence(&samples).choices(), None, "{samples:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_learned_accepts_every_sample(
        prefix in "(ord_|A-|ab|)",
        tails in prop_oneof![
            prop::collection::vec("[0-9a-gZ_-]{0,9}", 1..6),
            prop::collection::vec("[0-9a-g][0-9]{2}[_-][0-9A-G]{5}", 1..6),
            prop::collection::vec("[ab]?", 1..30),
        ],
    ) {
        let samples: Vec<_> = tails.iter().map(|tail| format!("{prefix}{tail}")).collect();
        let evidence = evidence(&samples);
        if let Some(pattern) = evidence.pattern() {
            let like = Regex::new(&pattern).unwrap();
            prop_assert!(samples.iter().all(|sample| like.is_match(sample)), "{pattern}");
            prop_assert!(like.is_match(&evidence.marker(7)), "{pattern}");
        }
        if let Some(choices) = evidence.choices() {
            prop_assert!(samples.iter().all(|sample| choices.contains(&&**sample)));
        }
    }
}
