//! Matching real secrets to their stand-ins where they are no field of their own: inside XML, a
//! path or a longer value.
//!
//! A stand-in depends on the name and format of a secret, and not on its value. So a request with
//! the real secret and the recorded one become equal when each is redacted by itself.

use std::collections::HashMap;
use std::sync::OnceLock;

use tapfuzz_infer::redact::Redactor;
use tapfuzz_traffic::{Exchange, Request};

use super::call::Call;
use super::library::Matching;

#[derive(Default)]
pub struct StandIns {
    /// The requests of redacted entries, with the index of each entry.
    requests: Vec<(usize, Request)>,
    /// The same by route, redacted again. Most runs never need it.
    calls: OnceLock<HashMap<String, Vec<(usize, Call)>>>,
}

impl StandIns {
    pub fn add(&mut self, entry: usize, request: Request) {
        self.requests.push((entry, request));
    }

    /// The entries for which `is_same` holds of their call and of the request's, both redacted.
    pub fn matches(
        &self,
        request: &Request,
        matching: &Matching,
        is_same: impl Fn(usize, &Call, &Call) -> bool,
    ) -> Vec<usize> {
        if self.requests.is_empty() {
            return Vec::new();
        }
        let calls = self.calls.get_or_init(|| {
            let mut calls = HashMap::<_, Vec<_>>::new();
            for (entry, request) in &self.requests {
                let call = redacted(request, matching);
                calls.entry(call.route()).or_default().push((*entry, call));
            }
            calls
        });
        let sent = redacted(request, matching);
        let same_route = calls.get(&sent.route()).into_iter().flatten();
        let same = same_route.filter(|(entry, recorded)| is_same(*entry, recorded, &sent));
        same.map(|(entry, _)| *entry).collect()
    }
}

fn redacted(request: &Request, matching: &Matching) -> Call {
    let mut exchange = Exchange::new(request.clone(), None);
    let mut redactor = Redactor::new(&matching.redacted).knowing(&matching.secrets);
    redactor.learn(&exchange);
    redactor.apply(&mut exchange);
    Call::new(&exchange.request, &matching.ignore, &matching.limits)
}
