//! Which recorded reply a request gets. No sockets are involved.

mod learning;
mod meaning;
mod misses;
mod order;
mod rpc;

use std::sync::Arc;

use tapfuzz_proxy::mock::{Incoming, Matching, Mock, Options, Reply, Responder, Via};
use tapfuzz_traffic::{Body, Exchange, Headers, Request, Response};

/// 1750000000 in Unix time.
const RECORDED_AT: &str = "2025-06-15T15:06:40Z";

/// `START [BODY]`, then a line for each header.
fn parts(text: &str) -> (&str, Body, Headers) {
    let mut lines = text.split('\n');
    let first = lines.next().unwrap();
    let (start, body) = first.split_once(' ').unwrap_or((first, ""));
    let mut headers = Headers::default();
    for (name, value) in lines.map(|line| line.split_once(": ").unwrap()) {
        headers.push(name, value);
    }
    (start, Body::new(body.replace('¶', "\r\n")), headers)
}

/// `METHOD URL [BODY]`, where a path stands for one on `https://api.test`.
fn request(text: &str) -> Request {
    let (method, rest) = text.split_once(' ').unwrap();
    let (url, body, headers) = parts(rest);
    let url = url::Url::parse("https://api.test")
        .unwrap()
        .join(url)
        .unwrap();
    Request {
        body,
        headers,
        ..Request::new(method.parse().unwrap(), url)
    }
}

/// Each entry is a request and `STATUS [BODY]`.
fn exchanges(entries: &[(&str, &str)]) -> impl Iterator<Item = Exchange> {
    entries.iter().map(|(sent, reply)| {
        let (status, body, headers) = parts(reply);
        let response = Response {
            status: status.parse().unwrap(),
            body,
            headers,
            ..Response::default()
        };
        Exchange {
            started: RECORDED_AT.parse().unwrap(),
            ..Exchange::new(request(sent), Some(response))
        }
    })
}

fn mock_with(entries: &[(&str, &str)], matching: Matching) -> Mock {
    Mock::new(
        exchanges(entries),
        Options {
            matching,
            ..Options::default()
        },
    )
    .unwrap()
}

fn mock(entries: &[(&str, &str)]) -> Mock {
    mock_with(entries, Matching::default())
}

fn nearest_mock(entries: &[(&str, &str)]) -> Mock {
    mock_with(
        entries,
        Matching {
            nearest: true,
            ..Matching::default()
        },
    )
}

fn reply(mock: &Mock, text: &str, via: Via) -> Reply {
    mock.respond(&Arc::new(Incoming {
        request: request(text),
        via,
        worker: String::new(),
        is_local: true,
    }))
}

/// The body of the reply, or `miss`.
fn ask_via(mock: &Mock, text: &str, via: Via) -> String {
    let response = reply(mock, text, via).response;
    match response.headers.get("x-tapfuzz") {
        Some(mark) => mark.to_owned(),
        None => String::from_utf8(response.body.bytes.to_vec()).unwrap(),
    }
}

fn ask(mock: &Mock, text: &str) -> String {
    ask_via(mock, text, Via::Proxy)
}

#[track_caller]
fn check(mock: &Mock, cases: &[(&str, &str)]) {
    for (sent, expected) in cases {
        assert_eq!(ask(mock, sent), *expected, "{sent}");
    }
}
