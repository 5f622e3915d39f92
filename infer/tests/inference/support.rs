use tapfuzz_infer::{Api, Inference};
use tapfuzz_traffic::{Body, Exchange, Headers, Limits, Request, Response, Value};

/// `"POST /a | name: value | {body} -> name: value | {body}"`, answered with 200 unless a `status`
/// header says otherwise. A path is on `https://app.test`.
pub fn exchange(text: &str) -> Exchange {
    let message = |parts: &str| {
        let (mut headers, mut body) = (Headers::default(), Body::default());
        for part in parts.split(" | ").filter(|part| !part.is_empty()) {
            match part
                .split_once(": ")
                .filter(|_| !part.starts_with(['{', '[', '<']))
            {
                Some((name, value)) => headers.push(name, value),
                None => body = Body::new(part.to_owned()),
            }
        }
        (headers, body)
    };
    let (sent, received) = text.split_once(" -> ").unwrap_or((text, ""));
    let (line, rest) = sent.split_once(" | ").unwrap_or((sent, ""));
    let (method, path) = line.split_once(' ').unwrap();
    let origin = if path.starts_with('/') {
        "https://app.test"
    } else {
        ""
    };
    let url = format!("{origin}{path}").parse().unwrap();
    let mut request = Request::new(method.parse().unwrap(), url);
    (request.headers, request.body) = message(rest);
    let (headers, body) = message(received);
    let response = Response {
        status: headers.get("status").map_or(200, |s| s.parse().unwrap()),
        headers,
        body,
        ..Response::default()
    };
    Exchange::new(request, Some(response))
}

/// The API of the first origin.
pub fn infer(session: &[&str]) -> Api {
    infer_all(session).remove(0)
}

pub fn infer_all(session: &[&str]) -> Vec<Api> {
    let mut inference = Inference::new(Limits::default());
    session
        .iter()
        .for_each(|text| inference.add(&exchange(text)));
    inference.finish()
}

/// The links of the last call, as `place <- call:place`.
pub fn links(session: &[&str]) -> Vec<String> {
    let mut links = Vec::new();
    let api = infer(session);
    api.examples
        .last()
        .unwrap()
        .call
        .input
        .walk(&mut |place, value| {
            if let Value::Link(link) = value {
                links.push(format!(
                    "{place} <- {}{}:{}",
                    link.prefix, link.call, link.place
                ));
            }
        });
    links
}

pub fn login(session: &[&str]) -> Vec<u32> {
    infer(session).login.iter().map(|call| call.id).collect()
}

pub fn operations(session: &[&str]) -> Vec<String> {
    let operations = infer(session).operations;
    operations.iter().map(ToString::to_string).collect()
}
