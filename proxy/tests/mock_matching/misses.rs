use super::*;

fn miss(mock: &Mock, sent: &str) -> serde_json::Value {
    let response = reply(mock, sent, Via::Proxy).response;
    assert_eq!(response.status, 404);
    serde_json::from_slice(&response.body.bytes).unwrap()
}

#[test]
fn a_miss_names_the_nearest_entry_and_the_difference() {
    let mock = mock(&[
        ("GET /v1/products", "200"),
        ("GET /v1/customers", "200"),
        (r#"POST /v1/charges {"amount":900,"currency":"usd"}"#, "201"),
        (
            r#"POST /v1/charges {"amount":100,"currency":"eur","note":"x"}"#,
            "201",
        ),
    ]);
    let typo = miss(&mock, "GET /v1/custmers");
    assert_eq!(typo["nearest"], "GET https://api.test/v1/customers");
    assert_eq!(
        typo["differences"][0],
        r#"path: recorded "/v1/customers", got "/v1/custmers""#
    );
    assert_eq!(
        miss(&mock, r#"POST /v1/charges {"amount":101,"currency":"eur"}"#)["differences"],
        serde_json::json!([
            "body.amount: recorded 100, got 101",
            r#"body.note: recorded "x", got nothing"#
        ])
    );
    assert_eq!(
        miss(&mock, "GET https://b.test/v1/products")["differences"][0],
        "origin: recorded https://api.test"
    );
}

#[test]
fn a_miss_shows_no_credential() {
    let mock = mock(&[
        (
            r#"POST /login?api_key=CANARY1 {"user":"a","password":"CANARY2"}"#,
            "200",
        ),
        (
            "POST /soap <user>a</user><password>CANARY3</password>",
            "200",
        ),
    ]);
    for sent in [
        "POST https://u:CANARY4@api.test/login?token=CANARY5 {\"user\":\"b\",\"password\":\"CANARY6\"}\nCookie: s=CANARY7",
        "POST /hooks/T0aaaaaaaaCANARYaaaaaaaa9?key=CANARY-of-a-map {\"note\":\"sk_live_0000CANARY000000000000\"}",
        "POST /soap <user>b</user><password>CANARY8</password>",
    ] {
        let report = miss(&mock, sent).to_string();
        assert!(
            report.contains("body") && !report.contains("CANARY"),
            "{report}"
        );
    }
}

#[test]
fn nearest_answers_from_the_same_operation_with_the_callers_values() {
    let mock = nearest_mock(&[
        (
            "GET /v1/users/1",
            r#"200 {"id":1,"visits":1,"self":"/v1/users/1","next":"/v1/users/10","posts":[{"id":1}]}"#,
        ),
        ("GET /v1/teams/red", r#"200 {"slug":"red","size":3}"#),
        (
            r#"POST /v1/charges {"amount":5,"currency":"eur"}"#,
            r#"201 {"amount":5,"fee":5,"code":"eur","big":1.10}"#,
        ),
        ("GET /v1/cats", "200 cats"),
    ]);
    check(
        &mock,
        &[
            (
                "GET /v1/users/42",
                r#"{"id":42,"visits":1,"self":"/v1/users/42","next":"/v1/users/10","posts":[{"id":1}]}"#,
            ),
            ("GET /v1/teams/blue", r#"{"slug":"blue","size":3}"#),
            (
                r#"POST /v1/charges {"amount":7,"currency":"u\"sd"}"#,
                r#"{"amount":7,"fee":5,"code":"u\"sd","big":1.10}"#,
            ),
            ("GET /v1/cats?page=2", "cats"),
            ("GET /v1/bills", "miss"),
            ("GET /v2/cats", "miss"),
            ("GET /v1/users/search", "miss"),
            ("DELETE /v1/users/1", "miss"),
            ("GET https://other.test/v1/users/1", "miss"),
        ],
    );
    assert_eq!(mock.misses(), 5);
}

#[test]
fn nearest_never_answers_one_method_with_another() {
    let call = |method, n| {
        format!(r#"POST / {{"jsonrpc":"2.0","id":{n},"method":"{method}","params":{{"n":{n}}}}}"#)
    };
    let mock = nearest_mock(&[(&call("get", 1), r#"200 {"id":1,"result":{"n":1}}"#)]);
    check(
        &mock,
        &[
            (&call("get", 2), r#"{"id":2,"result":{"n":2}}"#),
            (&call("set", 1), "miss"),
        ],
    );
}

#[test]
fn an_echo_never_turns_into_markup_or_a_header() {
    let mock = nearest_mock(&[(
        "GET /page?ref=order-12345",
        "200 <b>order-12345</b>\nX-Ref: order-12345",
    )]);
    check(
        &mock,
        &[
            ("GET /page?ref=order-9", "<b>order-9</b>"),
            ("GET /page?ref=<script>", "<b>order-12345</b>"),
        ],
    );
    let response = reply(&mock, "GET /page?ref=a%0D%0Ab", Via::Proxy).response;
    assert_eq!(response.headers.get("x-ref"), Some("order-12345"));
}
