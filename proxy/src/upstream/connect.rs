//! Connections to real hosts: direct or through the proxy that the environment names.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::uri::Scheme;
use http::{Request, Uri};
use hudsucker::Body;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, ClientConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tower_service::Service;

use super::{Served, port_of};
use crate::client_tls;
use crate::server::{is_own_address, is_own_name};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
pub const HTTP1: &[&str] = &["http/1.1"];
pub const HTTP2_OR_1: &[&str] = &["h2", "http/1.1"];

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
pub type Stream = Box<dyn Io>;

type Spare = Mutex<Option<Stream>>;

pub struct Dialer {
    own: SocketAddr,
    proxies: Matcher,
    /// Loading the system's roots takes a while, and a mock may never need them.
    tls: OnceLock<Arc<ClientConfig>>,
    pub served: Arc<Served>,
    spares: Mutex<Vec<(String, u16, Weak<Spare>)>>,
}

impl Dialer {
    pub fn new(own: SocketAddr, trust: &[PathBuf]) -> Result<Dialer> {
        let tls = match trust {
            [] => OnceLock::new(),
            _ => Arc::new(client_tls(trust)?).into(),
        };
        // hyper applies the wildcard to names alone, and curl to addresses too.
        let is_wildcard = |name| std::env::var(name).is_ok_and(|hosts| hosts.trim() == "*");
        let proxies = match is_wildcard("NO_PROXY") || is_wildcard("no_proxy") {
            true => Matcher::builder().build(),
            false => Matcher::from_env(),
        };
        Ok(Dialer {
            own,
            proxies,
            tls,
            served: Arc::default(),
            spares: Mutex::default(),
        })
    }

    pub fn offer(&self, host: &str, port: u16, spare: &Arc<Spare>) {
        let mut spares = self.spares.lock().expect("no holder panics");
        spares.retain(|(.., spare)| spare.strong_count() > 0);
        spares.push((host.into(), port, Arc::downgrade(spare)));
    }

    /// A connection that was offered, or else a new one.
    async fn spare_or_new(&self, host: &str, port: u16) -> Result<Stream> {
        let take = || {
            let spares = self.spares.lock().expect("no holder panics");
            let mut fitting = spares
                .iter()
                .filter(|spare| spare.0 == host && spare.1 == port);
            fitting.find_map(|(.., spare)| spare.upgrade()?.lock().ok()?.take())
        };
        match take() {
            Some(spare) => Ok(spare),
            None => Ok(Box::new(self.dial(host, port).await?)),
        }
    }

