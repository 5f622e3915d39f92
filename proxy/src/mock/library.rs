//! The index of a recording, and the choice of the entry that answers a request.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tapfuzz_traffic::{Exchange, Limits, Request, Response};
use url::Url;

use super::call::Call;
use super::echo::Echo;
use super::entry::{Entry, join_replies};
use super::field::{Field, Role};
use super::miss::Miss;
use super::origins::{Origins, Via, origin_of, same_site};
use super::progress::Progress;
use super::{nearest, volatile};

/// How requests are compared with a recording.
#[derive(Clone, Debug, Default)]
pub struct Matching {
    /// Answer a miss from the nearest entry of the same operation.
    pub nearest: bool,
    /// Names and places of fields that need not be equal.
    pub ignore: Vec<String>,
    pub limits: Limits,
}

pub struct Library {
    pub matching: Matching,
    pub origins: Origins,
    pub entries: Vec<Entry>,
    /// By route, one operation for each origin that has it.
    routes: HashMap<String, Vec<Operation>>,
}

/// The entries that share an origin, a method, a path and an operation name.
#[derive(Default)]
pub struct Operation {
    origin: usize,
    entries: Vec<usize>,
    /// Patterns of the fields that were learnt to be volatile.
    volatile: HashSet<String>,
    /// Entries in recorded order, by the values of their exact fields.
    by_key: HashMap<String, Vec<usize>>,
    /// Those whose request body is unknown, by their other exact fields.
    by_key_without_body: HashMap<String, Vec<usize>>,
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

impl Operation {
    pub fn is_exact(&self, field: &Field) -> bool {
        field.role == Role::Exact
            && (self.volatile.is_empty() || !self.volatile.contains(&*field.pattern()))
    }

    fn key(&self, call: &Call, with_body: bool) -> String {
        let mut key = String::new();
        let counts = |field: &&Field| {
            self.is_exact(field) && (with_body || !field.place.starts_with("body"))
        };
        for field in call.fields.iter().filter(counts) {
            let (is_string, text) = field.meaning();
            key.push(if is_string { 's' } else { 'j' });
            for part in [&*field.place, &text] {
                key.push_str(&part.len().to_string());
                key.push(':');
                key.push_str(part);
            }
        }
        key
    }

    fn matches(&self, call: &Call) -> Option<&Vec<usize>> {
        let without_body = || self.by_key_without_body.get(&self.key(call, false));
        self.by_key.get(&self.key(call, true)).or_else(without_body)
    }
}

impl Library {
    pub fn new(exchanges: impl IntoIterator<Item = Exchange>, matching: Matching) -> Library {
        let (mut origins, mut entries) = (Origins::default(), Vec::new());
        for exchange in exchanges
            .into_iter()
            .filter(|exchange| exchange.response.is_some())
        {
            let origin = origins.add(&exchange.request.url);
            entries.extend(Entry::of(
                exchange,
                origin,
                &matching.ignore,
                &matching.limits,
            ));
        }
        let mut routes = HashMap::<_, Vec<Operation>>::new();
        for (
            index,
            &Entry {
                origin, ref call, ..
            },
        ) in entries.iter().enumerate()
        {
            let operations = routes.entry(call.route()).or_default();
            match operations
                .iter_mut()
                .find(|operation| operation.origin == origin)
            {
                Some(operation) => operation.entries.push(index),
                None => operations.push(Operation {
                    origin,
                    entries: vec![index],
                    ..Operation::default()
                }),
            }
        }
        let members: Vec<_> = routes
            .values()
            .flatten()
            .map(|operation| &*operation.entries)
            .collect();
        let learnt = volatile::learn(&entries, &members, &matching.limits);
        for (operation, volatile) in routes.values_mut().flatten().zip(learnt) {
            operation.volatile = volatile;
            let uploads = operation
                .entries
                .iter()
                .flat_map(|&index| entries[index].dropped_uploads());
            operation.volatile.extend(uploads);
            for &index in &operation.entries {
                let Entry {
                    call, lacks_body, ..
                } = &entries[index];
                let key = operation.key(call, !lacks_body);
                let table = match lacks_body {
                    true => &mut operation.by_key_without_body,
                    false => &mut operation.by_key,
                };
                table.entry(key).or_default().push(index);
            }
        }
        Library {
            matching,
            origins,
            entries,
            routes,
        }
    }

    pub fn parse(&self, request: &Request) -> Call {
        Call::new(request, &self.matching.ignore, &self.matching.limits)
    }

    /// The reply to `call`, which was sent to `url`. A miss leaves `progress` as it was.
    pub fn answer(
        &self,
        call: &Call,
        url: &Url,
        via: Via,
        progress: &Progress,
    ) -> Result<Found<'_>, Miss> {
        let scope = self.origins.scope(url, via);
        let is_whole = call.batch.is_empty() || self.exact(call, &scope).next().is_some();
        let calls = if is_whole {
            std::slice::from_ref(call)
        } else {
            &call.batch
        };
        let candidates = calls
            .iter()
            .map(|call| self.candidates(call, url, &scope, progress));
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

    fn candidates(
        &self,
        call: &Call,
        url: &Url,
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
        let title = || call.title(&origin_of(url));
        let call = translated.as_ref().unwrap_or(call);
        if found.is_empty() {
            let near = nearest::find(self, call, scope);
            let miss = Miss::new(
                self,
                title(),
                call,
                scope,
                near.as_ref().map(|near| near.entry),
            );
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
        Ok(Candidates {
            entries: self.best(found.swap_remove(0), call),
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
