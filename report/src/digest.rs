//! All that the reports tell beside the findings. It is saved, so that runs can be merged.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tapfuzz_infer::{Api, Operation, Part, Segment, Shape, is_routine_header};
use tapfuzz_search::{Line, Miss, Progress, Reach, Summary};

use crate::entry::Scribe;
use crate::{Entry, VERSION};

pub(crate) const FILE: &str = "digest.json";
/// How much of a refusal is kept.
const EXCERPT: usize = 300;

#[derive(Serialize, Deserialize)]
pub(crate) struct Digest {
    version: u32,
    pub origin: String,
    pub seconds: f64,
    pub calls: u64,
    pub covered: Figures,
    /// The figures at each second that they changed.
    pub timeline: Vec<(f64, Figures)>,
    pub operations: Vec<Usage>,
    /// By class and line.
    pub code: BTreeMap<String, BTreeMap<u32, Line>>,
    pub misses: Vec<Miss>,
    /// By the id of a finding, its curl command.
    pub commands: BTreeMap<String, String>,
}

/// Each is what was covered, and of how much.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    pub lines: (usize, usize),
    pub branches: (usize, usize),
    pub operations: (usize, usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Usage {
    pub name: String,
    pub succeeded: bool,
    /// It has answered 500 in a test with no rows or replies.
    pub fails_by_calls: bool,
    pub statuses: BTreeMap<u16, u64>,
    /// The status and the start of its first reply that was no success.
    pub refusal: Option<(u16, String)>,
    /// Each with the name of its format.
    pub parameters: Vec<(String, String)>,
}

impl From<&Progress> for Figures {
    fn from(progress: &Progress) -> Figures {
        Figures {
            lines: progress.lines,
            branches: progress.branches,
            operations: progress.operations,
        }
    }
}

impl Digest {
    pub fn new(
        api: &Api,
        summary: &Summary,
        scribe: &Scribe,
        entries: &[Entry],
        timeline: &[(f64, Figures)],
        elapsed: Duration,
    ) -> Digest {
        let usage = |reach: &Reach| Usage {
            name: reach.name.clone(),
            succeeded: reach.succeeded,
            fails_by_calls: reach.fails_by_calls,
            statuses: reach.statuses.clone(),
            refusal: reach.refusal.as_ref().map(|(call, status, reply)| {
                let reply = scribe.conceal(call, reply);
                (*status, reply.chars().take(EXCERPT).collect())
            }),
            parameters: parameters(&api.operations[reach.operation]),
        };
        let command = |entry: &Entry| Some((entry.finding.id().into(), entry.command.clone()?));
        Digest {
            version: VERSION,
            origin: scribe.target.url().origin().ascii_serialization(),
            seconds: elapsed.as_secs_f64(),
            calls: summary.progress.calls,
            covered: Figures::from(&summary.progress),
            timeline: timeline.to_vec(),
            operations: summary.survey.operations.iter().map(usage).collect(),
            code: summary.survey.code.clone(),
            misses: summary.survey.misses.clone(),
            commands: entries.iter().filter_map(command).collect(),
        }
    }

    /// Adds a run that went on at the same time.
    pub fn add(&mut self, other: Digest) {
        self.seconds = self.seconds.max(other.seconds);
        self.calls += other.calls;
        for usage in other.operations {
            match self
                .operations
                .iter_mut()
                .find(|own| own.name == usage.name)
            {
                Some(own) => own.add(usage),
                None => self.operations.push(usage),
            }
        }
        for (class, lines) in other.code {
            let own = self.code.entry(class).or_default();
            for (number, line) in lines {
                let own = own.entry(number).or_default();
                own.is_covered |= line.is_covered;
                own.branches
                    .resize(own.branches.len().max(line.branches.len()), false);
                own.branches
                    .iter_mut()
                    .zip(line.branches)
                    .for_each(|(a, b)| *a |= b);
            }
        }
        self.misses.extend(other.misses);
        self.misses
            .sort_by(|a, b| a.distance.total_cmp(&b.distance));
        self.misses.retain(|miss| {
            let line = self
                .code
                .get(&miss.class)
                .and_then(|lines| lines.get(&miss.line));
            line.is_some_and(|line| line.branches.contains(&false))
        });
        let lines = || self.code.values().flat_map(BTreeMap::values);
        self.covered = Figures {
            lines: count(lines().map(|line| line.is_covered)),
            branches: count(lines().flat_map(|line| line.branches.iter().copied())),
            operations: count(self.operations.iter().map(|usage| usage.succeeded)),
        };
        // What they had covered together is known only at the end. Before that, it is the best one's.
        self.timeline.extend(other.timeline);
        self.timeline.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut best = Figures::default();
        for (_, figures) in &mut self.timeline {
            best.lines = best.lines.max(figures.lines);
            best.branches = best.branches.max(figures.branches);
            best.operations = best.operations.max(figures.operations);
            *figures = best;
        }
        self.timeline.push((self.seconds, self.covered));
    }
}

fn count(all: impl Iterator<Item = bool>) -> (usize, usize) {
    all.fold((0, 0), |(covered, all), is| {
        (covered + usize::from(is), all + 1)
    })
}

impl Usage {
    fn add(&mut self, other: Usage) {
        self.succeeded |= other.succeeded;
        self.fails_by_calls |= other.fails_by_calls;
        self.refusal = self.refusal.take().or(other.refusal);
        for (status, count) in other.statuses {
            *self.statuses.entry(status).or_default() += count;
        }
    }
}

fn parameters(operation: &Operation) -> Vec<(String, String)> {
    fn leaves(name: &str, shape: &Shape, depth: usize, found: &mut Vec<(String, String)>) {
        match &shape.items {
            _ if depth == 0 => {}
            Some(items) => leaves(&format!("{name}[]"), items, depth - 1, found),
            None if shape.fields.is_empty() => {
                found.push((name.into(), shape.format().name().into()))
            }
            None => {
                for (key, field) in &shape.fields {
                    if name != Part::Header.name() || !is_routine_header(key) {
                        leaves(&format!("{name}.{key}"), field, depth - 1, found);
                    }
                }
            }
        }
    }
    let mut found = Vec::new();
    for segment in &operation.path {
        if let Segment::Parameter { name, shape } = segment {
            leaves(&format!("{{{name}}}"), shape, 1, &mut found);
        }
    }
    for (part, shape) in &operation.input.fields {
        leaves(part, shape, 5, &mut found);
    }
    found
}
