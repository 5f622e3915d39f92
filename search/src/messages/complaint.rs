//! The separate complaints in the body of a refusal.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use tapfuzz_infer::words;
use tapfuzz_traffic::Value;

use crate::lab::Trial;
use crate::novelty::words_of;

const PARSED_REPLY: usize = 16 * 1024;
const NESTING: usize = 16;
const COMPLAINTS: usize = 32;
const LONGEST: usize = 1000;
/// Fields whose text is a complaint even if it is one word.
const MESSAGES: &[&str] = &["message", "msg", "detail", "description", "reason"];
/// Fields beside a message that tell what it is about.
const POINTERS: &str = "field loc location path param parameter name property propertypath \
                        instancepath pointer attribute key missingproperty";
/// Fields beside a message that list what is accepted.
const LISTS: &str = "allowed allowedvalues enum enumvalues options choices values valid validvalues \
                     accepted permitted supported expected";

pub(super) struct Complaint {
    pub text: String,
    /// The keys that lead to it and the names that stand beside it, the most telling last.
    pub context: Vec<String>,
    /// The values that a list beside it holds.
    pub listed: Vec<Value>,
    /// Equal for two complaints that differ only in the values that they quote.
    pub identity: u64,
}

impl Complaint {
    /// There are none unless the last call of the trial was refused.
    pub fn all_of(trial: &Trial) -> Vec<Complaint> {
        let Some((reply, sent)) = trial
            .refusal()
            .filter(|(reply, _)| reply.len() <= PARSED_REPLY)
        else {
            return Vec::new();
        };
        let text = || Value::String(String::from_utf8_lossy(reply).into());
        let body = Value::from_json(reply, NESTING).unwrap_or_else(|_| text());
        let mut found = Vec::new();
        collect(&body, &Value::Null, &mut Vec::new(), &mut found);
        for complaint in &mut found {
            let said: Vec<_> = words_of(&complaint.text, sent).collect();
            let about: Vec<_> = complaint
                .context
                .iter()
                .flat_map(|name| words_of(name, sent))
                .collect();
            complaint.identity = FixedState::default().hash_one((said, about));
        }
        found
    }

    /// Whether it names a field, in any spelling: `birth_date` is `birthDate` and "birth date".
    pub fn names(&self, field: &str) -> bool {
        let name = words(field);
        let has = |text: &String| words(text).windows(name.len()).any(|run| run == name);
        !name.is_empty() && self.context.iter().chain([&self.text]).any(has)
    }

    pub fn quotes(&self, value: &str) -> bool {
        value.len() > 1 && self.text.contains(value)
    }
}

fn is_among(key: &str, list: &str) -> bool {
    let key = words(key).concat();
    list.split_whitespace().any(|known| known == key)
}

/// `owner` is the nearest object above `value`.
fn collect<'a>(
    value: &'a Value,
    owner: &Value,
    keys: &mut Vec<&'a str>,
    found: &mut Vec<Complaint>,
) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| collect(item, owner, keys, found)),
        Value::Object(fields) => {
            for (key, field) in fields {
                keys.push(key);
                collect(field, value, keys, found);
                keys.pop();
            }
        }
        Value::String(text)
            if text.contains(' ') || keys.last().is_some_and(|key| MESSAGES.contains(key)) =>
        {
            let sentences = text.lines().flat_map(|line| line.split("; "));
            for sentence in sentences.take(COMPLAINTS - found.len()) {
                let mut complaint = Complaint {
                    text: sentence[..sentence.floor_char_boundary(LONGEST)].to_owned(),
                    context: keys
                        .iter()
                        .filter(|key| !is_frame(key))
                        .map(|&key| key.into())
                        .collect(),
                    listed: Vec::new(),
                    identity: 0,
                };
                complaint.read_beside(owner);
                found.push(complaint);
            }
        }
        _ => {}
    }
}

/// Whether a key belongs to the error's own layout, and not to the request's.
fn is_frame(key: &str) -> bool {
    const FRAME: &str = "error errors details messages title data violations issues cause \
                         defaultmessage fielderrors validationerrors errormessage";
    MESSAGES.contains(&key) || is_among(key, FRAME)
}

impl Complaint {
    fn read_beside(&mut self, owner: &Value) {
        let nested = owner.fields().iter().flat_map(|(_, field)| field.fields());
        for (key, field) in owner.fields().iter().chain(nested) {
            let items = match field {
                Value::Array(items) => items.as_slice(),
                one => std::slice::from_ref(one),
            };
            if is_among(key, POINTERS) {
                let texts = items
                    .iter()
                    .filter_map(Value::text)
                    .filter(|text| !text.contains(' '));
                let names = texts.flat_map(|text| text.split(['.', '/', '[', ']']));
                self.context
                    .extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
            } else if is_among(key, LISTS) && matches!(field, Value::Array(_)) {
                self.listed
                    .extend(items.iter().filter(|item| item.is_leaf()).cloned());
            }
        }
    }
}
