//! Standing in front of one server, so that it sees its own name and the client sees ours.

use http::header::{HOST, LOCATION, ORIGIN, REFERER, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use url::{Position, Url};

pub struct Reverse<'a> {
    /// Our origin, as the client spells it.
    front: String,
    origin: &'a str,
    base_path: &'a str,
}

impl<'a> Reverse<'a> {
    /// Points `request` at `target`, whose path goes before a path that lacks it.
    pub fn redirect<B>(request: &mut Request<B>, target: &'a Url) -> Option<Reverse<'a>> {
        let uri = request.uri();
        let reverse = Reverse {
            front: format!("{}://{}", uri.scheme()?, uri.authority()?),
            origin: &target[..Position::BeforePath],
            base_path: target.path().trim_end_matches('/'),
        };
        let path = uri.path_and_query()?.as_str();
        // Anything else, such as the `*` of OPTIONS, would become part of the host.
        path.strip_prefix('/')?;
        let base_path = after(path, reverse.base_path).map_or(reverse.base_path, |_| "");
        *request.uri_mut() = [reverse.origin, base_path, path].concat().parse().ok()?;

        let headers = request.headers_mut();
        if let Some(host) = headers.get_mut(HOST) {
            *host = target[Position::BeforeHost..Position::AfterPort]
                .parse()
                .ok()?;
        }
        // A server that guards against forged requests compares these with its own name.
        for name in [ORIGIN, REFERER] {
            swap_origin(headers, name, &reverse.front, reverse.origin);
        }
        Some(reverse)
    }

    /// Keeps redirects and cookies with us.
    pub fn lead_back(&self, headers: &mut HeaderMap) {
        swap_origin(headers, LOCATION, self.origin, &self.front);
        if let http::header::Entry::Occupied(mut cookies) = headers.entry(SET_COOKIE) {
            for cookie in cookies.iter_mut() {
                let text = str::from_utf8(cookie.as_bytes()).map(without_domain);
                if let Ok(Ok(value)) = text.map(HeaderValue::try_from) {
                    *cookie = value;
                }
            }
        }
    }
}

/// What follows `prefix` in a URL or path, if the prefix ends at a boundary.
fn after<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let rest = text.strip_prefix(prefix)?;
    (rest.is_empty() || rest.starts_with(['/', '?', '#'])).then_some(rest)
}

fn swap_origin(headers: &mut HeaderMap, name: HeaderName, old: &str, new: &str) -> Option<()> {
    let value = headers.get_mut(name)?;
    let rest = after(str::from_utf8(value.as_bytes()).ok()?, old)?;
    *value = HeaderValue::from_bytes([new, rest].concat().as_bytes()).ok()?;
    Some(())
}

/// A `Set-Cookie` value that a client takes from any host.
pub(crate) fn without_domain(cookie: &str) -> String {
    let is_domain = |part: &str| part.trim().to_ascii_lowercase().starts_with("domain=");
    let parts = cookie.split(';').enumerate();
    let kept = parts.filter(|&(index, part)| index == 0 || !is_domain(part));
    kept.map(|(_, part)| part).collect::<Vec<_>>().join(";")
}
