//! The entries that share an origin, a method, a path and an operation name.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::call::Call;
use super::entry::Entry;
use super::field::Field;

#[derive(Default)]
pub struct Operation {
    pub origin: usize,
    pub entries: Vec<usize>,
    /// Patterns of the fields that the recording shows need not be equal.
    loose: HashSet<String>,
    /// Entries in recorded order, by the values of their exact fields.
    by_key: HashMap<String, Vec<usize>>,
    /// Those whose request body is unknown, by their other exact fields.
    by_key_without_body: HashMap<String, Vec<usize>>,
}

impl Operation {
    /// By route, one operation for each origin that has it. None is indexed yet.
    pub fn group(entries: &[Entry]) -> HashMap<String, Vec<Operation>> {
        let mut routes = HashMap::<_, Vec<Operation>>::new();
        for (index, entry) in entries.iter().enumerate() {
            let operations = routes.entry(entry.call.route()).or_default();
            match operations
                .iter_mut()
                .find(|known| known.origin == entry.origin)
            {
                Some(operation) => operation.entries.push(index),
                None => operations.push(Operation {
                    origin: entry.origin,
                    entries: vec![index],
                    ..Operation::default()
                }),
            }
        }
        routes
    }

    /// `redacted` names the fields that redaction swaps besides credentials.
    pub fn index(&mut self, entries: &[Entry], volatile: HashSet<String>, redacted: &[String]) {
        self.loose = volatile;
        for &index in &self.entries {
            let unknown = entries[index].unknown_fields(redacted);
            self.loose
                .extend(unknown.map(|field| field.pattern().into_owned()));
        }
        for &index in &self.entries {
            let entry = &entries[index];
            let key = self.key(&entry.call, !entry.lacks_body);
            let table = match entry.lacks_body {
                true => &mut self.by_key_without_body,
                false => &mut self.by_key,
            };
            table.entry(key).or_default().push(index);
        }
    }

    pub fn is_exact(&self, field: &Field) -> bool {
        field.role.is_exact() && (self.loose.is_empty() || !self.loose.contains(&*field.pattern()))
    }

    /// The entries whose exact fields are those of `call`, in recorded order.
    pub fn matches(&self, call: &Call) -> Option<&Vec<usize>> {
        let without_body = || self.by_key_without_body.get(&self.key(call, false));
        self.by_key.get(&self.key(call, true)).or_else(without_body)
    }

    /// Equal for two calls just if their exact fields are.
    pub fn key(&self, call: &Call, with_body: bool) -> String {
        let mut key = String::with_capacity(128);
        let counts = |field: &&Field| {
            self.is_exact(field) && (with_body || !field.place.starts_with("body"))
        };
        for field in call.fields.iter().filter(counts) {
            let (is_string, text) = field.meaning();
            key.push(if is_string { 's' } else { 'j' });
            for part in [&*field.place, &text] {
                let _ = write!(key, "{}:", part.len());
                key.push_str(part);
            }
        }
        key
    }
}
