//! The reply that a request gets when its call has none for it: the recorded one, the real one, the
//! one with which the app has got furthest, or else a blank one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use tapfuzz_proxy::mock::{Incoming, Matching, Mock, Options, Outcome, Responder, Via};
use tapfuzz_traffic::{Limits, Request, Response, Value, is_credential_name};

use super::Mocks;
use super::harvest::Harvest;
use crate::execution::Setup;
use crate::replies::{self, Standing, echo, name, standard};
use crate::{Step, solve};

/// A larger reply is not learned, since the search makes large values only to try limits.
const LARGEST_LESSON: usize = 16 << 10;
const MOST_LESSONS: usize = 4096;
/// How much of the usual replies a finding holds.
const SAVED_BYTES: usize = 512 << 10;
const MOST_NOTICES: usize = 32;

pub(super) struct Usual {
    limits: Limits,
    recording: Mock,
    harvest: Harvest,
    /// The endpoints of a saved finding's usual replies.
    given: Vec<String>,
    /// By endpoint.
    best: IndexMap<String, Lesson>,
    /// By the id of the call too, since two may read one endpoint in different ways.
    best_for_call: HashMap<(u32, String), Lesson>,
    pub is_learning: bool,
    secrets: BTreeSet<String>,
    noticed: BTreeSet<String>,
    pub notices: Vec<String>,
    /// The origins that have got a made-up reply since the last notices.
    unrecorded: Vec<String>,
}

#[derive(Clone)]
struct Lesson {
    reply: Value,
    /// Whether the call succeeded, and how many targets it covered.
    merit: (bool, usize),
}

impl Lesson {
    /// The first reply with content that works stays. Later ones are mutants, and what more they
    /// cover may be the handling of an error.
    fn yields_to(&self, merit: (bool, usize), reply: &Value) -> bool {
        match replies::is_blank(&self.reply) {
            true => merit > self.merit || (merit == self.merit && !replies::is_blank(reply)),
            false => merit > self.merit && !self.merit.0,
        }
    }
}

/// The merit of a reply that really was given.
const REAL: (bool, usize) = (true, usize::MAX);

pub(super) enum Known {
    /// For this very request, with the exact bytes.
    Recorded(Value, Arc<Response>),
    Working(Value),
    Guess(Value),
}

impl Known {
    pub fn reply(&self) -> &Value {
        let (Known::Recorded(reply, _) | Known::Working(reply) | Known::Guess(reply)) = self;
        reply
    }

    pub fn standing_of(&self, reply: &Value, request: &Value) -> Standing {
        let usual = self.reply();
        match self {
            Known::Guess(_) => Standing::MadeUp,
            _ if usual == reply
                || echo::resolve(usual, request) == echo::resolve(reply, request) =>
            {
                Standing::Usual
            }
            _ => Standing::Instead(usual.clone()),
        }
    }
}

impl Usual {
    pub fn new(setup: &Setup, mocks: Mocks) -> Result<Usual> {
        let options = Options {
            matching: Matching {
                nearest: true,
                limits: setup.limits,
                ..Matching::default()
            },
            ..Options::default()
        };
        let given = mocks.usual.iter().map(|(name, _)| name.clone()).collect();
        let lessons = mocks
            .usual
            .into_iter()
            .filter(|(_, reply)| !replies::is_blank(reply));
        Ok(Usual {
            limits: setup.limits,
            recording: Mock::new(mocks.given.into_iter().chain(mocks.session), options)?,
            harvest: Harvest::new(setup, mocks.table)?,
            given,
            best: lessons
                .map(|(name, reply)| (name, Lesson { reply, merit: REAL }))
                .collect(),
            best_for_call: HashMap::new(),
            is_learning: false,
            secrets: BTreeSet::new(),
            noticed: BTreeSet::new(),
            notices: Vec::new(),
            unrecorded: Vec::new(),
        })
    }

    pub fn given(&self) -> impl Iterator<Item = &str> {
        self.given.iter().map(String::as_str)
    }

