use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tapfuzz_traffic::{Link, Place, Step, Value};

#[test]
fn numbers_and_key_order_survive() {
    let text = r#"{"z":9007199254740993,"b":18446744073709551616,"c":1.10,"d":[1E+2,-0]}"#;
    assert_eq!(
        Value::from_json(text.as_bytes(), 9).unwrap().to_json(),
        text
    );
}

#[test]
fn nesting_past_the_limit_is_refused_by_name() {
    assert!(Value::from_json(b"[[1]]", 2).is_ok());
    let error = Value::from_json("[".repeat(1_000_000).as_bytes(), 128).unwrap_err();
    assert_eq!(
        error.to_string(),
        "JSON nests deeper than 128 levels (limits.nesting)"
    );
}

#[test]
fn broken_json_is_an_error() {
    for text in ["", "{", "[1,]", "{\"a\"}", "1 2", "nul"] {
        assert!(Value::from_json(text.as_bytes(), 9).is_err(), "{text}");
    }
}

#[test]
fn repeated_names_become_an_array_and_back() {
    let value = Value::from_pairs([("a", "1"), ("a", "2"), ("b", "3")]);
    assert_eq!(value.to_json(), r#"{"a":["1","2"],"b":"3"}"#);
    let pairs: Vec<_> = value.to_pairs().collect();
    let pairs: Vec<_> = pairs.iter().map(|(name, text)| (*name, &**text)).collect();
    assert_eq!(pairs, [("a", "1"), ("a", "2"), ("b", "3")]);
}

#[test]
fn new_text_keeps_the_type_where_it_can() {
    let number = Value::Number("1".into());
    assert_eq!(number.with_text("2.50").to_json(), "2.50");
    assert_eq!(number.with_text("NaN").to_json(), "\"NaN\"");
    assert_eq!(Value::String("1".into()).with_text("2").to_json(), "\"2\"");
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        r"-?[1-9][0-9]{0,25}(\.[0-9]{1,3})?".prop_map(Value::Number),
        any::<String>().prop_map(Value::String),
        any::<Vec<u8>>().prop_map(|bytes| Value::Bytes(bytes.into())),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let key = r"\$link|\$bytes|\$\$|[a-z$]{0,3}";
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            prop::collection::vec((key, inner.clone()), 0..3).prop_map(Value::Object),
            inner.prop_map(|recorded| Value::Link(Box::new(Link {
                spelling: tapfuzz_traffic::Spelling::Decoded,
                call: 3,
                place: Place(vec![Step::Key("$id".into()), Step::Index(0)]),
                prefix: "Bearer ".into(),
                recorded,
            }))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_is_stored_and_read_back_whole(value in any_value()) {
        let text = serde_json::to_string_pretty(&value).unwrap();
        prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }
}
