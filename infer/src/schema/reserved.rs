//! Moving the hosts in examples and in made-up text to reserved names, since the app may call them.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tapfuzz_traffic::Value;

use crate::names;

/// What stands after `//` or `@`, an IPv4 address, or a name under a well-known top-level domain.
static HOSTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)
        (?<lead> (?: :// | ^// ) (?: [^/\s]* @ )? | [^\s@] @ )
        (?<host> \[ [0-9A-Fa-f:.]+ \] | [\w%-]+ (?: \. [\w%-]+ )* )
      | (?-u:\b) (?<bare> (?: [0-9]{1,3} \. ){3} [0-9]{1,3}
                        | (?: [A-Za-z0-9-]+ \. )+
                          (?i: com|org|net|edu|gov|io|dev|cloud|local|internal|co|uk|de|fr|eu|us ) )
        (?<after> $ | [^A-Za-z0-9._-] | \.(?:\s|$) )",
    )
    .expect("the pattern is valid")
});

/// `value` if it names no real host. Otherwise its versions with reserved hosts, the better first:
/// a pattern for addresses may have no room for `.test`.
pub(super) fn versions(name: &str, format: Option<&str>, value: Value) -> Vec<Value> {
    let version = |zone| {
        let mut value = value.clone();
        value.for_each_leaf_mut(&mut |key, leaf| {
            if let Value::String(text) = leaf {
                let is_host = match key {
                    "" => format.is_some_and(names_host) || names_host(name),
                    key => names_host(key),
                };
                *text = rewrite(text, is_host, zone);
            }
        });
        value
    };
    let first = version("example.test");
    if first == value {
        return vec![first];
    }
    vec![first, version("example.com")]
}

fn names_host(name: &str) -> bool {
    const HOSTS: &[&str] = &["host", "hostname", "domain", "server", "ip", "ipv4", "ipv6"];
    let words = names::words(name);
    words.last().is_some_and(|word| HOSTS.contains(&&**word))
}

fn rewrite(text: &str, is_host: bool, zone: &str) -> String {
    let address = text.split_once('/').map_or(text, |(address, _)| address);
    if address.len() > 2 && address.parse::<IpAddr>().is_ok() {
        return reserve(address, zone) + &text[address.len()..];
    }
    let host = text.split([':', '/']).next().unwrap_or_default();
    let is_name = |c: char| c.is_alphanumeric() || ".-_".contains(c);
    if is_host && !host.is_empty() && host.chars().all(is_name) && !text.contains("://") {
        return reserve(host, zone) + &text[host.len()..];
    }
    if !text.contains(['.', '@', '/']) {
        return text.to_owned();
    }
    let replaced = HOSTS.replace_all(text, |found: &Captures| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let host = [part("host"), part("bare")].concat();
        // `left-pad@1.3.0` and `P@ssword` are no addresses.
        let is_other = !part("lead").contains("//")
            && host.parse::<Ipv4Addr>().is_err()
            && !(host.rsplit_once('.'))
                .is_some_and(|(_, top)| top.starts_with(char::is_alphabetic));
        let host = if is_other { host } else { reserve(&host, zone) };
        [part("lead"), &host, part("after")].concat()
    });
    replaced.into()
}

fn reserve(host: &str, zone: &str) -> String {
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) if address.is_documentation() => host.into(),
        Ok(IpAddr::V4(address)) => format!("192.0.2.{}", address.octets()[3]),
        Ok(IpAddr::V6(address)) if address.segments()[..2] == [0x2001, 0xdb8] => host.into(),
        Ok(IpAddr::V6(_)) if host.starts_with('[') => "[2001:db8::1]".into(),
        Ok(IpAddr::V6(_)) => "2001:db8::1".into(),
        Err(_) => match host.rsplit_once('.') {
            Some((_, "test" | "invalid" | "example")) => host.into(),
            _ => zone.into(),
        },
    }
}
