//! ECMA-262 patterns: matching them, and making a text of a wanted length that matches.

use std::sync::OnceLock;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::declared::Count;
use super::ecma::{self, Condition};

pub(super) struct Pattern {
    pub source: String,
    translated: String,
    conditions: Vec<Condition>,
    /// Built on first use, as most patterns of a large schema never have one. Each comes with
    /// whether it has to match.
    matchers: OnceLock<Vec<(Regex, bool)>>,
    piece: Piece,
}

/// Part of a pattern, with the lengths that it can have.
struct Piece {
    length: Count,
    kind: Kind,
}

enum Kind {
    Text(String),
    /// Ranges of characters: the class's letters and digits, and its printable ASCII. Where it has
    /// none of a kind, the next wider kind stands in.
    Class([Vec<(char, char)>; 2]),
    Repeat(Box<Piece>, Count),
    Sequence(Vec<Piece>),
    Choice(Vec<Piece>),
}

/// No text is made longer than this, whatever a pattern asks for.
pub(super) const LONGEST_TEXT: usize = 1 << 17;

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, String> {
        let (translated, conditions) = ecma::translate(source);
        let hir = regex_syntax::parse(&translated).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })?;
        Ok(Pattern {
            source: source.to_owned(),
            translated,
            conditions,
            matchers: OnceLock::new(),
            piece: Piece::new(&hir),
        })
    }

    /// A pattern that is too large to compile matches anything.
    pub fn matches(&self, text: &str) -> bool {
        let matchers = self.matchers.get_or_init(|| {
            let conditions = self.conditions.iter().map(|c| (&c.pattern, c.holds));
            let all = [(&self.translated, true)].into_iter().chain(conditions);
            all.filter_map(|(pattern, holds)| Some((Regex::new(pattern).ok()?, holds)))
                .collect()
        });
        let mut matchers = matchers.iter();
        matchers.all(|(regex, holds)| regex.is_match(text) == *holds)
    }

    /// A text that is likely to match, near `wanted` in length and within `allowed`. Unless it is
    /// `varied`, it has letters and digits wherever the pattern takes them.
    pub fn sample(&self, rng: &mut StdRng, wanted: usize, allowed: Count, varied: bool) -> String {
        let length = allowed.and(self.piece.length).nearest(wanted);
        let mut text = String::new();
        if length > LONGEST_TEXT {
            return text;
        }
        self.piece.write(rng, length, varied, &mut text);
        // A pattern need not span the text, so it can be filled up on a side that has no anchor.
        let missing = allowed.min.saturating_sub(text.chars().count());
        let padding = "a".repeat(missing.min(LONGEST_TEXT));
        match self.source.ends_with('$') {
            true => padding + &text,
            false => text + &padding,
        }
    }
}

