//! Inference from many samples, and the values that follow from it.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::Format;
use crate::dictionary::distinct;
use crate::outline::{Outline, Template, other_case};
use crate::tree::{ROOT, Set, members, scan, tree};

/// An enum has at most this many members, of at most this many bytes.
const MEMBERS: usize = 12;
const MEMBER_LENGTH: usize = 64;
/// With this many distinct samples, what they share is taken to be no accident.
const VARIED: usize = 3;
/// How many near misses each format of a mixed parameter adds, and how many they add in all.
const BORROWED: usize = 4;
const BORROWED_IN_ALL: usize = 24;

/// What the samples of one parameter have in common. It does not depend on their order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// The formats that matched every sample.
    common: Set,
    /// Those of them whose sign some sample showed.
    signs: Set,
    /// The narrowest format of each sample, going by patterns alone.
    seen: Set,
    /// Whether there was a sample that is not empty, which the fields above describe.
    has_text: bool,
    has_empty: bool,
    /// `None` also once some sample has had no outline.
    outline: Option<Outline>,
    /// The distinct samples in order, with their counts, until there are too many.
    members: Option<Vec<(Box<str>, u32)>>,
}

impl Default for Evidence {
    fn default() -> Evidence {
        Evidence {
            common: Set::MAX,
            signs: 0,
            seen: 0,
            has_text: false,
            has_empty: false,
            outline: None,
            members: Some(Vec::new()),
        }
    }
}

impl Evidence {
    /// The evidence for a format that a schema declares.
    pub fn of(format: Format) -> Evidence {
        let lineage = format.lineage().fold(0, |set, format| set | 1 << format.0);
        Evidence {
            common: lineage,
            signs: lineage,
            has_text: true,
            members: None,
            ..Evidence::default()
        }
    }

    /// Takes one more sample into account. Empty text says nothing about a format.
    pub fn add(&mut self, text: &str) {
        if self.count(text, 1) {
            return;
        }
        if text.is_empty() {
            self.has_empty = true;
            return;
        }
        let found = scan(text);
        if found != 0 {
            self.seen |= 1 << tree().narrowest(tree().with_families(found), 0);
        }
        if self.common != 1 << ROOT {
            self.common = tree().matching(found, text, self.common);
            self.signs &= self.common;
            self.signs |= tree().signs(text, self.common & !self.signs);
        }
        self.outline = match self.outline {
            Some(outline) => Outline::of(text).map(|other| outline.merge(other)),
            None if self.has_text => None,
            None => Outline::of(text),
        };
        self.has_text = true;
    }

    /// Takes all of `other`'s samples into account.
    pub fn merge(&mut self, other: &Evidence) {
        self.common &= other.common;
        self.seen |= other.seen;
        self.signs = (self.signs | other.signs) & self.common;
        self.outline = match (self.has_text, other.has_text) {
            (true, true) => self.outline.zip(other.outline).map(|(a, b)| a.merge(b)),
            _ => self.outline.or(other.outline),
        };
        self.has_text |= other.has_text;
        self.has_empty |= other.has_empty;
        match &other.members {
            Some(members) => members
                .iter()
                .for_each(|(text, n)| _ = self.count(text, *n)),
            None => self.members = None,
        }
    }

    /// Counts a member, and tells whether it was known.
    fn count(&mut self, text: &str, times: u32) -> bool {
        let Some(members) = &mut self.members else {
            return false;
        };
        if let Some((_, count)) = members.iter_mut().find(|(member, _)| **member == *text) {
            *count = count.saturating_add(times);
            return true;
        }
        if members.len() < MEMBERS && text.len() <= MEMBER_LENGTH {
            let place = members.partition_point(|(member, _)| **member < *text);
            members.insert(place, (text.into(), times));
        } else {
            self.members = None;
        }
        false
    }

    /// The narrowest format that accepts every sample that is not empty.
    pub fn format(&self) -> Format {
        match self.has_text {
            true => Format(tree().narrowest(self.common, self.signs)),
            false => Format::TEXT,
        }
    }

    /// Whether some sample was empty.
    pub fn has_empty(&self) -> bool {
        self.has_empty
    }

