//! What each `format` keyword means, judged without the lattice.

use std::net::{Ipv4Addr, Ipv6Addr};

use regex::Regex;

pub struct Keyword {
    /// Its spellings, the usual one first.
    pub names: &'static [&'static str],
    /// The format that says the same, if there is one.
    pub format: Option<&'static str>,
    /// Formats elsewhere in the tree whose every text it accepts.
    pub includes: &'static [&'static str],
    shape: Regex,
    parses: fn(&str) -> bool,
}

impl Keyword {
    /// Whether an example is what its schema says it is.
    pub fn accepts(&self, text: &str) -> bool {
        self.shape.is_match(text) && (self.parses)(text)
    }
}

/// The keywords for strings in JSON Schema and OpenAPI, and the common ones of vendors.
pub fn all() -> Vec<Keyword> {
    let keyword = |names, format: &'static str, shape: &str| Keyword {
        names,
        format: Some(format).filter(|format| !format.is_empty()),
        includes: &[],
        shape: Regex::new(&format!("(?i-u)^(?:{shape})$")).expect("a valid pattern"),
        parses: |_| true,
    };
    let time = r"\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)";
    let uri = r"([\w.~:/?#@!$&'()*+,;=-]|%[0-9a-f]{2})*";
    let host = r"[a-z0-9-]+(\.[a-z0-9-]+)*";
    let is_day = |text: &str| text[..10].parse::<jiff::civil::Date>().is_ok();
    vec![
        Keyword {
            parses: is_day,
            ..keyword(
                &["date-time", "datetime"],
                "date-time",
                &format!(r"\d{{4}}-\d\d-\d\dT{time}"),
            )
        },
        Keyword {
            parses: is_day,
            ..keyword(&["date"], "date", r"\d{4}-\d\d-\d\d")
        },
        keyword(&["time"], "offset-time", time),
        keyword(
            &["date-time-rfc1123", "date-time-rfc-2822"],
            "http-date",
            r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d [!-~]+",
        ),
        keyword(&["duration"], "duration", r"P(\d+[YMWD])*(T(\d+[HMS])+)?"),
        keyword(
            &["uuid", "guid"],
            "uuid",
            "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        ),
        keyword(&["email"], "email", &format!("[!-?A-~]+@{host}")),
        keyword(&["hostname"], "hostname", host),
        Keyword {
            parses: |text| text.parse::<Ipv4Addr>().is_ok(),
            ..keyword(&["ipv4"], "ipv4", "[!-~]+")
        },
        Keyword {
            parses: |text| text.parse::<Ipv6Addr>().is_ok(),
            ..keyword(&["ipv6"], "ipv6", "[!-~]+")
        },
        keyword(&["uri"], "uri", &format!("[a-z][a-z0-9+.-]*:{uri}")),
        keyword(&["url"], "url", &format!("[a-z][a-z0-9+.-]*://{uri}")),
        keyword(&["uri-reference", "uriref"], "link", uri),
        Keyword {
            includes: &["uri", "path"],
            ..keyword(&["uri-template"], "uri-template", "[!-~]+")
        },
        keyword(
            &["byte", "base64"],
            "base64",
            "([a-z0-9+/]{4})*([a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?",
        ),
        keyword(&["phone-number", "phone"], "phone", r"\+?[\d ().-]{7,}"),
        keyword(
            &["int64", "int32", "uint64", "integer"],
            "integer",
            r"-?\d+",
        ),
        keyword(
            &["decimal", "double", "float"],
            "number",
            r"-?\d+(\.\d+)?(e[+-]?\d+)?",
        ),
        keyword(&["json-pointer"], "", "(/[ -~]*)?"),
        keyword(&["regex"], "", "[ -~]+"),
    ]
}
