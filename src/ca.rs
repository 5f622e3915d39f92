//! `tapfuzz ca`.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &crate::config::Config) -> anyhow::Result<u8> {
    anyhow::bail!("this command is not built yet")
}
