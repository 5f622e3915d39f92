use tapfuzz_infer::Role;

use crate::support::{infer_all, links, login};

#[test]
fn of_many_sign_ins_and_refreshes_one_is_the_login() {
    let session = [
        r#"POST /login | {"user":"a","password":"p"} -> {"access_token":"at-000001","refresh_token":"rt-000001"}"#,
        "GET /me | Authorization: Bearer at-000001",
        r#"POST /refresh | {"refresh_token":"rt-000001"} -> {"access_token":"at-000002"}"#,
        "GET /me | Authorization: Bearer at-000002",
        r#"POST /logout | Authorization: Bearer at-000002"#,
        r#"POST /login | {"user":"a","password":"p"} -> {"access_token":"at-000003"}"#,
        "GET /me | Authorization: Bearer at-000003",
    ];
    assert_eq!(login(&session), [0]);
    let first = ["header.authorization <- Bearer 0:body.access_token"];
    assert_eq!(links(&session), first);
    assert_eq!(links(&session[..4]), first);
}

#[test]
fn a_mistyped_password_is_no_part_of_the_login() {
    let session = [
        r#"POST /login | {"user":"a","password":"wrong"} -> status: 401"#,
        r#"POST /login | {"user":"a","password":"p"} -> X-Auth-Token: tok-991122"#,
        "GET /me | X-Auth-Token: tok-991122",
    ];
    assert_eq!(login(&session), [1]);
    assert_eq!(
        links(&session),
        ["header.x-auth-token <- 1:header.x-auth-token"]
    );
}

#[test]
fn a_token_from_before_the_recording_is_replaced_by_the_logins() {
    let session = [
        r#"POST /login | {"user":"a","password":"p"} -> {"token":"new-000001"}"#,
        "GET /me | Authorization: Bearer new-000001",
        "GET /orders | Authorization: Bearer old-000000",
    ];
    assert_eq!(
        links(&session),
        ["header.authorization <- Bearer 0:body.token"]
    );
}

#[test]
fn two_users_keep_their_own_tokens() {
    let session = [
        r#"POST /login | {"user":"admin","password":"p"} -> {"token":"tok-000001"}"#,
        r#"POST /login | {"user":"bob","password":"q"} -> {"token":"tok-000002"}"#,
        "GET /users | Authorization: Bearer tok-000001",
        "GET /me | Authorization: Bearer tok-000002",
    ];
    assert_eq!(login(&session), [0, 1]);
    assert_eq!(
        links(&session),
        ["header.authorization <- Bearer 1:body.token"]
    );
}

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

#[test]
fn a_form_login_takes_its_csrf_token_from_the_page() {
    let session = [
        r#"GET /login -> Content-Type: text/html | Set-Cookie: sid=s1 | <form><INPUT value='a&amp;b+c/9=' type=hidden name="_csrf"/></form>"#,
        &format!(
            "POST /login | Cookie: sid=s1 | {FORM} | user=a&password=p&_csrf=a%26b%2Bc%2F9%3D -> status: 302 | Set-Cookie: sid=s2"
        ),
        r#"GET /home | Cookie: sid=s2 -> Content-Type: text/html | <meta name="csrf-token" content="m3t4-t0k3n">"#,
        r#"POST /notes | Cookie: sid=s2 | X-CSRF-Token: m3t4-t0k3n | {"text":"x"}"#,
    ];
    assert_eq!(login(&session), [0, 1, 2]);
    assert_eq!(
        links(&session[..2]),
        ["cookie.sid <- 0:cookie.sid", "body._csrf <- 0:page._csrf"]
    );
    assert_eq!(
        links(&session),
        [
            "header.x-csrf-token <- 2:page.csrf-token",
            "cookie.sid <- 1:cookie.sid"
        ]
    );
}

#[test]
fn a_cookie_that_is_echoed_in_a_header_is_decoded_on_the_way() {
    let session = [
        "GET /csrf -> Set-Cookie: XSRF-TOKEN=abc123%3D",
        "POST /notes | Cookie: XSRF-TOKEN=abc123%3D | X-XSRF-TOKEN: abc123=",
    ];
    let api = crate::support::infer(&session);
    let header = api.examples[1].call.input.field("header").unwrap();
    let Some(tapfuzz_traffic::Value::Link(link)) = header.field("x-xsrf-token") else {
        panic!("{header:?}")
    };
    assert_eq!(link.value("new%2F").text(), Some("new/"));
    assert_eq!(login(&session), [0]);
}

fn steps(session: &[&str], origin: &str) -> Vec<String> {
    let apis = infer_all(session);
    let api = apis.iter().find(|api| api.origin == origin).unwrap();
    let step = |call: &tapfuzz_infer::Call| {
        let origin = call.origin.as_deref().unwrap_or_default();
        format!("{origin} {}", api.operations[api.operation_of(call)])
    };
    api.login.iter().map(step).collect()
}

