//! The cheapest way through an automaton, where a text may be edited on the way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use regex_automata::nfa::thompson::{NFA, State, Transition, WhichCaptures};

const LARGEST: usize = 1 << 20;
/// Adding or dropping a byte costs less than replacing one, so that a repair keeps what is there.
const GAP: u32 = 10;
const REPLACEMENT: u32 = 15;

pub struct Automaton {
    edges: Vec<Vec<Edge>>,
    start: usize,
    end: usize,
}

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    /// The first and last byte that it takes, if it takes one.
    bytes: Option<(u8, u8)>,
}

/// The best way known to a state at a position in the text.
#[derive(Clone, Copy)]
struct Way {
    cost: u32,
    from: u32,
    wrote: Option<u8>,
}

impl Automaton {
    pub fn new(pattern: &str) -> Option<Automaton> {
        let config = NFA::config()
            .nfa_size_limit(Some(LARGEST))
            .which_captures(WhichCaptures::None);
        let nfa = NFA::compiler().configure(config).build(pattern).ok()?;
        let end = nfa.states().len();
        let mut edges: Vec<_> = nfa.states().iter().map(|s| edges_of(s, end)).collect();
        edges.push(Vec::new());
        let start = nfa.start_anchored().as_usize();
        Some(Automaton { edges, start, end })
    }

    /// The accepted text that is nearest to `text`, and its distance, by Dijkstra's algorithm.
    pub fn nearest(&self, text: &str, most_work: usize) -> Option<(u32, String)> {
        let (text, states) = (text.as_bytes(), self.edges.len());
        let size = Some(states * (text.len() + 1)).filter(|&size| size <= most_work)?;
        let unknown = Way {
            cost: u32::MAX,
            from: 0,
            wrote: None,
        };
        let mut ways = vec![unknown; size];
        ways[self.start].cost = 0;
        let goal = text.len() * states + self.end;
        let mut queue = BinaryHeap::from([Reverse((0, self.start))]);
        while let Some(Reverse((cost, node))) = queue.pop() {
            if node == goal {
                return Some((cost, self.spell(&ways, goal)?));
            }
            if cost > ways[node].cost {
                continue;
            }
            let mut go = |to: usize, extra: u32, wrote| {
                let (cost, from) = (cost + extra, node as u32);
                if cost < ways[to].cost {
                    ways[to] = Way { cost, from, wrote };
                    queue.push(Reverse((cost, to)));
                }
            };
            let (row, next) = (node - node % states, text.get(node / states).copied());
            if next.is_some() {
                go(node + states, GAP, None);
            }
            for edge in &self.edges[node % states] {
                let Some((first, last)) = edge.bytes else {
                    go(row + edge.to, 0, None);
                    continue;
                };
                let (byte, oddity) = plainest(first, last);
                go(row + edge.to, GAP + oddity, Some(byte));
                match next {
                    Some(own) if (first..=last).contains(&own) => {
                        go(row + states + edge.to, 0, next);
                    }
                    Some(_) => go(row + states + edge.to, REPLACEMENT + oddity, Some(byte)),
                    None => {}
                }
            }
        }
        None
    }

    fn spell(&self, ways: &[Way], mut node: usize) -> Option<String> {
        let mut bytes = Vec::new();
        while node != self.start {
            bytes.extend(ways[node].wrote);
            node = ways[node].from as usize;
        }
        bytes.reverse();
        String::from_utf8(bytes).ok()
    }
}

/// Anchors and word boundaries are taken to hold wherever they stand.
fn edges_of(state: &State, end: usize) -> Vec<Edge> {
    let free = |to| Edge { to, bytes: None };
    let taking = |step: &Transition| Edge {
        to: step.next.as_usize(),
        bytes: Some((step.start, step.end)),
    };
    match state {
        State::ByteRange { trans } => vec![taking(trans)],
        State::Sparse(sparse) => sparse.transitions.iter().map(taking).collect(),
        State::Look { next, .. } | State::Capture { next, .. } => vec![free(next.as_usize())],
        State::Union { alternates } => alternates.iter().map(|to| free(to.as_usize())).collect(),
        State::BinaryUnion { alt1, alt2 } => vec![free(alt1.as_usize()), free(alt2.as_usize())],
        State::Match { .. } => vec![free(end)],
        // The compiler makes no dense states.
        State::Dense(_) | State::Fail => Vec::new(),
    }
}

/// The byte of a range that is least likely to upset anything else, and a small cost for it.
fn plainest(first: u8, last: u8) -> (u8, u32) {
    let kinds = [
        (b'a', b'z', 0),
        (b'1', b'9', 1),
        (b'A', b'Z', 1),
        (b'!', b'~', 2),
        (b' ', b' ', 3),
    ];
    let kind = kinds.iter().find(|kind| kind.0 <= last && first <= kind.1);
    kind.map_or((first, 4), |kind| (first.max(kind.0), kind.2))
}
