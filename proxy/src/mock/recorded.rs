//! The responder that answers from recordings and rules.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use jiff::Timestamp;
use tapfuzz_traffic::{Exchange, Limits, Response};
use url::{Position, Url};

use super::call::Call;
use super::conversation::Conversation;
use super::journal::{Journal, Record};
use super::library::{Library, Matching};
use super::miss::Miss;
use super::origins::{Via, origin_of, same_site};
use super::progress::{Progress, lock, make_room};
use super::responder::{Fault, Incoming, Outcome, Reply, Responder};
use super::rules::{Rule, RuleSettings, Selector};
use super::{admin, browser, events};

const MOST_WORKERS: usize = 10_000;

/// Hears of each request that matched nothing, and of what became of it.
pub type OnMiss = Box<dyn Fn(Outcome, &Miss) + Send + Sync>;

#[derive(Default)]
pub struct Options {
    pub matching: Matching,
    pub rules: Vec<RuleSettings>,
    /// How many requests the journal holds.
    pub journal: usize,
    /// Ask the server to send misses on to the real origin.
    pub forward_misses: bool,
    pub on_miss: Option<OnMiss>,
}

pub struct Mock {
    library: Library,
    rules: Vec<Rule>,
    workers: Mutex<IndexMap<String, Arc<Worker>>>,
    journal: Mutex<Journal>,
    journal_length: usize,
    forward_misses: bool,
    on_miss: Option<OnMiss>,
    requests: AtomicU64,
    misses: AtomicU64,
}

#[derive(Default)]
struct Worker {
    progress: Progress,
    /// How often each rule with `times` has applied.
    rule_uses: Mutex<HashMap<usize, u64>>,
}

impl Mock {
    /// Exchanges that got no response are left out.
    pub fn new(exchanges: impl IntoIterator<Item = Exchange>, options: Options) -> Result<Mock> {
        let rule = |(index, rule)| {
            Rule::new(rule).with_context(|| format!("mock.rule number {}", index + 1))
        };
        Ok(Mock {
            rules: options
                .rules
                .into_iter()
                .enumerate()
                .map(rule)
                .collect::<Result<_>>()?,
            library: Library::new(exchanges, options.matching),
            workers: Mutex::default(),
            journal: Mutex::default(),
            journal_length: options.journal,
            forward_misses: options.forward_misses,
            on_miss: options.on_miss,
            requests: AtomicU64::new(0),
            misses: AtomicU64::new(0),
        })
    }

    /// How many requests came since the start, those of the admin API aside.
    pub fn requests(&self) -> u64 {
        self.requests.load(Ordering::Relaxed)
    }

    /// How many requests and WebSocket messages were answered as misses since the start.
    pub fn misses(&self) -> u64 {
        self.misses.load(Ordering::Relaxed)
    }

    /// Starts the recorded order, the rules and the journal afresh, for one worker or for all.
    pub fn reset(&self, worker: Option<&str>) {
        match worker {
            Some(worker) => {
                lock(&self.workers).shift_remove(worker);
                lock(&self.journal).forget(worker);
            }
            None => {
                lock(&self.workers).clear();
                *lock(&self.journal) = Journal::default();
            }
        }
    }

    pub(super) fn journal(&self) -> (Vec<Record>, u64) {
        let journal = lock(&self.journal);
        (journal.records.iter().cloned().collect(), journal.dropped)
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.library.matching.limits
    }

    pub(super) fn parse(&self, incoming: &Incoming) -> Call {
        self.library.parse(&incoming.request)
    }

    /// A request to the mock as a server counts for the hosts that it may be meant for.
    pub(super) fn picks(&self, selector: &Selector, incoming: &Incoming, call: &Call) -> bool {
        let url = &incoming.request.url;
        let meant =
            std::iter::once(()).flat_map(|()| self.library.meant_origins(call, url, incoming.via));
        selector.picks(call, &incoming.request, std::iter::once(url).chain(meant))
    }

    fn worker(&self, name: &str) -> Arc<Worker> {
        let mut workers = lock(&self.workers);
        if let Some(worker) = workers.get(name) {
            return worker.clone();
        }
        make_room(&mut workers, MOST_WORKERS);
        workers.entry(name.to_owned()).or_default().clone()
    }

    /// The first rule that picks the request and is not used up.
    fn rule(&self, incoming: &Incoming, call: &Call, worker: &Worker) -> Option<&Rule> {
        let applies = |&(index, rule): &(usize, &Rule)| {
            self.picks(&rule.selector, incoming, call)
                && rule.times.is_none_or(|times| {
                    let mut uses = lock(&worker.rule_uses);
                    let used = uses.entry(index).or_default();
                    *used += 1;
                    *used <= times
                })
        };
        self.rules
            .iter()
            .enumerate()
            .find(applies)
            .map(|(_, rule)| rule)
    }

