//! The paths of one origin as a tree, which folds up as words turn out to be parameters.

mod likeness;
pub(crate) mod segments;
mod tally;

use std::collections::HashSet;

use indexmap::IndexMap;
use tapfuzz_traffic::Value;
use url::Url;

use self::segments::{looks_like_value, may_be_version, split_suffix};
pub(crate) use self::tally::{Key, Tally};
use crate::{Call, Protocol};

/// The tree is folded whenever it has gained this many operations, or as many as it had.
const GROWTH: usize = 128;
/// Where this many words have been parameters, any new word is one.
const OPEN: usize = 48;
/// A path with more segments is set aside.
const DEEPEST: usize = 64;

#[derive(Default)]
pub(crate) struct Routes {
    root: Node,
    /// How many operations there were after the latest folding, and how many have come since.
    settled: usize,
    fresh: usize,
}

#[derive(Default)]
struct Node {
    words: IndexMap<String, Node, foldhash::fast::RandomState>,
    /// Where a parameter leads.
    any: Option<Box<Node>>,
    /// The words that have turned out to be parameters here, up to [`OPEN`].
    values: HashSet<String>,
    ends: IndexMap<Key, Tally, foldhash::fast::RandomState>,
    /// How many other nodes have been merged into this one.
    twins: usize,
}

/// A call's segments without the last one's suffix, and its key.
fn address<'a>(call: &'a Call, protocol: &Protocol) -> (Vec<&'a str>, Key) {
    let mut path: Vec<_> = call.segments().iter().filter_map(Value::text).collect();
    let mut suffix = "";
    if let Some(last) = path.last_mut() {
        (*last, suffix) = split_suffix(last);
    }
    let key = Key {
        method: call.method.clone(),
        suffix: suffix.to_owned(),
        protocol: protocol.clone(),
    };
    (path, key)
}

impl Routes {
    /// Whether a path is short enough to be a node of the tree.
    pub fn takes(url: &Url) -> bool {
        url.path().bytes().filter(|&byte| byte == b'/').count() <= DEEPEST
    }

    /// The tally of the call's operation, which has taken the path's parameters into account.
    /// Without `room` the tree does not grow, but to finish a batch that it has begun.
    pub fn visit(
        &mut self,
        call: &Call,
        protocol: &Protocol,
        at: (usize, usize),
        room: bool,
    ) -> Option<&mut Tally> {
        let (path, key) = address(call, protocol);
        let may_grow = room || at.1 > 0;
        let mut node = &mut self.root;
        let mut parameters = Vec::new();
        for (depth, &text) in path.iter().enumerate() {
            let is_version = || {
                let parent = depth.checked_sub(1).map(|before| path[before]);
                let next = path.get(depth + 1);
                may_be_version(parent, text) && next.is_some_and(|next| !looks_like_value(next))
            };
            node = match node.words.get_index_of(text) {
                Some(index) => &mut node.words[index],
                None if node.takes_as_value(text) && (node.any.is_some() || !is_version()) => {
                    parameters.push(depth);
                    if !may_grow && node.any.is_none() {
                        return None;
                    }
                    node.any.get_or_insert_default()
                }
                None if may_grow => node.words.entry(text.to_owned()).or_default(),
                None => return None,
            };
        }
        if !may_grow && !node.ends.contains_key(&key) {
            return None;
        }
        let tally = node.ends.entry(key).or_insert_with(|| {
            self.fresh += 1;
            Tally::new(at, path.len())
        });
        for depth in parameters {
            tally.segments[depth].add_string(path[depth]);
        }
        Some(tally)
    }

    /// How many operations there are.
    pub fn len(&self) -> usize {
        self.settled + self.fresh
    }

    pub fn has_grown(&self) -> bool {
        self.fresh >= self.settled.max(GROWTH)
    }

    /// Turns words into parameters. `labels` are the texts that were given as names of things.
    pub fn fold(&mut self, labels: &HashSet<String>) {
        self.root.fold(&mut Vec::new(), labels);
        (self.settled, self.fresh) = (0, 0);
        self.root.each_tally(&mut |_| self.settled += 1);
    }

    /// The [`Tally::first`] of the operation that a visited call now belongs to.
    pub fn find(&self, call: &Call) -> Option<(usize, usize)> {
        let (path, key) = address(call, &Protocol::of(call));
        Some(self.root.find(&path, &key)?.first)
    }

    pub fn each_tally(&mut self, visit: &mut dyn FnMut(&mut Tally)) {
        self.root.each_tally(visit);
    }

    /// Gives each operation's template, key and tally.
    pub fn drain(self, visit: &mut impl FnMut(&[Option<&str>], Key, Tally)) {
        self.root.drain(&[], visit);
    }
}

impl Node {
    fn takes_as_value(&self, text: &str) -> bool {
        let is_open = self.values.len() >= OPEN && !likeness::is_never_value(text);
        is_open || self.values.contains(text) || looks_like_value(text)
    }

    /// `above` is the template so far.
    fn fold(&mut self, above: &mut Vec<Option<String>>, labels: &HashSet<String>) {
        let values = likeness::parameters(self, above, labels);
        for (word, mut node) in std::mem::take(&mut self.words) {
            if !values.contains(&word) {
                self.words.insert(word, node);
                continue;
            }
            node.each_tally(&mut |tally| tally.segments[above.len()].add_string(&word));
            self.add_to_any(node);
            self.remember(word);
        }
        let words = self.words.iter_mut().map(|(w, n)| (Some(w.clone()), n));
        for (word, node) in words.chain(self.any.as_deref_mut().map(|any| (None, any))) {
            above.push(word);
            node.fold(above, labels);
            above.pop();
        }
    }

    fn remember(&mut self, value: String) {
        if self.values.len() < OPEN {
            self.values.insert(value);
        }
    }

    fn add_to_any(&mut self, node: Node) {
        match &mut self.any {
            Some(any) => any.merge(node),
            None => self.any = Some(Box::new(node)),
        }
    }

    fn merge(&mut self, other: Node) {
        self.twins += other.twins + 1;
        for (word, node) in other.words {
            match self.words.get_mut(&word) {
                Some(own) => own.merge(node),
                None => drop(self.words.insert(word, node)),
            }
        }
        other.any.into_iter().for_each(|any| self.add_to_any(*any));
        other.values.into_iter().for_each(|v| self.remember(v));
        for (key, tally) in other.ends {
            match self.ends.get_mut(&key) {
                Some(own) => own.merge(tally),
                None => drop(self.ends.insert(key, tally)),
            }
        }
    }

    fn find(&self, path: &[&str], key: &Key) -> Option<&Tally> {
        let Some((&first, rest)) = path.split_first() else {
            return self.ends.get(key);
        };
        let mut nodes = self.words.get(first).into_iter().chain(self.any.as_deref());
        nodes.find_map(|node| node.find(rest, key))
    }

    fn each_tally(&mut self, visit: &mut dyn FnMut(&mut Tally)) {
        self.ends.values_mut().for_each(&mut *visit);
        for node in self.words.values_mut().chain(self.any.as_deref_mut()) {
            node.each_tally(visit);
        }
    }

    fn drain(self, above: &[Option<&str>], visit: &mut impl FnMut(&[Option<&str>], Key, Tally)) {
        for (key, tally) in self.ends {
            visit(above, key, tally);
        }
        let words = self.words.into_iter().map(|(w, node)| (Some(w), node));
        for (word, node) in words.chain(self.any.map(|any| (None, *any))) {
            node.drain(&[above, &[word.as_deref()]].concat(), visit);
        }
    }
}
