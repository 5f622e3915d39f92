//! Getting credentials, and getting them again when they have expired.

mod file;
mod pass;
mod recorded;
mod user;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::{Request, Response};

pub use self::file::{User, read_users};
pub(super) use self::pass::Pass;
pub use self::pass::header;
use super::client::Failure;
use super::line::Line;
use super::session::Replies;
use super::{Scope, shell};
use crate::identity::Identity;
use crate::{Step, Stop};

const COMMAND: &str = "--header-command";

/// The credentials that the user gives, beside those of the recording.
#[derive(Clone, Default)]
pub struct Auth {
    pub headers: Vec<(String, String)>,
    /// A shell command that prints headers.
    pub command: Option<String>,
    /// They take the place of the recorded login. A call is the first's unless it names another.
    pub users: Vec<User>,
    /// The hosts that a recorded login may go to, or a URL to go to instead.
    pub login_hosts: Vec<String>,
}

impl Auth {
    fn gives_headers(&self) -> bool {
        !self.headers.is_empty() || self.command.is_some()
    }

    /// What these credentials tell of the account that calls are made with.
    pub fn identity(&self) -> Identity {
        let mut identity = Identity {
            exists: self.command.is_some() || !self.users.is_empty(),
            ..Identity::default()
        };
        for (name, value) in &self.headers {
            identity.note(name, value);
        }
        if let Some(user) = self.users.first() {
            user.identify(&mut identity);
        }
        identity
    }
}

/// The live credentials of each user. Without an auth file there is one user.
pub(super) struct Keyring {
    auth: Auth,
    pub login: Vec<Call>,
    /// The replies to the recorded login.
    pub session: Replies,
    passes: Vec<Pass>,
    /// Why the latest login failed, for each user.
    failures: Vec<Option<String>>,
    /// How often a user has been refused a call, although the credentials were new.
    refusals: RefCell<HashMap<(usize, u32), u64>>,
}

impl Keyring {
    pub fn new(auth: &Auth, login: Vec<Call>) -> Keyring {
        let users = auth.users.len().max(1);
        Keyring {
            auth: auth.clone(),
            login,
            session: Replies::default(),
            passes: vec![Pass::default(); users],
            failures: vec![None; users],
            refusals: RefCell::default(),
        }
    }

    pub fn failure(&self) -> Option<&str> {
        self.failures.iter().find_map(Option::as_deref)
    }

    /// The credentials that were given to us or that a user of the auth file has got.
    pub fn secrets(&self) -> Vec<String> {
        let values = self.passes.iter().flat_map(Pass::values);
        values.map(str::to_owned).collect()
    }

    /// The position of the user who makes a call.
    pub fn user(&self, call: &Call) -> Result<usize> {
        let Some(name) = call.user.as_ref().filter(|_| !call.is_by_stranger()) else {
            return Ok(0);
        };
        let position = self.auth.users.iter().position(|user| user.name == *name);
        position.with_context(|| {
            format!("a call is made by {name:?}; pass the --auth file that has that user")
        })
    }

    /// See [`super::Runner::signer`].
    pub fn signer(&self) -> impl Fn(&Call) -> Call + use<> {
        let names: Vec<_> = self.auth.users.iter().map(|u| u.name.clone()).collect();
        let passes: Vec<_> = self
            .passes
            .iter()
            .zip(1..)
            .map(|(p, n)| p.masked(n))
            .collect();
        move |call| {
            let user = names
                .iter()
                .position(|name| call.user.as_ref() == Some(name));
            passes[user.unwrap_or_default()].sign(call).into_owned()
        }
    }

    pub fn pass(&self, user: usize) -> &Pass {
        &self.passes[user]
    }

    /// Logs everybody in, and tells whether that worked.
    pub fn log_in_all(&mut self, line: &mut Line) -> Result<bool, Stop> {
        for user in 0..self.passes.len() {
            self.log_in(line, user)?;
        }
        Ok(self.failure().is_none())
    }

