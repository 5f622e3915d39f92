//! The socket to an agent. Its frames hold pieces, each with a length of which -1 stands for none.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::shared::SIZE;

pub type Texts = Vec<Option<String>>;

pub struct Link {
    socket: TcpStream,
    received: Vec<u8>,
}

impl Link {
    pub fn new(socket: TcpStream) -> Link {
        socket.set_nodelay(true).ok();
        Link {
            socket,
            received: Vec::new(),
        }
    }

    pub fn send(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.socket.set_nonblocking(false)?;
        self.socket.write_all(&parts.concat())
    }

    /// The texts of the next frame.
    pub fn receive(&mut self, wait: Duration) -> io::Result<Texts> {
        let text = |piece| String::from_utf8_lossy(piece).into_owned();
        let frame = self.frame(wait)?;
        let pieces = pieces(&frame).ok_or(ErrorKind::InvalidData)?;
        Ok(pieces.into_iter().map(|piece| piece.map(text)).collect())
    }

    /// What has come of the frame is kept if the wait runs out.
    pub fn frame(&mut self, wait: Duration) -> io::Result<Vec<u8>> {
        loop {
            if let Some((size, rest)) = self.received.split_first_chunk() {
                let size = u32::from_be_bytes(*size) as usize;
                if size > SIZE {
                    return Err(ErrorKind::InvalidData.into());
                }
                if let Some(frame) = rest.get(..size).map(<[u8]>::to_vec) {
                    self.received.drain(..4 + size);
                    return Ok(frame);
                }
            }
            match self.fill(wait) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                other => other?,
            }
        }
    }

    pub fn is_open(&mut self) -> bool {
        match self.fill(Duration::ZERO) {
            Ok(()) => true,
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }

    fn fill(&mut self, wait: Duration) -> io::Result<()> {
        self.socket.set_nonblocking(wait.is_zero())?;
        if !wait.is_zero() {
            // macOS refuses this once the peer has gone, and then the read does not block.
            self.socket.set_read_timeout(Some(wait)).ok();
        }
        let mut buffer = [0; 16 << 10];
        match self.socket.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => self.received.extend(&buffer[..count]),
        }
        Ok(())
    }
}

/// A text with its length before it.
pub fn piece(text: &str) -> Vec<u8> {
    let length = u32::try_from(text.len()).unwrap_or(u32::MAX);
    [&length.to_be_bytes(), text.as_bytes()].concat()
}

pub fn pieces(mut frame: &[u8]) -> Option<Vec<Option<&[u8]>>> {
    let mut pieces = Vec::new();
    while let Some((length, rest)) = frame.split_first_chunk() {
        frame = rest;
        pieces.push(match usize::try_from(i32::from_be_bytes(*length)) {
            Ok(length) => Some(frame.split_off(..length)?),
            Err(_) => None,
        });
    }
    Some(pieces)
}
