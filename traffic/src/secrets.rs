//! Telling credentials from other values, and keeping the files that hold them private.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use url::{Position, Url};

/// A shorter credential is looked for only as a whole value, or it would be found everywhere.
pub const FINDABLE: usize = 6;

/// Whether a header, cookie, parameter or field with this name holds a credential.
pub fn is_credential_name(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "authorization",
        "authentication",
        "password",
        "passwordagain",
        "passwordhash",
        "passwordrepeat",
        "pwd",
        "newpass",
        "dbpass",
        "mnemonic",
        "recoverycodes",
        "backupcodes",
        "mfacode",
        "otpcode",
        "passwd",
        "passphrase",
        "passcode",
        "secret",
        "token",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "subscriptionkey",
        "authkey",
        "sessionkey",
        "signingkey",
        "encryptionkey",
        "masterkey",
        "codeverifier",
        "clientassertion",
        "samlresponse",
        "credential",
        "credentials",
        "sessionid",
        "sessid",
        "jwt",
        "csrf",
        "xsrf",
        "signature",
    ];
    const WHOLE: &[&str] = &[
        "pass", "pw", "pin", "otp", "totp", "auth", "xauth", "sid", "cvv", "cvc",
    ];
    /// Tokens that only say where a listing goes on.
    const CURSORS: &[&str] = &["pagetoken", "nexttoken", "continuationtoken", "synctoken"];

    let word: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    // Forms number the fields in which a password is typed twice.
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    (ends_in(ENDINGS) || WHOLE.contains(&word) || word.starts_with("passwordconfirm"))
        && !ends_in(CURSORS)
}

/// The same for a query or form parameter, where some vaguer names hold credentials too.
pub fn is_credential_parameter(name: &str, value: &str) -> bool {
    const VAGUE: &[&str] = &["key", "code", "sig", "ticket", "session", "appid"];
    let is_vague = || VAGUE.iter().any(|vague| name.eq_ignore_ascii_case(vague));
    is_credential_name(name) || (value.len() >= 12 && is_vague())
}

/// For a text that breaks off inside `secret`: what goes before the secret, and what is left of it.
pub fn split_off_secret<'a>(text: &'a str, secret: &'a str) -> Option<(&'a str, &'a str)> {
    let mut starts = (FINDABLE..secret.len()).rev().map(|n| secret.get(..n));
    starts.find_map(|start| Some((text.strip_suffix(start?)?, start?)))
}

/// A URL fit for a terminal or a log: `***` stands for what is, or looks like, a credential.
pub fn shown_url(url: &Url) -> String {
    let looks_random = |text: &str| {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .any(|run| run.len() >= 16 && run.bytes().any(|b| b.is_ascii_digit()))
    };
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let mut shown = [url.scheme(), "://", host].concat();
    let mut name = "";
    for piece in url[Position::BeforePath..Position::AfterQuery].split_inclusive(['?', '&', ';']) {
        let separator = &piece[piece.trim_end_matches(['?', '&', ';']).len()..];
        let piece = &piece[..piece.len() - separator.len()];
        let value = match piece.split_once('=') {
            Some((before, value)) if !looks_random(before) => {
                name = before;
                shown.extend([before, "="]);
                value
            }
            _ => piece,
        };
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let inner = decoded(value);
        let mut nested = inner
            .split(['?', '&'])
            .filter_map(|pair| pair.split_once('='));
        if is_credential_parameter(&decoded(name), value)
            || nested.any(|(name, value)| is_credential_parameter(name, value))
        {
            shown.push_str("***");
        } else {
            for (index, segment) in value.split('/').enumerate() {
                shown.push_str(if index == 0 { "" } else { "/" });
                shown.push_str(if looks_random(segment) {
                    "***"
                } else {
                    segment
                });
            }
        }
        shown.push_str(separator);
        name = "";
    }
    shown
}

/// `text` with its control characters escaped, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

/// Creates or empties a file that its owner alone can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(0o600);
    let file = options.open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shown_url_hides_credentials_and_keeps_the_rest() {
        let shown = |url: &str| shown_url(&url.parse().unwrap());
        assert_eq!(
            shown("https://me:pw@a.test:81/p/7;jsessionid=AB?q=red&api%5Fkey=k&code=US"),
            "https://a.test:81/p/7;jsessionid=***?q=red&api%5Fkey=***&code=US"
        );
        assert_eq!(
            shown("http://a.test/reset/9f8e7d6c5b4a39281706/go?next=%2Fx%3Ftoken%3Dt"),
            "http://a.test/reset/***/go?next=***"
        );
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("é\x1b[2J\r\n"), r"é\u{1b}[2J\r\n");
    }

    #[test]
    fn credentials_are_known_by_name_in_any_spelling() {
        for name in [
            "Authorization",
            "X-API-Key",
            "new_password",
            "password2",
            "accessToken",
            "JSESSIONID",
        ] {
            assert!(is_credential_name(name), "{name}");
        }
        for name in [
            "author",
            "token_type",
            "nextPageToken",
            "shipping",
            "passenger",
        ] {
            assert!(!is_credential_name(name), "{name}");
        }
    }
}
