//! A reply as a vector: one entry for each field, weighted by one over its depth, with the first
//! item standing for a whole array.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use tapfuzz_traffic::Value;

use crate::Step;

/// A larger reply is not worth parsing after each call.
const PARSED_REPLY: usize = 16 * 1024;
const NESTING: usize = 32;
const FIELDS: usize = 128;
const WORDS: usize = 24;
/// A field of a success that has shown more values than this holds data, and only its type counts.
const VALUES: usize = 6;
const WATCHED_FIELDS: usize = 1024;

#[derive(Hash)]
pub(super) struct Features {
    status: u16,
    pub is_success: bool,
    /// In the order of their paths.
    fields: Vec<Field>,
}

#[derive(Hash)]
struct Field {
    path: u64,
    depth: u8,
    words: Vec<u64>,
}

/// The values that each field has shown, up to one more than [`VALUES`].
#[derive(Default)]
pub(super) struct Variety(HashMap<u64, Vec<u64>>);

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty())
}

/// The words of `text` that tell of the app's code: those with no digit, which `sent` did not hold.
pub(crate) fn words_of<'a>(text: &'a str, sent: &'a Value) -> impl Iterator<Item = &'a str> {
    fn has(value: &Value, word: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| has(item, word)),
            Value::Object(fields) => fields.iter().any(|(_, field)| has(field, word)),
            leaf => split(leaf.text().unwrap_or_default())
                .take(WORDS)
                .any(|own| own == word),
        }
    }
    let words = split(text).take(2 * WORDS);
    words.filter(move |word| !word.contains(char::is_numeric) && !has(sent, word))
}

impl Features {
    pub fn of(step: &Step, reads_body: bool, variety: &mut Variety) -> Option<Features> {
        let reply = step.reply()?;
        let mut features = Features {
            status: reply.status,
            is_success: step.succeeded(),
            fields: Vec::new(),
        };
        let bytes = &reply.body.bytes;
        if reads_body && bytes.len() <= PARSED_REPLY {
            let text = || Value::String(String::from_utf8_lossy(bytes).into());
            let body = Value::from_json(bytes, NESTING).unwrap_or_else(|_| text());
            features.add(&body, "", 0, 0, &step.sent.input);
            features.fields.sort_by_key(|field| field.path);
        }
        if features.is_success {
            features
                .fields
                .iter_mut()
                .for_each(|field| variety.blur(field));
        }
        Some(features)
    }

    fn add(&mut self, value: &Value, name: &str, path: u64, depth: u8, sent: &Value) {
        if self.fields.len() == FIELDS {
            return;
        }
        let mut words = vec![hash(std::mem::discriminant(value))];
        match value {
            Value::String(text) => words.extend(words_of(text, sent).take(WORDS).map(hash)),
            Value::Number(text) if name.to_ascii_lowercase().ends_with("code") => {
                words.push(hash(text))
            }
            Value::Number(text) => words.push(hash((text == "0", text.starts_with('-')))),
            Value::Array(items) => words.push(hash(items.len().min(2))),
            _ => words.push(hash(value.text())),
        }
        self.fields.push(Field { path, depth, words });
        if let Value::Array(items) = value
            && let Some(first) = items.first()
        {
            self.add(first, name, hash(path), depth, sent);
        }
        for (key, field) in value.fields() {
            // Keys with digits are mostly ids.
            let step = key.split(char::is_numeric).next();
            self.add(field, key, hash((path, step)), depth + 1, sent);
        }
    }

    /// The Manhattan distance, in which two texts differ by the share of their words to edit.
    pub fn distance(&self, other: &Features) -> f32 {
        if (self.status, self.is_success) != (other.status, other.is_success) {
            return f32::INFINITY;
        }
        let weight = |field: &Field| 1.0 / f32::from(field.depth.max(1));
        let (mut left, mut right, mut sum) = (&*self.fields, &*other.fields, 0.0);
        while let ([a, rest_left @ ..], [b, rest_right @ ..]) = (left, right) {
            match a.path.cmp(&b.path) {
                Ordering::Less => (left, sum) = (rest_left, sum + weight(a)),
                Ordering::Greater => (right, sum) = (rest_right, sum + weight(b)),
                Ordering::Equal => {
                    if a.words != b.words {
                        let edits = strsim::generic_levenshtein(&a.words, &b.words);
                        sum += weight(a) * edits as f32 / a.words.len().max(b.words.len()) as f32;
                    }
                    (left, right) = (rest_left, rest_right);
                }
            }
        }
        sum + left.iter().chain(right).map(weight).sum::<f32>()
    }
}

impl Variety {
    /// Leaves only the type of a field that holds data.
    fn blur(&mut self, field: &mut Field) {
        if self.0.len() < WATCHED_FIELDS || self.0.contains_key(&field.path) {
            let (values, value) = (self.0.entry(field.path).or_default(), hash(&field.words));
            if values.len() <= VALUES && !values.contains(&value) {
                values.push(value);
            }
            if values.len() <= VALUES {
                return;
            }
        }
        field.words.truncate(1);
    }
}
