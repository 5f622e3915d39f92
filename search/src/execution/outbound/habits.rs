//! The requests that an app does not make in step with its calls.

use std::collections::{HashMap, HashSet};

use http::Version;
use tapfuzz_traffic::Request;

/// How often an endpoint has to be asked between calls to count as the business of none.
const SIGHTINGS: u32 = 3;
const MOST_HOSTS: usize = 1024;

#[derive(Default)]
pub(super) struct Habits {
    /// The app has answered a call in which nothing failed, and has been given no other work since.
    pub is_idle: bool,
    between_calls: HashMap<String, u32>,
    /// The hosts that the agent has told of a connection to, ever and for the latest call.
    connected: HashSet<String>,
    connected_for_call: HashSet<String>,
    /// How often each endpoint has been asked, until the running app gets its first call.
    at_start: Option<HashMap<String, usize>>,
}

impl Habits {
    pub fn begin_life(&mut self) {
        self.is_idle = false;
        self.at_start = Some(HashMap::new());
    }

    /// Counts a request if the app is starting, and gives the count or else 0.
    pub fn count_at_start(&mut self, endpoint: &str) -> usize {
        self.at_start.as_mut().map_or(0, |counts| {
            let count = counts.entry(endpoint.into()).or_default();
            *count += 1;
            *count
        })
    }

    pub fn begin_call(&mut self) {
        self.at_start = None;
        self.is_idle = false;
        self.connected_for_call.clear();
    }

    pub fn note_connection(&mut self, host: &str, is_late: bool) {
        if self.connected.len() < MOST_HOSTS {
            self.connected.insert(host.into());
        }
        self.connected_for_call
            .extend((!is_late).then(|| host.into()));
    }

    /// Whether a request belongs to the call in flight. One that an earlier call has left to another
    /// thread does not, nor one that comes when it likes, as those of an error tracker do.
    pub fn is_in_step(&mut self, endpoint: &str, request: &Request) -> bool {
        if self.is_idle {
            *self.between_calls.entry(endpoint.into()).or_default() += 1;
        }
        let host = request.url.host_str().unwrap_or_default();
        // In HTTP/1 each request has a connection of its own.
        let is_left_over = request.version <= Version::HTTP_11
            && self.connected.contains(host)
            && !self.connected_for_call.contains(host);
        !is_left_over && self.between_calls.get(endpoint) < Some(&SIGHTINGS)
    }
}
