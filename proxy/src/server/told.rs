//! An exchange that opened no socket, as `MockMvc.java` tells of it.

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use jiff::Timestamp;
use tapfuzz_traffic::{Body, Exchange, Headers, Request, Response};

/// All words but the status are in base64.
pub fn exchange(words: &[&str]) -> Result<Exchange> {
    let [method, target, sent, input, status, received, output] = words else {
        bail!("not an exchange");
    };
    let method = Method::from_bytes(&STANDARD.decode(method)?)?;
    let url = format!("http://localhost/{}", text(target)?.trim_start_matches('/'));
    let request = Request {
        headers: headers(sent)?,
        body: Body::new(STANDARD.decode(input)?),
        ..Request::new(method, url.parse()?)
    };
    let response = Response {
        status: status.parse()?,
        headers: headers(received)?,
        body: Body::new(STANDARD.decode(output)?),
        ..Response::default()
    };
    Ok(Exchange {
        started: Timestamp::now(),
        served: true,
        ..Exchange::new(request, Some(response))
    })
}

fn text(word: &str) -> Result<String> {
    Ok(String::from_utf8(STANDARD.decode(word)?)?)
}

fn headers(word: &str) -> Result<Headers> {
    let lines = text(word)?;
    let fields = lines.lines().filter_map(|line| line.split_once(':'));
    Ok(Headers(fields.map(|(n, v)| (n.into(), v.into())).collect()))
}
