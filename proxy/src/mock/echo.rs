//! Putting the caller's values where the recorded reply echoed the recorded ones.

use std::sync::Arc;

use bytes::Bytes;
use tapfuzz_traffic::{Limits, Place, Response, Value};

use super::call::Call;
use super::field::{Field, word};
use super::looks::{instant, is_id_name, is_random};

/// A request that differs in more values than this has the rest left as recorded.
const MOST_SWAPS: usize = 256;

/// What a call says differently from the recorded one.
pub struct Echo<'a> {
    swaps: Vec<Swap<'a>>,
    /// Recorded JSON-RPC ids with the caller's.
    ids: Vec<(&'a Value, &'a Value)>,
    is_rpc: bool,
    paths: Option<(&'a str, &'a str)>,
}

struct Swap<'a> {
    recorded: &'a str,
    sent: &'a str,
    /// The field's name as a [`word`]. A path segment or a positional parameter has none.
    name: String,
    is_header: bool,
}

impl Swap<'_> {
    /// A value that cannot turn up in a reply by chance.
    fn is_distinctive(&self) -> bool {
        let has_mark = self
            .recorded
            .contains(|c: char| c.is_ascii_digit() || c == '@');
        let is_round = self.recorded.trim_end_matches('0').len() < 4;
        is_random(self.recorded)
            || !self.is_header && self.recorded.len() >= 8 && has_mark && !is_round
    }

    /// Whether a leaf that has the recorded value, in the field called `name`, is its echo.
    fn explains(&self, name: &str) -> bool {
        let is_wordy = self.recorded.len() >= 3
            && self.recorded.contains(char::is_alphabetic)
            && !matches!(self.recorded, "true" | "false");
        self.is_distinctive()
            || !self.is_header
                && (is_wordy || self.name == name || self.is_id() && is_id_name(name))
    }

    fn is_id(&self) -> bool {
        self.name.is_empty() || is_id_name(&self.name)
    }
}

