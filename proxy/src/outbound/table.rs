//! The `[outbound]` table of `tapfuzz.toml`.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use crate::server::Place;

const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "[::1]"];

/// What becomes of the app's connections to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Mock,
    /// They reach the real host.
    Pass,
    /// They are mocked, from real replies to requests with safe methods.
    Harvest,
    /// The same, whatever the method.
    HarvestAll,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Mode>")]
pub struct Table {
    /// The first that fits counts.
    rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
struct Rule {
    host: Host,
    port: Option<u16>,
    mode: Mode,
}

#[derive(Clone, Debug)]
enum Host {
    Named(String),
    Like(GlobMatcher),
}

impl Table {
    /// What the most specific key for this place says.
    pub fn mode(&self, host: &str, port: u16) -> Option<Mode> {
        let place = Place::new(host, port);
        self.mode_of(&place, !place.is_local())
    }

    /// Has a place mocked unless a key says otherwise.
    pub fn mock_by_default(&mut self, host: &str, port: u16) {
        self.rules.push(Rule {
            host: Host::Named(Place::new(host, port).host),
            port: Some(port),
            mode: Mode::Mock,
        });
    }

    /// Without `by_glob`, only a key that spells the host out counts.
    pub(super) fn mode_of(&self, place: &Place, by_glob: bool) -> Option<Mode> {
        let is_loopback = |host: &str| LOOPBACK.contains(&host);
        let fits = |rule: &&Rule| {
            rule.port.is_none_or(|port| port == place.port)
                && match &rule.host {
                    Host::Named(name) if is_loopback(name) => is_loopback(&place.host),
                    Host::Named(name) => *name == place.host,
                    Host::Like(glob) => by_glob && glob.is_match(&place.host),
                }
        };
        self.rules.iter().find(fits).map(|rule| rule.mode)
    }
}

impl TryFrom<BTreeMap<String, Mode>> for Table {
    type Error = Error;

    fn try_from(keys: BTreeMap<String, Mode>) -> Result<Table> {
        let rule = |(key, mode): (String, Mode)| {
            Rule::new(&key, mode).with_context(|| {
                format!("{key:?} is not a host such as \"pay.test\" or \"*.pay.test:8443\"")
            })
        };
        let mut rules = keys.into_iter().map(rule).collect::<Result<Vec<_>>>()?;
        rules.sort_by_key(|rule| {
            let spelt = match &rule.host {
                Host::Named(_) => usize::MAX,
                Host::Like(glob) => glob.glob().glob().len(),
            };
            std::cmp::Reverse((spelt, rule.port.is_some()))
        });
        Ok(Table { rules })
    }
}

impl Rule {
    fn new(key: &str, mode: Mode) -> Result<Rule> {
        let (host, port) = match key.rsplit_once(':') {
            Some((host, "*")) => (host, None),
            Some((host, port)) if !key.ends_with(']') => (host, Some(port.parse()?)),
            _ => (key, None),
        };
        let name = Place::new(host, 0).host;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._*".contains(c);
        let is_address = || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        ensure!(!host.is_empty() && (host.chars().all(is_plain) || is_address().is_ok()));
        let host = match name.contains('*') {
            true => Host::Like(GlobBuilder::new(&name).build()?.compile_matcher()),
            false => Host::Named(name),
        };
        Ok(Rule { host, port, mode })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_most_specific_key_wins() {
        let mut table: Table = from_value(json!({
            "*": "pass",
            "*.pay.test": "harvest",
            "API.pay.test": "mock",
            "api.pay.test:8443": "harvest-all",
            "localhost:9000": "pass",
            "[2001:db8:0::1]": "mock",
        }))
        .unwrap();
        table.mock_by_default("127.0.0.1", 9000);
        table.mock_by_default("127.0.0.1", 9001);
        for (host, port, mode) in [
            ("other.test", 80, Some(Mode::Pass)),
            ("eu.pay.test", 8443, Some(Mode::Harvest)),
            ("api.pay.test", 443, Some(Mode::Mock)),
            ("api.pay.test", 8443, Some(Mode::HarvestAll)),
            ("[2001:db8::1]", 80, Some(Mode::Mock)),
            ("[::1]", 9000, Some(Mode::Pass)),
            ("localhost", 9001, Some(Mode::Mock)),
            ("localhost", 9002, None),
        ] {
            assert_eq!(table.mode(host, port), mode, "{host}:{port}");
        }
    }

    #[test]
    fn a_key_that_is_no_host_is_named() {
        for key in ["", "https://pay.test", "pay.test/v1", "pay.test:99999"] {
            let error = from_value::<Table>(json!({key: "pass"})).unwrap_err();
            assert!(
                error
                    .to_string()
                    .contains(&format!("{key:?} is not a host"))
            );
        }
    }
}
