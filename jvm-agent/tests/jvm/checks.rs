//! Scores and hints for each kind of check.

use tapfuzz_jvm_agent::Number::{Integer, Real};
use tapfuzz_jvm_agent::Relation::{Equal, Greater, GreaterOrEqual, Less, NotEqual};
use tapfuzz_jvm_agent::TargetKind::{Branch, Check, Line};
use tapfuzz_jvm_agent::TextRelation::{Contains, EndsWith, Equals, StartsWith};
use tapfuzz_jvm_agent::{Need, Number, Relation, TextRelation};

use crate::harness::{App, on_each_jdk};

const CHECKS: &str = "org.demo.logic.Checks";

fn numbers(left: Number, relation: Relation, right: Number) -> Need {
    Need::Numbers {
        left,
        relation,
        right,
    }
}

fn integers(left: i64, relation: Relation, right: i64) -> Need {
    numbers(Integer(left), relation, Integer(right))
}

fn texts(subject: &str, relation: TextRelation, argument: &str, outcome: bool) -> Need {
    let (subject, argument) = (subject.into(), argument.into());
    Need::Texts {
        subject,
        relation,
        argument,
        outcome,
    }
}

#[test]
fn each_check_gives_its_scores_and_hints() {
    on_each_jdk(|app| {
        lines(app);
        comparisons(app);
        comparisons_without_numbers(app);
        string_hooks(app);
        string_distances(app);
        number_hooks(app);
        parsing(app);
        switches(app);
        loops(app);
        assert_eq!(app.agent.notices(), [""; 0]);
    });
}

fn lines(app: &mut App) {
    app.call("/Checks/ints?5");
    assert!(app.covered(CHECKS, "miss") && !app.covered(CHECKS, "hit"));
    app.call("/Checks/ints?271828");
    assert!(!app.covered(CHECKS, "miss") && app.covered(CHECKS, "hit"));
    assert_eq!(app.targets(Line, CHECKS, "initialiser"), []);
}

fn comparisons(app: &mut App) {
    app.call("/Checks/ints?271800");
    assert_eq!(app.distances(Branch, CHECKS, "ints"), [0.0, 28.0]);
    assert_eq!(
        app.needs(Branch, CHECKS, "ints"),
        [integers(271800, Equal, 271828)]
    );
    app.call("/Checks/ints?271828");
    assert_eq!(app.distances(Branch, CHECKS, "ints"), [1.0, 0.0]);
    assert_eq!(
        app.needs(Branch, CHECKS, "ints"),
        [integers(271828, NotEqual, 271828)]
    );

    app.call(&format!("/Checks/longs?{}", i64::MIN));
    assert_eq!(app.distances(Branch, CHECKS, "longs"), [0.0, 2f64.powi(64)]);
    assert_eq!(
        app.needs(Branch, CHECKS, "longs"),
        [integers(i64::MIN, Greater, i64::MAX - 1)]
    );

    app.call("/Checks/doubles?4");
    assert_eq!(app.distances(Branch, CHECKS, "doubles"), [0.0, 1.5]);
    assert_eq!(
        app.needs(Branch, CHECKS, "doubles"),
        [numbers(Real(4.0), Less, Real(2.5))]
    );
    assert!(
        app.call("/Checks/doubles?2.5")
            .distances(Branch, CHECKS, "doubles")[1]
            > 0.0
    );
    for extreme in ["NaN", "Infinity"] {
        app.call(&format!("/Checks/doubles?{extreme}"));
        assert_eq!(app.distances(Branch, CHECKS, "doubles"), [0.0, f64::MAX]);
    }

    app.call("/Checks/floats?0.1");
    assert_eq!(
        app.needs(Branch, CHECKS, "floats"),
        [numbers(Real(0.1), GreaterOrEqual, Real(0.7))]
    );
    assert_eq!(
        app.call("/Checks/floats?NaN")
            .distances(Branch, CHECKS, "floats"),
        [0.0, f64::MAX]
    );
}

fn comparisons_without_numbers(app: &mut App) {
    assert_eq!(
        app.call("/Checks/nulls?x")
            .distances(Branch, CHECKS, "nulls"),
        [0.0, 1.0]
    );
    assert_eq!(
        app.call("/Checks/nulls").distances(Branch, CHECKS, "nulls"),
        [1.0, 0.0]
    );
    assert_eq!(
        app.call("/Checks/flags?b")
            .distances(Branch, CHECKS, "flags")
            .len(),
        8
    );
    assert_eq!(app.needs(Branch, CHECKS, "flags"), []);
}