    fn replay(&self, incoming: &Incoming, call: &Call, worker: &Worker) -> (Reply, Option<Miss>) {
        let (url, via) = (&incoming.request.url, incoming.via);
        match self
            .library
            .answer(call, &incoming.request, via, &worker.progress)
        {
            Ok(found) => {
                let outcome = found
                    .difference
                    .as_ref()
                    .map_or(Outcome::Match, |_| Outcome::Nearest);
                let mut reply = Reply::new(found.response, outcome);
                if reply.response.status == 101 {
                    let conversation = Conversation::new(url, found.entry, &self.library.matching);
                    reply.conversation = Some(Box::new(conversation));
                }
                events::resume(&incoming.request, &mut reply.response);
                if via == Via::Server {
                    self.keep_redirect_here(&mut reply.response, url);
                    keep_cookies_here(&mut reply.response);
                }
                (reply, found.difference)
            }
            Err(miss) => {
                let request = &incoming.request;
                if let Some(response) = browser::allow_preflight(&self.library, request, via) {
                    return (Reply::new(response, Outcome::Match), None);
                }
                if browser::is_errand(request) {
                    return (Reply::new(miss.response(), Outcome::Ignored), None);
                }
                let forward_to = self
                    .forward_misses
                    .then(|| self.real_url(call, url, via))
                    .flatten();
                let outcome = forward_to
                    .as_ref()
                    .map_or(Outcome::Miss, |_| Outcome::Forwarded);
                (
                    Reply {
                        forward_to,
                        ..Reply::new(miss.response(), outcome)
                    },
                    Some(miss),
                )
            }
        }
    }

    /// A client that takes us for the server would follow a recorded address to the real one.
    fn keep_redirect_here(&self, response: &mut Arc<Response>, here: &Url) {
        let target = response
            .headers
            .get("location")
            .and_then(|text| Url::parse(text).ok());
        let Some(target) = target.filter(|target| self.library.origins.contains(target)) else {
            return;
        };
        for (name, value) in &mut Arc::make_mut(response).headers.0 {
            if name.eq_ignore_ascii_case("location") {
                *value = [&origin_of(here), &target[Position::BeforePath..]].concat();
            }
        }
    }

    /// Nothing where the request could be meant for several origins: it may hold a credential.
    fn real_url(&self, call: &Call, url: &Url, via: Via) -> Option<Url> {
        if via == Via::Proxy {
            return Some(url.clone());
        }
        let mut origins = self.library.meant_origins(call, url, via);
        let first = origins.next()?;
        let real = [&origin_of(first), &url[Position::BeforePath..]].concat();
        origins
            .all(|other| same_site(first, other))
            .then(|| real.parse().ok())?
    }

    fn report(&self, outcome: Outcome, miss: &Miss) {
        self.misses
            .fetch_add(u64::from(outcome == Outcome::Miss), Ordering::Relaxed);
        if let Some(on_miss) = &self.on_miss {
            on_miss(outcome, miss);
        }
    }
}

impl Responder for Mock {
    fn respond(&self, incoming: &Arc<Incoming>) -> Reply {
        if let Some(response) = admin::respond(self, incoming) {
            return Reply::new(response, Outcome::Admin);
        }
        self.requests.fetch_add(1, Ordering::Relaxed);
        let (call, worker) = (self.parse(incoming), self.worker(&incoming.worker));
        let rule = self.rule(incoming, &call, &worker);
        let (mut reply, miss) = match rule.and_then(|rule| rule.own_reply(&call, self.limits())) {
            Some(response) => (Reply::new(response, Outcome::Rule), None),
            None => self.replay(incoming, &call, &worker),
        };
        if let Some(rule) = rule {
            rule.set_headers(&mut reply.response);
            (reply.delay, reply.fault) = (rule.delay, rule.fault);
        }
        if let Some(miss) = &miss {
            self.report(reply.outcome, miss);
        }
        let is_sent =
            reply.forward_to.is_none() && !matches!(reply.fault, Some(Fault::Reset | Fault::Hang));
        let record = Record {
            time: Timestamp::now(),
            incoming: incoming.clone(),
            outcome: reply.outcome,
            status: is_sent.then_some(reply.response.status),
            miss: miss.map(Box::new),
        };
        lock(&self.journal).push(record, self.journal_length);
        reply
    }

    fn missed_message(&self, miss: &Miss) {
        self.report(Outcome::Miss, miss);
    }
}

/// A client that takes us for the server would refuse a cookie of the recorded domain.
fn keep_cookies_here(response: &mut Arc<Response>) {
    if response.headers.get("set-cookie").is_some() {
        for (name, value) in &mut Arc::make_mut(response).headers.0 {
            if name.eq_ignore_ascii_case("set-cookie") {
                *value = crate::record::without_domain(value);
            }
        }
    }
}
