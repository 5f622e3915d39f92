//! A body that copies itself into a draft as it passes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::BodyExt;
use hudsucker::{Body, Error};
use hyper::body::{Body as _, Frame, SizeHint};

use super::draft::{Draft, Side};

/// `length` is what the headers promise.
pub fn tap(body: Body, length: Option<u64>, side: Side, draft: &Arc<Draft>) -> Body {
    if body.is_end_stream() || length == Some(0) {
        draft.end(side);
        return body;
    }
    let tap = Tap {
        body,
        side,
        remaining: length,
        draft: Some(draft.clone()),
        failure: None,
    };
    tap.boxed().into()
}

struct Tap {
    body: Body,
    side: Side,
    remaining: Option<u64>,
    /// Let go of before the last byte is passed on, so that a finished exchange is on the disk.
    draft: Option<Arc<Draft>>,
    failure: Option<Error>,
}

impl hyper::body::Body for Tap {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        if let Some(failure) = self.failure.take() {
            return Poll::Ready(Some(Err(failure)));
        }
        let frame = match ready!(Pin::new(&mut self.body).poll_frame(context)).transpose() {
            Ok(frame) => frame,
            Err(failure) => {
                if let Some(draft) = self.draft.take() {
                    let cause = anyhow::Chain::new(&failure).last().unwrap_or(&failure);
                    draft.fail(format!("a body was cut short: {cause}"));
                }
                // hyper drops what it has buffered when a body fails, so let it flush first.
                self.failure = Some(failure);
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
        };
        let data = frame.as_ref().and_then(Frame::data_ref);
        if let (Some(data), Some(draft)) = (data, &self.draft) {
            draft.extend(self.side, data);
            self.remaining = self.remaining.map(|n| n.saturating_sub(data.len() as u64));
        }
        if (data.is_none() || self.remaining == Some(0) || self.body.is_end_stream())
            && let Some(draft) = self.draft.take()
        {
            draft.end(self.side);
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.failure.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
