//! The index of a recording, and the choice of the entry that answers a request.

use std::collections::HashMap;
use std::sync::Arc;

use tapfuzz_infer::redact::is_redacted;
use tapfuzz_traffic::{Exchange, Limits, Request, Response, is_loopback};
use url::Url;

use super::call::Call;
use super::echo::Echo;
use super::entry::{Entry, join_replies};
use super::miss::Miss;
use super::operation::Operation;
use super::origins::{Origins, Via, origin_of, same_site};
use super::progress::Progress;
use super::stand_ins::StandIns;
use super::{nearest, volatile};

/// How requests are compared with a recording.
#[derive(Clone, Debug, Default)]
pub struct Matching {
    /// Answer a miss from the nearest entry of the same operation.
    pub nearest: bool,
    /// Names and places of fields that need not be equal.
    pub ignore: Vec<String>,
    /// The fields, besides credentials, that hold stand-ins in a redacted recording.
    pub redacted: Vec<String>,
    /// Values that have stand-ins there, wherever they stand.
    pub secrets: Vec<String>,
    pub limits: Limits,
}

pub struct Library {
    pub matching: Matching,
    pub origins: Origins,
    pub entries: Vec<Entry>,
    /// By route, one operation for each origin that has it.
    routes: HashMap<String, Vec<Operation>>,
    stand_ins: StandIns,
}

pub struct Found<'a> {
    pub response: Arc<Response>,
    /// For a batch, the entry of its first call.
    pub entry: &'a Entry,
    /// What would have been the miss, had the nearest entry not answered.
    pub difference: Option<Miss>,
}

/// The entries that answer a call equally well.
struct Candidates {
    entries: Vec<usize>,
    difference: Option<Miss>,
}

impl Library {
    pub fn new(exchanges: impl IntoIterator<Item = Exchange>, matching: Matching) -> Library {
        let (mut origins, mut entries) = (Origins::default(), Vec::new());
        let mut stand_ins = StandIns::default();
        for exchange in exchanges
            .into_iter()
            .filter(|exchange| exchange.response.is_some())
        {
            let origin = origins.add(&exchange.request.url);
            let redacted = is_redacted(exchange.started).then(|| exchange.request.clone());
            let parts = Entry::of(exchange, origin, &matching);
            if let (Some(request), [_]) = (redacted, &*parts) {
                stand_ins.add(entries.len(), request);
            }
            entries.extend(parts);
        }
        let mut routes = Operation::group(&entries);
        let members: Vec<_> = routes
            .values()
            .flatten()
            .map(|operation| &*operation.entries)
            .collect();
        let learnt = volatile::learn(&entries, &members, &matching.limits);
        for (operation, volatile) in routes.values_mut().flatten().zip(learnt) {
            operation.index(&entries, volatile, &matching.redacted);
        }
        Library {
            matching,
            origins,
            entries,
            routes,
            stand_ins,
        }
    }

    pub fn parse(&self, request: &Request) -> Call {
        Call::new(request, &self.matching.ignore, &self.matching.limits)
    }

    /// The reply to `call`, which is what `request` means. A miss leaves `progress` as it was.
    pub fn answer(
        &self,
        call: &Call,
        request: &Request,
        via: Via,
        progress: &Progress,
    ) -> Result<Found<'_>, Miss> {
        let scope = self.origins.scope(&request.url, via);
        let is_whole = call.batch.is_empty() || self.exact(call, &scope).next().is_some();
        let calls = if is_whole {
            std::slice::from_ref(call)
        } else {
            &call.batch
        };
        let candidates = calls
            .iter()
            .map(|call| self.candidates(call, request, &scope, progress));
        let candidates = candidates.collect::<Result<Vec<_>, Miss>>()?;