impl<'a> Echo<'a> {
    pub fn between(recorded: &'a Call, sent: &'a Call) -> Echo<'a> {
        let mut swaps = Vec::new();
        let paths = Some((&*recorded.path, &*sent.path)).filter(|(a, b)| a != b);
        for (recorded, sent) in paths
            .iter()
            .flat_map(|(a, b)| a.split('/').zip(b.split('/')))
        {
            if recorded != sent {
                swaps.push(Swap {
                    recorded,
                    sent,
                    name: String::new(),
                    is_header: false,
                });
            }
        }
        for field in recorded.fields.iter().filter(|field| may_be_echoed(field)) {
            if let Some(twin) = sent.field(&field.place)
                && twin.text != field.text
                && swaps.len() < MOST_SWAPS
            {
                let is_header = field.place.starts_with("header.");
                swaps.push(Swap {
                    recorded: &field.text,
                    sent: &twin.text,
                    name: field.name(),
                    is_header,
                });
            }
        }
        let calls = [(recorded, sent)]
            .into_iter()
            .chain(recorded.batch.iter().zip(&sent.batch));
        let ids = calls.filter_map(|(a, b)| a.id.as_ref().zip(b.id.as_ref()));
        let is_rpc = ids.clone().next().is_some();
        Echo {
            swaps,
            ids: ids.filter(|(a, b)| a != b).collect(),
            is_rpc,
            paths,
        }
    }

    /// Recorded values with the caller's, for those by which later calls may name a resource.
    pub fn identifiers(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let swaps = self.swaps.iter().filter(|swap| {
            !swap.is_header
                && swap.is_distinctive()
                && (8..=256).contains(&swap.sent.len())
                && instant(swap.recorded).is_none()
        });
        swaps.map(|swap| (swap.recorded, swap.sent))
    }

    pub fn response(&self, recorded: &Arc<Response>, limits: &Limits) -> Arc<Response> {
        if self.swaps.is_empty() && self.ids.is_empty() {
            return recorded.clone();
        }
        let mut response = Response::clone(recorded);
        for (name, value) in &mut response.headers.0 {
            let name = word(name);
            let is_echo = |swap: &&Swap| {
                swap.recorded == value
                    && (swap.name == name || swap.name == "origin" || swap.is_distinctive())
            };
            match self.swaps.iter().find(is_echo) {
                Some(swap) if !swap.sent.contains(char::is_control) => {
                    *value = swap.sent.to_owned()
                }
                _ if name == "setcookie" => {}
                _ => *value = self.inside(value, true),
            }
        }
        response.body.bytes = self.body(&recorded.body.bytes, limits);
        Arc::new(response)
    }

    /// JSON, an event stream of JSON, or other text. What echoes nothing keeps its bytes.
    pub fn body(&self, bytes: &Bytes, limits: &Limits) -> Bytes {
        let Ok(text) = str::from_utf8(bytes) else {
            return bytes.clone();
        };
        let may_echo = |swap: &Swap| text.contains(swap.recorded) || !is_inert(swap.recorded);
        if self.ids.is_empty() && !self.swaps.iter().any(may_echo) {
            return bytes.clone();
        }
        let line = |line: &str| {
            let data = line
                .strip_prefix("data:")
                .map(str::trim)
                .filter(|data| !data.is_empty());
            let json =
                data.and_then(|data| Some(line.replacen(data, &self.json(data, limits)?, 1)));
            json.unwrap_or_else(|| self.inside(line, true))
        };
        let lines = || text.split_inclusive('\n').map(line).collect();
        self.json(text, limits).unwrap_or_else(lines).into()
    }

    fn json(&self, text: &str, limits: &Limits) -> Option<String> {
        let mut value = Value::from_json(text.as_bytes(), limits.nesting).ok()?;
        let mut changes = Vec::new();
        // A short id belongs to the outermost object that has it: `1` in `/users/1` is not the
        // id of that user's first post.
        let mut outermost = vec![usize::MAX; self.swaps.len()];
        value.walk(&mut |place, leaf| {
            if self.is_rpc_id(place) {
                let id = self.ids.iter().find(|(recorded, _)| *recorded == leaf);
                return changes.extend(id.map(|(_, sent)| (place.clone(), (*sent).clone(), None)));
            }
            let Some(text) = leaf.text() else { return };
            let name = std::cell::LazyCell::new(|| word(place.name()));
            let same_text = self
                .swaps
                .iter()
                .enumerate()
                .filter(|(_, swap)| swap.recorded == text);
            let explaining = same_text.filter(|(_, swap)| swap.explains(&name));
            if let Some((index, swap)) = explaining.min_by_key(|(_, swap)| swap.name != *name) {
                let is_short_id = swap.is_id() && !swap.is_distinctive();
                outermost[index] = outermost[index].min(place.0.len());
                changes.push((
                    place.clone(),
                    leaf.with_text(swap.sent),
                    is_short_id.then_some(index),
                ));
            } else if let Value::String(text) = leaf {
                let echoed = self.inside(text, false);
                changes.extend(
                    (echoed != *text).then(|| (place.clone(), Value::String(echoed), None)),
                );
            }
        });
        changes
            .retain(|(place, _, swap)| swap.is_none_or(|index| place.0.len() == outermost[index]));
        if changes.is_empty() {
            return Some(text.to_owned());
        }
        for (place, new, _) in changes {
            *value.get_mut(&place)? = new;
        }
        Some(value.to_json())
    }

    fn is_rpc_id(&self, place: &Place) -> bool {
        self.is_rpc && place.keys().eq(["id"])
    }

    /// Replaces the path and distinctive values within a longer text. Where the text may be
    /// markup or a header, only by values that mean nothing there.
    fn inside(&self, text: &str, needs_inert: bool) -> String {
        let distinctive = self.swaps.iter().filter(|swap| swap.is_distinctive());
        let pairs = self
            .paths
            .into_iter()
            .chain(distinctive.map(|swap| (swap.recorded, swap.sent)));
        let mut text = text.to_owned();
        for (recorded, sent) in pairs.filter(|(_, sent)| !needs_inert || is_inert(sent)) {
            let is_inside_word = |start: usize| {
                let before =
                    text[..start].ends_with(char::is_alphanumeric) && !recorded.starts_with('/');
                before || text[start + recorded.len()..].starts_with(char::is_alphanumeric)
            };
            let found = text.rmatch_indices(recorded).map(|(start, _)| start);
            for start in found
                .filter(|&start| !is_inside_word(start))
                .collect::<Vec<_>>()
            {
                text.replace_range(start..start + recorded.len(), sent);
            }
        }
        text
    }
}

/// Credentials stay as recorded, as do the headers that say what the client wants or already has.
fn may_be_echoed(field: &Field) -> bool {
    let others = ["header.accept", "header.if-", "header.last-event-id"];
    !field.role.is_secret()
        && !field.text.is_empty()
        && !others.iter().any(|start| field.place.starts_with(start))
}

/// Text that needs no escaping in JSON, markup or a header.
fn is_inert(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.:@/+%".contains(&byte))
}
