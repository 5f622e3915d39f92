//! Using the operands of the app's checks to pass them.

mod descent;
mod knob;
mod line;
mod numbers;
mod texts;

use std::collections::{HashMap, HashSet};

use tapfuzz_jvm_agent::{Need, Relation, TargetId};
use tapfuzz_traffic::{Place, Value};

pub(crate) use self::descent::descend_next;
use self::knob::Part;
use crate::archive::Gain;
use crate::lab::{Lab, Lead, Trial};
use crate::model::Model;
use crate::{Stop, Test};

/// How many edits one hint may lead to.
const EDITS: usize = 12;
/// How many edits are tried for one target before it is left to the descent.
const TRIES: u32 = 60;

/// A test with one thing changed.
struct Edit {
    test: Test,
    changed: Spot,
}

/// A field of a test, or one number that can be read out of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Spot {
    call: usize,
    place: Place,
    part: Part,
}

/// The changes that put what a check wanted where the test's own values show up in its operands.
fn edits(model: &Model, trial: &Trial, need: &Need) -> Vec<Edit> {
    let fields = trial.fields(model);
    let mut edits = match need {
        Need::Numbers {
            left,
            relation,
            right,
        } => numbers::edits(model, &trial.test, &fields, *left, *relation, *right),
        Need::Texts { .. } | Need::Parses { .. } => texts::edits(&trial.test, &fields, need),
    };
    edits.truncate(EDITS);
    edits
}

/// The first resort: each hint is applied as it stands, at the cost of one test for each edit.
#[derive(Default)]
pub(crate) struct Substitution {
    /// The open target that was aimed at, the operation, the place and the value put there.
    tried: HashSet<(Option<TargetId>, usize, Place, Option<Value>)>,
    tries: HashMap<TargetId, u32>,
}

impl Substitution {
    pub fn follow(&mut self, lab: &mut Lab, lead: &Lead) -> Result<(), Stop> {
        for hint in &lead.trial.feedback.hints {
            let is_open = !lab.archive.is_covered(hint.target);
            // A check in a loop or a shared helper is covered by its first match, and still has
            // other values to give away.
            let names_value = matches!(
                hint.need,
                Need::Texts { outcome: true, .. }
                    | Need::Numbers {
                        relation: Relation::Equal,
                        ..
                    }
            );
            let tries = self.tries.entry(hint.target).or_default();
            if *tries >= TRIES || !(is_open || (names_value && lead.gain == Gain::Covered)) {
                continue;
            }
            for Edit { test, changed } in edits(&lab.model, &lead.trial, &hint.need) {
                let call = &test.calls[changed.call];
                let value = call.input.get(&changed.place).cloned();
                let operation = lab.model.api.operation_of(call);
                if self.tried.insert((
                    is_open.then_some(hint.target),
                    operation,
                    changed.place,
                    value,
                )) {
                    *tries += 1;
                    if lab.recall(test)?.covers(hint.target) && is_open {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
