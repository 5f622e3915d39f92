//! Keeping a recording's credentials out of findings, and putting them back for a replay.
//!
//! A finding holds `${TAPFUZZ_SECRET_PASSWORD}` where the password was. The values are kept in the
//! corpus, which is private, and an environment variable of that name overrides them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;
use tapfuzz_infer::redact::looks_random;
use tapfuzz_infer::{Api, Call, Example, Part};
use tapfuzz_traffic::{
    FINDABLE, Link, Place, Value, create_private, is_credential_name, is_credential_parameter,
    split_off_secret,
};

use crate::VERSION;
use crate::saved::parse_versioned;

pub(crate) const FILE: &str = "credentials.json";
pub(crate) const PREFIX: &str = "TAPFUZZ_SECRET_";
/// What stands for a credential that only a login can give.
pub(crate) const HIDDEN: &str = "[hidden]";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    version: u32,
    /// By the name of the variable.
    values: BTreeMap<String, String>,
    /// The ids of the login's calls.
    #[serde(skip)]
    login: Vec<u32>,
}

/// A field's name as part of a variable's.
pub(crate) fn variable_word(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub(crate) fn holds_credential(place: &Place) -> bool {
    is_credential_name(place.name()) || Part::of(place) == Some(Part::Cookie)
}

/// A reply may hold credentials that no call has carried. It may be cut short, so it is not parsed.
fn hide_by_name(text: &str) -> String {
    static FIELDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([\w-]+)(?:"\s*:\s*"((?:[^"\\]|\\.)+)|=([^\s&;,"]+))"#)
            .expect("the pattern is valid")
    });
    static URLS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"https?://[^\s"'<>\[\]\\]+"#).expect("the pattern is valid"));
    // A client's exception quotes the URL of the third party, which may hold the app's key.
    let text = &URLS.replace_all(text, |found: &Captures| {
        let shown = found[0]
            .parse()
            .ok()
            .map(|url| tapfuzz_traffic::shown_url(&url));
        shown
            .filter(|shown| shown.contains("***"))
            .unwrap_or_else(|| found[0].to_owned())
    });
    let hide = |found: &Captures| {
        let (whole, [name, value]) = found.extract();
        match is_credential_name(name) {
            true => format!("{}{HIDDEN}", &whole[..whole.len() - value.len()]),
            false => whole.to_owned(),
        }
    };
    FIELDS.replace_all(text, hide).into()
}

/// Hides the start of `secret` wherever the text breaks off inside it, at its end or at an ellipsis.
fn hide_cut(text: &str, secret: &str) -> String {
    static BREAKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)(.*?)(…|\.{3}|\x{fffd}?$)").expect("the pattern is valid")
    });
    let hide = |found: &Captures| {
        let (whole, [piece, mark]) = found.extract();
        match split_off_secret(piece, secret) {
            Some((before, _)) => format!("{before}{HIDDEN}{mark}"),
            None => whole.to_owned(),
        }
    };
    BREAKS.replace_all(text, hide).into()
}

/// `text` with a reference in place of each of these values. No reference is looked into.
fn refer(text: &str, named: &[(&String, &String)]) -> String {
    let [(name, value), others @ ..] = named else {
        return text.to_owned();
    };
    let between = text.split(*value).map(|piece| refer(piece, others));
    between.collect::<Vec<_>>().join(&format!("${{{name}}}"))
}

impl Credentials {
    /// The credentials that the recorded calls carry.
    pub fn of(api: &Api) -> Credentials {
        let mut found = Credentials {
            version: VERSION,
            values: BTreeMap::new(),
            login: api.login.iter().map(|call| call.id).collect(),
        };
        // What was made up for a schema is nobody's secret.
        let is_recorded =
            |e: &&Example| e.status.is_some() || api.operations[e.operation].declared.is_none();
        for Example { call, .. } in api.examples.iter().filter(is_recorded) {
            call.input.walk(&mut |place, value| {
                let is_in_query = Part::of(place) == Some(Part::Query);
                if let Value::String(text) = value
                    && (holds_credential(place)
                        || (is_in_query && is_credential_parameter(place.name(), text))
                        || api.is_unnamed_credential(call, place, value))
                    && !text.is_empty()
                    && !found.values.values().any(|known| known == text)
                {
                    found.add(place.name(), text);
                }
            });
        }
        found
    }

    fn add(&mut self, name: &str, text: &str) {
        let word = variable_word(name);
        let numbered = (2..).map(|n| format!("{PREFIX}{word}_{n}"));
        let mut names = std::iter::once(format!("{PREFIX}{word}")).chain(numbered);
        if let Some(name) = names.find(|name| !self.values.contains_key(name)) {
            self.values.insert(name, text.to_owned());
        }
    }

    /// The variable that stands for `text`, which is added if it is new.
    pub(crate) fn name_for(&mut self, name: &str, text: &str) -> String {
        if !self.values.values().any(|known| known == text) {
            self.add(name, text);
        }
        let found = self.values.iter().find(|(_, known)| *known == text);
        found.map(|(name, _)| name.clone()).unwrap_or_default()
    }

    /// Ours and `further` ones, also without their schemes, as far as they are long enough to be
    /// told from other text.
    pub(crate) fn findable(&self, further: &[String]) -> Vec<String> {
        let whole = self.values.values().chain(further);
        let all = whole.flat_map(|secret| [secret, secret.rsplit(' ').next().unwrap_or_default()]);
        let long = all.filter(|secret| secret.len() >= FINDABLE);
        long.map(str::to_owned).collect()
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        Ok(serde_json::to_writer_pretty(create_private(path)?, self)?)
    }

    pub(crate) fn load(path: &Path) -> Result<Credentials> {
        parse_versioned(path)
    }

