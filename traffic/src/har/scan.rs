//! Steps through a JSON document of any size, holding one value at a time.

use std::io::{self, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;

const CHUNK: usize = 1 << 18;

/// Why the scan cannot go on.
pub enum Stop {
    /// The input ended inside the document.
    CutShort,
    /// The place and the cause.
    Malformed(String),
    /// One value is longer than the limit.
    TooLong,
    Io(io::Error),
}

pub struct Scanner<R> {
    input: R,
    buffer: Vec<u8>,
    /// How much of the buffer has been consumed.
    at: usize,
    longest_value: usize,
    /// Where the buffer starts in the input.
    origin: Position,
}

#[derive(Clone, Copy, Default)]
struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, text: &[u8]) -> Position {
        Position {
            line: self.line + memchr::memchr_iter(b'\n', text).count(),
            column: memchr::memrchr(b'\n', text)
                .map_or(self.column + text.len(), |end| text.len() - end - 1),
        }
    }
}

impl<R: Read> Scanner<R> {
    pub fn new(input: R, longest_value: usize) -> Scanner<R> {
        Scanner {
            input,
            buffer: Vec::new(),
            at: 0,
            longest_value,
            origin: Position::default(),
        }
    }

    /// What has been read and not yet consumed. It may end in the middle of a value.
    pub fn window(&self) -> &[u8] {
        &self.buffer[self.at..]
    }

    pub fn advance(&mut self, length: usize) {
        self.at += length;
    }

    /// Drops what was consumed, and at least doubles the rest, so that retries stay linear.
    fn refill(&mut self) -> Result<(), Stop> {
        self.origin = self.origin.after(&self.buffer[..self.at]);
        self.buffer.drain(..std::mem::take(&mut self.at));
        let room = self.longest_value.checked_sub(self.buffer.len());
        let wanted = self.buffer.len().min(room.ok_or(Stop::TooLong)?).max(CHUNK);
        let before = self.buffer.len();
        self.buffer.reserve(wanted);
        let mut chunk = self.input.by_ref().take(wanted as u64);
        match chunk.read_to_end(&mut self.buffer) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(Stop::Io(error)),
            _ if self.buffer.len() == before => Err(Stop::CutShort),
            _ => Ok(()),
        }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            self.at = self.buffer.len() - self.window().trim_ascii_start().len();
            match self.window().first() {
                Some(&byte) => return Ok(byte),
                None => self.refill()?,
            }
        }
    }

    /// Consumes `byte` if it is next.
    pub fn eat(&mut self, byte: u8) -> Result<bool, Stop> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    pub fn expect(&mut self, byte: u8, what: &str) -> Result<(), Stop> {
        if self.eat(byte)? {
            return Ok(());
        }
        Err(self.malformed(0, &format!("expected {what}")))
    }

    /// Reads on until the window holds the whole of the next value, and gives its length.
    pub fn measure(&mut self) -> Result<usize, Stop> {
        self.peek()?;
        loop {
            let window = self.window();
            match first_value::<IgnoredAny>(window) {
                Ok((_, length)) if length > self.longest_value => return Err(Stop::TooLong),
                // A number that ends with the window may go on after it.
                Ok((_, length)) if length < window.len() || window.ends_with(b"}") => {
                    return Ok(length);
                }
                Err(error) if !error.is_eof() => {
                    let lines = window.split_inclusive(|&byte| byte == b'\n');
                    let before = lines.take(error.line().saturating_sub(1)).map(<[u8]>::len);
                    let offset = before.sum::<usize>() + error.column();
                    if offset < window.len() {
                        return Err(self.malformed(offset.saturating_sub(1), &cause(&error)));
                    }
                }
                _ => {}
            }
            self.refill()?;
        }
    }

    /// Moves to the value of the field `wanted` of the object that has been opened, or past the
    /// object's end if there is none.
    pub fn find_field(&mut self, wanted: &str) -> Result<bool, Stop> {
        while !self.eat(b'}')? {
            if self.peek()? != b'"' {
                return Err(self.malformed(0, "expected a field name in double quotes"));
            }
            let length = self.measure()?;
            let found = first_value::<String>(self.window()).is_ok_and(|(key, _)| key == wanted);
            self.advance(length);
            self.expect(b':', "`:`")?;
            if found {
                return Ok(true);
            }
            let length = self.measure()?;
            self.advance(length);
            self.eat(b',')?;
        }
        Ok(false)
    }

    /// Blames the byte at `offset` in the window.
    pub fn malformed(&self, offset: usize, cause: &str) -> Stop {
        let Position { line, column } = self.origin.after(&self.buffer[..self.at + offset]);
        Stop::Malformed(format!("line {}, column {}: {cause}", line + 1, column + 1))
    }
}

/// The value that `text` starts with, and its length.
pub fn first_value<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let missing = || Err(serde::de::Error::custom("expected a value"));
    let value = values.next().unwrap_or_else(missing)?;
    Ok((value, values.byte_offset()))
}

/// An error's words without its position, which counts from the value and not from the file.
pub fn cause(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().replace(&place, "")
}
