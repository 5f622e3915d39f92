//! What the words of a complaint ask for. They are English, and come from the common validators.

use std::sync::LazyLock;

use rand::RngExt;
use rand::rngs::StdRng;
use regex::Regex;
use tapfuzz_infer::words;
use tapfuzz_lattice::Format;
use tapfuzz_traffic::Value;

use super::complaint::Complaint;

const LONGEST_TEXT: usize = 10_000;
const MOST_ITEMS: usize = 200;
/// How often an open repetition in a pattern may go round.
const REPETITIONS: u32 = 8;

macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

/// The values that may meet a complaint about a field which holds `old`, the likeliest first.
pub(super) fn values(complaint: &Complaint, old: &Value, rng: &mut StdRng) -> Vec<Value> {
    let text = &*complaint.text;
    let said = words(text);
    let texts = [
        choices(text),
        matching(text, rng),
        dates(text),
        formats(&said),
        affixed(text, old),
    ];
    let like_old = |text: String| match old {
        Value::Array(_) => Value::Array(vec![Value::String(text)]),
        _ => old.with_text(text),
    };
    let mut all = complaint.listed.clone();
    all.extend(texts.into_iter().flatten().map(like_old));
    all.extend(bounded(text, old));
    all.extend(said.iter().filter_map(|word| of_type(word, old)));
    let mut seen = std::collections::HashSet::new();
    all.retain(|value| seen.insert(value.clone()));
    all
}

/// The names of the fields that a complaint may miss.
pub(super) fn missing_names(complaint: &Complaint) -> Vec<&str> {
    let lacks = regex!(
        r"(?i)\b(required|missing|mandatory|not present|must be (provided|specified|given|present)|(not|n't|cannot) be (null|blank|empty))"
    );
    if !lacks.is_match(&complaint.text) {
        return Vec::new();
    }
    let named = regex!(
        r#"(?ix) ["'`]([\w.-]+)["'`] | ^([\w.]+):?\ (?:is|must|should|can|field|param)
           | (?:field|param|parameter|property|argument|header|key|missing)s?:?\ ([\w-]+)\.?$"#
    );
    let found = named.captures_iter(&complaint.text);
    let found = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
    let is_filler = |name: &str| {
        ["required", "missing", "this", "field", "value"].contains(&&*name.to_lowercase())
    };
    let names = found
        .filter(|name| !is_filler(name))
        .chain(complaint.context.last().map(|name| &**name));
    names
        .filter_map(|name| name.rsplit('.').next())
        .take(2)
        .collect()
}

/// A value for a field of which only the name is known. The next complaint will say more.
pub(super) fn first_guess(name: &str) -> Value {
    Value::String(formats(&words(name)).pop().unwrap_or("abc".into()))
}

pub(super) fn is_unknown(complaint: &Complaint) -> bool {
    regex!(r"(?i)not found|no such|(not|n't) (exist|find)|unknown").is_match(&complaint.text)
}

pub(super) fn is_unwanted(complaint: &Complaint) -> bool {
    let unwanted = regex!(
        r"(?i)not (allowed|permitted)|unknown (field|param|prop)|unrecogni|unexpected|read.?only|mutually exclusive|should not exist|must be null"
    );
    unwanted.is_match(&complaint.text)
}

