//! Choosing the origin of a recording that stands for the target.

use anyhow::{Result, bail};
use url::Url;

use crate::Api;

/// The origin that equals the target, else the only one with API calls.
pub fn choose_origin(mut apis: Vec<Api>, target: &Url) -> Result<Api> {
    apis.retain(|api| !api.operations.is_empty());
    let origin = target.origin().ascii_serialization();
    if let Some(same) = apis.iter().position(|api| api.origin == origin) {
        return Ok(apis.swap_remove(same));
    }
    if apis.iter().any(|api| api.has_api_calls) {
        apis.retain(|api| api.has_api_calls);
    }
    match apis.len() {
        0 => bail!("the recording holds no API calls, only static files and the like"),
        1 => Ok(apis.remove(0)),
        _ => {
            let lines = apis
                .iter()
                .map(|api| format!("\n  {} ({} recorded)", api.origin, api.examples.len()));
            bail!(
                "the recording has calls to several origins, and none is the target; \
                 pick the app's with --host:{}",
                lines.collect::<String>()
            )
        }
    }
}