#[test]
fn a_token_may_come_from_another_origin() {
    let session = [
        r#"GET https://id.test/.well-known/openid-configuration -> {"issuer":"x"}"#,
        &format!(
            r#"POST https://id.test/oauth/token | {FORM} | grant_type=client_credentials&client_id=c&client_secret=s3cret -> {{"access_token":"at-000001"}}"#
        ),
        r#"GET /orders | Authorization: Bearer at-000001 -> {"n":1}"#,
    ];
    assert_eq!(
        steps(&session, "https://app.test"),
        ["https://id.test POST /oauth/token"]
    );
    let roles: Vec<_> = infer_all(&session).iter().map(|api| api.role).collect();
    assert_eq!(roles, [Role::Issuer, Role::App]);
}

#[test]
fn an_api_that_also_issues_tokens_stays_an_app() {
    let session = [
        r#"POST /login | {"user":"a","password":"p"} -> {"token":"tok-000001"}"#,
        "GET /orders | Authorization: Bearer tok-000001",
        "POST https://files.app.test/uploads | Authorization: Bearer tok-000001",
    ];
    let roles: Vec<_> = infer_all(&session).iter().map(|api| api.role).collect();
    assert_eq!(roles, [Role::App, Role::App]);
}

#[test]
fn the_authorization_code_flow_is_followed_there_and_back() {
    let session = [
        "GET /oauth2/start -> status: 302 | Set-Cookie: session=s1 | Location: https://id.test/auth?state=st-771100&client_id=web",
        r#"GET https://id.test/auth?state=st-771100&client_id=web -> Set-Cookie: AUTH_ID=k1 | Content-Type: text/html | <form action="/authenticate?session_code=sc-445566&amp;tab=t1">"#,
        "GET https://id.test/logo.png -> Content-Type: image/png",
        &format!(
            "POST https://id.test/authenticate?session_code=sc-445566 | Cookie: AUTH_ID=k1 | {FORM} | username=a&password=p -> status: 302 | Location: https://app.test/callback?code=co-123456&state=st-771100"
        ),
        "GET /callback?code=co-123456&state=st-771100 | Cookie: session=s1 -> status: 302 | Set-Cookie: session=s2 | Location: /",
        r#"GET /api/me | Cookie: session=s2 -> {"name":"a"}"#,
    ];
    assert_eq!(
        steps(&session, "https://app.test"),
        [
            " GET /oauth2/start",
            "https://id.test GET /auth",
            "https://id.test POST /authenticate",
            " GET /callback"
        ]
    );
    assert_eq!(links(&session), ["cookie.session <- 3:cookie.session"]);
}

#[test]
fn json_rpc_and_graphql_log_in_too() {
    let rpc = [
        r#"POST /rpc | {"jsonrpc":"2.0","id":1,"method":"user.login","params":{"username":"a","password":"p"}} -> {"id":1,"result":"0424bd59b807"}"#,
        r#"POST /rpc | {"jsonrpc":"2.0","id":2,"method":"host.get","params":{},"auth":"0424bd59b807"} -> {"id":2,"result":[]}"#,
    ];
    assert_eq!(login(&rpc), [0]);
    assert_eq!(links(&rpc), ["body.auth <- 0:body.result"]);
    let graphql = [
        r#"POST /graphql | {"query":"mutation { signIn(name: \"a\", password: \"p\") { jwt } }"} -> {"data":{"signIn":{"jwt":"tok-000001"}}}"#,
        r#"POST /graphql | Authorization: JWT tok-000001 | {"query":"{ me { id } }"} -> {"data":{"me":{"id":1}}}"#,
    ];
    assert_eq!(login(&graphql), [0]);
    assert_eq!(
        links(&graphql),
        ["header.authorization <- JWT 0:body.data.signIn.jwt"]
    );
}

#[test]
fn a_page_may_trade_the_code_for_a_token_itself() {
    let session = [
        r#"GET https://id.test/auth?client_id=spa -> Set-Cookie: AUTH_ID=k1 | Content-Type: text/html | <input type="hidden" name="execution" value="e1s1">"#,
        &format!(
            "POST https://id.test/login | Cookie: AUTH_ID=k1 | {FORM} | execution=e1s1&username=a&password=p -> status: 302 | Location: https://www.app.test/#code=co-123456"
        ),
        "GET https://www.app.test/ -> Content-Type: text/html",
        &format!(
            r#"POST https://id.test/token | {FORM} | code=co-123456&code_verifier=v -> {{"access_token":"at-000001","refresh_token":"rt-000001"}}"#
        ),
        "GET /orders | Authorization: Bearer at-000001",
        &format!(
            r#"POST https://id.test/token | {FORM} | refresh_token=rt-000001 -> {{"access_token":"at-000002"}}"#
        ),
        "GET /orders | Authorization: Bearer at-000002",
    ];
    assert_eq!(
        steps(&session, "https://app.test"),
        [
            "https://id.test GET /auth",
            "https://id.test POST /login",
            "https://id.test POST /token"
        ]
    );
}
