//! What one segment of a path says by its look.

use tapfuzz_lattice::Format;

use crate::names;

/// A last segment as its stem, and a format or a custom method such as `.json` or `:cancel`.
pub(super) fn split_suffix(segment: &str) -> (&str, &str) {
    const FORMATS: &str = "json xml csv html yaml yml atom rss ics pdf";
    let Some(at) = segment.rfind(['.', ':']).filter(|&at| at > 0) else {
        return (segment, "");
    };
    let (stem, suffix) = segment.split_at(at);
    let is_suffix = match suffix.split_at(1) {
        (".", format) => names::is_among(format, FORMATS),
        (_, verb) => {
            verb.starts_with(|c: char| c.is_ascii_lowercase())
                && verb.bytes().all(|byte| byte.is_ascii_alphabetic())
                && !stem.contains(':')
        }
    };
    if is_suffix {
        (stem, suffix)
    } else {
        (segment, "")
    }
}

pub(super) fn is_version(text: &str) -> bool {
    let number = text.strip_prefix(['v', 'V']).unwrap_or_default();
    number.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the segments that follow `parent` are the API's first, or it has none.
pub(super) fn is_base(parent: Option<&str>) -> bool {
    parent.is_none_or(|word| is_version(word) || names::is_among(word, "api rest"))
}

/// Whether a segment that has others after it may be a version, as in `/api/2/…`, `/feed/1.0/…`
/// and `/2010-04-01/…`.
pub(super) fn may_be_version(parent: Option<&str>, text: &str) -> bool {
    let is_small = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    let is_dotted = text.len() <= 5 && text.contains('.') && text.split('.').all(is_small);
    match is_base(parent) {
        true if parent.is_some_and(is_version) => false,
        true => is_dotted || is_small(text) || (text.len() == 10 && Format::of(text).is("date")),
        false => is_dotted && text.ends_with(".0") && !parent.is_some_and(names::is_plural),
    }
}

/// Whether a path segment looks like data, and not like a word that a programmer chose.
pub fn looks_like_value(text: &str) -> bool {
    let count = |test: fn(&char) -> bool| text.chars().filter(test).count();
    let digits = count(char::is_ascii_digit);
    let is_constant = text.len() > 1
        && count(char::is_ascii_uppercase) > 0
        && count(char::is_ascii_lowercase) == 0;
    // A word may hold one number, as in `oauth2`, `base64` and `sha256`.
    let numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .count();
    let is_numbered = text
        .rsplit_once(['-', '_'])
        .is_some_and(|(_, n)| n.parse::<u64>().is_ok());
    let is_code = digits > 3 || numbers > 1 || is_numbered || digits * 2 > text.len();
    let is_prose =
        text.contains(|c: char| c.is_whitespace() || !c.is_ascii() || "/@,+".contains(c));
    (!is_version(text) || digits > 4)
        && (is_constant || is_code || is_prose || !Format::of(text).is_wordlike())
}

/// Names each parameter of a template after the literal before it, as in `orderId`.
pub(crate) fn parameter_names(template: &[Option<&str>]) -> Vec<String> {
    let mut taken: Vec<String> = Vec::new();
    for (index, _) in template.iter().enumerate().filter(|(_, s)| s.is_none()) {
        let parent = index.checked_sub(1).and_then(|before| template[before]);
        let stem = parent.and_then(names::id_name).unwrap_or("value".into());
        let mut name = stem.clone();
        for n in 2.. {
            if !taken.contains(&name) {
                break;
            }
            name = format!("{stem}{n}");
        }
        taken.push(name);
    }
    taken
}