/// The list after words such as "one of", up to what the complaint says it got.
fn choices(text: &str) -> Vec<String> {
    let list = regex!(
        r"(?ix) (?: one\ of (?:\ the\ (?:following|values|allowed)[\w\ ]*)? | either | choose\ from | equal\ to
                  | \b(?:allowed|accepted|valid|supported|permitted|available|possible|known)
                    (?:(?:\ \w+)?(?::|\ are)|\ values)
                  | expect(?:ed|ing|s) | (?:must|should|has\ to)\ be )
          :?\ * (.+?) (?: [,(]?\ *\b(?:but|received|got|found|not|at\ line)\b.* | \.\ .* | \.)? $"
    );
    let Some(list) = list
        .captures_iter(text)
        .last()
        .map(|found| found.extract::<1>().1[0])
    else {
        return Vec::new();
    };
    let list = regex!(r"(?i)^(?:one of|either)(?:[\w ]*:)?").replace(list, "");
    let quoted = regex!(r#"'([^']*)'|"([^"]*)"|`([^`]*)`"#).captures_iter(&list);
    let quoted: Vec<_> = quoted
        .map(|found| found.extract::<1>().1[0].to_owned())
        .collect();
    if !quoted.is_empty() {
        return quoted;
    }
    let items = regex!(r",|\||\bor\b|\band\b").split(&list);
    let items = items.map(|item| item.trim_matches([' ', '[', ']', '{', '}', '(', ')', ':']));
    items
        .filter(|item| !item.is_empty() && !item.contains(' '))
        .map(str::to_owned)
        .collect()
}

fn matching(text: &str, rng: &mut StdRng) -> Vec<String> {
    let pattern = regex!(
        r#"(?i)(?:match(?:es)?|pattern|regexp?|expression)\b[^"'/^\[(]*(?:"(.+)"|'(.+)'|/(.+)/|([\^\[(]\S+))"#
    );
    let sampler = || {
        let source = pattern
            .captures(text)?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str();
        let source = source.trim_start_matches('^').trim_end_matches('$');
        let mut parser = regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .build();
        let hir = parser.parse(source).ok()?;
        let is_small =
            hir.properties().minimum_len()? <= LONGEST_TEXT && !regex!(r"\d{5}\}").is_match(source);
        rand_regex::Regex::with_hir(hir, REPETITIONS)
            .ok()
            .filter(|_| is_small)
    };
    let Some(sampler) = sampler() else {
        return Vec::new();
    };
    let samples = (0..3).map(|_| rng.sample::<Vec<u8>, _>(&sampler));
    let printable = |byte: u8| {
        if byte.is_ascii_graphic() || byte == b' ' {
            char::from(byte)
        } else {
            'a'
        }
    };
    samples
        .map(|bytes| bytes.into_iter().map(printable).collect())
        .collect()
}

/// A date in each layout that the complaint spells out, as `dd/MM/yyyy` or `%Y-%m-%d`.
fn dates(text: &str) -> Vec<String> {
    let layout = regex!(r"(?i)(?:(?:yyyy|mm|dd|hh|ss|%[ymdhs])(?:'T'|[-/.:T ])?){2,}");
    let part = regex!(r"(?i)yyyy|mm|dd|hh|ss|%[ymdhs]|'");
    let fill = |found: &regex::Captures| match &*found[0].to_lowercase() {
        "yyyy" | "%y" => "2031",
        "'" => "",
        _ => "11",
    };
    let layouts = layout
        .find_iter(text)
        .map(|found| found.as_str().trim_end_matches(['.', ' ']));
    let mut dates: Vec<String> = layouts
        .map(|layout| part.replace_all(layout, fill).into())
        .collect();
    for (word, year) in [("future", 2090), ("past", 1990)] {
        if text.contains(word) {
            dates.extend([format!("{year}-01-02"), format!("{year}-01-02T03:04:05Z")]);
        }
    }
    dates
}

/// A value of each format that the words name.
fn formats(said: &[String]) -> Vec<String> {
    let pairs = said
        .windows(2)
        .flat_map(|pair| [pair.join("-"), pair.concat()]);
    let names = pairs.chain(said.iter().cloned()).map(|name| match &*name {
        "datetime" | "iso8601" | "iso-8601" | "rfc3339" | "rfc-3339" => "date-time".into(),
        "guid" => "uuid".into(),
        "hexadecimal" => "hex".into(),
        _ => name,
    });
    let formats = names.filter_map(|name| Format::from_schema(&name).or(Format::named(&name)));
    let formats = formats.filter(|format| !format.is_wordlike() || format.is_address());
    formats.map(|format| format.marker(1)).collect()
}

fn affixed(text: &str, old: &Value) -> Vec<String> {
    let affix = regex!(r#"(?i)\b(start|begin|end|contain)s?(?: with)? ["'`]?([^\s"'`]+)"#);
    let old = old.text().unwrap_or_default();
    let found = affix.captures_iter(text).map(|found| found.extract().1);
    let join = |[side, affix]: [&str; 2]| match side.eq_ignore_ascii_case("end") {
        true => format!("{old}{affix}"),
        false => format!("{affix}{old}"),
    };
    found.map(join).collect()
}

/// Each number in the complaint and its neighbours: as a value, a length or a count of items.
fn bounded(text: &str, old: &Value) -> Vec<Value> {
    let is_length = regex!(r"(?i)char|length|size|long|short|byte|letter|digit").is_match(text);
    let numbers = regex!(r"-?\b\d{1,18}(\.\d+)?\b")
        .find_iter(text)
        .map(|found| found.as_str());
    let mut values = Vec::new();
    for number in numbers.filter(|&number| Some(number) != old.text()).take(3) {
        let Ok(whole) = number.parse::<i64>() else {
            values.push(old.with_text(number));
            continue;
        };
        for n in [whole, whole + 1, whole - 1] {
            let count = usize::try_from(n).ok();
            values.extend(match old {
                Value::Array(items) => count.filter(|&count| count <= MOST_ITEMS).map(|count| {
                    let filler = [Value::String("abc".into())];
                    let items = if items.is_empty() { &filler[..] } else { items };
                    Value::Array(items.iter().cycle().take(count).cloned().collect())
                }),
                Value::String(old) if is_length => {
                    count.filter(|&count| count <= LONGEST_TEXT).map(|count| {
                        let filler = if text.contains("digit") {
                            "1"
                        } else if old.is_empty() {
                            "a"
                        } else {
                            old
                        };
                        Value::String(filler.chars().cycle().take(count).collect())
                    })
                }
                _ => Some(old.with_text(n.to_string())),
            });
        }
    }
    values
}

fn of_type(word: &str, old: &Value) -> Option<Value> {
    Some(match word {
        "integer" | "int" | "number" | "numeric" | "float" | "decimal" | "positive" => {
            Value::Number("1".into())
        }
        "negative" => Value::Number("-1".into()),
        "boolean" | "bool" => Value::Bool(true),
        "array" | "list" | "sequence" => Value::Array(vec![old.clone()]),
        "object" | "dictionary" | "mapping" => Value::Object(Vec::new()),
        "string" | "blank" | "empty" => Value::String("abc".into()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn complaint(text: &str) -> Complaint {
        Complaint {
            text: text.into(),
            context: Vec::new(),
            listed: Vec::new(),
            identity: 0,
        }
    }

    #[test]
    fn the_wordings_of_common_validators_give_an_accepted_value() {
        for (text, accepted) in [
            ("must be one of [draft, sent]", "^sent$"),
            ("Input should be 'draft', 'on hold' or 'sent'", "^on hold$"),
            (
                "Invalid enum value. Expected 'draft' | 'sent', received 'x'",
                "^sent$",
            ),
            (
                "not one of the values accepted for Enum class: [DRAFT, SENT]",
                "^SENT$",
            ),
            (
                "unknown variant `x`, expected one of `draft`, `sent` at line 1",
                "^sent$",
            ),
            (
                "state must be one of the following values: draft, sent",
                "^draft$",
            ),
            ("\"x\" is not one of draft, sent", "^sent$"),
            ("Unknown state. Allowed values: draft, sent.", "^sent$"),
            ("must match \"[A-Z]{2}-\\d{4}\"", r"^[A-Z]{2}-\d{4}$"),
            (
                "fails to match the required pattern: /^k_[0-9]+$/",
                r"^k_\d+$",
            ),
            (
                "Date has wrong format. Use DD/MM/YYYY.",
                r"^\d\d/\d\d/\d{4}$",
            ),
            ("must be greater than 4000", "^4001$"),
            ("size must be between 12 and 30", "^.{12}$"),
            ("must be a well-formed email address", "@"),
            ("value is not a valid uuid", "^[0-9a-f-]{36}$"),
            ("must start with ord_", "^ord_"),
        ] {
            let old = Value::String("x".into());
            let values = values(&complaint(text), &old, &mut StdRng::seed_from_u64(1));
            let accepted = Regex::new(accepted).unwrap();
            let mut texts = values.iter().filter_map(Value::text);
            assert!(
                texts.any(|text| accepted.is_match(text)),
                "{text}: {values:?}"
            );
        }
    }

    #[test]
    fn a_missing_field_is_named() {
        for text in [
            "Required request parameter 'zone' for method parameter type String is not present",
            "\"zone\" is required",
            "missing field `zone` at line 1 column 2",
            "zone: must not be blank",
            "Missing required parameter: zone",
        ] {
            assert_eq!(missing_names(&complaint(text)), ["zone"], "{text}");
        }
    }
}
