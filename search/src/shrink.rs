//! Making a test smaller while a predicate holds of it.

use tapfuzz_infer::{Call, Part};
use tapfuzz_traffic::{Place, Step, Value};

use crate::Test;
use crate::difference::{Difference, differences};

/// A text no longer than this reads well enough as it is.
const SHORT_TEXT: usize = 16;

pub(crate) struct Shrinker<'a> {
    /// The smallest so far. Its last call is always kept.
    pub test: Test,
    /// The request that a call should be as like as it can be.
    pub valid: &'a dyn Fn(&Call) -> Call,
    pub holds: &'a mut dyn FnMut(&Test) -> bool,
}

impl Shrinker<'_> {
    /// Drops set-up and calls, and undoes changes, until none of those can go.
    pub fn structure(&mut self) {
        loop {
            let before = self.test.clone();
            self.drop_set_up();
            self.drop_calls();
            for call in (0..self.test.calls.len()).rev() {
                self.undo_changes(call);
            }
            // With one call, a second round would only repeat the questions of the first.
            if self.test == before || self.test.calls.len() == 1 {
                return;
            }
        }
    }

    /// Makes each value that has to differ from the valid one as small as it can be.
    pub fn values(&mut self) {
        for call in (0..self.test.calls.len()).rev() {
            for Difference { place, valid, .. } in self.changes(call) {
                self.lessen(call, &place, valid.as_ref());
            }
        }
    }

    fn attempt(&mut self, edit: impl FnOnce(&mut Test) -> Option<()>) -> bool {
        let mut test = self.test.clone();
        let holds = edit(&mut test).is_some() && test != self.test && (self.holds)(&test);
        if holds {
            self.test = test;
        }
        holds
    }

    fn set(&mut self, call: usize, place: &Place, value: Option<Value>) -> bool {
        self.attempt(|test| put(&mut test.calls[call].input, place, value))
    }

    fn at(&self, call: usize, place: &Place) -> Option<&Value> {
        self.test.calls[call].input.get(place)
    }

    fn changes(&self, call: usize) -> Vec<Difference> {
        let call = &self.test.calls[call];
        differences(call, &(self.valid)(call))
    }

    /// This goes first, since calls alone make a better reproduction than fewer calls with set-up.
    fn drop_set_up(&mut self) {
        for place in [Part::Rows, Part::Replies].map(Part::place) {
            for call in 0..self.test.calls.len() {
                if self.at(call, &place).is_some() && !self.set(call, &place, None) {
                    self.drop_members(call, &place, 1);
                }
            }
        }
    }

    fn drop_calls(&mut self) {
        for run in runs(self.test.calls.len() - 1) {
            let mut end = self.test.calls.len() - 1;
            while end >= run {
                self.attempt(|test| test.calls.drain(end - run..end).next().map(drop));
                end -= run;
            }
        }
    }

    fn undo_changes(&mut self, call: usize) {
        let valid = (self.valid)(&self.test.calls[call]);
        for change in self.changes(call).into_iter().rev() {
            // Several calls may name one thing, and then they have to change together.
            if let (Some(Value::String(old)), Some(Value::String(new))) =
                (&change.sent, &change.valid)
                && Part::of(&change.place) == Some(Part::Path)
                && self.test.calls.len() > 1
                && self.attempt(|test| {
                    test.rename(old, new);
                    Some(())
                })
            {
                continue;
            }
            self.attempt(|test| {
                let call = &mut test.calls[call];
                if change.place == Part::Body.place() {
                    call.content = valid.content;
                }
                put(&mut call.input, &change.place, change.valid)
            });
        }
    }

    fn lessen(&mut self, call: usize, place: &Place, valid: Option<&Value>) {
        let whole = |value: &Value| value.text()?.parse::<i64>().ok().map(i128::from);
        let Some(value) = self.at(call, place).cloned() else {
            return;
        };
        match (&value, whole(&value).zip(valid.and_then(whole))) {
            (Value::Link(_), _) => {}
            (_, Some((from, to))) => self.approach(call, place, &value, from, to),
            (Value::String(text), _) => self.shorten(call, place, text.chars().collect()),
            (Value::Array(_) | Value::Object(_), _) if *place != Part::Path.place() => {
                self.drop_members(call, place, 0);
                for step in self.at(call, place).map(members).unwrap_or_default() {
                    self.lessen(call, &below(place, step), None);
                }
            }
            _ => {}
        }
    }

    /// Finds the number nearest to `valid` that still holds, taking those to be one range.
    fn approach(&mut self, call: usize, place: &Place, old: &Value, mut holds: i128, valid: i128) {
        // If its neighbour does not hold, one question settles it.
        let (mut next, mut fails) = (holds + (valid - holds).signum(), valid);
        while (holds - fails).abs() > 1 {
            match self.set(call, place, Some(old.with_text(next.to_string()))) {
                true => holds = next,
                false => fails = next,
            }
            next = holds.midpoint(fails);
        }
    }

    fn shorten(&mut self, call: usize, place: &Place, mut text: Vec<char>) {
        for run in runs(text.len() / 2) {
            while text.len() > SHORT_TEXT.max(run) {
                let cuts = [text[..text.len() - run].to_vec(), text[run..].to_vec()];
                let spell = |cut: &[char]| Some(Value::String(cut.iter().collect()));
                match cuts
                    .into_iter()
                    .find(|cut| self.set(call, place, spell(cut)))
                {
                    Some(cut) => text = cut,
                    None => break,
                }
            }
        }
    }

    /// Drops items or fields, down to `fewest`.
    fn drop_members(&mut self, call: usize, place: &Place, fewest: usize) {
        let count = |own: &Self| own.at(call, place).map_or(0, |value| members(value).len());
        for run in runs(count(self)) {
            let mut end = count(self);
            while end >= run && count(self) >= run + fewest {
                self.attempt(|test| {
                    match test.calls[call].input.get_mut(place)? {
                        Value::Array(items) => drop(items.drain(end - run..end)),
                        Value::Object(fields) => drop(fields.drain(end - run..end)),
                        _ => {}
                    }
                    Some(())
                });
                end -= run;
            }
        }
    }
}

