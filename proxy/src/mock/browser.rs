//! Requests that a browser makes of its own accord, and that a recording may therefore lack.

use http::Method;
use tapfuzz_traffic::{Request, Response};

use super::library::Library;
use super::origins::Via;

/// Allows what a CORS preflight asks for, if its host is recorded as answering that page's origin.
/// Browsers cache preflights, and Playwright does not record them.
pub fn allow_preflight(library: &Library, request: &Request, via: Via) -> Option<Response> {
    let asked = |name| request.headers.get(name);
    let method = asked("access-control-request-method")?;
    let page = asked("origin").filter(|_| request.method == Method::OPTIONS)?;
    let scope = library.origins.scope(&request.url, via);
    library.entries.iter().find(|entry| {
        let allowed = entry.response.headers.get("access-control-allow-origin");
        scope.contains(&entry.origin) && allowed.is_some_and(|name| name == "*" || name == page)
    })?;
    let mut response = Response {
        status: 204,
        ..Response::default()
    };
    let headers = &mut response.headers;
    headers.push("Access-Control-Allow-Origin", page);
    headers.push("Access-Control-Allow-Credentials", "true");
    headers.push("Access-Control-Allow-Methods", method);
    if let Some(names) = asked("access-control-request-headers") {
        headers.push("Access-Control-Allow-Headers", names);
    }
    Some(response)
}

/// Whether the browser wants a site's icon, or its own updates, dictionaries or clock. No page
/// asked for these, and they come in one run and not in the next.
pub fn is_errand(request: &Request) -> bool {
    let header = |name| request.headers.get(name).unwrap_or_default();
    let (host, path) = (request.url.host_str(), request.url.path());
    header("user-agent").starts_with("Mozilla/")
        && (path == "/favicon.ico"
            || header("sec-fetch-site") == "none" && header("sec-fetch-mode") == "no-cors"
            // Over plain HTTP a browser does not say who asks.
            || !header("x-goog-update-updater").is_empty()
            || host == Some("clients2.google.com") && path.starts_with("/time/"))
}
