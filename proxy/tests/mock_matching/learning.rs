use super::*;

const A: &str = "0b7e3c52-91af-4d08-b6e4-7c1d5a9f2e30";
const B: &str = "6f2d8a14-c3b9-47e5-a0d1-9e4b7f3c8a62";
const C: &str = "d94a1e70-5b2c-4f83-8c6d-2a0f9b5e1d47";
const NEW: &str = "38c5f9b1-7d04-4a2e-95b8-e1c6a3d70f59";

/// Records `sent` and `reply` once for each of `values`, in place of `$`, then sends a new value.
fn answer_to_new(sent: &str, replies: &[&str], values: &[&str], new: &str) -> String {
    let filled = values.iter().zip(replies.iter().cycle());
    let entries: Vec<_> = filled
        .map(|(value, reply)| (sent.replace('$', value), reply.replace('$', value)))
        .collect();
    let entries: Vec<_> = entries
        .iter()
        .map(|(sent, reply)| (&**sent, &**reply))
        .collect();
    ask(&mock(&entries), &sent.replace('$', new))
}

#[test]
fn the_clients_clock_is_volatile_and_other_times_are_not() {
    for now in [
        "1750000002",
        "1750000002123",
        "1750000002.5",
        "2025-06-15T17:06:41%2B02:00",
        "20250615T150640Z",
    ] {
        assert_eq!(
            answer_to_new("GET /x?at=$", &["200 yes"], &[now], "1760000000"),
            "yes",
            "{now}"
        );
    }
    for then in ["1740000000", "2025-06-15", "2025-01-01T00:00:00Z"] {
        assert_eq!(
            answer_to_new("GET /x?timestamp=$", &["200 yes"], &[then], "1760000000"),
            "miss",
            "{then}"
        );
    }
}

#[test]
fn a_name_with_one_use_needs_no_second_sample() {
    for sent in [
        "GET /x?_=$",
        "GET /x?nonce=$",
        r#"POST /x {"meta":{"requestId":"$"}}"#,
        r#"POST /x [{"idempotency_key":"$"}]"#,
    ] {
        assert_eq!(
            answer_to_new(sent, &["200 yes"], &[A], NEW),
            "yes",
            "{sent}"
        );
    }
    for (sent, old, new) in [
        ("GET /comments?pullRequestId=$", A, NEW),
        (r#"POST /approve {"requestId":$}"#, "7", "9"),
    ] {
        assert_eq!(
            answer_to_new(sent, &["200 yes"], &[old], new),
            "miss",
            "{sent}"
        );
    }
    assert_eq!(
        answer_to_new("GET /x?random=$", &["200 yes"], &["true"], "false"),
        "miss"
    );
}

#[test]
fn a_fresh_value_that_changes_no_reply_is_volatile() {
    let created = [r#"201 {"id":1,"ref":"$"}"#, r#"201 {"id":2,"ref":"$"}"#];
    let post = r#"POST /events {"eventId":"$","kind":"a"}"#;
    assert_eq!(
        answer_to_new(post, &created, &[A, B], NEW),
        format!(r#"{{"id":1,"ref":"{NEW}"}}"#)
    );
    assert_eq!(
        answer_to_new("GET /x?z=$", &["200 yes"], &[A, B, C], NEW),
        "yes"
    );
    assert_eq!(
        answer_to_new(
            "GET /x?ts=$",
            &["200 yes"],
            &["1600000000", "1600000009"],
            "1760000000"
        ),
        "yes"
    );
}

#[test]
fn a_value_that_may_name_a_resource_stays_exact() {
    let rpc = r#"POST / {"jsonrpc":"2.0","id":1,"method":"balance","params":["$"]}"#;
    let days = [
        "2024-01-01T00:00:00Z",
        "2024-01-02T00:00:00Z",
        "2024-01-03T00:00:00Z",
    ];
    for (sent, replies, values) in [
        (r#"POST /events {"eventId":"$"}"#, &["201 ok"][..], &[A][..]),
        (r#"POST /events {"n":"$"}"#, &["201 ok"], &["1", "2", "3"]),
        (
            r#"POST /profile {"user":"$"}"#,
            &[r#"200 {"age":1}"#, r#"200 {"age":2}"#],
            &[A, B, C],
        ),
        (
            r#"POST /getUser {"userId":"$"}"#,
            &[r#"200 {"id":"$","active":true}"#],
            &[A, B, C],
        ),
        ("GET /orders?userId=$", &["200 same"], &[A, B, C]),
        ("GET /orders?owner=$", &["200 []"], &[A, B, C]),
        ("GET /orders?owner=$", &["404 none"], &[A, B, C]),
        ("GET /orders?from=$", &["200 same"], &days),
        ("GET /orders/$", &["200 same"], &[A, B, C]),
        ("DELETE /orders?id=$", &["204"], &[A, B, C]),
        (rpc, &[r#"200 {"id":1,"result":"0x1"}"#], &[A, B, C]),
    ] {
        assert_eq!(answer_to_new(sent, replies, values, NEW), "miss", "{sent}");
    }
}

#[test]
fn a_value_that_the_server_gave_stays_exact() {
    let refund = |id| format!(r#"POST /refunds {{"charge":"{id}"}}"#);
    let status = |id| format!("GET /status?requestId={id}");
    let mock = mock(&[
        (
            "GET /charges",
            &format!(r#"200 ["{A}","{B}","{C}",1750000001]"#),
        ),
        (&refund(A), "201 ok"),
        (&refund(B), "201 ok"),
        (&status(C), "200 done"),
        ("GET /charges?before=1750000001", "200 older"),
    ]);
    check(
        &mock,
        &[
            (&refund(NEW), "miss"),
            (&status(NEW), "miss"),
            ("GET /charges?before=1700000000", "miss"),
        ],
    );
}

#[test]
fn an_id_that_the_client_made_up_names_the_same_resource_later() {
    let create = |id| format!(r#"POST /jobs {{"requestId":"{id}"}}"#);
    let mock = mock(&[
        (&create(A), &format!("202 queued {A}\nLocation: /jobs/{A}")),
        (
            &format!("GET /jobs/{A}"),
            &format!(r#"200 {{"job":"{A}"}}"#),
        ),
        (&format!("GET /log?requestId={A}"), "200 log"),
    ]);
    check(&mock, &[(&format!("GET /jobs/{NEW}"), "miss")]);
    let created = reply(&mock, &create(NEW), Via::Proxy).response;
    assert_eq!(
        created.headers.get("location"),
        Some(&*format!("/jobs/{NEW}"))
    );
    assert_eq!(created.body.bytes, format!("queued {NEW}"));
    check(
        &mock,
        &[
            (
                &format!("GET /jobs/{NEW}"),
                &format!(r#"{{"job":"{NEW}"}}"#),
            ),
            (&format!("GET /log?requestId={NEW}"), "log"),
            (&format!("GET /log?requestId={B}"), "miss"),
        ],
    );
}

#[test]
fn requests_that_differ_only_in_volatile_fields_keep_their_order() {
    let mock = mock(&[
        ("GET /job?t=1750000001", "200 pending"),
        ("GET /job?t=1750000002", "200 done"),
    ]);
    check(
        &mock,
        &[
            ("GET /job?t=1760000001", "pending"),
            ("GET /job?t=1760000001", "done"),
        ],
    );
}
