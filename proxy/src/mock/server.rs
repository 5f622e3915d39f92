//! A [`Responder`] on the wire.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Version};
use http_body_util::{BodyExt, Limited};
use hudsucker::Body;
use hudsucker::futures::{StreamExt, stream};
use tapfuzz_traffic::{
    Headers, HostFilter, Limits, Request, Response, codings, decoder, decompress, is_loopback,
};
use url::Url;

use super::origins::Via;
use super::responder::{Fault, Incoming, Reply, Responder};
use super::{events, socket};
use crate::server::{notice, url_of};
use crate::{Answer, Answerer, Call, Recorder, Upstream};

/// Names the test worker whose place in the recorded order a request continues.
const WORKER: &str = "x-tapfuzz-worker";

/// Headers of the recorded connection and coding. `Alt-Svc` would lead a browser past the proxy.
const NOT_REPLAYED: &[&str] = &[
    "alt-svc",
    "connection",
    "content-encoding",
    "content-length",
    "keep-alive",
    "proxy-connection",
    "sec-websocket-accept",
    "sec-websocket-extensions",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

type Sent = http::Response<Body>;

/// Answers a [`crate::Server`]'s calls as a [`Responder`] decides.
pub struct MockAnswerer {
    responder: Arc<dyn Responder>,
    limits: Limits,
    recorder: Option<Recorder>,
    local: Option<(HostFilter, Upstream)>,
}

impl MockAnswerer {
    /// It connects to nothing.
    pub fn new(responder: Arc<dyn Responder>, limits: Limits) -> MockAnswerer {
        MockAnswerer {
            responder,
            limits,
            recorder: None,
            local: None,
        }
    }

    /// Sends a request through `recorder` when its reply has a `forward_to`.
    pub fn forwarding(self, recorder: Recorder) -> MockAnswerer {
        MockAnswerer {
            recorder: Some(recorder),
            ..self
        }
    }

    /// Lets through the requests for loopback servers that `mocked` does not pick.
    pub fn passing_loopback(self, mocked: HostFilter, upstream: Upstream) -> MockAnswerer {
        MockAnswerer {
            local: Some((mocked, upstream)),
            ..self
        }
    }

    async fn serve(&self, call: Call) -> Sent {
        let Some(url) = url_of(call.request.uri()) else {
            return notice(StatusCode::BAD_REQUEST, "the request names no valid URL");
        };
        if let Some((mocked, upstream)) = &self.local
            && !call.direct
            && is_loopback(&url)
            && !mocked.picks_url(&url)
        {
            return Box::pin(upstream.pass(call.request)).await;
        }
        let (mut parts, body) = call.request.into_parts();
        let limit = self.limits.decompressed_body;
        let sent = match Limited::new(body, limit).collect().await {
            // A copy, so that the journal does not hold on to the connection's buffer.
            Ok(whole) => Bytes::copy_from_slice(&whole.to_bytes()),
            Err(error) if error.is::<http_body_util::LengthLimitError>() => {
                let why =
                    format!("the body is larger than {limit} bytes (limits.decompressed_body)");
                return notice(StatusCode::PAYLOAD_TOO_LARGE, &why);
            }
            Err(_) => return notice(StatusCode::BAD_REQUEST, "the body is cut short"),
        };
        let worker = parts.headers.remove(WORKER);
        let request = match self.decode(&parts, url, &sent) {
            Ok(request) => request,
            Err(error) => {
                return notice(
                    StatusCode::BAD_REQUEST,
                    &format!("cannot read the body: {error:#}"),
                );
            }
        };
        let incoming = Arc::new(Incoming {
            request,
            via: if call.direct { Via::Server } else { Via::Proxy },
            worker: worker
                .map(|name| String::from_utf8_lossy(name.as_bytes()).into())
                .unwrap_or_default(),
            is_local: call.client.ip().to_canonical().is_loopback(),
        });
        let reply = self.responder.respond(&incoming);
        if !reply.delay.is_zero() {
            tokio::time::sleep(reply.delay).await;
        }
        if let (Some(recorder), Some(url)) = (&self.recorder, &reply.forward_to)
            && let Ok(uri) = url.as_str().parse()
        {
            if call.direct {
                parts.uri = uri;
                parts.headers.remove(HOST);
            }
            let request = http::Request::from_parts(parts, sent.into());
            return Box::pin(recorder.forward(request)).await;
        }
        if reply.fault == Some(Fault::Hang) {
            std::future::pending::<()>().await;
        }
        self.send(parts, reply)
    }

    fn decode(&self, parts: &Parts, url: Url, sent: &Bytes) -> anyhow::Result<Request> {
        let headers = Headers::from(&parts.headers);
        // The recorder keeps a body of an unknown coding as it was sent.
        let is_known = |coding: &String| decoder(coding, &[]).is_ok();
        let codings = codings(&headers);
        let bytes = match !sent.is_empty() && !codings.is_empty() && codings.iter().all(is_known) {
            true => decompress(&headers, sent, &self.limits)?.into(),
            false => sent.clone(),
        };
        Ok(Request {
            method: parts.method.clone(),
            url,
            version: parts.version,
            headers,
            body: tapfuzz_traffic::Body::new(bytes),
        })
    }

    fn send(&self, request: Parts, reply: Reply) -> Sent {
        let response = &*reply.response;
        let mut headers = replayed_headers(&response.headers);
        let bytes = response.body.bytes.clone();
        let body = match (reply.fault, reply.conversation) {
            (Some(Fault::Reset | Fault::Hang), _) => {
                return Sent::new(failing_after(None, request.version));
            }
            (Some(Fault::Cut), _) => {
                headers.insert(CONTENT_LENGTH, bytes.len().max(1).into());
                failing_after(Some(bytes.slice(..bytes.len() / 2)), request.version)
            }
            (None, Some(conversation)) => {
                return socket::accept(request, headers, *conversation, self.responder.clone());
            }
            // A browser records its cached body with a 304.
            (None, None) if matches!(response.status, 204 | 304) => Bytes::new().into(),
            (None, None) if request.method == Method::HEAD => {
                headers.extend(plain_length(response).map(|length| (CONTENT_LENGTH, length)));
                bytes.into()
            }
            (None, None) if events::is_stream(response) => {
                Body::from_stream(stream::iter(events::split(&bytes)).map(io::Result::Ok))
            }
            (None, None) => bytes.into(),
        };
        let mut sent = Sent::new(body);
        let status = StatusCode::from_u16(response.status).ok();
        *sent.status_mut() = status
            .filter(|s| !s.is_informational())
            .unwrap_or(StatusCode::BAD_GATEWAY);
        *sent.headers_mut() = headers;
        sent
    }
}

impl Answerer for MockAnswerer {
    fn answer(&self, call: Call) -> Answer<'_> {
        Box::pin(self.serve(call))
    }
}

