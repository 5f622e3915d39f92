//! Passing checks together that have each been passed alone.
//!
//! An app may collect the errors of all fields before it answers, or make one check many times in a
//! loop or a helper. A test that passes one more of those covers nothing new, so the archive would
//! drop it. Here each such edit is kept, and the next is made on top of it.

use std::collections::{HashMap, HashSet};

use tapfuzz_jvm_agent::{Hint, Need, Relation, TargetId};
use tapfuzz_traffic::Place;

use super::knob::Part;
use super::{Edit, edits};
use crate::Stop;
use crate::lab::{Lab, Trial};

/// How many tests one chain may ask for, and how many one hint.
const FUEL: u32 = 48;
const EDITS: usize = 3;
/// In how many chains one check of one operation leads to edits.
const CHAINS: u32 = 4;

#[derive(Default)]
pub(super) struct Gathering {
    chains: HashMap<(usize, TargetId), u32>,
}

struct Chain {
    operation: usize,
    fuel: u32,
    /// Each check, with the place and the value of an edit that was made for it.
    made: HashSet<(TargetId, Place, Option<String>)>,
    /// The checks that the edits so far have passed, and that later ones must not break.
    passed: Vec<TargetId>,
}

impl Gathering {
    pub fn follow(&mut self, lab: &mut Lab, trial: &Trial) -> Result<(), Stop> {
        let mut chain = Chain {
            operation: lab.model.api.operation_of(trial.test.last()),
            fuel: FUEL,
            made: HashSet::new(),
            passed: Vec::new(),
        };
        self.extend(lab, &mut chain, trial)?;
        let checks: HashSet<_> = chain.made.iter().map(|(check, ..)| *check).collect();
        for check in checks {
            *self.chains.entry((chain.operation, check)).or_default() += 1;
        }
        Ok(())
    }

    /// Depth first. An edit that leads the app another way hides the other checks, and those are
    /// then met from the trial before it.
    fn extend(&self, lab: &mut Lab, chain: &mut Chain, trial: &Trial) -> Result<(), Stop> {
        for hint in &trial.feedback.hints {
            let Hint { target, need } = hint;
            let is_worn = self.chains.get(&(chain.operation, *target)) >= Some(&CHAINS);
            if is_worn || chain.fuel == 0 || (trial.succeeded && !wants_a_match(need)) {
                continue;
            }
            let mut edits = edits(&lab.model, trial, need);
            edits.retain(|edit| !matches!(edit.changed.part, Part::Character(_)));
            for Edit { test, changed } in edits.into_iter().take(EDITS) {
                let value = test.calls[changed.call].input.get(&changed.place);
                let value = value.and_then(|value| value.text()).map(str::to_owned);
                if chain.fuel == 0 || !chain.made.insert((*target, changed.place, value)) {
                    continue;
                }
                chain.fuel -= 1;
                let next = lab.recall(test)?;
                let is_met = next.covers(*target) && !next.feedback.hints.contains(hint);
                if is_met
                    && chain.passed.iter().all(|&check| next.covers(check))
                    && (wants_a_match(need) || trouble(&next) < trouble(trial))
                {
                    chain.passed.push(*target);
                    self.extend(lab, chain, &next)?;
                    chain.passed.pop();
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Whether chance would hardly meet the need, so that meeting it is likely to be progress.
fn wants_a_match(need: &Need) -> bool {
    match need {
        Need::Numbers { relation, .. } => *relation == Relation::Equal,
        Need::Texts { outcome, .. } | Need::Matches { outcome, .. } => *outcome,
        Need::Parses { .. } | Need::Member { .. } | Need::Fits { .. } | Need::Input { .. } => true,
    }
}

/// Which side of a bound is the right one is told by this: noting an error takes code of its own,
/// or leaves a constraint to be met.
fn trouble(trial: &Trial) -> usize {
    let hints = trial.feedback.hints.iter();
    let unmet = hints.filter(|hint| matches!(hint.need, Need::Fits { .. }));
    trial.covered().count() + unmet.count()
}
