//! The page from which a phone gets the CA certificate.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, Uri};
use hudsucker::Body;

use crate::Ca;

/// The name that leads to the page through the proxy. No real host can have it.
pub const HOST: &str = "tapfuzz.test";
/// Where the page is for a client that comes to our own address.
const FOLDER: &str = "/__tapfuzz";

const PAGE: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>tapfuzz certificate</title>
<h1>Let tapfuzz read HTTPS</h1>
<p><a href="/__tapfuzz/ca.crt">Download the certificate</a>
(or <a href="/__tapfuzz/ca.pem">as PEM</a>), and remove it from the device when you are done.</p>
<h2>iOS</h2>
<p>Use Safari. In Settings, open Profile Downloaded and install it. Then switch it on under
General, About, Certificate Trust Settings.</p>
<h2>Android</h2>
<p>In Settings, search for "CA certificate" and pick the downloaded file. An app trusts it only if
its network security configuration trusts user certificates.</p>
</html>
"#;

pub fn serve(ca: &Ca, uri: &Uri, direct: bool) -> Option<Response<Body>> {
    let is_named = uri.host() == Some(HOST);
    let path = match uri.path().strip_prefix(FOLDER) {
        Some(path) if direct || is_named => path,
        None if is_named => uri.path(),
        _ => return None,
    };
    let (media_type, body) = match path {
        "/ca.pem" => ("application/x-pem-file", ca.certificate_pem().into()),
        "/ca.crt" => (
            "application/x-x509-ca-cert",
            ca.certificate().to_vec().into(),
        ),
        _ if is_named || path == "/ca" => ("text/html", Body::from(PAGE)),
        _ => return None,
    };
    let mut response = Response::new(body);
    let media_type = HeaderValue::from_static(media_type);
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    Some(response)
}
