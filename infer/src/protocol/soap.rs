//! SOAP 1.1 and 1.2.

use tapfuzz_traffic::{Place, Value};

use crate::names::local;

fn child<'a>(element: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = element.fields().iter();
    let (_, value) = fields.find(|(key, _)| !key.starts_with('@') && local(key) == name)?;
    Some(value)
}

/// The name of the first element in an envelope's body: an operation, a response, or `Fault`.
pub(super) fn payload(document: &Value) -> Option<&str> {
    let body = child(child(document, "Envelope")?, "Body")?;
    let mut keys = body.fields().iter().map(|(key, _)| key);
    keys.find(|key| !key.starts_with(['@', '#']))
        .map(|key| local(key))
}

/// Whether a place in the body of a call is the envelope, its header or body, or their attributes.
pub(super) fn is_frame(place: &Place) -> bool {
    place.0.len() <= 3 || (place.0.len() == 4 && place.name().starts_with('@'))
}
