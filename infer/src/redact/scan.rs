//! Finding the places where a secret stands under its name, or gives itself away by its form.

use std::ops::Range;

use memchr::memmem;
use regex::bytes::Regex;
use tapfuzz_traffic::{Headers, is_credential_name, is_credential_parameter};

use super::chosen::Chosen;
use super::escapes::{MOST_LAYERS, Syntax, Unescaped};
use super::hints::{is_drawn_by_lot, is_hinted};
use super::patterns::{
    ATTRIBUTE, AUTH_PARAMETER, BOUNDARY, COOKIE, DOUBLE_QUOTED, ELEMENT, FIELD_TAG, FORM_FIELD,
    LINE, PARAMETER, PART, PRIVATE_KEY, RUN, SCHEME, SEGMENT, SINGLE_QUOTED, TAG, TELLTALE, pairs,
};
use super::{json, steady};

/// Cookies that hold a setting, which a client also sends in other ways.
const PREFERENCES: &[&str] = &[
    "lang", "language", "locale", "theme", "tz", "timezone", "currency", "country", "region",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Credential,
    /// `user:password` in base64.
    Basic,
    /// Perhaps a credential, and perhaps as plain as `1`.
    Cookie,
    Chosen,
    /// No secret, but different in every recording.
    Volatile,
}

pub struct Spot {
    pub range: Range<usize>,
    pub name: String,
    pub kind: Kind,
}

/// Whether a value may be a token, by its looks alone.
pub fn looks_random(value: &[u8]) -> bool {
    let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-.%~".contains(byte);
    value.len() >= 16 && value.iter().all(is_token) && value.iter().any(u8::is_ascii_digit)
}

pub struct Scan<'a> {
    pub text: &'a [u8],
    pub spots: Vec<Spot>,
    chosen: &'a Chosen,
    /// In program text most values of `password` are labels, so only random ones count.
    is_code: bool,
    depth: usize,
    /// The keys of the field that holds this text.
    outer: Vec<String>,
}

