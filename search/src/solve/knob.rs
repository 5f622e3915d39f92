//! The numbers that can be read out of a field and turned: its value, its date, a run of digits
//! in it, its length, the count of its pieces, one of its characters.

use tapfuzz_lattice::Format;
use tapfuzz_traffic::Value;

use super::conform::marker;
use super::moment::Layout;
use super::{Edit, Spot};
use crate::Test;
use crate::model::{Field, Model};

const LONGEST_TEXT: usize = 20_000;
const LONGEST_ARRAY: usize = 1200;
/// How many characters and runs of digits of one text are knobs.
const CHARACTERS: usize = 32;
const RUNS: usize = 8;
const MOST_PIECES: usize = 64;
const SEPARATORS: &str = ",;|:/=&#_-.@ ";
const MOST_DECIMALS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// The field as text. It is no knob.
    Text,
    Number,
    /// The digits between these byte positions.
    Digits(usize, usize),
    Moment(Layout),
    Length,
    /// How many pieces this separator cuts the text into.
    Pieces(char),
    Character(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Knob<'a> {
    field: &'a Field<'a>,
    pub part: Part,
    /// The setting, as a count of the smallest step: 9.99 is 999 steps with two decimals.
    pub steps: i128,
    pub decimals: u32,
}

impl Spot {
    pub(super) fn new(field: &Field, part: Part) -> Spot {
        Spot {
            call: field.call,
            place: field.place.clone(),
            part,
        }
    }
}

impl<'a> Knob<'a> {
    /// The knobs of the fields that are free to change, the likeliest kinds first.
    pub fn all(fields: &'a [Field<'a>]) -> Vec<Knob<'a>> {
        let mut knobs: Vec<_> = fields
            .iter()
            .filter(|f| f.free)
            .flat_map(Knob::of)
            .collect();
        knobs.sort_by_key(|knob| match knob.part {
            Part::Text | Part::Number | Part::Moment(_) => 0,
            Part::Digits(..) => 1,
            Part::Length | Part::Pieces(_) => 2,
            Part::Character(_) => 3,
        });
        knobs
    }

    fn of(field: &'a Field<'a>) -> Vec<Knob<'a>> {
        let knob = |part, steps, decimals| Knob {
            field,
            part,
            steps,
            decimals,
        };
        let text = match field.value {
            Value::Array(items) => return vec![knob(Part::Length, items.len() as i128, 0)],
            Value::Number(text) | Value::String(text) => text,
            _ => return Vec::new(),
        };
        let number = decimal(text).map(|(steps, decimals)| knob(Part::Number, steps, decimals));
        let mut knobs = Vec::from_iter(number);
        if matches!(field.value, Value::Number(_)) {
            return knobs;
        }
        let is_number = !knobs.is_empty();
        let moments = Layout::all(text).into_iter();
        knobs.extend(moments.map(|(layout, count)| knob(Part::Moment(layout), count, 0)));
        // A database takes a date only as a whole.
        if field.is_cell() && !is_number && !knobs.is_empty() {
            return knobs;
        }
        // Two pieces with a dot between them may only look like a number.
        let separators = SEPARATORS.chars().filter(|&c| text.contains(c)).take(2);
        knobs.extend(separators.map(|c| knob(Part::Pieces(c), text.split(c).count() as i128, 0)));
        if !is_number {
            for run in text
                .split(|c: char| !c.is_ascii_digit())
                .filter(|run| !run.is_empty())
                .take(RUNS)
            {
                let start = run.as_ptr() as usize - text.as_ptr() as usize;
                let part = Part::Digits(start, start + run.len());
                knobs.extend(run.parse::<u64>().ok().map(|n| knob(part, n.into(), 0)));
            }
        }
        knobs.push(knob(Part::Length, text.chars().count() as i128, 0));
        let characters = text.chars().enumerate().take(CHARACTERS);
        knobs.extend(characters.map(|(i, c)| knob(Part::Character(i), u32::from(c).into(), 0)));
        knobs
    }

    pub fn field(&self) -> &'a Field<'a> {
        self.field
    }

    pub fn is_of_same_field(&self, other: &Knob) -> bool {
        std::ptr::addr_eq(self.field, other.field)
    }

    pub fn spot(&self) -> Spot {
        Spot::new(self.field, self.part)
    }

    /// The same number with finer steps, for a field that may take any real number.
    pub fn finer(&self) -> Option<Knob<'a>> {
        const DECIMALS: u32 = 6;
        let more = DECIMALS
            .checked_sub(self.decimals)
            .filter(|&more| more > 0 && self.part == Part::Number)?;
        Some(Knob {
            steps: self.steps.checked_mul(10_i128.pow(more))?,
            decimals: DECIMALS,
            ..self.clone()
        })
    }

    /// `test` with the knob at `steps`, if it goes that far.
    pub fn turn(&self, model: &Model, test: &Test, steps: i128) -> Option<Edit> {
        let old = self.field.value.text().unwrap_or_default();
        let text = match (self.part, self.field.value) {
            (Part::Length, Value::Array(items)) => {
                let length = usize::try_from(steps)
                    .ok()
                    .filter(|&n| n <= LONGEST_ARRAY)?;
                let mut items = items.clone();
                let first = || Value::String(marker(self.field.place.name()).to_string());
                items.resize(length, items.last().cloned().unwrap_or_else(first));
                let test = self.field.set(test, Value::Array(items))?;
                return Some(Edit {
                    test,
                    changed: self.spot(),
                });
            }
            (Part::Length, _) => resize(
                old,
                usize::try_from(steps).ok().filter(|&n| n <= LONGEST_TEXT)?,
            ),
            (Part::Moment(layout), _) => layout.write(old, steps)?,
            (Part::Pieces(separator), _) => {
                let count = usize::try_from(steps)
                    .ok()
                    .filter(|n| (1..=MOST_PIECES).contains(n))?;
                let added = (0..).map(|index| marker(&format!("{old}{index}")).to_string());
                let pieces = old.split(separator).map(str::to_owned).chain(added);
                let mut pieces: Vec<_> = pieces.take(count).collect();
                // Words with dots between them read as a host, which has to be a reserved one.
                if separator == '.' && !model.may_invent(self.field, &pieces.join(".")) {
                    pieces[count - 1] = "test".into();
                }
                pieces.join(&separator.to_string())
            }
            (Part::Character(at), _) => {
                let new = char::from_u32(u32::try_from(steps).ok()?).filter(|c| !c.is_control())?;
                old.chars()
                    .enumerate()
                    .map(|(i, c)| if i == at { new } else { c })
                    .collect()
            }
            (Part::Digits(start, end), _) => {
                format!(
                    "{}{steps:0width$}{}",
                    &old[..start],
                    &old[end..],
                    width = end - start
                )
            }
            (Part::Number | Part::Text, _) => spell(steps, self.decimals),
        };
        self.write(model, test, text)
    }

    /// `test` with the knob's whole field set to `text`.
    pub fn write(&self, model: &Model, test: &Test, text: String) -> Option<Edit> {
        let allowed = model.may_invent(self.field, &text);
        let test = self.field.set_text(test, text).filter(|_| allowed)?;
        Some(Edit {
            test,
            changed: self.spot(),
        })
    }
}

