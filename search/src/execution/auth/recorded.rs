//! Repeating the login of a recording.

use anyhow::{Context, Result};
use tapfuzz_infer::Call;

use super::{Pass, exchange, succeeded};
use crate::execution::line::Line;
use crate::execution::session::{Replies, resolve};
use crate::execution::{Scope, wire};

/// Makes the calls and keeps their replies. Only the last has to succeed, since a sign-up before
/// it may have been done already.
pub(super) fn log_in(
    line: &mut Line,
    calls: &[Call],
    pass: &Pass,
    session: &mut Replies,
) -> Result<()> {
    let mut outcome = Ok(());
    for call in calls {
        let sent = resolve(call, &[session], &line.setup.limits);
        // What the user gave for the app is not for another host to see.
        let (scope, sent) = match &call.origin {
            Some(origin) => (login_scope(origin, &line.setup.auth.login_hosts)?, sent),
            None => (line.setup.target.clone(), pass.sign(&sent).into_owned()),
        };
        let request = wire::request(&scope, &sent)?;
        outcome = exchange(line, &scope, &request).and_then(|reply| {
            session.add(call.id, &reply);
            succeeded(&request, &reply)
        });
    }
    outcome
}

/// The recorded origin if the user has named its host, or else the URL that they gave instead.
fn login_scope(origin: &str, named: &[String]) -> Result<Scope> {
    let recorded = Scope::named(origin)?;
    if named.iter().any(|host| recorded.is_named(host)) {
        return Ok(recorded);
    }
    let instead = named.iter().find(|text| text.contains("://"));
    let host = recorded.url().host_str().unwrap_or_default();
    Scope::named(instead.with_context(|| {
        format!(
            "it goes to {origin}; pass --login-host {host} to allow that, or the URL of a stand-in"
        )
    })?)
}