impl<'a> Scan<'a> {
    fn new(chosen: &'a Chosen, text: &'a [u8]) -> Scan<'a> {
        Scan {
            text,
            spots: Vec::new(),
            chosen,
            is_code: false,
            depth: 0,
            outer: Vec::new(),
        }
    }

    pub fn text(chosen: &'a Chosen, text: &'a [u8]) -> Scan<'a> {
        let mut scan = Scan::new(chosen, text);
        scan.anything();
        scan
    }

    pub fn header(chosen: &'a Chosen, name: &str, value: &'a str) -> Scan<'a> {
        let (name, whole) = (name.to_ascii_lowercase(), 0..value.len());
        let mut scan = Scan::new(chosen, value.as_bytes());
        let is_key = (name.ends_with("-key") || name.ends_with("-session"))
            && !name.ends_with("idempotency-key")
            && looks_random(scan.text);
        match &*name {
            "cookie" => scan.cookies(value.len()),
            "set-cookie" => scan.cookies(value.find(';').unwrap_or(value.len())),
            "content-type" => {
                for (name, range) in pairs(&BOUNDARY, scan.text) {
                    scan.add(&name, range, Kind::Volatile);
                }
            }
            "sec-websocket-key" => {}
            // A browser can put a WebSocket's token in no other header.
            "sec-websocket-protocol" => {
                scan.anything();
                for run in RUN.find_iter(scan.text) {
                    if is_drawn_by_lot(run.as_bytes()) {
                        scan.add("token", run.range(), Kind::Credential);
                    }
                }
            }
            _ if name.ends_with("authorization") => scan.authorization(&name),
            _ if steady::is_request_id(&name) => scan.add(&name, whole, Kind::Volatile),
            _ if is_key => scan.add(&name, whole, Kind::Credential),
            _ => scan.field(&[name], whole, Syntax::Percent),
        }
        scan
    }

    pub fn body(chosen: &'a Chosen, headers: &Headers, text: &'a [u8]) -> Scan<'a> {
        let mut scan = Scan::new(chosen, text);
        let media_type = headers.media_type().unwrap_or_default();
        let content_type = headers.get("content-type").unwrap_or_default().as_bytes();
        let is_structured = matches!(text.trim_ascii_start(), [b'{' | b'[' | b'<', ..]);
        if let Some((_, boundary)) = pairs(&BOUNDARY, content_type).next() {
            scan.parts(&[b"\r\n--", &content_type[boundary]].concat());
        } else if media_type.ends_with("urlencoded") && !is_structured {
            scan.parameters(&FORM_FIELD);
            return scan;
        }
        let is_json = matches!(text.trim_ascii_start(), [b'{' | b'[', ..]);
        scan.is_code = !is_json
            && ["script", "css", "html"]
                .iter()
                .any(|t| media_type.contains(t));
        scan.anything();
        scan
    }

    fn add(&mut self, name: &str, range: Range<usize>, kind: Kind) {
        let name = name.to_owned();
        self.spots.push(Spot { range, name, kind });
    }

    fn credential(&mut self, name: &str, range: Range<usize>) {
        let scheme = SCHEME.find(&self.text[range.clone()]);
        let is_basic = scheme.is_some_and(|s| s.as_bytes()[..3].eq_ignore_ascii_case(b"bas"));
        let kind = if is_basic {
            Kind::Basic
        } else {
            Kind::Credential
        };
        self.add(
            name,
            range.start + scheme.map_or(0, |s| s.end())..range.end,
            kind,
        );
    }

    /// A value under `keys`, which may hold more named values once `syntax` is undone.
    fn field(&mut self, keys: &[String], range: Range<usize>, syntax: Syntax) {
        let value = &self.text[range.clone()];
        let (name, parent) = match keys {
            [.., parent, name] => (&**name, &**parent),
            _ => (keys.last().map_or("", |name| &**name), ""),
        };
        let is_part = (name == "value" || looks_random(value)) && is_credential_name(parent);
        if (is_credential_name(name) || is_part) && (!self.is_code || looks_random(value)) {
            self.credential(name, range);
        } else if !self.is_code && self.is_chosen(keys) {
            self.add(name, range, Kind::Chosen);
        } else if !self.is_code && is_hinted(name, value) {
            self.add(name, range, Kind::Credential);
        } else if value.len() > 4 && self.depth < MOST_LAYERS {
            let inner = Unescaped::new(value, syntax);
            let mut scan = Scan::new(self.chosen, &inner.text);
            (scan.is_code, scan.depth) = (self.is_code, self.depth + 1);
            scan.outer = [&self.outer, keys].concat();
            scan.anything();
            for mut spot in scan.spots {
                let source = inner.source(&spot.range);
                spot.range = range.start + source.start..range.start + source.end;
                self.spots.push(spot);
            }
        }
    }

    fn is_chosen(&self, keys: &[String]) -> bool {
        self.chosen.covers(self.outer.iter().chain(keys))
    }

    fn anything(&mut self) {
        let (text, mut at) = (self.text, 0);
        while let Some(skipped) = memchr::memchr2(b'{', b'[', &text[at..]) {
            let start = at + skipped;
            let mut field = |keys: &_, range| self.field(keys, range, Syntax::Json);
            at = json::walk(text, start, &mut field).max(start + 1);
            if text[..start].trim_ascii().is_empty() && text[at..].trim_ascii().is_empty() {
                return;
            }
        }
        if memchr::memchr3(b'=', b':', b'<', text).is_some() {
            self.parameters(&PARAMETER);
            for pattern in [&DOUBLE_QUOTED, &SINGLE_QUOTED, &LINE] {
                for (name, range) in pairs(pattern, text) {
                    self.field_if_named(&[name], range);
                }
            }
            self.elements();
            self.field_tags();
        }
        self.telltales();
    }

    fn field_if_named(&mut self, keys: &[String], range: Range<usize>) {
        if keys.last().is_some_and(|name| is_credential_name(name)) || self.is_chosen(keys) {
            self.field(keys, range, Syntax::Any);
        }
    }

    /// The text of each XML element, under the names of those around it.
    fn elements(&mut self) {
        let (mut open, mut done) = (Vec::new(), 0);
        for (_, range) in pairs(&ELEMENT, self.text) {
            for tag in TAG.captures_iter(&self.text[done..range.start]) {
                let name = String::from_utf8_lossy(&tag[2]);
                let mut near = open.iter().rev().take(json::MOST_KEYS);
                match (&tag[1], &tag[3]) {
                    (b"", b"") => open.push(name.into_owned()),
                    (b"/", _) if let Some(back) = near.position(|own| *own == name) => {
                        open.truncate(open.len() - 1 - back)
                    }
                    _ => {}
                }
            }
            done = range.end;
            self.field_if_named(&open[open.len().saturating_sub(json::MOST_KEYS)..], range);
        }
    }

    /// Secrets that no name announces.
    fn telltales(&mut self) {
        let text = self.text;
        for (_, key) in pairs(&PRIVATE_KEY, text) {
            for line in RUN.find_iter(&text[key.clone()]) {
                let range = key.start + line.start()..key.start + line.end();
                self.add("privatekey", range, Kind::Credential);
            }
        }
        for (name, range) in pairs(&SEGMENT, text) {
            if is_credential_name(&name) && is_drawn_by_lot(&text[range.clone()]) {
                self.add(&name, range, Kind::Credential);
            }
        }
        for groups in TELLTALE.captures_iter(text) {
            for group in groups.iter().skip(1).flatten() {
                self.add("token", group.range(), Kind::Credential);
            }
        }
    }

    fn parameters(&mut self, pattern: &Regex) {
        for (name, mut range) in pairs(pattern, self.text) {
            // Servlets put the session in the path, ahead of the query.
            if name.eq_ignore_ascii_case("jsessionid") {
                let query = memchr::memchr(b'?', &self.text[range.clone()]);
                range.end = query.map_or(range.end, |length| range.start + length);
            }
            let value = String::from_utf8_lossy(&self.text[range.clone()]);
            match !self.is_code && is_credential_parameter(&name, &value) {
                true => self.credential(&name, range),
                false => self.field(&[name], range, Syntax::Percent),
            }
        }
    }

    fn cookies(&mut self, end: usize) {
        for (name, range) in pairs(&COOKIE, &self.text[..end]) {
            // A token in a cookie's JSON may be sent alone elsewhere.
            let text = &self.text[..range.end];
            if matches!(text[range.start], b'{' | b'[') {
                json::walk(text, range.start, &mut |keys, part| {
                    let key = keys.last().unwrap_or(&name);
                    if is_credential_name(key) || looks_random(&text[part.clone()]) {
                        self.add(key, part, Kind::Cookie);
                    }
                });
            }
            if is_credential_name(&name) {
                self.add(&name, range, Kind::Credential);
            } else if !PREFERENCES.contains(&&*name.to_ascii_lowercase()) {
                self.add(&name, range, Kind::Cookie);
            }
        }
    }

    fn authorization(&mut self, header: &str) {
        const PUBLIC: &[&str] = &["realm", "uri", "algorithm", "qop", "signedheaders"];
        let text = self.text;
        let scheme_end = memchr::memchr(b' ', text).map_or(0, |space| space + 1);
        if SCHEME.is_match(text) || scheme_end == 0 {
            self.credential(header, 0..text.len());
        } else if AUTH_PARAMETER.is_match(text) {
            for (name, range) in pairs(&AUTH_PARAMETER, text) {
                if !PUBLIC.contains(&&*name.to_ascii_lowercase()) {
                    self.add(&name, range, Kind::Cookie);
                }
            }
        } else {
            self.add(header, scheme_end..text.len(), Kind::Credential);
        }
    }

    fn parts(&mut self, delimiter: &[u8]) {
        let mut at = 0;
        while let Some(head) = PART.captures_at(self.text, at) {
            let start = head.get_match().end();
            let rest = &self.text[start..];
            at = start + memmem::find(rest, delimiter).unwrap_or(rest.len());
            let name = String::from_utf8_lossy(&head[1]).into_owned();
            self.field(&[name], start..at, Syntax::Json);
        }
    }

    /// `<input name=N value=V>` and `<meta name=N content=V>`.
    fn field_tags(&mut self) {
        let is_code = std::mem::take(&mut self.is_code);
        for tag in FIELD_TAG.find_iter(self.text) {
            let (mut name, mut value) = (None, None);
            for (attribute, range) in pairs(&ATTRIBUTE, tag.as_bytes()) {
                let quote = usize::from(matches!(
                    tag.as_bytes()[range.clone()],
                    [b'"', .., b'"'] | [b'\'', .., b'\'']
                ));
                let range = tag.start() + range.start + quote..tag.start() + range.end - quote;
                match attribute.eq_ignore_ascii_case("name") {
                    true => name = Some(String::from_utf8_lossy(&self.text[range]).into_owned()),
                    false => value = Some(range),
                }
            }
            if let Some((name, value)) = name.zip(value) {
                self.field(&[name], value, Syntax::Any);
            }
        }
        self.is_code = is_code;
    }
}
