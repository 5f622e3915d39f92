//! Sending requests on to the real hosts.

mod connect;
pub(crate) mod hop;
mod served;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use http::header::{CONTENT_TYPE, PROXY_AUTHORIZATION, UPGRADE};
use http::uri::Scheme;
use http::{Request, Response, StatusCode, Uri, Version};
use hudsucker::Body;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

pub(crate) use connect::Stream;
use connect::{Connector, Dialer, HTTP1, HTTP2_OR_1};

pub(crate) use served::{Role, Served};

use crate::Listener;
use crate::server::{MOST_HEADER_BYTES, MOST_HEADERS, notice};

/// Shorter than the keep-alive of common servers, so that we do not reuse what they are closing.
const IDLE: Duration = Duration::from_millis(1500);

/// Marks a request whose client knows that the origin speaks HTTP/2 without TLS.
#[derive(Clone)]
pub(crate) struct CleartextHttp2;

/// Marks a response that we made because the origin gave none.
#[derive(Clone)]
pub(crate) struct Unanswered;

/// The way out. It verifies certificates, and honours `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.
#[derive(Clone)]
pub struct Upstream(Arc<Pools>);

struct Pools {
    dialer: Arc<Dialer>,
    http1: Client<Connector, Body>,
    negotiated: Client<Connector, Body>,
    cleartext_http2: Client<Connector, Body>,
}

impl Upstream {
    /// It never connects to `listener`, so that no request can loop.
    pub fn new(listener: &Listener, trust: &[PathBuf]) -> Result<Upstream> {
        let dialer = Arc::new(Dialer::new(listener.address(), trust)?);
        let client = |alpn, http2_only| {
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE)
                .http1_preserve_header_case(true)
                .http1_title_case_headers(true)
                .http1_max_headers(MOST_HEADERS)
                .http1_allow_obsolete_multiline_headers_in_responses(true)
                .http1_ignore_invalid_headers_in_responses(true)
                .http2_max_header_list_size(MOST_HEADER_BYTES)
                .http2_only(http2_only)
                .build(Connector(dialer.clone(), alpn))
        };
        Ok(Upstream(Arc::new(Pools {
            http1: client(HTTP1, false),
            negotiated: client(HTTP2_OR_1, false),
            cleartext_http2: client(&[], true),
            dialer,
        })))
    }

    /// Sends a request that [`hop::for_origin`] has prepared, in its own version of HTTP if the
    /// origin speaks that.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        let scheme = request.uri().scheme_str().unwrap_or_default();
        ensure!(
            matches!(scheme, "http" | "https"),
            "cannot forward {scheme} URLs"
        );
        let is_plain = scheme == "http";
        let proxy = is_plain.then(|| self.0.dialer.proxy_for(request.uri()));
        let proxy = proxy.flatten();
        if let Some(credentials) = proxy.as_ref().and_then(|proxy| proxy.basic_auth()) {
            let headers = request.headers_mut();
            headers.insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let version = std::mem::replace(request.version_mut(), Version::HTTP_11);
        let client = match version {
            Version::HTTP_2 if !is_plain => &self.0.negotiated,
            Version::HTTP_2 if proxy.is_none() && needs_http2(&request) => &self.0.cleartext_http2,
            _ => &self.0.http1,
        };
        let response = client.request(request).await.map_err(|error| {
            // The outermost cause says only that there was an error.
            let causes = anyhow::Error::from(error);
            let causes: Vec<_> = causes.chain().skip(1).map(ToString::to_string).collect();
            anyhow!(causes.join(": "))
        })?;
        Ok(response.map(Body::from))
    }

    /// Forwards a request, or an upgrade, without looking at it.
    pub(crate) async fn pass(&self, mut request: Request<Body>) -> Response<Body> {
        hop::for_origin(&mut request);
        let upgrade = offered_upgrade(&mut request);
        let mut response = match self.send(request).await {
            Ok(response) => response,
            Err(error) => return bad_gateway(&error),
        };
        if let Some(streams) = prepare_for_client(&mut response, upgrade) {
            tokio::spawn(async {
                let (mut client, mut origin) = streams.await?;
                tokio::io::copy_bidirectional(&mut client, &mut origin)
                    .await
                    .ok()
            });
        }
        response
    }

    pub(crate) fn served(&self) -> &Arc<Served> {
        &self.0.dialer.served
    }

    /// Offers an unused connection to the next request for its host, since a server that a test
    /// wrote may take only one.
    pub(crate) fn keep(&self, host: &str, port: u16, stream: Stream) {
        let spare = Arc::new(Mutex::new(Some(stream)));
        self.0.dialer.offer(host, port, &spare);
        tokio::spawn(async move {
            tokio::time::sleep(IDLE).await;
            drop(spare);
        });
    }

    pub(crate) fn has_proxy(&self) -> bool {
        let anywhere = ["http://any.invalid", "https://any.invalid"].map(Uri::from_static);
        anywhere
            .iter()
            .any(|uri| self.0.dialer.proxy_for(uri).is_some())
    }

    pub(crate) async fn tunnel(&self, host: &str, port: u16) -> Result<Stream> {
        self.0.dialer.tunnel(host, port).await
    }

    pub(crate) async fn dial(&self, host: &str, port: u16) -> Result<Stream> {
        Ok(Box::new(self.0.dialer.dial(host, port).await?))
    }

    pub(crate) async fn secure(&self, stream: Stream, host: &str) -> Result<Stream> {
        Ok(Box::new(self.0.dialer.secure(stream, host, &[]).await?))
    }
}

fn needs_http2(request: &Request<Body>) -> bool {
    let media_type = request.headers().get(CONTENT_TYPE);
    request.extensions().get::<CleartextHttp2>().is_some()
        || media_type.is_some_and(|text| text.as_bytes().starts_with(b"application/grpc"))
}

pub(crate) fn offered_upgrade(request: &mut Request<Body>) -> Option<OnUpgrade> {
    let is_offered = request.headers().contains_key(UPGRADE);
    is_offered.then(|| hyper::upgrade::on(request))
}

pub(crate) type Switched = TokioIo<Upgraded>;

/// Readies the origin's response for the client. If both switch protocols, it gives the client's
/// stream and the origin's, which come once the response is sent.
pub(crate) fn prepare_for_client(
    response: &mut Response<Body>,
    offered: Option<OnUpgrade>,
) -> Option<impl Future<Output = Option<(Switched, Switched)>> + use<>> {
    // hyper lowers this for an HTTP/1.0 client.
    *response.version_mut() = Version::HTTP_11;
    let Some(client) = offered.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS)
    else {
        hop::for_client(response.headers_mut());
        return None;
    };
    let origin = hyper::upgrade::on(response);
    Some(async {
        let (client, origin) = tokio::try_join!(client, origin).ok()?;
        Some((TokioIo::new(client), TokioIo::new(origin)))
    })
}

pub(crate) fn bad_gateway(error: &anyhow::Error) -> Response<Body> {
    let mut response = notice(StatusCode::BAD_GATEWAY, &format!("{error:#}"));
    response.extensions_mut().insert(Unanswered);
    response
}

pub(crate) fn port_of(uri: &Uri) -> u16 {
    let is_secure = uri.scheme() == Some(&Scheme::HTTPS);
    uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 })
}
