//! Whether one call works for somebody else, and what speaks against that being meant.

use tapfuzz_infer::{Api, Call, noun, words};
use tapfuzz_traffic::Place;

use super::access::{gets_the_same, trespass};
use super::callers::Outsider;
use super::reads::{self, after, content, is_gone, is_ok, relative, route};
use crate::lab::Lab;
use crate::rules::risk::{self, mentions};
use crate::{Step, Stop, Test};

const CHANGING: [&str; 3] = ["PUT", "PATCH", "DELETE"];
/// What outsiders do to a thing that is not theirs.
const APPROACHES: &str = "join request apply application follow subscribe subscription report flag \
                          like vote contact accept redeem";

/// One operation's seed, and somebody else who makes its last call.
pub(super) struct Inquiry<'a, 'l> {
    pub lab: &'a mut Lab<'l>,
    pub api: &'a Api,
    pub seed: &'a Test,
    pub outsider: Outsider,
}

impl Inquiry<'_, '_> {
    /// The seed's preparation, and then these calls by the outsider.
    pub fn theirs<const N: usize>(&self, calls: [&Call; N]) -> Test {
        after(
            self.seed,
            &calls.map(|call| self.outsider.makes(self.api, call)),
        )
    }

    fn operation(&self, call: &Call) -> String {
        self.lab.model.operation_name(call)
    }

    /// The reads of the things that the call's path names, the innermost first.
    fn subjects(&self) -> Vec<Call> {
        let call = self.seed.last();
        let names_one = |at: &usize| {
            self.lab
                .model
                .is_parameter(self.api.operation_of(call), *at)
        };
        let ends = (0..route(call).len()).rev().filter(names_one);
        ends.filter_map(|end| relative(self.lab, call, "GET", end + 1))
            .collect()
    }

    /// A test in which the outsider's call does what the owner's does, if there is one.
    pub fn intrusion(&mut self) -> Result<Option<Test>, Stop> {
        let call = self.seed.last();
        let theirs = self.outsider.makes(self.api, call);
        let is_nobody = self.outsider == Outsider::Nobody;
        let names_a_thing = (0..route(call).len())
            .any(|at| self.lab.model.is_parameter(self.api.operation_of(call), at));
        let tests = match is_nobody {
            false if !names_a_thing => Vec::new(),
            _ if call.is_safe() => vec![after(self.seed, [call, call, &theirs])],
            true => vec![after(self.seed, [&theirs])],
            false => {
                let own = relative(self.lab, call, "GET", route(call).len());
                let mut reads =
                    Vec::from_iter(own.into_iter().chain(self.subjects().into_iter().take(1)));
                reads.dedup();
                let framed = |read| after(self.seed, [read, read, &theirs, read]);
                reads.iter().map(framed).collect()
            }
        };
        for test in tests {
            if self.works(&test)? {
                return Ok(Some(test));
            }
        }
        Ok(None)
    }

    fn works(&mut self, test: &Test) -> Result<bool, Stop> {
        let (call, is_nobody) = (self.seed.last(), self.outsider == Outsider::Nobody);
        let steps = self.lab.observe(test.clone())?;
        Ok(match steps.last() {
            _ if !is_nobody => trespass(&steps).is_some(),
            Some(last) if call.is_safe() => is_ok(last) && gets_the_same(&steps),
            // Some apps refuse with 200, in a reply of another form.
            Some(last) if is_ok(last) => {
                let own = self.lab.observe(self.seed.clone())?;
                let is_alike = |own: &Step| content(own).keys().eq(content(last).keys());
                own.last()
                    .is_some_and(|own| own.status() == last.status() && is_alike(own))
            }
            _ => false,
        })
    }

    /// Why the outsider should have been refused, by what else the app refuses them.
    pub fn grounds(&mut self) -> Result<Option<String>, Stop> {
        let (call, who) = (self.seed.last(), self.outsider.name());
        let (depth, is_change) = (route(call).len(), CHANGING.contains(&&*call.method));
        let last = route(call).pop().map(words).unwrap_or_default();
        let is_approach =
            call.method == "POST" && last.iter().any(|word| mentions(&[noun(word)], APPROACHES));
        for read in self.subjects().into_iter().filter(|_| !is_approach) {
            // A private account may well have a public picture, or take messages.
            let kind = route(&read).into_iter().nth_back(1).map(noun);
            if mentions(kind.as_slice(), risk::ACCOUNTS) && !is_change {
                continue;
            }
            let test = after(self.seed, [&read, &self.outsider.makes(self.api, &read)]);
            let steps = self.lab.observe(test)?;
            let [.., own, theirs] = &steps[..] else {
                continue;
            };
            if is_ok(own) && is_kept_out(theirs) {
                return Ok(Some(format!(
                    "{} is refused to {who}",
                    self.operation(&read)
                )));
            }
            if (is_change || !says_public(own))
                && let Some(grounds) = self.unlisted(&read)?
            {
                return Ok(Some(grounds));
            }
        }
        match is_change
            && self
                .lab
                .model
                .is_parameter(self.api.operation_of(call), depth.max(1) - 1)
        {
            true => self.refused_writes(),
            false => Ok(None),
        }
    }

