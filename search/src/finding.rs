//! The record of a test that shows a fault.

use serde::{Deserialize, Serialize};
use tapfuzz_infer::Call;
use tapfuzz_traffic::Value;

use crate::difference::{Difference, differences};
use crate::{Fault, Outcome, Proof, Step, Test, cause};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Names that the same fault gets in every run: one for each operation that shows it.
    #[serde(default)]
    pub ids: Vec<String>,
    pub fault: Fault,
    /// The method and path template of the failing call.
    pub operation: String,
    /// Where else the fault has shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Sighting>,
    #[serde(default)]
    pub standing: Standing,
    pub exception: Option<Exception>,
    /// For a fault that is more than a failure of the last call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// The start of the reply, or how the app ended.
    pub detail: String,
    /// The failing call as it was sent.
    pub sent: Call,
    /// See [`Finding::failing`].
    pub test: Test,
    /// A call like the failing one that has succeeded.
    pub valid: Option<Call>,
    /// The same for each earlier call that differs from a valid one, with its position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub valid_earlier: Vec<(usize, Call)>,
    /// The ids of the calls before it that succeeded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prepared_by: Vec<u32>,
    /// Values in the test that the app accepts only once.
    pub unique: Vec<String>,
    pub moment: Moment,
    /// The request to a third party whose reply caused the fault, and that reply, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub third_party: Option<String>,
    /// What third parties answer where the test has no reply, as in start-up and login.
    #[serde(default, skip_serializing_if = "has_no_fields")]
    pub usual_replies: Value,
}

fn has_no_fields(value: &Value) -> bool {
    value.fields().is_empty()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sighting {
    pub operation: String,
    pub class: Option<String>,
}

/// What came of running a finding again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The run ended first.
    #[default]
    Unconfirmed,
    Confirmed,
    /// It showed every time on the app as the run had left it, but not on a newly started one.
    NeedsHistory,
    Flaky,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exception {
    pub class: String,
    pub message: Option<String>,
    /// The innermost frame in the app's own code.
    pub frame: Option<String>,
}

/// A place in the history: the tests that may have changed the app's state, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    /// Which start of the app, counted from 1.
    pub life: u32,
    /// How many tests of that life's history came before.
    pub after: u64,
}

impl Finding {
    /// `steps` end where `test` does.
    pub(crate) fn new(fault: Fault, proof: Option<Proof>, steps: &[Step], test: Test) -> Finding {
        let failing = Proof::failing(proof.as_ref(), steps.len());
        let (step, earlier) = (&steps[failing], &steps[..failing]);
        let has_worked = |id: &u32| earlier.iter().all(|s| s.sent.id != *id || s.succeeded());
        let preparation = &test.calls[..Proof::failing(proof.as_ref(), test.calls.len())];
        let prepared_by = preparation
            .iter()
            .map(|call| call.id)
            .filter(has_worked)
            .collect();
        Finding {
            ids: Vec::new(),
            fault,
            operation: String::new(),
            also: Vec::new(),
            standing: Standing::Unconfirmed,
            exception: step
                .thrown
                .clone()
                .filter(|_| proof.is_none())
                .map(|thrown| Exception {
                    class: thrown.class,
                    message: thrown.message,
                    frame: thrown.frame,
                }),
            detail: match &step.outcome {
                Outcome::Crash { how, .. } => how.clone(),
                _ => cause::excerpt(step),
            },
            proof,
            sent: step.sent.clone(),
            test,
            valid: None,
            prepared_by,
            valid_earlier: Vec::new(),
            unique: Vec::new(),
            moment: Moment::default(),
            third_party: None,
            usual_replies: Value::Null,
        }
    }

    pub fn id(&self) -> &str {
        self.ids.first().map_or("", |id| id)
    }

    /// Its own operation, and then the others that show it. One may come twice.
    pub fn operations(&self) -> impl Iterator<Item = &str> {
        let others = self.also.iter().map(|sighting| &*sighting.operation);
        std::iter::once(&*self.operation).chain(others)
    }

    /// The position in its test of the call at fault. That is the last, but for those that show
    /// what it did.
    pub fn failing(&self) -> usize {
        Proof::failing(self.proof.as_ref(), self.test.calls.len())
    }

    /// The innermost frame in the app's own code.
    pub fn frame(&self) -> Option<&str> {
        let thrown = self.exception.iter().map(|exception| &exception.frame);
        let mut frames = thrown.chain(self.proof.iter().map(|proof| &proof.frame));
        frames.next()?.as_deref()
    }

    /// Whether two runs have found one fault.
    pub fn is_same_fault(&self, other: &Finding) -> bool {
        let cause = |finding: &Finding| {
            let thrown = finding.exception.as_ref();
            let message = thrown.and_then(|thrown| thrown.message.as_deref());
            let words = cause::own_words(message.unwrap_or_default(), &finding.sent, |_| false);
            let kind = finding.proof.as_ref().map(|proof| proof.kind.clone());
            (
                finding.fault,
                thrown.map(|thrown| thrown.class.clone()),
                kind,
                words,
            )
        };
        let shares_id = self.ids.iter().any(|id| other.ids.contains(id));
        match (self.frame(), other.frame()) {
            (Some(ours), Some(theirs)) => {
                ours == theirs && (shares_id || cause(self) == cause(other))
            }
            _ => shares_id,
        }
    }

    pub fn is_better_than(&self, other: &Finding) -> bool {
        let rank = |finding: &Finding| {
            let is_doubtful = finding.standing != Standing::Confirmed;
            (
                is_doubtful,
                finding.test.has_rows(),
                finding.test.calls.len(),
            )
        };
        rank(self) < rank(other)
    }

    /// Takes on the ids and operations of another finding of the same fault.
    pub fn absorb(&mut self, other: Finding) {
        self.ids.extend(other.ids);
        self.ids.sort();
        self.ids.dedup();
        self.also.extend(other.also);
        self.also
            .extend((other.operation != self.operation).then(|| Sighting {
                operation: other.operation,
                class: other.exception.map(|thrown| thrown.class),
            }));
        self.also.sort();
        self.also.dedup();
    }

    /// Of the earlier calls from valid ones, each with its call.
    pub fn earlier_differences(&self) -> Vec<(&Call, Difference)> {
        let pairs = self.valid_earlier.iter();
        let pairs = pairs.filter_map(|(index, valid)| Some((self.test.calls.get(*index)?, valid)));
        let each = pairs.flat_map(|(call, valid)| {
            differences(call, valid)
                .into_iter()
                .map(move |one| (call, one))
        });
        each.collect()
    }

    /// Of the failing call from a valid one, if one is known.
    pub fn differences(&self) -> Option<Vec<Difference>> {
        Some(differences(
            self.test.calls.get(self.failing())?,
            self.valid.as_ref()?,
        ))
    }
}
