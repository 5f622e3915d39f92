//! Truth values and numbers.

use super::time::{day, is_real_day};
use super::{Definition, format};

#[rustfmt::skip]
pub(super) static FORMATS: &[Definition] = &[
    format("boolean", "text", "true|false", |n| (n % 2 == 0).to_string())
    .near(&["true", "false", "TRUE", "2"]),
    format(
        "number", "text",
        r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?",
        |n| format!("{}.125", count(n)),
    )
    .near(&["-1", "0", "0.5", "1e308", "NaN", "1e999", "1e-320", "-0.0"]),
    format("integer", "number", "-?(0|[1-9][0-9]*)", |n| count(n).to_string())
    .near(&[
        "-1", "0", "2147483647", "2147483648", "9223372036854775807", "-2147483648",
        "9223372036854775808", "1", "128", "256", "32768", "65536", "4294967296",
        "-9223372036854775808", "18446744073709551616", "-129", "-32769", "-2147483649",
        "-9223372036854775809",
    ]),
    format(
        "compact-date", "integer",
        "(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]",
        |n| day(n, "%Y%m%d"),
    )
    .check(|text| is_real_day(&text[..4], &text[4..6], &text[6..]))
    .near(&["20230229", "99991231", "20241301", "20380120", "100000101", "2024-01-01"]),
    // From 2001 to 2033. The near misses are the year 10000, the last second before it, the wrong
    // unit, and the last second before the year 1.
    format(
        "epoch-seconds", "integer",
        "1[0-9]{9}",
        |n| (1_600_000_000 + n % 300_000_000).to_string(),
    )
    .near(&["253402300800", "253402300799", "1700000000000", "-62135596801"]),
    format(
        "epoch-millis", "integer",
        "1[0-9]{12}",
        |n| (1_600_000_000_000 + u64::from(n)).to_string(),
    )
    .near(&[
        "253402300800000", "2147483648000", "1700000000", "8640000000000001", "-62135596800001",
    ]),
    format("money", "number", r"-?(0|[1-9][0-9]*)\.[0-9]{2}", |n| format!("{}.25", count(n)))
    .near(&["-0.01", "0.00", "0.001", "99999999999999999999.99", "21474836.48", "1,000.00"]),
    format("digits", "text", "[0-9]+", |n| format!("0{}", count(n)))
    .near(&["00000000000000000000000000000009", "0", "-01", "08", "\u{661}\u{662}\u{663}"])
    .opaque(),
    format(
        "price", "text",
        r"(\$|€|£|¥)[0-9][0-9,]*(\.[0-9]{2})?|[0-9][0-9,]*(\.[0-9]{2})? (USD|EUR|GBP|JPY|CHF|CAD|AUD|€)",
        |n| format!("${}.25", count(n)),
    )
    .near(&["$-0.01", "$", "$0.001", "$1,,000", "1.00 XXX", "$99999999999999999999.99"]),
    format("percentage", "text", r"-?[0-9]+(\.[0-9]+)?%", |n| format!("{}.{}%", n % 100, n / 100))
    .near(&["101%", "-1%", "0%", "%", "1%%"]),
    format(
        "coordinates", "text",
        r"-?[0-9]{1,3}\.[0-9]+, ?-?[0-9]{1,3}\.[0-9]+",
        |n| format!("12.{n:06},34.5"),
    )
    .near(&["91.0,181.0", "90.0,-180.0", "0.0,0.0", "1.5,", "NaN,NaN", "1.5,2.5,3.5"]),
    format(
        "integer-list", "text",
        "-?[0-9]+(,-?[0-9]+)*",
        |n| format!("{},{}", count(n), count(n) + 1),
    )
    .near(&["1,,2", "1,", ",", "1,1", "1,-1", "1,9223372036854775808", "1,a"]),
];

/// A number that an app is unlikely to hold already.
fn count(n: u32) -> u64 {
    1009 + u64::from(n)
}
