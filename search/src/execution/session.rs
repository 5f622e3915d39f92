//! The replies that links draw on: those of the running test, and those of the login.

use std::cell::OnceCell;
use std::collections::HashMap;

use tapfuzz_infer::{Call, Part, reply_value};
use tapfuzz_traffic::{Limits, Link, Place, Response, Value};

/// Replies in their order.
#[derive(Default)]
pub(super) struct Replies {
    all: Vec<Reply>,
    /// The cookies that the app has replaced since, by name.
    renewed: HashMap<String, String>,
}

struct Reply {
    call: u32,
    response: Response,
    /// Parsed when a link first asks, as most replies are never asked.
    value: OnceCell<Value>,
}

impl Replies {
    pub fn add(&mut self, call: u32, response: &Response) {
        if response.status < 500 {
            self.all.push(Reply {
                call,
                response: response.clone(),
                value: OnceCell::new(),
            });
        }
    }

    /// Takes over the new value of each cookie that a call carried, as a browser would.
    pub fn follow_cookies(&mut self, step: &crate::Step) {
        let Some((sent, reply)) = step.sent.part(Part::Cookie).zip(step.reply()) else {
            return;
        };
        for (name, value) in reply
            .headers
            .set_cookies()
            .filter(|_| !step.is_unauthorised())
        {
            if sent.field(name).is_some() && !value.is_empty() {
                self.renewed.insert(name.into(), value.into());
            }
        }
    }

    pub fn has(&self, call: u32) -> bool {
        self.all
            .iter()
            .any(|reply| reply.call == call && reply.response.status < 400)
    }

    /// The text that a link points to. A refusal may set a cookie or a header, but its body is not
    /// the one that the link was made for.
    pub fn follow(&self, link: &Link, limits: &Limits) -> Option<&str> {
        let renewed = self.renewed.get(link.place.name());
        if let Some(value) = renewed.filter(|_| Part::of(&link.place) == Some(Part::Cookie)) {
            return Some(value);
        }
        let is_in_body = link.place.keys().next() == Some(Part::Body.name());
        let fits = |reply: &&Reply| {
            reply.call == link.call && (reply.response.status < 400 || !is_in_body)
        };
        let own = self.all.iter().rfind(fits)?.text(&link.place, limits);
        // An issuer asks for consent only once. After that, an earlier step redirects with the code.
        let is_grant = link.place.keys().next() == Some("redirect")
            && ["code", "state", "ticket"].contains(&link.place.name());
        let mut others = self.all.iter().rev().take_while(|_| is_grant);
        own.or_else(|| others.find_map(|reply| reply.text(&link.place, limits)))
    }
}

impl Reply {
    fn text(&self, place: &Place, limits: &Limits) -> Option<&str> {
        let value = self
            .value
            .get_or_init(|| reply_value(&self.response, limits));
        value.get(place)?.text()
    }
}

/// `call` with each link replaced by what the first of `sources` to have it gives.
pub(super) fn resolve(call: &Call, sources: &[&Replies], limits: &Limits) -> Call {
    let mut call = call.clone();
    call.input.for_each_leaf_mut(&mut |_, leaf| {
        if let Value::Link(link) = leaf
            && link.call != crate::replies::echo::REQUEST
        {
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

#[cfg(test)]
mod tests {
    use tapfuzz_traffic::Step;

    use super::*;

    #[test]
    fn a_code_is_found_when_the_issuer_skips_its_consent_page() {
        let mut redirect = Response {
            status: 303,
            ..Response::default()
        };
        redirect.headers.push("Location", "/back?code=fresh&id=7");
        let mut replies = Replies::default();
        replies.add(0, &redirect);
        replies.add(
            1,
            &Response {
                status: 400,
                ..Response::default()
            },
        );
        let follow = |name: &str| {
            let place = Place(["redirect", name].map(|key| Step::Key(key.into())).into());
            replies.follow(
                &Link {
                    call: 1,
                    place,
                    ..Link::default()
                },
                &Limits::default(),
            )
        };
        assert_eq!((follow("code"), follow("id")), (Some("fresh"), None));
    }
}
