//! The proof that we may send to an address.

use std::fmt;

use anyhow::{Result, bail, ensure};
use tapfuzz_traffic::is_loopback;
use url::Url;

/// A URL on loopback, or on a host that the user has allowed by name. The client takes no other.
#[derive(Clone, Debug)]
pub struct Scope {
    url: Url,
    remote: bool,
}

impl Scope {
    pub fn new(text: &str, allowed: &[String]) -> Result<Scope> {
        let scope = Scope::named(text)?;
        let host = scope.url.host_str().unwrap_or_default();
        ensure!(
            !scope.remote || allowed.iter().any(|name| scope.is_named(name)),
            "{host} is not on loopback, and fuzzing changes data; if it is yours to test, \
             pass --allow-remote {host}"
        );
        Ok(scope)
    }

    /// For a URL that the user has named as the place of a login.
    pub(super) fn named(text: &str) -> Result<Scope> {
        let url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            Err(cause) if text.contains("://") => bail!("{text} is not a URL: {cause}"),
            _ => bail!("{text} is not an HTTP URL: it has to start with http:// or https://"),
        };
        let host = url.host_str().unwrap_or_default();
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the URL of {host} holds a user name or password; give credentials with --header"
        );
        let remote = !is_loopback(&url);
        Ok(Scope { url, remote })
    }

    /// Whether `name` is the host, with or without its port.
    pub(super) fn is_named(&self, name: &str) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        name.eq_ignore_ascii_case(host)
            || name.eq_ignore_ascii_case(&format!("{host}:{}", self.port()))
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_remote(&self) -> bool {
        self.remote
    }

    pub(super) fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// The URL of an encoded path. The target's own path goes before one that lacks it.
    pub fn resolve(&self, path: &str, query: Option<&str>) -> Url {
        let base = self.url.path().trim_end_matches('/');
        let has_base = path
            .strip_prefix(base)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", if has_base { "" } else { base }));
        url.set_query(query);
        url.set_fragment(None);
        url
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_needs_no_permission() {
        for url in ["http://localhost:1", "http://127.0.0.2", "https://[::1]:8"] {
            assert!(!Scope::new(url, &[]).unwrap().is_remote(), "{url}");
        }
        for url in [
            "http://localhost.shop.test",
            "http://192.0.2.1",
            "http://127.0.0.1.test",
        ] {
            let error = Scope::new(url, &["other.test".into()]).unwrap_err();
            assert!(error.to_string().contains("--allow-remote"), "{url}");
        }
        assert!(
            Scope::new("http://shop.test", &["SHOP.test".into()])
                .unwrap()
                .is_remote()
        );
    }

    #[test]
    fn the_targets_path_goes_before_a_path_that_lacks_it() {
        let scope = Scope::new("http://localhost/api/", &[]).unwrap();
        for (path, url) in [
            ("/pets", "http://localhost/api/pets"),
            ("/api/pets", "http://localhost/api/pets"),
            ("/apis", "http://localhost/api/apis"),
        ] {
            assert_eq!(scope.resolve(path, None).as_str(), url);
        }
    }

    #[test]
    fn no_path_leads_to_another_host() {
        let scope = Scope::new("http://localhost:1", &[]).unwrap();
        let url = scope.resolve("//other.test/x", None);
        assert_eq!(url.host_str(), Some("localhost"));
    }
}
