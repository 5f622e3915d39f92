//! CORS preflights. Browsers cache them and Playwright leaves them out, so recordings lack many.

use http::Method;
use tapfuzz_traffic::{Request, Response};

use super::library::Library;
use super::origins::Via;

/// Allows what a preflight asks for, if its host is recorded as answering that page's origin.
pub fn allow(library: &Library, request: &Request, via: Via) -> Option<Response> {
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
