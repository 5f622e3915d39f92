use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tapfuzz_lattice::{Evidence, Format};

fn infer(samples: &[&str]) -> &'static str {
    let mut evidence = Evidence::default();
    samples.iter().for_each(|sample| evidence.add(sample));
    evidence.format().name()
}

#[test]
fn one_sample_gets_its_narrowest_format() {
    for (sample, format) in [
        ("42", "integer"),
        ("-1.50", "number"),
        ("007", "text"),
        ("12345678", "integer"),
        ("1234567f", "hex"),
        ("2024-02-29", "date"),
        ("2024-02-29T10:00:00.5+01:00", "date-time"),
        ("a.b@example.test", "email"),
        ("+44 20 7946 0000", "phone"),
        ("two\nlines", "text"),
    ] {
        assert_eq!(infer(&[sample]), format, "{sample}");
    }
}

#[test]
fn many_samples_get_the_format_that_they_share() {
    assert_eq!(infer(&["1", "2.5"]), "number");
    assert_eq!(infer(&["12345678", "1234567f"]), "hex");
    assert_eq!(infer(&["1", "2024-01-01"]), "text");
    assert_eq!(infer(&["", "2024-01-01"]), "date");
    assert_eq!(infer(&[]), "text");
}

#[test]
fn a_dictionary_includes_those_of_the_ancestors() {
    let words: Vec<_> = Format::of("7").dictionary().collect();
    for word in ["2147483648", "0.5", ""] {
        assert!(words.contains(&word), "{word}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_marker_has_its_own_format_and_differs_from_the_next(n in 0..u32::MAX) {
        for format in Format::all() {
            prop_assert_eq!(Format::of(&format.marker(n)), format);
            prop_assert_ne!(format.marker(n), format.marker(n + 1));
        }
    }
}
