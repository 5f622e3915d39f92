//! Sends a recorded session again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tapfuzz_traffic::{
    Body, Content, Exchange, Headers, HostFilter, Limits, Request, Response, Value, decompress, har,
};
use url::{Position, Url};

/// Fields that the client sets itself, or that no longer fit the body as it was read.
const NOT_SENT: [&str; 5] = [
    "host",
    "connection",
    "content-length",
    "content-encoding",
    "transfer-encoding",
];
/// Shorter text could stand in a later request by chance.
const SHORTEST_TOKEN: usize = 16;

/// A client that takes every status as an answer, and follows no redirect.
pub fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .allow_non_standard_methods(true)
        .timeout_global(Some(Duration::from_secs(60)));
    config.build().into()
}

/// The exchanges of recordings that were made against one app.
pub fn read(files: &[PathBuf]) -> Result<Vec<Exchange>> {
    let mut session = Vec::<Exchange>::new();
    har::read_all(
        files,
        &HostFilter::default(),
        &Limits::default(),
        &mut |exchange| session.push(exchange),
        &mut |warning| eprintln!("warning: {warning}"),
    )?;
    let mut origins: Vec<_> = session.iter().map(|it| it.request.url.origin()).collect();
    origins.dedup();
    ensure!(
        origins.len() == 1,
        "the recording has calls to several origins; give one with the app's calls alone"
    );
    Ok(session)
}

/// Sends recorded requests to a target. Where the app gives out another token or cookie than the
/// recorded one, later requests carry the new one.
pub struct Sender {
    client: ureq::Agent,
    origin: String,
    renewed: BTreeMap<String, String>,
}

impl Sender {
    pub fn new(target: &Url) -> Sender {
        Sender {
            client: client(),
            origin: target[..Position::BeforePath].to_owned(),
            renewed: BTreeMap::new(),
        }
    }

    /// Warns when the status is not the recorded one, since the session may then go astray.
    pub fn send(&mut self, exchange: &Exchange) -> Result<Response> {
        let call = describe(&exchange.request);
        let reply = self.request(&exchange.request);
        let reply = reply.with_context(|| format!("{call} got no answer"))?;
        if let Some(recorded) = &exchange.response {
            let (then, now) = (recorded.status, reply.status);
            if then != now {
                eprintln!("warning: {call} got {now}, and {then} when it was recorded");
            }
            self.renewed.extend(renewals(recorded, &reply));
        }
        Ok(reply)
    }

    pub fn request(&self, recorded: &Request) -> Result<Response> {
        let path = self.renew(&recorded.url[Position::BeforePath..Position::AfterQuery]);
        let mut request = http::Request::builder()
            .method(&recorded.method)
            .uri(format!("{}{path}", self.origin));
        for (name, value) in recorded.headers.iter() {
            if !NOT_SENT.contains(&&*name.to_ascii_lowercase()) {
                request = request.header(name, self.renew(value));
            }
        }
        let body = match str::from_utf8(&recorded.body.bytes) {
            Ok(text) => self.renew(text).into_bytes(),
            Err(_) => recorded.body.bytes.to_vec(),
        };
        let mut reply = self.client.run(request.body(body)?)?;
        let headers = Headers::from(reply.headers());
        let bytes = reply.body_mut().with_config().read_to_vec()?;
        Ok(Response {
            status: reply.status().as_u16(),
            version: reply.version(),
            body: Body::new(decompress(&headers, &bytes, &Limits::default())?),
            headers,
        })
    }

    fn renew(&self, text: &str) -> String {
        let renewed = self.renewed.iter();
        renewed.fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    }
}

/// The method and path, as in `GET /pets`.
pub fn describe(request: &Request) -> String {
    format!("{} {}", request.method, request.url.path())
}

pub fn body_value(reply: &Response) -> Value {
    Content::parse(&reply.headers, &reply.body, &Limits::default()).1
}

/// Each long text of the recorded reply, with what stands in its place in the live one.
fn renewals(recorded: &Response, live: &Response) -> Vec<(String, String)> {
    let issued = |reply: &Response| {
        let cookies = Value::from_pairs(reply.headers.set_cookies());
        Value::Array(vec![cookies, body_value(reply)])
    };
    let (recorded, live) = (issued(recorded), issued(live));
    let mut pairs = Vec::new();
    recorded.walk(&mut |place, old| {
        if let (Value::String(old), Some(Value::String(new))) = (old, live.get(place))
            && old.len() >= SHORTEST_TOKEN
            && !old.contains(' ')
            && old != new
        {
            pairs.push((old.clone(), new.clone()));
        }
    });
    pairs
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn json_reply(status: u16, json: &str) -> Response {
        let mut reply = Response {
            status,
            body: Body::new(json.to_owned()),
            ..Response::default()
        };
        reply.headers.push("Content-Type", "application/json");
        reply
    }

    #[test]
    fn tokens_and_cookies_are_renewed_but_short_texts_are_not() {
        let login = |mark: &str| {
            let token = mark.repeat(20);
            let mut reply = json_reply(200, &format!(r#"{{"token":"t{token}","tag":"{mark}"}}"#));
            reply
                .headers
                .push("Set-Cookie", format!("s=c{token}; Secure"));
            reply
        };
        let pair = |kind| ["1", "2"].map(|mark| format!("{kind}{}", mark.repeat(20)));
        assert_eq!(
            renewals(&login("1"), &login("2")),
            [pair("c").into(), pair("t").into()]
        );
    }
}
