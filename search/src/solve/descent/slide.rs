//! Descending on a comparison of numbers.

use std::rc::Rc;

use super::{Aim, Descent, Found, Halt};
use crate::lab::Trial;
use crate::model::Field;
use crate::solve::knob::{Knob, Part};
use crate::solve::line::Line;
use crate::solve::views::Views;
use crate::solve::{Edit, Spot};

const LINE_STEPS: usize = 64;
/// The probe for a check that one step does not move, as in `x / 100 == 7`.
const STRIDE: i128 = 100_003;

/// What the first turn of a knob showed.
enum Probe {
    Solved(Rc<Trial>),
    /// A second setting, with its different gap.
    Sloped(i128, i128),
    /// Every turn broke an earlier guard.
    Blocked,
    Inert,
}

impl Descent<'_, '_> {
    /// Closes the gap of a numeric check: by one knob, by two at once, by each in turn, and last
    /// by the knobs that cannot move without a repair.
    pub(super) fn slide(
        &mut self,
        aim: &Aim,
        base: &Rc<Trial>,
        fields: &[Field],
        is_real: bool,
    ) -> Found {
        let (mut sloped, mut blocked) = (Vec::new(), Vec::new());
        let mut best = base.clone();
        for knob in Knob::all(fields) {
            // A number's length and digits add nothing to its value.
            let is_spelling = |(known, _): &(Knob, _)| {
                matches!(known.part, Part::Number | Part::Moment(_))
                    && known.is_of_same_field(&knob)
                    && !matches!(knob.part, Part::Moment(_) | Part::Digits(..))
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
            let mut fields = from.fields(&self.lab.model);
            let views = Views::of(&fields);
            fields.extend(views.fields());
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
        let has_plateaus = matches!(knob.part, Part::Number | Part::Digits(..) | Part::Moment(_));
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
