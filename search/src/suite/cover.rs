//! Set cover: few tests that between them reach every goal.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use super::stock::{Burden, Goal};

/// The positions of the offers to take for the `missing` goals. Each is a burden, a count of calls
/// and the goals that it reaches. A heavier burden is taken only for what no lighter one reaches.
pub(super) fn choose(offers: &[(Burden, usize, &[Goal])], missing: &HashSet<Goal>) -> Vec<usize> {
    let mut missing = missing.clone();
    let merit = |index: usize, missing: &HashSet<Goal>| {
        let (burden, calls, goals) = offers[index];
        let gain = goals.iter().filter(|goal| missing.contains(goal)).count();
        (gain > 0).then_some((Reverse(burden), gain, Reverse(calls), Reverse(index)))
    };
    let merits = (0..offers.len()).filter_map(|index| merit(index, &missing));
    let (mut queue, mut chosen) = (merits.collect::<BinaryHeap<_>>(), Vec::new());
    // A merit only ever falls, so one that is still right at the head of the queue is the best.
    while let Some(old @ (.., Reverse(index))) = queue.pop() {
        match merit(index, &missing) {
            Some(now) if now == old => {
                for goal in offers[index].2 {
                    missing.remove(goal);
                }
                chosen.push(index);
            }
            now => queue.extend(now),
        }
    }
    chosen
}

/// Whether each set is needed. A set that `may_go` is not if the others hold all its goals, and the
/// later ones go first.
pub(super) fn needed(sets: &[&HashSet<Goal>], may_go: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut holders: HashMap<Goal, usize> = HashMap::new();
    for goal in sets.iter().copied().flatten() {
        *holders.entry(*goal).or_default() += 1;
    }
    let mut needed = vec![true; sets.len()];
    for (index, set) in sets.iter().enumerate().rev() {
        if may_go(index) && set.iter().all(|goal| holders[goal] > 1) {
            needed[index] = false;
            for goal in *set {
                holders.entry(*goal).and_modify(|count| *count -= 1);
            }
        }
    }
    needed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Test;

    fn goals(targets: &[usize]) -> Vec<Goal> {
        targets.iter().copied().map(Goal::Target).collect()
    }

    #[test]
    fn a_failing_test_is_taken_only_for_what_no_other_reaches() {
        let [light, heavy] = [false, true].map(|fails| Burden::of(&Test::default(), fails));
        let sets = [&[1, 2, 3, 4][..], &[1], &[1, 2], &[1, 2], &[3]].map(goals);
        let offers = [
            (heavy, 1, &*sets[0]),
            (light, 1, &sets[1]),
            (light, 3, &sets[2]),
            (light, 2, &sets[3]),
            (light, 1, &sets[4]),
        ];
        let chosen = |missing| choose(&offers, &goals(missing).into_iter().collect());
        assert_eq!(chosen(&[1, 2, 3]), [3, 4]);
        assert_eq!(chosen(&[1, 2, 3, 4, 5]), [3, 4, 0]);
    }

    #[test]
    fn of_two_sets_that_hold_the_same_one_stays() {
        let sets = [&[1, 2][..], &[1, 2], &[2], &[3]].map(|set| goals(set).into_iter().collect());
        let sets: Vec<_> = sets.iter().collect();
        assert_eq!(needed(&sets, |i| i != 2), [true, false, true, true]);
    }
}
