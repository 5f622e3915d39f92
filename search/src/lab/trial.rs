//! A test together with what the solver needs to know of one run of it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use tapfuzz_infer::Api;
use tapfuzz_jvm_agent::{Feedback, Need, TargetId};
use tapfuzz_traffic::Value;

use crate::model::{Field, Model};
use crate::{Outcome, Step, Test};

/// A test no longer than this is kept whole.
const SHORT: usize = 3;
/// The fields of a larger reply are not worth parsing after each call.
const PARSED_REPLY: usize = 8192;

pub(crate) struct Trial {
    pub test: Rc<Test>,
    /// The input of each call as it was sent.
    sent: Vec<Value>,
    /// Of the last call. There is none if that call was not made.
    pub status: Option<u16>,
    pub feedback: Feedback,
}

impl Trial {
    pub(super) fn new(test: Rc<Test>, steps: &[Step]) -> Trial {
        let last = steps.last().filter(|_| steps.len() == test.calls.len());
        Trial {
            sent: steps.iter().map(|step| step.sent.input.clone()).collect(),
            status: last.and_then(Step::status),
            feedback: last.map(|step| step.feedback.clone()).unwrap_or_default(),
            test,
        }
    }

    /// The trial cut off after `steps`, and without the calls that cannot have mattered.
    pub(super) fn ending_at(whole: &Rc<Trial>, steps: &[Step], api: &Api) -> Rc<Trial> {
        let calls = &whole.test.calls[..steps.len()];
        if calls.len() == whole.test.calls.len() && calls.len() <= SHORT {
            return whole.clone();
        }
        let kept = Test::needed(
            calls,
            |i| api.logs_in(calls[i].id),
            |i| steps[i].may_have_written(),
        );
        let last = &steps[steps.len() - 1];
        Rc::new(Trial {
            test: Rc::new(kept.iter().map(|&i| &calls[i]).collect()),
            sent: kept.iter().map(|&i| whole.sent[i].clone()).collect(),
            status: last.status(),
            feedback: last.feedback.clone(),
        })
    }

    /// The fields that may change, with the values that the app received for them.
    pub fn fields(&self, model: &Model) -> Vec<Field<'_>> {
        let mut fields = model.fields(&self.test);
        for field in &mut fields {
            let sent = self
                .sent
                .get(field.call)
                .and_then(|input| input.get(&field.place));
            if let Some(sent) = sent.filter(|_| field.value.is_leaf()) {
                field.value = sent;
            }
        }
        fields
    }

    pub fn covers(&self, target: TargetId) -> bool {
        let mut scores = self.feedback.scores.iter();
        scores.any(|score| score.target == target && score.distance == 0.0)
    }

    /// What the nearest evaluation of a target's check lacked, if the call got that far.
    pub fn need(&self, target: TargetId) -> Option<&Need> {
        let hint = self
            .feedback
            .hints
            .iter()
            .find(|hint| hint.target == target);
        hint.map(|hint| &hint.need)
    }

    pub fn covered(&self) -> impl Iterator<Item = TargetId> {
        let scores = self.feedback.scores.iter();
        scores
            .filter(|score| score.distance == 0.0)
            .map(|score| score.target)
    }
}

/// A number for the kind of reply: its status and, if asked, the names and types of its fields.
pub(super) fn reply_kind(step: &Step, with_fields: bool) -> Option<u64> {
    let Outcome::Reply(reply) = &step.outcome else {
        return None;
    };
    let mut hasher = DefaultHasher::new();
    reply.status.hash(&mut hasher);
    if with_fields
        && reply.body.bytes.len() <= PARSED_REPLY
        && let Ok(body) = Value::from_json(&reply.body.bytes, 16)
    {
        let mut fields = BTreeSet::new();
        body.walk(&mut |place, value| {
            fields.insert((place.name().to_owned(), *value == Value::Null));
        });
        fields.hash(&mut hasher);
    }
    Some(hasher.finish())
}