fn string_hooks(app: &mut App) {
    app.call("/Checks/texts?caf%C3%A9");
    for (comment, relation, argument) in [
        ("equals", Equals, "open sesame"),
        ("startsWith", StartsWith, "pre"),
        ("endsWith", EndsWith, "fix"),
        ("contains", Contains, "mid"),
        ("equalsIgnoreCase", Equals, "Loud"),
        ("contentEquals", Equals, "built"),
        ("Objects.equals", Equals, "object"),
        ("isEmpty", Equals, ""),
        ("compareTo", Equals, "order"),
    ] {
        assert_eq!(
            app.needs(Check, CHECKS, comment),
            [texts("café", relation, argument, true)]
        );
    }
    app.call("/Checks/texts?prefix");
    assert_eq!(
        app.needs(Check, CHECKS, "endsWith"),
        [texts("prefix", EndsWith, "fix", false)]
    );
    app.call(&format!("/Checks/texts?{}", "x".repeat(3000)));
    assert_eq!(
        app.needs(Check, CHECKS, "isEmpty"),
        [texts(&"x".repeat(1024), Equals, "", true)]
    );
}

fn string_distances(app: &mut App) {
    for (comment, approach) in [
        (
            "equals",
            ["o", "zzzzzzzzzzz", "open%20sesamd", "open%20sesame"],
        ),
        ("startsWith", ["p", "aaaa", "prdx", "prex"]),
        ("endsWith", ["f", "fixaaa", "aafiy", "aafix"]),
        ("contains", ["m", "aaaaa", "amica", "amida"]),
        ("equalsIgnoreCase", ["l", "loaa", "LOUC", "lOUD"]),
    ] {
        let distances = approach.map(|text| {
            app.call(&format!("/Checks/texts?{text}"))
                .distances(Check, CHECKS, comment)[0]
        });
        let falls = distances.is_sorted_by(|a, b| a > b);
        assert!(falls && distances[3] == 0.0, "{comment}: {distances:?}");
    }
}

fn number_hooks(app: &mut App) {
    app.call("/Checks/boxed?70");
    assert_eq!(
        app.needs(Check, CHECKS, "boxed equals"),
        [integers(70, Equal, 77)]
    );
    assert_eq!(app.distances(Check, CHECKS, "compare"), [0.0, 18.0, 19.0]);
    assert_eq!(
        app.needs(Check, CHECKS, "compare"),
        [Equal, Greater].map(|r| integers(70, r, 88))
    );
    assert_eq!(
        app.needs(Check, CHECKS, "decimal"),
        [Less, Equal].map(|relation| numbers(Real(70.0), relation, Real(9.5)))
    );
}

fn parsing(app: &mut App) {
    let parses = |text: &str, example: &str| Need::Parses {
        text: text.into(),
        example: example.into(),
    };
    app.call("/Checks/ints?1.5");
    assert_eq!(
        app.needs(Check, CHECKS, "parse int"),
        [parses("1.5", "1093")]
    );
    app.call("/Checks/doubles?many");
    assert_eq!(
        app.needs(Check, CHECKS, "parse double"),
        [parses("many", "1093.5")]
    );
    let outcomes = ["zz", "1z", "99999999999", "-12"].map(|text| {
        app.call(&format!("/Checks/ints?{text}"))
            .distances(Check, CHECKS, "parse int")
    });
    assert!(outcomes.is_sorted_by(|a, b| a[0] > b[0]), "{outcomes:?}");
    assert_eq!((outcomes[2][1], outcomes[3][0]), (0.0, 0.0));
}

fn switches(app: &mut App) {
    // "Aa" and "BB" share a hash code.
    app.call("/Checks/words?BB");
    let wanted = [("Aa", true), ("gamma", true), ("BB", false)];
    assert_eq!(
        app.needs(Branch, CHECKS, "words"),
        wanted.map(|(label, outcome)| texts("BB", Equals, label, outcome))
    );
    assert_eq!(app.targets(Check, CHECKS, "words"), []);

    assert_eq!(
        app.call("/Checks/cases?12")
            .distances(Branch, CHECKS, "cases"),
        [2.0, 1.0, 1.0, 0.0]
    );
    assert_eq!(
        app.needs(Branch, CHECKS, "cases"),
        [10, 11, 13].map(|l| integers(12, Equal, l))
    );

    assert_eq!(
        app.call("/Checks/sizes?LARGE")
            .distances(Branch, CHECKS, "sizes"),
        [48.0, 0.0, 48.0]
    );
    let other = Need::Member {
        key: "LARGE".into(),
        members: vec!["SMALL".into()],
    };
    assert_eq!(app.needs(Branch, CHECKS, "sizes"), [other.clone(), other]);
}

fn loops(app: &mut App) {
    let needs = app.call("/Checks/codes?zy").needs(Check, CHECKS, "codes");
    assert_eq!(
        (needs.len(), &needs[0]),
        (9, &texts("zy", Equals, "zz", true))
    );

    app.call("/Checks/codes?a1");
    assert_eq!(app.distances(Check, CHECKS, "codes"), [0.0, 0.0]);
    assert_eq!(
        app.needs(Check, CHECKS, "codes")[0],
        texts("a1", Equals, "b2", true)
    );

    let needs = app
        .call("/Checks/scan?765432")
        .needs(Branch, CHECKS, "scan");
    assert_eq!(
        (needs.len(), &needs[0]),
        (4, &integers(765430, Equal, 765432))
    );
}
