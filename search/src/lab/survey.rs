//! How far a run got with each operation and each part of the code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::{Target, TargetKind};

use super::Lab;

pub struct Survey {
    /// Those that the run was allowed to call.
    pub operations: Vec<Reach>,
    /// By class and line.
    pub code: BTreeMap<String, BTreeMap<u32, Line>>,
    /// The branches that were not taken though a call came to them, nearest first.
    pub misses: Vec<Miss>,
}

pub struct Reach {
    /// Its position in the API.
    pub operation: usize,
    pub name: String,
    pub succeeded: bool,
    /// It has answered 500 in a test with no rows or replies.
    pub fails_by_calls: bool,
    /// How often each status came.
    pub statuses: BTreeMap<u16, u64>,
    /// Its first call that was answered with no success, with the status and the start of the reply.
    pub refusal: Option<(Call, u16, String)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Line {
    pub is_covered: bool,
    /// Whether each of its branches was taken.
    pub branches: Vec<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Miss {
    pub class: String,
    pub line: u32,
    pub distance: f64,
    /// The operation of the call that came nearest.
    pub operation: String,
}

impl Lab<'_> {
    pub fn survey(&self) -> Survey {
        let (api, targets) = (self.model.api, self.executor.targets());
        let mut code: BTreeMap<String, BTreeMap<u32, Line>> = BTreeMap::new();
        for (target, &is_covered) in targets.iter().zip(&self.tally.covered) {
            let Target { kind, class, line } = target;
            if *kind != TargetKind::Check && *line > 0 {
                let line = code
                    .entry(class.clone())
                    .or_default()
                    .entry(*line)
                    .or_default();
                line.is_covered |= is_covered;
                line.branches
                    .extend((*kind == TargetKind::Branch).then_some(is_covered));
            }
        }
        let mut misses = Vec::new();
        for (id, operation, distance) in self.archive.nearest() {
            let index = id.0 as usize;
            if let Some(target) = targets.get(index).filter(|t| t.kind == TargetKind::Branch)
                && self.tally.covered.get(index) == Some(&false)
            {
                misses.push(Miss {
                    class: target.class.clone(),
                    line: target.line,
                    distance,
                    operation: api.operations[operation].to_string(),
                });
            }
        }
        misses.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        let usages = self.tally.operations.iter().enumerate();
        let operations = usages
            .filter(|(index, _)| self.model.rules.includes(api, &api.operations[*index]))
            .map(|(operation, usage)| Reach {
                operation,
                name: api.operations[operation]
                    .name(|segment| self.model.open_segments.contains(&(operation, segment))),
                succeeded: usage.succeeded,
                fails_by_calls: usage.fails_by_calls,
                statuses: usage.statuses.clone(),
                refusal: usage.refusal.clone(),
            });
        Survey {
            operations: operations.collect(),
            code,
            misses,
        }
    }
}
