//! The second resort: find the inputs behind a check by probing, then follow its distance.
//!
//! A change that is right for one check often breaks an earlier one. Such a guard is then solved
//! in turn, with the change pinned, so that conditions on several fields are met together.

mod slide;
mod trace;

use std::collections::HashSet;
use std::rc::Rc;

use tapfuzz_jvm_agent::{Need, Number, TargetId};

use super::knob::Part;
use super::numbers::gap;
use super::views::Views;
use super::{Edit, Spot, edits};
use crate::lab::{Lab, Trial};
use crate::{Stop, Test};

/// How many tests one descent may ask for.
const FUEL: u32 = 700;
/// The same where only the edge of a range is sought.
const EDGE_FUEL: u32 = 60;
/// How deep the repairs of earlier guards may nest.
const DEPTH: u32 = 2;
/// How many guards one change may break.
const REPAIRS: usize = 4;
const PROBED_FIELDS: usize = 48;

/// Descends once, and tells whether there was anything left. An open target gets its first descent
/// before the edges do, and its others after them.
pub(crate) fn descend_next(lab: &mut Lab) -> Result<bool, Stop> {
    let archive = &mut lab.archive;
    let next = (archive.next_descent(true).map(|start| (start, FUEL)))
        .or_else(|| Some((archive.edges.take()?, EDGE_FUEL)))
        .or_else(|| Some((archive.next_descent(false)?, FUEL)));
    let Some(((target, test), fuel)) = next else {
        return Ok(false);
    };
    let whole = lab.recall(Test::clone(&test))?;
    let start = lab.shorten(whole)?;
    let mut descent = Descent {
        lab,
        fuel,
        inert: HashSet::new(),
    };
    let aim = Aim {
        target,
        pinned: Vec::new(),
        depth: DEPTH,
    };
    match descent.reach(&aim, start) {
        Err(Halt::Stop(stop)) => Err(stop),
        Err(Halt::Exhausted) | Ok(_) => Ok(true),
    }
}

struct Descent<'d, 'a> {
    lab: &'d mut Lab<'a>,
    fuel: u32,
    /// Knobs that were seen to have no bearing on a target.
    inert: HashSet<(TargetId, Spot)>,
}

#[derive(Clone)]
struct Aim {
    target: TargetId,
    /// What was changed for the sake of a later check, and has to stay.
    pinned: Vec<Spot>,
    depth: u32,
}

enum Halt {
    Stop(Stop),
    Exhausted,
}

type Found = Result<Option<Rc<Trial>>, Halt>;

impl Aim {
    /// Whether a change at `spot` would undo a pinned one. Text may still be padded or cut.
    fn pins(&self, spot: &Spot) -> bool {
        let same_field = self
            .pinned
            .iter()
            .filter(|pin| pin.call == spot.call && pin.place == spot.place);
        same_field
            .map(|pin| pin.part)
            .any(|part| match (part, spot.part) {
                (Part::Number | Part::Moment(_), _)
                | (Part::Text | Part::Digits(..), Part::Number | Part::Character(_)) => true,
                _ => part == spot.part,
            })
    }

    fn without_repairs(&self) -> Aim {
        Aim {
            depth: 0,
            ..self.clone()
        }
    }

    fn gap(&self, trial: &Trial) -> Option<i128> {
        gap(trial.need(self.target)?)
    }
}

impl Descent<'_, '_> {
    /// A trial that covers the target.
    fn reach(&mut self, aim: &Aim, base: Rc<Trial>) -> Found {
        let Some(need) = base.need(aim.target) else {
            return Ok(None);
        };
        if let Some(solved) = self.first_solving(aim, &base, edits(&self.lab.model, &base, need))? {
            return Ok(Some(solved));
        }
        let mut fields = base.fields(&self.lab.model);
        let views = Views::of(&fields);
        fields.extend(views.fields());
        fields.retain(|field| field.free);
        fields.truncate(PROBED_FIELDS);
        match need {
            Need::Numbers { left, .. } => {
                self.slide(aim, &base, &fields, matches!(left, Number::Real(_)))
            }
            Need::Fits { .. } | Need::Input { .. } => Ok(None),
            _ => self.trace(aim, &base, &fields, need),
        }
    }

    fn first_solving(&mut self, aim: &Aim, base: &Trial, edits: Vec<Edit>) -> Found {
        for edit in edits {
            if let Some(trial) = self
                .step(aim, base, Some(edit))?
                .filter(|t| t.covers(aim.target))
            {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    /// Runs an edit of `base`, and repairs the guards that it breaks. Gives the trial if it gets
    /// as far as the target's check.
    fn step(&mut self, aim: &Aim, base: &Trial, edit: Option<Edit>) -> Found {
        let Some(edit) = edit.filter(|edit| !aim.pins(&edit.changed)) else {
            return Ok(None);
        };
        self.fuel = self.fuel.checked_sub(1).ok_or(Halt::Exhausted)?;
        let mut trial = self.lab.recall(edit.test).map_err(Halt::Stop)?;
        let mut pinned = aim.pinned.clone();
        pinned.push(edit.changed);
        for _ in 0..=REPAIRS {
            if trial.covers(aim.target) || trial.need(aim.target).is_some() {
                return Ok(Some(trial));
            }
            // The last check that went another way than before is the one that turned us back.
            let mut outcomes = trial.feedback.hints.iter().rev().map(|hint| hint.target);
            let broken = outcomes.find(|&outcome| base.covers(outcome) && !trial.covers(outcome));
            let (Some(target), Some(depth)) = (broken, aim.depth.checked_sub(1)) else {
                break;
            };
            let guard = Aim {
                target,
                pinned: pinned.clone(),
                depth,
            };
            match self.reach(&guard, trial)? {
                Some(repaired) => trial = repaired,
                None => break,
            }
        }
        Ok(None)
    }
}
