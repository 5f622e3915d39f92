use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value as Json, json};
use tapfuzz_infer::schema::Document;
use tapfuzz_infer::{Api, Part, Shape};
use tapfuzz_traffic::{Limits, Value};

use crate::support::infer;

/// `api` with the document added, and the warnings.
fn merged(mut api: Api, document: Json) -> (Api, Vec<String>) {
    let (text, mut warnings) = (document.to_string(), Vec::new());
    let (url, warn) = ("file:///api.json".parse().unwrap(), &mut |text| {
        warnings.push(text)
    });
    let load = &mut |_: &_| anyhow::bail!("no such file");
    let document = Document::parse(text.as_bytes(), &url, &Limits::default(), load, warn);
    document.unwrap().add_to(&mut api, None, warn);
    (api, warnings)
}

fn read(paths: Json) -> Api {
    merged(Api::default(), json!({"openapi": "3.0.3", "paths": paths})).0
}

fn content(schema: Json) -> Json {
    json!({"content": {"application/json": {"schema": schema}}})
}

fn object(names: &str) -> Json {
    let fields = names
        .split(' ')
        .map(|name| (name.to_owned(), json!({"type": "string"})));
    json!({"properties": Json::Object(fields.collect())})
}

fn gives(schema: Json) -> Json {
    json!({"responses": {"200": content(schema)}})
}

fn body(schema: Json) -> Shape {
    let mut api = read(json!({"/a": {"post": {"requestBody": content(schema)}}}));
    api.operations[0].input.fields.swap_remove("body").unwrap()
}

fn names(api: &Api) -> Vec<String> {
    api.operations.iter().map(ToString::to_string).collect()
}

/// The links of an operation's first example, as `place <- operation place`.
fn links(api: &Api, name: &str) -> Vec<String> {
    let operation = api
        .operations
        .iter()
        .find(|o| o.to_string() == name)
        .unwrap();
    let (call, mut links) = (
        &api.examples[operation.examples[0] as usize].call,
        Vec::new(),
    );
    call.input.walk(&mut |place, value| {
        if let Value::Link(link) = value {
            assert!(link.call < call.id);
            let giver = &api.operations[api.examples[link.call as usize].operation];
            links.push(format!("{place} <- {giver} {}", link.place));
        }
    });
    links
}

#[test]
fn links_are_guessed_from_paths_and_names() {
    let api = read(json!({
        "/shelves/{id}/books/{isbn}": {"delete": {}},
        "/shelves/{id}/books": {"post": gives(json!({"properties": {"data": object("id isbn")}}))},
        "/shelves": {"post": gives(object("name id"))},
        "/loans": {"post": {"requestBody": content(object("book_id firstName genreCode id"))}},
        "/loans/{loan}": {"get": {}},
        "/genres": {"get": gives(json!({"items": object("code firstName")}))},
    }));
    assert_eq!(
        links(&api, "DELETE /shelves/{id}/books/{isbn}"),
        [
            "path[1] <- POST /shelves body.id",
            "path[3] <- POST /shelves/{id}/books body.data.isbn"
        ]
    );
    assert_eq!(
        links(&api, "POST /loans"),
        [
            "body.book_id <- POST /shelves/{id}/books body.data.id",
            "body.genreCode <- GET /genres body[0].code"
        ]
    );
    assert_eq!(
        links(&api, "GET /loans/{loan}"),
        ["path[1] <- POST /loans body.id"]
    );
    assert_eq!(api.examples.last().unwrap().call.method, "DELETE");
    assert!(api.examples.iter().all(|example| example.status.is_none()));
}

#[test]
fn a_name_that_one_verb_was_given_is_used_with_the_others() {
    let takes = json!({"post": {"requestBody": content(object("name"))}});
    let api = read(json!({"/user/add": takes, "/user/delete": takes, "/user/get": takes}));
    assert_eq!(
        links(&api, "POST /user/get"),
        ["body.name <- POST /user/add body.name"]
    );
    let sent = |example: &tapfuzz_infer::Example| example.call.part(Part::Body).unwrap().to_json();
    let deletion = &api.examples[api.operations[1].examples[0] as usize];
    assert_eq!(sent(deletion), sent(&api.examples[0]));
    assert_eq!(api.examples.last().unwrap().operation, 1);
}

