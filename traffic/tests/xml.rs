use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tapfuzz_traffic::{Body, Content, Headers, Limits, Value};

fn parse(text: impl Into<bytes::Bytes>) -> (Content, Value) {
    let mut headers = Headers::default();
    headers.push("Content-Type", "application/soap+xml; charset=utf-8");
    Content::parse(&headers, &Body::new(text), &Limits::default())
}

#[test]
fn a_document_keeps_its_attributes_prefixes_and_order() {
    let (content, value) = parse(
        "\u{feff}<?xml version='1.0'?>\r\n<o:order xmlns:o='urn:o' id='7'>\r\n <!-- c -->\
         <line>a &amp; <![CDATA[<b>]]>&#233;</line> <line n='2'> b </line>\
         <gift/><line/><p>x<i>y</i> </p></o:order>\r\n",
    );
    assert_eq!(
        value.to_json(),
        concat!(
            r##"{"o:order":{"@xmlns:o":"urn:o","@id":"7","line":["a & <b>é",{"@n":"2","#text":" b "}],"##,
            r##""gift":"","line#2":"","p":{"#text":"x","i":"y","#text#2":" "}}}"##
        )
    );
    assert_eq!(
        content.encode(&value, None),
        concat!(
            r#"<?xml version="1.0" encoding="UTF-8"?><o:order xmlns:o="urn:o" id="7">"#,
            r#"<line>a &amp; &lt;b&gt;é</line><line n="2"> b </line>"#,
            "<gift></gift><line></line><p>x<i>y</i> </p></o:order>"
        )
    );
}

#[test]
fn what_is_not_plain_sound_xml_stays_text() {
    let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    assert_eq!(parse(nested(128)).0, Content::Xml);
    for text in [
        &nested(129),
        "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>",
        "<a>&e;</a>",
        "<a b='&e;'/>",
        "<a><b></a>",
        "<a><b/>",
        "<a/><a/>",
        "<a/></a>",
        "text<a/>",
        "text",
    ] {
        let text = text.to_owned();
        assert_eq!(parse(text.clone()), (Content::Text, Value::String(text)));
    }
}

#[test]
fn the_text_of_an_element_with_attributes_goes_by_its_name() {
    let (_, mut value) = parse("<Password Type='plain'>p</Password>");
    let mut names = Vec::new();
    value.walk(&mut |place, leaf| names.extend(leaf.text().map(|_| place.name().to_owned())));
    value.for_each_leaf_mut(&mut |name, _| names.push(name.to_owned()));
    assert_eq!(names, ["@Type", "Password", "@Type", "Password"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_text(text in r#"[\]<>&"'\r\n\t ;#aé]{1,12}"#, key in "[<>\"= a1/]{0,4}") {
        let element = Value::from_pairs([("@a", &text), ("#text", &text)]);
        let document = Value::Object(vec![(key, element.clone())]);
        let (_, parsed) = parse(Content::Xml.encode(&document, None));
        prop_assert_eq!(&parsed.fields()[0].1, &element);
    }
}
