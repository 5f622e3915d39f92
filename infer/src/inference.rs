//! Gathering exchanges, one at a time, in memory that does not grow with their number.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use tapfuzz_traffic::{Exchange, Limits, Value};
use url::Position;

use crate::aside::{Standing, is_no_call};
use crate::reply::{LOCATION, add_body, body_value, with_body};
use crate::routes::Routes;
use crate::sample::{Recorded, Sampler, note_labels};
use crate::{Api, Call, Part, Protocol, assembly, protocol};

/// The first calls to each origin are all kept as examples.
const OPENING: usize = 300;

pub struct Inference {
    limits: Limits,
    /// By scheme, host and port.
    origins: IndexMap<String, Origin, foldhash::fast::RandomState>,
    sampler: Sampler,
    exchanges: usize,
    operations: usize,
    /// How many exchanges would have passed the limit on operations.
    pub(crate) left_out: usize,
}

#[derive(Default)]
pub(crate) struct Origin {
    pub routes: Routes,
    pub opening: Vec<Rc<Recorded>>,
    /// The texts that were given as the names of things.
    pub labels: HashSet<String>,
    pub standing: Standing,
    pub set_aside: usize,
}

/// The calls that an exchange holds, each with the body of its reply.
pub(crate) fn members(exchange: &Exchange, limits: &Limits) -> Vec<(Call, Option<Value>)> {
    let body = exchange.response.as_ref();
    let body = body.and_then(|response| body_value(response, limits));
    protocol::split(Call::from_request(&exchange.request, limits), body, limits)
}

impl Inference {
    pub fn new(limits: Limits) -> Inference {
        Inference {
            limits,
            origins: IndexMap::default(),
            sampler: Sampler::default(),
            exchanges: 0,
            operations: 0,
            left_out: 0,
        }
    }

    /// Takes the next exchange. They have to come in the order in which they happened.
    pub fn add(&mut self, exchange: &Exchange) {
        self.take(exchange.clone());
        self.spent();
    }

    /// The exchanges that have been taken and are needed no more.
    pub(crate) fn spent(&mut self) -> Vec<Exchange> {
        std::mem::take(&mut self.sampler.spent)
    }

    pub(crate) fn take(&mut self, exchange: Exchange) {
        let url = &exchange.request.url;
        if !matches!(url.scheme(), "http" | "https") {
            return;
        }
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let entry = self.origins.entry([url.scheme(), "://", host].concat());
        let room = self.operations < self.limits.operations;
        if !room && matches!(entry, Entry::Vacant(_)) {
            self.left_out += 1;
            return;
        }
        let index = entry.index();
        let origin = entry.or_default();
        if is_no_call(&exchange) || !Routes::takes(url) {
            origin.set_aside += 1;
            return;
        }
        self.exchanges += 1;
        let recorded = Recorded {
            position: self.exchanges,
            origin: index,
            exchange,
        };
        let others = self.operations - origin.routes.len();
        let is_added = origin.add(Rc::new(recorded), &mut self.sampler, &self.limits, room);
        self.left_out += usize::from(!is_added);
        self.operations = others + origin.routes.len();
    }

    /// The API of each origin, in the order of their first appearance.
    pub fn finish(self) -> Vec<Api> {
        assembly::apis(self.origins.into_iter().collect(), &self.limits)
    }
}

impl Origin {
    /// Fails if the exchange would make a new operation, and there is no `room` for one.
    fn add(
        &mut self,
        recorded: Rc<Recorded>,
        sampler: &mut Sampler,
        limits: &Limits,
        room: bool,
    ) -> bool {
        let exchange = &recorded.exchange;
        let response = exchange.response.as_ref();
        let status = response.map(|response| response.status);
        self.standing.add(exchange);
        let is_opening = self.opening.len() < OPENING;

        let mut is_write = response.is_some_and(|r| r.headers.get("set-cookie").is_some());
        let call = Call::from_request(&exchange.request, limits);
        // Only a protocol has to see a reply in order to sort it.
        let is_plain = !protocol::may_apply(&call);
        let parse = || response.and_then(|response| body_value(response, limits));
        let members = protocol::split(call, (!is_plain).then(parse).flatten(), limits);
        for (member, (call, body)) in members.into_iter().enumerate() {
            let protocol = Protocol::of(&call);
            let failed = body.as_ref().is_some_and(|body| protocol.is_failure(body));
            let at = (recorded.position, member);
            let Some(tally) = self.routes.visit(&call, &protocol, at, room) else {
                return false;
            };
            if is_opening && member == 0 {
                self.opening.push(sampler.hold(&recorded));
            }
            let replies = tally.add(&call, &protocol, (status, failed));
            let has_body =
                body.is_some() || (is_plain && response.is_some_and(|r| !r.body.bytes.is_empty()));
            if let Some(response) = response.filter(|_| has_body) {
                replies.add_media_type(response.headers.get("content-type").unwrap_or("*/*"));
                match &body {
                    Some(body) => replies.body.add(body),
                    None => add_body(&mut replies.body, response, limits),
                }
            }
            let is_example = !is_opening && replies.wants_example();
            if is_example {
                replies.examples.push(sampler.keep(&recorded, limits));
            }
            let succeeded = status.is_some_and(|status| status < 400) && !failed;
            is_write |= succeeded && call.method == "POST" && !call.is_safe();
            if succeeded && (is_opening || is_example) {
                let body = body.or_else(|| is_plain.then(parse)?);
                for body in body.iter().chain(call.part(Part::Body)) {
                    note_labels(body, &mut self.labels);
                }
                let created = response.filter(|response| response.status == 201);
                let reply = created.map(|r| with_body(r, None)).unwrap_or_default();
                let name = reply.field(LOCATION).and_then(Value::text);
                self.labels.extend(name.map(str::to_owned));
            }
        }
        sampler.pass(recorded, is_write);
        if self.routes.has_grown() {
            self.routes.fold(&self.labels);
        }
        true
    }
}
