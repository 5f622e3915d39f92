//! The name of a third party's endpoint, as in `GET https://pay.test/charges/*`.
//!
//! `*` stands for any one segment, or any host. A second request to it in one call is `… #2`.

use tapfuzz_traffic::Request;
use url::Position;

pub(crate) const ANY: &str = "*";
/// Where the host stands among the pieces between slashes.
pub(crate) const HOST: usize = 2;
/// How many requests to one endpoint have a reply of their own in a call.
pub(crate) const NUMBERED: usize = 3;

/// The name that only requests to this very path have.
pub(crate) fn exact(request: &Request) -> String {
    let url = &request.url;
    let place = &url[Position::BeforeHost..Position::AfterPath];
    format!("{} {}://{place}", request.method, url.scheme())
}

/// Whether all further requests to its endpoint share the reply of this name.
pub(crate) fn is_last(name: &str) -> bool {
    name == numbered(endpoint(name), NUMBERED)
}

pub(crate) fn numbered(endpoint: &str, number: usize) -> String {
    match number {
        1 => endpoint.to_owned(),
        _ => format!("{endpoint} #{number}"),
    }
}

/// A name without its number.
pub(crate) fn endpoint(name: &str) -> &str {
    name.split_once(" #").map_or(name, |(endpoint, _)| endpoint)
}

pub(crate) fn covers(name: &str, exact: &str) -> bool {
    let (own, other) = (endpoint(name).split('/'), exact.split('/'));
    own.clone().count() == other.clone().count() && own.zip(other).all(|(a, b)| a == b || a == ANY)
}

/// The method, the origin and the segments.
pub(crate) fn parts(name: &str) -> (&str, &str, Vec<&str>) {
    let (method, url) = endpoint(name).split_once(' ').unwrap_or_default();
    let slash = url.match_indices('/').nth(HOST);
    let (origin, path) = url.split_at(slash.map_or(url.len(), |(at, _)| at));
    (method, origin, path.split('/').skip(1).collect())
}

/// Whether requests of this name go to a host, and to a port if one is given.
pub(crate) fn leads_to(name: &str, host: &str, port: Option<u16>) -> bool {
    let (_, origin, _) = parts(name);
    let bare = |host: &str| host.trim_matches(['[', ']']).to_ascii_lowercase();
    origin.ends_with(ANY)
        || url::Url::parse(origin).is_ok_and(|url| {
            url.host_str().map(bare) == Some(bare(host))
                && port.is_none_or(|port| url.port_or_known_default() == Some(port))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_one_segment_or_the_host() {
        let name = "GET https://pay.test/charges/* #2";
        assert!(covers(name, "GET https://pay.test/charges/7"));
        assert!(!covers(name, "GET https://pay.test/charges/7/refunds"));
        assert!(!covers(name, "PUT https://pay.test/charges/7"));
        assert!(covers("POST http://*/hook", "POST http://a.test:81/hook"));
        assert_eq!(
            parts(name),
            ("GET", "https://pay.test", vec!["charges", "*"])
        );
    }

    #[test]
    fn a_name_leads_to_the_default_port_of_its_scheme() {
        assert!(leads_to("GET https://pay.test/", "PAY.test", Some(443)));
        assert!(!leads_to("GET https://pay.test/", "pay.test", Some(80)));
        assert!(leads_to("GET http://[::1]:81/a", "::1", None));
    }
}
