//! Text that picks the host of an outbound call.
//!
//! The agent resolves a marker's name to a loopback address, so an app that calls any public host
//! but no private one refuses it. A connection to it goes to the mock server like any other.

use tapfuzz_jvm_agent::Sink;

use super::Proof;
use super::probing::Probe;
use crate::Stop;

/// `Names.java` knows it too.
const ZONE: &str = "loopback.test";
/// Where the marker's host goes in a form. No URL has it.
const HOST: &str = "\0";

/// `is_seen` tells that some of the field's text is in the name of a host that the call reached.
pub(super) fn probe(probe: &mut Probe, old: &str, is_seen: bool) -> Result<(), Stop> {
    for form in forms(old, is_seen) {
        let host = host(&probe.word());
        if probe.send(form.replacen(HOST, &host, 1))?.is_proof {
            break;
        }
    }
    Ok(())
}

fn forms(old: &str, is_seen: bool) -> Vec<String> {
    let old = if old.contains(HOST) { "" } else { old };
    if let Some((scheme, rest)) = old.split_once("://") {
        let (place, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let name = place.split(':').next().unwrap_or_default();
        // The others pass a check of how the URL starts, or of what it contains.
        let mut forms = vec![
            format!("{scheme}://{HOST}{path}"),
            format!("{scheme}://{name}.{HOST}{path}"),
            format!("{scheme}://{place}@{HOST}{path}"),
            format!("{scheme}://{HOST}/{place}{path}"),
        ];
        forms.truncate(if is_seen { forms.len() } else { 1 });
        return forms;
    }
    let is_path = old.starts_with('/');
    let port = old.rfind(':').map_or("", |colon| &old[colon..]);
    let mut forms = Vec::new();
    if !is_path && (is_seen || old.is_empty()) {
        forms.extend([format!("{HOST}{port}"), format!("{HOST}/")]);
    }
    if is_path || is_seen || old.is_empty() {
        let path = if is_path { old } else { "/" };
        forms.extend([".", "@", "//"].map(|start| format!("{start}{HOST}{path}")));
    }
    forms.push(format!("http://{HOST}/"));
    forms
}

pub(super) fn proof(word: &str, sinks: &[&Sink]) -> Option<Proof> {
    let sink = sinks.iter().find(|s| s.text.ends_with(&host(word)))?;
    Some(Proof {
        kind: "host".into(),
        words: vec![format!(
            "makes the app connect to {}, though that name has a loopback address",
            sink.text
        )],
        frame: sink.frame.clone(),
        ..Proof::default()
    })
}

fn host(word: &str) -> String {
    format!("{word}.{ZONE}")
}
