//! The port at which our agent asks what a JVM is to do with a name or a connection.
//!
//! A question is a line, and so is its answer. `Switchboard.java` is the other end.
//!
//! | Question | Answers |
//! |---|---|
//! | `authority` | our certificate, in base64 |
//! | `names` | `real`, or `stand-ins` if the agent is to answer look-ups |
//! | `name HOST` | `known`, `unknown` |
//! | `connect KIND HOST PORT` | a port of ours that stands for that place, `direct`, `refused`, `unknown`, `timeout` |
//! | `connect-late KIND HOST PORT` | the same, for work that has outlived its call |
//! | `send KIND HOST PORT` | for datagrams: `direct`, `barred` |
//! | `listening ROLE PORT` | `watch` if we want to hear of the port's clients, `ok` |
//! | `accepted IP PORT CLIENT PORT` | a port of ours to relay the client to, `direct` |
//! | `served EXCHANGE` | `ok` |

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::AbortHandle;

use super::place::{Kind, Place};
use super::side_door::{accept, dial_if_local, on_loopback};
use super::tunnel::{Entrance, Tunnel};
use super::{Shared, told};
use crate::mock::Denial;
use crate::upstream::{Role, Stream};

/// An app that is fuzzed may call ever new hosts. The one that it called longest ago makes room.
const MOST_LINES: usize = 100;

struct Switchboard {
    shared: Arc<Shared>,
    lines: Mutex<IndexMap<(String, u16, Entrance), Line>>,
}

/// A port of ours that stands for one place.
struct Line {
    port: u16,
    /// The connections to that place which we made for clients that are about to come.
    origins: Arc<Mutex<VecDeque<Stream>>>,
    serving: AbortHandle,
}

pub(super) fn open(shared: Arc<Shared>) -> io::Result<SocketAddr> {
    let listener = on_loopback()?;
    let address = listener.local_addr()?;
    let lines = Mutex::default();
    let switchboard = Arc::new(Switchboard { shared, lines });
    tokio::spawn(async move {
        loop {
            tokio::spawn(switchboard.clone().converse(accept(&listener).await.0));
        }
    });
    Ok(address)
}

impl Switchboard {
    async fn converse(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        let mut stream = BufReader::new(stream);
        let mut question = String::new();
        while stream.read_line(&mut question).await? > 0 {
            let answer = self.answer(question.trim_end_matches('\n')).await? + "\n";
            stream.write_all(answer.as_bytes()).await?;
            question.clear();
        }
        Ok(())
    }

    async fn answer(&self, question: &str) -> Result<String> {
        let Shared {
            answerer, options, ..
        } = &*self.shared;
        let words: Vec<_> = question.split(' ').collect();
        let answer = match words[..] {
            ["authority"] => return Ok(STANDARD.encode(options.ca.certificate())),
            // Behind a proxy, this machine may know no names.
            ["names"] if answerer.forwards() && !options.upstream.has_proxy() => "real",
            ["names"] => "stand-ins",
            ["name", host] if answerer.resolves(host) => "known",
            ["name", _] => "unknown",
            [verb @ ("connect" | "connect-late"), kind, host, port] => {
                let is_late = verb != "connect";
                return self.connect(place(kind, host, port)?, is_late).await;
            }
            ["send", kind, host, port] => self.send(&place(kind, host, port)?),
            ["listening", role, port] if answerer.forwards() => {
                let role = match role {
                    "stub" => Role::Stub,
                    "random" => Role::AppAtRandom,
                    _ => Role::App,
                };
                options.upstream.served().add(port.parse()?, role);
                "watch"
            }
            ["listening", ..] => "ok",
            ["accepted", own, port, client, from] => {
                let own = SocketAddr::new(own.parse()?, port.parse()?);
                return self.accepted(own, SocketAddr::new(client.parse()?, from.parse()?));
            }
            ["served", ref exchange @ ..] => {
                if answerer.forwards() && options.hosts.picks("localhost", 80) {
                    self.shared.calls.fetch_add(1, Ordering::Relaxed);
                    answerer.witness(told::exchange(exchange)?);
                }
                "ok"
            }
            _ => bail!("not a question"),
        };
        Ok(answer.into())
    }

