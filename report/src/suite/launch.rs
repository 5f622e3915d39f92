//! `app.properties`: how the suite reaches the app.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use tapfuzz_infer::Call;
use tapfuzz_search::execution::Scope;
use tapfuzz_traffic::is_credential_name;

use crate::Credentials;
use crate::shell::quote;

/// How a run has reached its app.
#[derive(Default)]
pub struct Launch {
    /// The tapfuzz binary, as a shell would be given it.
    pub program: PathBuf,
    /// The working directory, from `tests/`. The other paths start there.
    pub directory: PathBuf,
    pub command: Vec<OsString>,
    /// The flags of `tapfuzz host` that always hold, and those that go with the command.
    pub options: Vec<OsString>,
    pub app_options: Vec<OsString>,
    /// The settings have a command that resets the app.
    pub resets: bool,
    pub auth: Option<PathBuf>,
    pub trust: Vec<PathBuf>,
    /// The URL that takes the place of a recorded login's other origin.
    pub issuer: Option<String>,
}

impl Launch {
    /// The credentials of the command join `credentials`.
    pub(super) fn properties(
        &self,
        target: &Scope,
        login: &[Call],
        credentials: &mut Credentials,
    ) -> String {
        let words = |words: &[OsString]| {
            let quoted = words.iter().map(|word| quote(word.as_encoded_bytes()));
            quoted.collect::<Vec<_>>().join(" ")
        };
        let path = |path: &Path| path.to_string_lossy().into_owned();
        let befores = [OsStr::new("")]
            .into_iter()
            .chain(self.command.iter().map(|w| &**w));
        let command = befores.zip(&self.command);
        let command = command.map(|(before, word)| argument(before, word, credentials));
        let issuer = login.iter().find_map(|call| call.origin.clone());
        let trust: Vec<_> = self.trust.iter().map(|file| path(file)).collect();
        let mut text = "# Maven's -DNAME=VALUE overrides each of these.\n".to_owned();
        let mut add = |name: &str, value: &str, meaning: &str| {
            if !value.is_empty() {
                let _ = writeln!(text, "\n# {meaning}\n{name}={}", escape(value));
            }
        };
        add(
            "app.url",
            &target.url().origin().ascii_serialization(),
            "Where the app answers. Given to Maven alone, it names an app that is running already.",
        );
        add(
            "app.command",
            &command.collect::<Vec<_>>().join(" "),
            "What starts the app, in the words of sh. app.javaOptions can add options for its JVM.",
        );
        add(
            "app.directory",
            &path(&self.directory),
            "Where the app and tapfuzz start, from this project's directory.",
        );
        add(
            "app.issuer",
            &(issuer.map(|recorded| self.issuer.clone().unwrap_or(recorded))).unwrap_or_default(),
            "Where the steps of the login go that are not the app's.",
        );
        add(
            "app.trust",
            &trust.join(":"),
            "The certificates of the authorities to trust, separated by colons.",
        );
        add("tapfuzz", &path(&self.program), "The tapfuzz binary.");
        add(
            "tapfuzz.resets",
            if self.resets { "true" } else { "" },
            "Whether tapfuzz is to run fuzz.reset before each test, also where it does not start the app.",
        );
        add(
            "tapfuzz.options",
            &words(&self.options),
            "Further flags of tapfuzz host.",
        );
        add(
            "tapfuzz.appOptions",
            &words(&self.app_options),
            "Those that it gets only when it starts the app.",
        );
        add(
            "tapfuzz.auth",
            &self.auth.as_deref().map(path).unwrap_or_default(),
            "The auth file by which tapfuzz logs users in, unless the environment has their credentials.",
        );
        text
    }
}

/// A word of the command, with a variable in place of each credential.
fn argument(before: &OsStr, word: &OsStr, credentials: &mut Credentials) -> String {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"(--[\w.-]+ +|[\w.-]+=|[\w.-]+" *: *)"#;
        let value = r#"("[^"]+"|'[^']+'|[^\s&;=][^\s&;]*)?"#;
        Regex::new(&format!(r"://[^/:@\s]*:([^/\s]+)@|{name}{value}"))
            .expect("the pattern is valid")
    });
    let Some(word) = word.to_str() else {
        return quote(word.as_encoded_bytes());
    };
    let flag = before
        .to_str()
        .filter(|flag| flag.starts_with("--") && !flag.contains('='));
    let flag = flag.filter(|flag| is_credential_name(flag) && !word.starts_with('-'));
    let whole = word
        .split_once('=')
        .filter(|(name, _)| is_credential_name(name) && !name.contains(' '));
    let mut spans = Vec::new();
    match (flag, whole) {
        (Some(name), _) => spans.push((name, 0..word.len())),
        (_, Some((name, _))) => spans.push((name, name.len() + 1..word.len())),
        _ => {
            // A value may hold further pairs, as a JDBC URL does.
            let mut at = 0;
            while let Some(found) = NAMED.captures_at(word, at) {
                let name = found.get(2);
                let bare = name.map(|name| name.as_str().trim_end_matches(['=', '"', ':', ' ']));
                let is_named = bare.is_some_and(is_credential_name);
                let secret = found.get(1).or(found.get(3).filter(|_| is_named));
                at = secret.or(name).map_or(word.len(), |last| last.end());
                let name = bare.unwrap_or("password");
                spans.extend(secret.map(|secret| (name, secret.range())));
            }
        }
    }
    let (mut written, mut done) = (String::new(), 0);
    for (name, span) in spans.into_iter().filter(|(_, span)| !span.is_empty()) {
        let name = name
            .rsplit('.')
            .next()
            .unwrap_or(name)
            .trim_start_matches('-');
        let variable = credentials.name_for(&format!("app_{name}"), &word[span.clone()]);
        written.extend((done < span.start).then(|| quote(&word[done..span.start])));
        written += &format!("\"${{{variable}?}}\"");
        done = span.end;
    }
    written.extend((done < word.len() || done == 0).then(|| quote(&word[done..])));
    written
}

fn escape(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('\n', r"\n")
        .replace('\r', r"\r");
    match escaped.starts_with(char::is_whitespace) {
        true => format!("\\{escaped}"),
        false => escaped,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_credentials_of_a_command_become_variables() {
        let mut credentials = Credentials::default();
        let mut written =
            |before: &str, word: &str| argument(before.as_ref(), word.as_ref(), &mut credentials);
        assert_eq!(written("", "--port=80"), "'--port=80'");
        assert_eq!(written("", "-Ddb.password="), "'-Ddb.password='");
        assert_eq!(
            written("", "-Ddb.password=a b;c"),
            r#"'-Ddb.password='"${TAPFUZZ_SECRET_APP_PASSWORD?}""#
        );
        assert_eq!(
            written("--api-key", "k3y"),
            r#""${TAPFUZZ_SECRET_APP_API_KEY?}""#
        );
        assert_eq!(
            written("", "--url=pg://ann:hush@db/x?ssl=1&token=t0k"),
            r#"'--url=pg://ann:'"${TAPFUZZ_SECRET_APP_PASSWORD_2?}"'@db/x?ssl=1&token='"${TAPFUZZ_SECRET_APP_TOKEN?}""#
        );
        for word in [
            "java -jar app.jar --port 80 --password hush",
            r#"--json={"port":80,"db.password": "hush"}"#,
        ] {
            let word = written("", word);
            assert!(word.contains("80") && !word.contains("hush"), "{word}");
        }
    }
}
