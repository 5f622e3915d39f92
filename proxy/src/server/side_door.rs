//! The port for clients that ignore HTTP proxy settings, and whose sockets are redirected instead.
//!
//! The JVM speaks SOCKS5 (RFC 1928) here. Node and Python cannot put a handshake before a socket's
//! own bytes, so the scripts that we load there send the line `HOST PORT` and get one of:
//!
//! - a port on loopback, which takes one connection and stands for that host;
//! - `direct`, for a host that is none of our business;
//! - `refused`, for a port of this machine on which nothing listens.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::listener::listen;
use super::tunnel::{Entrance, Tunnel};
use super::{Place, Shared};
use crate::upstream::Stream;

const SOCKS5: u8 = 5;
/// How long a port waits for its one connection.
const PATIENCE: Duration = Duration::from_secs(600);

pub(super) fn open(shared: Arc<Shared>) -> io::Result<SocketAddr> {
    let listener = on_loopback()?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        loop {
            let (stream, client) = accept(&listener).await;
            tokio::spawn(admit(shared.clone(), stream, client));
        }
    });
    Ok(address)
}

pub(super) async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            // Out of file descriptors, most likely.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

pub(super) fn on_loopback() -> io::Result<TcpListener> {
    TcpListener::from_std(listen((Ipv4Addr::LOCALHOST, 0).into())?)
}

async fn admit(shared: Arc<Shared>, stream: TcpStream, client: SocketAddr) -> Result<()> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    let (stream, place, origin) = match first {
        [SOCKS5] => socks(&shared, stream).await?,
        _ => lend_port(&shared, stream).await?,
    };
    let tunnel = Tunnel::new(place.host, place.port, client, Entrance::SideDoor);
    shared.enter(Box::new(stream), tunnel, origin).await;
    Ok(())
}

/// The client's connection, where it was bound, and ours to that place if we made one.
type Admitted = (TcpStream, Place, Option<Stream>);

async fn lend_port(shared: &Shared, mut asker: TcpStream) -> Result<Admitted> {
    let mut line = String::new();
    let mut reader = BufReader::new((&mut asker).take(300));
    reader.read_line(&mut line).await?;
    let (host, port) = line.trim_end().split_once(' ').context("no port")?;
    let place = Place::new(host, port.parse()?);
    let (host, port) = (&place.host, place.port);
    let verdict = if shared.is_own(host, port) || !shared.picks(host, port) {
        "direct\n"
    } else if let Ok(origin) = dial_if_local(shared, &place).await {
        let listener = on_loopback()?;
        let lent = format!("{}\n", listener.local_addr()?.port());
        asker.write_all(lent.as_bytes()).await?;
        drop(asker);
        let (stream, _) = tokio::time::timeout(PATIENCE, listener.accept()).await??;
        return Ok((stream, place, origin));
    } else {
        "refused\n"
    };
    asker.write_all(verdict.as_bytes()).await?;
    bail!("no tunnel")
}

async fn socks(shared: &Shared, mut stream: TcpStream) -> Result<Admitted> {
    const NO_AUTHENTICATION: u8 = 0;
    const CONNECT: u8 = 1;
    const SUCCEEDED: u8 = 0;
    const REFUSED: u8 = 5;

    stream.read_u8().await?;
    let _methods = counted(&mut stream).await?;
    stream.write_all(&[SOCKS5, NO_AUTHENTICATION]).await?;
    let [_, command, _, kind] = stream.read_u32().await?.to_be_bytes();
    ensure!(command == CONNECT);
    let host = match kind {
        1 => Ipv4Addr::from(stream.read_u32().await?).to_string(),
        3 => String::from_utf8(counted(&mut stream).await?)?,
        _ => Ipv6Addr::from(stream.read_u128().await?).to_string(),
    };
    let place = Place::new(&host, stream.read_u16().await?);
    let origin = dial_if_local(shared, &place).await;
    let status = if origin.is_ok() { SUCCEEDED } else { REFUSED };
    let reply = [SOCKS5, status, 0, 1, 0, 0, 0, 0, 0, 0];
    stream.write_all(&reply).await?;
    Ok((stream, place, origin?))
}

async fn counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Programs connect to a local port to learn whether it is free, or whether a server is up yet, so
/// they must be refused when it is closed.
pub(super) async fn dial_if_local(shared: &Shared, place: &Place) -> Result<Option<Stream>> {
    let Place { host, port, .. } = place;
    if place.is_local() && shared.answerer.forwards() && !shared.is_own(host, *port) {
        return shared.options.upstream.dial(host, *port).await.map(Some);
    }
    Ok(None)
}
