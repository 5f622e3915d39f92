//! Learning an API's own format, such as `ord_` and 14 letters or digits.

use std::fmt::Write;

const LONGEST: usize = 64;
const LONGEST_PREFIX: usize = 24;

/// Kinds of character, one bit for each.
type Classes = u8;
const DIGIT: Classes = 1;
const LOWER_HEX: Classes = 2;
const LOWER: Classes = 4;
const UPPER_HEX: Classes = 8;
const UPPER: Classes = 16;
const UNDERSCORE: Classes = 32;
const DASH: Classes = 64;
const LETTERS: Classes = LOWER_HEX | LOWER | UPPER_HEX | UPPER;

fn class(byte: u8) -> Option<Classes> {
    Some(match byte {
        b'0'..=b'9' => DIGIT,
        b'a'..=b'f' => LOWER_HEX,
        b'g'..=b'z' => LOWER,
        b'A'..=b'F' => UPPER_HEX,
        b'G'..=b'Z' => UPPER,
        b'_' => UNDERSCORE,
        b'-' => DASH,
        _ => return None,
    })
}

/// What short texts of letters, digits, `_` and `-` have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Outline {
    /// The start that all share, followed by zeros.
    start: [u8; LONGEST_PREFIX],
    /// What has stood at each position.
    classes: [Classes; LONGEST],
    shortest: u8,
    longest: u8,
}

impl Outline {
    pub fn of(text: &str) -> Option<Outline> {
        let bytes = Some(text.as_bytes()).filter(|bytes| bytes.len() <= LONGEST)?;
        let mut classes = [0; LONGEST];
        for (slot, &byte) in classes.iter_mut().zip(bytes) {
            *slot = class(byte)?;
        }
        let mut start = [0; LONGEST_PREFIX];
        let kept = bytes.len().min(LONGEST_PREFIX);
        start[..kept].copy_from_slice(&bytes[..kept]);
        let length = bytes.len() as u8;
        Some(Outline {
            start,
            classes,
            shortest: length,
            longest: length,
        })
    }

    pub fn merge(mut self, other: Outline) -> Outline {
        let shared = self
            .start
            .iter()
            .zip(other.start)
            .take_while(|(a, b)| *a == b)
            .count();
        self.start[shared..].fill(0);
        for (mine, theirs) in self.classes.iter_mut().zip(other.classes) {
            *mine |= theirs;
        }
        self.shortest = self.shortest.min(other.shortest);
        self.longest = self.longest.max(other.longest);
        self
    }

    /// The format that this outline suggests, if it is that of a code rather than of words.
    ///
    /// Letters that the samples start with count as a prefix up to their last separator, and
    /// without one only if the samples are `varied`.
    pub fn template(&self, varied: bool) -> Option<Template> {
        let (shortest, longest) = (usize::from(self.shortest), usize::from(self.longest));
        let is_wordy = |&&byte: &&u8| byte != 0 && !byte.is_ascii_digit();
        let start = self.start.iter().take(shortest - 1).take_while(is_wordy);
        let mut prefix: String = start.map(|&byte| char::from(byte)).collect();
        match prefix.rfind(['_', '-']) {
            Some(separator) => prefix.truncate(separator + 1),
            None if varied && prefix.len() > 1 => {}
            None => prefix.clear(),
        }
        let tail = &self.classes[prefix.len()..longest];
        let is_separator = |classes: &Classes| [UNDERSCORE, DASH].contains(classes);
        let runs: Vec<_> = match shortest == longest {
            true => tail
                .chunk_by(|a, b| !is_separator(a) && !is_separator(b))
                .map(Run::of)
                .collect(),
            false => vec![Run::of(tail)],
        };
        let digits = tail.iter().filter(|&&classes| classes & DIGIT != 0).count();
        let is_code = match prefix.is_empty() {
            true => shortest == longest && digits >= 3 && (runs.len() > 1 || shortest >= 8),
            false => digits >= if varied { 1 } else { 2 },
        };
        is_code.then_some(Template {
            prefix,
            runs,
            is_fixed: shortest == longest,
        })
    }
}

/// A literal prefix, then runs of characters.
pub(crate) struct Template {
    prefix: String,
    runs: Vec<Run>,
    /// Otherwise there is one run, of any length.
    is_fixed: bool,
}

struct Run {
    classes: Classes,
    length: usize,
}

impl Run {
    fn of(positions: &[Classes]) -> Run {
        let mut classes = positions.iter().fold(0, |all, one| all | one);
        let letters = classes & LETTERS;
        let is_hex = positions.len() >= 8 && [LOWER_HEX, UPPER_HEX].contains(&letters);
        for case in [LOWER_HEX | LOWER, UPPER_HEX | UPPER] {
            if letters & case != 0 && !is_hex {
                classes |= case;
            }
        }
        Run {
            classes,
            length: positions.len(),
        }
    }

    fn alphabet(&self) -> Vec<u8> {
        let is_member = |&byte: &u8| class(byte).is_some_and(|class| class & self.classes != 0);
        (b'-'..=b'z').filter(is_member).collect()
    }
}

impl Template {
    /// A regular expression without anchors, in the syntax that all dialects share.
    pub fn pattern(&self) -> String {
        let mut pattern = self.prefix.clone();
        for run in &self.runs {
            let alphabet = run.alphabet();
            if let [separator] = alphabet[..] {
                pattern.push(separator.into());
                continue;
            }
            pattern.push('[');
            for range in alphabet.chunk_by(|a, b| a + 1 == *b) {
                pattern.push(range[0].into());
                if let [_, .., last] = range {
                    pattern.extend(['-', char::from(*last)]);
                }
            }
            let _ = match self.is_fixed {
                true => write!(pattern, "]{{{}}}", run.length),
                false => write!(pattern, "]+"),
            };
        }
        pattern
    }

    /// Spells `n` in the last positions, so that values differ until the template is exhausted.
    pub fn marker(&self, n: u32) -> String {
        let mut rest = n as usize;
        let mut tail = Vec::new();
        for run in self.runs.iter().rev() {
            let alphabet = run.alphabet();
            for _ in 0..run.length {
                let shift = 7 + 11 * tail.len();
                tail.push(alphabet[(rest % alphabet.len() + shift) % alphabet.len()]);
                rest /= alphabet.len();
            }
        }
        self.prefix
            .chars()
            .chain(tail.into_iter().rev().map(char::from))
            .collect()
    }

    pub fn near_misses(&self) -> Vec<String> {
        let valid = self.marker(0);
        let tail = &valid[self.prefix.len()..];
        let mut words = near_misses(&valid);
        words.push(self.prefix.clone());
        words.push(tail.to_owned());
        words.push(format!("{}{}", self.prefix, "9".repeat(tail.len().max(20))));
        words
    }
}

/// A valid value that the app has not seen, and the slips that are usual in any code.
pub(crate) fn near_misses(valid: &str) -> Vec<String> {
    let Some(last) = valid.chars().next_back() else {
        return Vec::new();
    };
    let cut = &valid[..valid.len() - last.len_utf8()];
    let mut words = vec![
        valid.into(),
        format!("{cut}!"),
        cut.into(),
        format!("{valid}{last}"),
    ];
    if let Some(separator) = valid.matches(['_', '-', ':', '/']).next() {
        words.push(valid.replacen(separator, "", 1));
        words.push(valid.replacen(separator, &separator.repeat(2), 1));
    }
    words.push(other_case(valid));
    words
}

pub(crate) fn other_case(text: &str) -> String {
    match text.contains(char::is_lowercase) {
        true => text.to_uppercase(),
        false => text.to_lowercase(),
    }
}
