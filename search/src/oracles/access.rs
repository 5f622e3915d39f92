//! A protected operation that works with no credentials, or on another user's resource.
//!
//! Nothing says which operations are meant to be open. So each finding rests on grounds: a promise
//! of the schema, or something like it that the app itself refuses.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tapfuzz_infer::{Api, Call, noun, words};

use super::Proof;
use super::callers::{Outsider, are_same, is_anonymous};
use super::reads::{self, Framed, after, content, is_gone, is_ok, is_read, name, relative, route};
use crate::lab::{Lab, Suspicion};
use crate::rules::risk::{self, mentions};
use crate::{Fault, Step, Stop, Test};

pub(super) const PROMISED: &str = "the schema asks for credentials";
const CHANGING: [&str; 3] = ["PUT", "PATCH", "DELETE"];
/// Words for the parts of an API that are not for the public.
const RESTRICTED: &str = "admin internal private secure protected";
/// Words for what has to be open, whatever a schema says of all operations.
const OPEN: &str = "login logon signin signup register registration authenticate auth token \
                    health healthz ping public";

pub(super) fn open_door(step: &Step) -> Option<Proof> {
    let status = step
        .status()
        .filter(|_| is_ok(step) && is_anonymous(&step.sent))?;
    Some(Proof::saying(format!(
        "it answers {status} to a call with no credentials"
    )))
}

pub(super) fn trespass(steps: &[Step]) -> Option<Proof> {
    let is_other = |own: &Step, other: &Step| {
        is_ok(other) && !other.sent.is_by_stranger() && !are_same(&own.sent, &other.sent)
    };
    if let Some(framed) = Framed::of(steps).filter(|framed| !framed.middle.sent.is_safe()) {
        let (write, read) = (framed.middle, framed.after);
        let change = framed.change().filter(|_| is_other(read, write))?;
        let (status, read) = (write.status()?, name(read));
        let words =
            format!("it answers another user {status}, and the owner's {read} then {change}");
        return Some(Proof {
            later_calls: 1,
            ..Proof::saying(words)
        });
    }
    let [.., own, other] = steps else {
        return None;
    };
    let is_shown = is_read(own) && is_other(own, other) && gets_the_same(steps);
    is_shown.then(|| Proof::saying("it shows another user what it shows the owner".into()))
}

/// Whether the last step reads what the one or two before it do, and that is something.
fn gets_the_same(steps: &[Step]) -> bool {
    let Some((other, earlier)) = steps.split_last() else {
        return false;
    };
    let is_twin = |own: &&Step| is_read(own) && route(&own.sent) == route(&other.sent);
    let count = earlier.iter().rev().take(2).take_while(is_twin).count();
    count > 0
        && is_read(other)
        && !content(other).is_empty()
        && reads::difference(&earlier[earlier.len() - count..], other).is_none()
}

fn is_kept_out(step: &Step) -> bool {
    step.is_unauthorised() || is_gone(step)
}

#[derive(Default)]
pub(super) struct Probes {
    /// By operation, whether its seed is refused to a caller with no credentials.
    guarded: HashMap<usize, bool>,
    /// The schema's credentials were found to be asked for nowhere, which is one fault.
    is_all_open: bool,
}

/// One operation's seed, and somebody else who makes its last call.
struct Inquiry<'a, 'l> {
    lab: &'a mut Lab<'l>,
    api: &'a Api,
    seed: &'a Test,
    outsider: Outsider,
}

