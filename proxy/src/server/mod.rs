//! One port that is a proxy, an intercepting tunnel and a plain server.
//!
//! The server works out which URL a request is for, and an [`Answerer`] does the rest. hudsucker
//! accepts the connections; our handler takes every request from it, tunnels and upgrades
//! included, because its own forwarding changes headers and answers upgrades too early.

mod ca_page;
mod listener;
mod place;
mod route;
mod side_door;
mod silence;
mod sniff;
mod switchboard;
mod told;
mod tunnel;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use hudsucker::{Body, Proxy};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use hyper_util::server::conn::auto;
use tapfuzz_traffic::{Exchange, HostFilter};
use tokio::runtime::Handle;
use tokio::sync::watch;
use url::Url;

pub use listener::Listener;
pub(crate) use listener::{is_own_address, is_own_name};

pub(crate) use place::Kind;
pub use place::Place;

use crate::mock::Denial;
use crate::{Ca, Log, Upstream};

/// How long requests in flight get to finish when the server stops.
const GRACE: Duration = Duration::from_secs(3);
pub(crate) const MOST_HEADERS: usize = 500;
pub(crate) const MOST_HEADER_BYTES: u32 = 1 << 20;

/// A request to answer.
pub struct Call {
    /// Its URI is absolute. For a `direct` call it is made from `http://` and the `Host` header.
    /// `hyper::upgrade::on` works on it.
    pub request: Request<Body>,
    /// Whether the client took us for the server itself, rather than for a proxy.
    pub direct: bool,
    pub client: SocketAddr,
}

pub type Answer<'a> = Pin<Box<dyn Future<Output = Response<Body>> + Send + 'a>>;

pub trait Answerer: Send + Sync + 'static {
    /// A response whose body fails at once closes the connection with no reply.
    fn answer(&self, call: Call) -> Answer<'_>;

    /// Whether the answers come from the real hosts. If they do not, a CONNECT tunnel that carries
    /// something other than HTTP is closed instead of being passed on.
    fn forwards(&self) -> bool {
        false
    }

    /// Hears of an exchange that took place inside a JVM.
    fn witness(&self, _exchange: Exchange) {}

    /// Whether all that is not HTTP is stopped, also from a client whose sockets are redirected.
    fn seals(&self) -> bool {
        false
    }

    /// Whether a client is to reach this place with no part for us.
    fn leaves(&self, place: &Place) -> bool {
        place.kind == Kind::Database || (place.kind == Kind::Own && !self.forwards())
    }

    /// Whether a name that a JVM under our agent looks up exists.
    fn resolves(&self, _host: &str) -> bool {
        true
    }

    /// How a connection of such a JVM fails, if it does.
    fn admit(&self, _host: &str, _port: u16, _is_late: bool) -> Option<Denial> {
        None
    }
}

pub struct Options {
    pub ca: Ca,
    /// Traffic for other hosts goes to `upstream` untouched, and the answerer never sees it.
    pub hosts: HostFilter,
    pub upstream: Upstream,
    pub log: Log,
}

/// A running server, with threads of its own. Dropping it is the same as [`Server::stop`].
pub struct Server {
    shared: Arc<Shared>,
    runtime: Handle,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    options: Options,
    answerer: Arc<dyn Answerer>,
    address: SocketAddr,
    allowed: Vec<ipnet::IpNet>,
    http: auto::Builder<TokioExecutor>,
    /// Becomes true when we stop. Each connection that is worth waiting for holds a receiver.
    stopping: watch::Sender<bool>,
    calls: AtomicU64,
    said: Mutex<HashSet<String>>,
    silence: silence::Silence,
}

