//! Where a client wants to connect.

use std::fmt;
use std::net::IpAddr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// As a URL has it: in lower case, and with an IPv6 address in brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) kind: Kind,
}

/// Only our agent can tell the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Remote,
    /// On this machine.
    Local,
    /// A port of the process that connects.
    Own,
    Database,
}

impl Place {
    pub(crate) fn new(host: &str, port: u16) -> Place {
        let (host, is_local) = match host.trim_matches(['[', ']']).parse() {
            Ok(IpAddr::V6(ip)) => (format!("[{ip}]"), ip.to_canonical().is_loopback()),
            Ok(ip) => (ip.to_string(), ip.is_loopback()),
            Err(_) => (
                host.to_ascii_lowercase(),
                host.eq_ignore_ascii_case("localhost"),
            ),
        };
        let kind = if is_local { Kind::Local } else { Kind::Remote };
        Place { host, port, kind }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.kind, Kind::Local | Kind::Own)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
