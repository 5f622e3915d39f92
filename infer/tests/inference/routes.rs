use tapfuzz_infer::Inference;
use tapfuzz_traffic::Limits;

use crate::support::{exchange, infer, links, operations};

#[test]
fn a_format_or_a_custom_method_follows_the_parameter() {
    assert_eq!(
        operations(&[
            "GET /issues/7.json",
            "GET /issues/8.json",
            "GET /issues.json",
            "POST /jobs/9:cancel"
        ]),
        [
            "GET /issues/{issueId}.json",
            "GET /issues.json",
            "POST /jobs/{jobId}:cancel"
        ]
    );
}

#[test]
fn two_names_in_a_row_are_two_parameters() {
    let repo = r#" -> {"stars":1,"forks":2}"#;
    let session = ["ann/site", "bob/tools", "eve/notes"].map(|path| {
        [
            format!("GET /repos/{path}{repo}"),
            format!(r#"GET /repos/{path}/issues -> [{{"n":1}}]"#),
        ]
    });
    let session: Vec<_> = session.iter().flatten().map(|text| &**text).collect();
    assert_eq!(
        operations(&session),
        [
            "GET /repos/{repoId}/{value}",
            "GET /repos/{repoId}/{value}/issues"
        ]
    );
}

#[test]
fn a_long_recording_keeps_few_examples_with_their_links_and_counts_every_call() {
    let mut session =
        vec![r#"POST /login | {"user":"a","password":"p"} -> {"token":"tok-000001"}"#.to_owned()];
    for n in 0..3000 {
        let extra = if n == 2900 { r#","gift":true"# } else { "" };
        session.push(format!(
            r#"POST /orders | Authorization: Bearer tok-000001 | {{"n":1{extra}}} -> {{"id":{n}}}"#
        ));
    }
    session.push("DELETE /orders/2990 | Authorization: Bearer tok-000001".into());
    let session: Vec<_> = session.iter().map(|text| &**text).collect();
    let api = infer(&session);
    assert_eq!(api.calls(), 3002);
    assert!(api.examples.len() < 320, "{}", api.examples.len());
    let body = &api.operations[1].input.fields["body"];
    assert!(body.requires("n") && body.fields.contains_key("gift") && !body.requires("gift"));
    let maker = api.examples.len() - 2;
    assert_eq!(
        links(&session),
        [
            format!("path[1] <- {maker}:body.id"),
            "header.authorization <- Bearer 0:body.token".into()
        ]
    );
}

#[test]
fn keys_that_are_data_make_a_map() {
    let api = infer(&[r#"GET /rates -> {"2024-01-01":1.5,"2024-01-02":2,"base":"EUR"}"#]);
    let reply = &api.operations[0].replies[&200];
    assert_eq!(reply.fields.keys().collect::<Vec<_>>(), ["base"]);
    assert_eq!(reply.entries.as_ref().unwrap().types, ["number"]);
}

#[test]
fn a_version_is_no_parameter_until_there_are_many() {
    let versions = [
        "GET /rest/api/2/issue/7",
        "GET /2010-04-01/calls",
        "GET /feed/1.0/news",
    ];
    assert_eq!(
        operations(&versions),
        ["GET /rest/api/2/issue/{issueId}", versions[1], versions[2]]
    );
    assert_eq!(
        operations(&["GET /api/1/posts", "GET /api/2/posts", "GET /api/3/posts"]),
        ["GET /api/{apiId}/posts"]
    );
}

#[test]
fn a_parameter_is_named_after_its_collection() {
    assert_eq!(
        operations(&["GET /order-items/7", "GET /user/user1", "GET /hash/sha1"]),
        [
            "GET /order-items/{orderItemId}",
            "GET /user/{userId}",
            "GET /hash/sha1"
        ]
    );
}

#[test]
fn past_the_limit_only_known_operations_are_counted() {
    let mut inference = Inference::new(Limits {
        operations: 2,
        ..Limits::default()
    });
    for text in [
        "GET /a/1",
        "GET /b",
        "GET /c",
        "PUT /b",
        "GET https://b.test/",
        "GET /a/2",
    ] {
        inference.add(&exchange(text));
    }
    let apis = inference.finish();
    let calls: Vec<_> = apis
        .iter()
        .flat_map(|api| &api.operations)
        .map(|o| o.calls)
        .collect();
    assert_eq!((apis.len(), calls), (1, vec![2, 1]));
}

#[test]
fn many_words_are_values_unless_each_has_its_own_query() {
    let count = |own_query: bool| {
        let call = |c: char| {
            let key = if own_query { c } else { 'q' };
            format!(r#"GET /wiki/word{c}?{key}=1 -> {{"ok":true}}"#)
        };
        let session: Vec<_> = ('a'..='z').map(call).collect();
        operations(&session.iter().map(|text| &**text).collect::<Vec<_>>()).len()
    };
    assert_eq!((count(false), count(true)), (1, 26));
}
