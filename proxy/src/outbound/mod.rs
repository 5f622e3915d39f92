//! The mock server of an app that is being fuzzed. Nothing leaves it but what the table lets pass.

mod table;

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use http::header::CONNECTION;
use http::{HeaderValue, StatusCode, Version};
use tapfuzz_traffic::{HostFilter, Limits};

pub use table::{Mode, Table};

use crate::client::switchboard_option;
use crate::mock::{Denial, MockAnswerer, Responder};
use crate::server::{Kind, Place};
use crate::{Answer, Answerer, Ca, Call, ClientSetup, Listener, Log, Options, Server, Upstream};

const NAME_SERVICE: u16 = 53;
const MOST_SERVICES: usize = 100;
const PROBE: Duration = Duration::from_millis(200);

/// A running server that stands for all the hosts that an app calls.
pub struct ThirdParties {
    server: Server,
    switchboard: SocketAddr,
    ca: Ca,
    trust: Vec<PathBuf>,
    news: Arc<News>,
}

#[derive(Default)]
struct News(Mutex<Unsaid>);

#[derive(Default)]
struct Unsaid {
    warnings: Vec<String>,
    /// The places on this machine that the app has called, which may or may not be live.
    called: Vec<Place>,
    listed: HashSet<Place>,
}

struct Gate {
    table: Table,
    responder: Arc<dyn Responder>,
    mock: MockAnswerer,
    news: Arc<News>,
}

impl ThirdParties {
    /// Its certificate authority is made for this run. `trust` is for the hosts that pass.
    pub fn start(
        table: Table,
        responder: Arc<dyn Responder>,
        limits: Limits,
        trust: &[PathBuf],
    ) -> Result<ThirdParties> {
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), &[])?;
        let (ca, news) = (Ca::ephemeral()?, Arc::new(News::default()));
        let heard = news.clone();
        let options = Options {
            ca: ca.clone(),
            hosts: HostFilter::default(),
            upstream: Upstream::new(&listener, trust)?,
            log: Log::new(move |line| {
                let warning = line.trim_start_matches("warning: ");
                heard.lock().warnings.push(warning.into());
            }),
        };
        let gate = Gate {
            mock: MockAnswerer::new(responder.clone(), limits),
            news: news.clone(),
            table,
            responder,
        };
        let server = Server::start(listener, options, Arc::new(gate))?;
        Ok(ThirdParties {
            switchboard: server.open_switchboard()?,
            trust: trust.into(),
            server,
            ca,
            news,
        })
    }

    /// What tells our agent to send a JVM's connections here, for `JAVA_TOOL_OPTIONS`.
    pub fn java_options(&self) -> String {
        switchboard_option(self.switchboard)
    }

    /// The settings for an app that runs without the agent.
    pub fn client_setup(&self) -> Result<ClientSetup> {
        ClientSetup::new(&self.server, &self.ca, &self.trust)
    }

    /// Warnings that have not been given before.
    pub fn notices(&self) -> Vec<String> {
        let called = std::mem::take(&mut self.news.lock().called);
        let live: Vec<_> = called.into_iter().filter(is_live).collect();
        let mut unsaid = self.news.lock();
        for place in live {
            if unsaid.listed.insert(place.clone()) {
                unsaid.warnings.push(format!(
                    "the app calls a live service at {place}, which is left alone; in [outbound], \
                     \"{place}\" = \"mock\" mocks it, and \"pass\" ends this warning"
                ));
            }
        }
        std::mem::take(&mut unsaid.warnings)
    }
}

/// This is asked after the app has connected, so a server that takes one client loses nothing.
fn is_live(place: &Place) -> bool {
    let addresses = place.to_string().to_socket_addrs().into_iter().flatten();
    addresses
        .into_iter()
        .any(|address| TcpStream::connect_timeout(&address, PROBE).is_ok())
}

impl News {
    fn lock(&self) -> MutexGuard<'_, Unsaid> {
        self.0.lock().expect("no holder panics")
    }

    fn called(&self, place: &Place) {
        let mut unsaid = self.lock();
        let has_room = unsaid.called.len() + unsaid.listed.len() < MOST_SERVICES;
        if has_room && !unsaid.listed.contains(place) && !unsaid.called.contains(place) {
            unsaid.called.push(place.clone());
        }
    }
}

impl Answerer for Gate {
    fn answer(&self, call: Call) -> Answer<'_> {
        let can_close = call.request.version() <= Version::HTTP_11;
        Box::pin(async move {
            let mut response = self.mock.answer(call).await;
            // What a pool keeps from one test would change how the next one goes.
            if can_close && response.status() != StatusCode::SWITCHING_PROTOCOLS {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(CONNECTION, close);
            }
            response
        })
    }

    fn seals(&self) -> bool {
        true
    }

    fn leaves(&self, place: &Place) -> bool {
        match (
            self.table.mode_of(place, place.kind == Kind::Remote),
            place.kind,
        ) {
            (_, Kind::Own) | (None, Kind::Database) => true,
            (Some(mode), _) => mode == Mode::Pass,
            // A name server on this machine asks others.
            (None, Kind::Local) if place.port != NAME_SERVICE => {
                self.news.called(place);
                true
            }
            (None, _) => false,
        }
    }

    fn resolves(&self, host: &str) -> bool {
        self.responder.resolves(host)
    }

    fn admit(&self, host: &str, port: u16, is_late: bool) -> Option<Denial> {
        self.responder.admit(host, port, is_late)
    }
}
