//! Nothing that we make up leads to a real machine or person.

use std::net::Ipv4Addr;

use rand::SeedableRng;
use rand::rngs::StdRng;
use regex::Regex;
use tapfuzz_lattice::{Evidence, Format};

fn values(format: Format) -> Vec<String> {
    let mut rng = StdRng::seed_from_u64(1);
    let evidence = Evidence::of(format);
    let mut values = [evidence.dictionary(), evidence.reserve()].concat();
    values.extend((0..20).flat_map(|n| [evidence.marker(n), evidence.generate(&mut rng)]));
    values
}

fn is_reserved(host: &str) -> bool {
    let host = host.to_lowercase();
    match host.parse::<Ipv4Addr>() {
        Ok(address) => address.is_documentation(),
        Err(_) => {
            [".test", ".invalid"]
                .iter()
                .any(|zone| host.ends_with(zone))
                || ["192.0.2.", "2001"]
                    .iter()
                    .any(|start| host.starts_with(start))
        }
    }
}

#[test]
fn every_host_and_phone_number_is_reserved() {
    let hosts = Regex::new(r"(?:(?:^|:)//+\[?|@)([\w.-]+)|((?:\d+\.){3}\d+)").unwrap();
    let fiction = Regex::new("555.?01[0-9]{2}").unwrap();
    let mut seen = 0;
    for value in Format::all().flat_map(values) {
        // Base64 has slashes too.
        for found in hosts
            .captures_iter(&value)
            .filter(|_| !value.ends_with("=="))
        {
            let host = found.get(1).or(found.get(2)).unwrap().as_str();
            assert!(is_reserved(host), "{value}");
            seen += 1;
        }
        assert!(
            !Format::of(&value).is("phone") || fiction.is_match(&value),
            "{value}"
        );
    }
    assert!(seen > 100);
}

#[test]
fn where_a_bare_host_is_expected_no_word_or_number_is_offered() {
    let reserved =
        Regex::new(r"(?i)\.(test|invalid)\b|192\.0\.2\.|2001:db8|00:?00:?5e|[:@+]\W*$|^\W*$")
            .unwrap();
    for name in ["hostname", "host-and-port", "ipv4", "ipv6", "cidr"] {
        for value in values(crate::named(name)) {
            assert!(reserved.is_match(&value), "{name}: {value}");
        }
    }
}
