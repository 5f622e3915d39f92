use super::*;

fn call(id: &str, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

#[test]
fn calls_match_however_they_were_batched() {
    let notification = r#"{"jsonrpc":"2.0","method":"log"}"#;
    let batch = format!(
        "POST /rpc [{},{notification},{}]",
        call("1", "add", "[1,2]"),
        call("2", "ping", "[]")
    );
    let mock = mock(&[
        (
            &batch,
            r#"200 [{"id":2,"result":"pong"},{"id":1,"result":{"id":1}}]"#,
        ),
        (
            &format!("POST /rpc {}", call("3", "add", "[2,2]")),
            r#"200 {"id":3,"result":4}"#,
        ),
    ]);
    check(
        &mock,
        &[
            (
                &format!("POST /rpc {}", call(r#""x""#, "add", "[1,2]")),
                r#"{"id":"x","result":{"id":1}}"#,
            ),
            (
                r#"POST /rpc {"jsonrpc":"2.0","method":"ping","id":null}"#,
                r#"{"id":null,"result":"pong"}"#,
            ),
            (
                &format!(
                    "POST /rpc [{notification},{},{}]",
                    call("8", "add", "[2,2]"),
                    call("9", "ping", "{}")
                ),
                r#"[{"id":8,"result":4},{"id":9,"result":"pong"}]"#,
            ),
            (&format!("POST /rpc [{notification}]"), ""),
            (&format!("POST /rpc {}", call("1", "add", "[2,1]")), "miss"),
            (&format!("POST /rpc {}", call("1", "sub", "[1,2]")), "miss"),
        ],
    );
}

#[test]
fn a_batch_that_misses_uses_up_no_answer() {
    let next = call("1", "next", "[]");
    let sent = format!("POST / {next}");
    let mock = mock(&[(&sent, "200 first"), (&sent, "200 second")]);
    check(
        &mock,
        &[
            (
                &format!("POST / [{next},{}]", call("2", "other", "[]")),
                "miss",
            ),
            (&sent, "first"),
        ],
    );
}

#[test]
fn a_reply_in_an_event_stream_gets_the_callers_id() {
    let batch = |a, b| format!("POST / [{},{}]", call(a, "a", "[]"), call(b, "b", "[]"));
    let mock = mock(&[(
        &batch("1", "2"),
        r#"200 data: {"id":2,"result":2}¶¶data: {"id":1,"result":1}¶¶"#,
    )]);
    assert_eq!(
        ask(&mock, &batch("2", "3")),
        "data: {\"id\":3,\"result\":2}\r\n\r\ndata: {\"id\":2,\"result\":1}\r\n\r\n"
    );
}

#[test]
fn graphql_matches_by_operation_and_variables() {
    let post = |query: &str, rest: &str| format!(r#"POST /graphql {{"query":"{query}"{rest}}}"#);
    let film = "query Film($id: ID) { film(id: $id) { title year } }";
    let persisted =
        |hash| format!(r#"GET /graphql?extensions={{"persistedQuery":{{"sha256Hash":"{hash}"}}}}"#);
    let mock = mock(&[
        (&post(film, r#","variables":{"id":1}"#), "200 one"),
        (&post(film, r#","variables":{"id":2}"#), "200 two"),
        (&post("query Me { user(id: 7) { name } }", ""), "200 me"),
        (&post("{ a { b } }", ""), "200 anonymous"),
        (&persisted("ab"), "200 persisted"),
    ]);
    let relaid = r"# all of it\nquery Film($id:ID){film(id:$id){year,title,__typename}}";
    check(
        &mock,
        &[
            (
                &post(relaid, r#","operationName":"Film","variables":{"id":2}"#),
                "two",
            ),
            (&post(film, r#","variables":{"id":3}"#), "miss"),
            (
                &post(&film.replace("Film", "Other"), r#","variables":{"id":1}"#),
                "miss",
            ),
            (
                &post(
                    "query Me{user(id:7){name}}",
                    r#","variables":{},"operationName":null"#,
                ),
                "me",
            ),
            (&post("query Me { user(id: 8) { name } }", ""), "miss"),
            (&post("{a{b}}", ""), "anonymous"),
            (&post("{a{c}}", ""), "miss"),
            (&persisted("ab"), "persisted"),
            (&persisted("cd"), "miss"),
        ],
    );
}
