//! The replies that links draw on: those of the running test, and those of the login.

use std::cell::OnceCell;

use tapfuzz_infer::{Call, reply_value};
use tapfuzz_traffic::{Limits, Link, Response, Value};

/// Successful replies, in their order.
#[derive(Default)]
pub(super) struct Replies(Vec<Reply>);

struct Reply {
    call: u32,
    response: Response,
    /// Parsed when a link first asks, as most replies are never asked.
    value: OnceCell<Value>,
}

impl Replies {
    pub fn add(&mut self, call: u32, response: &Response) {
        if response.status < 400 {
            self.0.push(Reply {
                call,
                response: response.clone(),
                value: OnceCell::new(),
            });
        }
    }

    pub fn has(&self, call: u32) -> bool {
        self.0.iter().any(|reply| reply.call == call)
    }

    /// The text that a link points to.
    pub fn follow(&self, link: &Link, limits: &Limits) -> Option<&str> {
        let reply = self.0.iter().rfind(|reply| reply.call == link.call)?;
        let value = reply
            .value
            .get_or_init(|| reply_value(&reply.response, limits));
        value.get(&link.place)?.text()
    }
}

/// `call` with each link replaced by what the first of `sources` to have it gives.
pub(super) fn resolve(call: &Call, sources: &[&Replies], limits: &Limits) -> Call {
    let mut call = call.clone();
    call.input.for_each_leaf_mut(&mut |_, leaf| {
        if let Value::Link(link) = leaf {
            let text = sources
                .iter()
                .find_map(|replies| replies.follow(link, limits));
            *leaf = match text {
                Some(text) => link.value(text),
                None => std::mem::take(&mut link.recorded),
            };
        }
    });
    call
}
