//! Messages from one direction of a WebSocket's bytes (RFC 6455, with RFC 7692's compression).

use std::io::Cursor;

use anyhow::{Result, ensure};
use flate2::{Decompress, FlushDecompress, Status};
use hudsucker::tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use hudsucker::tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use jiff::Timestamp;
use tapfuzz_traffic::{Body, Close, Direction, Message};

/// What a sender takes off the end of each compressed message.
const DEFLATE_TAIL: [u8; 4] = [0, 0, 0xff, 0xff];
const LONGEST_CONTROL_FRAME: usize = 125;
const NO_CODE: u16 = 1005;

pub struct Frames {
    direction: Direction,
    limit: usize,
    /// The start of a header whose end has not come.
    unread: Vec<u8>,
    frame: Option<Frame>,
    message: Partial,
    /// Lasts from message to message, since one may refer to the text of those before.
    inflater: Option<Decompress>,
    closing: Partial,
    closed: bool,
}

struct Frame {
    header: FrameHeader,
    length: u64,
    seen: u64,
}

#[derive(Default)]
struct Partial {
    binary: bool,
    compressed: bool,
    bytes: Vec<u8>,
    truncated: bool,
}

impl Frames {
    /// A message longer than `limit` is cut.
    pub fn new(direction: Direction, limit: usize) -> Frames {
        Frames {
            direction,
            limit,
            unread: Vec::new(),
            frame: None,
            message: Partial::default(),
            inflater: None,
            closing: Partial::default(),
            closed: false,
        }
    }

    /// The closing frame, once it has come.
    pub fn close(&self) -> Option<Close> {
        let (code, reason) = match self.closing.bytes.split_first_chunk() {
            Some((code, reason)) => (u16::from_be_bytes(*code), reason),
            None => (NO_CODE, &[][..]),
        };
        let reason = String::from_utf8_lossy(reason).into();
        self.closed.then_some(Close { code, reason })
    }

    pub fn feed(&mut self, bytes: &[u8], on_message: &mut impl FnMut(Message)) -> Result<()> {
        let mut buffer = std::mem::take(&mut self.unread);
        buffer.extend_from_slice(bytes);
        let mut rest = &mut buffer[..];
        while let Some(mut frame) = self.current_frame(&mut rest)? {
            let length = (frame.length - frame.seen).min(rest.len() as u64);
            let (payload, after) = rest.split_at_mut(length as usize);
            rest = after;
            let mask = frame.header.mask.unwrap_or_default().into_iter().cycle();
            for (byte, key) in payload.iter_mut().zip(mask.skip((frame.seen % 4) as usize)) {
                *byte ^= key;
            }
            match frame.header.opcode {
                OpCode::Data(_) => self.take_in(payload)?,
                OpCode::Control(Control::Close) => {
                    self.closing.keep(payload, LONGEST_CONTROL_FRAME)
                }
                OpCode::Control(_) => {}
            }
            frame.seen += length;
            if frame.seen < frame.length {
                self.frame = Some(frame);
                break;
            }
            match frame.header.opcode {
                OpCode::Data(_) if frame.header.is_final => on_message(self.finish()?),
                OpCode::Control(Control::Close) => self.closed = true,
                _ => {}
            }
        }
        self.unread = rest.to_vec();
        Ok(())
    }

    fn current_frame(&mut self, rest: &mut &mut [u8]) -> Result<Option<Frame>> {
        if let Some(frame) = self.frame.take() {
            return Ok(Some(frame));
        }
        let mut cursor = Cursor::new(&**rest);
        let Some((header, length)) = FrameHeader::parse(&mut cursor)? else {
            return Ok(None);
        };
        let used = cursor.position() as usize;
        *rest = &mut std::mem::take(rest)[used..];
        if let OpCode::Data(kind @ (Data::Text | Data::Binary)) = header.opcode {
            self.message.binary = kind == Data::Binary;
            self.message.compressed = header.rsv1;
        }
        Ok(Some(Frame {
            header,
            length,
            seen: 0,
        }))
    }

    fn take_in(&mut self, mut payload: &[u8]) -> Result<()> {
        if !self.message.compressed {
            self.message.keep(payload, self.limit);
            return Ok(());
        }
        let inflater = self.inflater.get_or_insert_with(|| Decompress::new(false));
        let mut plain = Vec::with_capacity(1 << 14);
        loop {
            let before = inflater.total_in();
            plain.clear();
            let status = inflater.decompress_vec(payload, &mut plain, FlushDecompress::Sync)?;
            let used = (inflater.total_in() - before) as usize;
            payload = &payload[used..];
            self.message.keep(&plain, self.limit);
            if status == Status::StreamEnd {
                inflater.reset(false);
            } else if payload.is_empty() && plain.len() < plain.capacity() {
                return Ok(());
            } else {
                ensure!(used + plain.len() > 0, "a message is not valid deflate");
            }
        }
    }

    fn finish(&mut self) -> Result<Message> {
        if self.message.compressed {
            self.take_in(&DEFLATE_TAIL)?;
        }
        let message = std::mem::take(&mut self.message);
        Ok(Message {
            direction: self.direction,
            time: Timestamp::now(),
            binary: message.binary,
            body: Body {
                bytes: message.bytes.into(),
                truncated: message.truncated,
            },
        })
    }
}

impl Partial {
    fn keep(&mut self, bytes: &[u8], limit: usize) {
        let kept = bytes.len().min(limit - self.bytes.len());
        self.bytes.extend_from_slice(&bytes[..kept]);
        self.truncated |= kept < bytes.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts in `bytes`, which must not depend on how the bytes are split.
    fn texts(bytes: &[u8], limit: usize) -> Vec<String> {
        let read = |size| {
            let (mut frames, mut texts) = (Frames::new(Direction::Send, limit), Vec::new());
            let mut keep = |Message { body, .. }| {
                let mark = if body.truncated { "..." } else { "" };
                texts.push(String::from_utf8_lossy(&body.bytes).into_owned() + mark);
            };
            for chunk in bytes.chunks(size) {
                frames.feed(chunk, &mut keep).unwrap();
            }
            texts
        };
        for size in 1..bytes.len() {
            assert_eq!(read(size), read(bytes.len()));
        }
        read(bytes.len())
    }

    #[test]
    fn masked_and_fragmented_messages_are_read_around_a_ping() {
        let masked = b"\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58";
        let bytes = [&masked[..], b"\x01\x03Hel\x89\x01p\x80\x02lo\x81\x00"].concat();
        assert_eq!(texts(&bytes, 99), ["Hello", "Hello", ""]);
        assert_eq!(texts(&bytes, 4), ["Hell...", "Hell...", ""]);
    }

    /// The examples of RFC 7692, section 7.2.3.
    #[test]
    fn compressed_messages_share_a_window_and_may_end_their_stream() {
        let first = b"\xc1\x07\xf2\x48\xcd\xc9\xc9\x07\x00";
        let referring = b"\xc1\x05\xf2\x00\x11\x00\x00";
        let ending = b"\xc1\x08\xf3\x48\xcd\xc9\xc9\x07\x00\x00";
        let bytes = [&first[..], referring, ending, first].concat();
        assert_eq!(texts(&bytes, 99), ["Hello"; 4]);
    }
}
