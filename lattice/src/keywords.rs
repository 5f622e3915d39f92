//! The `format` keywords of JSON Schema and OpenAPI.

use crate::Format;

/// Formats whose every text conforms to a keyword, under a validator that asserts formats.
const CONFORMING: &[(&str, &str)] = &[
    ("date-time", "date-time"),
    ("date", "date"),
    ("time", "offset-time"),
    ("duration", "duration"),
    ("uuid", "uuid"),
    ("email", "email"),
    ("hostname", "hostname"),
    ("ipv4", "ipv4"),
    ("ipv6", "ipv6"),
    ("uri", "uri"),
    ("byte", "base64"),
];

/// Keywords that are only read, with a format whose values they accept.
const READ: &[(&str, &str)] = &[
    (
        "int8 int16 int32 int64 uint8 uint16 uint32 uint64 int long",
        "integer",
    ),
    ("float double decimal decimal128", "number"),
    ("unix-time unixtime", "epoch-seconds"),
    (
        "datetime date-time-rfc3339 google-datetime timestamp",
        "date-time",
    ),
    ("date-time-local", "local-date-time"),
    (
        "date-time-rfc1123 date-time-rfc7231 date-time-rfc-2822",
        "http-date",
    ),
    ("time-local partial-time", "time"),
    ("google-duration", "unit-duration"),
    ("guid uuid4", "uuid"),
    ("idn-email", "email"),
    ("idn-hostname host-name domain", "hostname"),
    ("iri", "uri"),
    ("uri-reference iri-reference uriref", "link"),
    ("json-pointer", "path"),
    ("ip", "ip-address"),
    ("mac", "mac-address"),
    ("phone-number e164", "phone"),
    ("semver", "version"),
    ("html xml", "markup"),
];

impl Format {
    /// The format that a schema means by a `format` keyword. Keywords that say nothing of the
    /// text, such as `password` and `binary`, have none.
    pub fn from_schema(keyword: &str) -> Option<Format> {
        let keyword = keyword.to_ascii_lowercase().replace('_', "-");
        let mut known = CONFORMING.iter().chain(READ);
        let found = known.find(|(keywords, _)| keywords.split(' ').any(|k| k == keyword));
        Format::named(found.map_or(&keyword, |(_, name)| name)).filter(|&f| f != Format::TEXT)
    }

    /// The keyword that every text of this format conforms to. For samples, use
    /// [`Evidence::schema_name`](crate::Evidence::schema_name), which knows of empty ones.
    pub fn schema_name(self) -> Option<&'static str> {
        let keyword = |format: Format| CONFORMING.iter().find(|(_, name)| *name == format.name());
        self.lineage()
            .find_map(keyword)
            .map(|(keyword, _)| *keyword)
    }
}