        let served = calls.iter().zip(candidates);
        let mut parts: Vec<_> = served
            .map(|(call, candidates)| self.serve(call, candidates, progress))
            .collect();
        if !is_whole {
            let replies: Vec<_> = parts.iter().map(|part| part.response.clone()).collect();
            parts[0].response = Arc::new(join_replies(&replies));
            parts[0].difference = parts.iter_mut().find_map(|part| part.difference.take());
        }
        Ok(parts.swap_remove(0))
    }

    /// A URL of each origin that has the operation of `call`, or else of each that may answer.
    pub fn meant_origins(
        &self,
        call: &Call,
        url: &Url,
        via: Via,
    ) -> impl Iterator<Item = &Url> + use<'_> {
        let scope = self.origins.scope(url, via);
        let first = call.batch.first().unwrap_or(call);
        let having: Vec<_> = self
            .operations(first, &scope)
            .map(|operation| operation.origin)
            .collect();
        let meant = if having.is_empty() { scope } else { having };
        meant.into_iter().map(|origin| self.origins.url(origin))
    }

    pub fn operation(&self, entry: &Entry) -> &Operation {
        let mut operations = self.routes[&entry.call.route()].iter();
        operations
            .find(|operation| operation.origin == entry.origin)
            .expect("each entry is indexed")
    }

    /// The entries of the operations that have the route of `call`.
    pub fn same_route(&self, call: &Call, scope: &[usize]) -> impl Iterator<Item = usize> {
        self.operations(call, scope)
            .flat_map(|operation| operation.entries.iter().copied())
    }

    fn operations(&self, call: &Call, scope: &[usize]) -> impl Iterator<Item = &Operation> {
        let all = self
            .routes
            .get(&call.route())
            .map_or(&[][..], Vec::as_slice);
        scope
            .iter()
            .filter_map(|&origin| all.iter().find(|operation| operation.origin == origin))
    }

    /// For each origin in which `call` has any, its matching entries.
    fn exact(&self, call: &Call, scope: &[usize]) -> impl Iterator<Item = Vec<usize>> {
        self.operations(call, scope).filter_map(|operation| {
            let mut entries = operation.matches(call)?.clone();
            entries.retain(|&index| self.entries[index].suits(call));
            Some(entries).filter(|entries| !entries.is_empty())
        })
    }

    /// The same for a request that has real secrets where redacted entries have stand-ins.
    fn with_stand_ins(&self, call: &Call, request: &Request, scope: &[usize]) -> Vec<Vec<usize>> {
        let matches = self
            .stand_ins
            .matches(request, &self.matching, |index, recorded, sent| {
                let entry = &self.entries[index];
                let operation = self.operation(entry);
                entry.call.name == call.name
                    && entry.suits(call)
                    && operation.key(recorded, true) == operation.key(sent, true)
            });
        let in_origin = |&origin: &usize| {
            let entries = matches.iter().copied();
            entries
                .filter(|&index| self.entries[index].origin == origin)
                .collect::<Vec<_>>()
        };
        scope
            .iter()
            .map(in_origin)
            .filter(|entries| !entries.is_empty())
            .collect()
    }

    fn candidates(
        &self,
        call: &Call,
        request: &Request,
        scope: &[usize],
        progress: &Progress,
    ) -> Result<Candidates, Miss> {
        let mut found: Vec<_> = self.exact(call, scope).collect();
        let translated = found
            .is_empty()
            .then(|| progress.in_recorded_terms(call))
            .flatten();
        if let Some(translated) = &translated {
            found = self.exact(translated, scope).collect();
        }
        if found.is_empty() {
            found = self.with_stand_ins(call, request, scope);
        }
        let title = || call.title(&origin_of(&request.url));
        let call = translated.as_ref().unwrap_or(call);
        if found.is_empty() {
            let near = nearest::find(self, call, scope);
            let mut miss = Miss::new(
                self,
                title(),
                call,
                scope,
                near.as_ref().map(|near| near.entry),
            );
            if scope.is_empty() && is_loopback(&request.url) {
                let advice = "to reach a local server, name the hosts to mock with --host";
                miss.differences.push(advice.into());
            }
            return match near {
                Some(near) if near.is_same_operation && self.matching.nearest => {
                    let twins = self.exact(&near.entry.call, &[near.entry.origin]).next();
                    let mut entries = twins.unwrap_or_else(|| vec![near.index]);
                    entries.retain(|&index| self.entries[index].suits(call));
                    Ok(Candidates {
                        entries: self.best(entries, call),
                        difference: Some(miss),
                    })
                }
                _ => Err(miss),
            };
        }
        let origins = || found.iter().map(|entries| self.entries[entries[0]].origin);
        let first = self.entries[found[0][0]].origin;
        if !origins().all(|origin| same_site(self.origins.url(first), self.origins.url(origin))) {
            return Err(Miss::ambiguous(
                title(),
                origins().map(|origin| self.origins.text(origin)),
            ));
        }
        let entries = found.swap_remove(0);
        // Entries that differ only in stand-ins are told apart by the real values seen earlier.
        let is_unclear = entries.len() > 1 && is_redacted(self.entries[entries[0]].started);
        let translated = is_unclear
            .then(|| progress.in_recorded_terms(call))
            .flatten();
        Ok(Candidates {
            entries: self.best(entries, translated.as_ref().unwrap_or(call)),
            difference: None,
        })
    }

    fn best(&self, entries: Vec<usize>, call: &Call) -> Vec<usize> {
        if entries.len() == 1 {
            return entries;
        }
        // A client that keeps no cookies gets the recorded order all the same, unless the
        // recording shows that they decide who is let in.
        let cookies_matter = entries
            .iter()
            .any(|&index| self.entries[index].was_turned_away());
        let score = |&index: &usize| (self.entries[index].agreement(call, cookies_matter), index);
        let scored: Vec<_> = entries.iter().map(score).collect();
        let top = scored.iter().map(|&(score, _)| score).max();
        scored
            .into_iter()
            .filter(|&(score, _)| Some(score) == top)
            .map(|(_, index)| index)
            .collect()
    }

    fn serve(&self, call: &Call, candidates: Candidates, progress: &Progress) -> Found<'_> {
        let entry = &self.entries[progress.next(&candidates.entries)];
        let echo = Echo::between(&entry.call, call);
        for (recorded, sent) in echo.identifiers() {
            progress.remember(sent, recorded);
        }
        Found {
            response: echo.response(&entry.response, &self.matching.limits),
            entry,
            difference: candidates.difference,
        }
    }
}
