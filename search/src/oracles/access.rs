//! A protected operation that works with no credentials, or on another user's resource.
//!
//! Nothing says which operations are meant to be open. So each finding rests on grounds: a promise
//! of the schema, or something like it that the app itself refuses.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tapfuzz_infer::{Call, Segment, words};

use super::Proof;
use super::callers::{Outsider, are_same, is_anonymous};
use super::inquiry::Inquiry;
use super::reads::{self, Framed, after, content, is_ok, is_read, name, route};
use crate::lab::{Lab, Suspicion};
use crate::rules::risk::{self, mentions};
use crate::{Fault, Step, Stop, Test};

pub(super) const PROMISED: &str = "the schema asks for credentials";
/// Words for the parts of an API that are not for the public.
const RESTRICTED: &str = "admin internal private secure protected";
/// Words for what has to be open, whatever a schema says of all operations.
const OPEN: &str = "login logon signin signup register registration authenticate auth token \
                    health healthz ping refresh";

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
pub(super) fn gets_the_same(steps: &[Step]) -> bool {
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

#[derive(Default)]
pub(super) struct Probes {
    /// By operation, whether its seed is refused to a caller with no credentials.
    guarded: HashMap<usize, bool>,
    /// The schema's credentials were found to be asked for nowhere, which is one fault.
    is_all_open: bool,
}

impl Probes {
    pub fn probe(&mut self, lab: &mut Lab, seed: &Test) -> Result<(), Stop> {
        let (api, call) = (lab.model.api, seed.last());
        let promised = api.operations[api.operation_of(call)].promised.as_ref();
        let is_promised = promised.is_some_and(|one| one.credentials().is_some());
        if !(lab.model.rules.has_credentials || is_promised)
            || !matches!(&*call.method, "GET" | "POST" | "PUT" | "PATCH" | "DELETE")
            || risk::logs_out(call)
            || is_meant_open(lab, call)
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
        let is_literal = |index| !(inquiry.lab.model).is_parameter(api.operation_of(call), index);
        let area = (0..own.len()).find(|&i| is_literal(i) && mentions(&words(own[i]), RESTRICTED));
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

/// Whether the last word of its path says that anybody may call it.
fn is_meant_open(lab: &Lab, call: &Call) -> bool {
    let path = &lab.model.api.operations[lab.model.api.operation_of(call)].path;
    let literals = path.iter().filter_map(Segment::literal);
    let names: Vec<_> = literals.map(|word| words(word).concat()).collect();
    let last = names.iter().rfind(|name| !name.is_empty()).cloned();
    let is_public = names.iter().any(|name| name == "public");
    (is_public || mentions(last.as_slice(), OPEN)) && !mentions(&names, RESTRICTED)
}
