//! Bounds on numbers, in exact decimal arithmetic.

use std::cmp::Ordering;
use std::fmt;

use rand::RngExt;
use rand::rngs::StdRng;

/// `digits` times ten to the power of `exponent`, with no zero at the end of `digits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Decimal {
    digits: i128,
    exponent: i32,
}

/// The digits of a number that count. They leave room in an `i128` for sums.
const PRECISION: usize = 36;
const FAR: i128 = 10i128.pow(PRECISION as u32);

impl Decimal {
    pub fn new(mut digits: i128, mut exponent: i32) -> Decimal {
        while digits != 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        let exponent = if digits == 0 { 0 } else { exponent };
        Decimal { digits, exponent }
    }

    pub fn parse(text: &str) -> Option<Decimal> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches(['-', '+']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|b| b.is_ascii_digit()) {
            return None;
        }
        let all = all.trim_start_matches('0');
        let kept = &all[..all.len().min(PRECISION)];
        let shift = (all.len() - kept.len()) as i32 - fraction.len() as i32;
        let digits = kept.parse::<i128>().unwrap_or(0);
        let sign = if mantissa.starts_with('-') { -1 } else { 1 };
        let exponent = i32::from(exponent.parse::<i16>().ok()?);
        Some(Decimal::new(sign * digits, exponent + shift))
    }

    pub fn is_positive(self) -> bool {
        self.digits > 0
    }

    pub fn is_integer(self) -> bool {
        self.exponent >= 0
    }

    /// How many times ten to the power of `exponent` fits, rounded down, and whether exactly.
    fn in_units(self, exponent: i32) -> (i128, bool) {
        let shift = self.exponent - exponent;
        let scale = 10i128.checked_pow(shift.unsigned_abs());
        match (shift >= 0, scale) {
            (true, _) => match scale.and_then(|scale| self.digits.checked_mul(scale)) {
                Some(units) if units.abs() <= FAR => (units, true),
                _ => (self.digits.signum() * FAR, self.digits == 0),
            },
            (false, Some(scale)) => (self.digits.div_euclid(scale), self.digits % scale == 0),
            (false, None) => (-i128::from(self.digits < 0), self.digits == 0),
        }
    }

    fn is_multiple_of(self, step: Decimal) -> bool {
        let exponent = self.exponent.min(step.exponent);
        let (units, step) = (self.in_units(exponent), step.in_units(exponent));
        !units.1 || units.0 % step.0 == 0
    }

    /// The neighbour of this number, one `step` up or down.
    pub fn plus(self, sign: i128, step: Decimal) -> Decimal {
        let exponent = self.exponent.min(step.exponent);
        match (self.in_units(exponent), step.in_units(exponent)) {
            ((units, true), (step, true)) => Decimal::new(units + sign * step, exponent),
            _ => Decimal::new(self.digits + sign, self.exponent),
        }
    }

    fn to_float(self) -> f64 {
        self.to_string().parse().unwrap_or_default()
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.in_units(exponent).0.cmp(&other.in_units(exponent).0)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.exponent.unsigned_abs() as usize;
        if places > PRECISION {
            write!(f, "{}e{}", self.digits, self.exponent)
        } else if self.is_integer() {
            write!(f, "{}{}", self.digits, "0".repeat(places))
        } else {
            let sign = if self.digits < 0 { "-" } else { "" };
            let padded = format!("{:0>1$}", self.digits.abs(), places + 1);
            let (whole, fraction) = padded.split_at(padded.len() - places);
            write!(f, "{sign}{whole}.{fraction}")
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub at: Decimal,
    /// The bound itself is excluded.
    pub is_open: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// `multipleOf`.
    pub step: Option<Decimal>,
}

impl Bounds {
    pub const INTEGERS: Bounds = Bounds {
        min: None,
        max: None,
        step: Some(Decimal {
            digits: 1,
            exponent: 0,
        }),
    };

    /// The range of a format such as `int32`.
    pub fn of_format(format: &str) -> Option<Bounds> {
        let bits = format.trim_start_matches('u').strip_prefix("int")?;
        let bits = bits.parse().ok().filter(|bits| (8..=64).contains(bits))?;
        let min = if format.starts_with('u') {
            0
        } else {
            -2i128.pow(bits - 1)
        };
        let closed = |n| {
            let at = Decimal::new(n, 0);
            Some(Bound { at, is_open: false })
        };
        Some(Bounds {
            min: closed(min),
            max: closed(min + 2i128.pow(bits) - 1),
            ..Bounds::INTEGERS
        })
    }

    pub fn is_free(&self) -> bool {
        self.min.is_none() && self.max.is_none() && self.step.is_none()
    }

    pub fn and(self, other: Bounds) -> Bounds {
        let mins = self.min.into_iter().chain(other.min);
        let maxes = self.max.into_iter().chain(other.max);
        let steps = self.step.into_iter().chain(other.step);
        Bounds {
            min: mins.max_by_key(|bound| (bound.at, bound.is_open)),
            max: maxes.min_by_key(|bound| (bound.at, !bound.is_open)),
            step: steps.reduce(common_multiple),
        }
    }

    pub fn admit(&self, n: Decimal) -> bool {
        let is_within = |bound: Bound, side| match n.cmp(&bound.at) {
            Ordering::Equal => !bound.is_open,
            order => order == side,
        };
        self.min.is_none_or(|min| is_within(min, Ordering::Greater))
            && self.max.is_none_or(|max| is_within(max, Ordering::Less))
            && self.step.is_none_or(|step| n.is_multiple_of(step))
    }

    /// The step, or else one that is fine enough for the bounds.
    pub fn grain(&self) -> Decimal {
        let ends = self.min.iter().chain(&self.max);
        let finest = ends.map(|end| end.at.exponent - 1).fold(-2, i32::min);
        self.step.unwrap_or(Decimal::new(1, finest.max(-12)))
    }

    /// The least and the greatest number of grains.
    fn span(&self) -> (i128, i128) {
        let grain = self.grain();
        let grains = |bound: Bound| {
            let (units, is_exact) = bound.at.in_units(grain.exponent);
            let is_exact = is_exact && units % grain.digits == 0;
            (units.div_euclid(grain.digits), is_exact)
        };
        let low = self.min.map(|min| {
            let (below, is_exact) = grains(min);
            below + i128::from(!is_exact || min.is_open)
        });
        let high = self.max.map(|max| {
            let (below, is_exact) = grains(max);
            below - i128::from(is_exact && max.is_open)
        });
        let far = FAR / grain.digits;
        (low.unwrap_or(-far), high.unwrap_or(far))
    }

    fn at(&self, grains: i128) -> Decimal {
        let grain = self.grain();
        Decimal::new(grains.saturating_mul(grain.digits), grain.exponent)
    }

    /// The least and the greatest valid number, on the sides that are bounded.
    pub fn ends(&self) -> [Option<Decimal>; 2] {
        let (low, high) = self.span();
        let end = |bound: Option<Bound>, grains| {
            bound.map(|bound| match self.admit(bound.at) {
                true => bound.at,
                false => self.at(grains),
            })
        };
        [end(self.min, low), end(self.max, high)]
    }

    /// The valid number nearest to one, or else a random one, more often small than large.
    pub fn pick(&self, rng: Option<&mut StdRng>) -> Decimal {
        let (low, high) = self.span();
        let grain = self.grain();
        let one = Decimal::new(1, 0).in_units(grain.exponent).0 / grain.digits;
        let centre = one.max(1).min(high).max(low);
        let Some(rng) = rng.filter(|_| low < high) else {
            return self.at(centre);
        };
        let mut draw = || {
            let bits = [3, 3, 5, 7, 7, 10, 16, 30][rng.random_range(0..8)];
            let reach = one.max(1) << bits;
            let from = match rng.random_ratio(1, 6) || centre == high {
                true => centre - reach,
                false => centre - one,
            };
            self.at(rng.random_range(from.max(low)..=(centre + reach).min(high)))
        };
        // Many validators divide in floating point, and refuse 0.07 as a multiple of 0.01.
        let divides = |n: &Decimal| {
            let is_exact = |step: Decimal| (n.to_float() / step.to_float()).fract() == 0.0;
            self.step.is_none_or(|s| s.is_integer() || is_exact(s))
        };
        let found = (0..16).map(|_| draw()).find(divides);
        found.unwrap_or(self.at(centre))
    }
}

fn common_multiple(a: Decimal, b: Decimal) -> Decimal {
    let exponent = a.exponent.min(b.exponent);
    let (x, y) = (a.in_units(exponent).0, b.in_units(exponent).0);
    let (mut divisor, mut rest) = (x, y);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    Decimal::new((x / divisor).saturating_mul(y).min(FAR), exponent)
}
