//! A client's connection to some host, which ends with us instead.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use http::uri::{Authority, Scheme};
use hudsucker::Body;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use tokio::io::{AsyncBufReadExt, BufReader, copy_bidirectional};
use tokio_rustls::TlsAcceptor;

use super::sniff::{Protocol, Sniffed};
use super::{Place, Shared, ca_page};
use crate::upstream::{Stream, Unanswered};

/// After this much silence from the client, we see whether the server wants to speak first.
const SILENCE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Entrance {
    /// The client asked for the tunnel.
    Connect,
    /// The client's socket was redirected. It may be a database's, and it may know only the
    /// address that a name resolved to.
    SideDoor,
    /// The same, by our agent.
    Agent,
    /// The client connected to a JVM, whose agent relays it to us. It knows nothing of our CA.
    Inbound,
}

pub struct Tunnel {
    host: String,
    port: u16,
    client: SocketAddr,
    entrance: Entrance,
}

impl Tunnel {
    /// An IPv6 `host` comes in brackets.
    pub fn new(host: String, port: u16, client: SocketAddr, entrance: Entrance) -> Tunnel {
        Tunnel {
            host,
            port,
            client,
            entrance,
        }
    }

    /// Where a request inside goes. `named` gives what its `Host` says.
    pub fn authority_for(
        &self,
        scheme: &Scheme,
        named: impl FnOnce() -> Option<Authority>,
    ) -> Option<Authority> {
        let named = self.lacks_name().then(named).flatten();
        let host = named.as_ref().map_or(&*self.host, Authority::host);
        match (scheme.as_str(), self.port) {
            ("http", 80) | ("https", 443) => host.parse().ok(),
            (_, port) => format!("{host}:{port}").try_into().ok(),
        }
    }

    fn place(&self) -> Place {
        Place::new(&self.host, self.port)
    }

    fn lacks_name(&self) -> bool {
        let is_address = || self.host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        matches!(self.entrance, Entrance::SideDoor | Entrance::Agent) && is_address()
    }
}

