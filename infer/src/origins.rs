//! Choosing the origin of a recording that stands for the target.

use anyhow::{Result, bail};
use url::Url;

use crate::{Api, Role};

/// The origin that equals the target, else the only one with API calls. Beside an app, its
/// issuer and third parties do not count.
pub fn choose_origin(mut apis: Vec<Api>, target: &Url) -> Result<Api> {
    apis.retain(|api| !api.operations.is_empty());
    let origin = target.origin().ascii_serialization();
    if let Some(same) = apis.iter().position(|api| api.origin == origin) {
        return Ok(apis.swap_remove(same));
    }
    let foremost = apis.iter().map(|api| api.role).min().unwrap_or(Role::App);
    apis.retain(|api| api.role == foremost);
    match apis.len() {
        0 => bail!("the recording holds no API calls, only static files and the like"),
        1 => Ok(apis.remove(0)),
        _ => {
            let lines = apis
                .iter()
                .map(|api| format!("\n  {} ({} recorded)", api.origin, api.calls()));
            bail!(
                "the recording has calls to several origins, and none is the target; \
                 pick the app's with --host:{}",
                lines.collect::<String>()
            )
        }
    }
}
