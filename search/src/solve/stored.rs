//! Steering a check by way of a text that an earlier call has stored.
//!
//! A check in a shared helper has often gone both ways on other data, so the archive sees nothing
//! new when a stored text first comes up in it. Yet only then can the search decide its outcome.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::{Api, Part};
use tapfuzz_jvm_agent::{Hint, Need, TargetId};

use super::edits;
use crate::lab::{Lab, Trial};
use crate::{Step, Stop};

/// A shorter text may be an operand by chance.
const SHORTEST: usize = 3;
/// How many edits one flow leads to.
const EDITS: usize = 3;
const WAITING: usize = 256;

/// A field of one operation, and a check of another at which its text arrives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Flow {
    writer: usize,
    field: String,
    reader: usize,
    check: TargetId,
}

#[derive(Default)]
pub(crate) struct Stored {
    known: HashSet<Flow>,
    waiting: VecDeque<(Rc<Trial>, Need)>,
}

impl Stored {
    /// The flows from the `earlier` calls of a test into `step` that no test has shown before.
    pub fn news<'s>(&self, api: &Api, earlier: &[Step], step: &'s Step) -> Vec<(Flow, &'s Need)> {
        if !earlier.iter().any(Step::may_have_written) {
            return Vec::new();
        }
        let mut wanted: HashMap<&str, Vec<&Hint>> = HashMap::new();
        for hint in &step.feedback.hints {
            for operand in operands(&hint.need).filter(|text| text.len() >= SHORTEST) {
                wanted.entry(operand).or_default().push(hint);
            }
        }
        if wanted.is_empty() {
            return Vec::new();
        }
        // What the call sends itself has not come by way of the store.
        step.sent.input.walk(&mut |_, value| {
            wanted.remove(value.text().unwrap_or_default());
        });
        let (reader, mut news) = (api.operation_of(&step.sent), Vec::new());
        for write in earlier.iter().filter(|step| step.may_have_written()) {
            write.sent.input.walk(&mut |place, value| {
                let is_sent = Part::of(place).is_some_and(|part| Part::ALL.contains(&part));
                let hints = value.text().and_then(|text| wanted.get(text));
                for hint in hints.into_iter().flatten().filter(|_| is_sent) {
                    let flow = Flow {
                        writer: api.operation_of(&write.sent),
                        field: place.name().to_owned(),
                        reader,
                        check: hint.target,
                    };
                    news.extend((!self.known.contains(&flow)).then_some((flow, &hint.need)));
                }
            });
        }
        news
    }

    /// `trial` ends in `step`.
    pub fn offer(&mut self, api: &Api, earlier: &[Step], step: &Step, trial: &Rc<Trial>) {
        for (flow, need) in self.news(api, earlier, step) {
            if self.waiting.len() < WAITING && self.known.insert(flow) {
                self.waiting.push_back((trial.clone(), need.clone()));
            }
        }
    }
}

/// Has the next flow store what its check wants, and tells whether there was one.
pub(crate) fn steer_stored(lab: &mut Lab) -> Result<bool, Stop> {
    let Some((trial, need)) = lab.stored.waiting.pop_front() else {
        return Ok(false);
    };
    let mut edits = edits(&lab.model, &trial, &need);
    edits.retain(|edit| edit.changed.call + 1 < trial.test.calls.len());
    for edit in edits.into_iter().take(EDITS) {
        lab.recall(edit.test)?;
    }
    Ok(true)
}

/// The texts of a check that chance would hardly pass.
fn operands(need: &Need) -> impl Iterator<Item = &str> {
    let texts = match need {
        Need::Texts {
            subject,
            argument,
            outcome: true,
            ..
        } => [Some(subject), Some(argument)],
        Need::Matches {
            text,
            outcome: true,
            ..
        }
        | Need::Member { key: text, .. } => [Some(text), None],
        _ => [None, None],
    };
    texts.into_iter().flatten().map(String::as_str)
}
