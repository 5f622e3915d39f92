//! The tests worth keeping: the shortest for each covered target, the nearest few for each open one.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use tapfuzz_jvm_agent::TargetId;

use crate::novelty::Clusters;
use crate::suite::Stock;
use crate::{Step, Test};

/// How many tests an open target keeps, each for a different operation.
const NEAREST: usize = 4;
/// How many tests an operation keeps to be mutated.
const POOL: usize = 96;

/// How often one target is descended on.
const DESCENTS: u32 = 8;

#[derive(Default)]
pub(crate) struct Archive {
    slots: Vec<Slot>,
    /// The targets that a test has come near but none has covered.
    open: IndexSet<TargetId>,
    operations: Vec<Pool>,
    pub stock: Stock,
    pub edges: Edges,
}

/// For each outcome of a `<` or its like, one test that missed it. A descent from there ends on the
/// first value that takes the outcome, which the test that covered it may have jumped far past.
#[derive(Default)]
pub(crate) struct Edges {
    starts: IndexMap<TargetId, Rc<Test>>,
    taken: usize,
}

#[derive(Default)]
struct Slot {
    shortest: Option<Rc<Test>>,
    nearest: Vec<Near>,
    /// Mutations spent since the target last came nearer.
    mutations: u32,
    descents: u32,
}

struct Near {
    operation: usize,
    distance: f64,
    test: Rc<Test>,
    /// The agent gave operands for it, and no descent has started from it.
    promising: bool,
}

#[derive(Default)]
struct Pool {
    seeds: Vec<Rc<Test>>,
    tests: Vec<Rc<Test>>,
    added: usize,
    replies: Clusters,
    /// How many of its tests have been picked since the operation last showed something new.
    staleness: u32,
}

/// What is asked of a reply, beside what the agent says of its call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Nothing,
    Status,
    Body,
}

/// What a call brought. A later one is worth more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gain {
    Nothing,
    Nearer,
    Covered,
}

impl Archive {
    pub fn new(operations: usize) -> Archive {
        Archive {
            operations: (0..operations).map(|_| Pool::default()).collect(),
            ..Archive::default()
        }
    }

    pub fn add_seed(&mut self, operation: usize, test: Test) {
        self.operations[operation].seeds.push(Rc::new(test));
    }

    /// Makes `test` the one that other strategies start from.
    pub fn lead_with(&mut self, operation: usize, test: Rc<Test>) {
        self.operations[operation].seeds.insert(0, test);
    }

    /// Keeps `test` for whatever its last call did better than any before.
    pub fn offer(
        &mut self,
        operation: usize,
        step: &Step,
        reading: Reading,
        test: &Rc<Test>,
    ) -> Gain {
        let mut gain = Gain::Nothing;
        // A test that gets there by calls alone is the better one.
        let size = |test: &Test| (test.has_rows(), test.calls.len());
        let (own_size, feedback) = (size(test), &step.feedback);
        for score in &feedback.scores {
            let index = score.target.0 as usize;
            if self.slots.len() <= index {
                self.slots.resize_with(index + 1, Slot::default);
            }
            let slot = &mut self.slots[index];
            if let Some(shortest) = &mut slot.shortest {
                if score.distance == 0.0 && own_size < size(shortest) {
                    *shortest = test.clone();
                }
            } else if score.distance == 0.0 {
                slot.shortest = Some(test.clone());
                slot.nearest = Vec::new();
                self.open.swap_remove(&score.target);
                gain = Gain::Covered;
            } else {
                let near = Near {
                    operation,
                    distance: score.distance,
                    test: test.clone(),
                    promising: feedback
                        .hints
                        .iter()
                        .any(|hint| hint.target == score.target),
                };
                if slot.approach(near) {
                    self.open.insert(score.target);
                    gain = gain.max(Gain::Nearer);
                }
            }
        }
        let pool = &mut self.operations[operation];
        if gain == Gain::Covered || reading == Reading::Nothing {
            pool.add(test.clone());
        }
        let reads_body = reading == Reading::Body;
        let is_unusual = reading != Reading::Nothing && pool.replies.add(step, reads_body, test);
        if is_unusual {
            gain = Gain::Covered;
        }
        self.stock
            .offer(operation, step, test, is_unusual && reads_body);
        // Refusals come in many wordings, and lead on less often.
        if gain == Gain::Covered {
            pool.staleness -= pool.staleness / if step.is_refused() { 8 } else { 2 };
        }
        gain
    }

    pub fn is_covered(&self, target: TargetId) -> bool {
        let slot = self.slots.get(target.0 as usize);
        slot.is_some_and(|slot| slot.shortest.is_some())
    }

    /// How near any test has come.
    pub fn distance(&self, target: TargetId) -> f64 {
        let slot = self.slots.get(target.0 as usize);
        let nearest = slot.iter().flat_map(|slot| &slot.nearest);
        let covered = self.is_covered(target).then_some(0.0);
        (nearest.map(|near| near.distance).chain(covered)).fold(f64::INFINITY, f64::min)
    }

