//! Deciding what each request is for.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use http::header::HOST;
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{Method, Request, Response, StatusCode, Uri, Version};
use hudsucker::{Body, HttpContext, HttpHandler, RequestOrResponse};
use hyper_util::rt::TokioIo;

use super::listener::is_own_name;
use super::tunnel::{Entrance, Tunnel};
use super::{Call, Place, Shared, ca_page, notice};
use crate::upstream::{CleartextHttp2, bad_gateway, port_of};

#[derive(Clone)]
pub struct Handler(pub(super) Arc<Shared>);

impl HttpHandler for Handler {
    async fn handle_request(
        &mut self,
        context: &HttpContext,
        request: Request<Body>,
    ) -> RequestOrResponse {
        let (shared, client) = (&self.0, context.client_addr);
        let ip = client.ip().to_canonical();
        if shared.allows(ip) {
            return shared.route(request, client, None).await.into();
        }
        let refusal = format!("{ip} may not use this proxy; let it with --allow-client {ip}");
        let response = notice(StatusCode::FORBIDDEN, &refusal);
        shared.warn_once(refusal);
        response.into()
    }
}

impl Shared {
    /// `inside` is the tunnel through which the request came, and the scheme spoken there.
    pub(super) async fn route(
        self: &Arc<Self>,
        mut request: Request<Body>,
        client: SocketAddr,
        inside: Option<&(Scheme, Tunnel)>,
    ) -> Response<Body> {
        if request.method() == Method::CONNECT {
            // The rare ways are boxed, or every request would pay to move their large futures.
            return Box::pin(self.connect(request, client)).await;
        }
        let is_http2 = request.version() == Version::HTTP_2;
        let is_for_proxy = request.uri().scheme().is_some() && !is_http2;
        if !is_for_proxy {
            let Some(uri) = self.absolute_uri(&request, inside) else {
                return notice(StatusCode::BAD_REQUEST, "the request names no valid URL");
            };
            *request.uri_mut() = uri;
        }
        if is_http2 && inside.is_some() {
            request.extensions_mut().insert(CleartextHttp2);
        }
        let uri = request.uri();
        if !has_valid_port(uri) {
            return notice(StatusCode::BAD_REQUEST, "the request names no valid port");
        }
        let (host, port) = (uri.host().unwrap_or_default(), port_of(uri));
        let direct = (inside.is_none() && !is_for_proxy) || self.is_own(host, port);
        if let Some(page) = ca_page::serve(&self.options.ca, uri, direct) {
            return page;
        }
        if !direct && !self.picks(host, port) {
            return Box::pin(self.options.upstream.pass(request)).await;
        }
        self.calls.fetch_add(1, Ordering::Relaxed);
        let call = Call {
            request,
            direct,
            client,
        };
        self.answerer.answer(call).await
    }

    pub(super) fn allows(&self, ip: IpAddr) -> bool {
        let is_local = ip.is_loopback() || ip == self.address.ip();
        is_local || self.allowed.iter().any(|network| network.contains(&ip))
    }

    pub(super) fn is_own(&self, host: &str, port: u16) -> bool {
        is_own_name(self.address, host, port)
    }

    /// Whether the requests for this host are ours to read.
    pub(super) fn picks(&self, host: &str, port: u16) -> bool {
        self.is_own(host, port) || host == ca_page::HOST || self.takes(&Place::new(host, port))
    }

    pub(super) fn takes(&self, place: &Place) -> bool {
        self.options.hosts.picks(&place.host, place.port) && !self.answerer.leaves(place)
    }

    fn absolute_uri(
        &self,
        request: &Request<Body>,
        inside: Option<&(Scheme, Tunnel)>,
    ) -> Option<Uri> {
        let named = || match request.headers().get(HOST) {
            Some(host) => Authority::try_from(host.as_bytes()).ok(),
            None => request.uri().authority().cloned(),
        };
        let (scheme, authority) = match inside {
            Some((scheme, tunnel)) => (scheme.clone(), tunnel.authority_for(scheme, named)?),
            None => {
                let own = || self.address.to_string().parse().ok();
                (Scheme::HTTP, named().or_else(own)?)
            }
        };
        let path = request.uri().path_and_query().cloned();
        let uri = Uri::builder().scheme(scheme).authority(authority);
        let uri = uri.path_and_query(path.unwrap_or(PathAndQuery::from_static("/")));
        uri.build().ok()
    }

    async fn connect(
        self: &Arc<Self>,
        request: Request<Body>,
        client: SocketAddr,
    ) -> Response<Body> {
        let target = request.uri().authority();
        let Some((host, port)) = target.and_then(|t| Some((t.host().to_owned(), t.port_u16()?)))
        else {
            return notice(StatusCode::BAD_REQUEST, "CONNECT needs a host and a port");
        };
        let upgrade = hyper::upgrade::on(request);
        if self.picks(&host, port) {
            let tunnel = Tunnel::new(host, port, client, Entrance::Connect);
            let shared = self.clone();
            tokio::spawn(async move {
                if let Ok(stream) = upgrade.await {
                    shared
                        .enter(Box::new(TokioIo::new(stream)), tunnel, None)
                        .await;
                }
            });
        } else {
            let mut origin = match self.options.upstream.tunnel(&host, port).await {
                Ok(origin) => origin,
                Err(error) => return bad_gateway(&error),
            };
            tokio::spawn(async move {
                let mut stream = TokioIo::new(upgrade.await.ok()?);
                tokio::io::copy_bidirectional(&mut stream, &mut origin)
                    .await
                    .ok()
            });
        }
        Response::new(Body::empty())
    }
}

/// `Uri` takes a port that it cannot read for none, which would lead to the default one.
fn has_valid_port(uri: &Uri) -> bool {
    let authority = uri.authority().map_or("", Authority::as_str);
    let host = uri.host().unwrap_or_default();
    uri.port().is_some() || authority.trim_end_matches(':').ends_with(host)
}
