//! The ports on which the JVMs of a recorded command listen.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard};

use tapfuzz_traffic::Exchange;
use tokio::net::{TcpSocket, TcpStream, lookup_host};
use url::Position;

use crate::Place;

/// Whose server a port is.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    App,
    /// The app's, on a port that differs from run to run.
    AppAtRandom,
    /// A test's stand-in for a third party.
    Stub,
}

#[derive(Default)]
pub struct Served(Mutex<Ports>);

#[derive(Default)]
struct Ports {
    roles: HashMap<u16, Role>,
    /// Our ends of the connections to them that have not been accepted yet.
    ours: HashSet<u16>,
    /// The names and addresses by which clients have come to this machine.
    hosts: HashSet<String>,
}

impl Served {
    pub fn add(&self, port: u16, role: Role) {
        self.lock().roles.insert(port, role);
    }

    pub fn add_host(&self, host: &str) {
        self.lock().hosts.insert(host.into());
    }

    pub fn role(&self, host: &str, port: u16) -> Option<Role> {
        let ports = self.lock();
        let role = *ports.roles.get(&port)?;
        (Place::new(host, port).is_local() || ports.hosts.contains(host)).then_some(role)
    }

    /// Whether a connection that a JVM has just accepted from this port is ours.
    pub fn is_from_us(&self, port: u16) -> bool {
        self.lock().ours.remove(&port)
    }

    /// Connects from a port that is noted first, since the JVM may ask before we are told.
    pub async fn dial(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in lookup_host(format!("{host}:{port}")).await? {
            if outcome.is_err() {
                outcome = self.dial_address(address).await;
            }
        }
        outcome
    }

    async fn dial_address(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_nodelay(true)?;
        socket.bind((address.ip(), 0).into())?;
        let port = socket.local_addr()?.port();
        self.lock().ours.insert(port);
        let connected = socket.connect(address).await;
        connected.inspect_err(|_| _ = self.is_from_us(port))
    }

    /// Marks what the app served, and gives it one origin however it was reached. Random ports
    /// become `http://localhost`, as MockMvc has it.
    pub fn settle(&self, exchange: &mut Exchange) {
        let url = &mut exchange.request.url;
        let host = url.host_str().unwrap_or_default();
        let role = self.role(host, url.port_or_known_default().unwrap_or_default());
        if role.is_none_or(|role| role == Role::Stub) {
            return;
        }
        exchange.served = true;
        let old = url[Position::BeforeHost..Position::AfterPort].to_owned();
        url.set_host(Some("localhost")).ok();
        if role == Some(Role::AppAtRandom) {
            let port = url.port().map(|port| format!(":{port}"));
            url.set_port(None).ok();
            let spellings = [old, format!("localhost{}", port.unwrap_or_default())];
            let response = exchange.response.iter_mut();
            let response = response.flat_map(|response| &mut response.headers.0);
            for (name, value) in exchange.request.headers.0.iter_mut().chain(response) {
                if matches!(&**name, "host" | "origin" | "referer" | "location") {
                    for spelling in &spellings {
                        *value = value.replacen(spelling, "localhost", 1);
                    }
                }
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Ports> {
        self.0.lock().expect("no holder panics")
    }
}
