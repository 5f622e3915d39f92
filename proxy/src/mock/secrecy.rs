//! Keeping credentials out of misses and of the journal's listing.

use tapfuzz_traffic::{Value, is_credential_name, is_credential_parameter};

pub const HIDDEN: &str = "(hidden)";

/// Whether a text is a JWT, or names a credential somewhere inside, as XML or a URL may.
pub fn holds_secret(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    text.starts_with("eyJ") || text.contains(['<', '=', ':']) && words.any(is_credential_name)
}

/// Leaves only the ends of each long random word. It may be a key, as in a webhook's path, or an
/// id that the reader has to tell from another.
pub fn abridged(text: &str) -> String {
    const SHORTEST: usize = 20;
    const KEPT: usize = 4;
    let abridge = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        match word.len() >= SHORTEST
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
        {
            true => format!("{}…{}", &word[..KEPT], &piece[word.len() - KEPT..]),
            false => piece.to_owned(),
        }
    };
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric())
        .map(abridge)
        .collect()
}

/// Replaces each credential among the headers, parameters or JSON in `value`.
pub fn hide(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(hide),
        Value::Object(members) => {
            for (name, member) in members {
                let is_key = is_credential_parameter(name, member.text().unwrap_or_default());
                match is_key || name == "cookie" {
                    true => *member = Value::String(HIDDEN.to_owned()),
                    false => hide(member),
                }
            }
        }
        Value::String(text) if holds_secret(text) => HIDDEN.clone_into(text),
        _ => {}
    }
}
