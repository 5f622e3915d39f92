//! `tapfuzz redact`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &crate::config::Config) -> anyhow::Result<u8> {
    anyhow::bail!("this command is not built yet")
}

/// The `[redact]` table.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}