impl Piece {
    fn new(hir: &Hir) -> Piece {
        let text = |text: String| (Count::exactly(text.chars().count()), Kind::Text(text));
        let (length, kind) = match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => text(String::new()),
            HirKind::Literal(bytes) => text(String::from_utf8_lossy(&bytes.0).into()),
            HirKind::Capture(group) => return Piece::new(&group.sub),
            HirKind::Class(class) => (Count::exactly(1), Kind::Class(ranges(class))),
            HirKind::Repetition(repetition) => {
                let inner = Piece::new(&repetition.sub);
                let times = Count {
                    min: repetition.min as usize,
                    max: repetition.max.map_or(usize::MAX, |max| max as usize),
                };
                let length = Count {
                    min: inner.length.min.saturating_mul(times.min),
                    max: inner.length.max.saturating_mul(times.max),
                };
                (length, Kind::Repeat(Box::new(inner), times))
            }
            HirKind::Concat(parts) => {
                let parts: Vec<_> = parts.iter().map(Piece::new).collect();
                let length = parts.iter().fold(Count::exactly(0), |sum, part| Count {
                    min: sum.min.saturating_add(part.length.min),
                    max: sum.max.saturating_add(part.length.max),
                });
                (length, Kind::Sequence(parts))
            }
            HirKind::Alternation(parts) => {
                let parts: Vec<_> = parts.iter().map(Piece::new).collect();
                let length = Count {
                    min: parts.iter().map(|part| part.length.min).min().unwrap_or(0),
                    max: parts.iter().map(|part| part.length.max).max().unwrap_or(0),
                };
                (length, Kind::Choice(parts))
            }
        };
        Piece { length, kind }
    }

    /// Writes about `length` characters, and tells how many.
    fn write(&self, rng: &mut StdRng, length: usize, varied: bool, out: &mut String) -> usize {
        match &self.kind {
            _ if self.length.min > LONGEST_TEXT || out.len() > 4 * LONGEST_TEXT => 0,
            Kind::Text(text) => {
                out.push_str(text);
                self.length.min
            }
            Kind::Class(ranges) => {
                let range = ranges[usize::from(varied)].choose(rng);
                out.extend(range.map(|&(first, last)| rng.random_range(first..=last)));
                1
            }
            Kind::Choice(parts) => {
                let mut order: Vec<_> = parts.iter().collect();
                order.shuffle(rng);
                // Branches of a fixed length take their turns whatever length is wished for.
                let is_free = varied && rng.random();
                let miss = |part: &&Piece| part.length.nearest(length).abs_diff(length);
                let part = order
                    .into_iter()
                    .min_by_key(|p| if is_free { 0 } else { miss(p) });
                part.map_or(0, |part| part.write(rng, length, varied, out))
            }
            Kind::Sequence(parts) => share(parts.iter().collect(), rng, length, varied, out),
            Kind::Repeat(inner, times) => {
                let fewest = length.div_ceil(inner.length.max.max(1));
                let most = length / inner.length.min.max(1);
                let (fewest, most) = (times.nearest(fewest), times.nearest(most));
                let count = rng.random_range(fewest.min(most)..=most);
                // Repeats that may be empty need not be written.
                let count = count.min(if inner.length.min == 0 { length } else { count });
                share(vec![inner; count], rng, length, varied, out)
            }
        }
    }
}

/// Writes `parts` one after another, sharing `length` among them.
fn share(
    parts: Vec<&Piece>,
    rng: &mut StdRng,
    length: usize,
    varied: bool,
    out: &mut String,
) -> usize {
    let most = |part: &Piece| part.length.max.min(length);
    let mut later_min: usize = parts.iter().map(|part| part.length.min).sum();
    let mut later_max: usize = parts.iter().map(|part| most(part)).sum();
    let mut written = 0;
    for part in parts {
        later_min -= part.length.min;
        later_max -= most(part);
        let left = length.saturating_sub(written);
        let low = part.length.nearest(left.saturating_sub(later_max));
        let high = part.length.nearest(left.saturating_sub(later_min));
        let own = rng.random_range(low.min(high)..=high);
        written += part.write(rng, own, varied, out);
    }
    written
}

fn ranges(class: &Class) -> [Vec<(char, char)>; 2] {
    let all: Vec<(char, char)> = match class {
        Class::Unicode(class) => class.iter().map(|r| (r.start(), r.end())).collect(),
        Class::Bytes(class) => {
            let ranges = class.iter();
            ranges.map(|r| (r.start().into(), r.end().into())).collect()
        }
    };
    let within = |windows: &[(char, char)], or_else: &[(char, char)]| {
        let cut =
            |&(from, to): &(char, char)| all.iter().map(move |r| (r.0.max(from), r.1.min(to)));
        let found: Vec<_> = windows
            .iter()
            .flat_map(cut)
            .filter(|r| r.0 <= r.1)
            .collect();
        if found.is_empty() {
            or_else.to_vec()
        } else {
            found
        }
    };
    let printable = [
        ('a', 'z'),
        ('A', 'Z'),
        ('0', '9'),
        (' ', '/'),
        (':', '@'),
        ('[', '`'),
        ('{', '~'),
    ];
    let varied = within(&printable, &all);
    [within(&printable[..3], &varied), varied]
}
