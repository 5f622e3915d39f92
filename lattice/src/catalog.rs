//! The built-in formats.
//!
//! Patterns overlap (`12345678` is a number and hex), so order matters: among siblings the
//! earliest match wins.

use jiff::civil::date;
use jiff::{Span, Timestamp};

pub(crate) struct Definition {
    pub name: &'static str,
    pub parent: &'static str,
    pub pattern: &'static str,
    pub marker: fn(u32) -> String,
    pub dictionary: &'static [&'static str],
}

pub(crate) static CATALOG: &[Definition] = &[
    Definition {
        name: "text",
        parent: "",
        pattern: "(?s).*",
        marker: |n| format!("zq{}", letters(n)),
        dictionary: &[
            "",
            " ",
            "null",
            "a b/c?d#e&f%",
            "'\"\\<>",
            "\u{e9}\u{4e2d}\u{1f600}",
        ],
    },
    Definition {
        name: "boolean",
        parent: "text",
        pattern: "true|false",
        marker: |n| (n % 2 == 0).to_string(),
        dictionary: &["true", "false"],
    },
    Definition {
        name: "number",
        parent: "text",
        pattern: r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?",
        marker: |n| format!("{}.25", 1009 + u64::from(n)),
        dictionary: &["0", "-1", "0.5", "-0.0", "1e-320", "1e308", "1e999", "NaN"],
    },
    Definition {
        name: "integer",
        parent: "number",
        pattern: "-?(0|[1-9][0-9]*)",
        marker: |n| (1009 + u64::from(n)).to_string(),
        dictionary: &[
            "1",
            "128",
            "256",
            "32768",
            "65536",
            "2147483647",
            "2147483648",
            "-2147483648",
            "9223372036854775807",
            "9223372036854775808",
            "-9223372036854775808",
        ],
    },
    Definition {
        name: "uuid",
        parent: "text",
        pattern: "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        marker: |n| format!("{n:08x}-7a9f-4c22-8f1e-5d3b6e0a91c4"),
        dictionary: &[
            "00000000-0000-0000-0000-000000000000",
            "ffffffff-ffff-ffff-ffff-ffffffffffff",
            "123e4567e89b12d3a456426614174000",
            "123e4567-e89b-12d3-a456-42661417400",
        ],
    },
    Definition {
        name: "date",
        parent: "text",
        pattern: "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])",
        marker: |n| {
            let days = Span::new().days(n % 7000);
            date(2001, 1, 1).saturating_add(days).to_string()
        },
        dictionary: &[
            "1970-01-01",
            "0001-01-01",
            "2024-02-29",
            "2023-02-29",
            "2038-01-20",
            "9999-12-31",
            "10000-01-01",
            "20240101",
        ],
    },
    Definition {
        name: "date-time",
        parent: "text",
        pattern: r"[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9](:[0-6][0-9](\.[0-9]+)?)?(Z|[+-][0-2][0-9]:?[0-5][0-9])?",
        marker: |n| {
            let instant = Timestamp::from_second(1_000_000_000 + i64::from(n));
            instant.unwrap_or_default().to_string()
        },
        dictionary: &[
            "1970-01-01T00:00:00Z",
            "2038-01-19T03:14:08Z",
            "9999-12-31T23:59:59Z",
            "2023-02-29T12:00:00Z",
            "2016-12-31T23:59:60Z",
            "2024-01-01T00:00:00+18:00",
            "2024-01-01T00:00:00",
        ],
    },
    Definition {
        name: "time",
        parent: "text",
        pattern: r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?",
        marker: |n| format!("{:02}:{:02}:{:02}", n / 3600 % 24, n / 60 % 60, n % 60),
        dictionary: &["00:00:00", "23:59:59", "24:00:00", "12:60"],
    },
    Definition {
        name: "email",
        parent: "text",
        pattern: r"[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+",
        marker: |n| format!("zq{}@example.test", letters(n)),
        dictionary: &[
            "a+b@example.test",
            "UPPER@EXAMPLE.TEST",
            "@example.test",
            "a@",
            "a@@example.test",
        ],
    },
    Definition {
        name: "url",
        parent: "text",
        pattern: r"[A-Za-z][A-Za-z0-9+.-]*://[!-~]+",
        marker: |n| format!("https://example.test/zq{}", letters(n)),
        dictionary: &[
            "http://example.test:99999/",
            "http:///example.test",
            "//example.test",
            "https://example.test/a b%zz",
            "zq://example.invalid",
        ],
    },
    Definition {
        name: "ipv4",
        parent: "text",
        pattern: r"((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])",
        marker: |n| format!("192.0.2.{}", n % 256),
        dictionary: &["192.0.2.256", "192.0.2.", "192.0.2.1.1", "2001:db8::1"],
    },
    Definition {
        name: "phone",
        parent: "text",
        pattern: r"\+[1-9]([ ().-]{0,2}[0-9]){6,14}|(\([0-9]{3}\) ?|[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}",
        // 555-0100 to 555-0199 are set aside for fiction in every North American area.
        marker: |n| format!("+1202555{:04}", 100 + n % 100),
        dictionary: &["+", "+0", "+1202555010000000000"],
    },
    Definition {
        name: "jwt",
        parent: "text",
        pattern: r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*",
        marker: |n| format!("eyJhbGciOiJIUzI1NiJ9.e30.zq{n:010}"),
        dictionary: &["eyJhbGciOiJub25lIn0.e30.", "eyJhbGciOiJIUzI1NiJ9.e30", ".."],
    },
    Definition {
        name: "hex",
        parent: "text",
        pattern: "[0-9a-f]{8,}|[0-9A-F]{8,}",
        marker: |n| format!("fa57c0de{n:08x}"),
        dictionary: &[
            "00000000",
            "ffffffffffffffffffffffffffffffffff",
            "abc",
            "0xff",
        ],
    },
];

/// `n` in four or more letters.
fn letters(n: u32) -> String {
    let mut rest = n;
    let mut text = String::new();
    while rest > 0 || text.len() < 4 {
        text.push(char::from(b'a' + (rest % 26) as u8));
        rest /= 26;
    }
    text
}
