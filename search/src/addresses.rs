//! Keeping real hosts out of the text that we make up, since the app may call or mail them.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use regex::Regex;

/// Whatever stands where a host would: after `//` or `@`, or anywhere if it has dots.
static HOSTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:://|@)([\w.\-\[\]:%]+)|((?:[\w-]+\.)+[\pL][\w-]+|(?:\d+\.){3}\d+)")
        .expect("the pattern is valid")
});

/// Whether `new`, made from `old` for the field `name`, could lead to a host that is not set aside
/// for documentation and tests.
pub(crate) fn may_be_real(name: &str, old: &str, new: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_host_field = ["host", "hostname", "domain", "server"]
        .iter()
        .any(|n| name.ends_with(n));
    // Any word or number can be resolved where a bare host is expected.
    let holds_host = is_host_field || old == "localhost" || old.parse::<std::net::IpAddr>().is_ok();
    if holds_host && new.contains(char::is_alphanumeric) && !is_reserved(new) {
        return true;
    }
    let mut hosts = HOSTS
        .captures_iter(new)
        .filter_map(|found| found.get(1).or(found.get(2)));
    hosts.any(|host| !is_reserved(host.as_str()))
}

fn is_reserved(host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    if host.trim_start_matches('[').starts_with("2001:db8:") {
        return true;
    }
    let host = host.split(':').next().unwrap_or_default();
    let is_under = |zone: &&str| {
        host.strip_suffix(zone)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    match host.parse::<Ipv4Addr>() {
        Ok(address) => address.is_documentation(),
        // What is left of a documentation address after a deliberate mistake is no address at all.
        Err(_) if host.starts_with("192.0.2.") => !host.contains(char::is_alphabetic),
        Err(_) => ["test", "invalid", "example"].iter().any(is_under),
    }
}

#[cfg(test)]
mod tests {
    use tapfuzz_lattice::Format;

    use super::*;

    #[test]
    fn edits_that_could_reach_a_real_host_are_caught() {
        for (name, old, new) in [
            ("email", "a@corp.example.com", "b@corp.example.com"),
            ("email", "a@example.test", "a@example.tesu"),
            ("url", "http://localhost:81/", "http://localhost:82/"),
            ("url", "http://192.0.2.1/", "http://193.0.2.1/"),
            ("note", "see a.test", "see a.st"),
            ("smtpHost", "mail", "maim"),
            ("peer", "192.0.2.1", "2147483647"),
        ] {
            assert!(may_be_real(name, old, new), "{new}");
        }
        assert!(!may_be_real("price", "1.5", "2.5e10"));
        assert!(!may_be_real("url", "http://a.test/x", "http://a.test:81/y"));
    }

    #[test]
    fn the_markers_and_dictionaries_of_addresses_are_reserved() {
        for format in ["email", "url", "ipv4"].map(|name| Format::named(name).unwrap()) {
            assert!(!may_be_real("x", "x", &format.marker(7)), "{format}");
            for word in format.dictionary() {
                assert!(!may_be_real("x", "x", word), "{word}");
            }
        }
    }
}
