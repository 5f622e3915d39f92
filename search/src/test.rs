//! A sequence of calls.

use std::borrow::Borrow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tapfuzz_infer::{Api, Call, Part};
use tapfuzz_traffic::{Place, Step, Value};

/// How many earlier writes a test keeps without a link that asks for them.
const WRITES: usize = 8;
/// Mutation makes no test longer than this.
const LONGEST: usize = 12;

/// The last call is the one that the test is about. The others prepare for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Test {
    pub calls: Vec<Call>,
}

impl Test {
    /// The call that the test is about. The search makes no test without one.
    pub(crate) fn last(&self) -> &Call {
        &self.calls[self.calls.len() - 1]
    }

    pub(crate) fn has_rows(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.part(Part::Rows).is_some())
    }

    /// This test with a field or a last item that one of its calls lacks, and the objects that lead
    /// to it.
    pub(crate) fn with_field(&self, call: usize, place: &Place, value: Value) -> Option<Test> {
        let mut test = self.clone();
        let mut at = &mut test.calls[call].input;
        if at.get(place).is_some() {
            return None;
        }
        for step in &place.0 {
            let empty = Value::Object(Vec::new());
            match (&mut *at, step) {
                (Value::Object(fields), Step::Key(name))
                    if fields.iter().all(|(key, _)| key != name) =>
                {
                    fields.push((name.clone(), empty));
                }
                (Value::Array(items), Step::Index(index)) if items.len() == *index => {
                    items.push(empty)
                }
                _ => {}
            }
            at = at.get_mut(&Place(vec![step.clone()]))?;
        }
        *at = value;
        Some(test)
    }

    /// The positions of the last of `calls`, of the latest earlier ones that are `wanted`, and of
    /// all that these link to. A call whose reply is `provided` some other way is left out.
    pub(crate) fn needed(
        calls: &[impl Borrow<Call>],
        provided: impl Fn(usize) -> bool,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let mut kept = Vec::new();
        let mut sources = Vec::new();
        let mut spare = WRITES;
        let repeats = |index: usize, call: &Call| calls[index].borrow().id == call.id;
        for (index, call) in calls.iter().map(Borrow::borrow).enumerate().rev() {
            if !kept.is_empty() {
                if provided(index) {
                    continue;
                } else if sources.contains(&call.id) {
                    sources.retain(|&id| id != call.id);
                } else if kept.last().is_some_and(|&next| repeats(next, call)) && wanted(index) {
                    // A pile of one write counts once.
                } else if spare > 0 && wanted(index) {
                    spare -= 1;
                } else {
                    continue;
                }
            }
            sources.extend(call.sources());
            kept.push(index);
        }
        kept.reverse();
        kept
    }

    /// The calls of `other`, made to act on this test's things: a preparing call is left out where
    /// this test has one of the same operation, and links to it lead to that one instead.
    pub(crate) fn graft(&self, other: &Test, api: &Api) -> Vec<Call> {
        let mut stand_ins = HashMap::new();
        let mut added = Vec::new();
        for (index, call) in other.calls.iter().enumerate() {
            let same_id = self.calls.iter().find(|own| own.id == call.id);
            let same_operation = || {
                self.calls
                    .iter()
                    .rfind(|own| api.operation_of(own) == api.operation_of(call))
            };
            match same_id.or_else(same_operation) {
                Some(own) if index + 1 < other.calls.len() => {
                    stand_ins.insert(call.id, own.id);
                }
                _ => added.push(call),
            }
        }
        let added = added.into_iter();
        added.map(|call| call.redirected(&stand_ins)).collect()
    }

    /// This test, and then the [`Test::graft`] of `other`.
    pub(crate) fn followed_by(&self, other: &Test, api: &Api) -> Test {
        let calls = [self.calls.clone(), self.graft(other, api)].concat();
        Test { calls }
    }

    /// This test, unless it has grown too long from its `parent`.
    pub(crate) fn within_length(self, parent: &Test) -> Option<Test> {
        (self.calls.len() <= LONGEST.max(parent.calls.len())).then_some(self)
    }

    /// The same calls, all made by one user of the auth file.
    pub(crate) fn made_by(&self, user: Option<&String>) -> Test {
        let mut test = self.clone();
        test.calls
            .iter_mut()
            .for_each(|call| call.user = user.cloned());
        test
    }

    /// Replaces a text wherever the test sends it, so that calls about one thing stay together.
    pub(crate) fn rename(&mut self, old: &str, new: &str) {
        for call in &mut self.calls {
            call.input.for_each_leaf_mut(&mut |_, leaf| {
                if matches!(leaf, Value::String(text) | Value::Number(text) if text == old) {
                    *leaf = leaf.with_text(new);
                }
            });
        }
    }
}

impl<'a> FromIterator<&'a Call> for Test {
    fn from_iter<I: IntoIterator<Item = &'a Call>>(calls: I) -> Test {
        Test {
            calls: calls.into_iter().cloned().collect(),
        }
    }
}
