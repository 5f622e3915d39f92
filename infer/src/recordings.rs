//! Inference over HAR files.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tapfuzz_traffic::{HostFilter, Limits, har};

use crate::{Api, Inference, Role};

/// The API of each origin that the files hold and `hosts` picks. The others are read all the same,
/// since the login may be on one of them.
pub fn read_recordings(
    files: &[PathBuf],
    hosts: &HostFilter,
    limits: &Limits,
    on_warning: &mut dyn FnMut(String),
) -> Result<Vec<Api>> {
    let mut inference = Inference::new(*limits);
    let mut on_exchange = |exchange| inference.take(exchange);
    har::read_all(
        files,
        &HostFilter::default(),
        limits,
        &mut on_exchange,
        on_warning,
    )?;
    let is_picked = |api: &Api| api.origin.parse().is_ok_and(|url| hosts.picks_url(&url));
    let (mut picked, others): (Vec<_>, Vec<_>) =
        inference.finish().into_iter().partition(is_picked);
    if picked.is_empty() {
        let origins = others.iter().filter_map(|api| api.origin.split_once("://"));
        bail!(har::no_host_matches(
            files,
            origins.map(|(_, host)| host.to_owned()).collect()
        ));
    }
    // What the user has picked is set aside only for another pick.
    if picked.iter().all(|api| api.role != Role::App) {
        let with_calls = picked.iter_mut().filter(|api| api.role != Role::Pages);
        with_calls.for_each(|api| api.role = Role::App);
    }
    Ok(picked)
}