/// How many neighbours to drop at a time: all, half of them, and so on down to one.
fn runs(count: usize) -> impl Iterator<Item = usize> {
    let halve = |&run: &usize| (run > 1).then_some(run / 2);
    std::iter::successors((count > 0).then_some(count), halve)
}

fn members(value: &Value) -> Vec<Step> {
    match value {
        Value::Array(items) => (0..items.len()).map(Step::Index).collect(),
        _ => {
            let names = value.fields().iter();
            names.map(|(name, _)| Step::Key(name.clone())).collect()
        }
    }
}

fn below(place: &Place, step: Step) -> Place {
    Place([&place.0[..], &[step]].concat())
}

/// Sets, adds or removes what is at a place.
fn put(input: &mut Value, place: &Place, value: Option<Value>) -> Option<()> {
    if let (Some(old), Some(new)) = (input.get_mut(place), &value) {
        *old = new.clone();
        return Some(());
    }
    let (Step::Key(name), way) = place.0.split_last()? else {
        return None;
    };
    let parent = Place(way.to_vec());
    if input.get(&parent).is_none() {
        put(input, &parent, Some(Value::Object(Vec::new())))?;
    }
    let Value::Object(fields) = input.get_mut(&parent)? else {
        return None;
    };
    fields.retain(|(key, _)| key != name);
    fields.extend(value.map(|value| (name.clone(), value)));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = r#"{"path":["a"],"query":{"q":"x"},"body":{"n":5,"s":"ok","l":[1]}}"#;

    fn call(id: u32, input: &str) -> Call {
        Call {
            id,
            input: Value::from_json(input.as_bytes(), 9).unwrap(),
            ..Call::default()
        }
    }

    fn shrunk(calls: Vec<Call>, mut holds: impl FnMut(&Test) -> bool) -> Vec<Call> {
        let mut shrinker = Shrinker {
            test: Test { calls },
            valid: &|own| call(own.id, VALID),
            holds: &mut holds,
        };
        shrinker.structure();
        shrinker.values();
        shrinker.test.calls
    }

    fn body<'a>(test: &'a Test, name: &str) -> &'a str {
        let field = test.last().part(Part::Body).and_then(|b| b.field(name));
        field.and_then(Value::text).unwrap_or_default()
    }

    #[test]
    fn only_the_calls_that_matter_are_left() {
        let calls = (0..12).map(|id| call(id, VALID)).collect();
        let has = |test: &Test, id| test.calls.iter().any(|call| call.id == id);
        let left = shrunk(calls, |test| has(test, 2) && has(test, 7));
        assert_eq!(left, [2, 7, 11].map(|id| call(id, VALID)));
    }

    #[test]
    fn only_the_changes_that_matter_are_left_and_each_is_at_its_edge() {
        let long = "z".repeat(1000);
        let wild = format!(r#"{{"path":["b"],"body":{{"n":900000,"s":"{long}","l":[],"x":1}}}}"#);
        let left = shrunk(vec![call(0, &wild)], |test| {
            body(test, "n").parse().is_ok_and(|n: i64| n > 4095) && body(test, "s").len() > 255
        });
        let changes = differences(&left[0], &call(0, VALID));
        let sent: Vec<_> = changes
            .iter()
            .flat_map(|c| c.sent.as_ref()?.text())
            .collect();
        assert_eq!((changes.len(), sent), (2, vec!["4096", &long[..256]]));
    }

    #[test]
    fn set_up_goes_if_it_can_and_is_otherwise_cut_down_but_not_edited() {
        let with = |rows: &str| VALID.replace("]}}", &format!("]}},{rows}}}"));
        let both = with(r#""rows":[{"t":"a"},{"t":"b","n":9},{"t":"c"}],"replies":[1]"#);
        assert_eq!(shrunk(vec![call(0, &both)], |_| true), [call(0, VALID)]);
        let needs_b = |test: &Test| test.last().input.to_json().contains(r#""t":"b""#);
        let left = shrunk(vec![call(0, &both)], needs_b);
        assert_eq!(left, [call(0, &with(r#""rows":[{"t":"b","n":9}]"#))]);
    }

    #[test]
    fn a_test_that_is_as_small_as_can_be_costs_one_question() {
        let mut asked = 0;
        shrunk(vec![call(0, &VALID.replace("ok", "bad"))], |_| {
            asked += 1;
            false
        });
        assert_eq!(asked, 1);
    }
}