    /// The proxy on the way to `uri`. A shell that is set up to use us names us, which is none.
    pub fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        self.proxies.intercept(uri).filter(|proxy| {
            let host = proxy.uri().host().unwrap_or_default();
            let served = self
                .served
                .role(uri.host().unwrap_or_default(), port_of(uri));
            served.is_none() && !is_own_name(self.own, host, port_of(proxy.uri()))
        })
    }

    /// Connects directly.
    pub async fn dial(&self, host: &str, port: u16) -> Result<TcpStream> {
        if self.served.role(host, port).is_some() {
            let stream = self.served.dial(host, port).await;
            return stream.map_err(|error| anyhow!("cannot reach {host}:{port}: {error}"));
        }
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connecting = connector.call(format!("http://{host}:{port}").parse()?);
        let stream = connecting.await.map_err(|error| {
            let error = anyhow::Error::from(error);
            anyhow!("cannot reach {host}:{port}: {}", error.root_cause())
        })?;
        let stream = stream.into_inner();
        ensure!(
            !is_own_address(self.own, stream.peer_addr()?),
            "{host}:{port} is the proxy's own address"
        );
        Ok(stream)
    }

    /// A stream of bytes to the host, through the proxy for HTTPS if there is one.
    pub async fn tunnel(&self, host: &str, port: u16) -> Result<Stream> {
        let target = format!("{host}:{port}");
        let Some(proxy) = self.proxy_for(&format!("https://{target}").parse()?) else {
            return self.spare_or_new(host, port).await;
        };
        let stream = TokioIo::new(self.dial_proxy(&proxy).await?);
        let mut http = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) = http.title_case_headers(true).handshake(stream).await?;
        tokio::spawn(connection.with_upgrades());
        let mut request = Request::connect(&target).header(HOST, &target);
        if let Some(credentials) = proxy.basic_auth() {
            request = request.header(PROXY_AUTHORIZATION, credentials);
        }
        let response = sender.send_request(request.body(Body::empty())?).await?;
        let (proxy, status) = (proxy.uri(), response.status());
        ensure!(
            status.is_success(),
            "the proxy {proxy} answered {status} for {target}"
        );
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
    }

    async fn dial_proxy(&self, proxy: &Intercept) -> Result<Stream> {
        let uri = proxy.uri();
        let host = uri.host().unwrap_or_default();
        let connecting = async {
            let scheme = uri.scheme_str().unwrap_or_default();
            ensure!(
                scheme.starts_with("http"),
                "only HTTP proxies are supported"
            );
            let stream: Stream = Box::new(self.dial(host, port_of(uri)).await?);
            Ok(match scheme {
                "https" => Box::new(self.secure(stream, host, HTTP1).await?),
                _ => stream,
            })
        };
        let context = || format!("cannot use the proxy {uri} that the environment names");
        connecting.await.with_context(context)
    }

    pub async fn secure(
        &self,
        stream: Stream,
        host: &str,
        alpn: &[&str],
    ) -> Result<TlsStream<Stream>> {
        if self.tls.get().is_none() {
            self.tls.set(Arc::new(client_tls(&[])?)).ok();
        }
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())?;
        let alpn = alpn.iter().map(|name| name.as_bytes().to_vec()).collect();
        let connector = TlsConnector::from(self.tls.wait().clone());
        let connecting = connector.with_alpn(alpn).connect(name, stream);
        connecting.await.map_err(|error| {
            let context = match tls_cause(&error) {
                Some(rustls::Error::InvalidCertificate(_)) => format!(
                    "cannot verify the certificate of {host} (--trust adds a root of your own)"
                ),
                _ => format!("TLS with {host} failed"),
            };
            anyhow::Error::from(error).context(context)
        })
    }

    async fn link(&self, uri: &Uri, alpn: &[&str]) -> Result<Link> {
        let (host, port) = (uri.host().unwrap_or_default(), port_of(uri));
        let mut facts = Connected::new();
        let stream: Stream = if uri.scheme() == Some(&Scheme::HTTPS) {
            let attempt = async |alpn| {
                self.secure(self.tunnel(host, port).await?, host, alpn)
                    .await
            };
            let stream = match attempt(alpn).await {
                Err(error) if wants_another_protocol(&error) => attempt(HTTP2_OR_1).await?,
                other => other?,
            };
            if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                facts = facts.negotiated_h2();
            }
            Box::new(stream)
        } else if let Some(proxy) = self.proxy_for(uri) {
            facts = facts.proxy(true);
            self.dial_proxy(&proxy).await?
        } else {
            self.spare_or_new(host, port).await?
        };
        Ok(Link(TokioIo::new(stream), facts))
    }
}

fn tls_cause(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

fn wants_another_protocol(error: &anyhow::Error) -> bool {
    let refusal = rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol);
    error.downcast_ref().and_then(tls_cause) == Some(&refusal)
}

/// Gives hyper's pool its connections, offering these protocols to a TLS server.
#[derive(Clone)]
pub struct Connector(pub Arc<Dialer>, pub &'static [&'static str]);

impl Service<Uri> for Connector {
    type Response = Link;
    type Error = anyhow::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Link>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let Connector(dialer, alpn) = self.clone();
        Box::pin(async move { dialer.link(&uri, alpn).await })
    }
}

pub struct Link(TokioIo<Stream>, Connected);

impl Connection for Link {
    fn connected(&self) -> Connected {
        let facts = Connected::new().proxy(self.1.is_proxied());
        match self.1.is_negotiated_h2() {
            true => facts.negotiated_h2(),
            false => facts,
        }
    }
}

impl Read for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // Many servers hang up without TLS's closing alert, and clients let them. A body that is
        // cut short still shows, by its length or its chunks.
        match ready!(Pin::new(&mut self.0).poll_read(context, buffer)) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            outcome => Poll::Ready(outcome),
        }
    }
}

impl Write for Link {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
