//! The figures of a run.

use std::collections::BTreeMap;

use tapfuzz_infer::{Api, Call};
use tapfuzz_jvm_agent::{Feedback, Target, TargetKind};

use crate::archive::Gain;
use crate::model::Model;
use crate::{Executor, Outcome, Reason, Step, Test};

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub calls: u64,
    /// Calls answered with a status below 400, and with no error inside.
    pub successes: u64,
    /// Calls that were not sent, by the reason.
    pub withheld: BTreeMap<Reason, u64>,
    pub findings: usize,
    /// Operations that have succeeded, and all operations.
    pub operations: (usize, usize),
    /// Covered lines, and all lines of the app's classes that have been loaded.
    pub lines: (usize, usize),
    /// Likewise for branches.
    pub branches: (usize, usize),
}

pub(crate) struct Tally {
    pub progress: Progress,
    pub operations: Vec<Usage>,
    pub covered: Vec<bool>,
    /// For each further user of the auth file, how many calls got 401 and how many did not.
    pub users: BTreeMap<String, (u64, u64)>,
}

#[derive(Clone, Default)]
pub(crate) struct Usage {
    pub succeeded: bool,
    /// A test in which it succeeds has been taken as its seed.
    pub is_seeded: bool,
    seed_has_rows: bool,
    /// It has answered 500 in a test with no rows or replies.
    pub fails_by_calls: bool,
    pub last_status: Option<u16>,
    pub statuses: BTreeMap<u16, u64>,
    /// See [`super::Reach::refusal`].
    pub refusal: Option<(Call, u16, String)>,
    /// Its first call, which was an ordinary one, was refused for its credentials.
    pub is_barred: bool,
    /// A moving average of the replies' size.
    pub reply_bytes: usize,
}

impl Usage {
    /// Whether a test in which the operation has succeeded becomes its seed. One of calls alone
    /// replaces one with rows, since a fault that needs rows may be none in practice.
    pub fn takes_as_seed(&mut self, test: &Test, gain: Gain) -> bool {
        let is_better = match self.is_seeded {
            true => self.seed_has_rows && !test.has_rows(),
            false => gain == Gain::Covered,
        };
        if is_better {
            (self.is_seeded, self.seed_has_rows) = (true, test.has_rows());
        }
        is_better
    }
}

impl Tally {
    pub(super) fn new(model: &Model) -> Tally {
        let Model { api, rules, .. } = model;
        let included = api
            .operations
            .iter()
            .filter(|operation| rules.includes(api, operation));
        Tally {
            progress: Progress {
                operations: (0, included.count()),
                ..Progress::default()
            },
            operations: vec![Usage::default(); api.operations.len()],
            covered: Vec::new(),
            users: BTreeMap::new(),
        }
    }

    pub(super) fn count(&mut self, api: &Api, executor: &mut dyn Executor, steps: &[Step]) {
        self.progress.calls = executor.calls();
        let background = executor.take_background();
        let targets = executor.targets();
        for target in &targets[self.covered.len()..] {
            self.covered.push(false);
            if let Some((_, all)) = self.progress.figure(target) {
                *all += 1;
            }
        }
        self.cover(targets, &background);
        for step in steps {
            self.cover(targets, &step.feedback);
            if let Outcome::Withheld(reason) = step.outcome {
                *self.progress.withheld.entry(reason).or_default() += 1;
            }
            if let Some(user) = step.sent.user.as_ref().filter(|user| !user.is_empty()) {
                let (barred, others) = self.users.entry(user.clone()).or_default();
                *if step.status() == Some(401) {
                    barred
                } else {
                    others
                } += 1;
            }
            self.progress.successes += u64::from(step.succeeded());
            let usage = &mut self.operations[api.operation_of(&step.sent)];
            self.progress.operations.0 += usize::from(step.succeeded() && !usage.succeeded);
            usage.succeeded |= step.succeeded();
            if let Outcome::Reply(reply) = &step.outcome {
                usage.is_barred |= usage.last_status.is_none() && step.is_unauthorised();
                usage.last_status = Some(reply.status);
                *usage.statuses.entry(reply.status).or_default() += 1;
                if !usage.succeeded && usage.refusal.is_none() {
                    usage.refusal =
                        Some((step.sent.clone(), reply.status, crate::cause::excerpt(step)));
                }
                usage.reply_bytes = (usage.reply_bytes * 7 + reply.body.bytes.len()) / 8;
            }
        }
    }

    fn cover(&mut self, targets: &[Target], feedback: &Feedback) {
        for score in feedback.scores.iter().filter(|score| score.distance == 0.0) {
            let index = score.target.0 as usize;
            if self
                .covered
                .get_mut(index)
                .is_some_and(|seen| !std::mem::replace(seen, true))
                && let Some((covered, _)) = self.progress.figure(&targets[index])
            {
                *covered += 1;
            }
        }
    }
}

impl Progress {
    fn figure(&mut self, target: &Target) -> Option<&mut (usize, usize)> {
        match target.kind {
            TargetKind::Line => Some(&mut self.lines),
            TargetKind::Branch => Some(&mut self.branches),
            TargetKind::Check => None,
        }
    }
}
