//! Headers that belong to one connection, and stop at a proxy (RFC 9110, section 7.6.1).

use http::header::{CONNECTION, COOKIE, HOST, PROXY_AUTHORIZATION, TE, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Version};

const PROXY_CONNECTION: HeaderName = HeaderName::from_static("proxy-connection");
const KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");

/// Leaves the headers that the origin is to see.
pub fn for_origin<B>(request: &mut Request<B>) {
    let is_http2 = request.version() == Version::HTTP_2;
    let headers = request.headers_mut();
    // An upgrade to HTTP/2 is a mere offer, and we could not read what followed it.
    let upgrades = headers.get(UPGRADE).is_some_and(|name| name != "h2c");
    let takes_trailers = headers.get(TE).is_some_and(|value| value == "trailers");
    remove(headers, |name| {
        [PROXY_CONNECTION, PROXY_AUTHORIZATION].contains(name) || (is_http2 && name == HOST)
    });
    if !upgrades {
        end_hop(headers, takes_trailers);
    }
    // HTTP/2 may split the cookies over several fields, which HTTP/1.1 must not.
    if is_http2 && headers.get_all(COOKIE).iter().nth(1).is_some() {
        let crumbs = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes);
        let joined = crumbs.collect::<Vec<_>>().join(&b"; "[..]);
        if let Ok(joined) = HeaderValue::from_bytes(&joined) {
            headers.insert(COOKIE, joined);
        }
    }
}

/// Leaves the headers that the client is to see, of a response that is no upgrade.
pub fn for_client(headers: &mut HeaderMap) {
    end_hop(headers, false);
}

/// `Transfer-Encoding` stays, as hyper frames the body by it and drops it for HTTP/2.
fn end_hop(headers: &mut HeaderMap, keep_te: bool) {
    let options = headers.get_all(CONNECTION).iter();
    let options = options.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let listed: Vec<HeaderName> = options
        .filter_map(|option| HeaderName::from_bytes(option.trim_ascii()).ok())
        .collect();
    remove(headers, |name| match *name {
        TE => !keep_te,
        TRANSFER_ENCODING => false,
        CONNECTION => true,
        _ => name == KEEP_ALIVE || listed.contains(name),
    });
}

/// Keeps the order of the rest, which `HeaderMap::remove` does not.
pub fn remove(headers: &mut HeaderMap, unwanted: impl Fn(&HeaderName) -> bool) {
    if headers.keys().any(&unwanted) {
        let kept = headers.iter().filter(|(name, _)| !unwanted(name));
        *headers = kept.map(|(n, v)| (n.clone(), v.clone())).collect();
    }
}
