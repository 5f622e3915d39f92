//! Ways to reach somebody or something.
//!
//! The app may call, mail or ring what we send. Every value here, valid or not, keeps to what is
//! set aside for examples: `.test` and `.invalid` (RFC 2606), `192.0.2.0/24` (RFC 5737),
//! `2001:db8::/32` (RFC 3849), `00:00:5e:00:53:xx` (RFC 7042) and the numbers 555-0100 to 555-0199.

use std::net::Ipv6Addr;

use super::{Definition, FAMILY, format, nth, word};

macro_rules! octet {
    () => {
        "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
    };
}
macro_rules! ipv4 {
    () => {
        concat!("(", octet!(), r"\.){3}", octet!())
    };
}
macro_rules! label {
    () => {
        "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
    };
}
macro_rules! domain {
    () => {
        concat!("(", label!(), r"\.)+[A-Za-z]{2,}")
    };
}
macro_rules! scheme {
    () => {
        "[A-Za-z][A-Za-z0-9+.-]*://"
    };
}
/// One character of a path, by RFC 3986.
macro_rules! step {
    () => {
        "([A-Za-z0-9._~!$&'()*+,;=:@/-]|%[0-9A-Fa-f]{2})"
    };
}
macro_rules! query {
    () => {
        concat!(r"(\?(", step!(), r"|\?)*)?(#(", step!(), r"|\?)*)?")
    };
}

/// Last labels that tell a host from a name with dots, such as `order.created`.
const ZONES: &str = "com|org|net|edu|gov|io|co|dev|app|ai|cloud|info|biz|tv|me|eu|us|uk|de|fr|nl|\
    ch|es|se|ru|cn|jp|br|au|ca|nz|local|localhost|internal|lan|test|example|invalid|tld";
const AREA_CODES: &str = "202|212|213|305|312|404|415|503|617|702";

