//! A test together with what the solver needs to know of one run of it.

use std::rc::Rc;

use bytes::Bytes;
use tapfuzz_infer::Api;
use tapfuzz_jvm_agent::{Feedback, Need, TargetId};
use tapfuzz_traffic::Value;

use crate::model::{Field, Model};
use crate::{Step, Test};

/// A test no longer than this is kept whole.
const SHORT: usize = 3;

pub(crate) struct Trial {
    pub test: Rc<Test>,
    /// The input of each call as it was sent.
    sent: Vec<Value>,
    /// Of the last call. There is none if that call was not made.
    pub status: Option<u16>,
    pub succeeded: bool,
    pub is_unauthorised: bool,
    /// A third party failed, or answered what we made up.
    pub was_upset: bool,
    pub feedback: Feedback,
    /// The positions of its rows that the database refused.
    pub refused_rows: Vec<usize>,
    /// The body of the reply, if the app found something wrong with the input.
    refusal: Option<Bytes>,
}

impl Trial {
    pub(super) fn new(test: Rc<Test>, steps: &[Step]) -> Trial {
        let last = steps.last().filter(|_| steps.len() == test.calls.len());
        let sent = steps.iter().map(|step| step.sent.input.clone());
        Trial::of(test, sent.collect(), last)
    }

    fn of(test: Rc<Test>, sent: Vec<Value>, last: Option<&Step>) -> Trial {
        let refused = last.filter(|step| step.is_refused() && !step.is_unauthorised());
        Trial {
            sent,
            status: last.and_then(Step::status),
            succeeded: last.is_some_and(Step::succeeded),
            is_unauthorised: last.is_some_and(Step::is_unauthorised),
            was_upset: last.is_some_and(Step::was_upset),
            refusal: refused
                .and_then(Step::reply)
                .map(|reply| reply.body.bytes.clone()),
            refused_rows: last
                .iter()
                .flat_map(|step| &step.refused_rows)
                .map(|(at, _)| *at)
                .collect(),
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
        let test = Rc::new(kept.iter().map(|&i| &calls[i]).collect());
        let sent = kept.iter().map(|&i| whole.sent[i].clone());
        Rc::new(Trial::of(test, sent.collect(), steps.last()))
    }

    pub fn sent(&self) -> &[Value] {
        &self.sent
    }

    /// If the last call was refused, the body of its reply and its input.
    pub fn refusal(&self) -> Option<(&[u8], &Value)> {
        self.refusal.as_deref().zip(self.sent.last())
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
            field.free |= model.is_made_up_credential(&self.test.calls[field.call], &field.place);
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
