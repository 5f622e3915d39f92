//! Giving a request the form that the app reads it in.
//!
//! Form is learned in phases: a text is parsed, a key is looked up, its value is cast, an item is
//! taken. One phase often covers nothing, or less than the one before, so these edits are not left
//! to compete in the archive. Each is followed at once by those that it brings to light.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::{Feature, Hint, Need, Seen, TargetId};
use tapfuzz_traffic::{Place, Value};

use super::conform::marker;
use super::{Edit, edits, structure};
use crate::archive::Gain;
use crate::lab::{Lab, Lead, Trial};
use crate::{Stop, Test, markers, replies};

/// How many tests one chain may ask for, and how many one hint.
const FUEL: u32 = 150;
const EDITS: usize = 6;
/// In how many chains one edit is made. After that the kept tests have it, if it did any good.
const REPEATS: u32 = 3;
/// How many edits one check of one operation may lead to.
const TRIES: u32 = 120;
/// How often an operation is sent the decoys.
const DECOYS: u32 = 16;
const DECOY: &str = "x-tapfuzz";

/// An operation, a check, and where an edit for it went.
type Site = (usize, TargetId, Place);

#[derive(Default)]
pub(super) struct Growth {
    repeats: HashMap<(Site, String), u32>,
    tries: HashMap<(usize, TargetId), u32>,
    visits: HashMap<usize, u32>,
}

struct Chain {
    operation: usize,
    fuel: u32,
    made: HashSet<(Site, String)>,
}

impl Growth {
    pub fn follow(&mut self, lab: &mut Lab, trial: &Rc<Trial>) -> Result<(), Stop> {
        let last = &trial.test.calls[trial.test.calls.len() - 1];
        let mut chain = Chain {
            operation: lab.model.api.operation_of(last),
            fuel: FUEL,
            made: HashSet::new(),
        };
        self.extend(lab, &mut chain, trial, &[])?;
        let visits = self.visits.entry(chain.operation).or_default();
        *visits += 1;
        if *visits == 1
            && let Some(test) = tainted(lab, trial)
        {
            let (trial, gain) = (lab.recall(test)?, Gain::Nearer);
            lab.leads.push(chain.operation, Lead { trial, gain });
        }
        if *visits <= DECOYS && lab.model.options.agent.is_on(Feature::Inputs) {
            let baited = lab.recall(with_decoys(&trial.test))?;
            self.extend(lab, &mut chain, &baited, &trial.feedback.hints)?;
        }
        Ok(())
    }

    /// Depth first, so that changes add up. One that turns the app away hides later needs, and
    /// those are then met from the trial before it.
    fn extend(
        &mut self,
        lab: &mut Lab,
        chain: &mut Chain,
        trial: &Trial,
        known: &[Hint],
    ) -> Result<(), Stop> {
        let mut hints: Vec<_> = trial.feedback.hints.iter().collect();
        // One edit gives a reply all its fields, and other needs would use up the fuel before it.
        let has_replies = !replies::of(trial.test.last()).is_empty();
        hints.sort_by_key(|hint| {
            !(has_replies
                && matches!(
                    hint.need,
                    Need::Fits {
                        seen: Seen::Document(_),
                        ..
                    }
                ))
        });
        for hint in hints
            .into_iter()
            .filter(|hint| is_of_form(&hint.need) && !known.contains(hint))
        {
            let tries = (chain.operation, hint.target);
            if self.tries.get(&tries).is_some_and(|&count| count >= TRIES) {
                continue;
            }
            for Edit { test, changed } in
                edits(&lab.model, trial, &hint.need).into_iter().take(EDITS)
            {
                let is_of_reply = replies::split(&changed.place).is_some();
                let key = (
                    (chain.operation, hint.target, changed.place),
                    gist(&hint.need),
                );
                if chain.fuel == 0 || !chain.made.insert(key.clone()) {
                    continue;
                }
                let repeats = self.repeats.entry(key).or_default();
                if *repeats == REPEATS {
                    continue;
                }
                *repeats += 1;
                *self.tries.entry(tries).or_default() += 1;
                chain.fuel -= 1;
                let next = lab.recall(test)?;
                // A stream looks the same whatever is in it.
                let is_blind = matches!(
                    hint.need,
                    Need::Fits {
                        seen: Seen::Stream,
                        ..
                    }
                );
                if is_blind || !next.feedback.hints.contains(hint) {
                    self.extend(lab, chain, &next, known)?;
                    // A field that was missing read as zero, which may have been nearer than any
                    // marker. But only the marker shows where the app's operands come from.
                    if is_of_reply {
                        let (trial, gain) = (next, Gain::Nearer);
                        lab.leads.push(chain.operation, Lead { trial, gain });
                    }
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Whether a need can be met by a change of form. A comparison with a decoy is that of a name.
fn is_of_form(need: &Need) -> bool {
    match need {
        Need::Numbers { .. } => false,
        Need::Texts {
            subject,
            argument,
            outcome,
            ..
        } => {
            *outcome
                && [subject, argument]
                    .iter()
                    .any(|text| text.eq_ignore_ascii_case(DECOY))
        }
        Need::Matches { outcome, .. } => *outcome,
        Need::Parses { .. } | Need::Member { .. } | Need::Fits { .. } | Need::Input { .. } => true,
    }
}

/// What tells two needs apart that one check has for one place.
fn gist(need: &Need) -> String {
    match need {
        Need::Member { key, .. } => key.clone(),
        Need::Texts {
            subject, argument, ..
        } => format!("{subject} {argument}"),
        Need::Fits { schema: form, .. } | Need::Matches { pattern: form, .. } => form.clone(),
        _ => String::new(),
    }
}

/// A name that no app knows shows where the app's copies of the query, headers and cookies are.
fn with_decoys(test: &Test) -> Test {
    let mut test = test.clone();
    let last = test.calls.len() - 1;
    for area in [Area::Query, Area::Header, Area::Cookie] {
        let value = Value::String(marker(area.name()).to_string());
        structure::add_input(&mut test.calls[last], area, DECOY, value);
    }
    test
}

/// The test with a marker in each text of its last call that could not be told from another.
fn tainted(lab: &Lab, trial: &Trial) -> Option<Test> {
    let fields = lab.model.fields_of(&trial.test, trial.test.calls.len() - 1);
    let mut test = None;
    for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.free) {
        let (Value::String(old), None) = (field.value, replies::split(&field.place)) else {
            continue;
        };
        let is_twin = fields[..index]
            .iter()
            .any(|other| other.value == field.value);
        let new = markers::marker(old, index as u32);
        if (is_twin || old.len() < 2) && lab.model.may_invent(field, &new) {
            test = field
                .set_text(test.as_ref().unwrap_or(&*trial.test), new)
                .or(test);
        }
    }
    test
}
