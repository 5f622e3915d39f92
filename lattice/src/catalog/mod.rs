//! The built-in formats.
//!
//! Patterns overlap (`12345678` is a number and hex), so order matters: among siblings the
//! earliest match wins. Similar formats stand next to each other, and each list of near misses has
//! its likeliest entries first, since those are what its neighbours borrow.

/// 256 letters: just past the usual width of a database column.
macro_rules! long {
    () => {
        long!(4 times long!(4 times "zqzqzqzqzqzqzqzq"))
    };
    (4 times $text:expr) => {
        concat!($text, $text, $text, $text)
    };
}

mod network;
mod numbers;
mod time;
mod tokens;
mod words;

/// The pattern of a format that accepts just what its children accept.
const FAMILY: &str = "";

#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub parent: &'static str,
    pub pattern: &'static str,
    pub marker: fn(u32) -> String,
    pub near_misses: &'static [&'static str],
    /// What every sample must satisfy besides the pattern.
    pub check: Option<fn(&str) -> bool>,
    /// What at least one sample must show, where the pattern also fits plain words.
    pub sign: Option<fn(&str) -> bool>,
    pub is_wordlike: bool,
    pub is_opaque: bool,
    pub is_address: bool,
}

/// Every built-in format, each after its parent and its earlier siblings.
pub(crate) fn all() -> impl Iterator<Item = &'static Definition> {
    let groups = [
        ROOT,
        numbers::FORMATS,
        time::FORMATS,
        tokens::FORMATS,
        network::FORMATS,
        words::FORMATS,
    ];
    groups.into_iter().flatten()
}

static ROOT: &[Definition] = &[format("text", "", "(?s:.*)", word)
    .near(&[
        "",
        "'\"\\<>",
        " ",
        "a b/c?d#e&f%",
        "\u{e9}\u{4e2d}\u{1f600}",
        "null",
        "%s{0}${(*[",
        "a\0b",
        "a\r\n\t\u{1}\u{7f}b",
        long!(),
        long!(4 times concat!(long!(), long!(), long!())),
    ])
    .wordlike()];

pub(crate) const fn format(
    name: &'static str,
    parent: &'static str,
    pattern: &'static str,
    marker: fn(u32) -> String,
) -> Definition {
    Definition {
        name,
        parent,
        pattern,
        marker,
        near_misses: &[],
        check: None,
        sign: None,
        is_wordlike: false,
        is_opaque: false,
        is_address: false,
    }
}

impl Definition {
    pub fn is_family(&self) -> bool {
        self.pattern == FAMILY
    }

    const fn near(mut self, near_misses: &'static [&'static str]) -> Self {
        self.near_misses = near_misses;
        self
    }

    const fn check(mut self, check: fn(&str) -> bool) -> Self {
        self.check = Some(check);
        self
    }

    const fn sign(mut self, sign: fn(&str) -> bool) -> Self {
        self.sign = Some(sign);
        self
    }

    const fn wordlike(mut self) -> Self {
        self.is_wordlike = true;
        self
    }

    const fn opaque(mut self) -> Self {
        self.is_opaque = true;
        self
    }

    const fn address(mut self) -> Self {
        self.is_address = true;
        self
    }
}

/// `n` as a word of six or more letters that no language has.
fn word(n: u32) -> String {
    let mut rest = n;
    let mut text = String::from("zq");
    while rest > 0 || text.len() < 6 {
        text.push(char::from(b'a' + (rest % 26) as u8));
        rest /= 26;
    }
    text
}

/// One of the words of a list such as `a|b|c`.
fn nth(list: &str, n: u32) -> &str {
    let count = list.split('|').count();
    list.split('|').nth(n as usize % count).unwrap_or_default()
}