/// Grows by repeating the last character, or in an e-mail address the first.
fn resize(old: &str, length: usize) -> String {
    let missing = length.saturating_sub(old.chars().count());
    if Format::of(old).is("email") && missing > 0 {
        return "a".repeat(missing) + old;
    }
    let filler = old
        .chars()
        .last()
        .filter(char::is_ascii_alphanumeric)
        .unwrap_or('a');
    old.chars()
        .chain(std::iter::repeat(filler))
        .take(length)
        .collect()
}

/// A plain decimal number as its steps and decimals.
fn decimal(text: &str) -> Option<(i128, u32)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_padded = whole.len() > 1 && whole.starts_with(['0', '+']);
    if is_padded
        || !fraction.bytes().all(|b| b.is_ascii_digit())
        || whole.len() > 24
        || whole.is_empty()
    {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(MOST_DECIMALS as usize)];
    Some((
        format!("{whole}{fraction}").parse().ok()?,
        fraction.len() as u32,
    ))
}

fn spell(steps: i128, decimals: u32) -> String {
    let (sign, size, unit) = (
        if steps < 0 { "-" } else { "" },
        steps.unsigned_abs(),
        10_u128.pow(decimals),
    );
    match decimals as usize {
        0 => steps.to_string(),
        width => format!("{sign}{}.{:0width$}", size / unit, size % unit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_and_spelled_exactly() {
        for text in ["0", "-0.05", "9.990", "9223372036854775808"] {
            let (steps, decimals) = decimal(text).unwrap();
            assert_eq!(spell(steps, decimals), text);
        }
        for text in ["", "007", "1e3", "1.2.3", ".5", "a"] {
            assert_eq!(decimal(text), None, "{text}");
        }
    }
}
