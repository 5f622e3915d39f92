//! What a value or a name looks like.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

pub fn is_id_name(word: &str) -> bool {
    ["id", "ids", "key", "hash", "ref"]
        .iter()
        .any(|ending| word.ends_with(ending))
        && !["paid", "valid"].iter().any(|other| word.ends_with(other))
}

/// An ISO 8601 date and time, or a Unix time since 2001 in any unit from seconds to nanoseconds.
pub fn instant(text: &str) -> Option<Timestamp> {
    let whole = text.split('.').next()?;
    if is_number(text) {
        let seconds = whole
            .get(..10)
            .filter(|_| matches!(whole.len(), 10 | 13 | 16 | 19))?;
        let seconds = seconds
            .parse()
            .ok()
            .filter(|s| (1_000_000_000..2_200_000_000).contains(s))?;
        return Timestamp::from_second(seconds).ok();
    }
    if text.len() < "20240101T000000".len() || !text.starts_with("20") {
        return None;
    }
    let as_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse().or_else(as_utc).ok()
}

/// Six or more digits, perhaps with a point.
pub fn is_number(text: &str) -> bool {
    text.len() >= 6
        && text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// Whether this looks drawn by lot, as a UUID does, and not counted or chosen.
pub fn is_random(text: &str) -> bool {
    let is_token = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte));
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let turns = text
        .as_bytes()
        .windows(2)
        .filter(|pair| class(pair[0]) != class(pair[1]));
    let is_uuid = text.len() == 36 && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_fraction = text.starts_with("0.") && text.len() >= 12 && is_number(text);
    is_fraction || is_token && (8..=128).contains(&text.len()) && (is_uuid || turns.count() >= 3)
}

/// Whether a client may make this anew for each call.
pub fn is_fresh(text: &str) -> bool {
    instant(text).is_some() || is_random(text)
}

/// Whether this is a time that was read off a clock. One that a person chose is round.
pub fn is_clock_reading(text: &str) -> bool {
    let is_odd = |time: Timestamp| {
        let second = time.as_second();
        second % 60 != 0 && second % 1000 != 0 && second % 3600 != 3599
    };
    instant(text).is_some_and(|time| is_odd(time) || has_fraction(text))
}

/// Whether a time is finer than a second, and not just the last moment of a day.
pub fn has_fraction(text: &str) -> bool {
    let fraction = match is_number(text) {
        true => text.get(10..),
        false => text
            .split_once('.')
            .and_then(|(_, rest)| rest.split(['Z', '+', '-']).next()),
    };
    let digits = fraction.unwrap_or_default().trim_start_matches('.');
    !digits.trim_matches('0').is_empty() && !digits.starts_with("999")
}
