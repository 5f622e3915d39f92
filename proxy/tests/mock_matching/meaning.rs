use super::*;

#[test]
fn urls_match_whatever_their_spelling() {
    let mock = mock(&[
        ("GET /a%20b/c?x=1&y=p+q&x=2", "200 yes"),
        ("GET /a%2Fb", "200 slash"),
    ]);
    check(
        &mock,
        &[
            ("GET /a%20b/%63?y=p%20q&x=1&x=2", "yes"),
            ("GET https://API.test:443/a%2fb?", "slash"),
            ("GET /a/b", "miss"),
            ("GET /a%20b/c?x=2&y=p+q&x=1", "miss"),
            ("GET /a%20b/c?x=1&y=p+q&x=2&z=", "miss"),
            ("DELETE /a%2Fb", "miss"),
            ("GET https://other.test/a%2Fb", "miss"),
            ("GET https://api.test:8443/a%2Fb", "miss"),
        ],
    );
}

#[test]
fn json_matches_by_value_and_type() {
    let mock = mock(&[
        (
            r#"POST /x {"a":{"b":[1,"é"]},"c":null,"d":{}}"#,
            "200 nested",
        ),
        (r#"POST /x {"n":100}"#, "200 hundred"),
        (r#"POST /x {"n":1.10}"#, "200 1.10"),
        (r#"POST /x {"n":1.1}"#, "200 1.1"),
    ]);
    check(
        &mock,
        &[
            (
                r#"POST /x { "d": {}, "c": null, "a": {"b": [1.0, "\u00e9"]} }"#,
                "nested",
            ),
            (r#"POST /x {"a.b":[1,"é"],"c":null,"d":{}}"#, "miss"),
            (r#"POST /x {"a":{"b":["é",1]},"c":null,"d":{}}"#, "miss"),
            (r#"POST /x {"a":{"b":[1,"é"]},"c":null,"d":[]}"#, "miss"),
            (r#"POST /x {"n":1e2}"#, "hundred"),
            (r#"POST /x {"n":"100"}"#, "miss"),
            (r#"POST /x {"n":-100}"#, "miss"),
            (r#"POST /x {"n":1.1}"#, "1.1"),
            (r#"POST /x {"n":1.10}"#, "1.10"),
            ("POST /x", "miss"),
        ],
    );
}

#[test]
fn forms_and_multipart_match_by_their_fields() {
    let form = |body| format!("POST /f {body}\ncontent-type: application/x-www-form-urlencoded");
    let upload = |path, boundary, kind, content| {
        format!(
            "POST /{path} --{boundary}¶Content-Disposition: form-data; name=\"f\"; filename=\"a.txt\"¶\
             Content-Type: {kind}¶¶{content}¶--{boundary}--\n\
             content-type: multipart/form-data; boundary={boundary}"
        )
    };
    let mock = mock(&[
        (&form("a=1&b=x+y"), "200 form"),
        (&upload("u", "one", "text/plain", "hello"), "200 upload"),
        (&upload("dropped", "one", "text/plain", ""), "200 any file"),
    ]);
    check(
        &mock,
        &[
            (&form("b=x%20y&a=1"), "form"),
            (&form("b=x&a=1"), "miss"),
            (
                &upload("u", "two", "application/octet-stream", "hello"),
                "upload",
            ),
            (&upload("u", "two", "text/plain", "other"), "miss"),
            (&upload("dropped", "two", "text/plain", "other"), "any file"),
        ],
    );
}

#[test]
fn headers_that_name_the_operation_or_the_representation_count() {
    let mock = mock(&[
        ("POST / {}\nX-Amz-Target: Db.Scan", "200 scan"),
        ("GET /r\nAccept: text/xml", "200 xml"),
        ("GET /r\nAccept: application/json", "200 json"),
        ("GET /r\nRange: bytes=0-1", "206 part"),
        ("GET /cached\nIf-None-Match: x", "304"),
    ]);
    check(
        &mock,
        &[
            ("POST / {}\nx-amz-target: Db.Scan", "scan"),
            ("POST / {}\nx-amz-target: Db.Drop", "miss"),
            ("GET /r\naccept: application/json", "json"),
            ("GET /r\nrange: bytes=0-2", "miss"),
            ("GET /cached\nif-none-match: x", ""),
            ("GET /cached", "miss"),
        ],
    );
}

#[test]
fn as_a_server_the_host_header_picks_between_origins() {
    let mock = mock(&[
        ("GET http://a.test/both", "301 moved"),
        ("GET https://a.test/both", "200 a"),
        ("GET https://b.test/both", "200 b"),
        ("GET https://b.test/only", "200 only b"),
        (
            "GET https://b.test/old",
            "302\nLocation: https://b.test/only?x=1",
        ),
    ]);
    for (sent, expected) in [
        ("GET http://localhost:7878/only", "only b"),
        ("GET http://a.test/both", "a"),
        ("GET http://b.test:7878/both", "b"),
        ("GET http://a.test/only", "miss"),
        ("GET http://localhost:7878/both", "miss"),
    ] {
        assert_eq!(ask_via(&mock, sent, Via::Server), expected, "{sent}");
    }
    assert_eq!(ask(&mock, "GET http://a.test/both"), "moved");
    let redirect = reply(&mock, "GET http://localhost:7878/old", Via::Server).response;
    assert_eq!(
        redirect.headers.get("location"),
        Some("http://localhost:7878/only?x=1")
    );
}

#[test]
fn ignored_fields_are_named_by_key_or_by_place() {
    let ignore = ["query.r", "body.meta", "body.items[].tag", "note"]
        .map(String::from)
        .into();
    let body = |n, x| {
        format!(
            r#"POST /x?r={x} {{"meta":{{"a":{x}}},"items":[{{"n":{n},"tag":{x},"note":{x}}}]}}"#
        )
    };
    let mock = mock_with(
        &[(&body(1, 1), "200 yes")],
        Matching {
            ignore,
            ..Matching::default()
        },
    );
    check(&mock, &[(&body(1, 2), "yes"), (&body(2, 1), "miss")]);
}

#[test]
fn the_admin_api_needs_a_local_client_and_a_local_name() {
    let mock = mock(&[]);
    for (host, is_local, status) in [
        ("localhost", true, 200),
        ("[::1]", true, 200),
        ("localhost", false, 403),
        ("rebound.test", true, 403),
    ] {
        let request = request(&format!("GET http://{host}/__tapfuzz/count"));
        let incoming = Incoming {
            request,
            via: Via::Server,
            worker: String::new(),
            is_local,
        };
        assert_eq!(
            mock.respond(&Arc::new(incoming)).response.status,
            status,
            "{host}"
        );
    }
}
