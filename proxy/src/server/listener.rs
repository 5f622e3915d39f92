//! The listening socket, and who may use it.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use socket2::{Domain, Socket, Type};

const BACKLOG: i32 = 1024;

pub struct Listener {
    pub(super) socket: TcpListener,
    pub(super) allowed: Vec<IpNet>,
    address: SocketAddr,
}

impl Listener {
    /// Programs on this machine may always connect. Off loopback, `allowed` lists the others, as
    /// addresses or networks.
    pub fn bind(address: SocketAddr, allowed: &[String]) -> Result<Listener> {
        ensure!(
            address.ip().is_loopback() || !allowed.is_empty(),
            "anyone on the network could use a proxy on {address}; name the clients that may \
             with --allow-client, such as --allow-client 192.168.1.0/24"
        );
        let network = |text: &String| {
            let parsed = text
                .parse()
                .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            parsed
                .ok()
                .with_context(|| format!("--allow-client {text} is not an IP address or network"))
        };
        let allowed = allowed.iter().map(network).collect::<Result<_>>()?;
        let socket = match listen(address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                bail!("cannot listen on {address}: the port is in use; pick another with --listen")
            }
            other => other.with_context(|| format!("cannot listen on {address}"))?,
        };
        Ok(Listener {
            address: socket.local_addr()?,
            socket,
            allowed,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether a client that names this host and port means this listener.
    pub fn is(&self, host: &str, port: u16) -> bool {
        is_own_name(self.address, host, port)
    }
}

pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    // Accepted sockets inherit this. Without it a reply in two parts waits 40 ms for an ACK.
    socket.set_tcp_nodelay(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

pub(super) fn reachable(mut own: SocketAddr) -> SocketAddr {
    match own.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => own.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => own.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    own
}

pub(crate) fn is_own_name(own: SocketAddr, host: &str, port: u16) -> bool {
    port == own.port()
        && match host.trim_matches(['[', ']']).parse() {
            Ok(ip) => is_own_address(own, SocketAddr::new(ip, port)),
            Err(_) => host.eq_ignore_ascii_case("localhost") && reachable(own).ip().is_loopback(),
        }
}

/// Whether a connection to `other` would arrive at a listener on `own`.
pub(crate) fn is_own_address(own: SocketAddr, other: SocketAddr) -> bool {
    let ip = reachable(other).ip().to_canonical();
    // Only an address of this machine can be bound.
    let is_local = || UdpSocket::bind((ip, 0)).is_ok();
    other.port() == own.port() && (ip == own.ip() || (own.ip().is_unspecified() && is_local()))
}
