//! One value of a request, with the place where it stands.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use tapfuzz_traffic::{Value, is_credential_name};

use super::secrecy::{HIDDEN, abridged, holds_secret};

/// What a field says about which recorded request is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It must be equal, unless the recording shows that it is volatile.
    Exact,
    /// The same, and never shown: a password, or a token that may name a resource.
    Secret,
    /// It says who asks. It picks between entries that match, and is never shown.
    Credential,
    /// It picks between entries that match.
    Hint,
}

impl Role {
    /// The role of a query or body field called `name`, inside one whose role is `self`.
    fn of_member(self, name: &str) -> Role {
        /// These differ between a laptop and CI, or from call to call, and say nothing of what is
        /// asked for.
        const CLIENT_KEYS: &[&str] = &[
            "key",
            "secret",
            "signature",
            "credential",
            "credentials",
            "authorization",
            "auth",
            "jwt",
            "csrf",
            "xsrf",
            "sessionid",
            "sessid",
            "accesstoken",
            "apitoken",
            "authtoken",
            "authenticitytoken",
            "csrftoken",
            "csrfmiddlewaretoken",
            "idtoken",
            "refreshtoken",
            "securitytoken",
            "sessiontoken",
            "xsrftoken",
        ];
        match is_credential_name(name) {
            true if CLIENT_KEYS.iter().any(|key| word(name).ends_with(key)) => Role::Credential,
            true => Role::Secret,
            false if self.is_secret() => Role::Secret,
            false => self,
        }
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Role::Exact | Role::Secret)
    }

    pub fn is_secret(self) -> bool {
        matches!(self, Role::Secret | Role::Credential)
    }

    /// The same role for a field that need not be equal.
    pub fn relaxed(self) -> Role {
        if self.is_secret() {
            Role::Credential
        } else {
            Role::Hint
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Such as `query.page` or `body.items[0].id`.
    pub place: String,
    /// The text of a string, and the JSON of anything else.
    pub text: String,
    pub is_string: bool,
    pub role: Role,
}

impl Field {
    pub fn string(place: impl Into<String>, text: impl Into<String>, role: Role) -> Field {
        Field {
            place: place.into(),
            text: text.into(),
            is_string: true,
            role,
        }
    }

    /// The last key of the place as a [`word`], or nothing for an item of an array.
    pub fn name(&self) -> String {
        let last = self.place.rsplit('.').next();
        last.filter(|key| !key.ends_with(']'))
            .map(word)
            .unwrap_or_default()
    }

    /// The place with its indexes left out, which the items of an array of objects share.
    pub fn pattern(&self) -> Cow<'_, str> {
        let Some((inner, last)) = self.place.rsplit_once('.').filter(|(p, _)| p.contains('['))
        else {
            return Cow::Borrowed(&self.place);
        };
        let mut pieces = inner.split('[');
        let mut pattern = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            pattern.push('[');
            pattern.push_str(piece.trim_start_matches(|c: char| c.is_ascii_digit()));
        }
        format!("{pattern}.{last}").into()
    }

    /// Whether `selector` is this field's place or one above it, or is a run of the keys on its
    /// way, such as `label` or `items.label`, in any letter case.
    pub fn is_under(&self, selector: &str) -> bool {
        let words = |text: &str| {
            let keys = text.split(['.', '[', ']']);
            let is_index = |key: &str| key.bytes().all(|byte| byte.is_ascii_digit());
            keys.filter(|key| !is_index(key))
                .map(word)
                .collect::<Vec<_>>()
        };
        if selector.contains('[') && selector.contains(|c: char| c.is_ascii_digit()) {
            let rest = self.place.strip_prefix(selector);
            return rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
        }
        let (wanted, keys) = (words(selector), words(&self.place));
        !wanted.is_empty() && keys.windows(wanted.len()).any(|run| run == wanted)
    }

    /// The same for all spellings of one value, such as `1.10` and `1.1`, and for no other value.
    pub fn meaning(&self) -> (bool, Cow<'_, str>) {
        let number = (!self.is_string).then(|| canonical_number(&self.text));
        (
            self.is_string,
            number.flatten().map_or(Cow::from(&self.text), Cow::from),
        )
    }

    /// The value for a message: quoted, short, and hidden if it is a credential.
    pub fn shown(&self, skipped: usize) -> String {
        const LONGEST: usize = 80;
        let mut rest = self.text.chars().skip(skipped);
        let mut text = String::from(if skipped > 0 { "…" } else { "" });
        text.extend(rest.by_ref().take(LONGEST));
        text.extend(rest.next().map(|_| '…'));
        let text = abridged(&text);
        let is_secret = self.role.is_secret() || holds_secret(&self.text);
        match (is_secret, self.is_string) {
            (true, _) => HIDDEN.to_owned(),
            (_, true) => format!("{text:?}"),
            (_, false) => text,
        }
    }
}

/// Adds each leaf of `value`, and each empty array or object, under `place`.
pub fn flatten(place: &mut String, value: &Value, role: Role, fields: &mut Vec<Field>) {
    let length = place.len();
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                let _ = write!(place, "[{index}]");
                flatten(place, item, role, fields);
                place.truncate(length);
            }
        }
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                push_key(place, key);
                flatten(place, member, role.of_member(key), fields);
                place.truncate(length);
            }
        }
        Value::String(text) => fields.push(Field::string(&**place, text, role)),
        other => {
            let text = match other {
                Value::Bytes(bytes) => {
                    let mut hasher = DefaultHasher::new();
                    bytes.hash(&mut hasher);
                    format!("{} bytes with hash {:016x}", bytes.len(), hasher.finish())
                }
                other => other.to_json(),
            };
            let is_string = false;
            fields.push(Field {
                place: place.clone(),
                text,
                is_string,
                role,
            });
        }
    }
}

/// Escapes a dot in the key, so that `{"a.b": 1}` and `{"a": {"b": 1}}` have different places.
fn push_key(place: &mut String, key: &str) {
    place.push('.');
    for c in key.chars() {
        if matches!(c, '.' | '\\') {
            place.push('\\');
        }
        place.push(c);
    }
}

/// A name in lower case and without punctuation, so that `request_id` and `requestId` are one.
pub fn word(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let word: String = letters.flat_map(char::to_lowercase).collect();
    if word.is_empty() {
        name.to_owned()
    } else {
        word
    }
}

/// A JSON number as its significant digits and an exponent. It never goes through a float.
fn canonical_number(text: &str) -> Option<String> {
    let (sign, unsigned) = text
        .strip_prefix('-')
        .map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let shift = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
    Some(match significant.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}
