//! Telling hosts apart: by the `--host` filter, and by whether they are this machine.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};
use url::{Host, Url};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Picks origins by globs on `host` or `host:port`. With no globs it picks all.
#[derive(Clone, Debug, Default)]
pub struct HostFilter(GlobSet);

impl HostFilter {
    /// A glob may be written as an origin, the way we list them: its scheme is ignored.
    pub fn new(globs: &[String]) -> Result<HostFilter> {
        let mut set = GlobSet::builder();
        for text in globs {
            let host = text.split_once("://").map_or(&**text, |(_, rest)| rest);
            // Brackets belong to IPv6 addresses here, not to character classes.
            let pattern = host
                .trim_end_matches('/')
                .replace('[', r"\[")
                .replace(']', r"\]");
            let glob = GlobBuilder::new(&pattern).case_insensitive(true).build();
            set.add(glob.with_context(|| format!("--host {text} is not a glob"))?);
        }
        Ok(HostFilter(set.build()?))
    }

    /// Whether the user gave no glob.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn picks(&self, host: &str, port: u16) -> bool {
        self.is_empty() || self.0.is_match(host) || self.0.is_match(format!("{host}:{port}"))
    }

    pub fn picks_url(&self, url: &Url) -> bool {
        self.picks(
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or_default(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picks(glob: &str, url: &str) -> bool {
        let filter = HostFilter::new(&[glob.to_owned()]).unwrap();
        filter.picks_url(&url.parse().unwrap())
    }

    #[test]
    fn a_glob_names_a_host_with_or_without_its_port() {
        assert!(picks("*.shop.test", "https://API.shop.test/x"));
        assert!(picks("api.shop.test:443", "https://api.shop.test/x"));
        assert!(picks("http://localhost:81/", "http://localhost:81/x"));
        assert!(picks("[::1]:81", "http://[::1]:81/x"));
        assert!(!picks("localhost:81", "http://localhost:82/x"));
        assert!(!picks("shop.test", "https://api.shop.test/x"));
    }
}
