//! Which recorded origins a request may be meant for.

use indexmap::IndexMap;
use tapfuzz_traffic::is_loopback;
use url::{Position, Url};

/// How a request reached the mock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// Its URL is that of the real server.
    Proxy,
    /// The client takes the mock for the server, so the URL's host is only what `Host` says.
    Server,
}

/// Each origin by its text, with one of its URLs.
#[derive(Default)]
pub struct Origins(IndexMap<String, Url>);

impl Origins {
    pub fn add(&mut self, url: &Url) -> usize {
        let text = origin_of(url);
        let known = self.0.get_index_of(&*text);
        known.unwrap_or_else(|| self.0.insert_full(text.into_owned(), url.clone()).0)
    }

    pub fn text(&self, index: usize) -> &str {
        self.0.get_index(index).map_or("", |(text, _)| text)
    }

    pub fn contains(&self, url: &Url) -> bool {
        self.0.contains_key(&*origin_of(url))
    }

    pub fn url(&self, index: usize) -> &Url {
        &self.0[index]
    }

    /// The origins that may answer, HTTPS first, since the HTTP twin of a site mostly redirects.
    pub fn scope(&self, url: &Url, via: Via) -> Vec<usize> {
        let those = |test: &dyn Fn(&Url) -> bool| {
            let all = self.0.values().enumerate();
            let mut found: Vec<_> = all
                .filter(|(_, origin)| test(origin))
                .map(|(i, _)| i)
                .collect();
            found.sort_by_key(|&index| self.0[index].scheme() != "https");
            Some(found).filter(|found| !found.is_empty())
        };
        let site = || those(&|origin| same_site(origin, url));
        let scope = match via {
            Via::Proxy => self
                .0
                .get_index_of(&*origin_of(url))
                .map(|index| vec![index])
                .or_else(site),
            Via::Server => site()
                .or_else(|| those(&|origin| origin.host() == url.host() && !is_loopback(url)))
                .or_else(|| those(&|_| true)),
        };
        scope.unwrap_or_default()
    }
}

/// Whether two origins differ in their scheme at most.
pub fn same_site(a: &Url, b: &Url) -> bool {
    let same_port = a.port() == b.port() || a.port_or_known_default() == b.port_or_known_default();
    same_port && a.host() == b.host()
}

/// The scheme, host and port, without a user name or password.
pub fn origin_of(url: &Url) -> std::borrow::Cow<'_, str> {
    if url.username().is_empty() && url.password().is_none() {
        url[..Position::AfterPort].into()
    } else {
        url.origin().ascii_serialization().into()
    }
}
