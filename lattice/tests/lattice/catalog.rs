use std::collections::HashSet;

use proptest::prelude::*;
use tapfuzz_lattice::{Evidence, Format};

use crate::{named, seeded};

#[test]
fn one_sample_gets_its_narrowest_format() {
    for (format, samples) in [
        ("integer", &["42", "12345678", "20230229"][..]),
        ("compact-date", &["20240101"]),
        ("epoch-millis", &["1589809244481"]),
        ("money", &["-1.50"]),
        ("digits", &["007"]),
        ("hex", &["1234567f"]),
        ("date", &["2024-02-29"]),
        ("date-time", &["2024-02-29T10:00:00.5+01:00"]),
        (
            "timestamp",
            &["2024-02-29T10:00Z", "2024-02-29 10:00:00 UTC"],
        ),
        ("duration", &["P1DT2H", "P3W"]),
        ("iso-duration", &["PT0.5S", "P1Y2D"]),
        ("email", &["a.b+c@example.test"]),
        ("phone", &["+44 20 7946 0000"]),
        (
            "url",
            &["https://u:p@example.test:8443/a%20b?c=d#e", "file:///a"],
        ),
        ("loose-url", &["https://example.test/?a[]=%"]),
        ("ipv6", &["::1", "2001:db8::192.0.2.1"]),
        ("hostname", &["api.example.com"]),
        ("dotted-name", &["order.created", "com.example.app"]),
        ("base64", &["dGVzdA==", "c3RyaW5n"]),
        ("prefixed-id", &["ord_Nf8a7Hq2LmZ9xK"]),
        ("json", &[r#"{"a":[1]}"#, "[]"]),
        ("locale", &["en", "pt_BR", "zh-Hant-TW"]),
        (
            "text",
            &[
                "",
                "two\nlines",
                "2023-02-29",
                "[a]",
                "a..b@example.test",
                "1:2:3",
            ],
        ),
    ] {
        for sample in samples {
            assert_eq!(Format::of(sample).name(), format, "{sample}");
        }
    }
    assert_eq!(Format::of(&"1".repeat(20_000)), Format::TEXT);
}

#[test]
fn the_words_of_paths_are_not_taken_for_data() {
    let words = "users me Accounts oauth2 user_settings api_base64url getUserAccountById \
        listS3BucketsForUser openapi.json chat.postMessage pull-requests v2 id feedback";
    for word in words.split(' ') {
        assert!(
            Format::of(word).is_wordlike(),
            "{word}: {}",
            Format::of(word)
        );
    }
}

#[test]
fn a_dictionary_is_small_and_draws_on_ancestors_and_siblings() {
    let words: Vec<_> = Format::of("1589809244481").dictionary().collect();
    let place = |word| words.iter().position(|w| *w == word).expect(word);
    let order = [
        "253402300800000",
        "-1",
        "",
        "2147483648",
        "0.5",
        "null",
        "20230229",
    ];
    assert!(order.map(place).is_sorted());
    for format in Format::all() {
        let words: Vec<_> = format.dictionary().collect();
        assert!((5..=48).contains(&words.len()), "{format}: {}", words.len());
        assert_eq!(words.iter().collect::<HashSet<_>>().len(), words.len());
    }
}

#[test]
fn an_integer_overflows_at_each_width() {
    let words: HashSet<_> = named("integer").dictionary().collect();
    for width in [8, 16, 32, 64] {
        let signed = 1_i128 << (width - 1);
        for overflow in [signed, -signed - 1, 2 * signed] {
            assert!(words.contains(&*overflow.to_string()), "{overflow}");
        }
    }
}

#[test]
fn the_reserve_has_the_rest_of_the_siblings_words() {
    let sha1 = Evidence::of(named("sha1"));
    let (first, reserve) = (sha1.dictionary(), sha1.reserve());
    assert!(!reserve.is_empty() && reserve.iter().all(|word| !first.contains(word)));
    let all = [first, reserve].concat();
    for sibling in named("hex").children() {
        for word in sibling.dictionary() {
            assert!(all.iter().any(|w| w == word), "{sibling}: {word}");
        }
    }
}

#[test]
fn every_format_has_near_misses_of_its_own() {
    for format in Format::all().skip(1) {
        let inherited: Vec<_> = format.parent().unwrap().dictionary().collect();
        let is_new = |word: &str| !inherited.contains(&word);
        assert!(format.dictionary().any(is_new), "{format}");
    }
}

#[test]
fn the_manual_lists_every_format_in_order() {
    let manual = include_str!("../../../docs/formats.md");
    let (_, section) = manual.split_once("## The built-in formats").unwrap();
    let count = Format::all().count();
    let listed: Vec<_> = section.split('`').skip(1).step_by(2).take(count).collect();
    assert_eq!(listed, Format::all().map(Format::name).collect::<Vec<_>>());
    assert!(manual.contains(&format!("room for {} of them", 128 - count)));
}

#[test]
fn schema_keywords_are_read_widely_and_written_strictly() {
    for (keyword, format) in [
        ("int32", "integer"),
        ("byte", "base64"),
        ("URL", "url"),
        ("time", "offset-time"),
    ] {
        assert_eq!(Format::from_schema(keyword), Some(named(format)));
    }
    assert_eq!(Format::from_schema("password"), None);
    assert_eq!(named("url").schema_name(), Some("uri"));
    for loose in [
        "time",
        "local-date-time",
        "timestamp",
        "loose-url",
        "integer",
        "iso-duration",
    ] {
        assert_eq!(named(loose).schema_name(), None, "{loose}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_marker_has_its_format_and_differs_from_the_next(n in 0..u32::MAX, shift in 0..32) {
        let n = n >> shift;
        for format in Format::all() {
            let marker = format.marker(n);
            prop_assert!(Format::of(&marker).is(format.name()), "{format}: {marker}");
            prop_assert_ne!(marker, format.marker(n + 1));
        }
    }
}
