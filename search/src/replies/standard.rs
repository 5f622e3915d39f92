//! The replies that the standards of OAuth and OpenID Connect lay down. Libraries check these in
//! ways that give no hints, and apps keep them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::Method;
use tapfuzz_traffic::{Request, Value};
use url::Position;

use super::reply::{self, BODY, JSON};

const METADATA: [&str; 2] = [
    "/.well-known/openid-configuration",
    "/.well-known/oauth-authorization-server",
];
const KEY_SETS: [&str; 4] = ["/jwks", "/jwks.json", "/certs", "/discovery/v2.0/keys"];
const ISSUER: &str = "issuer";

/// `asked` is the request as [`super::echo::value_of`] gives it.
pub(crate) fn reply(request: &Request, asked: &Value) -> Option<Value> {
    let path = request.url.path();
    let has_grant = |part| asked.field(part)?.field("grant_type");
    let body = if has_grant(BODY).or(has_grant("query")).is_some() {
        r#"{"access_token":"made-up","token_type":"Bearer","expires_in":36000}"#.into()
    } else if request.method != Method::GET {
        return None;
    } else if let Some(known) = METADATA.iter().find(|known| path.contains(*known)) {
        metadata(&request.url[..Position::AfterPath].replacen(known, "", 1))
    } else if KEY_SETS.iter().any(|end| path.ends_with(end)) {
        // Any odd number of this size parses as a key. It verifies no signature.
        let modulus = URL_SAFE_NO_PAD.encode([0xb7; 256]);
        format!(
            r#"{{"keys":[{{"kty":"RSA","use":"sig","alg":"RS256","kid":"made-up","e":"AQAB","n":"{modulus}"}}]}}"#
        )
    } else {
        return None;
    };
    let body = Value::from_json(body.as_bytes(), 8).ok()?;
    Some(reply::new(200, reply::typed(JSON), body))
}

fn metadata(issuer: &str) -> String {
    format!(
        r#"{{"{ISSUER}":"{issuer}","authorization_endpoint":"{issuer}/authorize",
        "token_endpoint":"{issuer}/token","userinfo_endpoint":"{issuer}/userinfo",
        "introspection_endpoint":"{issuer}/introspect","jwks_uri":"{issuer}/jwks",
        "response_types_supported":["code"],"subject_types_supported":["public"],
        "grant_types_supported":["authorization_code","client_credentials","refresh_token"],
        "id_token_signing_alg_values_supported":["RS256"]}}"#
    )
}

/// An issuer's name may end in a slash, which the URL of its metadata does not show.
pub(crate) fn respell_issuer(reply: &mut Value) {
    let body = reply.field_mut(BODY);
    if let Some(Value::String(issuer)) = body.and_then(|body| body.field_mut(ISSUER)) {
        issuer.push('/');
    }
}
