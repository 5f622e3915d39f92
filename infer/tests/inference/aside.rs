use tapfuzz_infer::{Role, choose_origin};

use crate::support::infer_all;

const JSON: &str = "Content-Type: application/json | {}";

#[test]
fn of_a_browsers_traffic_the_apps_api_is_chosen() {
    let page = "Origin: https://www.shop.test";
    let apis = infer_all(&[
        "GET https://www.shop.test/ -> Content-Type: text/html",
        "GET https://www.shop.test/app.js",
        "POST http://ocsp.ca.test/ | Content-Type: application/ocsp-request",
        &format!("POST https://o1.ingest.sentry.io/api/1/envelope -> {JSON}"),
        &format!("POST https://stats.other.test/hit | {page} -> status: 204"),
        "OPTIONS https://api.shop.test/cart | Access-Control-Request-Method: PUT",
        &format!("PUT https://api.shop.test/cart | {page} -> {JSON}"),
    ]);
    let found: Vec<_> = apis.iter().map(|api| (api.role, api.set_aside)).collect();
    assert_eq!(
        found,
        [
            (Role::Pages, 1),
            (Role::Pages, 1),
            (Role::ThirdParty, 0),
            (Role::ThirdParty, 0),
            (Role::App, 1)
        ]
    );
    let chosen = choose_origin(apis, &"http://localhost:8080".parse().unwrap()).unwrap();
    assert_eq!(chosen.origin, "https://api.shop.test");
}

#[test]
fn an_api_on_another_site_than_its_pages_is_no_third_party() {
    let apis = infer_all(&[
        &format!("GET https://www.shop.test/config.json -> {JSON}"),
        &format!("GET https://api.cloud.test/cart | Sec-Fetch-Site: cross-site -> {JSON}"),
    ]);
    assert_eq!(apis[1].role, Role::App);
}
