//! Names, codes and text with a structure of its own.

use serde::de::IgnoredAny;

use super::{Definition, format, nth, word};

const CURRENCIES: &str = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|\
    HUF|RON|TRY|RUB|UAH|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|THB|IDR|MYR|VND|TWD";
const COUNTRIES: &str = "US|GB|DE|FR|ES|IT|NL|BE|CH|AT|SE|DK|FI|PL|PT|IE|CA|MX|BR|AR|AU|NZ|JP|CN|\
    KR|IN|SG|ZA|RU|TR";
const LANGUAGES: &str = "en|de|fr|es|it|nl|pt|sv|da|fi|pl|cs|ru|tr|ar|ja|ko|zh";

#[rustfmt::skip]
pub(super) static FORMATS: &[Definition] = &[
    format(
        "json", "text",
        r#"\{[ \t\r\n]*("(?s:.*))?\}|\[(?s:.*)\]"#,
        |n| format!(r#"{{"{}":1}}"#, word(n)),
    )
    .check(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
    .near(&[
        "{", "{}", "[]", "[null]", r#"{"a":1e999}"#, r#"{"a":1,"a":2}"#, r#"{"a":"\ud800"}"#,
        "{}{}",
    ]),
    format("markup", "text", "<[A-Za-z?!](?s:.*)>[\r\n]*", |n| format!("<p>{}</p>", word(n)))
    .near(&["<a>", "<a></b>", "<a>&zq;</a>", "<a/><a/>", "<![CDATA["]),
    format(
        "color", "text",
        "#([0-9A-Fa-f]{3}|[0-9A-Fa-f]{6}|[0-9A-Fa-f]{8})",
        |n| format!("#{:06x}", n % (1 << 24)),
    )
    .near(&["#", "#ggg", "#12345", "#ffffffff", "ffffff"]),
    format(
        "version", "text",
        r"v?[0-9]+(\.[0-9]+){2}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?|v[0-9]+\.[0-9]+",
        |n| format!("1.0.{n}"),
    )
    .near(&["1..0", "0.0.0", "1", "2147483648.0.0", "1.0.0-", "1.0.-1", "v"]),
    format(
        "media-type", "text",
        "(application|audio|font|image|message|model|multipart|text|video)/[A-Za-z0-9.+_-]+(; ?[A-Za-z-]+=[!-~]+)*",
        |n| format!("application/x-{}", word(n)),
    )
    .near(&["text/", "*/*", "text", "text/plain; charset=zq", "text/plain;;", "text//plain"])
    .wordlike(),
    format(
        "file-name", "text",
        r"[A-Za-z0-9_][A-Za-z0-9_.-]*\.(txt|csv|json|xml|ya?ml|html?|css|js|pdf|docx?|xlsx?|png|jpe?g|gif|svg|webp|mp[34]|zip|gz|tar|log|bin)",
        |n| format!("{}.txt", word(n)),
    )
    .near(&["zq", ".", "..", "zq.", "../zq", "zq/zq", "zq.test"])
    .wordlike(),
    // Packages, permissions and kinds of event.
    format(
        "dotted-name", "text",
        r"[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z_][A-Za-z0-9_-]*)+",
        |n| format!("{}_a.test", word(n)),
    )
    .near(&["zq.", ".", "zq..test", "zq.1"])
    .wordlike(),
    format("identifier", "text", "[A-Za-z_][A-Za-z0-9_-]*", word)
    .near(&["zq", "0", "__proto__"])
    .wordlike(),
    format("currency", "identifier", CURRENCIES, |n| nth(CURRENCIES, n).into())
    .near(&["XXX", "JPY", "KWD", "ZZZ", "usd", "US"]),
    format("country", "identifier", "[A-Z]{2}", |n| nth(COUNTRIES, n).into())
    .sign(|text| COUNTRIES.split('|').any(|known| known == text))
    .near(&["ZZ", "AQ", "us", "USA", "U"]),
    format(
        "locale", "identifier",
        "[a-z]{2}([_-][A-Z][a-z]{3})?([_-]([A-Z]{2}|[0-9]{3}))?",
        |n| format!("{}-{}", nth(LANGUAGES, n), nth(COUNTRIES, n / 18)),
    )
    .sign(|text| {
        text.ends_with(|c: char| c.is_ascii_uppercase())
            || LANGUAGES.split('|').any(|known| text.starts_with(known))
    })
    .near(&["zz-ZZ", "tr-TR", "en_US", "en-", "en--US", "zh-Hant-TW", "*"]),
    format("constant", "identifier", "[A-Z][A-Z0-9]*(_[A-Z0-9]+)*", |n| word(n).to_uppercase())
    .near(&["ZQ", "_"]),
];
