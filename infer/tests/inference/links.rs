use crate::support::{links, login};

#[test]
fn equal_small_ids_are_told_apart_by_name() {
    assert_eq!(
        links(&[
            r#"POST /owners -> {"id":1}"#,
            r#"GET /pettypes -> [{"id":1}]"#,
            r#"POST /owners/1/pets -> Location: /pets/1?fresh"#,
            r#"PUT /owners/1/pets/1 | {"type":{"id":1},"age":1}"#,
        ]),
        [
            "path[1] <- 0:body.id",
            "path[3] <- 2:location",
            "body.type.id <- 1:body[0].id"
        ]
    );
}

#[test]
fn a_value_that_the_client_knew_first_is_no_link() {
    let session = [
        r#"POST /items | {"serial":"SN-99812"} -> {"serial":"SN-99812","receipt":"rc_55120x"}"#,
        "GET /lookup?serial=SN-99812&receipt=rc_55120x",
    ];
    assert_eq!(links(&session), ["query.receipt <- 0:body.receipt"]);
}

#[test]
fn the_login_is_what_gives_a_credential_and_the_sign_up_before_it() {
    let session = [
        r#"POST /users | {"name":"a","password":"p"}"#,
        r#"GET /news"#,
        r#"POST /tokens | {"name":"a","password":"p"} -> {"data":{"jwt":"abcd"}}"#,
        "GET /me | Authorization: Bearer abcd",
    ];
    assert_eq!(login(&session), [0, 2]);
    assert_eq!(
        links(&session),
        ["header.authorization <- Bearer 2:body.data.jwt"]
    );
}

#[test]
fn a_login_that_keeps_its_cookie_is_found_too() {
    let session = [
        "GET /csrf -> Set-Cookie: s=1; Path=/",
        r#"POST /sign-in | Cookie: s=1 | {"password":"p"}"#,
        r#"POST /me/password | Cookie: s=1 | {"password":"q"}"#,
    ];
    assert_eq!(login(&session), [0, 1]);
}