    pub fn rewind(&self) {
        self.recording.reset(None);
    }

    /// `asked` is the request as [`echo::value_of`] gives it. It `is_provoked` if it comes after a
    /// reply that we have changed, so that no recording could be expected to have it.
    pub fn find(
        &mut self,
        call: Option<u32>,
        endpoint: &str,
        request: &Request,
        asked: &Value,
        is_provoked: bool,
    ) -> Known {
        if let Some(response) = self.real(endpoint, request) {
            let mut reply = replies::from_response(&response, &self.limits);
            echo::link_shared(&mut reply, asked);
            self.remember_real(endpoint, &reply);
            return Known::Recorded(reply, response);
        }
        if !self.best.contains_key(endpoint) && self.best.len() < MOST_LESSONS {
            let reply = standard::reply(request, asked).unwrap_or_else(|| replies::blank(request));
            let merit = (false, 0);
            self.best.insert(endpoint.into(), Lesson { reply, merit });
            let (_, origin, _) = name::parts(endpoint);
            // Hosts of that zone are markers which the search has sent itself.
            if !is_provoked && !origin.contains(".loopback.test") && self.is_news(origin) {
                self.unrecorded.push(origin.into());
            }
        }
        match self.remembered(call, endpoint) {
            Known::Guess(Value::Null) => Known::Guess(replies::blank(request)),
            known => known,
        }
    }

    /// What is known without a request to look at.
    pub fn remembered(&self, call: Option<u32>, name: &str) -> Known {
        let endpoint = name::endpoint(name);
        let Some(shared) = self.best.get(endpoint) else {
            return Known::Guess(Value::Null);
        };
        let own = call.and_then(|id| self.best_for_call.get(&(id, endpoint.into())));
        let own = own.filter(|own| shared.merit != REAL && own.merit.0 >= shared.merit.0);
        let lesson = own
            .filter(|own| !replies::is_blank(&own.reply))
            .unwrap_or(shared);
        match lesson.merit {
            (true, _) => Known::Working(lesson.reply.clone()),
            (false, _) => Known::Guess(lesson.reply.clone()),
        }
    }

    fn real(&mut self, endpoint: &str, request: &Request) -> Option<Arc<Response>> {
        let is_harvested = self.harvest.takes(request);
        let incoming = Arc::new(Incoming {
            request: request.clone(),
            // The recording may be of another of the third party's hosts, such as its sandbox.
            via: if is_harvested {
                Via::Proxy
            } else {
                Via::Server
            },
            worker: String::new(),
            is_local: false,
        });
        let recorded = self.recording.respond(&incoming);
        if matches!(recorded.outcome, Outcome::Match | Outcome::Nearest) {
            return Some(recorded.response).filter(|response| response.status >= 200);
        }
        // A replay stays offline.
        if !is_harvested || self.given.iter().any(|name| name == endpoint) {
            return None;
        }
        let harvested = self.harvest.reply(endpoint, request);
        let trouble = match &harvested {
            Err(cause) => Some(format!("{cause:#}")),
            Ok(Some(reply)) if matches!(reply.status, 401 | 403) => Some(format!(
                "it answers {}; if the app's token is made up, its issuer needs \"harvest-all\"",
                reply.status
            )),
            Ok(_) => None,
        };
        if let Some(trouble) = trouble.filter(|_| self.is_news(endpoint)) {
            self.notices
                .push(format!("cannot harvest {endpoint}: {trouble}"));
        }
        harvested.ok()?
    }

