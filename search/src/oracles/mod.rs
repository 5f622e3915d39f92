//! The faults that take more than a status to see.
//!
//! Each has a proof, which is a function of a test's steps alone, so confirming, shrinking and
//! replay treat them all alike. Most also have a probe, which makes the tests that could give one.

mod access;
mod callers;
pub(crate) mod injection;
mod inquiry;
mod reads;
mod resources;
mod schema;
mod traces;

use std::collections::HashSet;
use std::rc::Rc;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use tapfuzz_infer::schema::Contract;
use tapfuzz_infer::{Api, Part, Protocol};
use tapfuzz_traffic::Value;

pub(crate) use self::callers::like;
pub(crate) use self::resources::Writes;
use crate::archive::Gain;
use crate::lab::{Lab, Suspicion, Trial};
use crate::{Fault, Finding, Step, Stop, markers};

/// A longer reply is held against its schema only if there is something new about it.
const SHORT_REPLY: usize = 4096;

/// What shows a fault.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// Tells this fault from others of its name and operation, in every run. It may be empty.
    pub kind: String,
    /// The evidence, for the user.
    pub words: Vec<String>,
    /// The innermost frame in the app's own code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
    /// How many calls follow the one at fault, to show what it did.
    pub later_calls: usize,
    /// Why the app is taken not to mean this, where the test does not show that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grounds: Option<String>,
    /// The schema that the reply breaks. See [`Contract::write`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// The same as this run has it. Reading one takes memory that is never freed.
    #[serde(skip)]
    pub(crate) contract: Option<Contract>,
    /// Operations whose proofs have the same of this show one fault.
    #[serde(skip)]
    pub(crate) common: Option<String>,
}

impl Proof {
    fn saying(words: String) -> Proof {
        Proof {
            words: vec![words],
            ..Proof::default()
        }
    }

    /// Whether its grounds are the credentials that the user's schema asks for.
    pub fn rests_on_schema(&self) -> bool {
        (self.grounds.as_ref()).is_some_and(|grounds| grounds.starts_with(access::PROMISED))
    }

    /// The position of the call at fault, among this many.
    pub(crate) fn failing(proof: Option<&Proof>, calls: usize) -> usize {
        calls.saturating_sub(proof.map_or(0, |proof| proof.later_calls).saturating_add(1))
    }

    /// The proof of the same fault that other steps give, if they do.
    pub(crate) fn again(&self, fault: Fault, steps: &[Step]) -> Option<Proof> {
        let mut all = proofs(fault, steps, self.contract.as_ref()).into_iter();
        let same = all.find(|proof| proof.kind == self.kind && proof.frame == self.frame)?;
        Some(Proof {
            grounds: self.grounds.clone(),
            schema: self.schema.clone(),
            contract: self.contract.clone(),
            ..same
        })
    }

    /// Likewise after the app's code may have changed.
    pub(crate) fn holds(&self, fault: Fault, steps: &[Step]) -> anyhow::Result<bool> {
        let contract = self.schema.as_ref().map(Contract::read).transpose()?;
        let all = proofs(fault, steps, contract.as_ref());
        Ok(all.iter().any(|proof| proof.kind == self.kind))
    }
}

/// The proofs of `fault` that end in the last of `steps`.
pub(crate) fn proofs(fault: Fault, steps: &[Step], contract: Option<&Contract>) -> Vec<Proof> {
    let Some(last) = steps.last() else {
        return Vec::new();
    };
    Vec::from_iter(match fault {
        Fault::Schema => return contract.map_or(Vec::new(), |c| schema::proofs(c, last)),
        Fault::StackTrace => traces::proof(last),
        Fault::Deletion => resources::survival(steps),
        Fault::Creation => resources::absence(steps),
        Fault::FailedWrite => resources::side_effect(steps),
        Fault::NoCredentials => access::open_door(last),
        Fault::OtherUser => access::trespass(steps),
        Fault::SqlInjection | Fault::PathTraversal | Fault::RequestForgery => {
            injection::proof(fault, steps)
        }
        Fault::Status(_) | Fault::Internal | Fault::Dropped | Fault::Hang | Fault::Crash => None,
    })
}

