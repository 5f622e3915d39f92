//! The changes that a walk makes to a request as a whole.

use tapfuzz_infer::Part;
use tapfuzz_traffic::{Place, Step, Value, is_credential_name};

use crate::lab::Lab;
use crate::{Test, rpc};

/// None of them names a user, so none can lock an account.
pub(super) const FORGERIES: [&str; 3] = ["zq", "Bearer zq.zq.zq", "Basic zq"];

const LABELS: [(&str, &str); 5] = [
    ("content-type", "multipart/form-data"),
    ("content-type", "application/json; charset=zq"),
    ("content-type", "zq"),
    ("accept", "application/zq"),
    ("accept", "zq"),
];

/// The seed with `text` in place of each cookie and each header that holds a credential.
pub(super) fn stranger(seed: &Test, text: &str) -> Option<Test> {
    let mut test = with_header(seed, "authorization", text)?;
    let call = test.calls.last_mut()?;
    call.user = Some(String::new());
    for part in [Part::Header, Part::Cookie] {
        if let Some(fields) = call.part_mut(part) {
            fields.for_each_leaf_mut(&mut |name, leaf| {
                if part == Part::Cookie || is_credential_name(name) {
                    *leaf = Value::String(text.into());
                }
            });
        }
    }
    Some(test)
}

/// The seed with each media type that its body is not, and with each that it cannot be answered in.
pub(super) fn mislabelled(seed: &Test) -> impl Iterator<Item = Test> {
    (LABELS.iter()).filter_map(|(name, text)| with_header(seed, name, text))
}

fn with_header(seed: &Test, name: &str, text: &str) -> Option<Test> {
    let keys = [Part::Header.name(), name];
    let place = Place(keys.map(|key| Step::Key(key.into())).into());
    let added = seed.with_field(seed.calls.len() - 1, &place, Value::Null);
    let mut test = added.unwrap_or(seed.clone());
    *test.calls.last_mut()?.input.get_mut(&place)? = Value::String(text.into());
    Some(test)
}

pub(super) fn spellings(lab: &Lab, seed: &Test) -> Vec<Test> {
    let (call, api) = (seed.last(), lab.model.api);
    let own = api.operation_of(call);
    let others = (0..api.operations.len()).filter(|&operation| operation != own);
    let mut others = others.filter_map(|operation| lab.archive.first_seed(operation));
    let other = others.find(|other| other.calls.len() == 1 && other.last().is_safe());
    let other = other
        .as_ref()
        .and_then(|other| other.last().part(Part::Body));
    let declared = &api.operations[own].declared;
    let names = declared
        .as_ref()
        .map_or(&[][..], |endpoint| &endpoint.params);
    let bodies = call
        .part(Part::Body)
        .map(|request| rpc::spellings(request, names, other));
    let with_body = |body| {
        let mut test = seed.clone();
        *test.calls.last_mut()?.part_mut(Part::Body)? = body;
        Some(test)
    };
    bodies.into_iter().flatten().filter_map(with_body).collect()
}
