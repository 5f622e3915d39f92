//! Telling credentials from other values, and keeping the files that hold them private.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Whether a header, cookie, parameter or field with this name holds a credential.
pub fn is_credential_name(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "authorization",
        "password",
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
        "pass", "pwd", "pin", "otp", "auth", "xauth", "sid", "cvv", "cvc",
    ];
    /// Tokens that only say where a listing goes on.
    const CURSORS: &[&str] = &["pagetoken", "nexttoken", "continuationtoken", "synctoken"];

    let word: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    (ends_in(ENDINGS) || WHOLE.contains(&&*word) || word.starts_with("passwordconfirm"))
        && !ends_in(CURSORS)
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
    fn credentials_are_known_by_name_in_any_spelling() {
        for name in [
            "Authorization",
            "X-API-Key",
            "new_password",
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