    async fn connect(&self, place: Place, is_late: bool) -> Result<String> {
        let shared = &self.shared;
        if shared.is_own(&place.host, place.port) || !shared.takes(&place) {
            return Ok("direct".into());
        }
        if place.is_local() && shared.answerer.forwards() {
            shared.options.upstream.served().add_host(&place.host);
        }
        let failure = match shared.answerer.admit(&place.host, place.port, is_late) {
            Some(Denial::UnknownHost) => "unknown",
            Some(Denial::TimedOut) => "timeout",
            Some(Denial::Refused) => "refused",
            None => match dial_if_local(shared, &place).await {
                Ok(origin) => return Ok(self.line_to(place, Entrance::Agent, origin)?.to_string()),
                Err(_) => "refused",
            },
        };
        Ok(failure.into())
    }

    fn accepted(&self, own: SocketAddr, client: SocketAddr) -> Result<String> {
        let (shared, ip) = (&self.shared, client.ip());
        let served = shared.options.upstream.served();
        let place = match own.ip() {
            IpAddr::V4(Ipv4Addr::LOCALHOST) | IpAddr::V6(Ipv6Addr::LOCALHOST) => {
                Place::new("localhost", own.port())
            }
            other => Place::new(&other.to_string(), own.port()),
        };
        let is_here = ip.is_loopback() || ip == own.ip();
        if (is_here && served.is_from_us(client.port())) || !shared.takes(&place) {
            return Ok("direct".into());
        }
        // To the app, what we forward comes from this machine, and it may trust that more.
        if !is_here && !shared.allows(ip) {
            shared.warn_once(format!(
                "what the command serves to {ip} is not recorded; --allow-client {ip} records it"
            ));
            return Ok("direct".into());
        }
        served.add_host(&place.host);
        Ok(self.line_to(place, Entrance::Inbound, None)?.to_string())
    }

    fn send(&self, place: &Place) -> &'static str {
        if !self.shared.bars(place) {
            return "direct";
        }
        self.shared
            .warn_barred("refused the app's datagrams", place);
        "barred"
    }

    fn line_to(&self, place: Place, entrance: Entrance, origin: Option<Stream>) -> io::Result<u16> {
        let mut lines = self.lines.lock().expect("no holder panics");
        let key = (place.host.clone(), place.port, entrance);
        let line = match lines.shift_remove(&key) {
            Some(line) => line,
            None => Line::open(self.shared.clone(), place, entrance)?,
        };
        let port = line.port;
        let mut origins = line.origins.lock().expect("no holder panics");
        origins.extend(origin);
        drop(origins);
        lines.insert(key, line);
        if lines.len() > MOST_LINES {
            lines.shift_remove_index(0);
        }
        Ok(port)
    }
}

impl Line {
    fn open(shared: Arc<Shared>, place: Place, entrance: Entrance) -> io::Result<Line> {
        let listener = on_loopback()?;
        let port = listener.local_addr()?.port();
        let origins = Arc::new(Mutex::new(VecDeque::new()));
        let waiting = origins.clone();
        let serving = tokio::spawn(async move {
            loop {
                let (stream, client) = accept(&listener).await;
                let origin = waiting.lock().expect("no holder panics").pop_front();
                let tunnel = Tunnel::new(place.host.clone(), place.port, client, entrance);
                tokio::spawn(shared.clone().enter(Box::new(stream), tunnel, origin));
            }
        });
        Ok(Line {
            port,
            origins,
            serving: serving.abort_handle(),
        })
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

fn place(kind: &str, host: &str, port: &str) -> Result<Place> {
    let kind = match kind {
        "database" => Kind::Database,
        "own" => Kind::Own,
        "local" => Kind::Local,
        _ => Kind::Remote,
    };
    Ok(Place {
        kind,
        ..Place::new(host, port.parse()?)
    })
}
