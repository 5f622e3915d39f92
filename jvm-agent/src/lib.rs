//! The Java agent, and the side of tapfuzz that reads it.

mod feedback;

pub use feedback::{
    Feedback, Hint, Need, Number, Numeral, Relation, Score, Target, TargetId, TargetKind,
    TextRelation, Thrown,
};
