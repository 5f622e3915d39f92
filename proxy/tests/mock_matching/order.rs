use super::*;

#[test]
fn each_request_has_an_order_of_its_own_and_then_repeats_the_last() {
    let mock = mock(&[
        ("GET /a", "200 a1"),
        ("GET /b", "200 b1"),
        ("GET /a", "200 a2"),
        ("GET /b", "200 b2"),
    ]);
    check(
        &mock,
        &[
            ("GET /b", "b1"),
            ("GET /b", "b2"),
            ("GET /b", "b2"),
            ("GET /a", "a1"),
        ],
    );
    mock.reset(None);
    check(&mock, &[("GET /b", "b1")]);
}

#[test]
fn client_keys_pick_between_entries_and_never_cause_a_miss() {
    let mock = mock(&[
        ("GET /me\nAuthorization: Bearer one", "200 buyer"),
        ("GET /me", "401 who"),
        ("GET /me\nAuthorization: Bearer two", "200 seller"),
        ("GET /data?api_key=recorded&q=1", "200 data"),
    ]);
    check(
        &mock,
        &[
            ("GET /me", "who"),
            ("GET /me\nAuthorization: Bearer real", "buyer"),
            ("GET /me\nAuthorization: Bearer two", "seller"),
            ("GET /me\nAuthorization: Bearer one", "buyer"),
            ("GET /data?api_key=real&q=1", "data"),
            ("GET /data?api_key=recorded&q=2", "miss"),
        ],
    );
}

#[test]
fn cookies_matter_only_where_the_recording_shows_it() {
    let mock = mock(&[
        ("GET /cart", "200 empty"),
        ("GET /cart\nCookie: s=1", "200 full"),
        ("GET /admin\nCookie: s=1", "200 in"),
        ("GET /admin", "403 out"),
    ]);
    check(
        &mock,
        &[
            ("GET /cart", "empty"),
            ("GET /cart", "full"),
            ("GET /admin", "out"),
            ("GET /admin\nCookie: s=2", "in"),
        ],
    );
}

#[test]
fn a_password_or_a_token_that_may_name_a_resource_must_be_equal() {
    let login = |password| format!(r#"POST /login {{"user":"a","password":"{password}"}}"#);
    let mock = mock(&[
        (&login("right"), "200 in"),
        ("GET /price?token=ETH", "200 9"),
    ]);
    check(
        &mock,
        &[
            (&login("right"), "in"),
            (&login("wrong"), "miss"),
            ("GET /price?token=BTC", "miss"),
        ],
    );
}
