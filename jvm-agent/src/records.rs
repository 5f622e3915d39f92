//! Turns the records of one call into feedback. They are written by `Log.java`.

use crate::feedback::{
    Feedback, Hint, Need, Number, Query, Relation, Score, Seen, Sink, Source, TargetId,
    TextRelation, Use,
};
use crate::journal::Journal;
use crate::shared::{RECORD_SIZE, Shared};

const COVERED: u8 = 0;
const INTEGERS: u8 = 2;
const DOUBLES: u8 = 3;
const FLOATS: u8 = 4;
const TEXTS: u8 = 5;
const PARSES: u8 = 6;
const MATCHES: u8 = 7;
const MEMBER: u8 = 8;
const FITS: u8 = 9;
const INPUT: u8 = 10;
const QUERY: u8 = 20;
const SINK: u8 = 30;

const RELATIONS: [Relation; 6] = [
    Relation::Equal,
    Relation::NotEqual,
    Relation::Less,
    Relation::GreaterOrEqual,
    Relation::Greater,
    Relation::LessOrEqual,
];
const TEXT_RELATIONS: [TextRelation; 4] = [
    TextRelation::Equals,
    TextRelation::StartsWith,
    TextRelation::EndsWith,
    TextRelation::Contains,
];
const SOURCES: [Source; 4] = [Source::Query, Source::Header, Source::Cookie, Source::Body];
const USES: [Use; 11] = [
    Use::Sql,
    Use::MySql,
    Use::PostgreSql,
    Use::Jpql,
    Use::Look,
    Use::Read,
    Use::List,
    Use::Write,
    Use::Delete,
    Use::Move,
    Use::Connect,
];

struct Record {
    position: usize,
    target: TargetId,
    distance: f64,
    /// The kind of record, its relation, and the outcome that it wants.
    tag: [u8; 3],
    left: u64,
    right: u64,
}

/// Scores and hints come in the order of their targets, and a target's hints nearest first.
pub fn feedback(bytes: &[u8], journal: &Journal, shared: &Shared) -> Feedback {
    let records = bytes.as_chunks().0.iter();
    let queries = records.clone().filter(|r| r[4] == QUERY);
    let sinks = records.clone().filter(|r| r[4] == SINK);
    let records = records.enumerate().filter(|(_, r)| r[4] < QUERY);
    let records = records.filter_map(|(position, r)| Record::parse(position, r, journal));
    let mut records: Vec<_> = records.collect();
    records.sort_by(|a, b| (a.target.cmp(&b.target)).then(a.distance.total_cmp(&b.distance)));
    let mut feedback = Feedback {
        queries: queries.map(|r| query(r, shared)).collect(),
        sinks: sinks.filter_map(|r| sink(r, shared)).collect(),
        ..Feedback::default()
    };
    for group in records.chunk_by(|a, b| a.target == b.target) {
        let Record {
            target, distance, ..
        } = group[0];
        feedback.scores.push(Score { target, distance });
        for (position, need) in group
            .iter()
            .filter_map(|r| Some((r.position, r.need(shared)?)))
        {
            if let Need::Fits {
                seen: Seen::Document(_) | Seen::Stream,
                ..
            } = need
            {
                feedback.reads.push((position, feedback.hints.len()));
            }
            feedback.hints.push(Hint { target, need });
        }
    }
    feedback
}

fn query(bytes: &[u8; RECORD_SIZE], shared: &Shared) -> Query {
    let text = |index: usize| shared.text(u64::from_le_bytes(bytes.as_chunks().0[index]));
    Query {
        text: text(2),
        is_sql: bytes[5] != 0,
        values: text(3),
        found: bytes[6] != 0,
    }
}

fn sink(bytes: &[u8; RECORD_SIZE], shared: &Shared) -> Option<Sink> {
    let text = |index: usize| shared.text(u64::from_le_bytes(bytes.as_chunks().0[index]));
    Some(Sink {
        used: *USES.get(usize::from(bytes[5]))?,
        text: text(2),
        frame: Some(text(3)).filter(|frame| !frame.is_empty()),
    })
}

impl Record {
    fn parse(position: usize, bytes: &[u8; RECORD_SIZE], journal: &Journal) -> Option<Record> {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        let tag = [bytes[4], bytes[5], bytes[6]];
        let distance = f64::from_bits(word(1));
        let is_sound = (tag[0] == COVERED) == (distance == 0.0) && distance.is_finite();
        is_sound.then_some(Record {
            position,
            target: journal.id(word(0) as u32)?,
            distance,
            tag,
            left: word(2),
            right: word(3),
        })
    }

    fn need(&self, shared: &Shared) -> Option<Need> {
        let [kind, relation, outcome] = self.tag;
        let relation = usize::from(relation);
        let numbers = |number: fn(u64) -> Number| {
            Some(Need::Numbers {
                left: number(self.left),
                relation: *RELATIONS.get(relation)?,
                right: number(self.right),
            })
        };
        match kind {
            INTEGERS => numbers(|bits| Number::Integer(bits.cast_signed())),
            DOUBLES => numbers(|bits| Number::Real(f64::from_bits(bits))),
            FLOATS => numbers(|bits| Number::Real(as_written(f64::from_bits(bits)))),
            TEXTS => Some(Need::Texts {
                subject: shared.text(self.left),
                relation: *TEXT_RELATIONS.get(relation)?,
                argument: shared.text(self.right),
                outcome: outcome != 0,
            }),
            PARSES => Some(Need::Parses {
                text: shared.text(self.left),
                example: shared.text(self.right),
            }),
            MATCHES => Some(Need::Matches {
                text: shared.text(self.left),
                pattern: shared.text(self.right),
                outcome: outcome != 0,
            }),
            MEMBER => Some(Need::Member {
                key: shared.text(self.left),
                members: list(&shared.text(self.right)),
            }),
            FITS => Some(Need::Fits {
                seen: seen(&shared.text(self.left))?,
                schema: shared.text(self.right),
            }),
            INPUT => Some(Need::Input {
                source: *SOURCES.get(relation)?,
                name: shared.text(self.left),
            }),
            _ => None,
        }
    }
}

fn list(joined: &str) -> Vec<String> {
    joined.split_terminator('\0').map(str::to_owned).collect()
}

/// The other half of `Seen.java`.
fn seen(text: &str) -> Option<Seen> {
    Some(match text.split_at_checked(1)? {
        ("n", _) => Seen::Null,
        ("s", text) => Seen::Scalar(text.to_owned()),
        ("a", length) => Seen::Array(length.parse().ok()?),
        ("o", keys) => Seen::Object(list(keys)),
        ("d", text) => Seen::Document(text.to_owned()),
        _ => Seen::Stream,
    })
}

/// A float as a request would spell it: 0.1, and not 0.10000000149.
fn as_written(float: f64) -> f64 {
    (float as f32).to_string().parse().unwrap_or(float)
}
