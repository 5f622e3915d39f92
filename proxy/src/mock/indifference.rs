//! Evidence that the value of a field makes no difference to the reply.

use std::collections::{HashMap, HashSet};

use tapfuzz_traffic::{Content, Limits, Value};

use super::entry::Entry;
use super::field::{Field, word};
use super::looks::{instant, is_fresh, is_id_name, is_random};

/// By entry: its request without the values that look fresh, and the gist of its reply.
pub struct Indifference(HashMap<usize, (String, Option<String>)>);

impl Indifference {
    pub fn new(entries: &[Entry], members: &[usize], reads: bool, limits: &Limits) -> Indifference {
        let summary = |&index: &usize| {
            let entry = &entries[index];
            let stable = entry
                .call
                .fields
                .iter()
                .filter(|f| f.role.is_exact() && !is_fresh(&f.text));
            let rest = stable.map(|field| format!("{}={:?}", field.place, field.text));
            (index, (rest.collect(), gist(entry, reads, limits)))
        };
        Indifference(members.iter().map(summary).collect())
    }

    /// Whether `enough` different values of a field got the same reply, and no two values that can
    /// be compared got different ones.
    pub fn shows(&self, seen: &[(&Field, usize)], enough: usize) -> bool {
        let mut groups = HashMap::<&str, (HashSet<&str>, HashSet<Option<&str>>)>::new();
        for (field, index) in seen {
            let (rest, gist) = &self.0[index];
            let (values, gists) = groups.entry(rest).or_default();
            values.insert(&field.text);
            gists.insert(gist.as_deref());
        }
        let values: HashSet<_> = groups.values().flat_map(|(values, _)| values).collect();
        let gists: HashSet<_> = groups.values().flat_map(|(_, gists)| gists).collect();
        let agree = groups
            .values()
            .all(|(_, gists)| gists.len() == 1 && !gists.contains(&None));
        let in_one_group = groups.values().any(|(values, _)| values.len() >= enough);
        agree && (in_one_group || gists.len() == 1 && values.len() >= enough)
    }
}

/// A reply without what it echoes and what the server made up. Nothing for one that proves
/// nothing: a failure, or a read that found nothing.
fn gist(entry: &Entry, reads: bool, limits: &Limits) -> Option<String> {
    let response = &entry.response;
    let sent: HashSet<&str> = entry.call.fields.iter().map(|field| &*field.text).collect();
    let (_, mut value) = Content::parse(&response.headers, &response.body, limits);
    let mut says_something = false;
    value.for_each_leaf_mut(&mut |name, leaf| {
        let text = leaf.text().unwrap_or_default();
        let is_made_up = !reads && (is_id_name(&word(name)) || is_random(text));
        let is_envelope = entry.call.id.is_some() && matches!(name, "id" | "jsonrpc");
        let is_echo = sent.contains(text) && (!reads || is_fresh(text));
        if is_echo || is_made_up || is_envelope || instant(text).is_some() {
            *leaf = Value::Null;
        } else {
            says_something |= !matches!(text, "" | "0" | "false");
        }
    });
    let proves = (200..300).contains(&response.status) && (says_something || !reads);
    proves.then(|| format!("{} {}", response.status, value.to_json()))
}