    /// The least tried of the open targets with a test to descend from, and that test. If it has to
    /// be `untried`, it has had no descent.
    pub fn next_descent(&mut self, untried: bool) -> Option<(TargetId, Rc<Test>)> {
        let (slots, most) = (&mut self.slots, if untried { 1 } else { DESCENTS });
        let has_start =
            |slot: &Slot| slot.descents < most && slot.nearest.iter().any(|near| near.promising);
        let waiting = self
            .open
            .iter()
            .filter(|id| has_start(&slots[id.0 as usize]));
        let target = *waiting.min_by_key(|id| slots[id.0 as usize].descents)?;
        let slot = &mut slots[target.0 as usize];
        slot.descents += 1;
        let starts = slot.nearest.iter_mut().filter(|near| near.promising);
        let near = starts.min_by(|a, b| a.distance.total_cmp(&b.distance))?;
        near.promising = false;
        Some((target, near.test.clone()))
    }

    /// A test near an open target. Targets that have stopped coming nearer are picked less.
    pub fn pick_near(&mut self, rng: &mut StdRng) -> Option<Rc<Test>> {
        let count = Some(self.open.len()).filter(|&count| count > 0)?;
        let drawn = (0..3).map(|_| self.open[rng.random_range(0..count)].0 as usize);
        let index = drawn.min_by_key(|&index| self.slots[index].mutations)?;
        let slot = &mut self.slots[index];
        slot.mutations += 1;
        Some(
            slot.nearest[rng.random_range(0..slot.nearest.len())]
                .test
                .clone(),
        )
    }

    /// A recorded or kept test of one operation.
    pub fn pick(&mut self, operation: usize, rng: &mut StdRng) -> Option<Rc<Test>> {
        let pool = &mut self.operations[operation];
        let kept = match rng.random_range(0..12) {
            0..3 => None,
            3..10 if !pool.tests.is_empty() => pool.tests.choose(rng).cloned(),
            _ => pool.replies.pick(rng),
        };
        kept.or_else(|| self.pick_seed(operation, rng))
    }

    pub fn pick_seed(&self, operation: usize, rng: &mut StdRng) -> Option<Rc<Test>> {
        self.operations[operation].seeds.choose(rng).cloned()
    }

    /// An operation. One that has lately shown something new is likelier.
    pub fn pick_operation(&mut self, rng: &mut StdRng) -> usize {
        let (count, draws) = (self.operations.len(), if rng.random() { 1 } else { 16 });
        let drawn = (0..draws).map(|_| rng.random_range(0..count));
        let index = drawn
            .min_by_key(|&index| self.operations[index].staleness)
            .unwrap_or_default();
        let staleness = &mut self.operations[index].staleness;
        *staleness = staleness.saturating_add(1);
        index
    }

    pub fn first_seed(&self, operation: usize) -> Option<Rc<Test>> {
        self.operations[operation].seeds.first().cloned()
    }

    /// Each open target, with the operation that came nearest to it and how near.
    pub fn nearest(&self) -> impl Iterator<Item = (TargetId, usize, f64)> {
        self.open.iter().filter_map(|&id| {
            let all = self.slots[id.0 as usize].nearest.iter();
            let near = all.min_by(|a, b| a.distance.total_cmp(&b.distance))?;
            Some((id, near.operation, near.distance))
        })
    }

    /// Tests that between them cover all that was covered.
    pub fn corpus(&self) -> Vec<Test> {
        let shortest = self
            .slots
            .iter()
            .filter_map(|slot| slot.shortest.as_deref());
        let pooled = self
            .operations
            .iter()
            .flat_map(|pool| pool.tests.iter().chain(pool.replies.tests()))
            .map(|test| &**test);
        let distinct: IndexSet<&Test> = shortest.chain(pooled).collect();
        distinct.into_iter().cloned().collect()
    }
}

impl Edges {
    pub fn offer(&mut self, target: TargetId, test: &Rc<Test>) {
        self.starts.entry(target).or_insert_with(|| test.clone());
    }

    pub fn take(&mut self) -> Option<(TargetId, Rc<Test>)> {
        let (target, test) = self.starts.get_index(self.taken)?;
        self.taken += 1;
        Some((*target, test.clone()))
    }
}

impl Slot {
    /// Whether `near` is the nearest yet by way of its operation. A test with rows has more to turn,
    /// and does not compete with one that has none.
    fn approach(&mut self, near: Near) -> bool {
        let has_room = self.nearest.len() < NEAREST;
        match self.nearest.iter_mut().find(|old| {
            old.operation == near.operation && old.test.has_rows() == near.test.has_rows()
        }) {
            Some(old) if near.distance < old.distance => *old = near,
            Some(old) => {
                if near.distance == old.distance && near.test.calls.len() < old.test.calls.len() {
                    old.test = near.test;
                }
                return false;
            }
            None if has_room => self.nearest.push(near),
            None => {
                let farthest = self
                    .nearest
                    .iter_mut()
                    .max_by(|a, b| a.distance.total_cmp(&b.distance));
                match farthest.filter(|old| near.distance < old.distance) {
                    Some(old) => *old = near,
                    None => return false,
                }
            }
        }
        self.mutations /= 2;
        true
    }
}

impl Pool {
    /// Once full, the pool forgets its oldest test.
    fn add(&mut self, test: Rc<Test>) {
        match self.tests.get_mut(self.added % POOL) {
            Some(oldest) => *oldest = test,
            None => self.tests.push(test),
        }
        self.added += 1;
    }
}
