//! Swapping credentials and chosen fields for stand-ins.
//!
//! It takes two passes. The first learns each secret from a place that names it. The second
//! replaces it there and wherever else it occurs, however it is escaped, and leaves every other
//! byte of a body alone.

mod chosen;
mod escapes;
mod hints;
mod json;
mod patterns;
mod scan;
mod secrets;
mod stand_in;
mod steady;
mod transcript;

use std::collections::HashSet;
use std::ops::Range;

use tapfuzz_traffic::{Body, Exchange, Headers};
use url::{Position, Url};

use chosen::Chosen;
pub use scan::looks_random;
use scan::{Kind, Scan, Spot};
use secrets::Secrets;
pub use steady::is_redacted;
pub use transcript::Transcript;

const LONGEST_HOST: usize = 256;
/// Their values can equal a secret by chance, and must not change.
const FRAMING: &[&str] = &[
    "host",
    "content-length",
    "content-range",
    "content-encoding",
];

pub struct Redactor {
    chosen: Chosen,
    secrets: Secrets,
    /// Those of the requests.
    hosts: HashSet<String>,
}

impl Redactor {
    /// `fields` are redacted besides credentials: names, or paths such as `customer.name`.
    pub fn new(fields: &[String]) -> Redactor {
        Redactor {
            chosen: Chosen::new(fields),
            secrets: Secrets::default(),
            hosts: HashSet::new(),
        }
    }

    /// Takes these for secrets too, wherever they stand.
    pub fn knowing(mut self, values: &[String]) -> Redactor {
        for (index, value) in values.iter().enumerate() {
            let (range, name, kind) = (0..0, format!("value{index}"), Kind::Credential);
            let spot = Spot { range, name, kind };
            self.secrets.add(value.as_bytes(), &spot, &self.chosen);
        }
        self
    }

    /// How many distinct values will be replaced.
    pub fn count(&self) -> usize {
        self.secrets.count()
    }

    pub fn learn(&mut self, exchange: &Exchange) {
        let Redactor {
            chosen,
            secrets,
            hosts,
        } = self;
        hosts.extend(exchange.request.url.host_str().map(str::to_owned));
        secrets.are_stand_ins = is_redacted(exchange.started);
        let mut learn = |scan: Scan| {
            for spot in &scan.spots {
                secrets.add(&scan.text[spot.range.clone()], spot, chosen);
            }
        };
        let (request, response) = (&exchange.request, exchange.response.as_ref());
        learn(Scan::text(chosen, request.url.as_str().as_bytes()));
        let sent = [(&request.headers, &request.body)].into_iter();
        for (headers, body) in sent.chain(response.map(|r| (&r.headers, &r.body))) {
            for (name, value) in headers.iter() {
                learn(Scan::header(chosen, name, value));
            }
            learn(Scan::body(chosen, headers, &body.bytes));
        }
        for message in &exchange.messages {
            learn(Scan::text(chosen, &message.body.bytes));
        }
    }

    /// Replaces what has been learned, and evens out what would differ in a second recording.
    pub fn apply(&self, exchange: &mut Exchange) {
        let request = &mut exchange.request;
        self.url(&mut request.url);
        self.message(&mut request.headers, &mut request.body);
        if let Some(response) = &mut exchange.response {
            self.message(&mut response.headers, &mut response.body);
        }
        for message in &mut exchange.messages {
            let scan = Scan::text(&self.chosen, &message.body.bytes);
            message.body.bytes = self.replace(scan, 0..0).into();
        }
        let reason = exchange.close.as_mut().map(|close| &mut close.reason);
        for text in exchange.error.iter_mut().chain(reason) {
            *text = self.replace_text(Scan::text(&self.chosen, text.as_bytes()), 0..0);
        }
        steady::make_steady(exchange);
    }

    fn url(&self, url: &mut Url) {
        let host = url[..Position::BeforeHost].len()..url[..Position::AfterPort].len();
        let text = self.replace_text(Scan::text(&self.chosen, url.as_str().as_bytes()), host);
        match text.parse() {
            Ok(redacted) => *url = redacted,
            Err(_) => *url = Url::parse(&url.origin().ascii_serialization()).expect("an origin"),
        }
    }

    fn message(&self, headers: &mut Headers, body: &mut Body) {
        if is_still_encoded(headers, body) {
            body.bytes.clear();
            body.truncated = true;
        }
        let bytes = self.replace(Scan::body(&self.chosen, headers, &body.bytes), 0..0);
        let is_resized = bytes.len() != body.bytes.len();
        body.bytes = bytes.into();
        for (name, value) in &mut headers.0 {
            if is_resized && name.eq_ignore_ascii_case("content-length") {
                *value = body.bytes.len().to_string();
            } else if !FRAMING.iter().any(|kept| name.eq_ignore_ascii_case(kept)) {
                *value = self.replace_text(Scan::header(&self.chosen, name, value), 0..0);
            }
        }
    }

    fn replace_text(&self, scan: Scan, kept: Range<usize>) -> String {
        String::from_utf8_lossy(&self.replace(scan, kept)).into_owned()
    }

    /// A redirect or a CORS header has to name the host that the next request names.
    fn is_in_host(&self, text: &[u8], range: &Range<usize>) -> bool {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b".-_".contains(byte);
        let before = text[..range.start].iter().rev().take(LONGEST_HOST);
        let start = range.start - before.take_while(is_part).count();
        let end = start
            + text[start..]
                .iter()
                .take(LONGEST_HOST)
                .take_while(is_part)
                .count();
        let word = String::from_utf8_lossy(&text[start..end]);
        // The slashes before it may be percent-encoded.
        let mut names = [Some(&*word), word.strip_prefix("2F")]
            .into_iter()
            .flatten();
        end >= range.end
            && (word.contains('.') || text[..start].ends_with(b"//"))
            && names.any(|name| self.hosts.contains(name.trim_matches('.')))
    }

    /// Where two secrets overlap, the one that starts first wins, and then the longer.
    fn replace(&self, Scan { text, spots, .. }: Scan, kept: Range<usize>) -> Vec<u8> {
        let mut found = self.secrets.search(text);
        found.retain(|(range, _)| !self.is_in_host(text, range));
        found.extend(spots.into_iter().filter_map(|spot| {
            let stand_in = self.secrets.stand_in(&text[spot.range.clone()])?;
            Some((spot.range, stand_in))
        }));
        found.retain(|(range, _)| !kept.contains(&range.start));
        found.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
        let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
        for (range, stand_in) in found {
            if range.start >= done {
                result.extend_from_slice(&text[done..range.start]);
                result.extend(escapes::spell_like(stand_in, &text[range.clone()]).bytes());
                done = range.end;
            }
        }
        result.extend_from_slice(&text[done..]);
        result
    }
}

/// Whether a body's coding could not be undone, so that we cannot see what it holds.
fn is_still_encoded(headers: &Headers, body: &Body) -> bool {
    const KNOWN: &[&str] = &["", "identity", "gzip", "x-gzip", "deflate", "br", "zstd"];
    let is_known = |name: &str| KNOWN.contains(&&*name.trim().to_ascii_lowercase());
    let has_magic = matches!(*body.bytes, [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..]);
    let mut codings = headers
        .all("content-encoding")
        .flat_map(|list| list.split(','));
    codings.any(|coding| has_magic || !is_known(coding)) && str::from_utf8(&body.bytes).is_err()
}
