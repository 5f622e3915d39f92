//! Edits for numeric comparisons whose operand stands in the input as it is.

use tapfuzz_jvm_agent::{Need, Number, Relation};

use super::Edit;
use super::knob::{Knob, Part};
use crate::Test;
use crate::model::{Field, Model};

/// Real operands are measured in these fractions, so that all gaps are whole numbers.
const REAL_SCALE: f64 = 1e9;

pub(super) fn edits(
    model: &Model,
    test: &Test,
    fields: &[Field],
    left: Number,
    relation: Relation,
    right: Number,
) -> Vec<Edit> {
    let mut edits = Vec::new();
    for knob in Knob::all(fields) {
        for (own, relation, other) in [(left, relation, right), (right, mirror(relation), left)] {
            // A small number equals some character or length by chance far too often.
            let is_plausible = match (knob.part, other) {
                (Part::Character(_), Number::Integer(code)) => code >= 32,
                (Part::Character(_) | Part::Length | Part::Pieces(_), Number::Real(_)) => false,
                _ => true,
            };
            if is_plausible && shows(&knob, own) {
                let steps = satisfying(relation, other, knob.decimals);
                // The other moment may be the present, which moves on.
                if let Part::Moment(layout) = knob.part
                    && relation != Relation::Equal
                {
                    let beyond = steps + (steps - knob.steps).signum() * layout.year();
                    edits.extend(knob.turn(model, test, beyond));
                }
                edits.extend(knob.turn(model, test, steps));
                edits.extend(exactly(model, test, &knob, relation, other));
            } else {
                edits.extend(within_digits(model, test, &knob, own, relation, other));
            }
        }
    }
    edits.dedup_by(|a, b| a.test == b.test);
    edits
}

/// Whether `operand` is what the knob is set to.
fn shows(knob: &Knob, operand: Number) -> bool {
    match operand {
        Number::Integer(n) => i128::from(n) * 10_i128.pow(knob.decimals) == knob.steps,
        Number::Real(x) => {
            (knob.steps as f64 / 10_f64.powi(knob.decimals as i32)) as f32 == x as f32
        }
    }
}

/// The nearest setting, in steps of the given size, that stands in `relation` to `other`.
fn satisfying(relation: Relation, other: Number, decimals: u32) -> i128 {
    let (floor, ceiling, unit) = match other {
        Number::Integer(n) => {
            let unit = 10_i128.pow(decimals);
            (i128::from(n) * unit, i128::from(n) * unit, unit)
        }
        Number::Real(x) => {
            // Rounding first keeps 0.29 * 100 from being just short of 29.
            let scaled = (x.clamp(-1e24, 1e24) * 10_f64.powi(decimals as i32) * 1e4).round() / 1e4;
            (scaled.floor() as i128, scaled.ceil() as i128, 1)
        }
    };
    match relation {
        Relation::Equal | Relation::LessOrEqual => floor,
        Relation::GreaterOrEqual => ceiling,
        Relation::Less => ceiling - unit,
        Relation::Greater | Relation::NotEqual => floor + unit,
    }
}

/// A real constant with all its digits, or a hair beyond it, however few the field had.
fn exactly(
    model: &Model,
    test: &Test,
    knob: &Knob,
    relation: Relation,
    other: Number,
) -> Option<Edit> {
    let Number::Real(x) = other else { return None };
    let hair = (x.abs() * 1e-6).max(1e-6);
    let x = match relation {
        Relation::Less => x - hair,
        Relation::Greater | Relation::NotEqual => x + hair,
        _ => x,
    };
    let is_usable = knob.part == Part::Number && x.is_finite();
    knob.write(model, test, format!("{x:?}"))
        .filter(|_| is_usable)
}

/// For a number that the app cut out of a longer run of digits, as `1093` is out of `V21093`.
fn within_digits(
    model: &Model,
    test: &Test,
    knob: &Knob,
    own: Number,
    relation: Relation,
    other: Number,
) -> Option<Edit> {
    let (Number::Integer(own @ 100..), Part::Length) = (own, knob.part) else {
        return None;
    };
    let (before, after) = knob.field().value.text()?.rsplit_once(&own.to_string())?;
    knob.write(
        model,
        test,
        format!("{before}{}{after}", satisfying(relation, other, 0)),
    )
}

pub(crate) fn mirror(relation: Relation) -> Relation {
    match relation {
        Relation::Less => Relation::Greater,
        Relation::LessOrEqual => Relation::GreaterOrEqual,
        Relation::Greater => Relation::Less,
        Relation::GreaterOrEqual => Relation::LessOrEqual,
        symmetric => symmetric,
    }
}

/// How far `left - right` is from the nearest value that would do, with a sign.
pub(super) fn gap(need: &Need) -> Option<i128> {
    let Need::Numbers {
        left,
        relation,
        right,
    } = *need
    else {
        return None;
    };
    let real = |number| match number {
        Number::Integer(n) => n as f64,
        Number::Real(x) => x,
    };
    let difference = match (left, right) {
        (Number::Integer(a), Number::Integer(b)) => i128::from(a) - i128::from(b),
        _ => {
            let scaled = (real(left) - real(right)) * REAL_SCALE;
            Some(scaled)
                .filter(|x| !x.is_nan())?
                .clamp(-1e36, 1e36)
                .round() as i128
        }
    };
    Some(match relation {
        Relation::Less => difference + 1,
        Relation::Greater | Relation::NotEqual => difference - 1,
        Relation::Equal | Relation::LessOrEqual | Relation::GreaterOrEqual => difference,
    })
}
