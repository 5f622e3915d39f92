//! The endpoints that an app does not ask in step with its calls: those that it reports to in the
//! background, and those whose first reply it keeps.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::Step;

/// How often an endpoint has to be asked between calls to count as the business of none.
const SIGHTINGS: u32 = 3;
/// How often the call that led to a request has to come again without one.
const QUIET_CALLS: u32 = 3;

#[derive(Default)]
pub(super) struct Habits {
    /// The app has answered a call in which nothing failed, and has been given no other work since.
    pub is_idle: bool,
    between_calls: HashMap<String, u32>,
    /// By endpoint. It is gone with the second request.
    first: IndexMap<String, Option<First>>,
    has_restarted: bool,
}

/// The only request to an endpoint so far.
struct First {
    call: u32,
    /// What the app answered to that call.
    status: Option<u16>,
    quiet_calls: u32,
    /// The schema that its blank reply was read by.
    schema: Option<String>,
}

impl Habits {
    pub fn note_request(&mut self, endpoint: &str, call: Option<u32>) {
        if self.is_idle {
            *self.between_calls.entry(endpoint.into()).or_default() += 1;
        }
        let first = call
            .filter(|_| !self.first.contains_key(endpoint))
            .map(|call| First {
                call,
                status: None,
                quiet_calls: 0,
                schema: None,
            });
        self.first.insert(endpoint.into(), first);
    }

    /// Whether its requests come when they like, as those of an error tracker do.
    pub fn is_background(&self, endpoint: &str) -> bool {
        self.between_calls.get(endpoint) >= Some(&SIGHTINGS)
    }

    pub fn note_blank_read(&mut self, endpoint: &str, schema: &str) {
        if let Some(Some(first)) = self.first.get_mut(endpoint) {
            first.schema.get_or_insert_with(|| schema.into());
        }
    }

    /// A call that is refused in a new way may never have come to the point of asking.
    pub fn note_call(&mut self, step: &Step) {
        for first in self.first.values_mut().flatten() {
            if first.call == step.sent.id && first.status.is_none() {
                first.status = step.status();
            } else if first.call == step.sent.id {
                first.quiet_calls += u32::from(!step.is_refused() || step.status() == first.status);
            }
        }
    }

    /// Once in a run: the endpoints whose blank reply the app seems to have kept, with their schemas.
    pub fn take_kept(&mut self) -> Vec<(String, String)> {
        let read = self.first.iter().filter_map(|(endpoint, first)| {
            let first = first.as_ref()?;
            Some((endpoint, first.schema.as_ref()?, first.quiet_calls))
        });
        if self.has_restarted || read.clone().all(|(.., quiet)| quiet < QUIET_CALLS) {
            return Vec::new();
        }
        self.has_restarted = true;
        let kept = read.filter(|(.., quiet)| *quiet > 0);
        kept.map(|(endpoint, schema, _)| (endpoint.clone(), schema.clone()))
            .collect()
    }
}
