//! Real replies, from the hosts that the user has named for it.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tapfuzz_proxy::outbound::{Mode, Table};
use tapfuzz_traffic::{Request, Response};

use crate::execution::client::{Client, Failure};
use crate::execution::{Scope, Setup};

/// How many requests to one endpoint are sent on, for as long as none succeeds.
const TRIES: usize = 3;
/// The same for a whole run.
const MOST_FETCHES: usize = 256;
/// Headers of the app's connection, and those that would get us less than the whole reply.
const NOT_SENT_ON: &str = "accept-encoding connection content-encoding content-length expect host \
    http2-settings if-modified-since if-none-match keep-alive proxy-authorization proxy-connection \
    te transfer-encoding upgrade";

type Job = (Request, mpsc::Sender<Result<Response>>);

/// A URL, and its reply if one came.
type Fetched = (String, Option<Arc<Response>>);

pub(super) struct Harvest {
    table: Table,
    /// To a thread that ends when we do. The server's own threads cannot run our client.
    jobs: mpsc::Sender<Job>,
    patience: Duration,
    /// By endpoint.
    crop: HashMap<String, Vec<Fetched>>,
    fetches: usize,
}

impl Harvest {
    pub fn new(setup: &Setup, table: Table) -> Result<Harvest> {
        let (client, (jobs, waiting)) = (Client::new(setup)?, mpsc::channel::<Job>());
        std::thread::spawn(move || {
            for (request, result) in waiting {
                let _ = result.send(fetch(&client, request));
            }
        });
        Ok(Harvest {
            table,
            jobs,
            patience: setup.call_timeout / 2,
            crop: HashMap::new(),
            fetches: 0,
        })
    }

    pub fn takes(&self, request: &Request) -> bool {
        let place = request
            .url
            .host_str()
            .zip(request.url.port_or_known_default());
        match place.and_then(|(host, port)| self.table.mode(host, port)) {
            Some(Mode::Harvest) => request.method.is_safe(),
            mode => mode == Some(Mode::HarvestAll),
        }
    }

    /// The reply to this request, or else to the one of its endpoint that is most like it.
    pub fn reply(&mut self, endpoint: &str, request: &Request) -> Result<Option<Arc<Response>>> {
        let url = request.url.as_str();
        let crop = self.crop.entry(endpoint.into()).or_default();
        let is_good =
            |reply: &Option<Arc<Response>>| reply.as_ref().is_some_and(|r| r.status < 400);
        let is_settled = crop.iter().any(|(own, reply)| own == url || is_good(reply));
        if !is_settled && crop.len() < TRIES && self.fetches < MOST_FETCHES {
            self.fetches += 1;
            let (sender, result) = mpsc::channel();
            let _ = self.jobs.send((request.clone(), sender));
            let fetched = result
                .recv_timeout(self.patience)
                .context("no reply came in time");
            let fetched = fetched.flatten().map(Arc::new);
            crop.push((url.into(), fetched.as_ref().ok().cloned()));
            return fetched.map(Some);
        }
        let answered = crop.iter().filter(|(_, reply)| reply.is_some());
        let nearest = answered.min_by_key(|(own, reply)| {
            (own != url, !is_good(reply), strsim::levenshtein(own, url))
        });
        Ok(nearest.and_then(|(_, reply)| reply.clone()))
    }
}

fn fetch(client: &Client, mut request: Request) -> Result<Response> {
    let is_kept = |name: &str| {
        !NOT_SENT_ON
            .split(' ')
            .any(|own| own.eq_ignore_ascii_case(name))
    };
    request.headers.0.retain(|(name, _)| is_kept(name));
    let scope = Scope::named(&request.url.origin().ascii_serialization())?;
    client
        .send(&scope, &request)
        .map_err(|failure| match failure {
            Failure::Unreachable(cause) | Failure::Broken(cause) => anyhow!(cause),
            Failure::TimedOut | Failure::Interrupted => anyhow!("no reply came"),
        })
}
