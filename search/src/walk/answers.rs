//! The walk through what third parties may answer: each mishap once, and then each field.

use std::collections::{HashSet, VecDeque};

use indexmap::IndexSet;
use tapfuzz_traffic::Value;

use super::Halt;
use super::values::{Values, dictionary};
use crate::Test;
use crate::lab::{Lab, Trial};
use crate::model::{Field, Model};
use crate::replies::{self, is_failure, mishaps};

/// How many fields go before the mishaps, which take many calls at once.
const EARLY_FIELDS: usize = 6;

/// What has been walked.
#[derive(Default)]
pub(super) struct Answers {
    /// An operation and a reply, in a call that succeeded or in one that did not.
    replies: HashSet<(usize, String, bool)>,
    /// The keys that lead to a field, with the operation unless it is the field's dictionary.
    fields: HashSet<(Option<usize>, String)>,
}

impl Answers {
    /// The halts for what is new in the replies to the last call of a trial.
    pub fn route(&mut self, lab: &Lab, trial: &Trial) -> VecDeque<Halt> {
        let (test, last) = (&trial.test, trial.test.calls.len() - 1);
        let operation = lab.model.api.operation_of(test.last());
        let entries = replies::of(test.last());
        let mut route = VecDeque::new();
        if entries.iter().any(|(_, reply)| is_failure(reply)) {
            return route;
        }
        // Until the call succeeds, the solver is still at work on the fields.
        let mut fields = lab.model.fields_of(test, last);
        fields.retain(|field| {
            let is_status = replies::split(&field.place).is_some_and(|(_, rest)| rest.len() == 1);
            trial.succeeded
                && field.free
                && replies::split(&field.place).is_some()
                && (!is_status || replies::is_body(&field.place))
        });
        let mut walk = |owner: Option<usize>, values: Values| -> Vec<Halt> {
            let places = fields.iter().map(|field| &field.place);
            let new = places.filter(|place| {
                let keys = place.keys().collect::<Vec<_>>().join(".");
                self.fields
                    .insert((owner, format!("{keys} {}", place.0.len())))
            });
            new.map(|place| Halt::Answer(test.clone(), place.clone(), values))
                .collect()
        };
        route.extend(walk(Some(operation), gaps));
        let last_of_all = walk(None, dictionary);
        let mut at = route.len().min(EARLY_FIELDS);
        for (name, reply) in entries
            .iter()
            .filter(|(name, _)| !replies::name::is_last(name))
        {
            if self
                .replies
                .insert((operation, name.clone(), trial.succeeded))
            {
                let others = mishaps(reply, lab.is_white_box()).into_iter();
                let mut tests = others.map(|other| replies::with(test, last, name, Some(other)));
                // Bad replies that escape at one line are one finding, and the first is its example.
                route.push_front(Halt::Tests(Vec::from_iter(tests.next())));
                route.insert(at + 1, Halt::Tests(tests.collect()));
                at += 2;
            }
        }
        route.extend(last_of_all);
        route
    }
}

/// What apps are least ready for: nothing at all, an empty value, and one of another type.
fn gaps(_: &Model, _: &Test, field: &Field) -> IndexSet<Option<Value>> {
    let others = match field.value {
        Value::Array(_) => vec![Value::Array(Vec::new()), Value::Array(vec![Value::Null])],
        Value::Object(_) => vec![Value::Object(Vec::new()), Value::Array(Vec::new())],
        Value::Bool(truth) => vec![Value::Bool(!truth)],
        Value::Number(_) => vec![Value::Number("0".into()), Value::String("a".into())],
        _ => vec![Value::String(String::new()), Value::Object(Vec::new())],
    };
    let values = others.into_iter().map(Some);
    [None, Some(Value::Null)]
        .into_iter()
        .chain(values)
        .collect()
}
