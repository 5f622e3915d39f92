//! What the credentials tell of the account that the search works as.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tapfuzz_infer::{Api, Part, words};
use tapfuzz_traffic::{Value, is_credential_name};

#[derive(Clone, Default)]
pub struct Identity {
    /// Calls carry credentials.
    pub(crate) exists: bool,
    /// A session that has ended can be replaced.
    pub(crate) can_log_in: bool,
    pub(crate) name: Option<String>,
    pub(crate) password: Option<String>,
}

pub(crate) fn is_password(field: &str) -> bool {
    let is_word = |word: &String| ["password", "passwd", "pass", "pwd"].contains(&&**word);
    words(&field.replace(|c: char| c.is_ascii_digit(), ""))
        .iter()
        .any(is_word)
}

pub(crate) fn is_user_name(field: &str) -> bool {
    const NAMES: &[&str] = &["user", "username", "login", "email", "identifier"];
    let words = words(field);
    NAMES.contains(&&*words.concat()) || words.last().is_some_and(|last| NAMES.contains(&&**last))
}

impl Identity {
    /// Adds what a recording shows. What was known before stands.
    pub(crate) fn note_recording(&mut self, api: &Api) {
        self.can_log_in |= !self.exists && !api.login.is_empty();
        // The last call of a login is the one whose fields the login hangs on.
        for body in api
            .login
            .iter()
            .rev()
            .filter_map(|call| call.part(Part::Body))
        {
            self.note_all(body);
        }
        for example in &api.examples {
            self.exists |= example.call.part(Part::Cookie).is_some();
            let fields = [Part::Header, Part::Query].map(|part| example.call.part(part));
            for (name, text) in fields.into_iter().flatten().flat_map(Value::to_pairs) {
                if is_credential_name(name) {
                    self.note(name, &text);
                }
            }
        }
    }

    pub(crate) fn note_all(&mut self, body: &Value) {
        body.walk(&mut |place, value| {
            if let Some(text) = value.text() {
                self.note(place.name(), text);
            }
        });
    }

    pub(crate) fn note(&mut self, field: &str, text: &str) {
        self.exists |= is_credential_name(field) || field.eq_ignore_ascii_case("cookie");
        let basic = text
            .strip_prefix("Basic ")
            .and_then(|rest| STANDARD.decode(rest).ok());
        let basic = basic.and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some((name, password)) = basic.as_ref().and_then(|pair| pair.split_once(':')) {
            self.name.get_or_insert(name.into());
            self.password.get_or_insert(password.into());
        } else if is_password(field) {
            self.password.get_or_insert(text.into());
        } else if is_user_name(field) {
            self.name.get_or_insert(text.into());
        }
    }
}
