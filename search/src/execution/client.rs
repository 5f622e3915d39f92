//! Sending requests. Redirects are never followed.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use tapfuzz_traffic::{Body, Headers, Limits, Request, Response, codings, decompress};
use tokio::runtime::{self, Runtime};

use super::{Scope, Setup, wire};

/// How often a wait looks for an interrupt.
const GLANCE: Duration = Duration::from_millis(50);
const TIMER_SLACK: Duration = Duration::from_millis(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A reply of no stated length that falls silent this long after a whole line is a stream.
const STREAM_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Client {
    /// The ids of the calls that have been answered with a stream. Those are not waited for again.
    streams: RefCell<HashSet<u32>>,
    runtime: Runtime,
    http: legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    timeout: Duration,
    largest_body: usize,
    limits: Limits,
    pace: Duration,
    next_turn: Cell<Instant>,
    interrupt: Arc<AtomicBool>,
    /// Acts as an interrupt when it comes.
    pub deadline: Option<Instant>,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// No connection could be made, for this reason.
    Unreachable(String),
    /// No whole reply came, for this reason.
    Broken(String),
    TimedOut,
    Interrupted,
}

impl Client {
    pub fn new(setup: &Setup) -> Result<Client> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tapfuzz_proxy::client_tls(&setup.trust)?)
            .https_or_http()
            .enable_all_versions()
            .wrap_connector(tcp);
        Ok(Client {
            streams: RefCell::default(),
            runtime: runtime::Builder::new_current_thread()
                .enable_all()
                .build()?,
            // Some servers know a header by one spelling alone, and that is the usual one.
            http: legacy::Client::builder(TokioExecutor::new())
                .http1_title_case_headers(true)
                .build(connector),
            timeout: setup.call_timeout,
            largest_body: setup.max_reply,
            limits: Limits {
                decompressed_body: setup.max_reply,
                ..setup.limits
            },
            pace: setup.pace,
            next_turn: Cell::new(Instant::now()),
            interrupt: setup.interrupt.clone(),
            deadline: None,
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Waits, unless an interrupt comes.
    pub fn pause(&self, time: Duration) {
        // Inside the runtime, so that the pool learns of connections that have closed.
        self.block_on(self.sleep_until(Instant::now() + time));
    }

    async fn sleep_until(&self, end: Instant) {
        while Instant::now() < end && !self.is_interrupted() {
            tokio::time::sleep_until(end.min(Instant::now() + GLANCE).into()).await;
        }
    }

    /// Waits until the rate allows one more call.
    pub async fn turn(&self) {
        if !self.pace.is_zero() {
            // A timer may wake this late, and that must not lower the rate.
            let earliest = Instant::now().checked_sub(TIMER_SLACK);
            let turn = self
                .next_turn
                .get()
                .max(earliest.unwrap_or_else(Instant::now));
            self.next_turn.set(turn + self.pace);
            self.sleep_until(turn).await;
        }
    }

    pub fn send(&self, scope: &Scope, request: &Request) -> Result<Response, Failure> {
        self.block_on(self.fetch(scope, request, None))
    }

    /// `id` is that of the test's call, if the request is one.
    pub async fn fetch(
        &self,
        scope: &Scope,
        request: &Request,
        id: Option<u32>,
    ) -> Result<Response, Failure> {
        assert_eq!(
            request.url.origin(),
            scope.url().origin(),
            "a request left its scope"
        );
        let deadline = Instant::now() + self.timeout;
        let mut exchange = std::pin::pin!(self.exchange(request, id));
        loop {
            match tokio::time::timeout(GLANCE, &mut exchange).await {
                Ok(result) => return result,
                Err(_) if self.is_interrupted() => return Err(Failure::Interrupted),
                Err(_) if Instant::now() >= deadline => return Err(Failure::TimedOut),
                Err(_) => {}
            }
        }
    }

    async fn exchange(&self, request: &Request, id: Option<u32>) -> Result<Response, Failure> {
        let mut outgoing = http::Request::new(Full::new(request.body.bytes.clone()));
        *outgoing.method_mut() = request.method.clone();
        *outgoing.uri_mut() = request
            .url
            .as_str()
            .parse()
            .map_err(|e| Failure::Broken(cause(&e)))?;
        *outgoing.headers_mut() = wire::header_map(&request.headers);
        outgoing
            .headers_mut()
            .entry(http::header::ACCEPT_ENCODING)
            .or_insert(http::HeaderValue::from_static("identity"));
        if request.body.bytes.is_empty()
            && matches!(request.method.as_str(), "POST" | "PUT" | "PATCH")
        {
            outgoing
                .headers_mut()
                .insert(http::header::CONTENT_LENGTH, 0.into());
        }
        let incoming =
            self.http
                .request(outgoing)
                .await
                .map_err(|error| match error.is_connect() {
                    true => Failure::Unreachable(cause(&error)),
                    false => Failure::Broken(cause(&error)),
                })?;
        let (head, mut stream) = incoming.into_parts();
        let headers = Headers::from(&head.headers);
        // An event stream is meant never to end.
        let mut truncated = headers
            .media_type()
            .is_some_and(|media| media == "text/event-stream");
        let mut bytes = Vec::new();
        while !truncated {
            let frame = if bytes.ends_with(b"\n") && headers.get("content-length").is_none() {
                let pause = if id.is_some_and(|id| self.streams.borrow().contains(&id)) {
                    TIMER_SLACK
                } else {
                    STREAM_PAUSE
                };
                tokio::time::timeout(pause, stream.frame()).await
            } else {
                Ok(stream.frame().await)
            };
            let Ok(frame) = frame else {
                self.streams.borrow_mut().extend(id);
                truncated = true;
                break;
            };
            let Some(frame) = frame else { break };
            let frame = frame.map_err(|error| Failure::Broken(cause(&error)))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            truncated = bytes.len() > self.largest_body;
        }
        if !codings(&headers).is_empty() {
            bytes = decompress(&headers, &bytes, &self.limits).unwrap_or(bytes);
        }
        Ok(Response {
            status: head.status.as_u16(),
            version: head.version,
            headers,
            body: Body {
                bytes: bytes.into(),
                truncated,
            },
        })
    }
}

/// Whether anything accepts connections at the scope's host and port.
pub(super) fn is_listening(scope: &Scope) -> bool {
    let addresses = scope.url().socket_addrs(|| None).unwrap_or_default();
    addresses
        .iter()
        .any(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).is_ok())
}

fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().unwrap_or(error).to_string()
}
