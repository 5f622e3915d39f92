//! The credentials that go onto a call as it is sent. Tests and findings never hold them.

use std::borrow::Cow;

use anyhow::{Context, Result};
use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::{Value, is_credential_name};

#[derive(Clone, Default)]
pub(in crate::execution) struct Pass {
    /// Each replaces the recorded field of its name.
    fields: Vec<(Part, String, String)>,
    /// The call is another user's, so the recorded credentials come off.
    pub is_exclusive: bool,
}

/// `Name: value` as a name in lower case and a value.
pub fn header(line: &str) -> Result<(String, String)> {
    let (name, value) = line
        .split_once(':')
        .context("a header has to read `Name: value`")?;
    let name = http::HeaderName::try_from(name.trim())
        .context("a header has to read `Name: value`, with one word for the name")?;
    Ok((name.to_string(), value.trim().to_owned()))
}

impl Pass {
    pub fn add(&mut self, part: Part, name: &str, value: &str) {
        self.fields
            .retain(|(kind, known, _)| (*kind, &**known) != (part, name));
        self.fields.push((part, name.into(), value.into()));
    }

    pub fn add_header(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if name != "cookie" {
            return self.add(Part::Header, &name, value);
        }
        for (name, value) in value.split(';').filter_map(|pair| pair.split_once('=')) {
            self.add(Part::Cookie, name.trim(), value.trim());
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(_, _, value)| &**value)
    }

    /// The pass of the user with this number, with a variable in place of each value.
    pub fn masked(&self, user: usize) -> Pass {
        let mut masked = self.clone();
        for (_, name, value) in &mut masked.fields {
            let word = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            *value = format!("${{TAPFUZZ_USER{user}_{}}}", word.to_ascii_uppercase());
        }
        masked
    }

    pub fn sign<'a>(&self, call: &'a Call) -> Cow<'a, Call> {
        if self.fields.is_empty() && !self.is_exclusive {
            return Cow::Borrowed(call);
        }
        let mut signed = call.clone();
        let is_foreign = |part, name: &str| part == Part::Cookie || is_credential_name(name);
        let mut parts = Vec::new();
        for part in [Part::Query, Part::Header, Part::Cookie] {
            let ours = self
                .fields
                .iter()
                .filter(|(kind, ..)| *kind == part && !call.is_by_stranger());
            let mut fields = call.part(part).map_or(&[][..], Value::fields).to_vec();
            fields.retain(|(name, _)| {
                ours.clone().all(|(_, own, _)| own != name)
                    && !(self.is_exclusive && !call.is_by_stranger() && is_foreign(part, name))
            });
            fields.extend(ours.map(|(_, name, text)| (name.clone(), Value::String(text.clone()))));
            parts.push((part.name().to_owned(), Value::Object(fields)));
        }
        if let Value::Object(fields) = &mut signed.input {
            fields.retain(|(name, _)| parts.iter().all(|(part, _)| part != name));
            fields.extend(parts);
        }
        Cow::Owned(signed)
    }
}
