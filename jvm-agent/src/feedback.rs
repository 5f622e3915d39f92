//! What the agent saw the app do.

/// A target's position in the list of known targets. It holds across restarts of the app.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId(pub u32);

/// Something in the app's own code that a test can cover.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: TargetKind,
    /// The class, as in `org.shop.Cart$Item`.
    pub class: String,
    /// The source line, or 0 in a class compiled without line numbers.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Line,
    /// One way out of a conditional jump or a switch.
    Branch,
    /// One outcome of a hooked call: true or false, returns or throws.
    Check,
}

/// What happened in the app during one call.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    /// The best score of each target that the call covered or came near.
    pub scores: Vec<Score>,
    pub hints: Vec<Hint>,
    /// The hints about a document or a stream that is being parsed: where each stands in the log
    /// of the call (see [`crate::Bookmark`]), and where in `hints`.
    pub reads: Vec<(usize, usize)>,
    pub queries: Vec<Query>,
    pub sinks: Vec<Sink>,
}

/// A text that the app has used as a statement, a path or a host.
#[derive(Clone, Debug)]
pub struct Sink {
    pub used: Use,
    pub text: String,
    /// The innermost frame in the app. It is taken only for a text with a marker in it.
    pub frame: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// SQL in whose strings a backslash is an ordinary character.
    Sql,
    MySql,
    PostgreSql,
    Jpql,
    /// The app asked whether there is such a file.
    Look,
    Read,
    List,
    Write,
    Delete,
    Move,
    Connect,
}

/// A statement or a command with which the app looked for rows.
#[derive(Clone, Debug)]
pub struct Query {
    /// SQL, or else a MongoDB command in extended JSON.
    pub text: String,
    pub is_sql: bool,
    /// Those that were bound, as a JSON array.
    pub values: String,
    /// It gave a row, or changed one.
    pub found: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub target: TargetId,
    /// Zero when covered, else finite and positive. Smaller is nearer.
    pub distance: f64,
}

/// The operands of one evaluation of a check, and what they lacked to go the other way.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    /// The outcome that this evaluation did not have.
    pub target: TargetId,
    pub need: Need,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// `left relation right` was false, and has to be true.
    Numbers {
        left: Number,
        relation: Relation,
        right: Number,
    },
    /// `subject.relation(argument)` has to give `outcome`.
    Texts {
        subject: String,
        relation: TextRelation,
        argument: String,
        outcome: bool,
    },
    /// A parser refused `text`, and would take `example`.
    Parses { text: String, example: String },
    /// Matching the whole of `text` against a Java pattern has to give `outcome`.
    Matches {
        text: String,
        pattern: String,
        outcome: bool,
    },
    /// `key` has to be among `members`. Either side may be from the request.
    Member { key: String, members: Vec<String> },
    /// A value has to fit a JSON Schema, whose `title` is the value's name if that is known.
    Fits { seen: Seen, schema: String },
    /// The request lacks what the app asked it for. A body has no name.
    Input { source: Source, name: String },
}

/// As much of a value in the app as it takes to find it in the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seen {
    Null,
    Scalar(String),
    /// With its length.
    Array(usize),
    /// With its keys.
    Object(Vec<String>),
    /// The start of a text that is being parsed as JSON.
    Document(String),
    /// What is being parsed as JSON from a stream.
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Query,
    Header,
    Cookie,
    Body,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextRelation {
    Equals,
    StartsWith,
    EndsWith,
    Contains,
}

/// The exception behind a failed call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thrown {
    /// The class of the root cause, or `System.exit`.
    pub class: String,
    pub message: Option<String>,
    /// The innermost frame in the app's own code, as in `org.shop.Cart.total(Cart.java:42)`.
    pub frame: Option<String>,
}

impl Thrown {
    /// Whether it stands for a call that ends the JVM.
    pub fn is_exit(&self) -> bool {
        self.class == "System.exit"
    }
}
