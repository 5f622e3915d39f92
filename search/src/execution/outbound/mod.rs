//! Standing in for the third parties that the app calls.

mod desk;
mod endpoints;
mod habits;
mod harvest;
mod kept;
mod start_up;
mod streams;
mod usual;

use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use tapfuzz_proxy::ClientSetup;
use tapfuzz_proxy::outbound::{Table, ThirdParties};
use tapfuzz_traffic::{Exchange, Value};

pub(super) use self::desk::Desk;
use super::Setup;

/// What is known of the app's third parties before a run.
#[derive(Clone, Default)]
pub struct Mocks {
    pub table: Table,
    /// The exchanges that the user has given as those of third parties.
    pub given: Vec<Exchange>,
    /// Those of the session that are not the app's own.
    pub session: Vec<Exchange>,
    /// See [`crate::Finding::usual_replies`].
    pub usual: Vec<(String, Value)>,
}

pub(super) struct Outbound {
    pub desk: Arc<Desk>,
    server: ThirdParties,
    /// For an app that may turn out to have no agent.
    variables: Option<ClientSetup>,
}

impl Outbound {
    /// None unless the agent or a recording calls for it.
    pub fn start(setup: &Setup, mut mocks: Mocks, has_agent: bool) -> Result<Option<Outbound>> {
        let is_recorded = !mocks.given.is_empty() || !mocks.usual.is_empty();
        if setup.command.is_empty() || !(has_agent || is_recorded) {
            return Ok(None);
        }
        let given = mocks
            .given
            .iter()
            .map(|exchange| exchange.request.url.clone());
        let usual = mocks
            .usual
            .iter()
            .map(|(name, _)| crate::replies::name::parts(name).1);
        for url in given.chain(usual.filter_map(|origin| origin.parse().ok())) {
            if let Some((host, port)) = url.host_str().zip(url.port_or_known_default())
                && url.origin() != setup.target.url().origin()
            {
                mocks.table.mock_by_default(host, port);
            }
        }
        let table = mocks.table.clone();
        let desk = Arc::new(Desk::new(setup, mocks)?);
        let server = ThirdParties::start(table, desk.clone(), setup.limits, &setup.trust)?;
        Ok(Some(Outbound {
            variables: is_recorded.then(|| server.client_setup()).transpose()?,
            desk,
            server,
        }))
    }

    pub fn java_options(&self) -> String {
        self.server.java_options()
    }

    pub fn sets_variables(&self) -> bool {
        self.variables.is_some()
    }

    pub fn set_variables(&self, command: &mut Command) {
        if let Some(variables) = &self.variables {
            variables.apply(command);
        }
    }

    pub fn notices(&self) -> Vec<String> {
        [self.server.notices(), self.desk.notices()].concat()
    }
}