    /// Tells whether the login that worked before still does.
    pub fn log_in(&mut self, line: &mut Line, user: usize) -> Result<bool, Stop> {
        let mut pass = Pass::default();
        let printed = self
            .auth
            .command
            .as_ref()
            .map(|script| shell::run(COMMAND, script, &line.client));
        let printed = printed
            .transpose()?
            .map(|text| headers_in(&text))
            .transpose()?;
        for (name, value) in self.auth.headers.iter().chain(printed.iter().flatten()) {
            pass.add_header(name, value);
        }
        let outcome = match self.auth.users.get(user) {
            Some(account) => {
                pass.is_exclusive = true;
                let outcome = account.log_in(line, &mut pass);
                outcome.with_context(|| format!("as {}", account.name))
            }
            None => {
                self.session = Replies::default();
                let outcome = recorded::log_in(line, &self.login, &pass, &mut self.session);
                // The user's headers may well be there because the recorded login is no use.
                outcome.or_else(|error| {
                    if self.auth.gives_headers() {
                        Ok(())
                    } else {
                        Err(error)
                    }
                })
            }
        };
        if line.client.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        self.passes[user] = pass;
        let failure = outcome.err().map(|error| format!("{error:#}"));
        let is_spoiled = failure.is_some() && self.failures[user].is_none();
        self.failures[user] = failure;
        Ok(!is_spoiled)
    }

    /// How many calls one login takes.
    pub fn cost(&self, user: usize) -> u64 {
        let account = self.auth.users.get(user);
        account.map_or(self.login.len(), |user| user.endpoints().count()) as u64
    }

    /// Whether `step`, which came of `call`, is a refusal that new credentials might mend. A call
    /// may be refused in any session, so each gets ever fewer logins.
    pub fn deserves_login(&self, user: usize, call: &Call, step: &Step, replies: &Replies) -> bool {
        let uses_session = |id: &u32| !replies.has(*id) && self.login.iter().any(|c| c.id == *id);
        let can_renew = || match self.auth.users.get(user) {
            _ if self.auth.command.is_some() => true,
            Some(account) => account.login_endpoint_auth.is_some(),
            None => call.sources().iter().any(uses_session),
        };
        let count = self.refusals.borrow().get(&(user, call.id)).copied();
        let is_due = (count.unwrap_or_default() + 1).is_power_of_two();
        step.is_unauthorised() && !call.is_by_stranger() && is_due && can_renew()
    }

    /// Notes how a call ended.
    pub fn note(&self, user: usize, step: &Step, is_renewed: bool) {
        let (mut refusals, key) = (self.refusals.borrow_mut(), (user, step.sent.id));
        if step.is_unauthorised() && !step.sent.is_by_stranger() {
            *refusals.entry(key).or_default() += 1;
        } else if is_renewed {
            // The session had ended, so that is why the other calls were refused too.
            refusals.retain(|&(owner, _), count| owner != user || *count > 8);
            refusals.remove(&key);
        }
    }
}

fn headers_in(text: &str) -> Result<Vec<(String, String)>> {
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty());
    let read =
        |(line, n)| header(line).with_context(|| format!("line {n} of what {COMMAND} printed"));
    let headers = lines.map(read).collect::<Result<Vec<_>>>()?;
    ensure!(!headers.is_empty(), "{COMMAND} printed no header");
    Ok(headers)
}

/// One call of a login.
fn exchange(line: &mut Line, scope: &Scope, request: &Request) -> Result<Response> {
    line.client.block_on(line.client.turn());
    line.app.agent.iter_mut().for_each(Agent::begin);
    line.app.desk().inspect(|desk| desk.begin_errand());
    let result = line.client.send(scope, request);
    let feedback = line.app.agent.as_mut().map(Agent::end).unwrap_or_default();
    line.background.scores.extend(feedback.scores);
    let call = format!("{} {}", request.method, request.url.path());
    result.map_err(|failure| match failure {
        Failure::Unreachable(cause) => anyhow!("{call} cannot reach {scope}: {cause}"),
        _ => anyhow!("{call} got no reply"),
    })
}

fn succeeded(request: &Request, reply: &Response) -> Result<()> {
    let (method, path) = (&request.method, request.url.path());
    ensure!(reply.status < 400, "{method} {path} got {}", reply.status);
    Ok(())
}
