//! Dates, times and lengths of time.

use jiff::civil::{Date, date};
use jiff::{Span, Timestamp};

use super::{Definition, FAMILY, format, nth};

macro_rules! ymd {
    () => {
        "[0-9]{4}-[01][0-9]-[0-3][0-9]"
    };
}
macro_rules! hm {
    () => {
        "([01][0-9]|2[0-3]):[0-5][0-9]"
    };
}
macro_rules! seconds {
    () => {
        r":[0-5][0-9](\.[0-9]+)?"
    };
}
macro_rules! offset {
    () => {
        concat!("(Z|[+-]", hm!(), ")")
    };
}
macro_rules! month {
    () => {
        "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    };
}
macro_rules! clock_span {
    () => {
        "T([0-9]+H([0-9]+M([0-9]+S)?)?|[0-9]+M([0-9]+S)?|[0-9]+S)"
    };
}

const ZONES: &str = "Europe/Paris|Asia/Tokyo|America/Chicago|Africa/Nairobi|Australia/Perth|\
    Asia/Kolkata|America/Lima|Europe/Oslo|Pacific/Auckland|Asia/Dubai|America/Halifax";

#[rustfmt::skip]
pub(super) static FORMATS: &[Definition] = &[
    format("moment", "text", FAMILY, |n| day(n, "%F"))
    .near(&["2023-02-29", "0"]),
    format("date", "moment", ymd!(), |n| day(n, "%F"))
    .check(starts_with_real_day)
    .near(&[
        "2023-02-29", "9999-12-31", "0000-00-00", "0001-01-01", "10000-01-01", "2024-02-29",
        "2038-01-20", "1969-12-31", "2024-13-01", "20240101", "2024--01-01",
    ]),
        format("zoned-date", "moment", concat!(ymd!(), offset!()), |n| day(n, "%FZ"))
    .check(starts_with_real_day)
    .near(&["2023-02-29Z", "9999-12-31-23:59", "0001-01-01+14:00", "10000-01-01Z", "2024-01-01+25:00"]),
    format(
        "timestamp", "moment",
        concat!(
            ymd!(), "[Tt ]", hm!(),
            r"(:[0-6][0-9]([.,][0-9]+)?)?( ?([Zz]|UTC|[+-][0-9]{2}(:?[0-9]{2})?))?",
        ),
        |n| instant(n, "%FT%T+0000"),
    )
    .check(starts_with_real_day)
    .near(&["2024-01-01T24:00:00+0000", "2024-01-01T", "2024-01-01TT00::00"]),
    format(
        "date-time", "timestamp",
        concat!(ymd!(), "T", hm!(), seconds!(), offset!()),
        |n| instant(n, "%FT%TZ"),
    )
    .near(&[
        "2023-02-29T12:00:00Z", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:59:59Z", "2038-01-19T03:14:08Z", "+10000-01-01T00:00:00Z",
        "1969-12-31T23:59:59Z", "2016-12-31T23:59:60Z", "2024-01-01T00:00:00+05:45",
        "2024-01-01T00:00:00.1234567891Z", "2024-01-01T00:00:00", "20240101T000000Z",
    ]),
    format(
        "local-date-time", "timestamp",
        concat!(ymd!(), "T", hm!(), "(", seconds!(), ")?"),
        |n| instant(n, "%FT%T"),
    )
    .near(&[
        "2023-02-29T12:00:00", "9999-12-31T23:59:59", "0001-01-01T00:00:00", "2038-01-19T03:14:08",
        "+10000-01-01T00:00:00", "2024-03-31T02:30:00", "2024-01-01T00:00:00Z",
    ]),
    format(
        "sql-date-time", "timestamp",
        concat!(ymd!(), " ", hm!(), "(", seconds!(), ")?"),
        |n| instant(n, "%F %T"),
    )
    .near(&[
        "0000-00-00 00:00:00", "2023-02-29 12:00:00", "9999-12-31 23:59:59", "2038-01-19 03:14:08",
        "10000-01-01 00:00:00", "0001-01-01 00:00:00",
    ]),
    format("compact-date-time", "moment", r"[0-9]{8}T[0-9]{6}Z?", |n| instant(n, "%Y%m%dT%H%M%SZ"))
    .check(|text| is_real_day(&text[..4], &text[4..6], &text[6..8]))
    .near(&[
        "20230229T120000Z", "99991231T235959Z", "20380119T031408Z", "20240101T240000Z", "20240101T",
    ]),
    format(
        "http-date", "moment",
        concat!(
            "(Mon|Tue|Wed|Thu|Fri|Sat|Sun), [0-3]?[0-9] ", month!(), " [0-9]{4} ", hm!(),
            ":[0-6][0-9] (GMT|UTC|[+-][0-9]{4})",
        ),
        |n| instant(n, "%a, %d %b %Y %T GMT"),
    )
    .near(&[
        "Wed, 29 Feb 2023 12:00:00 GMT", "Fri, 31 Dec 9999 23:59:59 -2359",
        "Tue, 19 Jan 2038 03:14:08 GMT", "Sat, 01 Jan 10000 00:00:00 GMT",
        "Sun, 01 Jan 2024 00:00:00 GMT", "Mon, 01 Jan 2024",
    ]),
    format("slashed-date", "moment", "[0-9]{4}/[01]?[0-9]/[0-3]?[0-9]", |n| day(n, "%Y/%m/%d"))
    .near(&["2023/02/29", "9999/12/31", "0000/00/00", "10000/01/01", "2038/01/20", "2024//01"]),
    format(
        "month-first-date", "moment",
        "(0?[1-9]|1[0-2])/[0-3]?[0-9]/[0-9]{4}",
        |n| day(n, "%m/%d/%Y"),
    )
    .near(&[
        "02/29/2023", "12/31/9999", "31/12/2024", "00/00/0000", "01/01/10000", "01/20/2038",
        "01//2024",
    ]),
    format(
        "day-first-date", "moment",
        "[0-3]?[0-9][/-](0?[1-9]|1[0-2])[/-][0-9]{4}",
        |n| format!("{}/{:02}/{}", 13 + n % 16, 1 + n / 16 % 12, 2001 + n / 192 % 30),
    )
    .near(&[
        "29/02/2023", "31/12/9999", "12/31/2024", "00/00/0000", "01/01/10000", "20/01/2038",
        "01//2024",
    ]),
    format(
        "month-first-date-time", "moment",
        "[01]?[0-9]/[0-3]?[0-9]/[0-9]{4},? [0-2]?[0-9](:[0-5][0-9]){1,2}( [AP]M)?",
        |n| instant(n, "%m/%d/%Y %I:%M:%S %p"),
    )
    .near(&[
        "02/29/2023 12:00:00 PM", "12/31/9999 11:59:59 PM", "01/01/2024 13:00:00 AM",
        "01/01/0001 12:00:00 AM",
    ]),
    format(
        "dotted-date", "moment",
        r"[0-3]?[0-9]\.(0?[1-9]|1[0-2])\.(19|20)[0-9]{2}",
        |n| day(n, "%d.%m.%Y"),
    )
    .near(&["29.02.2023", "31.12.9999", "00.00.0000", "01.01.10000", "20.01.2038", "01..2024"]),
    format(
        "written-date", "moment",
        concat!(
            month!(), "[a-z]* [0-3]?[0-9], [0-9]{4}|[0-3]?[0-9][ -]", month!(),
            "[a-z]*[ -][0-9]{4}",
        ),
        |n| day(n, "%b %-d, %Y"),
    )
    .near(&["Feb 29, 2023", "Dec 31, 9999", "Jan 1, 10000", "Jan 0, 0000", "Foo 1, 2024"]),
    format(
        "year-month", "moment",
        "(19|20)[0-9]{2}-(0[1-9]|1[0-2])",
        |n| format!("{}-{:02}", 2001 + n / 12 % 90, 1 + n % 12),
    )
    .near(&["2024-13", "9999-12", "0000-00", "10000-01", "2024-"]),
    format("time", "moment", concat!(hm!(), "(", seconds!(), ")?"), |n| instant(n, "%T"))
    .near(&["24:00:00", "00:00:00", "23:59:59", "23:59:60", "12:60", "-1:00", "12::00", "1200"]),
    format("offset-time", "moment", concat!(hm!(), seconds!(), offset!()), |n| instant(n, "%TZ"))
    .near(&["23:59:59-23:59", "24:00:00Z", "23:59:60Z", "00:00:00+25:00", "12:00:00"]),
    format("period", "text", FAMILY, |n| format!("PT{}S", 1 + u64::from(n)))
    .near(&["-1"]),
    format(
        "iso-duration", "period",
        r"-?P(?i-u:([0-9]+[YMWD])+|([0-9]+[YMWD])*T([0-9]+(\.[0-9]+)?[HMS])+)",
        |n| format!("PT{n}.5S"),
    )
    .near(&["-PT1S", "PT0.0000000001S", "P1S"]),
    format(
        "duration", "iso-duration",
        concat!(
            "P([0-9]+W|([0-9]+Y([0-9]+M([0-9]+D)?)?|[0-9]+M([0-9]+D)?|[0-9]+D)(", clock_span!(),
            ")?|", clock_span!(), ")",
        ),
        |n| format!("PT{}S", 1 + u64::from(n)),
    )
    .near(&["PT0S", "P999999999Y", "PT9223372036854775807S", "P2147483648D", "P", "P1DT"]),
    format(
        "unit-duration", "period",
        r"([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h|d|w))+",
        |n| format!("{}s", 1 + u64::from(n)),
    )
    .near(&["0s", "-1s", "9223372036854775807h", "2147483648s", "1", "s", "1y1"]),
    format(
        "time-zone", "text",
        "(Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)(/[A-Z][A-Za-z0-9_+-]+){1,2}|UTC|GMT",
        |n| nth(ZONES, n).into(),
    )
    .near(&[
        "Europe/Nowhere", "Pacific/Kiritimati", "Asia/Kathmandu", "Europe/", "Europe//Paris",
        "+25:00",
    ])
    .wordlike(),
];

/// The `n`th day of this century, in a `strftime` spelling.
pub(super) fn day(n: u32, spelling: &str) -> String {
    let day = date(2001, 1, 1).saturating_add(Span::new().days(n % 7000));
    day.strftime(spelling).to_string()
}

/// The `n`th second after one in 2001.
fn instant(n: u32, spelling: &str) -> String {
    let instant = Timestamp::from_second(1_000_000_000 + i64::from(n % 700_000_000));
    instant.unwrap_or_default().strftime(spelling).to_string()
}

fn starts_with_real_day(text: &str) -> bool {
    is_real_day(&text[..4], &text[5..7], &text[8..10])
}

/// The year 0 is left out, since many calendars lack it.
pub(super) fn is_real_day(year: &str, month: &str, day: &str) -> bool {
    match (year.parse(), month.parse(), day.parse()) {
        (Ok(year @ 1..), Ok(month), Ok(day)) => Date::new(year, month, day).is_ok(),
        _ => false,
    }
}
