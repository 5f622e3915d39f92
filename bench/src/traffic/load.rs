//! A load generator that costs far less than what it measures: one thread, and no HTTP library.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinSet, LocalSet};
use tokio_rustls::TlsConnector;

pub const CONNECTIONS: usize = 16;
pub const REPLY_BYTES: usize = 1024;

/// Each connection sends the next request when it has its reply, which must be a 200 with
/// [`REPLY_BYTES`] of body.
#[derive(Clone)]
pub struct Load {
    pub address: SocketAddr,
    /// Opens a CONNECT tunnel to this host and port first, and speaks TLS in it.
    pub tunnel: Option<(&'static str, u16, Arc<ClientConfig>)>,
    /// Whole HTTP/1.1 requests, sent in turn.
    pub requests: Arc<[Vec<u8>]>,
}

#[derive(Clone, Copy)]
pub enum Until {
    Time(Duration),
    Requests(usize),
}

pub struct Tally {
    pub replies: usize,
    pub elapsed: Duration,
}

impl Tally {
    /// Replies a second.
    pub fn rate(&self) -> f64 {
        self.replies as f64 / self.elapsed.as_secs_f64()
    }
}

impl Load {
    pub fn run(&self, until: Until) -> Result<Tally> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        LocalSet::new().block_on(&runtime.enable_all().build()?, async {
            let (start, sent) = (Instant::now(), Rc::new(Cell::new(0)));
            let mut connections = JoinSet::new();
            for _ in 0..CONNECTIONS {
                let sent = sent.clone();
                let next = move || {
                    let goes_on = match until {
                        Until::Time(time) => start.elapsed() < time,
                        Until::Requests(count) => sent.get() < count,
                    };
                    goes_on.then(|| sent.replace(sent.get() + 1))
                };
                connections.spawn_local(self.clone().connection(next));
            }
            while let Some(outcome) = connections.join_next().await {
                outcome??;
            }
            let (replies, elapsed) = (sent.get(), start.elapsed());
            Ok(Tally { replies, elapsed })
        })
    }

    async fn connection(self, next: impl Fn() -> Option<usize>) -> Result<()> {
        let mut socket = TcpStream::connect(self.address).await?;
        socket.set_nodelay(true)?;
        let Some((host, port, tls)) = &self.tunnel else {
            return self.converse(socket, next).await;
        };
        let connect = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n\r\n");
        socket.write_all(connect.as_bytes()).await?;
        read_reply(&mut socket, &mut Vec::new(), 0).await?;
        let secured = TlsConnector::from(tls.clone()).connect((*host).try_into()?, socket);
        self.converse(secured.await?, next).await
    }

    async fn converse(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        next: impl Fn() -> Option<usize>,
    ) -> Result<()> {
        let mut buffer = Vec::with_capacity(4 * REPLY_BYTES);
        while let Some(index) = next() {
            let request = &self.requests[index % self.requests.len()];
            stream.write_all(request).await?;
            stream.flush().await?;
            read_reply(&mut stream, &mut buffer, REPLY_BYTES).await?;
        }
        Ok(())
    }
}

async fn read_reply(
    stream: &mut (impl AsyncRead + Unpin),
    buffer: &mut Vec<u8>,
    body_bytes: usize,
) -> Result<()> {
    buffer.clear();
    loop {
        ensure!(stream.read_buf(buffer).await? > 0, "the server hung up");
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut reply = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(head) = reply.parse(buffer)? else {
            continue;
        };
        let unexpected = || format!("unexpected reply: {}", String::from_utf8_lossy(buffer));
        ensure!(reply.code == Some(200), unexpected());
        let header = |name: &str| {
            let mut all = reply.headers.iter();
            all.find(|header| header.name.eq_ignore_ascii_case(name))
        };
        let body = &buffer[head..];
        let length = match (header("transfer-encoding"), header("content-length")) {
            (Some(_), _) if !body.ends_with(b"0\r\n\r\n") => continue,
            (Some(_), _) => unchunked_length(body).with_context(unexpected)?,
            (None, Some(length)) if body.len() < str::from_utf8(length.value)?.parse()? => continue,
            (None, _) => body.len(),
        };
        ensure!(length == body_bytes, unexpected());
        return Ok(());
    }
}

fn unchunked_length(mut body: &[u8]) -> Option<usize> {
    let mut length = 0;
    while let Ok(httparse::Status::Complete((start, size @ 1..))) = httparse::parse_chunk_size(body)
    {
        length += size as usize;
        body = body.get(start + size as usize + 2..)?;
    }
    Some(length)
}
