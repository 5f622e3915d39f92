//! Logging in as a user of the auth file.

use anyhow::{Context, Result, anyhow};
use rand::distr::{Alphabetic, SampleString};
use tapfuzz_infer::Part;
use tapfuzz_traffic::{Body, Content, Request, Response, Value};
use url::Url;

use super::file::{Destination, Endpoint, Generator, Source, Token, User};
use super::{Pass, exchange, succeeded};
use crate::execution::Scope;
use crate::execution::line::Line;
use crate::identity::Identity;

/// The length of a generated name's random part, where the file leaves it open.
const RANDOM_LETTERS: usize = 10;

impl User {
    /// Adds the user's credentials to `pass`.
    pub(super) fn log_in(&self, line: &mut Line, pass: &mut Pass) -> Result<()> {
        let generators = self.endpoints().flat_map(|endpoint| &endpoint.generators);
        let made: Vec<_> = generators.map(|g| (&*g.place_holder, g.make())).collect();
        let fill = |text: &str| {
            let replace = |text: String, (from, to): &(&str, String)| text.replace(from, to);
            made.iter().fold(text.to_owned(), replace)
        };
        for header in &self.fixed_headers {
            pass.add_header(&header.name, &fill(&header.value));
        }
        let mut reply = Response::default();
        for endpoint in self.endpoints() {
            let (scope, request) = endpoint.request(&line.setup.target, &fill)?;
            reply = exchange(line, &scope, &request)?;
            succeeded(&request, &reply)?;
        }
        let Some(login) = &self.login_endpoint_auth else {
            return Ok(());
        };
        for (name, value) in reply.headers.set_cookies().filter(|_| login.expect_cookies) {
            pass.add(Part::Cookie, name, value);
        }
        match &login.token {
            Some(token) => token.carry(&reply, pass),
            None => reply
                .headers
                .get("set-cookie")
                .map(drop)
                .context("the reply set no cookie"),
        }
    }

    /// What the file tells of the account.
    pub(super) fn identify(&self, identity: &mut Identity) {
        for header in &self.fixed_headers {
            identity.note(&header.name, &header.value);
        }
        if let Some(login) = self.login_endpoint_auth.as_ref() {
            identity.can_log_in = true;
            let request = login.message(Url::parse("http://a.test").ok(), &str::to_owned);
            if let Ok(Request { headers, body, .. }) = request {
                let (_, value) = Content::parse(&headers, &body, &Default::default());
                identity.note_all(&value);
            }
        }
    }
}

impl Endpoint {
    /// An external URL needs no further permission, as the user has named it.
    fn request(&self, target: &Scope, fill: &dyn Fn(&str) -> String) -> Result<(Scope, Request)> {
        let (scope, url) = match (&self.external, &self.endpoint) {
            (Some(url), _) => {
                Scope::named(url).map(|scope| (scope.clone(), scope.url().clone()))?
            }
            (None, path) => {
                let path = path.as_deref().unwrap_or_default().trim_start_matches('/');
                let (path, query) = path
                    .split_once('?')
                    .map_or((path, None), |(p, q)| (p, Some(q)));
                (target.clone(), target.resolve(&format!("/{path}"), query))
            }
        };
        Ok((scope, self.message(Some(url), fill)?))
    }

    fn message(&self, url: Option<Url>, fill: &dyn Fn(&str) -> String) -> Result<Request> {
        let mut request = Request::new(self.verb.parse()?, url.context("no URL")?);
        for header in &self.headers {
            request.headers.push(&header.name, fill(&header.value));
        }
        if let Some(media) = &self.content_type {
            request.headers.push("content-type", media);
        }
        if let Some(raw) = &self.payload_raw {
            request.body = Body::new(fill(raw));
        } else if let Some(account) = &self.payload_user_pwd {
            let fields = Value::from_pairs([
                (&account.username_field, fill(&account.username)),
                (&account.password_field, fill(&account.password)),
            ]);
            let is_json = self
                .content_type
                .as_ref()
                .is_some_and(|t| t.contains("json"));
            let content = if is_json {
                Content::Json
            } else {
                Content::Form
            };
            request.body = Body::new(content.encode(&fields, None));
        }
        Ok(request)
    }
}

impl Token {
    fn carry(&self, reply: &Response, pass: &mut Pass) -> Result<()> {
        let selector = &self.extract_selector;
        let token = match self.extract_from {
            Source::Header => reply.headers.get(selector).map(str::to_owned),
            Source::Body => serde_json::from_slice::<serde_json::Value>(&reply.body.bytes)
                .ok()
                .and_then(|body| Some(body.pointer(selector)?.as_str()?.to_owned())),
        };
        let token = token.ok_or_else(|| anyhow!("the reply has no text at {selector}"))?;
        let template = self.send_template.as_deref().unwrap_or("{token}");
        let text = self.header_prefix.clone() + &template.replace("{token}", &token);
        match self.send_in {
            Destination::Header => pass.add_header(&self.send_name, &text),
            Destination::Query => pass.add(Part::Query, &self.send_name, &text),
        }
        Ok(())
    }
}

impl Generator {
    fn make(&self) -> String {
        let fixed = self.prefix.len() + self.postfix.len();
        let room = |length: u16| usize::from(length).saturating_sub(fixed);
        let letters = RANDOM_LETTERS
            .max(self.min_length.map_or(0, room))
            .min(self.max_length.map_or(usize::MAX, room));
        let word = Alphabetic.sample_string(&mut rand::rng(), letters);
        format!("{}{}{}", self.prefix, word.to_lowercase(), self.postfix)
    }
}