#[rustfmt::skip]
pub(super) static FORMATS: &[Definition] = &[
    format("link", "text", FAMILY, url)
    .near(&["://"])
    .address(),
    format("uri", "link", FAMILY, url)
    .near(&["zq:"]),
    format(
        "url", "uri",
        concat!(
            scheme!(), "([A-Za-z0-9._~:+-]+@)?[A-Za-z0-9._~-]*(:[0-9]{1,5})?(/", step!(), "*)?",
            query!(),
        ),
        url,
    )
    .near(&[
        "https://example.test/a b%zz", "http://example.test:99999/", "//example.test",
        "zq://example.invalid", "http:///example.test", "http://[2001:db8::1", "https://",
        "http://example.test:-1/", "example.test", concat!("https://example.test/", long!()),
    ]),
    format(
        "data-uri", "uri",
        concat!("data:", step!(), "*,", step!(), "*"),
        |n| format!("data:text/plain,{}", word(n)),
    )
    .near(&["data:,", "data:image/png;base64,A", "data:image/png;base64,AA==", "data:;base64"]),
    format(
        "urn", "uri",
        concat!("(urn|arn):[A-Za-z0-9-]+:", step!(), "+"),
        |n| format!("urn:example:{}", word(n)),
    )
    .near(&["urn:example:", "urn::", "urn:example:%", "arn:::::"]),
    format(
        "contact-uri", "uri",
        concat!(r"(mailto|tel|sips?):[A-Za-z0-9+]", step!(), "*", query!()),
        |n| format!("mailto:{}@example.test", word(n)),
    )
    .near(&["mailto:", "mailto:@example.test", "tel:+"]),
    format(
        "rootless-uri", "uri",
        concat!("[a-z][a-z0-9+-]+:[A-Za-z]", step!(), "*/", step!(), "*", query!()),
        |n| format!("zq:example.test/{}", word(n)),
    )
    .near(&["zq:/", "zq:example.test/%"]),
    format("path", "link", concat!("/", step!(), "*", query!()), |n| format!("/{}", word(n)))
    .near(&["/", "/../zq", "/a//b/", "/%", "/a%00", "//example.test"]),
    format(
        "uri-template", "link",
        concat!(
            "(", scheme!(),
            r#"|/)([^\x00-\x20{}"<>]*\{[+#./;?&]?[A-Za-z0-9_][A-Za-z0-9_.,:*-]*\})+[^\x00-\x20{}"<>]*"#,
        ),
        |n| format!("{}/{{id}}", url(n)),
    )
    .near(&[
        "https://example.test/{", "https://example.test/{}", "https://example.test/{{a}}",
        "https://example.test/{a:99999}",
    ]),
    // As browsers take it, with characters that RFC 3986 wants escaped.
    format(
        "loose-url", "link",
        concat!(scheme!(), r"[^\x00-\x20]+"),
        |n| format!("{}?a[]=1", url(n)),
    )
    .near(&[
        "https://example.test/\u{4e2d}|^", "http://example.test:99999/",
        "https://example.test/a b%zz", "https://",
    ]),
    format(
        "email", "text",
        concat!(r"[A-Za-z0-9_%+'=-]+(\.[A-Za-z0-9_%+'=-]+)*@", domain!()),
        |n| format!("{}@example.test", word(n)),
    )
    .check(|text| {
        text.split_once('@').is_some_and(|(user, host)| user.len() <= 64
            && text.len() <= 254 && fits_dns(host))
    })
    .near(&[
        "a@", "@example.test", "a@@example.test", "a+b'c@example.test", "UPPER@EXAMPLE.TEST",
        "\"a b\"@example.test", "\u{e9}@example.test", "a@example..test", "example.test",
        concat!(long!(), "@example.test"),
    ])
    .address(),
    format("ip-address", "text", FAMILY, ipv4)
    .address()
    .near(&["192.0.2.1 "]),
    format("ipv4", "ip-address", ipv4!(), ipv4)
    .near(&["192.0.2.256", "192.0.2.255", "192.0.2.", "192.0.2.1.1", "192.0.2.-1", "192.0.2.010"]),
    format(
        "ipv6", "ip-address",
        "[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*",
        |n| format!("2001:db8::{:x}:{:x}", 1 + (n >> 17), n & 0xffff),
    )
    .check(|text| text.parse::<Ipv6Addr>().is_ok())
    .near(&[
        "2001:db8::1", "2001:db8::1::2", "2001:db8::10000", "2001:db8::1%0", "[2001:db8::1]",
        "2001:db8:",
    ]),
    format(
        "cidr", "ip-address",
        concat!(ipv4!(), "/(3[0-2]|[12]?[0-9])|[0-9A-Fa-f:]+::/[0-9]{1,3}"),
        |n| format!("{}/32", ipv4(n)),
    )
    .near(&["192.0.2.0/33", "192.0.2.1/24", "192.0.2.0/-1", "192.0.2.0/", "2001:db8::/129"]),
    format(
        "host-and-port", "text",
        concat!("(", ipv4!(), "|", domain!(), "|localhost):[0-9]{1,5}"),
        |n| format!("{}.test:8080", word(n)),
    )
    .near(&[
        "example.test:65536", "example.test:0", "example.test:-1", "example.test:",
        "example.test::80",
    ])
    .address(),
    format("hostname", "text", concat!(domain!(), "|localhost"), |n| format!("{}.test", word(n)))
    .check(fits_dns)
    .sign(|text| {
        let zone = text.rsplit('.').next().unwrap_or_default();
        !text.starts_with("com.") && ZONES.split('|').any(|known| known.eq_ignore_ascii_case(zone))
    })
    .near(&[
        "example..test", "-a.test", "\u{e9}.test", "xn--.test", ".test", "example.test:80",
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.test",
    ])
    .address()
    .wordlike(),
    format(
        "mac-address", "text",
        "[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}",
        |n| format!("00:00:5e:00:53:{:02x}", n % 256),
    )
    .near(&["00:00:5e:00:53", "00:00:5e:00:53:gg", "00:00:5e:00:53:00:00", "00005e005300"])
    .address(),
    format(
        "phone", "text",
        r"\+[1-9]([ ().-]{0,2}[0-9]){6,14}|(\([0-9]{3}\) ?|[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}",
        |n| format!("+1{}555{}", nth(AREA_CODES, n / 100), line(n)),
    )
    .near(&["+", "+0", "+1202555010000000000", "++12025550100", "+1 (202) 555-0100 x"])
    .address(),
    format(
        "national-phone", "phone",
        "[(0-9][0-9 ().-]+",
        |n| format!("{}-555-{}", nth(AREA_CODES, n / 100), line(n)),
    )
    .near(&["(202 555-0100", "202--555-0100"]),
];

fn url(n: u32) -> String {
    format!("https://example.test/{}", word(n))
}

fn ipv4(n: u32) -> String {
    format!("192.0.2.{}", 1 + n % 254)
}

fn line(n: u32) -> String {
    format!("01{:02}", n % 100)
}

/// Labels with `--` in third place are left out: strict validators decode them as Punycode.
fn fits_dns(host: &str) -> bool {
    let is_plain = |label: &str| label.len() <= 63 && label.get(2..4) != Some("--");
    host.len() <= 253 && host.split('.').all(is_plain)
}
