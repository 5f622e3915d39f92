//! The tables of the app's databases, as `Table.java` describes them.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Engine {
    H2,
    PostgreSql,
    /// MySQL too.
    MariaDb,
    MongoDb,
}

/// A MongoDB collection is a table with no columns, whose key is `_id`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Table {
    /// As the database spells it, and after its schema and a dot unless that is the default one.
    pub name: String,
    pub engine: Engine,
    /// It is restored between tests, so rows may go in.
    pub is_writable: bool,
    pub columns: Vec<Column>,
    pub primary_key: Vec<String>,
    pub unique: Vec<Vec<String>>,
    pub foreign_keys: Vec<ForeignKey>,
    /// The condition of each `CHECK` constraint, as the database prints it.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub type_name: String,
    /// The characters of a text, the digits of a decimal, or the bits of an integer.
    pub size: Option<u64>,
    pub scale: Option<u32>,
    pub nullable: bool,
    /// A row may leave it out.
    pub has_default: bool,
    /// A row has to leave it out.
    pub is_computed: bool,
    /// All that it may hold, if it is an enum.
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Kind {
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    Uuid,
    Json,
    /// Its values are written in hexadecimal.
    Binary,
    Array,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    pub references: Vec<String>,
}
