//! One request with its response.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Version};
use jiff::Timestamp;
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub started: Timestamp,
    pub elapsed: Duration,
    pub request: Request,
    /// Absent when the request failed, or the recording holds requests only.
    pub response: Option<Response>,
    /// Why the exchange failed or was cut short.
    pub error: Option<String>,
    /// What passed over the WebSocket that this exchange opened, in order.
    pub messages: Vec<Message>,
    /// How the server ended that WebSocket, if it did so before the client.
    pub close: Option<Close>,
    /// Whether the command that was recorded answered this itself. In HAR it is `_served`.
    pub served: bool,
}

/// A WebSocket's closing frame. In HAR it is `_webSocketClose`.
#[derive(Clone, Debug, PartialEq)]
pub struct Close {
    /// As RFC 6455 reports it: 1005 for a frame with no code, and 1006 for no frame at all.
    pub code: u16,
    pub reason: String,
}

/// One whole WebSocket message. In HAR it is an item of `_webSocketMessages`, as Chrome writes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub direction: Direction,
    pub time: Timestamp,
    /// Whether `body` went as a binary message. Otherwise it is UTF-8 text.
    pub binary: bool,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client to the server.
    Send,
    Receive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub version: Version,
    pub headers: Headers,
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub version: Version,
    pub headers: Headers,
    pub body: Body,
}

/// A body with its content coding undone, whatever `Content-Encoding` and `Content-Length` say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub bytes: Bytes,
    /// The real body went on past `bytes`.
    pub truncated: bool,
}

/// Header fields in their order and spelling, without HTTP/2 pseudo-headers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Headers(pub Vec<(String, String)>);

impl Exchange {
    /// An exchange with no timing.
    pub fn new(request: Request, response: Option<Response>) -> Exchange {
        Exchange {
            started: Timestamp::UNIX_EPOCH,
            elapsed: Duration::ZERO,
            request,
            response,
            error: None,
            messages: Vec::new(),
            close: None,
            served: false,
        }
    }
}

impl Request {
    /// An HTTP/1.1 request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Request {
        Request {
            method,
            url,
            version: Version::HTTP_11,
            headers: Headers::default(),
            body: Body::default(),
        }
    }
}

impl Body {
    /// A whole body.
    pub fn new(bytes: impl Into<Bytes>) -> Body {
        Body {
            bytes: bytes.into(),
            truncated: false,
        }
    }
}

impl Headers {
    pub fn push(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.push((name.into(), value.into()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// The value of each field called `name`, in any letter case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |(field, _)| field.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// The value of the first field called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// `Content-Type` in lower case and without parameters.
    pub fn media_type(&self) -> Option<String> {
        let essence = self.get("content-type")?.split(';').next()?;
        Some(essence.trim().to_ascii_lowercase())
    }

    /// The name and value of each cookie in the `Cookie` fields.
    pub fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("cookie")
            .flat_map(|field| field.split(';'))
            .filter_map(cookie_pair)
    }

    /// The name and value of the cookie in each `Set-Cookie` field.
    pub fn set_cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("set-cookie")
            .filter_map(|field| cookie_pair(field.split(';').next()?))
    }
}

fn cookie_pair(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    Some((name.trim(), value.trim()))
}

impl From<&http::HeaderMap> for Headers {
    fn from(map: &http::HeaderMap) -> Headers {
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
        Headers(
            map.iter()
                .map(|(name, value)| (name.to_string(), text(value)))
                .collect(),
        )
    }
}
