//! Deciding whether any text matches some patterns and not others.

use std::collections::{HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use crate::tree::Tree;

/// The most states of a product that are searched.
const STATES: usize = 20_000;

/// The question could not be settled within the limits.
#[derive(Debug, PartialEq)]
pub(crate) struct TooLarge;

struct Machine {
    automaton: DFA,
    states: Cache,
}

impl Machine {
    /// Accepts what any of the patterns matches as a whole.
    fn new(patterns: &[String]) -> Result<(Machine, LazyStateID), TooLarge> {
        // Clearing the cache would give the states that the search remembers new meanings.
        let config = DFA::config()
            .minimum_cache_clear_count(Some(0))
            .cache_capacity(32 << 20);
        let automaton = DFA::builder()
            .configure(config.match_kind(MatchKind::All))
            .thompson(thompson::Config::new().which_captures(WhichCaptures::None))
            .build_many(patterns)
            .map_err(|_| TooLarge)?;
        let mut states = automaton.create_cache();
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let start = automaton
            .start_state(&mut states, &anchored)
            .map_err(|_| TooLarge)?;
        Ok((Machine { automaton, states }, start))
    }

    fn step(&mut self, state: LazyStateID, byte: u8) -> Result<LazyStateID, TooLarge> {
        self.automaton
            .next_state(&mut self.states, state, byte)
            .map_err(|_| TooLarge)
    }

    fn accepts(&mut self, state: LazyStateID) -> Result<bool, TooLarge> {
        let end = self.automaton.next_eoi_state(&mut self.states, state);
        Ok(end.map_err(|_| TooLarge)?.is_match())
    }
}

/// A shortest text, other than the empty one, that matches all of `inside` and none of `outside`.
/// `None` is a proof that there is no such text.
pub(crate) fn witness(inside: &[String], outside: &[String]) -> Result<Option<String>, TooLarge> {
    let groups = inside.chunks(1).chain([outside]);
    let (mut machines, start): (Vec<_>, Vec<_>) =
        groups.map(Machine::new).collect::<Result<_, _>>()?;
    // One byte of each kind that the machines tell apart, and a readable one where there is a choice.
    let mut kinds = HashSet::new();
    let mut bytes: Vec<u8> = (b'1'..=b'9')
        .chain(b'a'..=b'z')
        .chain(b'!'..=255)
        .chain(0..b'!')
        .collect();
    bytes.retain(|&byte| {
        let kind = machines
            .iter()
            .map(|m| m.automaton.byte_classes().get(byte));
        kinds.insert(kind.collect::<Vec<_>>())
    });

    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(start, Vec::new())]);
    while let Some((state, text)) = queue.pop_front() {
        'bytes: for &byte in &bytes {
            let mut next = Vec::new();
            for (index, machine) in machines.iter_mut().enumerate() {
                next.push(machine.step(state[index], byte)?);
                if index < inside.len() && next[index].is_dead() {
                    continue 'bytes;
                }
            }
            if !seen.insert(next.clone()) {
                continue;
            }
            let text = [&text[..], &[byte]].concat();
            let mut is_witness = true;
            for (index, machine) in machines.iter_mut().enumerate() {
                is_witness &= machine.accepts(next[index])? == (index < inside.len());
            }
            if is_witness {
                return Ok(Some(String::from_utf8_lossy(&text).into()));
            }
            if seen.len() > STATES {
                return Err(TooLarge);
            }
            queue.push_back((next, text));
        }
    }
    Ok(None)
}

impl Tree {
    /// The patterns of a format and its ancestors.
    pub fn bounds(&self, index: usize) -> Vec<String> {
        self.lineage(index)
            .map(|format| self.pattern(format))
            .collect()
    }

    /// A text of a format's language: its pattern, within its parent's language, less its elders.
    pub fn witness(&self, index: usize) -> Result<Option<String>, TooLarge> {
        let elders = self.lineage(index).flat_map(|format| self.elders(format));
        let outside: Vec<_> = elders.map(|elder| self.pattern(elder)).collect();
        witness(&self.bounds(index), &outside)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_built_in_format_is_empty() {
        let tree = Tree::built_in();
        for (index, node) in tree.nodes.iter().enumerate() {
            let witness = tree.witness(index);
            assert!(
                matches!(witness, Ok(Some(_))),
                "{}: {witness:?}",
                node.definition.name
            );
        }
    }

    #[test]
    fn a_witness_is_shortest_and_none_means_that_there_is_none() {
        let find = |inside: &[&str], outside: &[&str]| {
            let own = |patterns: &[&str]| patterns.iter().map(|&p| p.into()).collect::<Vec<_>>();
            witness(&own(inside), &own(outside))
        };
        assert_eq!(find(&["a+", "(aa)+"], &["aa"]), Ok(Some("aaaa".into())));
        assert_eq!(find(&["a+"], &["(aa)+", "a(aa)*"]), Ok(None));
        assert_eq!(find(&["é|b"], &["b"]), Ok(Some("é".into())));
        assert_eq!(find(&["[ab]*a[ab]{30}"], &[]), Err(TooLarge));
    }
}