impl Shared {
    /// `origin` is a connection to the real server, if there is one already. The future is boxed
    /// because a request inside may open a tunnel of its own.
    pub(super) fn enter(
        self: Arc<Self>,
        stream: Stream,
        tunnel: Tunnel,
        origin: Option<Stream>,
    ) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            if let Err(error) = self.look_inside(stream, tunnel, origin, None).await {
                self.warn_once(format!("{error:#}"));
            }
        })
    }

    /// `tls` is the server's name if `stream` is the inside of a TLS connection.
    async fn look_inside(
        self: &Arc<Self>,
        stream: Stream,
        tunnel: Tunnel,
        origin: Option<Stream>,
        tls: Option<&str>,
    ) -> Result<()> {
        let mut stream = Sniffed::new(stream);
        let mut origin = origin.map(BufReader::new);
        let place = tunnel.place();
        let protocol = tokio::select! {
            biased;
            protocol = stream.protocol() => protocol,
            Ok(()) = self.server_speaks(&tunnel, &mut origin, tls) => Protocol::Other,
        };
        match protocol {
            Protocol::Nothing => return Ok(()),
            Protocol::Http => {
                self.spare(&place, origin.filter(|_| tls.is_none()));
                self.silence.note(place, true);
                let scheme = tls.map_or(Scheme::HTTP, |_| Scheme::HTTPS);
                self.serve(stream, (scheme, tunnel)).await;
                return Ok(());
            }
            Protocol::Tls { .. } if tunnel.entrance == Entrance::Inbound => {
                self.warn_once(format!(
                    "what the command serves over TLS at {place} is not recorded; put --upstream \
                     in front of it"
                ));
            }
            Protocol::Tls {
                server_name,
                has_tls12,
            } if tls.is_none() && self.opens(&tunnel, &server_name) => {
                self.spare(&place, origin);
                let name = server_name.unwrap_or_else(|| tunnel.host.clone());
                let may_resume = has_tls12 && tunnel.entrance == Entrance::Agent;
                let inside = self.accept_tls(stream, &name, may_resume).await?;
                return Box::pin(self.look_inside(inside, tunnel, None, Some(&name))).await;
            }
            _ => self.silence.note(place.clone(), false),
        }
        if self.bars(&place) {
            self.warn_barred("closed the app's connection", &place);
            return Ok(());
        }
        let mut origin = match origin {
            Some(origin) => origin,
            None => BufReader::new(self.reach(&tunnel, tls).await?),
        };
        copy_bidirectional(&mut stream, &mut origin).await.ok();
        Ok(())
    }

    /// Ends when the server greets or hangs up, or where we may not ask it, when it would have.
    async fn server_speaks(
        &self,
        tunnel: &Tunnel,
        origin: &mut Option<BufReader<Stream>>,
        tls: Option<&str>,
    ) -> Result<()> {
        let place = tunnel.place();
        if self.bars(&place) {
            self.silence.outlasted(&place).await;
            return Ok(());
        }
        let origin = match origin {
            Some(origin) => origin,
            none => {
                // Browsers open TLS connections ahead of need, and leave them silent.
                ensure!(tls.is_none() || tunnel.entrance != Entrance::Connect);
                match self.answerer.forwards() || place.is_local() {
                    true => tokio::time::sleep(SILENCE).await,
                    // A mock is not to go online for a client that is merely slow.
                    false => self.silence.outlasted(&place).await,
                }
                none.insert(BufReader::new(self.reach(tunnel, tls).await?))
            }
        };
        let greets = origin.fill_buf().await.is_ok_and(|bytes| !bytes.is_empty());
        ensure!(greets || self.answerer.forwards());
        Ok(())
    }

    fn spare(&self, place: &Place, origin: Option<BufReader<Stream>>) {
        if let Some(origin) = origin.filter(|_| place.is_local()) {
            let upstream = &self.options.upstream;
            upstream.keep(&place.host, place.port, origin.into_inner());
        }
    }

    fn opens(&self, tunnel: &Tunnel, server_name: &Option<String>) -> bool {
        let name = server_name.as_ref().filter(|_| tunnel.lacks_name());
        self.picks(name.unwrap_or(&tunnel.host), tunnel.port)
    }

    async fn accept_tls(&self, stream: Sniffed, name: &str, may_resume: bool) -> Result<Stream> {
        let mut tls = self.options.ca.server_tls(name)?;
        if self.answerer.seals() {
            if may_resume {
                tls = with_cheap_resumption(&tls)?;
            }
            // A reply can close its connection only in HTTP/1, so that comes first.
            Arc::make_mut(&mut tls).alpn_protocols.rotate_left(1);
        }
        let acceptor = TlsAcceptor::from(tls);
        let error = match acceptor.accept(stream).await {
            Ok(inside) => return Ok(Box::new(inside)),
            Err(error) => error,
        };
        let refused = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::PeerIncompatible(_)) => {
                bail!("a client of {name} shares no TLS version or cipher with us")
            }
            Some(_) if self.answerer.seals() => bail!(
                "the app refused our certificate for {name}, so that host cannot be mocked; it \
                 may pin its certificates"
            ),
            None if self.answerer.seals() => return Ok(Box::new(tokio::io::empty())),
            Some(_) => "refused",
            // Node refuses in this way, but so ends a connection that was only a probe.
            None => "hung up, and may have refused",
        };
        bail!(
            "a client {refused} our certificate for {name}; have it trust the output of \
             `tapfuzz ca` (on a phone, open http://{}/), or leave that host out of --host",
            ca_page::HOST
        )
    }

    /// The real server, for traffic that is not HTTP.
    async fn reach(&self, tunnel: &Tunnel, tls: Option<&str>) -> Result<Stream> {
        let (upstream, Tunnel { host, port, .. }) = (&self.options.upstream, tunnel);
        let stream = match tunnel.entrance {
            Entrance::SideDoor | Entrance::Agent | Entrance::Inbound => {
                upstream.dial(host, *port).await?
            }
            Entrance::Connect => {
                ensure!(
                    self.answerer.forwards(),
                    "closed a tunnel to {host}:{port} that did not carry HTTP"
                );
                upstream.tunnel(host, *port).await?
            }
        };
        match tls {
            Some(name) => upstream.secure(stream, name).await,
            None => Ok(stream),
        }
    }

    async fn serve(self: &Arc<Self>, stream: Sniffed, inside: (Scheme, Tunnel)) {
        let context = Arc::new((self.clone(), inside));
        let service = service_fn(move |request: http::Request<hyper::body::Incoming>| {
            let context = context.clone();
            async move {
                let (shared, inside) = &*context;
                let answer = shared.route(request.map(Body::from), inside.1.client, Some(inside));
                let response = answer.await;
                // A client that knows of no proxy is to see the failure as it would without us.
                let is_unaware = matches!(inside.1.entrance, Entrance::Agent | Entrance::Inbound);
                match response.extensions().get::<Unanswered>() {
                    Some(_) if is_unaware => Err(io::Error::from(io::ErrorKind::ConnectionReset)),
                    _ => Ok(response),
                }
            }
        });
        let _awaited_on_stop = self.stopping.subscribe();
        let io = TokioIo::new(stream);
        let mut connection = pin!(self.http.serve_connection_with_upgrades(io, service));
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = self.stopped() => {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        }
    }
}

/// The same server in TLS 1.2 alone. Each request to a sealed server has a connection of its own,
/// and only that version resumes a session with no key exchange, which a JVM is slow at.
fn with_cheap_resumption(tls: &ServerConfig) -> Result<Arc<ServerConfig>> {
    let mut older = ServerConfig::builder_with_provider(tls.crypto_provider().clone())
        .with_protocol_versions(&[&rustls::version::TLS12])?
        .with_no_client_auth()
        .with_cert_resolver(tls.cert_resolver.clone());
    older.session_storage = tls.session_storage.clone();
    older.alpn_protocols.clone_from(&tls.alpn_protocols);
    Ok(older.into())
}
