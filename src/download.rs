//! Getting a schema from its URL.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION, USER_AGENT};
use http_body_util::{BodyExt, Empty};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use percent_encoding::percent_decode_str;
use tapfuzz_infer::schema::too_large;
use tapfuzz_traffic::{Headers, Limits, decompress, shown_url};
use url::{Position, Url};

const TIMEOUT: Duration = Duration::from_secs(60);
const REDIRECTS: usize = 8;

/// The body at `url`, and the URL that it came from after redirects. Those have to stay on the host
/// that the user named. A user name and password in the URL go out as Basic authentication.
pub fn download(url: &Url, trust: &[PathBuf], limits: &Limits) -> Result<(Vec<u8>, Url)> {
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tapfuzz_proxy::client_tls(trust)?)
        .https_or_http()
        .enable_all_versions()
        .build();
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let exchange = async {
        let mut url = url.clone();
        for _ in 0..REDIRECTS {
            let reply = client.request(request(&url)?).await;
            let reply = reply.map_err(|error| anyhow!("{}", anyhow!(error).root_cause()))?;
            let (head, mut body) = reply.into_parts();
            if let Some(location) = head
                .headers
                .get(LOCATION)
                .filter(|_| head.status.is_redirection())
            {
                url = redirect(&url, location.to_str()?)?;
                continue;
            }
            ensure!(
                head.status.is_success(),
                "the server answers {}",
                head.status
            );
            let mut bytes = Vec::new();
            while let Some(frame) = body.frame().await {
                bytes.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
                ensure!(bytes.len() <= limits.schema, too_large(limits));
            }
            return Ok((
                decompress(&Headers::from(&head.headers), &bytes, limits)?,
                url,
            ));
        }
        bail!("it redirects more than {REDIRECTS} times")
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await });
    outcome
        .ok()
        .with_context(|| format!("no whole answer came in {TIMEOUT:?}"))?
}

fn request(url: &Url) -> Result<http::Request<Empty<Bytes>>> {
    let address = [
        url.scheme(),
        "://",
        &url[Position::BeforeHost..Position::AfterQuery],
    ];
    let mut request = http::Request::get(address.concat())
        .header(ACCEPT, "application/json, application/yaml, */*;q=0.5")
        .header(USER_AGENT, concat!("tapfuzz/", env!("CARGO_PKG_VERSION")));
    if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
        request = request.header(AUTHORIZATION, format!("Basic {pair}"));
    }
    Ok(request.body(Empty::new())?)
}

fn redirect(from: &Url, location: &str) -> Result<Url> {
    let to = from
        .join(location)
        .context("it redirects to what is no URL")?;
    let is_upgrade = to.scheme() == "https"
        && to.host() == from.host()
        && (from.port(), to.port()) == (None, None);
    ensure!(
        to.origin() == from.origin() || is_upgrade,
        "it redirects to {}, on another origin; name that URL if it is the one you mean",
        shown_url(&to)
    );
    Ok(to)
}
