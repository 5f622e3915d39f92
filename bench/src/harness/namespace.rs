//! Keeps apps and peers off the network, and off each other's ports.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

const INSIDE: &str = "TAPFUZZ_BENCH_IN_NAMESPACE";

/// Starts this program again in a network namespace that has loopback alone. It returns `Ok` only
/// in that second start.
pub fn enter() -> Result<()> {
    if env::var_os(INSIDE).is_some() {
        return Ok(());
    }
    let failure = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-c"])
        .arg(r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$0" "$@""#)
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(INSIDE, "1")
        .exec();
    Err(failure).context("cannot run unshare; this benchmark needs Linux, util-linux and iproute2")
}
