//! The formats in use, and the one automaton that matches them all.

use std::cell::RefCell;
use std::sync::OnceLock;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use crate::catalog::{self, Definition};
use crate::custom::Sampler;

/// A set of formats, one bit for each.
pub(crate) type Set = u128;

pub(crate) const ROOT: usize = 0;
/// Longer text is just text.
const LONGEST: usize = 16 * 1024;

pub(crate) static TREE: OnceLock<Tree> = OnceLock::new();

thread_local! {
    /// The states of the installed tree's automaton that this thread has needed so far.
    static STATES: RefCell<Cache> = RefCell::new(tree().states());
}

pub(crate) fn tree() -> &'static Tree {
    TREE.get_or_init(Tree::built_in)
}

/// The formats of the installed tree whose pattern accepts `text`, in one pass over it.
pub(crate) fn scan(text: &str) -> Set {
    STATES.with_borrow_mut(|states| tree().scan(states, text).unwrap_or(0))
}

pub(crate) struct Node {
    pub definition: Definition,
    pub parent: Option<usize>,
    /// In the order in which they claim a text.
    pub children: Vec<usize>,
    /// Makes the values of a user's format.
    pub sampler: Option<Sampler>,
}

#[derive(Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    /// Built on first use, so that a command that looks at no value pays nothing.
    automaton: OnceLock<DFA>,
    /// Each family with its children, the inner ones first.
    families: Vec<(Set, Set)>,
    checked: Set,
    signed: Set,
}

impl Tree {
    pub fn built_in() -> Tree {
        let mut tree = Tree::default();
        catalog::all().for_each(|definition| tree.push(*definition, None));
        tree
    }

    /// Adds a format. A user's goes after the user's earlier ones, and before the built-in ones.
    pub fn push(&mut self, mut definition: Definition, sampler: Option<Sampler>) {
        let index = self.nodes.len();
        let parent = self.find(definition.parent);
        if let Some(parent) = parent {
            let siblings = self.nodes[parent].children.iter();
            let earlier =
                siblings.filter(|&&s| sampler.is_none() || self.nodes[s].sampler.is_some());
            let place = earlier.count();
            self.nodes[parent].children.insert(place, index);
            let above = &self.nodes[parent].definition;
            definition.is_address |= above.is_address;
            if sampler.is_none() && parent != ROOT {
                definition.is_wordlike |= above.is_wordlike;
                definition.is_opaque |= above.is_opaque;
                let family = self.families.iter_mut().find(|f| f.0 == 1 << parent);
                family.into_iter().for_each(|family| family.1 |= 1 << index);
            }
        }
        if definition.is_family() {
            self.families.insert(0, (1 << index, 0));
        }
        self.checked |= Set::from(definition.check.is_some()) << index;
        self.signed |= Set::from(definition.sign.is_some()) << index;
        self.automaton.take();
        self.nodes.push(Node {
            definition,
            parent,
            children: Vec::new(),
            sampler,
        });
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes
            .iter()
            .position(|node| node.definition.name == name)
    }

    pub fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.nodes[index].parent)
    }

    /// The siblings that claim a text before this format can.
    pub fn elders(&self, index: usize) -> impl Iterator<Item = usize> {
        let parent = self.nodes[index].parent.into_iter();
        let siblings = parent.flat_map(|parent| self.nodes[parent].children.iter().copied());
        siblings.take_while(move |&sibling| sibling != index)
    }

    /// A format's pattern, which for a family is that of any built-in child.
    pub fn pattern(&self, index: usize) -> String {
        let node = &self.nodes[index];
        if !node.definition.is_family() {
            return node.definition.pattern.to_owned();
        }
        let members = node
            .children
            .iter()
            .filter(|&&c| self.nodes[c].sampler.is_none());
        let patterns: Vec<_> = members.map(|&child| self.pattern(child)).collect();
        patterns.join("|")
    }

    pub fn marker(&self, index: usize, n: u32) -> String {
        let node = &self.nodes[index];
        match &node.sampler {
            Some(sampler) => sampler.value(n, 0),
            None => (node.definition.marker)(n),
        }
    }

    pub fn states(&self) -> Cache {
        self.automaton().create_cache()
    }

    fn automaton(&self) -> &DFA {
        self.automaton.get_or_init(|| {
            // The root and the families match nothing here, so that the pass can end early.
            let patterns = self.nodes.iter().map(|node| match node.parent {
                Some(_) if !node.definition.is_family() => node.definition.pattern,
                _ => "[a&&b]",
            });
            let config = DFA::config()
                .match_kind(MatchKind::All)
                .cache_capacity(16 << 20);
            DFA::builder()
                .configure(config.skip_cache_capacity_check(true))
                .thompson(thompson::Config::new().which_captures(WhichCaptures::None))
                .build_many(&patterns.collect::<Vec<_>>())
                .expect("each pattern has been checked")
        })
    }

    /// The formats of `among` that accept `text`, given the patterns that a scan `found`.
    pub fn matching(&self, mut found: Set, text: &str, among: Set) -> Set {
        // A family stays in the running through any of its members.
        let widen = |wanted: Set, &(family, children): &(Set, Set)| match wanted & family {
            0 => wanted,
            _ => wanted | children,
        };
        found &= self.families.iter().rev().fold(among, widen);
        for index in members(found & self.checked) {
            if self.nodes[index]
                .definition
                .check
                .is_some_and(|check| !check(text))
            {
                found &= !(1 << index);
            }
        }
        self.with_families(found) & among | 1 << ROOT
    }

    pub fn with_families(&self, mut found: Set) -> Set {
        for &(family, children) in &self.families {
            if found & children != 0 {
                found |= family;
            }
        }
        found
    }

    fn scan(&self, states: &mut Cache, text: &str) -> Option<Set> {
        if text.len() > LONGEST {
            return None;
        }
        let automaton = self.automaton();
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let mut state = automaton.start_state(states, &anchored).ok()?;
        for byte in text.bytes() {
            state = automaton.next_state(states, state, byte).ok()?;
            if state.is_dead() {
                return None;
            }
        }
        state = automaton.next_eoi_state(states, state).ok()?;
        let count = state
            .is_match()
            .then(|| automaton.match_len(states, state))?;
        let patterns = (0..count).map(|i| automaton.match_pattern(states, state, i));
        Some(patterns.fold(0, |set, pattern| set | 1 << pattern.as_usize()))
    }

    /// The formats of `among` that `text` shows the sign of.
    pub fn signs(&self, text: &str, among: Set) -> Set {
        let shown = members(among & self.signed).filter(|&index| {
            self.nodes[index]
                .definition
                .sign
                .is_some_and(|sign| sign(text))
        });
        shown.fold(0, |set, index| set | 1 << index)
    }

    /// Descends from the root, at each level to the first child that matched and lacks no sign.
    pub fn narrowest(&self, matched: Set, signs: Set) -> usize {
        let open = matched & (signs | !self.signed);
        let mut best = ROOT;
        while let Some(&child) = self.nodes[best]
            .children
            .iter()
            .find(|&&c| open >> c & 1 != 0)
        {
            best = child;
        }
        best
    }

    /// The narrowest format of one text.
    pub fn classify(&self, states: &mut Cache, text: &str) -> usize {
        let matched = self.matching(self.scan(states, text).unwrap_or(0), text, Set::MAX);
        self.narrowest(matched, self.signs(text, matched))
    }
}

pub(crate) fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(index)
    })
}

#[cfg(test)]
mod tests;
