//! What an app whose database is restored would never meet by itself: a read of what another test
//! has written, the same write again, and many rows.

use std::collections::{HashMap, HashSet, VecDeque};

use bytes::Bytes;
use rand::RngExt;
use tapfuzz_infer::{Call, Part};
use tapfuzz_jvm_agent::TargetId;
use tapfuzz_traffic::Value;

use super::Lab;
use crate::solve::Flow;
use crate::{Fault, Step, Stop, Technique, Test, markers};

/// How many of the reading operations count as near to a write.
const NEAR: usize = 4;
/// How often a call that may make something is repeated. Pages tend to hold 10 or 20.
const PILE: usize = 24;

#[derive(Default)]
pub(super) struct Afterwards {
    turn: usize,
    covered: HashSet<TargetId>,
    flows: HashSet<Flow>,
    /// Each operation that has failed in reading back, with the app's frame if that is known.
    failed: HashSet<(usize, Option<String>)>,
    /// Tests whose reading back showed something new, and which have yet to run as a whole.
    promising: VecDeque<Test>,
    /// The operations that have written, and the first tests of those not yet repeated.
    writers: HashSet<usize>,
    unrepeated: VecDeque<Test>,
    /// For each reading operation, its first call that ran alone, and the status and body that it got.
    undisturbed: HashMap<usize, (Value, u16, Bytes)>,
    /// Whether a read has ever shown the effect of a write, by the operations of both.
    has_shown: HashMap<(usize, usize), bool>,
}

impl Lab<'_> {
    /// Follows a test that has just ended in a write with one read, before that write is undone.
    pub(super) fn read_back(&mut self, test: &Test, steps: &[Step]) -> Result<(), Stop> {
        if !self.executor.restores() {
            return Ok(());
        }
        let api = self.model.api;
        if let [read] = steps
            && let Some(reply) = read.reply().filter(|_| read.sent.is_safe())
        {
            let (input, body) = (&read.sent.input, &reply.body.bytes);
            let known = (self.afterwards.undisturbed).entry(api.operation_of(&read.sent));
            known.or_insert_with(|| (input.clone(), reply.status, body.clone()));
        }
        let has_written = |step: &Step| step.wrote && step.succeeded() && !step.sent.is_safe();
        if steps.len() != test.calls.len() || !steps.last().is_some_and(has_written) {
            return Ok(());
        }
        let (own, writer) = (&mut self.afterwards, api.operation_of(test.last()));
        if own.writers.insert(writer) {
            own.unrepeated.push_back(test.clone());
        }
        own.turn += 1;
        let (turn, mut reads) = (own.turn, self.reads_after(test));
        // Every fourth is any read, since a report may list what was written elsewhere.
        if !turn.is_multiple_of(4) {
            let has_shown = &self.afterwards.has_shown;
            reads.retain(|read| has_shown.get(&(writer, api.operation_of(read))) != Some(&false));
            reads.truncate(NEAR);
        }
        if reads.is_empty() {
            return Ok(());
        }
        let read = reads.swap_remove(self.rng.random_range(0..reads.len()));
        let mut longer = test.clone();
        longer.calls.push(read);
        if !self.may_run(&longer) {
            return Ok(());
        }
        let Some(step) = self.executor.execute_last(&longer)? else {
            return Ok(());
        };
        self.take_stock(std::slice::from_ref(&step))?;
        let (own, reader) = (&mut self.afterwards, api.operation_of(&step.sent));
        let is_unmoved = (own.undisturbed.get(&reader).zip(step.reply())).is_some_and(
            |((input, status, body), reply)| {
                *input == step.sent.input && *status == reply.status && *body == reply.body.bytes
            },
        );
        *own.has_shown.entry((writer, reader)).or_default() |= !is_unmoved;
        let frame = step.thrown.as_ref().and_then(|thrown| thrown.frame.clone());
        let mut is_new = Fault::of(&step).is_some() && own.failed.insert((reader, frame));
        for score in step.feedback.scores.iter().filter(|s| s.distance == 0.0) {
            is_new |= !self.archive.is_covered(score.target) && own.covered.insert(score.target);
        }
        if self.model.uses(Technique::Stored) {
            for (flow, _) in self.stored.news(api, steps, &step) {
                is_new |= own.flows.insert(flow);
            }
        }
        own.promising.extend(is_new.then_some(longer));
        Ok(())
    }

    /// Runs the tests that reading back has led to. Until then, what it saw is no finding.
    pub fn follow_reads(&mut self) -> Result<(), Stop> {
        while let Some(test) = self.afterwards.promising.pop_front() {
            self.run(test)?;
        }
        Ok(())
    }

    /// Repeats the first write of the next operation, and tells whether there was one.
    pub fn repeat_next(&mut self) -> Result<bool, Stop> {
        let next = self.afterwards.unrepeated.pop_front();
        next.map_or(Ok(false), |test| self.repeat(test).map(|()| true))
    }

    fn repeat(&mut self, test: Test) -> Result<(), Stop> {
        let mut pile = test.clone();
        pile.calls.push(test.last().clone());
        let takes_twins = self.run(pile.clone())?.succeeded;
        let more = match test.last().method.as_str() {
            "POST" => PILE - 2,
            "DELETE" => return Ok(()),
            _ => 1,
        };
        for _ in 0..more {
            let twin = test.last().clone();
            pile.calls.push(if takes_twins {
                twin
            } else {
                self.sibling(&test)
            });
        }
        pile.calls
            .extend(self.reads_after(&test).into_iter().take(NEAR));
        self.rehearse(pile).map(drop)
    }

    /// The test's last call with other names, so that it makes another thing.
    fn sibling(&mut self, test: &Test) -> Call {
        let mut call = test.last().clone();
        let parents = call.segments().len().saturating_sub(1);
        for field in self.model.fields_of(test, test.calls.len() - 1) {
            let is_parent = Part::segment_index(&field.place).is_some_and(|i| i < parents);
            if let Value::String(old) = field.value
                && field.free
                && !is_parent
                && let new = markers::fresh(old, self.rng.random_range(0..1 << 30))
                && self.model.may_invent(&field, &new)
                && let Some(value) = call.input.get_mut(&field.place)
            {
                *value = Value::String(new);
            }
        }
        call
    }

    /// The reading calls that need nothing beyond the test, those with the most alike path first.
    fn reads_after(&self, test: &Test) -> Vec<Call> {
        let api = self.model.api;
        let seeds = (0..api.operations.len()).filter_map(|op| self.archive.first_seed(op));
        let reads = seeds.filter(|seed| seed.last().is_safe());
        let grafts = reads.filter_map(|seed| <[Call; 1]>::try_from(test.graft(&seed, api)).ok());
        let mut reads: Vec<_> = grafts.flatten().collect();
        reads.sort_by_cached_key(|read| {
            let reader = api.operation_of(read);
            let common = (self.model).common_path(reader, api.operation_of(test.last()));
            (std::cmp::Reverse(common), api.operations[reader].path.len())
        });
        reads
    }
}