/// Leaves out any field that HTTP cannot carry.
fn replayed_headers(recorded: &Headers) -> HeaderMap {
    let mut headers = HeaderMap::try_with_capacity(recorded.0.len() + 1).unwrap_or_default();
    for (name, value) in recorded.iter() {
        let value = HeaderValue::from_bytes(value.as_bytes());
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value)
            && !NOT_REPLAYED.contains(&name.as_str())
            && headers.try_append(name, value).is_err()
        {
            break;
        }
    }
    headers
}

/// The recorded `Content-Length`, if it is that of the body as we would send it.
fn plain_length(response: &Response) -> Option<HeaderValue> {
    let length: u64 = response.headers.get("content-length")?.parse().ok()?;
    let is_plain = response.headers.get("content-encoding").is_none();
    (is_plain && response.body.bytes.is_empty()).then(|| length.into())
}

/// A body that fails, which makes the server drop the connection: at once, and so with no reply,
/// or when `first` has had time to be flushed.
fn failing_after(first: Option<Bytes>, version: Version) -> Body {
    // In HTTP/1 the task that reads the body flushes as soon as it has to wait.
    let flush = Duration::from_millis(if version == Version::HTTP_2 { 50 } else { 1 });
    let waits = first.is_some();
    let failure = stream::once(async move {
        if waits {
            tokio::time::sleep(flush).await;
        }
        Err(io::Error::from(io::ErrorKind::ConnectionReset))
    });
    Body::from_stream(stream::iter(first.map(Ok)).chain(failure))
}
