//! Telling what a client speaks from its first bytes, without using them up.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rustls::CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::time::timeout;

use crate::upstream::Stream;

/// More than any first line or TLS hello that a server would take.
const MOST_SNIFFED: usize = 1 << 17;
const TLS_HANDSHAKE: u8 = 0x16;
/// A client that stops this long in what might be a first line is waiting for an answer to it.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub enum Protocol {
    Http,
    /// TLS that may hold HTTP.
    Tls {
        server_name: Option<String>,
        /// The client offers a cipher of TLS 1.2 that we have.
        has_tls12: bool,
    },
    Other,
    /// The client left without a word.
    Nothing,
}

/// A stream that gives what was sniffed before it reads on.
pub struct Sniffed {
    seen: BytesMut,
    stream: Stream,
}

impl Sniffed {
    pub fn new(stream: Stream) -> Sniffed {
        let seen = BytesMut::new();
        Sniffed { seen, stream }
    }

    /// Can be cancelled and called again.
    pub async fn protocol(&mut self) -> Protocol {
        loop {
            if let Some(protocol) = recognise(&self.seen) {
                return protocol;
            }
            self.seen.reserve(4096);
            let is_mid_line = self.seen.first().is_some_and(|&byte| byte != TLS_HANDSHAKE);
            let read = self.stream.read_buf(&mut self.seen);
            let read = match is_mid_line {
                true => timeout(PAUSE, read).await.unwrap_or(Ok(0)),
                false => read.await,
            };
            match read {
                Ok(1..) if self.seen.len() < MOST_SNIFFED => {}
                _ if self.seen.is_empty() => return Protocol::Nothing,
                _ => return Protocol::Other,
            }
        }
    }
}

/// Gives nothing while more bytes could change the verdict.
fn recognise(bytes: &[u8]) -> Option<Protocol> {
    if *bytes.first()? == TLS_HANDSHAKE {
        return recognise_tls(bytes);
    }
    if bytes.starts_with(b"PRI * HTTP/2") {
        return Some(Protocol::Http);
    }
    let line = bytes.split_inclusive(|&byte| byte == b'\n').next()?;
    let mut request = httparse::Request::new(&mut []);
    match request.parse(line) {
        Ok(_) if request.version.is_some() => Some(Protocol::Http),
        Ok(_) => None,
        Err(_) => Some(Protocol::Other),
    }
}

fn recognise_tls(mut bytes: &[u8]) -> Option<Protocol> {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        let read = acceptor.read_tls(&mut bytes);
        let accepted = match (read, acceptor.accept()) {
            (Ok(1..), Ok(None)) => continue,
            (_, Ok(Some(accepted))) => accepted,
            _ => return Some(Protocol::Other),
        };
        let hello = accepted.client_hello();
        let is_http = |name: &[u8]| name == b"h2" || name.starts_with(b"http/1.");
        let server_name = hello.server_name().map(str::to_owned);
        let has_tls12 = (hello.cipher_suites()).contains(&TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256);
        return Some(match hello.alpn().is_none_or(|mut all| all.any(is_http)) {
            true => Protocol::Tls {
                server_name,
                has_tls12,
            },
            false => Protocol::Other,
        });
    }
    None
}

impl AsyncRead for Sniffed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.seen.is_empty() {
            return Pin::new(&mut self.stream).poll_read(context, buffer);
        }
        let length = self.seen.len().min(buffer.remaining());
        buffer.put_slice(&self.seen[..length]);
        self.seen.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Sniffed {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_greeting_that_looks_like_the_start_of_http_is_not_awaited_for_ever() {
        let (mut client, server) = tokio::io::duplex(100);
        tokio::io::AsyncWriteExt::write_all(&mut client, b"Hello there")
            .await
            .unwrap();
        assert_eq!(
            Sniffed::new(Box::new(server)).protocol().await,
            Protocol::Other
        );
    }

    #[test]
    fn http_is_known_by_its_whole_first_line() {
        assert_eq!(recognise(b"PATCH /a HTTP/1.1\r\n"), Some(Protocol::Http));
        assert_eq!(recognise(b"PRI * HTTP/2.0\r\n"), Some(Protocol::Http));
        assert_eq!(recognise(b"POST /a HT"), None);
        for other in [&b"GET key\r\n"[..], b"*1\r\n$4\r\n", b"\0\0\0\x08"] {
            assert_eq!(recognise(other), Some(Protocol::Other));
        }
    }
}
