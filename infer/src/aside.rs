//! What a recording holds besides the app's API: static files, and third parties.

use http::Method;
use tapfuzz_traffic::Exchange;

use crate::names::is_among;

/// Domains that collect measurements and errors, serve advertisements, fonts and libraries, or
/// that a browser calls for its own sake.
const SERVICES: &str = "google-analytics.com googletagmanager.com doubleclick.net \
    googlesyndication.com googleadservices.com gstatic.com facebook.net sentry.io segment.io \
    mixpanel.com amplitude.com hotjar.com hotjar.io clarity.ms nr-data.net fullstory.com \
    cloudflareinsights.com browser-intake-datadoghq.com bugsnag.com launchdarkly.com \
    cookielaw.org jsdelivr.net unpkg.com analytics.google.com accounts.google.com \
    clients.google.com clients2.google.com gvt1.com update.googleapis.com \
    safebrowsing.googleapis.com content-autofill.googleapis.com \
    optimizationguide-pa.googleapis.com services.mozilla.com telemetry.mozilla.org \
    detectportal.firefox.com";

/// Whether this is a tunnel, an upgrade, a browser's own business or the fetching of a static file.
pub(crate) fn is_no_call(exchange: &Exchange) -> bool {
    let request = &exchange.request;
    let is_upgrade = exchange.response.as_ref().is_some_and(|r| r.status == 101);
    match request.method {
        Method::CONNECT => true,
        Method::OPTIONS => request
            .headers
            .get("access-control-request-method")
            .is_some(),
        Method::GET | Method::HEAD => is_upgrade || is_static(exchange),
        _ => {
            const BROWSERS: &str = "application/ocsp-request application/csp-report \
                                    application/reports+json application/dns-message";
            let media = request.headers.get("content-type");
            is_upgrade || media.is_some_and(|media| is_among(media, BROWSERS))
        }
    }
}

fn is_static(exchange: &Exchange) -> bool {
    const EXTENSIONS: &str = "css js mjs map ico png jpg jpeg gif svg webp avif bmp woff woff2 ttf \
                              otf eot wasm mp3 mp4 webm swf webmanifest";
    const DESTINATIONS: &str = "script style image font manifest audio video worker serviceworker";
    let request = &exchange.request;
    let media = media_type(exchange);
    let name = request.url.path().rsplit('/').next().unwrap_or_default();
    let extension = name.rsplit_once('.').map(|(_, e)| e.to_ascii_lowercase());
    let destination = request.headers.get("sec-fetch-dest");
    match extension {
        _ if destination.is_some_and(|kind| is_among(kind, DESTINATIONS)) => true,
        Some(end) if is_among(&end, EXTENSIONS) => {
            ["map", "webmanifest"].contains(&&*end) || !media.ends_with("json")
        }
        _ => media == "text/css" || media.ends_with("javascript") || media.starts_with("font/"),
    }
}

fn media_type(exchange: &Exchange) -> String {
    let response = exchange.response.as_ref();
    let media = response.and_then(|response| response.headers.media_type());
    media.unwrap_or_default()
}

/// What an origin's calls say of its part in the recording.
#[derive(Default)]
pub(crate) struct Standing {
    /// Calls that were more than the fetching of a page or a file.
    pub api_calls: usize,
    /// Those of them that no page of another site made, or that carried `Authorization`.
    direct_calls: usize,
    /// Those of them that were answered with JSON or XML.
    data_calls: usize,
    is_service: bool,
    /// Whether the recorder saw the app itself answer.
    is_served: bool,
}

impl Standing {
    pub fn add(&mut self, exchange: &Exchange) {
        let (request, media) = (&exchange.request, media_type(exchange));
        let is_data = media.ends_with("json") || media.ends_with("/xml");
        let is_file = ["text/html", "application/octet-stream"].contains(&&*media)
            || media.starts_with("image/");
        if request.method.is_safe() && is_file {
            return;
        }
        let host = request.url.host_str().unwrap_or_default();
        let own = site(host);
        if self.api_calls == 0 {
            let mut domains = std::iter::successors(Some(host), |h| Some(h.split_once('.')?.1));
            self.is_service = domains.any(|domain| is_among(domain, SERVICES));
        }
        let header = |name| request.headers.get(name);
        let page = header("origin").or_else(|| header("referer"));
        let page = page.and_then(|url| url.split_once("://")?.1.split(['/', ':']).next());
        let is_direct = match header("sec-fetch-site") {
            Some(relation) => relation != "cross-site",
            None => page.is_none_or(|host| site(host) == own),
        };
        self.is_served |= exchange.served;
        self.api_calls += 1;
        self.direct_calls += usize::from(is_direct || header("authorization").is_some());
        self.data_calls += usize::from(is_data);
    }

    /// Whether, beside `other`, this origin is plainly not the app's. An app's API may well be on
    /// another site than its pages, so that alone is not enough.
    pub fn yields_to(&self, other: &Standing) -> bool {
        let is_minor = self.data_calls == 0 || self.data_calls * 2 < other.data_calls;
        let is_embedded = self.direct_calls == 0 && other.direct_calls > 0 && is_minor;
        if self.is_served || other.is_served {
            return !self.is_served;
        }
        other.api_calls > 0 && !other.is_service && (self.is_service || is_embedded)
    }
}

/// The name that a host's owner registered, as far as its look tells.
fn site(host: &str) -> &str {
    let mut labels = host.rsplit('.');
    let (top, second) = (labels.next().unwrap_or_default(), labels.next());
    let is_shared = second.is_some_and(|label| is_among(label, "co com org net ac gov edu"));
    let dots = match top {
        _ if top.parse::<u8>().is_ok() => return host,
        "localhost" => 0,
        _ => 1 + usize::from(top.len() == 2 && is_shared),
    };
    let dot = host.rmatch_indices('.').nth(dots);
    dot.map_or(host, |(at, _)| &host[at + 1..])
}
