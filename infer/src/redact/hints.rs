//! Names that hold a credential only if the value looks the part: `key` may as well name a file.

const HINTS: &[&str] = &[
    "access", "auth", "bearer", "code", "cookie", "hmac", "key", "refresh", "secret", "session",
    "ticket", "token",
];
/// Words that may follow a hint without changing what is meant.
const WRAPPERS: &[&str] = &["base", "data", "hash", "header", "string", "value"];
/// Words before a hint that show the value to be no secret.
const HARMLESS: &[&str] = &[
    "base",
    "byte",
    "cache",
    "continuation",
    "error",
    "file",
    "foreign",
    "idempotency",
    "next",
    "object",
    "page",
    "partition",
    "primary",
    "product",
    "pub",
    "public",
    "quote",
    "row",
    "sort",
    "sync",
    "tracking",
];

pub fn is_hinted(name: &str, value: &[u8]) -> bool {
    if !is_drawn_by_lot(value) {
        return false;
    }
    let mut words = split(name);
    words.pop_if(|last| WRAPPERS.contains(&&**last));
    let is_hint = |word: &str| HINTS.contains(&word);
    let last = words.pop().unwrap_or_default();
    (is_hint(&last) || last.strip_suffix('s').is_some_and(is_hint))
        && words.last().is_none_or(|word| !HARMLESS.contains(&&**word))
}

/// Whether this is a token with a long run of mixed letters and digits. A UUID, a blockchain's
/// address and a file's name are not.
pub fn is_drawn_by_lot(value: &[u8]) -> bool {
    let is_mixed = |run: &[u8]| {
        run.len() >= 16
            && run.iter().any(u8::is_ascii_digit)
            && run.iter().any(u8::is_ascii_alphabetic)
    };
    let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte);
    let mut runs = value.split(|byte| !byte.is_ascii_alphanumeric());
    !value.starts_with(b"0x") && value.iter().all(is_token) && runs.any(is_mixed)
}

/// `X-Api-Key` and `xApiKey` are both `x`, `api`, `key`.
fn split(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    let words = spaced.split(|c: char| !c.is_alphabetic());
    words.filter(|w| !w.is_empty()).map(Into::into).collect()
}
