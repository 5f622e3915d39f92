//! The runs of one test, and what they allow it to assert.

use std::collections::HashSet;

use tapfuzz_infer::{Api, Call};
use tapfuzz_traffic::{Limits, Place, Response, Value};

use super::plan::Candidate;
use super::stock::{Burden, Goal};
use super::telling::{Breadth, Evidence};
use super::{Case, Checked, Need, Purpose, Status, Unique, links};
use crate::{Fault, Outcome, Step, Test};

/// A larger reply is not compared.
const LARGEST_BODY: usize = 1 << 20;
const TOO_MANY_REQUESTS: u16 = 429;

/// One run of a test.
pub(super) struct Run {
    pub calls: Vec<Seen>,
    pub goals: HashSet<Goal>,
    /// Of the last reply, if that was JSON.
    body: Option<Value>,
    pub has_written: bool,
}

pub(super) struct Seen {
    status: Option<u16>,
    succeeded: bool,
    fails: bool,
    is_json: bool,
    /// For each link of the call.
    givers: Vec<Option<usize>>,
}

/// A test that has been taken into the suite.
pub(super) struct Member {
    pub candidate: Candidate,
    /// In the way that the suite runs it under tapfuzz.
    pub runs: Vec<Run>,
    /// The runs that went the same way, although the database was not restored.
    pub unrestored: Vec<Run>,
    pub needs_restore: bool,
}

/// What holds for all tests.
pub(super) struct Setting<'a> {
    pub login: &'a [Call],
    pub api: &'a Api,
    pub restores: bool,
    pub has_met_new_app: bool,
    pub limits: Limits,
}

/// A segment of the path counts as a parameter if the call has put something else there.
fn operation_name(api: &Api, call: &Call) -> String {
    let operation = &api.operations[api.operation_of(call)];
    let text = |index: usize| call.segments().get(index).and_then(Value::text);
    operation.name(|index| text(index) != operation.path[index].literal())
}

fn is_json(reply: &Response) -> bool {
    let media = reply.headers.media_type().unwrap_or_default();
    media == "application/json" || media.ends_with("+json")
}

impl Run {
    /// None if the test did not get a whole answer of its own to each call.
    pub fn of(api: &Api, test: &Test, steps: &[Step], limits: &Limits) -> Option<Run> {
        let is_answered = |step: &Step| match &step.outcome {
            Outcome::Reply(reply) => !reply.body.truncated && reply.status != TOO_MANY_REQUESTS,
            _ => false,
        };
        let (last, earlier) = steps.split_last()?;
        if steps.len() != test.calls.len()
            || !earlier.iter().all(is_answered)
            || !(is_answered(last) || Fault::of(last) == Some(Fault::Dropped))
        {
            return None;
        }
        let seen = |(index, step): (usize, &Step)| Seen {
            status: step.status(),
            succeeded: step.succeeded(),
            fails: Fault::of(step).is_some(),
            is_json: step.reply().is_some_and(is_json),
            givers: (links::of(&test.calls[index]).into_iter())
                .map(|link| links::giver(link, &steps[..index], limits))
                .collect(),
        };
        let goals = steps.iter();
        let goals = goals.flat_map(|step| Goal::of(api.operation_of(&step.sent), step));
        let json = last
            .reply()
            .filter(|reply| is_json(reply) && reply.body.bytes.len() <= LARGEST_BODY);
        Some(Run {
            calls: steps.iter().enumerate().map(seen).collect(),
            goals: goals.collect(),
            body: json.and_then(|reply| Value::from_json(&reply.body.bytes, limits.nesting).ok()),
            has_written: steps.iter().any(Step::may_have_written),
        })
    }

    fn last(&self) -> &Seen {
        &self.calls[self.calls.len() - 1]
    }

    pub fn fails(&self) -> bool {
        self.last().fails
    }

    pub fn succeeded(&self) -> bool {
        self.last().succeeded
    }

    pub fn status(&self) -> Option<u16> {
        self.last().status
    }

    /// The position of the first call that went another way in `other`.
    pub fn parts_from(&self, other: &Run) -> Option<usize> {
        let mut pairs = self.calls.iter().zip(&other.calls);
        pairs.position(|(a, b)| {
            (a.status, a.succeeded, &a.givers) != (b.status, b.succeeded, &b.givers)
        })
    }
}