    /// What the outsider gets by making the thing that `call` names, if the seed makes it, and
    /// then by these calls. Each comes with whether it is the outsider's too.
    fn on_their_own(&mut self, call: &Call, calls: &[(&Call, bool)]) -> Result<Vec<Step>, Stop> {
        if reads::maker(self.seed, route(call).len() - 1).is_none() {
            return Ok(Vec::new());
        }
        let preparation = &self.seed.calls[..self.seed.calls.len() - 1];
        let all = preparation
            .iter()
            .map(|call| (call, true))
            .chain(calls.iter().copied());
        let make = |(call, is_theirs): (&Call, bool)| match is_theirs {
            true => self.outsider.makes(self.api, call),
            false => call.clone(),
        };
        let calls = all.map(make).collect();
        self.lab.observe(Test { calls })
    }

    fn cannot_create(&mut self, call: &Call) -> Result<bool, Stop> {
        let steps = self.on_their_own(call, &[])?;
        Ok(steps
            .iter()
            .any(|step| step.is_unauthorised() && !step.sent.is_safe()))
    }

    /// For a thing that `call` reads, and that its collection keeps from the outsider.
    fn unlisted(&mut self, call: &Call) -> Result<Option<String>, Stop> {
        let Some(list) = relative(self.lab, call, "GET", route(call).len() - 1) else {
            return Ok(None);
        };
        let test = after(
            self.seed,
            [call, &list, &self.outsider.makes(self.api, &list)],
        );
        let steps = self.lab.observe(test)?;
        let [.., read, own, theirs] = &steps[..] else {
            return Ok(None);
        };
        let (list, who) = (self.operation(&list), self.outsider.name());
        if self.outsider == Outsider::Nobody {
            let is_closed = is_ok(own) && theirs.is_unauthorised() && self.cannot_create(call)?;
            return Ok(is_closed.then(|| format!("{list} and the creation ask for credentials")));
        }
        // The list may be a page that lacks the newest thing, but the two have none in common.
        let id = route(&read.sent).pop();
        let thing = content(read);
        let key = thing.iter().find(|(_, value)| value.text() == id);
        let ids = |step| -> Vec<_> {
            let all = content(step).into_iter();
            let is_id =
                |at: &Place| key.is_some_and(|(key, _)| at.name() == key.name()) && at.0.len() <= 3;
            all.filter(|(at, _)| is_id(at)).map(|(_, id)| id).collect()
        };
        let (ours, others) = (ids(own), ids(theirs));
        let is_private =
            is_ok(theirs) && !ours.is_empty() && !others.iter().any(|id| ours.contains(id));
        // Staff may read what a customer has made, but not the other way round.
        let is_mutual = is_private && {
            let steps = self.on_their_own(call, &[(call, false)])?;
            !steps.is_empty() && steps.iter().all(is_ok)
        };
        Ok(is_mutual.then(|| format!("{list} shows {who} only their own")))
    }

    /// For a change to a thing that the outsider may read, but not change in another way.
    fn refused_writes(&mut self) -> Result<Option<String>, Stop> {
        let (call, who) = (self.seed.last(), self.outsider.name());
        let is_nobody = self.outsider == Outsider::Nobody;
        if is_nobody && self.cannot_create(call)? {
            return Ok(Some("the creation asks for credentials".into()));
        }
        for method in CHANGING.into_iter().filter(|method| *method != call.method) {
            let Some(other) = relative(self.lab, call, method, route(call).len()) else {
                continue;
            };
            let steps = self.lab.observe(self.theirs([&other]))?;
            // If it works on their own thing, it is not their role that is refused.
            if steps.last().is_some_and(Step::is_unauthorised)
                && match is_nobody {
                    true => method != "DELETE",
                    false => self
                        .on_their_own(call, &[(&other, true)])?
                        .last()
                        .is_some_and(is_ok),
                }
            {
                return Ok(Some(format!(
                    "{} is refused to {who}",
                    self.operation(&other)
                )));
            }
        }
        Ok(None)
    }
}

fn is_kept_out(step: &Step) -> bool {
    step.is_unauthorised() || is_gone(step)
}

/// Whether a thing says of itself that it is for all to see.
fn says_public(read: &Step) -> bool {
    content(read).iter().any(|(place, value)| {
        let (name, text) = (words(place.name()), value.text().unwrap_or_default());
        match text {
            "true" => mentions(&name, "public published shared"),
            "false" => mentions(&name, "private secret"),
            _ => mentions(&words(text), "public published unlisted"),
        }
    })
}
