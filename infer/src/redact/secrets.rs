//! The secrets learned so far, each with its stand-in, and the search for them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::chosen::{Chosen, words};
use super::escapes::{MOST_LAYERS, Syntax, Unescaped, plain, with_spaces};
use super::scan::{Kind, Spot, looks_random};
use super::stand_in::stand_in;

/// Values that mean "no secret here".
const BLANKS: &[&str] = &["", "true", "false", "null", "undefined", "none", "deleted"];
/// Secrets that are also everyday words of an API. Replacing each use would wreck the recording,
/// and give the secret away.
const COMMON: &[&str] = &[
    "password", "secret", "token", "bearer", "admin", "test", "user", "root", "guest", "demo",
    "string", "required", "include", "default", "enabled", "disabled", "accepted", "public",
];
/// The length of the shortest value that is searched for.
const PREFIX: usize = 4;
const MOST_ATTEMPTS: usize = 200;
const MOST_SKIPS: u32 = 4;

/// Where a value counts as the secret. The shorter it is, the likelier it is something else.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    /// Only under a name that makes it a secret.
    Named,
    /// Also as the whole of any value or path segment.
    Value,
    /// Also as a word in a text.
    Word,
    Anywhere,
}

struct Secret {
    stand_in: String,
    reach: Reach,
}

#[derive(Default)]
pub struct Secrets {
    /// By the secret's text without escapes, and with spaces for `+`.
    known: HashMap<Vec<u8>, Secret>,
    /// The lengths of the secrets to search for, by how they start.
    lengths: HashMap<[u8; PREFIX], BTreeSet<usize>>,
    /// The secrets to search for, in the order in which they became so.
    sought: Vec<Vec<u8>>,
    stand_ins: HashSet<String>,
    /// How many stand-ins each name has drawn.
    drawn: HashMap<String, u32>,
    count: usize,
    /// The values that come now are from a recording that has been redacted before.
    pub are_stand_ins: bool,
}

impl Secrets {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn sought(&self) -> &[Vec<u8>] {
        &self.sought
    }

    /// The stand-in for a value, as it is spelled in a spot.
    pub fn stand_in(&self, spelled: &[u8]) -> Option<&str> {
        Some(&self.known.get(&with_spaces(&plain(spelled)))?.stand_in)
    }