    /// It serves the requests to its endpoint that are too unlike the recorded ones.
    fn remember_real(&mut self, endpoint: &str, reply: &Value) {
        let old = self.best.get(endpoint).filter(|old| old.merit == REAL);
        if old.is_none_or(|old| replies::is_failure(&old.reply)) {
            let (reply, merit) = (reply.clone(), REAL);
            self.best.insert(endpoint.into(), Lesson { reply, merit });
        }
        reply.walk(&mut |place, value| {
            if let Value::String(text) = value
                && let Some(secret) = match place.name() {
                    "set-cookie" => text
                        .split(';')
                        .next()
                        .and_then(|pair| Some(pair.split_once('=')?.1)),
                    name => is_credential_name(name).then_some(&**text),
                }
                && !secret.is_empty()
                && !self.secrets.contains(secret)
            {
                self.secrets.insert(secret.into());
            }
        });
    }

    pub fn learn(&mut self, step: &Step) {
        if !self.is_learning || step.met_failure() || self.best_for_call.len() >= MOST_LESSONS {
            return;
        }
        let covered = step.feedback.scores.iter().filter(|s| s.distance == 0.0);
        let merit = (step.succeeded(), covered.count());
        for served in step
            .replies
            .iter()
            .filter(|s| s.name == name::endpoint(&s.name))
        {
            let key = (step.sent.id, served.name.clone());
            let Some(shared) = self.best.get_mut(&served.name) else {
                continue;
            };
            if shared.merit == REAL
                || self
                    .best_for_call
                    .get(&key)
                    .is_some_and(|old| !old.yields_to(merit, &served.reply))
                || replies::status(&served.reply) >= Some(300)
                || replies::payload(&served.reply).len() > LARGEST_LESSON
            {
                continue;
            }
            let reply = served.reply.clone();
            let lesson = Lesson { reply, merit };
            let says_more = replies::is_blank(&shared.reply) || !replies::is_blank(&lesson.reply);
            if says_more && merit.0 >= shared.merit.0 {
                *shared = lesson.clone();
            }
            self.best_for_call.insert(key, lesson);
        }
    }

    pub fn is_blank(&self, endpoint: &str) -> bool {
        self.best
            .get(endpoint)
            .is_some_and(|lesson| replies::is_blank(&lesson.reply))
    }

    /// The reply of an endpoint, unless it is a real one or a saved finding's.
    pub fn made_up(&self, endpoint: &str) -> Option<&Value> {
        let lesson = self
            .best
            .get(endpoint)
            .filter(|lesson| lesson.merit != REAL);
        let lesson = lesson.filter(|_| self.given().all(|name| name != endpoint));
        Some(&lesson?.reply)
    }

    pub fn replace(&mut self, endpoint: &str, reply: Value) {
        if let Some(lesson) = self.best.get_mut(endpoint) {
            lesson.reply = reply;
        }
    }

    /// Makes an endpoint's reply fit a schema.
    pub fn give_form(&mut self, endpoint: &str, schema: &str) {
        let old = self.made_up(endpoint);
        if let Some(new) = old.and_then(|old| solve::formed(old, schema, endpoint)) {
            self.replace(endpoint, new);
        }
    }

    fn is_news(&mut self, subject: &str) -> bool {
        self.noticed.len() < MOST_NOTICES && self.noticed.insert(subject.into())
    }

    pub fn take_notices(&mut self) -> Vec<String> {
        let origins = std::mem::take(&mut self.unrecorded).join(", ");
        let made_up = (!origins.is_empty()).then(|| {
            format!(
                "the app calls {origins}, and the replies that no recording has are made up; \
                 --mock gives real ones"
            )
        });
        made_up.into_iter().chain(self.notices.drain(..)).collect()
    }

    /// The reply of each endpoint, those first that were asked first.
    pub fn all(&self) -> Value {
        let mut room = SAVED_BYTES;
        let lessons = self.best.iter().filter(|(_, lesson)| {
            let left = room.checked_sub(replies::payload(&lesson.reply).len());
            room = left.unwrap_or(room);
            left.is_some()
        });
        Value::Object(
            lessons
                .map(|(name, lesson)| (name.clone(), lesson.reply.clone()))
                .collect(),
        )
    }

    /// The credentials in the real replies that have been served.
    pub fn secrets(&self) -> Vec<String> {
        self.secrets.iter().cloned().collect()
    }
}
