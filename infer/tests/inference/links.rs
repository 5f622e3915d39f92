use tapfuzz_traffic::Value;

use crate::support::{infer, links, login};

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

#[test]
fn a_thing_is_linked_by_the_name_that_it_was_made_with() {
    let session = [
        r#"POST /user/repos | {"name":"site"} -> {"id":1,"owner":{"login":"ann"},"name":"site"}"#,
        r#"POST /user/repos | {"name":"blog"} -> {"id":2,"owner":{"login":"ann"},"name":"blog"}"#,
        r#"POST /repos/ann/site/issues -> {"id":1,"number":1}"#,
        r#"POST /repos/ann/blog/issues -> {"id":2,"number":1}"#,
        "GET /repos/ann/blog/issues/1",
        "GET /topics/blog",
    ];
    assert_eq!(
        links(&session[..5]),
        [
            "path[1] <- 1:body.owner.login",
            "path[2] <- 1:body.name",
            "path[4] <- 3:body.number"
        ]
    );
    assert_eq!(links(&session), [""; 0]);
}

#[test]
fn an_id_may_be_given_only_inside_a_url() {
    assert_eq!(
        links(&[
            "POST /groups/add -> status: 302 | Location: /groups/7/change/",
            "GET /groups/7/change/"
        ]),
        ["path[1] <- 0:location"]
    );
    let session = [
        r#"GET /books -> [{"_links":{"self":{"href":"https://app.test/books/3{?projection}"}}}]"#,
        "GET /books/3",
    ];
    assert_eq!(links(&session), ["path[1] <- 0:body[0]._links.self.href"]);
    let Value::Link(link) = infer(&session).examples[1].call.segments()[1].clone() else {
        panic!("no link")
    };
    assert_eq!(link.value("https://app.test/books/41").text(), Some("41"));
}

#[test]
fn a_link_holds_across_types_and_kinds_of_body() {
    let made = r#"POST /orders -> Content-Type: application/xml | <order id="7"><ref>R-100200</ref></order>"#;
    let json = r#"POST /pay | {"orderId":7}"#;
    let form = "POST /pay | Content-Type: application/x-www-form-urlencoded | memo=R-100200";
    let multipart = "POST /pay | Content-Type: multipart/form-data; boundary=b | \
        --b\r\nContent-Disposition:form-data; name=\"order_id\"\r\n\r\n7\r\n--b--\r\n";
    assert_eq!(links(&[made, json]), ["body.orderId <- 0:body.order.@id"]);
    assert_eq!(links(&[made, form]), ["body.memo <- 0:body.order.ref"]);
    assert_eq!(
        links(&[made, multipart]),
        ["body.order_id <- 0:body.order.@id"]
    );
}

#[test]
fn the_maker_of_a_thing_is_remembered_past_many_mentions() {
    let mut session = vec![r#"POST /users -> {"id":1}"#, r#"POST /labels -> {"id":1}"#];
    session.extend([r#"GET /issues -> [{"labels":[{"id":1}]}]"#; 40]);
    session.push("DELETE /labels/1");
    assert_eq!(links(&session), ["path[1] <- 1:body.id"]);
}
