//! Rows are composed for queries as libraries write them. The tests in `tests/database` put such
//! rows before real databases.

use rand::SeedableRng;
use rand::rngs::StdRng;
use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::database::{self, Engine, ForeignKey, Kind};
use tapfuzz_jvm_agent::{Need, Number, Relation};
use tapfuzz_traffic::Value;

use super::compose::Composer;
use super::nearest::Nearest;
use super::query::{self, Filter, Patterns};
use super::row::{Row, World};
use super::table::{Table, Tables};
use super::vetting::Vetting;
use crate::Test;

fn json(text: &str) -> Value {
    Value::from_json(text.as_bytes(), 16).unwrap()
}

fn list(text: &str) -> Vec<Value> {
    match json(text) {
        Value::Array(items) => items,
        _ => panic!("{text} is no array"),
    }
}

fn table(name: &str, columns: &[(&str, Kind)], checks: &[&str], rows: &str) -> Table {
    let column = |&(name, kind): &(&str, Kind)| database::Column {
        name: name.into(),
        kind,
        type_name: String::new(),
        size: Some(32),
        scale: None,
        nullable: name != "ID",
        has_default: false,
        is_computed: false,
        values: Vec::new(),
    };
    let parents = columns
        .iter()
        .filter_map(|(name, _)| Some((name, name.strip_suffix("_ID")?)));
    let described = database::Table {
        name: name.into(),
        engine: if columns.is_empty() {
            Engine::MongoDb
        } else {
            Engine::H2
        },
        is_writable: true,
        columns: columns.iter().map(column).collect(),
        primary_key: vec![if columns.is_empty() { "_id" } else { "ID" }.into()],
        unique: Vec::new(),
        foreign_keys: parents
            .map(|(&column, parent)| ForeignKey {
                columns: vec![column.into()],
                table: parent.into(),
                references: vec!["ID".into()],
            })
            .collect(),
        checks: checks.iter().map(|&check| check.into()).collect(),
    };
    Table::new(&described, list(rows))
}

fn tables() -> Tables {
    use Kind::{Boolean, Integer, Text, Timestamp};
    let checks = [
        "((state)::text = ANY ((ARRAY['NEW'::character varying, 'PAID'::character varying])::text[]))",
        "`total` between 10 and 20000",
    ];
    Tables(vec![
        table(
            "BUYER",
            &[("ID", Integer), ("NAME", Text), ("VIP", Boolean)],
            &[],
            r#"[{"ID":1,"NAME":"ann","VIP":false},{"ID":7,"NAME":"bob","VIP":true}]"#,
        ),
        table(
            "BILL",
            &[
                ("ID", Integer),
                ("BUYER_ID", Integer),
                ("STATE", Text),
                ("TOTAL", Integer),
                ("DUE", Timestamp),
            ],
            &checks,
            "[]",
        ),
        table("carts", &[], &[], "[]"),
        table("goods", &[], &[], "[]"),
    ])
}

fn filter(text: &str, tables: &Tables) -> Option<Filter> {
    query::statement(text, tables).or_else(|| query::command(text))
}

fn compose(text: &str, bound: &str) -> Option<Vec<Row>> {
    let (tables, patterns, mut rng) = (tables(), Patterns::default(), StdRng::seed_from_u64(1));
    let mut composer = Composer::new(World::new(&tables, []), &patterns, &mut rng);
    composer.satisfy(&filter(text, &tables).expect(text), &list(bound), 0.0)?;
    Some(composer.rows)
}

/// `expected` has each row's table, and pieces of its JSON.
#[track_caller]
fn gives(text: &str, bound: &str, expected: &[(&str, &[&str])]) {
    let rows = compose(text, bound).expect(text);
    let shown: Vec<_> = rows
        .iter()
        .map(|row| (&*row.table, row.cells.to_json()))
        .collect();
    let fits = |((table, cells), (name, pieces)): (&(&str, String), &(&str, &[&str]))| {
        table == name && pieces.iter().all(|piece| cells.contains(piece))
    };
    assert!(
        shown.len() == expected.len() && shown.iter().zip(expected).all(fits),
        "{text}\n{shown:?}"
    );
}