/// What the user's schema promises of the last reply. It cannot be held to that after rows or
/// replies that we made up.
pub(crate) fn contract(api: &Api, steps: &[Step], gain: Gain) -> Option<Contract> {
    let step = steps.last()?;
    let promised = api.operations[api.operation_of(&step.sent)]
        .promised
        .as_ref();
    let reply = step.reply().filter(|reply| reply.status < 500)?;
    let contract = promised?.contract(reply.status, &reply.headers.media_type()?)?;
    let is_worth_it = gain > Gain::Nothing || reply.body.bytes.len() <= SHORT_REPLY;
    (is_worth_it && is_natural(steps)).then_some(contract)
}

/// A third party's stand-in remembers nothing, and says what the real one may never say.
fn is_natural(steps: &[Step]) -> bool {
    let is_staged = |step: &Step| !step.replies.is_empty() || step.sent.part(Part::Rows).is_some();
    !steps.iter().any(is_staged)
}

/// Runs the probes: some once for each operation, and some for each call that did something new.
#[derive(Default)]
pub(crate) struct Examiner {
    examined: HashSet<usize>,
    access: access::Probes,
    resources: resources::Probes,
}

impl Examiner {
    /// Does the next piece of work, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        let is_due = |operation: &usize| {
            lab.tally.operations[*operation].is_seeded
                && lab.owns(*operation)
                && !self.examined.contains(operation)
        };
        match (0..lab.model.api.operations.len()).find(is_due) {
            Some(operation) => self.examine(lab, operation).map(|()| true),
            None => match lab.injection.waiting.pop_front() {
                Some(trial) => trace(lab, trial).map(|()| true),
                None => self.resources.step(lab),
            },
        }
    }

    fn examine(&mut self, lab: &mut Lab, operation: usize) -> Result<(), Stop> {
        let api = lab.model.api;
        if self.examined.insert(operation)
            && api.operations[operation].protocol == Protocol::Rest
            && let Some(seed) = lab.archive.first_seed(operation)
            && !api.logs_in(seed.last().id)
            && !seed.last().is_by_stranger()
        {
            // A recording may never read what it has written.
            if let Some(read) = reads::nearest(lab, seed.last()).filter(|_| !seed.last().is_safe())
            {
                lab.observe(reads::after(&seed, [seed.last(), &read]))?;
            }
            resources::probe_deletion(lab, &seed)?;
            self.access.probe(lab, &seed)?;
        }
        Ok(())
    }

    /// Looks for the fault of an earlier run's finding.
    pub fn revisit(&mut self, lab: &mut Lab, finding: &Finding) -> Result<(), Stop> {
        let (mut test, mut unique) = (finding.test.clone(), Vec::new());
        for old in &finding.unique {
            let new = markers::fresh(old, lab.rng.random_range(0..1 << 30));
            test.rename(old, &new);
            unique.push(new);
        }
        let operation = lab.model.api.operation_of(&test.calls[finding.failing()]);
        match &finding.proof {
            // The grounds may have gone, as when the operation has been made public.
            Some(Proof {
                grounds: Some(_), ..
            }) if lab.tally.operations[operation].is_seeded => self.examine(lab, operation),
            Some(proof) if finding.fault.takes_probe() => {
                let (fault, grounds) = (finding.fault, proof.grounds.clone());
                lab.examine(
                    Suspicion {
                        fault,
                        grounds,
                        unique,
                    },
                    test,
                )
                .map(drop)
            }
            _ => lab.scrutinise(test),
        }
    }
}

/// Follows the text of the calls that covered something new to the files where it ends up. This goes
/// before all blind changes, which have to keep off a path that is not checked.
pub(crate) fn trace_files(lab: &mut Lab) -> Result<(), Stop> {
    while let Some(trial) = lab.untraced.pop_front() {
        if injection::reaches_files(&trial) {
            trace(lab, trial)?;
        } else {
            lab.injection.waiting.push_back(trial);
        }
    }
    Ok(())
}

fn trace(lab: &mut Lab, trial: Rc<Trial>) -> Result<(), Stop> {
    let trial = lab.shorten(trial)?;
    injection::probe(lab, &trial)
}
