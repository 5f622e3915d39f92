//! The auth file of Web Fuzzing Commons: several users, and how each gets credentials.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct User {
    pub name: String,
    #[serde(default)]
    require_mock_handling: bool,
    #[serde(default)]
    pub(super) fixed_headers: Vec<Header>,
    pub(super) login_endpoint_auth: Option<Endpoint>,
    pub(super) create_users: Option<Endpoint>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Header {
    pub name: String,
    pub value: String,
}

/// A request that logs in, or that creates the user first.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Endpoint {
    pub verb: String,
    pub endpoint: Option<String>,
    #[serde(rename = "externalEndpointURL")]
    pub external: Option<String>,
    pub content_type: Option<String>,
    pub payload_raw: Option<String>,
    pub payload_user_pwd: Option<Account>,
    #[serde(default)]
    pub headers: Vec<Header>,
    pub token: Option<Token>,
    #[serde(default)]
    pub expect_cookies: bool,
    #[serde(default)]
    pub generators: Vec<Generator>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Account {
    pub username: String,
    pub password: String,
    pub username_field: String,
    pub password_field: String,
}

/// The aliases and `headerPrefix` are the names in files from before version 0.2 of the format.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Token {
    #[serde(default)]
    pub extract_from: Source,
    #[serde(alias = "extractFromField")]
    pub extract_selector: String,
    #[serde(default)]
    pub send_in: Destination,
    #[serde(alias = "httpHeaderName")]
    pub send_name: String,
    pub send_template: Option<String>,
    #[serde(default)]
    pub header_prefix: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Source {
    #[default]
    Body,
    Header,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Destination {
    #[default]
    Header,
    Query,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Generator {
    pub place_holder: String,
    pub min_length: Option<u16>,
    pub max_length: Option<u16>,
    #[serde(default)]
    pub prefix: String,
    #[serde(default)]
    pub postfix: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    auth: Vec<Json>,
    #[serde(default)]
    auth_template: Json,
}

/// The users of a YAML or JSON file, in its order.
pub fn read_users(path: &Path) -> Result<Vec<User>> {
    let read = || users(serde_saphyr::from_reader(std::fs::File::open(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn users(document: Document) -> Result<Vec<User>> {
    ensure!(!document.auth.is_empty(), "auth lists no user");
    let mut names = HashSet::new();
    let read = |(index, mut entry)| {
        inherit(&mut entry, &document.auth_template);
        let user = || {
            let user: User = serde_path_to_error::deserialize(entry)?;
            ensure!(names.insert(user.name.clone()), "the name is used twice");
            user.check().map(|()| user)
        };
        user().with_context(|| format!("auth[{index}]"))
    };
    document.auth.into_iter().enumerate().map(read).collect()
}

fn inherit(entry: &mut Json, template: &Json) {
    if let (Json::Object(own), Json::Object(given)) = (entry, template) {
        for (name, value) in given {
            inherit(own.entry(name).or_insert_with(|| value.clone()), value);
        }
    }
}

impl User {
    fn check(&self) -> Result<()> {
        ensure!(
            !self.require_mock_handling,
            "requireMockHandling is not supported"
        );
        for endpoint in self.endpoints() {
            ensure!(
                endpoint.endpoint.is_some() != endpoint.external.is_some(),
                "give one of endpoint and externalEndpointURL"
            );
            http::Method::try_from(&*endpoint.verb).context("verb")?;
        }
        match &self.login_endpoint_auth {
            Some(login) if login.token.is_none() && !login.expect_cookies => {
                bail!("loginEndpointAuth needs token or expectCookies")
            }
            None if self.fixed_headers.is_empty() => {
                bail!("give fixedHeaders or loginEndpointAuth")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.create_users.iter().chain(&self.login_endpoint_auth)
    }
}
