use super::*;

fn custom(name: &str, pattern: &str) -> Custom {
    Custom {
        name: name.into(),
        pattern: pattern.into(),
        parent: None,
        near_misses: Vec::new(),
        replaces: Vec::new(),
    }
}

fn under(parent: &str, pattern: &str) -> Custom {
    Custom {
        parent: Some(parent.into()),
        ..custom("mine", pattern)
    }
}

fn classify(formats: &[Custom], text: &str) -> &'static str {
    let (tree, _) = grow(formats).unwrap();
    tree.nodes[tree.classify(&mut tree.states(), text)]
        .definition
        .name
}

fn refusal(formats: &[Custom]) -> String {
    grow(formats).err().expect("a refusal").to_string()
}

#[test]
fn a_format_is_its_pattern_within_its_parent_less_its_elders() {
    let formats = [
        custom("sku", r"^SKU-\d{4}$"),
        custom("code", r"(?i)[a-z]{3}-\d{4}"),
        under("email", r".*@corp\.test"),
    ];
    for (text, format) in [
        ("SKU-1234", "sku"),
        ("abc-1234", "code"),
        ("SKU-12345", "identifier"),
        ("SKU-123\u{661}", "text"),
        ("a@corp.test", "mine"),
        ("a b@corp.test", "text"),
    ] {
        assert_eq!(classify(&formats, text), format, "{text}");
    }
}

#[test]
fn an_overlap_is_shown_by_example() {
    let formats = [
        custom("a", "x[0-9]{2}"),
        custom("b", "[xy]7[0-9]"),
        custom("c", "9[0-9]{3}"),
    ];
    let (_, overlaps) = grow(&formats).unwrap();
    let told: Vec<_> = overlaps.iter().map(Overlap::to_string).collect();
    assert_eq!(
        told,
        [
            r#""x71" matches both a and b, and a comes first"#,
            r#""9111" matches both c and number, and c comes first"#,
        ]
    );
}

#[test]
fn a_format_that_earlier_ones_cover_together_is_refused() {
    let mut formats = [
        custom("a", "x[0-4]"),
        custom("b", "x[5-9]"),
        custom("c", r"x\d"),
    ];
    assert_eq!(
        refusal(&formats),
        r#"format "c": no text is left for it: "x1" matches both a and c, and a comes first. Change the pattern, or set parent = "a""#
    );
    // One text in a million is left, which drawing values would not find.
    let formats_with_one_left = [custom("a", r"x(\d*[1-9]\d*)"), custom("b", r"x\d{6}")];
    let (tree, _) = grow(&formats_with_one_left).unwrap();
    let sampler = tree.nodes.last().unwrap().sampler.as_ref().unwrap();
    assert_eq!(sampler.example, "x000000");
    formats[2].parent = Some("a".into());
    assert_eq!(classify(&formats, "x1"), "c");
}

#[test]
fn a_built_in_format_is_emptied_only_on_request() {
    let mut ean = [custom("ean", "[0-9]{13}")];
    assert_eq!(
        refusal(&ean),
        r#"format "ean": it leaves no text for epoch-millis: "1111111111111" matches both ean and epoch-millis, and ean comes first. Narrow the pattern, or allow it with replaces = ["epoch-millis"]"#
    );
    ean[0].replaces = vec!["epoch-millis".into()];
    let formats = [ean[0].clone(), custom("later", "x[0-9]")];
    assert_eq!(classify(&formats, "1589809244481"), "ean");
}

#[test]
fn a_faulty_definition_is_refused_with_its_cause() {
    let replacing = |name: &str| Custom {
        replaces: vec![name.into()],
        ..custom("mine", "x1")
    };
    for (format, cause) in [
        (custom("a b", "x"), "a name is made of"),
        (custom("uuid", "x"), "already a format"),
        (under("uid", "x"), "neither built in nor defined"),
        (under("uuid", "x1"), r#"such as "x1", fits its parent uuid"#),
        (replacing("text"), "no built-in format"),
        (custom("a", "(x"), "unclosed group"),
        (custom("a", "(?=x)y"), "look-around"),
        (custom("a", r"\bx"), "no word or line boundary"),
        (custom("a", "x^y"), "only at its ends"),
        (custom("a", ""), "matches no text"),
        (custom("a", "[a&&b]"), "matches no text"),
        (custom("a", "(x{1000}){1000}"), "too large"),
        (custom("a", &"x".repeat(1001)), "longer than 1000"),
        (
            custom("a", "true|false|maybe"),
            "leaves no text for boolean",
        ),
    ] {
        let refusal = refusal(&[format]);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn there_is_room_for_as_many_formats_as_the_bitfield_has_left() {
    let room = Set::BITS as usize - catalog::all().count();
    let mut tree = Tree::built_in();
    for _ in 0..room {
        assert_eq!(check_place(&tree, "mine", "text"), Ok(()));
        tree.push(tree.nodes[1].definition, None);
    }
    assert_eq!(
        check_place(&tree, "mine", "text"),
        Err(format!("at most {room} formats can be added"))
    );

    tree.nodes[127].definition.pattern = "the last";
    assert_eq!(tree.classify(&mut tree.states(), "the last"), 127);
}
