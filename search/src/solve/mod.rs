//! Using the operands of the app's checks to pass them.

mod answers;
mod conform;
mod descent;
mod gather;
mod grow;
mod knob;
mod line;
mod moment;
mod numbers;
pub(crate) mod start_up;
mod stored;
mod structure;
mod texts;
mod views;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::{Hint, Need, Relation, TargetId};
use tapfuzz_traffic::{Place, Step, Value};

pub(crate) use self::answers::{fill_blanks, formed};
pub(crate) use self::conform::{conform, set};
pub(crate) use self::descent::descend_next;
use self::gather::Gathering;
use self::grow::Growth;
use self::knob::Part;
pub(crate) use self::numbers::mirror;
pub(crate) use self::stored::{Flow, Stored, steer_stored};
use self::structure::Structure;
use self::views::Views;
pub(crate) use self::views::put;
use crate::archive::Gain;
use crate::lab::{Lab, Lead, Trial};
use crate::model::Model;
use crate::{Stop, Technique, Test};

/// How many edits one hint may lead to.
const EDITS: usize = 12;
/// The same for a look-up, where each member may lead somewhere else.
const MEMBERS: usize = 40;
/// The same for a hint whose target is covered already.
const UNAIMED_EDITS: usize = 3;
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
    let (test, mut fields) = (&*trial.test, trial.fields(model));
    let views = Views::of(&fields);
    fields.extend(views.fields());
    let fields = &fields;
    let mut edits = Structure {
        model,
        test,
        fields,
    }
    .edits(need);
    edits.extend(match *need {
        Need::Numbers {
            left,
            relation,
            right,
        } => numbers::edits(model, test, fields, left, relation, right),
        _ => texts::edits(test, fields, need),
    });
    edits.extend(answers::edits(test, fields, need));
    edits.truncate(match need {
        Need::Member { .. } => MEMBERS,
        _ => EDITS,
    });
    edits
}

/// The first resort: each hint is applied as it stands, at the cost of one test for each edit.
#[derive(Default)]
pub(crate) struct Substitution {
    /// The open target that was aimed at, the operation, the place and the value put there.
    tried: HashSet<(Option<TargetId>, usize, Place, Option<Value>)>,
    tries: HashMap<(TargetId, bool), u32>,
    growth: Growth,
    gathering: Gathering,
}

impl Substitution {
    pub fn follow(&mut self, lab: &mut Lab, lead: Lead) -> Result<(), Stop> {
        let is_novel = lead.gain == Gain::Covered;
        let trial = if is_novel {
            lab.shorten(lead.trial)?
        } else {
            lead.trial
        };
        if is_novel {
            self.growth.follow(lab, &trial)?;
        }
        for Hint { target, need } in &trial.feedback.hints {
            let is_open = !lab.archive.is_covered(*target);
            if is_open {
                self.apply(lab, &trial, *target, need, true)?;
            }
            // Covering a check does not exhaust it. One in a loop or a shared helper has other
            // values to give away, and faults gather on the very edge of a range.
            let edge = match *need {
                _ if !is_novel => continue,
                Need::Numbers {
                    left,
                    relation,
                    right,
                } if lab.model.uses(Technique::Edges) => {
                    if !matches!(relation, Relation::Equal | Relation::NotEqual) {
                        lab.archive.edges.offer(*target, &trial.test);
                    }
                    &Need::Numbers {
                        left,
                        relation: Relation::Equal,
                        right,
                    }
                }
                Need::Texts { outcome: true, .. } | Need::Member { .. } => need,
                _ => continue,
            };
            self.apply(lab, &trial, *target, edge, false)?;
        }
        if is_novel {
            self.gathering.follow(lab, &trial)?;
        }
        Ok(())
    }

    /// Tries the edits for `need`. If they are `aimed` at the target, covering it ends the tries.
    fn apply(
        &mut self,
        lab: &mut Lab,
        trial: &Trial,
        target: TargetId,
        need: &Need,
        aimed: bool,
    ) -> Result<(), Stop> {
        let tries = self.tries.entry((target, aimed)).or_default();
        if *tries >= TRIES {
            return Ok(());
        }
        let mut edits = edits(&lab.model, trial, need);
        if !aimed && !matches!(need, Need::Member { .. }) {
            edits.retain(|edit| !matches!(edit.changed.part, Part::Character(_)));
            edits.truncate(UNAIMED_EDITS);
        }
        for Edit { test, changed } in edits {
            let call = &test.calls[changed.call];
            // Of an array's item, the whole array counts: its neighbours may have changed too.
            let mut place = views::outside(&changed.place);
            if matches!(place.0.last(), Some(Step::Index(_)))
                && Area::segment_index(&place).is_none()
            {
                place.0.pop();
            }
            let value = call.input.get(&place).cloned();
            let operation = lab.model.api.operation_of(call);
            if test != *trial.test
                && self
                    .tried
                    .insert((aimed.then_some(target), operation, changed.place, value))
            {
                *tries += 1;
                let next = lab.recall(test)?;
                if aimed && (next.covers(target) || conjoin(lab, trial, next, target)?) {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// A check such as the equality of two records has several needs, and comes no nearer until all are
/// met. This goes on for as long as each edit leaves fewer, and tells whether the target is covered.
fn conjoin(
    lab: &mut Lab,
    before: &Trial,
    after: Rc<Trial>,
    target: TargetId,
) -> Result<bool, Stop> {
    let needs = |trial: &Trial| {
        trial
            .feedback
            .hints
            .iter()
            .filter(|hint| hint.target == target)
            .count()
    };
    let Some(need) = after.need(target).filter(|_| needs(&after) < needs(before)) else {
        return Ok(false);
    };
    for edit in edits(&lab.model, &after, need)
        .into_iter()
        .take(UNAIMED_EDITS)
    {
        let next = lab.recall(edit.test)?;
        if next.covers(target) || conjoin(lab, &after, next, target)? {
            return Ok(true);
        }
    }
    Ok(false)
}