    pub fn add(&mut self, spelled: &[u8], spot: &Spot, chosen: &Chosen) {
        let value = plain(spelled);
        let text = String::from_utf8_lossy(&value);
        let is_among = |list: &[&str]| list.iter().any(|word| text.eq_ignore_ascii_case(word));
        let has = |class: fn(&u8) -> bool| value.iter().any(class);
        let is_mixed = has(u8::is_ascii_alphabetic) && has(u8::is_ascii_digit);
        let reach = match (value.len(), spot.kind) {
            _ if is_among(BLANKS) || !text.contains(char::is_alphanumeric) && value.len() < 4 => {
                return;
            }
            (..12, Kind::Volatile) => return,
            _ if is_among(COMMON) || text.bytes().all(|byte| byte == b'*') => Reach::Named,
            (12.., _) => Reach::Anywhere,
            (8.., _) if is_mixed => Reach::Anywhere,
            (6.., _) => Reach::Word,
            (PREFIX.., kind) if kind != Kind::Cookie => Reach::Value,
            _ => Reach::Named,
        };
        let stand_in = match self.stand_in(&value) {
            Some(known) => known.to_owned(),
            None => {
                let basic = (spot.kind == Kind::Basic).then(|| self.basic(&value, chosen));
                basic
                    .flatten()
                    .unwrap_or_else(|| self.draw(&text, spot, chosen))
            }
        };
        if reach >= Reach::Word {
            for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                // The same length keeps the padding right.
                let mut padded = stand_in.clone().into_bytes();
                padded.resize(value.len(), b'0');
                self.insert(
                    engine.encode(&value).as_bytes(),
                    engine.encode(padded),
                    reach,
                );
            }
        }
        self.insert(&value, stand_in, reach);
    }

    fn insert(&mut self, value: &[u8], stand_in: String, reach: Reach) {
        let key = with_spaces(value);
        let secret = self.known.entry(key.clone()).or_insert(Secret {
            stand_in,
            reach: Reach::Named,
        });
        if let Some(prefix) = key.first_chunk().filter(|_| reach > secret.reach) {
            secret.reach = reach;
            self.lengths.entry(*prefix).or_default().insert(key.len());
            self.sought.push(key);
        }
    }

    /// A stand-in depends on the name and on how many came before it under that name. So it tells
    /// nothing of the secret, and is the same in a second recording that has other secrets.
    fn draw(&mut self, text: &str, spot: &Spot, chosen: &Chosen) -> String {
        let name = words(&spot.name).last().unwrap_or_default();
        let drawn = self.drawn.entry(name.clone()).or_default();
        // The earlier redaction has passed over any draw that was the secret itself.
        let is_draw = |skipped: &u32| {
            stand_in(text, spot.kind, (&name, *drawn + 1 + skipped), chosen) == text
        };
        *drawn += (0..MOST_SKIPS)
            .filter(|_| self.are_stand_ins)
            .find(is_draw)
            .unwrap_or(0);
        let mut candidate = String::new();
        for _ in 0..MOST_ATTEMPTS {
            *drawn += 1;
            candidate = stand_in(text, spot.kind, (&name, *drawn), chosen);
            // A long value that equals its stand-in is one, from an earlier redaction.
            let differs = candidate != text || text.len() >= 8 || self.are_stand_ins;
            if differs && self.stand_ins.insert(candidate.clone()) {
                break;
            }
        }
        self.count += usize::from(spot.kind != Kind::Volatile);
        candidate
    }

    /// Keeps the user name, unless it is the key.
    fn basic(&mut self, encoded: &[u8], chosen: &Chosen) -> Option<String> {
        let pair = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
        let (user, password) = pair.split_once(':')?;
        let mut swap = |name: &str, text: &str, is_secret: bool| {
            let (range, name, kind) = (0..0, name.into(), Kind::Credential);
            if is_secret {
                self.add(text.as_bytes(), &Spot { range, name, kind }, chosen);
            }
            self.stand_in(text.as_bytes()).unwrap_or(text).to_owned()
        };
        let is_key = password.len() < PREFIX || looks_random(user.as_bytes());
        let pair = [swap("user", user, is_key), swap("password", password, true)];
        Some(STANDARD.encode(pair.join(":")))
    }

    /// Each occurrence of a secret, under any escapes, with its stand-in.
    pub fn search(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        self.search_layers(text, MOST_LAYERS)
    }

    fn search_layers(&self, text: &[u8], layers: usize) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        let inner = Unescaped::new(text, Syntax::Any);
        if layers > 0 && inner.had_escapes() {
            found = self.search_layers(&inner.text, layers - 1);
            for (range, _) in &mut found {
                *range = inner.source(range);
            }
        }
        let folded = with_spaces(text);
        for (start, prefix) in folded.array_windows().enumerate() {
            for length in self.lengths.get(prefix).into_iter().flatten() {
                let range = start..start + length;
                let secret = folded
                    .get(range.clone())
                    .and_then(|key| self.known.get(key));
                if let Some(secret) = secret.filter(|s| is_within(s.reach, text, &range)) {
                    found.push((range, &secret.stand_in));
                }
            }
        }
        found
    }
}

fn is_within(reach: Reach, text: &[u8], range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    // A key or a parameter that is spelled like a password is still a name.
    let is_name = (after.starts_with(b"\":") || after.starts_with(b"="))
        && text[range.clone()].iter().all(u8::is_ascii_lowercase);
    match reach {
        Reach::Named => false,
        Reach::Value => {
            let opens = |byte| b"\"'=/:[,>\n".contains(byte);
            let closes = |byte| b"\"'&/?#;,]}<\r\n\\".contains(byte);
            let before = before.strip_suffix(b" ").unwrap_or(before);
            !is_name && before.last().is_none_or(opens) && after.first().is_none_or(closes)
        }
        Reach::Word => {
            let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
            !is_name && !joins(before.last()) && !joins(after.first())
        }
        Reach::Anywhere => true,
    }
}