    /// The `format` keyword that every sample conforms to.
    pub fn schema_name(&self) -> Option<&'static str> {
        self.format().schema_name().filter(|_| !self.has_empty)
    }

    /// An anchored regular expression for a schema, where the samples have a format of the API's
    /// own or of the user's. Every sample matches it.
    pub fn pattern(&self) -> Option<String> {
        let format = self.format();
        let body = match format.is_custom() {
            true => format.definition().pattern.to_owned(),
            false => self.template().filter(|_| self.is_varied())?.pattern(),
        };
        Some(match self.has_empty {
            true => format!("^(?:{body})?$"),
            false => format!("^{body}$"),
        })
    }

    /// The members of an enum, in order: a few words, seen so often that another is unlikely.
    /// Every sample is among them, so they may hold whatever the samples held.
    pub fn choices(&self) -> Option<Vec<&str>> {
        let members = self.members.as_ref()?;
        let total: usize = members.iter().map(|(_, count)| *count as usize).sum();
        // The share of the samples that were seen once estimates the chance of a new one.
        let rare = members.iter().filter(|(_, count)| *count == 1).count();
        let is_settled = total >= 3 * members.len() && rare * 10 <= total;
        let is_word = |text: &str| {
            let format = Format::of(text);
            format != Format::TEXT && format.is_wordlike() && !format.is_address()
        };
        let is_enum = is_settled && self.texts().count() > 1 && self.texts().all(is_word);
        is_enum.then(|| members.iter().map(|(text, _)| &**text).collect())
    }

    /// A valid value that the app has not seen, picked by `n` as in [`Format::marker`]. It ignores
    /// [`choices`](Evidence::choices), which leave no room for one.
    pub fn marker(&self, n: u32) -> String {
        match self.template() {
            Some(template) => template.marker(n),
            None => self.format().marker(n),
        }
    }

    /// A random valid value.
    pub fn generate(&self, rng: &mut impl Rng) -> String {
        if let Some(choice) = self.choices().and_then(|all| all.choose(rng).copied()) {
            return choice.to_owned();
        }
        match self.template() {
            Some(template) => template.marker(rng.random()),
            None => self.format().generate(rng),
        }
    }

    /// The values worth a call each, best first and without repeats: an enum's members, near misses
    /// of what was learned, then [`Format::dictionary`], then the likeliest near misses of the
    /// formats that only some samples had.
    pub fn dictionary(&self) -> Vec<String> {
        let format = self.format();
        let mut words = Vec::new();
        if let Some(choices) = self.choices() {
            words.extend(choices.iter().map(|&choice| choice.to_owned()));
            words.extend(choices.last().map(|choice| other_case(choice)));
        }
        words.extend(self.template().iter().flat_map(Template::near_misses));
        let mixed = self.seen().filter(|other| !other.is_wordlike());
        let mixed = format.borrow_in_turn(mixed, BORROWED).take(BORROWED_IN_ALL);
        words.extend(format.dictionary().chain(mixed).map(str::to_owned));
        distinct(words)
    }

    /// The rest of the dictionaries of the format's siblings. They are many and seldom pass
    /// validation, so they are for when every parameter has had its [`dictionary`](Self::dictionary).
    pub fn reserve(&self) -> Vec<String> {
        let tried = self.dictionary();
        let format = self.format();
        let lent = format.borrow_in_turn(format.siblings(), usize::MAX);
        let lent = lent.map(str::to_owned);
        lent.filter(|word| !tried.contains(word)).collect()
    }

    /// The formats that single samples had, but for the root.
    pub(crate) fn seen(&self) -> impl Iterator<Item = Format> {
        members(self.seen & !(1 << ROOT)).map(Format)
    }

    /// The distinct samples that are not empty, while they are few.
    fn texts(&self) -> impl Iterator<Item = &str> {
        let members = self.members.iter().flatten();
        members
            .map(|(text, _)| &**text)
            .filter(|text| !text.is_empty())
    }

    fn is_varied(&self) -> bool {
        self.members.is_none() || self.texts().count() >= VARIED
    }

    /// The API's own format, where no known one says more.
    fn template(&self) -> Option<Template> {
        let format = self.format();
        let is_vague = format.is_wordlike() || format.is_opaque();
        let outline = self.outline.filter(|_| is_vague && !format.is("locale"))?;
        outline.template(self.is_varied())
    }
}