#[test]
fn statements_of_each_library_and_dialect_get_their_rows() {
    let vip = [("BUYER", &[r#""NAME":"zed""#, r#""VIP":true"#][..])];
    for text in [
        "select b1_0.id from buyer b1_0 where b1_0.name=? and b1_0.vip=true fetch first 1 rows only",
        r#"select "PUBLIC"."BUYER"."ID" from "PUBLIC"."BUYER" where ("PUBLIC"."BUYER"."NAME" = cast(? as varchar) and "VIP")"#,
        "/* ? */ select `b`.`id` from `buyer` as `b` where not (`name` <> ? or vip = 0) limit 0, 10",
        "select * from buyer where (?1 is null or name like ?1 escape '\\') and vip is true for update",
        "with v(n) as (select name from buyer where vip) select * from v where n in (?, null)",
        "select exists (select 1 from (select * from buyer where vip) x where lower(x.name) = ?)",
        "update buyer set vip = false where name = ? and vip",
        "delete from buyer where (name, vip) = (?, true)",
        "select id from buyer where name ~ ('^' || ? || '$') and vip union select id from bill",
    ] {
        gives(text, r#"["zed"]"#, &vip);
    }
}

#[test]
fn a_value_is_carried_along_a_join_and_parents_come_first() {
    gives(
        "select * from bill x join buyer y on x.buyer_id = y.id where y.id = ? and x.total > y.id * 2 and due < now()",
        "[4000]",
        &[
            ("BUYER", &[r#""ID":4000"#]),
            ("BILL", &[r#""BUYER_ID":4000"#, r#""DUE":"20"#]),
        ],
    );
    gives(
        "select * from bill where buyer_id = 55 and state <> 'NEW'",
        "[]",
        &[("BUYER", &[r#""ID":55"#]), ("BILL", &["PAID"])],
    );
    gives(
        "select * from buyer b left join bill on buyer_id = b.id where bill.id is null",
        "[]",
        &[("BUYER", &[])],
    );
    let bill = ("BILL", &[r#""BUYER_ID":7"#][..]);
    gives(
        "select buyer_id from bill where buyer_id = 7 group by buyer_id having count(*) >= 3",
        "[]",
        &[bill; 3],
    );
}

#[test]
fn what_a_constraint_forbids_is_not_made() {
    assert_eq!(compose("select * from bill where total = ?", "[9]"), None);
    assert_eq!(
        compose("select * from bill where state = ?", r#"["LOST"]"#),
        None
    );
    assert_eq!(compose("select * from bill where id = ?", r#"["x"]"#), None);
    gives(
        "select * from bill where total in (5, 15, 30000)",
        "[]",
        &[("BILL", &[r#""TOTAL":15"#])],
    );
}

#[test]
fn a_row_that_is_there_is_updated() {
    let rows = compose("select * from buyer where id = 1 and vip", "[]").unwrap();
    let (key, cells) = (
        Some(json(r#"{"ID":1}"#)),
        json(r#"{"NAME":"ann","VIP":true}"#),
    );
    assert_eq!(
        rows,
        [Row {
            table: "BUYER".into(),
            key,
            cells
        }]
    );
}

#[test]
fn a_pattern_is_met_in_the_format_of_the_mapped_property() {
    let (mut tables, patterns, mut rng) = (tables(), Patterns::default(), StdRng::seed_from_u64(1));
    tables.0[0].columns[1].map(&json(r#"{"type":"string","format":"email"}"#), true);
    let filter = filter("select * from buyer where id = 5 and name like ?", &tables).unwrap();
    for (pattern, piece) in [("%@b.test", "@b.test\""), ("ann.lee%", "\"ann.lee")] {
        let mut composer = Composer::new(World::new(&tables, []), &patterns, &mut rng);
        let bound = [Value::String(pattern.into())];
        composer.satisfy(&filter, &bound, 0.0).expect(pattern);
        let cells = composer.rows[0].cells.to_json();
        assert!(cells.contains(piece) && cells.contains('@'), "{cells}");
    }
}

#[test]
fn stored_credentials_stay_out_of_tests() {
    let (patterns, mut rng) = (Patterns::default(), StdRng::seed_from_u64(1));
    let user = r#"[{"_id":1,"name":"ann","password":"CANARY","login":{"token":"CANARY"}}]"#;
    let columns = [("TOKEN", Kind::Text), ("ROLE", Kind::Text)];
    let mut sessions = table(
        "SESSIONS",
        &columns,
        &[],
        r#"[{"TOKEN":"CANARY","ROLE":"a"}]"#,
    );
    sessions.keys = vec![vec!["TOKEN".into()]];
    let tables = Tables(vec![table("users", &[], &[], user), sessions]);
    let mut composer = Composer::new(World::new(&tables, []), &patterns, &mut rng);
    let [users, sessions] = [&tables.0[0], &tables.0[1]];
    composer.adopt(users, &users.rows[0], &[]).unwrap();
    composer.insert(users, Vec::new(), 0).unwrap();
    composer.copy(users, &users.rows[0], &[]).unwrap();
    assert_eq!(composer.adopt(sessions, &sessions.rows[0], &[]), None);
    let rows = format!("{:?}", composer.rows);
    assert!(rows.contains("ann") && !rows.contains("CANARY"), "{rows}");
    let (world, bound) = (World::new(&tables, []), list(r#"["x"]"#));
    let by_token = filter("select * from sessions where token = ?", &tables).unwrap();
    assert_eq!(
        Nearest::new(&by_token, &bound, &world, &patterns).offers(),
        []
    );
    let sent = list(r#"["Bearer CANARY"]"#);
    composer.adopt(sessions, &sessions.rows[0], &sent).unwrap();
}

#[test]
fn documents_are_made_for_filters_and_pipelines() {
    gives(
        r#"{"find":"carts","filter":{"a.b":{"$gt":{"$numberLong":"5"}},"$or":[{"t":{"$all":["x","y"]}},{"z":{"$where":1}}],
            "n":{"$regularExpression":{"pattern":"^q-$","options":""}},"p":{"$near":[1.5,2]},"gone":{"$exists":false}}}"#,
        "[]",
        &[(
            "carts",
            &[
                r#""a":{"b":{"$numberLong":"6"}}"#,
                r#""t":["x","y"]"#,
                r#""n":"q-""#,
                r#""p":[1.5,2]"#,
                "$oid",
            ],
        )],
    );
    gives(
        r#"{"aggregate":"carts","pipeline":[{"$match":{"good":3}},{"$lookup":{"from":"goods","localField":"good","foreignField":"no","as":"g"}},
            {"$match":{"g.sizes":{"$elemMatch":{"$gte":9,"$lte":9}}}},{"$group":{"_id":1}},{"$match":{"sum":4}}]}"#,
        "[]",
        &[
            ("carts", &[r#""good":3"#]),
            ("goods", &[r#""no":3"#, r#""sizes":[9]"#]),
        ],
    );
}

#[test]
fn a_query_comes_nearer_with_each_value_and_hints_at_the_rest() {
    let (tables, patterns) = (tables(), Patterns::default());
    let world = World::new(&tables, []);
    let filter = filter(
        "select * from buyer where name = ? and id > ? and vip",
        &tables,
    )
    .unwrap();
    let nearest = |bound: &str| {
        let bound = list(bound);
        let nearest = Nearest::new(&filter, &bound, &world, &patterns);
        (nearest.distance, nearest.needs())
    };
    let distances = [
        r#"["x",90]"#,
        r#"["bob",90]"#,
        r#"["bob",8]"#,
        r#"["bob",6]"#,
    ]
    .map(|bound| nearest(bound).0);
    assert!(
        distances.is_sorted_by(|a, b| a > b) && distances[3] == 0.0,
        "{distances:?}"
    );
    let name = Need::Member {
        key: "x".into(),
        members: vec!["bob".into(), "ann".into()],
    };
    let id = Need::Numbers {
        left: Number::Integer(90),
        relation: Relation::Less,
        right: Number::Integer(7),
    };
    assert_eq!(nearest(r#"["x",90]"#).1, [name, id]);
}

#[test]
fn what_cannot_be_read_gives_no_filter() {
    let tables = tables();
    let deep = format!(
        "select 1 from buyer where {}vip{}",
        "(".repeat(5000),
        ")".repeat(5000)
    );
    for text in [
        "",
        "selec",
        "select 1",
        "select * from elsewhere",
        "call f(?)",
        "{}",
        "'",
        &deep,
    ] {
        assert!(filter(text, &tables).is_none(), "{text:.40}");
    }
    let long = format!(
        "select 1 from buyer where id = 0{}",
        " or id = 1 + 1".repeat(2000)
    );
    gives(&long, "[]", &[("BUYER", &[r#""ID":0"#])]);
    gives(
        "with buyer as (select * from buyer) select * from buyer where mystery(name) = 1",
        "[]",
        &[("BUYER", &[])],
    );
}

#[test]
fn rows_that_break_a_mapping_are_rationed_and_refused_ones_are_not_sent() {
    let (mut tables, patterns, mut vetting) = (tables(), Patterns::default(), Vetting::default());
    tables.0[1].columns[3].map(&json(r#"{"type":"integer","maximum":99}"#), true);
    let mut admitted = |sent: &str, totals: &[&str]| {
        let tests = totals.iter().cycle().take(160).map(|total| {
            let rows = format!(r#"[{{"table":"BILL","set":{{"ID":1,"TOTAL":{total}}}}}]"#);
            let input = json(&format!(r#"{{"body":{sent},"rows":{rows}}}"#));
            Test {
                calls: vec![Call {
                    input,
                    ..Call::default()
                }],
            }
        });
        tests
            .filter(|test| vetting.admit(test, &tables, &patterns))
            .count()
    };
    assert_eq!(admitted("0", &["null", "100", "9", r#""x""#]), 0);
    assert_eq!(admitted("0", &["50", "null"]), 80 + 80 / 15);
    assert_eq!(admitted("9", &["9"]), 160);
}
