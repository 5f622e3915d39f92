//! Choosing the next setting of one knob from the gaps that earlier settings left.

/// How many settings in a row may fail to narrow the gap while the root is not bracketed.
const PATIENCE: u32 = 4;

pub(super) struct Line {
    /// Settings with their gaps, the smallest gap first.
    samples: Vec<(i128, i128)>,
    /// Settings at which the check was not reached.
    walls: Vec<i128>,
    misses: u32,
}

impl Line {
    pub fn new(first: (i128, i128), second: (i128, i128)) -> Line {
        let mut line = Line {
            samples: vec![first],
            walls: Vec::new(),
            misses: 0,
        };
        line.add(second.0, Some(second.1));
        line.misses = 0;
        line
    }

    pub fn has_met_wall(&self) -> bool {
        !self.walls.is_empty()
    }

    pub fn add(&mut self, setting: i128, gap: Option<i128>) {
        let Some(gap) = gap else {
            return self.walls.push(setting);
        };
        let rank = self
            .samples
            .partition_point(|(_, known)| known.abs() <= gap.abs());
        self.misses = if rank == 0 { 0 } else { self.misses + 1 };
        self.samples.insert(rank, (setting, gap));
    }

    /// A linear check falls to the first answer. Any other is closed in on by secants, by halving
    /// once the gap has changed sign, and by growing steps across a plateau.
    pub fn next(&self) -> Option<i128> {
        let (best, gap) = self.samples[0];
        let by_nearness = |sample: &&(i128, i128)| sample.0.abs_diff(best);
        let opposite = self
            .samples
            .iter()
            .filter(|(_, other)| other.signum() == -gap.signum());
        let mut setting = if let Some(&(far, far_gap)) = opposite.min_by_key(by_nearness) {
            let same_side = self
                .samples
                .iter()
                .filter(|(_, other)| other.signum() == gap.signum());
            let &(near, near_gap) = same_side.min_by_key(|(x, _)| x.abs_diff(far))?;
            match self.samples.len() % 2 {
                0 => near.midpoint(far),
                _ => secant((near, near_gap), (far, far_gap))?,
            }
        } else if self.misses < PATIENCE {
            let sloped = self.samples.iter().filter(|(_, other)| *other != gap);
            let step = secant((best, gap), *sloped.min_by_key(by_nearness)?)? - best;
            best.checked_add(step.checked_mul(1 << (2 * self.misses))?)?
        } else {
            return None;
        };
        let ahead = self
            .walls
            .iter()
            .filter(|&&wall| (best.min(setting)..=best.max(setting)).contains(&wall));
        if let Some(wall) = ahead.min_by_key(|wall| wall.abs_diff(best)) {
            setting = best.midpoint(*wall);
        }
        let is_known =
            self.walls.contains(&setting) || self.samples.iter().any(|(x, _)| *x == setting);
        (!is_known).then_some(setting)
    }
}

/// Where the line through two samples meets zero, rounded away from the first.
fn secant((x0, gap0): (i128, i128), (x1, gap1): (i128, i128)) -> Option<i128> {
    let step = -(gap0 as f64) * (x1 - x0) as f64 / (gap1 - gap0) as f64;
    let whole = (step.abs() - 1e-6).ceil().max(1.0).copysign(step);
    x0.checked_add(Some(whole).filter(|step| step.abs() < 1e30)? as i128)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many further settings it takes to bring `gap` to zero.
    fn cost(start: i128, probe: i128, gap: impl Fn(i128) -> Option<i128>) -> Option<usize> {
        let mut line = Line::new((start, gap(start)?), (start + probe, gap(start + probe)?));
        (1..80).find(|_| {
            line.next().is_some_and(|setting| {
                line.add(setting, gap(setting));
                gap(setting) == Some(0)
            })
        })
    }

    #[test]
    fn a_linear_check_falls_to_two_samples() {
        assert_eq!(cost(3, 1, |x| Some(7 * x - 7 * 918_273)), Some(1));
        assert!(cost(3, 1, |x| Some(x - 9_007_199_254_740_993_123)).unwrap() <= 3);
    }

    #[test]
    fn curves_plateaus_and_walls_are_passed() {
        assert!(cost(2, 1, |x| Some(x * x - 12_345 * 12_345)).is_some());
        assert!(cost(2, 1009, |x| Some(x / 100 - 45_678)).is_some());
        assert!(
            cost(2, 1, |x| (x <= 5000)
                .then_some(x * x * x - 4000_i128.pow(3)))
            .is_some()
        );
    }

    #[test]
    fn a_gap_with_no_root_ends_the_line() {
        assert_eq!(cost(2, 1, |x| Some(2 * x - 101)), None);
    }
}
