//! The replies that links draw on: those of the running test, and those of the login.

use std::cell::OnceCell;

use tapfuzz_infer::{Call, Part, reply_value};
use tapfuzz_traffic::{Limits, Link, Response, Value};

/// Replies in their order.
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
        if response.status < 500 {
            self.0.push(Reply {
                call,
                response: response.clone(),
                value: OnceCell::new(),
            });
        }
    }

    pub fn has(&self, call: u32) -> bool {
        self.0
            .iter()
            .any(|reply| reply.call == call && reply.response.status < 400)
    }

    /// The text that a link points to. A refusal may set a cookie or a header, but its body is not
    /// the one that the link was made for.
    pub fn follow(&self, link: &Link, limits: &Limits) -> Option<&str> {
        let is_in_body = link.place.keys().next() == Some(Part::Body.name());
        let fits = |reply: &&Reply| {
            reply.call == link.call && (reply.response.status < 400 || !is_in_body)
        };
        let reply = self.0.iter().rfind(fits)?;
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
