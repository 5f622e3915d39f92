use tapfuzz_infer::{Part, Shape};
use tapfuzz_traffic::Value;

use crate::support::{infer, links, operations};

fn names(shape: &Shape) -> Vec<&str> {
    shape.fields.keys().map(String::as_str).collect()
}

#[test]
fn json_rpc_is_split_by_method_and_rest_is_not() {
    assert_eq!(
        operations(&[
            r#"POST /rpc | {"jsonrpc":"2.0","method":"ping"}"#,
            r#"POST /rpc | {"method":"add","params":[1,2],"id":1}"#,
            r#"POST /pay | {"method":"card","id":1}"#,
            r#"POST /pay | {"method":"cash","params":{},"amount":1}"#,
        ]),
        ["POST /rpc ping", "POST /rpc add", "POST /pay"]
    );
}

#[test]
fn a_batch_is_paired_with_its_replies_by_id() {
    let api = infer(&[concat!(
        r#"POST /rpc | [{"jsonrpc":"2.0","method":"a","params":["x",1],"id":1},"#,
        r#"{"jsonrpc":"2.0","method":"a","params":["y"],"id":"1"},{"jsonrpc":"2.0","method":"note"}]"#,
        r#" -> [{"id":"1","result":null,"error":{"code":1}},{"id":1,"result":{"n":1},"error":null}]"#,
    )]);
    let succeeded: Vec<_> = api.examples.iter().map(|e| e.succeeded()).collect();
    assert_eq!(succeeded, [true, false, true]);
    let [a, note] = &api.operations[..] else {
        panic!("{:?}", api.operations)
    };
    assert_eq!(
        (names(&a.result), &*a.result.types),
        (vec!["n"], &["object"][..])
    );
    assert_eq!(names(&a.error), ["code"]);
    assert!(note.result.types.is_empty());
    let params = &a.input.fields["body"].fields["params"];
    let positions = params.positions.iter().flatten();
    let types: Vec<_> = positions.map(|shape| shape.types.join("|")).collect();
    assert_eq!(types, ["string", "number"]);
    assert_eq!(params.required_positions(), 1);
}

#[test]
fn neither_the_envelope_nor_an_error_gives_a_link() {
    assert_eq!(
        links(&[
            r#"POST /rpc | {"method":"a","params":[],"id":1} -> {"id":"id-7733x","result":"2089b05ecca3d829"}"#,
            r#"POST /rpc | {"method":"a","params":[],"id":2} -> {"id":2,"error":{"data":"e-9911x"}}"#,
            r#"POST /rpc | {"method":"b","params":["2089b05ecca3d829","e-9911x","id-7733x"],"id":"id-7733x"}"#,
        ]),
        ["body.params[0] <- 0:body.result"]
    );
}

#[test]
fn a_json_rpc_method_is_safe_by_its_name() {
    let is_safe = |method: &&str| {
        let call = format!(r#"POST / | {{"jsonrpc":"2.0","method":"{method}"}}"#);
        infer(&[&call]).examples[0].call.is_safe()
    };
    let reads = "eth_getBalance host.get getblockcount system.listMethods job.tellStatus";
    let writes = "list.create wipe_list getOrCreate getnew.delete listen transfer get_and_lock";
    let all = format!("{reads} {writes}");
    let safe: Vec<_> = all.split(' ').filter(is_safe).collect();
    assert_eq!(safe.join(" "), reads);
}

#[test]
fn graphql_is_split_by_operation() {
    let api = infer(&[
        r##"POST /g | {"query":"# mutation\nquery Me($a: In = {b: \"}\"}) @live { me { id } }"}"##,
        r#"POST /g | {"query":"fragment F on U {id} query A {a} mutation B {b{...F}}","operationName":"B"}"#,
        r#"POST /g | [{"query":"{ x: user(id: 1) { id } posts @skip(if: true) }"},{"query":"mutation{buy}"}]"#,
        r#"POST /g | {"operationName":"Pay","extensions":{"persistedQuery":{"sha256Hash":"ab"}}}"#,
        r#"GET /g?extensions={"persistedQuery":{"sha256Hash":"cd"}}"#,
        "POST /g | Content-Type: application/graphql | {raw}",
        r#"POST /search | {"query":"query cats"}"#,
        r#"GET /search?query={"a":1}"#,
    ]);
    let found = api.examples.iter().map(|example| {
        let operation = &api.operations[example.operation];
        format!("{operation} {}", example.call.is_safe())
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            "POST /g Me true",
            "POST /g B false",
            "POST /g {user,posts} true",
            "POST /g {buy} false",
            "POST /g Pay false",
            "GET /g cd true",
            "POST /g {raw} true",
            "POST /search false",
            "GET /search true",
        ]
    );
}

#[test]
fn graphql_variables_in_a_query_are_a_value_and_the_rest_is_envelope() {
    let api =
        infer(&[r#"GET /g?query={a}&variables={"id":7} -> {"data":{"a":null},"errors":[{}]}"#]);
    let call = &api.examples[0].call;
    let mut open = Vec::new();
    call.input.walk(&mut |place, value| {
        if Part::of(place) == Some(Part::Query) && value.is_leaf() && !api.is_envelope(call, place)
        {
            open.push((place.to_string(), value.clone()));
        }
    });
    assert_eq!(
        open,
        [("query.variables.id".into(), Value::Number("7".into()))]
    );
    let (_, sent) = call.part(Part::Query).unwrap().to_pairs().last().unwrap();
    assert_eq!(sent, r#"{"id":7}"#);
    assert!(!api.examples[0].succeeded());
}

#[test]
fn soap_is_split_by_operation_and_linked_like_json() {
    let envelope = |body: &str| {
        format!(
            "Content-Type: text/xml | <s:Envelope xmlns:s='urn:s'><s:Body>{body}</s:Body></s:Envelope>"
        )
    };
    let exchange = |sent, got| format!("POST /ws | {} -> {}", envelope(sent), envelope(got));
    let create = exchange(
        "<m:AddOrder/>",
        "<m:Added><m:orderId>7</m:orderId></m:Added>",
    );
    let get = exchange(
        "<m:GetOrder><m:orderId>7</m:orderId></m:GetOrder>",
        "<s:Fault/>",
    );
    let session = [&*create, &*get];
    assert_eq!(
        operations(&session),
        ["POST /ws AddOrder", "POST /ws GetOrder"]
    );
    assert_eq!(
        links(&session),
        [
            "body.s:Envelope.s:Body.m:GetOrder.m:orderId <- 0:body.s:Envelope.s:Body.m:Added.m:orderId"
        ]
    );
    let get = &infer(&session).examples[1];
    assert!(get.call.is_safe() && get.failed);
}
