//! Seeing through the escapes of URLs, JSON and HTML, and finding the way back.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::utf8_percent_encode;
use tapfuzz_traffic::RESERVED;

/// Enough for JSON in a URL in JSON in a page.
pub const MOST_LAYERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Percent,
    /// Those two, and HTML's references.
    Any,
}

/// A text with one layer of escapes undone.
pub struct Unescaped {
    pub text: Vec<u8>,
    /// For each escape: where it ends here, and where in the source.
    shifts: Vec<(usize, usize)>,
}

impl Unescaped {
    pub fn new(source: &[u8], syntax: Syntax) -> Unescaped {
        let (mut text, mut shifts, mut at) = (Vec::with_capacity(source.len()), Vec::new(), 0);
        while let Some(skipped) = memchr::memchr3(b'%', b'\\', b'&', &source[at..]) {
            text.extend_from_slice(&source[at..at + skipped]);
            at += skipped;
            let rest = &source[at..];
            let mut push = |(c, length): (char, usize)| {
                text.extend(c.encode_utf8(&mut [0; 4]).bytes());
                length
            };
            let length = match (rest[0], syntax) {
                (b'\\', Syntax::Json | Syntax::Any) => backslash(rest).map(&mut push),
                (b'&', Syntax::Any) => reference(rest).map(&mut push),
                (b'%', Syntax::Percent | Syntax::Any) => number(rest, 1..3, 16).map(|byte| {
                    text.push(byte as u8);
                    3
                }),
                _ => None,
            };
            at += length.unwrap_or(1);
            match length {
                Some(_) => shifts.push((text.len(), at)),
                None => text.push(rest[0]),
            }
        }
        text.extend_from_slice(&source[at..]);
        Unescaped { text, shifts }
    }

    pub fn had_escapes(&self) -> bool {
        !self.shifts.is_empty()
    }

    /// The part of the source that `range` came from.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        let source = |at| {
            let before = &self.shifts[..self.shifts.partition_point(|&(here, _)| here <= at)];
            before.last().map_or(at, |(here, there)| at - here + there)
        };
        source(range.start)..source(range.end)
    }
}

/// `text` with every layer of escapes undone.
pub fn plain(text: &[u8]) -> Vec<u8> {
    (0..MOST_LAYERS).fold(text.to_vec(), |text, _| {
        Unescaped::new(&text, Syntax::Any).text
    })
}

/// Forms spell a space as `+`, so the two count as one.
pub fn with_spaces(text: &[u8]) -> Vec<u8> {
    let fold = |&byte| if byte == b'+' { b' ' } else { byte };
    text.iter().map(fold).collect()
}

/// A stand-in, escaped in the way that `original` is. It holds nothing that JSON or HTML escape.
pub fn spell_like<'a>(stand_in: &'a str, original: &[u8]) -> Cow<'a, str> {
    let (mut spelled, mut original) = (Cow::from(stand_in), original.to_vec());
    if original.contains(&b'+') && !original.contains(&b' ') && stand_in.contains(' ') {
        let words = stand_in.split(' ');
        let words = words.map(|word| utf8_percent_encode(word, RESERVED).to_string());
        return words.collect::<Vec<_>>().join("+").into();
    }
    for _ in 0..MOST_LAYERS {
        let inner = Unescaped::new(&original, Syntax::Percent);
        if !inner.had_escapes() {
            break;
        }
        spelled = utf8_percent_encode(&spelled, RESERVED).to_string().into();
        original = inner.text;
    }
    spelled
}

fn number(text: &[u8], digits: Range<usize>, radix: u32) -> Option<u32> {
    let digits = text
        .get(digits)
        .filter(|digits| !digits.starts_with(b"+"))?;
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn backslash(text: &[u8]) -> Option<(char, usize)> {
    let c = match *text.get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        byte @ (b'"' | b'\'' | b'\\' | b'/') => byte.into(),
        b'u' => {
            let units = [2..6, 8..12].map(|digits| number(text, digits, 16));
            let units = units.into_iter().map_while(|unit| Some(unit? as u16));
            let c = char::decode_utf16(units).next()?.ok()?;
            return Some((c, 6 * c.len_utf16()));
        }
        _ => return None,
    };
    Some((c, 2))
}

fn reference(text: &[u8]) -> Option<(char, usize)> {
    let end = text.iter().take(10).position(|&byte| byte == b';')?;
    let c = match &text[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', ..] => char::from_u32(number(text, 3..end, 16)?)?,
        [b'#', ..] => char::from_u32(number(text, 2..end, 10)?)?,
        _ => return None,
    };
    Some((c, end + 1))
}