impl Server {
    pub fn start(
        listener: Listener,
        options: Options,
        answerer: Arc<dyn Answerer>,
    ) -> Result<Server> {
        let runtime = tokio::runtime::Runtime::new()?;
        let shared = Arc::new(Shared {
            address: listener.address(),
            allowed: listener.allowed,
            http: http_settings(answerer.forwards()),
            stopping: watch::Sender::new(false),
            calls: AtomicU64::new(0),
            said: Mutex::default(),
            silence: Default::default(),
            options,
            answerer,
        });
        let socket = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener.socket)?
        };
        let proxy = Proxy::builder()
            .with_listener(socket)
            .with_ca(shared.options.ca.clone())
            .with_http_connector(HttpConnector::new())
            .with_server(shared.http.clone())
            .with_http_handler(route::Handler(shared.clone()))
            .with_graceful_shutdown(shared.stopped())
            .build()?;
        let handle = runtime.handle().clone();
        let (stopped, stopping) = (shared.stopped(), shared.stopping.clone());
        let thread = std::thread::spawn(move || {
            let serving = runtime.spawn(proxy.start());
            runtime.block_on(async {
                stopped.await;
                let drained = async { tokio::join!(serving, stopping.closed()) };
                tokio::time::timeout(GRACE, drained).await.ok();
            });
            // This drops what is still open, and so ends the exchanges that are being recorded.
            runtime.shutdown_timeout(GRACE);
        });
        Ok(Server {
            shared,
            runtime: handle,
            thread: Some(thread),
        })
    }

    /// The address at which a program on this machine reaches us.
    pub fn address(&self) -> SocketAddr {
        listener::reachable(self.shared.address)
    }

    /// How many calls the answerer has had.
    pub fn calls(&self) -> u64 {
        self.shared.calls.load(Ordering::Relaxed)
    }

    /// Opens a second port, on loopback, for clients that are redirected at the socket level. It
    /// speaks SOCKS5 and the protocol of our scripts for Node and Python.
    pub(crate) fn open_side_door(&self) -> Result<SocketAddr> {
        let _context = self.runtime.enter();
        Ok(side_door::open(self.shared.clone())?)
    }

    /// Opens a port, on loopback, at which our agent asks where a JVM's connections go.
    pub(crate) fn open_switchboard(&self) -> Result<SocketAddr> {
        let _context = self.runtime.enter();
        Ok(switchboard::open(self.shared.clone())?)
    }

    /// Gives the requests in flight a few seconds to finish, and cuts the rest.
    pub fn stop(self) {}
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopping.send_replace(true);
        self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move {
            stopping.wait_for(|&stopping| stopping).await.ok();
        }
    }

    /// Whether nothing but HTTP may go to this place.
    fn bars(&self, place: &Place) -> bool {
        self.answerer.seals() && self.takes(place)
    }

    fn warn_barred(&self, what: &str, place: &Place) {
        self.warn_once(format!(
            "{what} to {place}, since only HTTP is mocked; in [outbound], \"{place}\" = \"pass\" \
             lets that through"
        ));
    }

    /// Clients retry, and one line about each trouble is enough.
    fn warn_once(&self, text: String) {
        const MOST_REMEMBERED: usize = 1000;
        let mut said = self.said.lock().expect("no holder panics");
        if said.len() < MOST_REMEMBERED && !said.contains(&text) {
            self.options.log.line(&format!("warning: {text}"));
            said.insert(text);
        }
    }
}

fn http_settings(preserve_case: bool) -> auto::Builder<TokioExecutor> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1()
        .preserve_header_case(preserve_case)
        .title_case_headers(true)
        .max_headers(MOST_HEADERS)
        .auto_date_header(false);
    http.http2()
        .max_header_list_size(MOST_HEADER_BYTES)
        .max_concurrent_streams(None)
        .auto_date_header(false);
    http
}

/// The URL of a [`Call`].
pub(crate) fn url_of(uri: &Uri) -> Option<Url> {
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    // The `*` of OPTIONS would become part of the host.
    let path = if path == "*" { "/" } else { path };
    [scheme, "://", authority, path].concat().parse().ok()
}

/// A reply of our own, in plain text.
pub(crate) fn notice(status: StatusCode, text: &str) -> Response<Body> {
    let mut response = Response::new(Body::from(format!("tapfuzz: {text}\n")));
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}
