use proptest::prelude::*;
use tapfuzz_lattice::{Evidence, Format};

use crate::{evidence, named, seeded};

#[test]
fn many_samples_get_the_format_that_they_share() {
    for (samples, format) in [
        (&["1", "2.5"][..], "number"),
        (&["20240101", "1234567f"], "hex"),
        (&["12", "007"], "digits"),
        (&["13/01/2024", "01/02/2024"], "day-first-date"),
        (&["2024-01-01", "2024-01-01T10:00:00Z"], "moment"),
        (&["urn:a:b", "https://example.test", "urn:a:c"], "uri"),
        (&["abcd", "dGVzdA=="], "base64"),
        (&["abcd", "efgh"], "identifier"),
        (&["1", "2024-01-01"], "text"),
        (&["", "2024-01-01"], "date"),
        (&[], "text"),
    ] {
        assert_eq!(evidence(samples).format().name(), format, "{samples:?}");
    }
}

#[test]
fn an_empty_sample_conforms_to_no_keyword() {
    assert_eq!(evidence(["2024-01-01"]).schema_name(), Some("date"));
    assert_eq!(evidence(["2024-01-01", ""]).schema_name(), None);
}

#[test]
fn a_declared_format_is_kept() {
    for format in Format::all() {
        assert_eq!(Evidence::of(format).format(), format);
    }
}

#[test]
fn a_mixed_parameter_gets_near_misses_of_each_format() {
    let ids = (0..50).map(|n| named("uuid").marker(n));
    let words = evidence(ids.chain(["today".into(), "2024-01-01".into()])).dictionary();
    for miss in ["2023-02-29", "00000000-0000-0000-0000-000000000000"] {
        assert!(words.iter().any(|word| word == miss), "{miss}");
    }
    assert!(
        named("text")
            .dictionary()
            .all(|word| words.iter().any(|w| w == word))
    );
}

/// Markers and near misses of a few formats that stand near each other, and so often overlap.
fn samples() -> impl Strategy<Value = Vec<String>> {
    let picks = prop::collection::vec((0..3_usize, 0..40_u32), 0..20);
    (0..Format::all().count(), picks).prop_map(|(first, picks)| {
        let sample = |(offset, n): (usize, u32)| {
            let format = Format::all().nth(first + offset).unwrap_or(Format::TEXT);
            let miss = format.dictionary().nth(n as usize).filter(|_| n < 3);
            miss.map_or_else(|| format.marker(n), str::to_owned)
        };
        picks.into_iter().map(sample).collect()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn merging_equals_adding_in_any_order(samples in samples(), cuts in (0..20_usize, 0..20_usize)) {
        let (a, rest) = samples.split_at(cuts.0.min(samples.len()));
        let (b, c) = rest.split_at(cuts.1.min(rest.len()));
        let merged = |mut left: Evidence, right: Evidence| {
            left.merge(&right);
            left
        };
        let whole = evidence(samples.iter().rev());
        prop_assert_eq!(&merged(merged(evidence(a), evidence(b)), evidence(c)), &whole);
        prop_assert_eq!(&merged(evidence(a), merged(evidence(b), evidence(c))), &whole);
    }
}
