use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tapfuzz_traffic::{Body, Content, Headers, Limits, Value};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data; charset=utf-8; boundary=\"a b\"";

fn parse(content_type: &str, bytes: impl AsRef<[u8]>) -> (Content, Value) {
    let headers = Headers(vec![("Content-Type".into(), content_type.into())]);
    Content::parse(
        &headers,
        &Body::new(bytes.as_ref().to_vec()),
        &Limits::default(),
    )
}

#[test]
fn the_kind_follows_the_media_type_and_the_bytes() {
    let too_deep = "[".repeat(129) + &"]".repeat(129);
    for (content_type, body, expected) in [
        ("Application/JSON; charset=utf-8", &b"7"[..], Content::Json),
        ("application/problem+json", b"{}", Content::Json),
        ("application/x-amz-json-1.1", b"{}", Content::Json),
        ("", b" [1]", Content::Json),
        ("text/plain", b"{}", Content::Json),
        (FORM, br#"{"a":"b=c"}"#, Content::Json),
        (FORM, b"a=1&b", Content::Form),
        (FORM, b"a=%ff", Content::Text),
        ("text/plain", b"7", Content::Text),
        ("text/html", b"{}", Content::Text),
        ("application/json", b"{", Content::Text),
        ("application/json", b"", Content::Text),
        ("application/json", too_deep.as_bytes(), Content::Text),
        (MULTIPART, b"--a b\r\nno end", Content::Text),
        ("application/json", b"\xff\x00\xfe\x80", Content::Binary),
    ] {
        assert_eq!(
            parse(content_type, body).0,
            expected,
            "{content_type} {body:?}"
        );
    }
}

#[test]
fn a_body_is_encoded_as_it_was_sent() {
    let multipart = b"--a b\r\nContent-Disposition: form-data; name=\"tag\"\r\n\r\nx\r\n\
        --a b\r\nContent-Disposition: form-data; name=\"tag\"\r\n\r\n\r\n\
        --a b\r\nContent-Disposition: form-data; name=\"meta\"\r\n\
        Content-Type: application/json\r\n\r\n{\"n\":1}\r\n\
        --a b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a;b=c.png\"\r\n\
        Content-Type: image/png\r\n\r\n\xff\r\n\x00\r\n--a b--\r\n";
    assert_eq!(
        parse(MULTIPART, multipart).1.to_json(),
        r#"{"tag":["x",""],"meta":{"content_type":"application/json","content":{"n":1}},"f":{"filename":"a;b=c.png","content_type":"image/png","content":"/w0KAA=="}}"#
    );
    for (content_type, body) in [
        (MULTIPART, &multipart[..]),
        (FORM, b"a=1&a=2&b=x+y%26%C3%A9"),
        (
            "application/json",
            br#"{"a":9007199254740993,"b":18446744073709551616,"c":1.10}"#,
        ),
        ("image/png", b"\xff\x00\xfe\x80"),
    ] {
        let (content, value) = parse(content_type, body);
        assert_eq!(content.encode(&value, Some(content_type)), body);
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = "[a-c\"\\\\;=&\r\né-]{0,6}";
    let key = prop_oneof![text, "filename|content_type|content"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(|n| Value::Number(n.to_string())),
        text.prop_map(Value::String),
        any::<Vec<u8>>().prop_map(|bytes| Value::Bytes(bytes.into())),
    ];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::Object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_value_makes_one_well_formed_part(name in "[a-c\"\r\n;]{1,6}", value in any_value()) {
        let body = Value::Object(vec![(name, Value::Array(vec![value]))]);
        let (content, parsed) = parse(MULTIPART, Content::Multipart.encode(&body, Some(MULTIPART)));
        prop_assert_eq!((content, parsed.fields().len()), (Content::Multipart, 1));
    }

    #[test]
    fn form_text_survives(name in "[^{\\[<]{1,6}", text in ".*") {
        let form = Value::from_pairs([(name, text)]);
        prop_assert_eq!(parse(FORM, Content::Form.encode(&form, None)), (Content::Form, form));
    }
}
