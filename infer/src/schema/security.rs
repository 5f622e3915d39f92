//! The credentials that an API asks for.

use super::Endpoint;
use super::sources::{Sources, Spot};
use crate::Part;

/// A place in a request that a security scheme wants filled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Credential {
    pub part: Part,
    pub name: String,
    /// What stands before the secret, such as `Bearer `.
    pub prefix: String,
}

/// The sets of credentials of which an operation wants one. There is none if it can do without.
pub(super) fn wanted<'a>(sources: &Sources<'a>, operation: Spot<'a>) -> Vec<Vec<Credential>> {
    let root = sources.root();
    let schemes = root
        .get("components")
        .and_then(|all| all.get("securitySchemes"));
    let schemes = schemes.or(root.get("securityDefinitions"));
    let owner = match operation.get("security") {
        Some(_) => operation,
        None => root,
    };
    let named = |(name, _)| credential(sources.follow(schemes?.get(name)?).ok()?);
    let sets = owner
        .list("security")
        .map(|set| set.fields().filter_map(named).collect());
    let sets: Vec<Vec<_>> = sets.collect();
    if sets.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    sets
}

fn credential(scheme: Spot) -> Option<Credential> {
    let word = match scheme.text("type")? {
        "apiKey" => {
            let place = scheme.text("in")?;
            return Some(Credential {
                part: Part::ALL.into_iter().find(|part| part.name() == place)?,
                name: scheme.text("name")?.to_owned(),
                prefix: String::new(),
            });
        }
        "basic" => "Basic",
        "http" => scheme.text("scheme")?,
        "oauth2" | "openIdConnect" => "Bearer",
        _ => return None,
    };
    let (first, rest) = word.split_at_checked(1)?;
    Some(Credential {
        part: Part::Header,
        name: "Authorization".into(),
        prefix: format!("{}{rest} ", first.to_uppercase()),
    })
}

impl Endpoint {
    /// Whether it asks for a credential in the field with this name.
    pub fn is_credential(&self, part: Part, name: &str) -> bool {
        let mut wanted = self.security.iter().flatten();
        wanted.any(|one| one.part == part && one.key() == name)
    }

    /// In words, the credentials that the operation asks for: `the header "Authorization: Bearer …"`.
    pub fn credentials(&self) -> Option<String> {
        let each: Vec<_> = self
            .security
            .first()?
            .iter()
            .map(ToString::to_string)
            .collect();
        Some(each.join(" and "))
    }
}

impl Credential {
    /// Its name in a call's input.
    pub(super) fn key(&self) -> String {
        match self.part {
            Part::Header => self.name.to_ascii_lowercase(),
            _ => self.name.clone(),
        }
    }
}

impl std::fmt::Display for Credential {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Credential { part, name, prefix } = self;
        match part {
            Part::Header => write!(f, "the header \"{name}: {prefix}…\""),
            Part::Cookie => write!(f, "the header \"Cookie: {name}=…\""),
            _ => write!(f, "the query parameter {name}"),
        }
    }
}
