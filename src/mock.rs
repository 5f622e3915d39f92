//! `tapfuzz mock`.

#[derive(clap::Args)]
pub struct Args {
    #[arg(last = true)]
    pub command: Vec<std::ffi::OsString>,
}

pub fn run(_: Args, _: &crate::config::Config) -> anyhow::Result<u8> {
    anyhow::bail!("this command is not built yet")
}

/// The `[mock]` table.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}
