//! A made-up recording of a shop, in which every visit has its own user, token, ids and dates.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tapfuzz_traffic::har::{Encoded, Writer};
use tapfuzz_traffic::{Body, Exchange, Request, Response};

/// What `infer` has to find, sorted.
pub const OPERATIONS: [&str; 11] = [
    "DELETE /api/orders/{orderId}",
    "GET /api/orders/{orderId}",
    "GET /api/products",
    "GET /api/products/{productId}",
    "GET /api/users/{userId}",
    "PATCH /api/orders/{orderId}",
    "POST /api/login",
    "POST /api/orders",
    "POST /api/orders/{orderId}/lines",
    "POST /graphql Reviews",
    "POST /rpc stock.get",
];

/// Browsers send more headers, which are cheap to infer from. A script is the harder case.
#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    Script,
    Browser,
}

const SCRIPT: &str = "User-Agent: python-requests/2.32.3
Accept-Encoding: gzip, deflate
Accept: */*
Connection: keep-alive";
const BROWSER: &str = "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36
Accept: application/json, text/plain, */*
Accept-Encoding: gzip, deflate, br, zstd
Accept-Language: en-GB,en;q=0.9
Connection: keep-alive
Origin: https://shop.test
Referer: https://shop.test/products
Sec-Ch-Ua: \"Chromium\";v=\"131\", \"Not_A Brand\";v=\"24\"
Sec-Ch-Ua-Mobile: ?0
Sec-Ch-Ua-Platform: \"Linux\"
Sec-Fetch-Dest: empty
Sec-Fetch-Mode: cors
Sec-Fetch-Site: same-origin
Cookie: theme=dark; consent=all";
const SERVER: &str = "Content-Type: application/json
Date: Wed, 01 Jan 2025 00:00:00 GMT
Cache-Control: no-store
Vary: Origin
X-Content-Type-Options: nosniff";

pub fn record(file: &Path, client: Client, entries: u64) -> Result<()> {
    let mut writer = Writer::new(File::create(file)?)?;
    for exchange in (0..).flat_map(|n| visit(n, client)).take(entries as usize) {
        writer.append(&Encoded::new(&exchange?))?;
    }
    Ok(writer.sync()?)
}

/// Spreads small numbers over 64 bits.
fn scatter(n: u64) -> u64 {
    (n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

fn moment(n: u64) -> String {
    let (day, hour, minute) = (1 + n % 28, n % 24, n % 59);
    format!("2025-03-{day:02}T{hour:02}:{minute:02}:07Z")
}

fn product(n: u64) -> Value {
    let id = scatter(n) % 5000;
    json!({
        "id": id,
        "title": format!("Cotton shirt, model {id}"),
        "price": (id % 900) as f64 + 0.95,
        "inStock": !id.is_multiple_of(7),
        "tags": ["summer", "sale"],
        "image": format!("https://cdn.shop.test/{id}.jpg"),
        "updatedAt": moment(id),
    })
}

fn visit(n: u64, client: Client) -> Vec<Result<Exchange>> {
    let (a, b) = (scatter(n), scatter(scatter(n) >> 1));
    let user: String = (0..9)
        .map(|i| char::from(b'a' + (a >> (5 * i)) as u8 % 26))
        .collect();
    let token = format!("{a:016x}{b:016x}");
    let id = format!(
        "{:08x}-{:04x}-4{:03x}-a{:03x}-{:012x}",
        b >> 32,
        b & 0xffff,
        a & 0xfff,
        n & 0xfff,
        a >> 16
    );
    let (email, item) = (format!("{user}@mail.test"), product(n * 5));
    let address = json!({"street": format!("{} High Street", n % 200), "zip": format!("{:05}", a % 99_999), "country": "DE"});
    let line = json!({"productId": item["id"], "quantity": 1 + n % 4});
    let order = |state: &str| json!({"id": id, "state": state, "address": address, "lines": [line], "note": null, "createdAt": moment(n)});
    let page: Vec<_> = (0..5).map(|i| product(n * 5 + i)).collect();
    let query = "query Reviews($productId: ID!, $first: Int) { reviews(productId: $productId, first: $first) { stars text author { name } } }";
    let review = json!({"stars": 1 + n % 5, "text": "Fits well and keeps its colour.", "author": {"name": user}});
    let none = || Value::Null;
    let calls = [
        (
            "POST",
            "/api/login".into(),
            json!({"username": user, "password": format!("pw-{b:x}")}),
            200,
            json!({"token": token, "expiresIn": 3600}),
        ),
        (
            "GET",
            format!("/api/users/{user}"),
            none(),
            200,
            json!({"username": user, "email": email, "joined": moment(a)}),
        ),
        (
            "GET",
            format!("/api/products?page={}&sort=price", n % 50),
            none(),
            200,
            json!({"items": page, "total": 5000}),
        ),
        (
            "GET",
            format!("/api/products/{}", item["id"]),
            none(),
            200,
            item.clone(),
        ),
        (
            "POST",
            "/graphql".into(),
            json!({"query": query, "variables": {"productId": item["id"], "first": 2}}),
            200,
            json!({"data": {"reviews": [review, review]}}),
        ),
        (
            "POST",
            "/rpc".into(),
            json!({"jsonrpc": "2.0", "id": n, "method": "stock.get", "params": [item["id"], "DE"]}),
            200,
            json!({"jsonrpc": "2.0", "id": n, "result": {"count": a % 40}}),
        ),
        (
            "POST",
            "/api/orders".into(),
            json!({"email": email, "address": address}),
            201,
            order("open"),
        ),
        (
            "POST",
            format!("/api/orders/{id}/lines"),
            line.clone(),
            201,
            order("open"),
        ),
        (
            "PATCH",
            format!("/api/orders/{id}"),
            json!({"state": "paid"}),
            200,
            order("paid"),
        ),
        (
            "GET",
            format!("/api/orders/{id}"),
            none(),
            200,
            order("paid"),
        ),
        (
            "DELETE",
            format!("/api/orders/{id}"),
            none(),
            409,
            json!({"error": "conflict", "message": format!("order {id} is paid")}),
        ),
    ];
    let exchange = |(method, path, body, status, reply): (&str, String, Value, u16, Value)| {
        let url = format!("https://shop.test{path}").parse()?;
        let mut request = Request::new(method.parse()?, url);
        let mut response = Response {
            status,
            body: Body::new(reply.to_string()),
            ..Response::default()
        };
        let fields = |text: &'static str| text.lines().filter_map(|line| line.split_once(": "));
        request.headers.push("Host", "shop.test");
        for (name, value) in fields(if client == Client::Script {
            SCRIPT
        } else {
            BROWSER
        }) {
            request.headers.push(name, value);
        }
        if path != "/api/login" {
            request
                .headers
                .push("Authorization", format!("Bearer {token}"));
        }
        if !body.is_null() {
            request.body = Body::new(body.to_string());
            request.headers.push("Content-Type", "application/json");
            request
                .headers
                .push("Content-Length", request.body.bytes.len().to_string());
        }
        fields(SERVER).for_each(|(name, value)| response.headers.push(name, value));
        response
            .headers
            .push("Content-Length", response.body.bytes.len().to_string());
        Ok(Exchange::new(request, Some(response)))
    };
    calls.into_iter().map(exchange).collect()
}
