//! The second resort: find the inputs behind a check by probing, then follow its distance.
//!
//! A change that is right for one check often breaks an earlier one. Such a guard is then solved
//! in turn, with the change pinned, so that conditions on several fields are met together.

use std::collections::HashSet;
use std::rc::Rc;

use tapfuzz_jvm_agent::{Need, Number, TargetId};

use super::knob::{Knob, Part};
use super::line::Line;
use super::numbers::gap;
use super::{Edit, Spot, edits, texts};
use crate::lab::{Lab, Trial};
use crate::model::Field;
use crate::{Stop, Test, markers};

/// How many tests one descent may ask for.
const FUEL: u32 = 700;
/// How deep the repairs of earlier guards may nest.
const DEPTH: u32 = 2;
/// How many guards one change may break.
const REPAIRS: usize = 4;
const LINE_STEPS: usize = 64;
/// The probe for a check that one step does not move, as in `x / 100 == 7`.
const STRIDE: i128 = 100_003;
const PROBED_FIELDS: usize = 48;

/// Descends on the next open target, and tells whether there was one.
pub(crate) fn descend_next(lab: &mut Lab) -> Result<bool, Stop> {
    let Some((target, test)) = lab.archive.next_descent() else {
        return Ok(false);
    };
    let whole = lab.recall(Test::clone(&test))?;
    let start = lab.shorten(whole)?;
    let mut descent = Descent {
        lab,
        fuel: FUEL,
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

/// What the first turn of a knob showed.
enum Probe {
    Solved(Rc<Trial>),
    /// A second setting, with its different gap.
    Sloped(i128, i128),
    /// Every turn broke an earlier guard.
    Blocked,
    Inert,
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
                (Part::Number, _)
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
        fields.retain(|field| field.free);
        fields.truncate(PROBED_FIELDS);
        match need {
            Need::Numbers { left, .. } => {
                self.slide(aim, &base, &fields, matches!(left, Number::Real(_)))
            }
            Need::Texts { .. } | Need::Parses { .. } => self.trace(aim, &base, &fields, need),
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

    /// Finds the field behind a text operand by giving each a marker in turn.
    fn trace(&mut self, aim: &Aim, base: &Trial, fields: &[Field], need: &Need) -> Found {
        for field in fields {
            let Some(marked) = self.mark(aim, base, field)? else {
                continue;
            };
            let Some(new_need) = marked.need(aim.target).filter(|new| *new != need) else {
                if marked.covers(aim.target) {
                    return Ok(Some(marked));
                }
                continue;
            };
            let mut candidates = edits(&self.lab.model, &marked, new_need);
            candidates.retain(|edit| edit.changed == Spot::new(field, Part::Text));
            // The app may have changed the text past recognition and yet leave its constant alone.
            let (before, after) = (texts::rewrites(need), texts::rewrites(new_need));
            let moved = after
                .into_iter()
                .zip(before)
                .filter(|(now, then)| now.0 != then.0);
            candidates.extend(moved.flat_map(|((_, wants), _)| wants).filter_map(|want| {
                let test = field.set_text(&base.test, want)?;
                Some(Edit {
                    test,
                    changed: Spot::new(field, Part::Text),
                })
            }));
            if let Some(solved) = self.first_solving(aim, base, candidates)? {
                return Ok(Some(solved));
            }
        }
        Ok(None)
    }

    /// A trial with a marker in `field` that still gets as far as the check.
    fn mark(&mut self, aim: &Aim, base: &Trial, field: &Field) -> Found {
        let Some(old) = field.value.text() else {
            return Ok(None);
        };
        for text in [
            markers::marker(old, 84),
            markers::fresh(old, 84),
            format!("{old}7"),
        ] {
            let test = field
                .set_text(&base.test, text.as_str())
                .filter(|_| self.lab.model.may_invent(field, &text));
            let edit = test.map(|test| Edit {
                test,
                changed: Spot::new(field, Part::Text),
            });
            if let Some(trial) = self.step(&aim.without_repairs(), base, edit)? {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    /// Closes the gap of a numeric check: by one knob, by two at once, by each in turn, and last
    /// by the knobs that cannot move without a repair.
    fn slide(&mut self, aim: &Aim, base: &Rc<Trial>, fields: &[Field], is_real: bool) -> Found {
        let (mut sloped, mut blocked) = (Vec::new(), Vec::new());
        let mut best = base.clone();
        for knob in Knob::all(fields) {
            // A number's length and digits add nothing to its value.
            let is_spelling = |(known, _): &(Knob, _)| {
                known.part == Part::Number && known.is_of_same_field(&knob)
            };
            if sloped.iter().any(is_spelling) {
                continue;
            }
            if matches!(knob.part, Part::Character(_))
                && !self.reads_text(aim, base, knob.field())?
            {
                continue;
            }
            match self.probe(&aim.without_repairs(), base, &knob)? {
                Probe::Solved(trial) => return Ok(Some(trial)),
                Probe::Sloped(setting, gap) => {
                    if self.follow(aim, base, &knob, (setting, gap), &mut best)? {
                        return Ok(Some(best));
                    }
                    sloped.push((knob, (setting, gap)));
                }
                Probe::Blocked => blocked.push(knob),
                Probe::Inert => {}
            }
        }
        let pairs = self.pairs(aim, base, &sloped);
        if let Some(solved) = self.first_solving(aim, base, pairs)? {
            return Ok(Some(solved));
        }
        let spots: Vec<_> = sloped.iter().map(|(knob, _)| knob.spot()).collect();
        for spot in spots
            .iter()
            .cycle()
            .take(if spots.len() > 1 { spots.len() * 2 } else { 0 })
        {
            let from = best.clone();
            let fields = from.fields(&self.lab.model);
            let knob = Knob::all(&fields)
                .into_iter()
                .find(|knob| knob.spot() == *spot);
            if let Some(knob) = knob
                && self.turn(aim, &from, &knob, &mut best)?
            {
                return Ok(Some(best));
            }
        }
        let finer = sloped
            .iter()
            .map(|(knob, _)| knob)
            .chain(&blocked)
            .filter_map(Knob::finer);
        let finer: Vec<_> = finer.filter(|_| is_real).collect();
        blocked.retain(|knob| aim.depth > 0 && !matches!(knob.part, Part::Character(_)));
        for knob in finer.iter().chain(&blocked) {
            if self.turn(aim, base, knob, &mut best)? {
                return Ok(Some(best));
            }
        }
        Ok(None)
    }

    /// Whether the gap depends on the characters of a field.
    fn reads_text(&mut self, aim: &Aim, base: &Trial, field: &Field) -> Result<bool, Halt> {
        let key = (aim.target, Spot::new(field, Part::Text));
        if !self.inert.contains(&key) {
            let marked = self.mark(aim, base, field)?;
            if marked.is_none_or(|trial| aim.gap(&trial) == aim.gap(base)) {
                self.inert.insert(key.clone());
            }
        }
        Ok(!self.inert.contains(&key))
    }

    fn probe(&mut self, aim: &Aim, base: &Trial, knob: &Knob) -> Result<Probe, Halt> {
        let key = (aim.target, knob.spot());
        if self.inert.contains(&key) || aim.pins(&key.1) {
            return Ok(Probe::Inert);
        }
        let has_plateaus = matches!(knob.part, Part::Number | Part::Digits(..));
        let sizes: &[i128] = if has_plateaus {
            &[1, STRIDE, 101]
        } else {
            &[1]
        };
        let mut verdict = Probe::Blocked;
        'sizes: for &size in sizes {
            for setting in [knob.steps + size, knob.steps - size] {
                let edit = knob.turn(&self.lab.model, &base.test, setting);
                let Some(trial) = self.step(aim, base, edit)? else {
                    continue;
                };
                if trial.covers(aim.target) {
                    return Ok(Probe::Solved(trial));
                }
                match aim.gap(&trial).filter(|gap| Some(*gap) != aim.gap(base)) {
                    Some(gap) => return Ok(Probe::Sloped(setting, gap)),
                    None => verdict = Probe::Inert,
                }
                if size == STRIDE {
                    break 'sizes;
                }
                continue 'sizes;
            }
            if matches!(verdict, Probe::Blocked) {
                break;
            }
        }
        if matches!(verdict, Probe::Inert) {
            self.inert.insert(key);
        }
        Ok(verdict)
    }

    /// Probes a knob and follows it. See [`Descent::follow`].
    fn turn(
        &mut self,
        aim: &Aim,
        base: &Trial,
        knob: &Knob,
        best: &mut Rc<Trial>,
    ) -> Result<bool, Halt> {
        match self.probe(aim, base, knob)? {
            Probe::Solved(trial) => {
                *best = trial;
                Ok(true)
            }
            Probe::Sloped(setting, gap) => self.follow(aim, base, knob, (setting, gap), best),
            Probe::Blocked | Probe::Inert => Ok(false),
        }
    }

    /// Turns one knob towards a gap of zero, keeps the nearest trial in `best`, and tells whether
    /// that one covers the target.
    fn follow(
        &mut self,
        aim: &Aim,
        base: &Trial,
        knob: &Knob,
        second: (i128, i128),
        best: &mut Rc<Trial>,
    ) -> Result<bool, Halt> {
        let Some(gap) = aim.gap(base) else {
            return Ok(false);
        };
        let mut line = Line::new((knob.steps, gap), second);
        let plain = aim.without_repairs();
        for _ in 0..LINE_STEPS {
            let Some(setting) = line.next() else { break };
            let edit = knob.turn(&self.lab.model, &base.test, setting);
            let trial = self.step(if line.has_met_wall() { &plain } else { aim }, base, edit)?;
            let gap = trial.as_ref().and_then(|trial| aim.gap(trial));
            line.add(setting, gap);
            let Some(trial) = trial else { continue };
            let is_solved = trial.covers(aim.target);
            if is_solved
                || gap
                    .zip(aim.gap(best))
                    .is_some_and(|(new, old)| new.abs() < old.abs())
            {
                *best = trial;
            }
            if is_solved {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// In `3a + 7b == 100`, no `a` may fit the present `b`. These edits move one knob by as little
    /// as makes the rest of the gap divisible, and the other by the quotient.
    fn pairs(&self, aim: &Aim, base: &Trial, sloped: &[(Knob, (i128, i128))]) -> Vec<Edit> {
        let Some(gap) = aim.gap(base) else {
            return Vec::new();
        };
        let slopes = sloped
            .iter()
            .filter(|(knob, (setting, _))| setting.abs_diff(knob.steps) == 1);
        let slopes: Vec<_> = slopes
            .map(|(knob, (x, y))| (knob, (y - gap) * (x - knob.steps)))
            .take(4)
            .collect();
        let mut edits = Vec::new();
        for (&(near, near_slope), &(far, far_slope)) in slopes
            .iter()
            .flat_map(|a| slopes.iter().map(move |b| (a, b)))
        {
            if near.is_of_same_field(far) {
                continue;
            }
            for direction in [1, -1] {
                let rest = |shift: i128| gap.checked_add(near_slope.checked_mul(shift)?);
                let mut shifts = (1..=10_000).map(|size| size * direction);
                let fit = shifts
                    .find_map(|shift| Some((shift, rest(shift).filter(|r| r % far_slope == 0)?)));
                edits.extend(fit.and_then(|(shift, rest)| {
                    let half = near.turn(&self.lab.model, &base.test, near.steps + shift)?;
                    far.turn(&self.lab.model, &half.test, far.steps - rest / far_slope)
                }));
            }
        }
        edits
    }
}
