//! Making one text, number or flag.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use tapfuzz_lattice::Format;
use tapfuzz_traffic::Value;

use super::declared::Types;
use super::number::Bounds;
use super::pattern::LONGEST_TEXT;
use super::plan::Plan;
use super::reserved;
use crate::names;

/// The first attempt gives the plainest value, and later ones stray further.
pub(super) fn make(
    plan: &Plan,
    kind: Types,
    name: &str,
    attempt: usize,
    rng: &mut StdRng,
) -> Value {
    match kind {
        Types::NULL => Value::Null,
        Types::BOOLEAN => Value::Bool(attempt == 0 || rng.random()),
        Types::STRING => text(plan, name, attempt, rng),
        _ => {
            let mut bounds = bounds(plan);
            if kind == Types::INTEGER {
                bounds = bounds.and(Bounds::INTEGERS);
            }
            Value::Number(bounds.pick((attempt > 0).then_some(rng)).to_string())
        }
    }
}

/// The bounds of the keywords and of a format such as `int32`.
pub(super) fn bounds(plan: &Plan) -> Bounds {
    let of_format = plan.format().and_then(Bounds::of_format);
    let each = plan.schemas.iter().map(|schema| schema.bounds);
    each.fold(of_format.unwrap_or_default(), Bounds::and)
}

fn text(plan: &Plan, name: &str, attempt: usize, rng: &mut StdRng) -> Value {
    let length = plan.count(|schema| schema.length);
    let patterns = || plan.schemas.iter().filter_map(|s| s.pattern.as_ref());
    let fits = |text: &str| {
        length.admits(text.chars().count()) && patterns().all(|pattern| pattern.matches(text))
    };
    let declared = plan.schemas.iter().find_map(|schema| schema.own_format());
    let format = declared.or_else(|| format_by_name(name).filter(|_| attempt < 3));
    if let Some(bounds) = plan.format().and_then(Bounds::of_format) {
        // A 64-bit number that is sent as text.
        let number = bounds.pick((attempt > 0).then_some(&mut *rng)).to_string();
        if fits(&number) {
            return Value::String(number);
        }
    } else if let Some(format) = format.filter(|format| *format != Format::TEXT) {
        let marker = format.marker(rng.random_range(1..100_000));
        if fits(&marker) {
            return Value::String(marker);
        }
    }
    let wanted = match attempt {
        0 => 8,
        _ if rng.random_ratio(1, 8) => rng.random_range(0..=48),
        _ => rng.random_range(1..=14),
    };
    let text = match patterns().choose(rng) {
        Some(pattern) => {
            let is_varied = attempt > 2 || (attempt > 0 && rng.random_ratio(1, 4));
            pattern.sample(rng, wanted, length, is_varied)
        }
        None if plan.format() == Some("password") || name.to_lowercase().contains("password") => {
            // One that the usual rules accept, and the same when it is asked for twice.
            let all = "Tap-fuzz-pass-19".chars().cycle();
            all.take(length.nearest(16).min(LONGEST_TEXT)).collect()
        }
        None => word(rng, length.nearest(wanted)),
    };
    let mut versions = reserved::versions(name, plan.format(), Value::String(text));
    let best = versions.iter().position(|v| v.text().is_some_and(fits));
    versions.swap_remove(best.unwrap_or(0))
}

/// Whether `value` has the plan's format, if that is one which servers parse.
pub(super) fn has_format(plan: &Plan, value: &Value) -> bool {
    match (plan.format(), value) {
        (Some(name @ ("uuid" | "date" | "date-time")), Value::String(text)) => {
            Format::of(text).schema_name() == Some(name)
        }
        _ => true,
    }
}

fn word(rng: &mut StdRng, length: usize) -> String {
    let length = length.min(LONGEST_TEXT);
    (0..length).map(|_| rng.random_range('a'..='z')).collect()
}

/// Many schemas give only `string` for a field whose name says more.
pub(super) fn format_by_name(name: &str) -> Option<Format> {
    let words = names::words(name);
    let mut telling = words
        .iter()
        .rev()
        .filter(|word| !names::is_among(word, "number address"));
    Format::from_schema(match &**telling.next()? {
        "phone" | "telephone" | "mobile" | "msisdn" | "fax" => "phone",
        "email" | "mail" => "email",
        "url" | "uri" | "href" | "website" | "homepage" => "uri",
        "uuid" | "guid" => "uuid",
        "date" | "birthday" => "date",
        "timestamp" | "datetime" => "date-time",
        "host" | "hostname" | "domain" => "hostname",
        "ip" => "ipv4",
        _ => return None,
    })
}

/// An example as it stands, and as its author may have meant it: with or without quotes.
pub(super) fn spellings(example: &Value) -> Vec<Value> {
    let other = match example {
        Value::String(text) => Value::from_json(text.as_bytes(), 32).ok(),
        other => other.text().map(|text| Value::String(text.to_owned())),
    };
    [example.clone()].into_iter().chain(other).collect()
}
