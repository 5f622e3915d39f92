//! A real server, which remembers what it was sent.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Request, Response};
use http_body_util::channel::Channel;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

type Body = BoxBody<Bytes, io::Error>;

/// It answers with the request's body, or else its path. Each query parameter becomes a header of
/// the reply. Some paths differ:
///
/// - `/login` gives a new token and cookie;
/// - `/held` waits for [`Origin::release`];
/// - `/events` sends one event, waits for that too, and then sends a second and trailers;
/// - `/broken` breaks off instead.
pub struct Origin {
    pub port: u16,
    scheme: &'static str,
    state: Arc<State>,
    _runtime: Runtime,
}

struct State {
    seen: Mutex<Vec<(Parts, Bytes)>>,
    gate: Semaphore,
}

impl Origin {
    pub fn start(tls: Option<Arc<ServerConfig>>) -> Origin {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let state = Arc::new(State {
            seen: Mutex::default(),
            gate: Semaphore::new(0),
        });
        let port = listener.local_addr().unwrap().port();
        let scheme = if tls.is_some() { "https" } else { "http" };
        runtime.spawn(accept(listener, tls, state.clone()));
        Origin {
            port,
            scheme,
            state,
            _runtime: runtime,
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://localhost:{}{path}", self.scheme, self.port)
    }

    pub fn seen(&self) -> Vec<(Parts, Bytes)> {
        self.state.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Parts {
        self.seen().pop().expect("a request").0
    }

    pub fn release(&self) {
        self.state.gate.add_permits(1);
    }
}

async fn accept(listener: TcpListener, tls: Option<Arc<ServerConfig>>, state: Arc<State>) {
    while let Ok((socket, _)) = listener.accept().await {
        let (tls, state) = (tls.clone(), state.clone());
        tokio::spawn(async move {
            socket.set_nodelay(true)?;
            let service = service_fn(move |request| answer(state.clone(), request));
            let mut http = auto::Builder::new(TokioExecutor::new());
            http.http1().auto_date_header(false);
            let Some(tls) = tls else {
                return http.serve_connection(TokioIo::new(socket), service).await;
            };
            let stream = TlsAcceptor::from(tls).accept(socket).await?;
            http.serve_connection(TokioIo::new(stream), service).await
        });
    }
}

async fn answer(state: Arc<State>, request: Request<Incoming>) -> hyper::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let uri = head.uri.clone();
    state.seen.lock().unwrap().push((head, body.clone()));

    let mut response = Response::builder();
    for (name, value) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        response = response.header(&*name, &*value);
    }
    let whole = |bytes: Bytes| Full::new(bytes).map_err(io::Error::other).boxed();
    let body = match uri.path() {
        "/login" => {
            let [token, cookie] = [(); 2].map(|()| format!("{:032x}", rand::random::<u128>()));
            let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %T GMT");
            response = response.header("date", date.to_string());
            response = response.header("set-cookie", format!("s={cookie}; Path=/"));
            whole(format!(r#"{{"next":"{token}"}}"#).into())
        }
        "/held" => {
            state.gate.acquire().await.unwrap().forget();
            whole("released".into())
        }
        path @ ("/events" | "/broken") => {
            let ((mut sender, body), breaks) = (Channel::new(1), path == "/broken");
            tokio::spawn(async move {
                sender.send_data("data: 1\n\n".into()).await?;
                state.gate.acquire().await.unwrap().forget();
                if breaks {
                    sender.abort(io::Error::other("broken"));
                    return Ok(());
                }
                sender.send_data("data: 2\n\n".into()).await?;
                let trailers = HashMap::from([("grpc-status".to_owned(), "0".to_owned())]);
                sender
                    .send_trailers(HeaderMap::try_from(&trailers).unwrap())
                    .await
            });
            body.boxed()
        }
        path if body.is_empty() => whole(path.to_owned().into()),
        _ => whole(body),
    };
    Ok(response.body(body).unwrap())
}
