//! Inference over HAR files.

use std::path::PathBuf;
use std::sync::mpsc;
use std::{mem, panic, thread};

use anyhow::{Result, bail};
use tapfuzz_traffic::{HostFilter, Limits, har};

use crate::sample::size;
use crate::{Api, Inference, Role};

/// Exchanges pass between the threads this many at a time, or when their bodies are this large.
const BATCH: usize = 128;
const BATCH_BYTES: usize = 1 << 20;
/// Room for values that nest far deeper than the default limit.
const STACK: usize = 64 << 20;

/// The API of each origin that the files hold and `hosts` picks. The others are read all the same,
/// since the login may be on one of them.
pub fn read_recordings(
    files: &[PathBuf],
    hosts: &HostFilter,
    limits: &Limits,
    on_warning: &mut dyn FnMut(String),
) -> Result<Vec<Api>> {
    let apis = infer_while_reading(files, limits, on_warning)?;
    let is_picked = |api: &Api| api.origin.parse().is_ok_and(|url| hosts.picks_url(&url));
    let (mut picked, others): (Vec<_>, Vec<_>) = apis.into_iter().partition(is_picked);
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

/// This thread reads and another infers. Spent exchanges come back, as memory is freed fastest by
/// the thread that allocated it.
fn infer_while_reading(
    files: &[PathBuf],
    limits: &Limits,
    on_warning: &mut dyn FnMut(String),
) -> Result<Vec<Api>> {
    let (to_infer, batches) = mpsc::sync_channel::<Vec<_>>(2);
    let (to_free, spent) = mpsc::channel();
    let infer = move || {
        let mut inference = Inference::new(*limits);
        for batch in batches {
            batch.into_iter().for_each(|one| inference.take(one));
            let _ = to_free.send(inference.spent());
        }
        (inference.left_out, inference.finish())
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK);
        let worker = worker.spawn_scoped(scope, infer)?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut to_drop = Vec::new();
        let mut on_exchange = |exchange| {
            bytes += size(&exchange);
            batch.push(exchange);
            // One is freed for each that is read, so that its memory is used again at once.
            to_drop.pop();
            if batch.len() == BATCH || bytes >= BATCH_BYTES {
                let _ = to_infer.send(mem::take(&mut batch));
                to_drop = spent.try_iter().flatten().collect();
                bytes = 0;
            }
        };
        let all = HostFilter::default();
        let outcome = har::read_all(files, &all, limits, &mut on_exchange, on_warning);
        let _ = to_infer.send(batch);
        drop(to_infer);
        let (left_out, apis) = worker
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause));
        if left_out > 0 {
            let most = limits.operations;
            on_warning(format!(
                "there are more than {most} operations (limits.operations); calls left out: {left_out}"
            ));
        }
        outcome.map(|()| apis)
    })
}
