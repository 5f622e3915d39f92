//! A reply that breaks the schema which the user gave.

use tapfuzz_infer::Protocol;
use tapfuzz_infer::schema::{Breach, Contract};
use tapfuzz_traffic::{Limits, Value, is_credential_name};

use super::Proof;
use crate::Step;

pub(super) fn proofs(contract: &Contract, step: &Step) -> Vec<Proof> {
    let is_json = |media: String| media.ends_with("/json") || media.ends_with("+json");
    let reply = step.reply().filter(|reply| {
        reply.status == contract.status
            && step.error.is_none()
            && !crate::rpc::is_batch(&step.sent)
            && !reply.body.truncated
            && reply.headers.media_type().is_some_and(is_json)
    });
    let read = |bytes| Value::from_json(bytes, Limits::default().nesting).ok();
    let Some((status, body)) = reply.and_then(|r| Some((r.status, read(&r.body.bytes)?))) else {
        return Vec::new();
    };
    let prove = |breach: Breach| {
        let Breach { subject, rule, .. } = &breach;
        let at = match breach.place.to_string() {
            way if way.is_empty() || way.starts_with('[') => format!("body{way}"),
            way => format!("body.{way}"),
        };
        let is_shown =
            |value: &&Value| value.text().is_some() && !breach.place.keys().any(is_credential_name);
        let words = match body.get(&breach.place).filter(is_shown) {
            Some(value) => format!("in the {status}, {at} {rule}: {}", value.to_json()),
            None => format!("in the {status}, {at} {rule}"),
        };
        let kind = match breach.is_shared {
            // One setting of the app's serialiser mends them all.
            _ if breach.is_optional_null => "null in fields that are not nullable".into(),
            true => format!("{subject} {rule}"),
            false => format!("{subject} of {status} {rule}"),
        };
        Proof {
            common: (breach.is_shared || breach.is_optional_null).then(|| kind.clone()),
            kind,
            ..Proof::saying(words)
        }
    };
    // OpenRPC tells of the result alone, and the rest follows the spelling of the request.
    let is_rpc = matches!(Protocol::of(&step.sent), Protocol::JsonRpc { .. });
    let is_promised = |breach: &Breach| !is_rpc || breach.place.keys().next() == Some("result");
    let breaches = contract.breaches(&body).into_iter();
    breaches.filter(is_promised).map(prove).collect()
}