impl Probes {
    pub fn probe(&mut self, lab: &mut Lab, seed: &Test) -> Result<(), Stop> {
        let (api, call) = (lab.model.api, seed.last());
        let promised = api.operations[api.operation_of(call)].promised.as_ref();
        let is_promised = promised.is_some_and(|one| one.credentials().is_some());
        if !(lab.model.rules.has_credentials || is_promised)
            || !matches!(&*call.method, "GET" | "POST" | "PUT" | "PATCH" | "DELETE")
            || risk::logs_out(call)
            || mentions(&path_words(call), OPEN)
        {
            return Ok(());
        }
        for outsider in Outsider::all(&lab.model, call) {
            let is_nobody = outsider == Outsider::Nobody;
            let fault = if is_nobody {
                Fault::NoCredentials
            } else {
                Fault::OtherUser
            };
            if !lab.model.looks_for(fault) {
                continue;
            }
            let mut inquiry = Inquiry {
                lab,
                api,
                seed,
                outsider,
            };
            let Some(test) = inquiry.intrusion()? else {
                continue;
            };
            let mut grounds = match is_nobody {
                true => self.grounds_against_nobody(&mut inquiry, is_promised)?,
                false => None,
            };
            if grounds.is_none() {
                grounds = inquiry.grounds()?;
            }
            let test = if is_nobody {
                inquiry.theirs([call])
            } else {
                test
            };
            if grounds.is_some() {
                lab.examine(
                    Suspicion {
                        grounds,
                        ..fault.into()
                    },
                    test,
                )?;
                // What is open to all is open to other users.
                break;
            }
        }
        Ok(())
    }

    fn grounds_against_nobody(
        &mut self,
        inquiry: &mut Inquiry,
        is_promised: bool,
    ) -> Result<Option<String>, Stop> {
        let (api, call) = (inquiry.api, inquiry.seed.last());
        if is_promised && !self.is_all_open {
            self.is_all_open = self.find_guarded(inquiry, &[])?.is_none();
            return Ok(Some(match self.is_all_open {
                true => format!("{PROMISED}, and no operation refuses a call without"),
                false => PROMISED.into(),
            }));
        }
        let own = route(call);
        let area = own
            .iter()
            .position(|word| mentions(&words(word), RESTRICTED));
        if let Some(area) = area
            && let Some(other) = self.find_guarded(inquiry, &own[..=area])?
        {
            return Ok(Some(format!(
                "{} asks for credentials",
                api.operations[other]
            )));
        }
        for other in Outsider::all(&inquiry.lab.model, call).split_off(1) {
            let test = after(inquiry.seed, [&other.makes(api, call)]);
            if inquiry.lab.observe(test)?.last().and_then(Step::status) == Some(403) {
                return Ok(Some(format!("it answers 403 to {}", other.name())));
            }
        }
        Ok(None)
    }