#[test]
fn a_declared_link_is_followed_where_names_say_nothing() {
    let link = json!({"operationId": "show", "parameters": {"x": "$response.body#/a/0"}});
    let api = read(json!({
        "/make": {"post": {"responses": {"201": {"links": {"next": link}}}}},
        "/show/{x}": {"get": {"operationId": "show"}},
    }));
    assert_eq!(
        links(&api, "GET /show/{x}"),
        ["path[1] <- POST /make body.a[0]"]
    );
}

#[test]
fn json_rpc_params_are_linked_by_their_names() {
    let param = json!({"name": "job_id", "required": true, "schema": {"type": "string"}});
    let methods = json!([
        {"name": "cancelJob", "params": [param]},
        {"name": "addJob", "params": [], "result": {"name": "job", "schema": object("id")}},
    ]);
    let (api, _) = merged(
        Api::default(),
        json!({"openrpc": "1.3.2", "methods": methods}),
    );
    assert_eq!(
        links(&api, "POST / cancelJob"),
        ["body.params[0] <- POST / addJob body.result.id"]
    );
}

#[test]
fn the_schema_settles_the_templates_of_recorded_calls() {
    let recorded = infer(&[
        "GET /gate/v1/users/ann",
        "GET /gate/v1/users/me",
        "GET /health",
    ]);
    let paths = json!({"/users/{name}": {"get": {}, "delete": {}}, "/users/me": {"get": {}}});
    let (api, warnings) = merged(
        recorded,
        json!({"swagger": "2.0", "basePath": "/v1", "paths": paths}),
    );
    assert_eq!(
        names(&api),
        [
            "GET /gate/v1/users/{name}",
            "GET /gate/v1/users/me",
            "GET /health",
            "DELETE /gate/v1/users/{name}"
        ]
    );
    assert_eq!(api.calls(), 3);
    assert_eq!(api.operations[0].examples, [0]);
    assert!(
        warnings[0].contains("recorded under /gate/v1"),
        "{warnings:?}"
    );
}

#[test]
fn recursion_is_bounded_and_a_bad_operation_spares_the_rest() {
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let takes = |name| json!({"post": {"requestBody": content(to(name))}});
    let schemas = json!({
        "Cycle": {"required": ["a", "b"], "properties": {"a": to("Cycle"), "b": to("Cycle")}},
        "Loop": {"allOf": [to("Loop")], "oneOf": [to("Loop"), to("Cycle")]},
    });
    let paths = json!({
        "/cycle": takes("Cycle"), "/loop": takes("Loop"), "/lost": takes("Lost"),
        "/bad": {"get": {"parameters": [{"in": "query"}]}},
    });
    let document = json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}});
    let (api, warnings) = merged(Api::default(), document);
    assert_eq!(names(&api), ["POST /cycle", "POST /loop", "POST /lost"]);
    assert!(
        api.examples
            .iter()
            .all(|e| e.call.input.to_json().len() < 1000)
    );
    assert_eq!(
        warnings[0],
        "GET /bad: a parameter has no name; it is left out"
    );
    assert!(warnings[1].starts_with("POST /lost: $ref #/components/schemas/Lost: there is no"));
}

#[test]
fn a_schema_that_asks_for_too_much_gets_a_bounded_value() {
    let shape = body(json!({"minItems": 1_000_000, "items": {"minLength": 1_000_000_000}}));
    assert!(shape.example().to_json().len() < 8 << 20);
}

