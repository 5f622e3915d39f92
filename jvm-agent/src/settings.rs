//! The `[agent]` table of `tapfuzz.toml`.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What the agent is to leave alone.
    pub off: Vec<Feature>,
    /// How many bytes of the app's heap the copy of a database may take.
    pub max_database: Option<u64>,
}

impl Settings {
    pub fn is_on(&self, feature: Feature) -> bool {
        !self.off.contains(&feature)
    }
}

/// A part of the agent that can be switched off. `Feature.java` has the same names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feature {
    Strings,
    Comparisons,
    Regex,
    Parsing,
    Collections,
    Switches,
    Reflection,
    Inputs,
    Routes,
    Json,
    Validation,
    Sleep,
    Runaway,
    Scheduling,
    Database,
    Sinks,
    Exit,
}
