//! Staying clear of what has crashed or hung the app, as each restart costs thousands of calls.

use std::collections::HashMap;

use tapfuzz_infer::{Api, Call};
use tapfuzz_traffic::{Place, Value};

use crate::{Test, replies};

/// How often an operation that has worked may be fatal as recorded, before it is barred.
const EXCUSES: u32 = 2;

#[derive(Default)]
pub(crate) struct Hazards {
    all: Vec<Hazard>,
    /// How often each operation has been fatal as recorded.
    excuses: HashMap<usize, u32>,
}

struct Hazard {
    operation: usize,
    changes: Vec<Change>,
}

/// A place where a call differs from its recording, and its value unless it was removed.
type Change = (Place, Option<Value>);

impl Hazards {
    /// Learns from `calls`, of which the last was fatal. If that is as recorded and its operation
    /// `has_worked`, the cause lies before it, and to blame it would bar the whole operation.
    /// Values that are `unique` differ in each run, and are no change. A test that `is_traced` has
    /// been fatal again on a new app, so no earlier test can be the cause.
    pub fn learn(
        &mut self,
        api: &Api,
        calls: &[Call],
        unique: &[String],
        is_traced: bool,
        has_worked: impl Fn(usize) -> bool,
    ) {
        let Some((last, earlier)) = calls.split_last() else {
            return;
        };
        let hazard = |call| {
            let (operation, mut changes) = (api.operation_of(call), changes(api, call));
            changes.retain(
                |(_, new)| !matches!(new, Some(Value::String(text)) if unique.contains(text)),
            );
            Hazard { operation, changes }
        };
        let own = hazard(last);
        let writes = earlier.iter().rev().filter(|call| !call.is_safe());
        let write = writes.map(hazard).find(|write| !write.changes.is_empty());
        let may_be_innocent = own.changes.is_empty() && (write.is_some() || !is_traced);
        let excuses = self.excuses.entry(own.operation).or_default();
        if may_be_innocent && has_worked(own.operation) && *excuses < EXCUSES {
            *excuses += 1;
            self.all.extend(write);
        } else {
            self.all.push(own);
        }
    }

    /// Whether a call of `test` repeats all the changes of a fatal call, or changes a place that
    /// two fatal calls changed, since then a whole range of values is likely to be fatal.
    pub fn forbid(&self, api: &Api, test: &Test) -> bool {
        test.calls.iter().any(|call| {
            let operation = api.operation_of(call);
            let hazards: Vec<_> = self
                .all
                .iter()
                .filter(|h| h.operation == operation)
                .collect();
            if hazards.is_empty() {
                return false;
            }
            let own = changes(api, call);
            let strikes = |place: &Place| {
                let changed_there =
                    |h: &&&Hazard| h.changes.iter().any(|(known, _)| known == place);
                hazards.iter().filter(changed_there).count()
            };
            hazards
                .iter()
                .any(|h| h.changes.iter().all(|change| own.contains(change)))
                || own
                    .iter()
                    .any(|(place, _)| replies::split(place).is_none() && strikes(place) >= 2)
        })
    }
}

fn changes(api: &Api, call: &Call) -> Vec<Change> {
    let recorded = &api.examples[call.id as usize].call.input;
    let mut changes = Vec::new();
    call.input.walk(&mut |place, value| {
        if let Some((_, inside)) = replies::split(place) {
            // Most of a reply is as in any other test, so it counts as a whole.
            changes.extend(
                inside
                    .is_empty()
                    .then(|| (place.clone(), Some(value.clone()))),
            );
        } else if value.is_leaf() && recorded.get(place) != Some(value) {
            changes.push((place.clone(), Some(value.clone())));
        }
    });
    recorded.walk(&mut |place, _| {
        if call.input.get(place).is_none() {
            changes.push((place.clone(), None));
        }
    });
    changes
}