impl Member {
    pub fn new(candidate: Candidate, runs: Vec<Run>) -> Member {
        Member {
            candidate,
            runs,
            unrestored: Vec::new(),
            needs_restore: false,
        }
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.candidate.purpose, Purpose::Finding(_))
    }

    pub fn burden(&self) -> Burden {
        let item = self.candidate.item.as_ref();
        let has_failed = self.runs.is_empty() && item.is_some_and(|item| item.burden.fails);
        Burden::of(
            &self.candidate.test,
            has_failed || self.runs.iter().any(Run::fails),
        )
    }

    /// Whether it deletes something that it has not made. There may be more of those for a while.
    pub fn uses_up_data(&self) -> bool {
        let calls = &self.candidate.test.calls;
        let seen = self.runs.first().map_or(&[][..], |run| &run.calls);
        calls.iter().zip(seen).enumerate().any(|(index, (call, seen))| {
        let is_listed = |id: u32| calls.iter().any(|call| call.id == id && call.is_safe());
        call.method == "DELETE" && seen.succeeded
            && (calls[..index].iter().all(Call::is_safe)
                || matches!(call.segments().last(), Some(Value::Link(link)) if is_listed(link.call)))
    })
    }

    pub fn need(&self) -> Option<Need> {
        let burden = self.burden();
        let needs = [
            (burden.has_rows, Need::Rows),
            (burden.has_replies, Need::Replies),
            (self.needs_restore, Need::Restore),
        ];
        needs
            .into_iter()
            .find_map(|(has, need)| has.then_some(need))
    }

    pub fn into_case(self, setting: &Setting) -> Case {
        let Candidate { test, unique, .. } = &self.candidate;
        let statuses: Vec<_> = (0..test.calls.len())
            .map(|index| self.status(index, setting))
            .collect();
        let check = |(index, call): (usize, &Call)| {
            let seen = || self.runs.iter().map(|run| &run.calls[index]);
            let is_steady = |giver: usize| matches!(statuses[giver], Status::Is(_));
            let sources = links::of(call).into_iter().enumerate();
            let mut sources: Vec<_> = sources
                .filter_map(|(number, link)| {
                    let mut givers: Vec<_> = seen().map(|seen| seen.givers[number]).collect();
                    if givers.is_empty() {
                        let earlier = &test.calls[..index];
                        givers.push(earlier.iter().rposition(|call| call.id == link.call));
                    }
                    let source = links::source(link, &givers, setting.login, is_steady)?;
                    Some((link.clone(), source))
                })
                .collect();
            let succeeded = !self.runs.is_empty() && seen().all(|seen| seen.succeeded);
            let fields = match statuses[index] {
                Status::Is(status) if index + 1 == test.calls.len() => {
                    self.fields(status, succeeded, setting)
                }
                _ => Vec::new(),
            };
            let mut call = call.clone();
            sources.extend(Unique::link(unique, &mut call));
            Checked {
                operation: operation_name(setting.api, &call),
                call,
                status: statuses[index],
                succeeded,
                is_json: seen().all(|seen| seen.is_json),
                fields,
                sources,
            }
        };
        Case {
            calls: test.calls.iter().enumerate().map(check).collect(),
            purpose: match self.candidate.purpose {
                Purpose::Finding(number) => Purpose::Finding(number),
                _ if self.burden().fails => Purpose::Failure,
                Purpose::Success if !self.runs.iter().all(Run::succeeded) => Purpose::Coverage,
                purpose => purpose,
            },
            need: self.need(),
            unique: unique.clone(),
            differences: Vec::new(),
        }
    }

    fn status(&self, index: usize, setting: &Setting) -> Status {
        let seen = || self.runs.iter().map(|run| &run.calls[index]);
        let is_last = index + 1 == self.candidate.test.calls.len();
        let item = self.candidate.item.as_ref();
        // Where state lasts, the search has met one that these runs have not.
        let in_search = item.filter(|_| is_last && (!setting.restores || self.runs.len() < 2));
        let in_search = in_search.map(|item| Some(item.status));
        let statuses: Vec<_> = seen().map(|seen| seen.status).chain(in_search).collect();
        match statuses[..] {
            [] => Status::Unknown,
            // Only the search has made the call, and perhaps after more calls.
            [Some(..500)] if self.runs.is_empty() => Status::NoServerError,
            _ if self.runs.is_empty() => Status::Unknown,
            _ if !is_last && seen().any(|seen| seen.fails) => Status::Unknown,
            [Some(status), ..] if statuses.iter().all(|other| *other == Some(status)) => {
                Status::Is(status)
            }
            _ if seen().all(|seen| seen.status.is_some_and(|status| status < 500)) => {
                Status::NoServerError
            }
            _ => Status::Unknown,
        }
    }

    fn fields(&self, status: u16, succeeded: bool, setting: &Setting) -> Vec<(Place, Value)> {
        let item = self.candidate.item.as_ref();
        let in_search = item
            .filter(|item| item.status == status)
            .and_then(|item| Value::from_json(item.body.as_ref()?, setting.limits.nesting).ok());
        let runs = self.runs.iter().chain(&self.unrestored);
        let bodies: Option<Vec<_>> = runs.map(|run| run.body.as_ref()).collect();
        let mut bodies = bodies.unwrap_or_default();
        bodies.extend(in_search.as_ref().filter(|_| !bodies.is_empty()));
        let evidence = Evidence {
            call: self.candidate.test.last(),
            breadth: match () {
                _ if bodies.len() < 3 => Breadth::Nothing,
                _ if setting.has_met_new_app && in_search.is_some() => Breadth::Start,
                _ if setting.has_met_new_app || setting.restores => Breadth::State,
                _ => Breadth::Nothing,
            },
            bodies: &bodies,
            status,
            succeeded,
        };
        evidence.fields()
    }
}
