//! The odd replies that an app keeps beyond their call, as it does a token.
//!
//! What fails from then on is due to that reply, and only a restart takes it back.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexMap;
use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::Value;

use crate::Step;
use crate::replies::{self, Served, Standing, name};

/// How many calls have to go wrong without asking again before the app is restarted.
const QUIET_CALLS: u32 = 3;
const MOST_RESTARTS: u32 = 3;
const MOST_SUCCESSES: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Kept {
    /// By endpoint, if the last reply that the running app got from it was odd.
    latest: IndexMap<String, Latest>,
    /// The ids of the calls that have led to each endpoint.
    askers: HashMap<String, HashSet<u32>>,
    /// The [`fingerprint`]s of the calls that have succeeded.
    successes: HashSet<u64>,
    /// Endpoints whose reply the app kept after we had changed it. The search changes it no more.
    pinned: HashSet<String>,
    restarts: u32,
}

struct Latest {
    served: Served,
    /// Of the call that got it: its fingerprint, the replies that came first, and the app's status.
    call: u64,
    before: Vec<Value>,
    status: Option<u16>,
    /// The schema that it was read by, if it is blank.
    schema: Option<String>,
    quiet_calls: u32,
    has_been_blamed: bool,
}

/// Of what the app is sent, without what third parties answer.
fn fingerprint(call: &Call) -> u64 {
    let mut hasher = DefaultHasher::new();
    let parts = call.input.fields().iter();
    call.id.hash(&mut hasher);
    parts
        .filter(|(part, _)| part != Part::Replies.name())
        .for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

impl Kept {
    pub fn begin_life(&mut self) {
        self.latest.clear();
    }

    pub fn note_request(&mut self, endpoint: &str) {
        self.latest.shift_remove(endpoint);
    }

    pub fn note_blank_read(&mut self, endpoint: &str, schema: String) {
        if let Some(latest) = self.latest.get_mut(endpoint) {
            latest.schema.get_or_insert(schema);
        }
    }

    pub fn is_pinned(&self, endpoint: &str) -> bool {
        self.pinned.contains(endpoint)
    }

    /// Gives the kept replies that the failure of a step may be due to. `script` is what its test
    /// had for it. The checking of a finding repeats one call, which says little of the others.
    pub fn note_call(
        &mut self,
        step: &Step,
        script: &[(String, Value)],
        is_checking: bool,
    ) -> Vec<Served> {
        if self.askers.is_empty() && step.replies.is_empty() {
            return Vec::new();
        }
        let (call, mut blamed) = (fingerprint(&step.sent), Vec::new());
        // A call that never asks anyone, and finds nothing in the database, has its cause there.
        let may_depend = step.feedback.queries.iter().all(|query| query.found)
            || self.askers.values().any(|ids| ids.contains(&step.sent.id));
        self.latest.retain(|endpoint, latest| {
            let is_asker = self.askers[endpoint].contains(&step.sent.id);
            if is_asker && step.succeeded() {
                latest.quiet_calls = 0;
                // A reply that was built, and that calls succeed with, is as good as a real one.
                return latest.is_blank() || latest.served.standing != Standing::MadeUp;
            }
            // Another odd reply, or a new refusal, may have kept the app from asking.
            let mut odd = step.replies.iter().filter(|served| served.is_odd());
            let is_alike = step.status() == latest.status;
            if odd.any(|served| !latest.before.contains(&served.reply))
                || (step.is_refused() && !is_alike)
            {
                return true;
            }
            let is_known = call == latest.call || self.successes.contains(&call);
            let is_scripted = script.iter().any(|(_, own)| *own == latest.served.reply);
            let is_due = match latest.has_been_blamed {
                true => (is_known && may_depend) || (is_asker && is_alike),
                false => is_asker && (is_known || (is_scripted && is_alike)),
            };
            let counts = is_due && !step.succeeded() && (latest.is_blank() || !is_checking);
            latest.quiet_calls += u32::from(counts);
            if is_due && step.has_failed() {
                latest.has_been_blamed = true;
                blamed.push(latest.served.clone());
            }
            true
        });
        if step.succeeded() && self.successes.len() < MOST_SUCCESSES {
            self.successes.insert(call);
        }
        self.note_replies(step, call);
        blamed
    }

    fn note_replies(&mut self, step: &Step, call: u64) {
        for (index, served) in step.replies.iter().enumerate() {
            let endpoint = name::endpoint(&served.name);
            let askers = self.askers.entry(endpoint.into()).or_default();
            askers.insert(step.sent.id);
            self.note_request(endpoint);
            if served.is_odd() && !replies::is_failure(&served.reply) {
                let before = step.replies[..index].iter();
                let latest = Latest {
                    served: Served {
                        name: endpoint.into(),
                        is_own: false,
                        is_kept: true,
                        ..served.clone()
                    },
                    call,
                    before: before.map(|served| served.reply.clone()).collect(),
                    status: step.status(),
                    schema: None,
                    quiet_calls: 0,
                    has_been_blamed: false,
                };
                self.latest.insert(endpoint.into(), latest);
            }
        }
    }

    /// If a restart is called for, the endpoints whose blank reply needs a form, with their schemas.
    pub fn take_restart(&mut self) -> Option<Vec<(String, String)>> {
        let is_due =
            |latest: &Latest| latest.can_be_bettered() && latest.quiet_calls >= QUIET_CALLS;
        if self.restarts == MOST_RESTARTS || !self.latest.values().any(is_due) {
            return None;
        }
        self.restarts += 1;
        let mut forms = Vec::new();
        for (endpoint, latest) in &mut self.latest {
            if std::mem::take(&mut latest.quiet_calls) == 0 {
                continue;
            }
            match latest.schema.take() {
                Some(schema) => forms.push((endpoint.clone(), schema)),
                None if latest.can_be_bettered() => drop(self.pinned.insert(endpoint.clone())),
                None => {}
            }
        }
        Some(forms)
    }
}

impl Latest {
    fn is_blank(&self) -> bool {
        replies::is_blank(&self.served.reply)
    }

    fn can_be_bettered(&self) -> bool {
        self.schema.is_some() || matches!(self.served.standing, Standing::Instead(_))
    }
}

#[cfg(test)]
mod tests {
    use tapfuzz_traffic::{Request, Response};

    use super::*;
    use crate::Outcome;

    const PASS: &str = "GET https://gate.test/pass";

    fn step(status: u16, asked: &[&str]) -> Step {
        let response = Response {
            status,
            ..Response::default()
        };
        let request = Request::new(http::Method::GET, "https://gate.test".parse().unwrap());
        let mut step = Step::new(Call::default(), Outcome::Reply(response));
        step.replies.extend(asked.iter().map(|&name| Served {
            name: name.into(),
            reply: replies::blank(&request),
            is_own: false,
            is_kept: false,
            standing: Standing::MadeUp,
        }));
        step
    }

    /// Whether the first call's blank reply is blamed for the `later` ones, and leads to a restart.
    fn verdict(later: &Step) -> (bool, bool) {
        let mut kept = Kept::default();
        kept.note_call(&step(500, &[PASS]), &[], false);
        kept.note_blank_read(PASS, "{}".into());
        let blamed = (0..QUIET_CALLS).flat_map(|_| kept.note_call(later, &[], false));
        (blamed.count() > 0, kept.take_restart().is_some())
    }

    #[test]
    fn only_a_call_that_fails_again_without_asking_shows_that_a_reply_was_kept() {
        assert_eq!(verdict(&step(500, &[])), (true, true));
        let other = "GET https://gate.test/other";
        for later in [step(200, &[]), step(400, &[]), step(500, &[other])] {
            assert_eq!(verdict(&later), (false, false));
        }
    }
}