    /// A call of a test, with a reference in place of each credential.
    pub(crate) fn hide(&self, call: &Call) -> Call {
        let logs_in = self.login.contains(&call.id);
        let mut call = call.clone();
        let mut private = Vec::new();
        call.input.walk(&mut |place, _| {
            private.extend(holds_credential(place).then(|| place.name().to_owned()))
        });
        call.input.for_each_leaf_mut(&mut |name, leaf| {
            let is_private = private.iter().any(|known| known == name);
            match leaf {
                // The recorded token is stale, and the link brings a new one.
                Value::Link(link)
                    if is_private || holds_credential(&link.place) || self.is_session(link) =>
                {
                    link.recorded = Value::String(HIDDEN.into())
                }
                Value::String(text) => *text = self.hide_in(text, is_private || logs_in),
                _ => {}
            }
        });
        call
    }

    /// Whether a link brings a credential from the login, by its name or else by its looks.
    fn is_session(&self, link: &Link) -> bool {
        let is_opaque = (link.recorded.text()).is_some_and(|text| looks_random(text.as_bytes()));
        let is_id = link.place.name().to_lowercase().ends_with("id");
        self.login.contains(&link.call) && (holds_credential(&link.place) || (is_opaque && !is_id))
    }

    fn hide_in(&self, text: &str, is_private: bool) -> String {
        // A reference that the text holds of itself must not be expanded later.
        let escaped = text.replace(&format!("${{{PREFIX}"), &format!("${{{PREFIX}}}"));
        let mut longest_first: Vec<_> = self.values.iter().collect();
        longest_first.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        longest_first.retain(|(_, value)| match value.len() {
            FINDABLE.. => text.contains(*value),
            _ => is_private && text == *value,
        });
        match escaped == text {
            true => refer(text, &longest_first),
            false => escaped,
        }
    }

    /// Undoes [`Credentials::hide`].
    pub(crate) fn restore(&self, call: &mut Call) -> Result<()> {
        let mut result = Ok(());
        call.input.for_each_leaf_mut(&mut |_, leaf| {
            if let Value::String(text) = leaf {
                match self.restore_in(text) {
                    Ok(restored) => *text = restored,
                    Err(error) => result = Err(error),
                }
            }
        });
        result
    }

    fn restore_in(&self, text: &str) -> Result<String> {
        let opening = format!("${{{PREFIX}");
        let mut pieces = text.split(&opening);
        let mut restored = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (word, rest) = piece
                .split_once('}')
                .context("a reference to a credential is never closed")?;
            let name = format!("{PREFIX}{word}");
            let value = match word {
                "" => Some(opening.clone()),
                _ => std::env::var(&name)
                    .ok()
                    .or_else(|| self.values.get(&name).cloned()),
            };
            restored += &value.with_context(|| {
                format!("it needs a credential: set {name}, or keep it beside its run's corpus")
            })?;
            restored += rest;
        }
        Ok(restored)
    }

    /// The failing call and the texts about it, fit to be shown. `call` is its unresolved form.
    pub(crate) fn conceal<'t>(
        &self,
        sent: &mut Call,
        call: &Call,
        further: &[String],
        texts: impl Iterator<Item = &'t mut String>,
    ) {
        let mut secrets: Vec<String> = self.values.values().chain(further).cloned().collect();
        call.input.walk(&mut |place, value| {
            if let Value::Link(link) = value
                && (holds_credential(place) || self.is_session(link))
                && let Some(live) = sent.input.get_mut(place)
            {
                secrets.extend(live.text().map(str::to_owned));
                *live = Value::String(format!("{}{HIDDEN}", link.prefix));
            }
        });
        *sent = self.hide(sent);
        // An app may echo a token without its scheme, or as it stood in a URL.
        let tokens = secrets
            .iter()
            .filter_map(|secret| Some(secret.rsplit_once([' ', ':'])?.1.to_owned()));
        let encoded = secrets.iter().flat_map(|secret| {
            [
                utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            ]
        });
        let quoted = secrets.iter().map(|secret| {
            Value::String(secret.clone())
                .to_json()
                .trim_matches('"')
                .to_owned()
        });
        let mut spellings: Vec<_> = secrets
            .iter()
            .cloned()
            .chain(tokens)
            .chain(encoded)
            .chain(quoted)
            .collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        for text in texts {
            *text = hide_by_name(text);
            for spelling in spellings
                .iter()
                .filter(|spelling| spelling.len() >= FINDABLE)
            {
                *text = hide_cut(&text.replace(spelling, HIDDEN), spelling);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tapfuzz_traffic::Step;

    use super::*;

    #[test]
    fn a_token_from_the_login_is_hidden_whatever_its_name_and_an_id_is_not() {
        let credentials = Credentials {
            login: vec![0],
            ..Credentials::default()
        };
        let is_shown = |name: &str| {
            let link = Link {
                place: Place(["body", name].map(|key| Step::Key(key.into())).into()),
                recorded: Value::String("CANARY0123456789".into()),
                ..Link::default()
            };
            let input = Value::Object(vec![("params".into(), Value::Link(Box::new(link)))]);
            format!(
                "{:?}",
                credentials.hide(&Call {
                    id: 1,
                    input,
                    ..Call::default()
                })
            )
            .contains("CANARY")
        };
        assert!(!is_shown("result") && is_shown("userId"));
    }

    #[test]
    fn a_credential_is_hidden_where_a_text_breaks_off_in_it() {
        let text = "a k3y-0123… b k3y-01... c k3y-012 d k3y… e k3y-012345";
        assert_eq!(
            hide_cut(text, "k3y-0123456789"),
            "a [hidden]… b [hidden]... c k3y-012 d k3y… e [hidden]"
        );
    }
}
