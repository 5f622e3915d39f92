//! Relaying an upgraded connection byte for byte, and listening in if it is a WebSocket.

use std::sync::{Arc, Mutex};

use tapfuzz_traffic::{Close, Direction};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf, split};

use super::draft::Draft;
use super::frames::Frames;
use crate::upstream::Switched;

/// The code of a connection that ends with no closing frame.
const DROPPED: u16 = 1006;

pub async fn relay(
    streams: impl Future<Output = Option<(Switched, Switched)>>,
    draft: Option<Arc<Draft>>,
) {
    let Some((client, origin)) = streams.await else {
        return;
    };
    let ((from_client, to_client), (from_origin, to_origin)) = (split(client), split(origin));
    // Each direction lets go of the draft at its closing frame, before passing that on.
    let listener = |direction| {
        let draft = draft.clone()?;
        Some((Frames::new(direction, draft.limit()), draft))
    };
    let listeners = Mutex::new([listener(Direction::Send), listener(Direction::Receive)]);
    drop(draft);
    let listen = |side: usize, bytes: &[u8]| {
        let mut listeners = listeners.lock().expect("no holder panics");
        let is_server_first = side == 1 && listeners[0].is_some();
        if let Some((frames, draft)) = &mut listeners[side] {
            let outcome = frames.feed(bytes, &mut |message| draft.add_message(message));
            if let Err(cause) = &outcome {
                draft.fail(format!("later messages are not kept: {cause}"));
            }
            let close = frames.close().or_else(|| {
                let (code, reason) = (DROPPED, String::new());
                bytes.is_empty().then_some(Close { code, reason })
            });
            let is_over = outcome.is_err() || close.is_some();
            if let Some(close) = close.filter(|_| is_server_first) {
                draft.close(close);
            }
            if is_over {
                listeners[side] = None;
            }
        }
    };
    let sending = copy(from_client, to_origin, |bytes| listen(0, bytes));
    let receiving = copy(from_origin, to_client, |bytes| listen(1, bytes));
    tokio::try_join!(sending, receiving).ok();
}

/// `listen` gets no bytes at the end.
async fn copy(
    mut from: ReadHalf<Switched>,
    mut to: WriteHalf<Switched>,
    listen: impl Fn(&[u8]),
) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 14];
    loop {
        let length = from.read(&mut buffer).await.inspect_err(|_| listen(&[]))?;
        listen(&buffer[..length]);
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer[..length]).await?;
        to.flush().await?;
    }
}