    /// An operation whose path starts so, and which refuses a caller with no credentials.
    fn find_guarded(
        &mut self,
        inquiry: &mut Inquiry,
        start: &[&str],
    ) -> Result<Option<usize>, Stop> {
        let Inquiry { lab, api, .. } = inquiry;
        for operation in 0..api.operations.len() {
            let seed = lab.archive.first_seed(operation);
            let Some(seed) = seed.filter(|seed| route(seed.last()).starts_with(start)) else {
                continue;
            };
            if let Entry::Vacant(unknown) = self.guarded.entry(operation) {
                let test = after(&seed, [&Outsider::Nobody.makes(api, seed.last())]);
                let is_guarded = lab.observe(test)?.last().is_some_and(Step::is_unauthorised);
                unknown.insert(is_guarded);
            }
            if self.guarded[&operation] {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }
}

fn path_words(call: &Call) -> Vec<String> {
    let joined = |segment: &str| words(segment).concat();
    route(call).into_iter().map(joined).collect()
}

impl Inquiry<'_, '_> {
    /// The seed's preparation, and then these calls by the outsider.
    fn theirs<const N: usize>(&self, calls: [&Call; N]) -> Test {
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
    fn intrusion(&mut self) -> Result<Option<Test>, Stop> {
        let (call, subject) = (self.seed.last(), self.subjects().into_iter().next());
        let theirs = self.outsider.makes(self.api, call);
        let is_nobody = self.outsider == Outsider::Nobody;
        let names_a_thing = (0..route(call).len())
            .any(|at| self.lab.model.is_parameter(self.api.operation_of(call), at));
        let test = match &subject {
            _ if !is_nobody && !names_a_thing => return Ok(None),
            _ if call.is_safe() => after(self.seed, [call, call, &theirs]),
            Some(read) if !is_nobody => after(self.seed, [read, read, &theirs, read]),
            None if !is_nobody => return Ok(None),
            _ => after(self.seed, [&theirs]),
        };
        let steps = self.lab.observe(test.clone())?;
        let works = match steps.last() {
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
        };
        Ok(works.then_some(test))
    }

    /// Why the outsider should have been refused, by what else the app refuses them.
    fn grounds(&mut self) -> Result<Option<String>, Stop> {
        let (call, who) = (self.seed.last(), self.outsider.name());
        let depth = route(call).len();
        for read in self.subjects() {
            let last = route(&read).len() - 1;
            // A private account may well have a public picture, or take messages.
            let kind = route(&read)
                .get(last.wrapping_sub(1))
                .map(|word| noun(word));
            let is_account = mentions(kind.as_slice(), risk::ACCOUNTS);
            if (is_account && !CHANGING.contains(&&*call.method)) || read == *call {
                continue;
            }
            let test = after(self.seed, [&read, &self.outsider.makes(self.api, &read)]);
            if let [.., own, theirs] = &self.lab.observe(test)?[..]
                && is_ok(own)
                && is_kept_out(theirs)
            {
                return Ok(Some(format!(
                    "{} is refused to {who}",
                    self.operation(&read)
                )));
            }
        }
        let is_thing = self
            .lab
            .model
            .is_parameter(self.api.operation_of(call), depth.max(1) - 1);
        match &*call.method {
            "GET" if is_thing => self.unlisted(),
            method if is_thing && CHANGING.contains(&method) => self.refused_writes(),
            _ => Ok(None),
        }
    }

    /// What the outsider gets by making the thing that the call names, if the seed makes it, and
    /// then by these calls. Each comes with whether it is the outsider's too.
    fn on_their_own(&mut self, calls: &[(&Call, bool)]) -> Result<Vec<Step>, Stop> {
        let depth = route(self.seed.last()).len();
        if reads::maker(self.seed, depth - 1).is_none() {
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

    fn cannot_create(&mut self) -> Result<bool, Stop> {
        let steps = self.on_their_own(&[])?;
        Ok(steps
            .iter()
            .any(|step| step.is_unauthorised() && !step.sent.is_safe()))
    }

    /// For the read of a thing that its collection keeps from the outsider.
    fn unlisted(&mut self) -> Result<Option<String>, Stop> {
        let call = self.seed.last();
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
            let is_closed = is_ok(own) && theirs.is_unauthorised() && self.cannot_create()?;
            return Ok(is_closed.then(|| format!("{list} and the creation ask for credentials")));
        }
        // The list may be a page that lacks the newest thing, but the two have none in common.
        let id = route(&read.sent).pop();
        let thing = content(read);
        let key = thing.iter().find(|(_, value)| value.text() == id);
        let ids = |step| -> Vec<_> {
            let all = content(step).into_iter();
            let is_id = |at: &tapfuzz_traffic::Place| {
                key.is_some_and(|(key, _)| at.name() == key.name()) && at.0.len() <= 3
            };
            all.filter(|(at, _)| is_id(at)).map(|(_, id)| id).collect()
        };
        let (ours, others) = (ids(own), ids(theirs));
        let is_private =
            is_ok(theirs) && !ours.is_empty() && !others.iter().any(|id| ours.contains(id));
        // Staff may read what a customer has made, but not the other way round.
        let is_mutual = is_private && {
            let steps = self.on_their_own(&[(call, false)])?;
            !steps.is_empty() && steps.iter().all(is_ok)
        };
        Ok(is_mutual.then(|| format!("{list} shows {who} only their own")))
    }

    /// For a change to a thing that the outsider may read, but not change in another way.
    fn refused_writes(&mut self) -> Result<Option<String>, Stop> {
        let (call, who) = (self.seed.last(), self.outsider.name());
        let is_nobody = self.outsider == Outsider::Nobody;
        if is_nobody && self.cannot_create()? {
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
                        .on_their_own(&[(&other, true)])?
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