#[test]
fn edges_lie_at_and_just_past_each_bound() {
    let edges = |schema| Vec::from_iter(body(schema).edges().iter().map(Value::to_json));
    assert_eq!(
        edges(json!({"type": "integer", "minimum": 1, "maximum": 5, "exclusiveMaximum": true})),
        ["1", "0", "4", "5"]
    );
    assert_eq!(
        edges(json!({"type": "number", "maximum": 0.5})),
        ["0.5", "0.51"]
    );
    assert_eq!(edges(json!({"enum": ["a", 2]})), ["\"a\"", "2"]);
    assert_eq!(
        edges(json!({"items": {"enum": [7]}, "minItems": 1, "maxItems": 2})),
        ["[7]", "[]", "[7,7]", "[7,7,7]"]
    );
    assert_eq!(
        edges(json!({"properties": {"id": {"const": 1, "readOnly": true}}})),
        [r#"{"id":1}"#]
    );
    let lengths = body(json!({"type": "string", "minLength": 2, "maxLength": 300})).edges();
    assert_eq!(
        Vec::from_iter(lengths.iter().map(|v| v.text().unwrap().len())),
        [2, 1, 300, 301]
    );
    let branches = edges(
        json!({"oneOf": [{"type": "object", "required": ["a"], "properties": {"a": {"const": 1}}}, {"type": "null"}]}),
    );
    assert_eq!(branches, [r#"{"a":1}"#, "null"]);
}

#[test]
fn parameters_are_spelled_in_their_styles() {
    let list = json!({"type": "array", "items": {}, "example": [1, 2]});
    let map = json!({"type": "object", "example": {"r": 1, "g": 2}});
    let query = |name, style, explode, schema: &Json| json!({"name": name, "in": "query", "style": style, "explode": explode, "schema": schema});
    let parameters = json!([
        {"name": "m", "in": "path", "style": "matrix", "schema": list},
        query("a", "form", true, &list), query("b", "form", false, &list),
        query("c", "pipeDelimited", false, &list), query("d", "deepObject", true, &map),
        query("e", "form", true, &map),
        {"name": "f", "in": "query", "content": {"application/json": {"schema": map}}},
    ]);
    let api = read(json!({"/x/{m}.csv": {"get": {"parameters": parameters}}}));
    let call = &api.examples[0].call;
    assert_eq!(
        (call.segments()[1].text(), &*call.suffix),
        (Some(";m=1,2"), ".csv")
    );
    let pairs = call
        .part(Part::Query)
        .unwrap()
        .to_pairs()
        .map(|(k, v)| format!("{k}={v}"));
    assert_eq!(
        Vec::from_iter(pairs).join("&"),
        r#"a=1&a=2&b=1,2&c=1|2&d[g]=2&d[r]=1&g=2&r=1&f={"g":2,"r":1}"#
    );
}

#[test]
fn made_up_values_name_only_reserved_hosts_and_no_read_only_field() {
    let shape = body(
        json!({"required": ["id", "hook", "mail", "peer", "site"], "properties": {
            "id": {"type": "integer", "readOnly": true},
            "hook": {"type": "string", "example": "https://hooks.shop.example.org/a"},
            "mail": {"type": "string", "default": "ann@mail.example.net"},
            "peer": {"type": "string", "example": "127.0.0.9:80"},
            "site": {"type": "string", "pattern": "^https://[a-z]+\\.(com|test)$"},
        }}),
    );
    let rng = &mut StdRng::seed_from_u64(1);
    for value in (0..50)
        .map(|_| shape.generate(rng))
        .chain([shape.example()])
    {
        let text = value.to_json().replace("example.com", "");
        assert!(
            ![".org", ".net", ".com", "127.", "\"id\""]
                .iter()
                .any(|bad| text.contains(bad)),
            "{text}"
        );
    }
}

#[test]
fn subtypes_that_only_their_base_tells_apart_are_made() {
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let subtype = |field| json!({"allOf": [named("Payment"), object(field)]});
    let payments = json!({"type": "array", "items": {"oneOf": [named("Card"), named("Bank")]}});
    let base = json!({"properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind"}});
    let document = json!({
        "openapi": "3.0.3",
        "paths": {"/a": {"post": {"requestBody": content(payments)}}},
        "components": {"schemas": {"Payment": base, "Card": subtype("pan"), "Bank": subtype("iban")}},
    });
    let api = merged(Api::default(), document).0;
    let example = api.operations[0].input.fields["body"].example().to_json();
    assert!(example.contains(r#""kind":"Card""#), "{example}");
}

#[test]
fn a_question_mark_in_braces_starts_no_query() {
    let api = read(json!({"/users/{id?}": {"get": {}}, "/pets{?status}": {"get": {}}}));
    let mut names = names(&api);
    names.sort();
    assert_eq!(names, ["GET /pets", "GET /users/{id}"]);
}

#[test]
fn a_reply_of_another_media_type_has_no_contract() {
    let api = read(json!({"/a": {"get": gives(object("id"))}}));
    let promised = api.operations[0].promised.as_ref().unwrap();
    assert!(promised.contract(200, "application/json").is_some());
    assert!(promised.contract(200, "application/problem+json").is_none());
}
