//! A server that gives the same 1 KB of JSON to every request, on one thread.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::load::REPLY_BYTES;

/// Full of quotes, as real JSON is, since a recorder has to escape them.
static REPLY: LazyLock<String> = LazyLock::new(|| {
    let item = |id| format!(r#"{{"id":{id},"name":"Item {id}","price":12.5,"inStock":true}}"#);
    let items: Vec<_> = (100..117).map(item).collect();
    let body = format!("[{}]", items.join(","));
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: no-store\r\n\
         Content-Length: {REPLY_BYTES}\r\n\r\n{body:REPLY_BYTES$}"
    )
});

/// Serves until the program ends.
pub fn start(tls: Option<Arc<ServerConfig>>) -> Result<SocketAddr> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let address = listener.local_addr()?;
    let accept = async move {
        while let Ok((socket, _)) = listener.accept().await {
            let tls = tls.clone().map(TlsAcceptor::from);
            tokio::spawn(async move {
                socket.set_nodelay(true)?;
                match tls {
                    Some(tls) => answer(tls.accept(socket).await?).await,
                    None => answer(socket).await,
                }
            });
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
    Ok(address)
}

/// Requests have no body, and come one at a time.
async fn answer(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    let mut request = Vec::with_capacity(1024);
    while stream.read_buf(&mut request).await? > 0 {
        if request.ends_with(b"\r\n\r\n") {
            request.clear();
            stream.write_all(REPLY.as_bytes()).await?;
            stream.flush().await?;
        }
    }
    Ok(())
}
