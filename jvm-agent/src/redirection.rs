//! The agent for a command that is recorded or mocked, where it only redirects connections.

use anyhow::Result;
use tempfile::TempDir;

use crate::agent::{java_option, unpack};

/// Holds the jar, so it must outlive the command.
pub struct Redirection(TempDir);

impl Redirection {
    pub fn new() -> Result<Redirection> {
        unpack("").map(Redirection)
    }

    /// What to append to `JAVA_TOOL_OPTIONS`, after a space.
    pub fn java_tool_options(&self) -> String {
        // Class data sharing does not survive the agent, and each JVM would warn of that.
        format!("{} -Xshare:off", java_option(self.0.path()))
    }
}
