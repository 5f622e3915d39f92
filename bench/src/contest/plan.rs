//! The apps and entrants of the contest, as `plan.toml` gives them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub app: Vec<Subject>,
    pub entrant: Vec<Entrant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub name: String,
    /// The folder of the material that holds its JDK.
    pub jdk: String,
    /// The words after `java`.
    pub arguments: String,
    /// The path that the schema's paths lie under.
    #[serde(default)]
    pub base: String,
    /// The classes that count.
    pub package: String,
    /// For peers that take one user and no auth file.
    #[serde(default)]
    pub header: String,
    /// The script of `bench/sessions`.
    pub session: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entrant {
    pub name: String,
    pub seconds: u32,
    pub seeds: Vec<u64>,
    pub kind: Kind,
    /// Its `tapfuzz.toml`.
    #[serde(default)]
    pub config: String,
    /// More words for `tapfuzz fuzz`.
    #[serde(default)]
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    // tapfuzz, by what it starts from.
    Schema,
    Recording,
    Nothing,
    /// As `Schema`, with a technique switched off.
    Without,
    // A script beside the plan, with the entrant's name.
    BlackBoxPeer,
    /// It starts the app by itself.
    WhiteBoxPeer,
}

impl Plan {
    pub fn read(directory: &Path) -> Result<Plan> {
        let file = directory.join("plan.toml");
        let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(&file)?)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }
}

impl Subject {
    pub fn java(&self, material: &Path) -> PathBuf {
        material.join(&self.jdk).join("bin/java")
    }
}

impl Kind {
    pub fn is_peer(self) -> bool {
        matches!(self, Kind::BlackBoxPeer | Kind::WhiteBoxPeer)
    }
}
