//! Request text that changes a statement, leaves a folder or picks a host, as the agent saw it.
//!
//! Each marker is built round a word of its own, so a proof needs nothing but a test's steps: one of
//! them sent the marker, and in the last it had its effect at a sink.

mod files;
mod hosts;
mod probing;
mod statements;

use std::sync::LazyLock;

use regex::Regex;
use tapfuzz_infer::Part;
use tapfuzz_jvm_agent::{Sink, Use};
use tapfuzz_traffic::Value;

pub(crate) use self::probing::{Probed, probe, reaches_files};
use super::Proof;
use crate::{Fault, Step};

/// The start of each marker's word. `Sinks.java` knows it too.
const TAG: &str = "tfzq";
/// How many letters follow it.
const LETTERS: usize = 3;

pub(crate) fn proof(fault: Fault, steps: &[Step]) -> Option<Proof> {
    let sinks = sinks_of(fault, &steps.last()?.feedback.sinks);
    if sinks.is_empty() {
        return None;
    }
    let (mut sent, mut set_up) = (Vec::new(), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        step.sent.input.walk(&mut |place, value| {
            if let Value::String(text) = value
                && text.contains(TAG)
            {
                match Part::of(place) {
                    Some(Part::Rows | Part::Replies) => set_up.push(text),
                    _ => sent.push((index, place.clone(), text)),
                }
            }
        });
    }
    sent.into_iter().find_map(|(index, place, text)| {
        // A reply that we made up may echo the marker, where the real third party would not.
        let word = word_in(text).filter(|word| !set_up.iter().any(|own| own.contains(word)))?;
        let mut proof = match fault {
            Fault::SqlInjection => statements::proof(word, &sinks),
            Fault::PathTraversal => files::proof(word, &sinks),
            _ => hosts::proof(word, &sinks),
        }?;
        let field = match index + 1 == steps.len() {
            true => place.to_string(),
            false => format!("{place} of call {}, once stored,", index + 1),
        };
        (proof.words.iter_mut()).for_each(|deed| *deed = format!("{field} {deed}"));
        Some(proof)
    })
}

fn sinks_of(fault: Fault, sinks: &[Sink]) -> Vec<&Sink> {
    let fault_at = |sink: &Sink| match sink.used {
        Use::Sql | Use::MySql | Use::PostgreSql | Use::Jpql => Fault::SqlInjection,
        Use::Connect => Fault::RequestForgery,
        _ => Fault::PathTraversal,
    };
    sinks.iter().filter(|s| fault_at(s) == fault).collect()
}

/// The word of the marker with this number.
fn word(number: u32) -> String {
    let letter = |place| char::from(b'a' + (number / 26_u32.pow(place) % 26) as u8);
    TAG.chars()
        .chain((0..LETTERS as u32).rev().map(letter))
        .collect()
}

fn word_in(text: &str) -> Option<&str> {
    let start = text.find(TAG)?;
    text.get(start..start + TAG.len() + LETTERS)
}

/// Where a text has a word, in any case.
fn find(text: &str, word: &str) -> Option<usize> {
    text.to_ascii_lowercase().find(word)
}

/// The words of a text, without what differs between two uses of one sink: literals, numbers and
/// generated names.
fn gist(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"'[^']*(?:'|$)|[\w-]*\d[\w-]*|\W").expect("the pattern is valid")
    });
    VARYING.replace_all(text, "").into()
}

/// Whether a marker is still harmless beside this value.
fn is_tame(text: &str) -> bool {
    const LONGEST: usize = 128;
    text.len() <= LONGEST
        && (text.chars()).all(|c| c.is_alphanumeric() || "@._-/:, ".contains(c))
        && !text.contains("--")
        && !text.contains("..")
}

#[cfg(test)]
mod tests {
    use tapfuzz_infer::Call;

    use super::*;
    use crate::Outcome;

    pub(super) fn sink(used: Use, text: &str) -> Sink {
        Sink {
            used,
            text: text.into(),
            frame: None,
        }
    }

    fn step(input: &str, host: &str) -> Step {
        let call = Call {
            input: Value::from_json(input.as_bytes(), 9).unwrap(),
            ..Call::default()
        };
        let mut step = Step::new(call, Outcome::Dropped);
        step.feedback.sinks.push(sink(Use::Connect, host));
        step
    }

    #[test]
    fn only_a_marker_that_a_request_of_the_test_has_sent_is_proof() {
        let host = "tfzqaab.loopback.test";
        let proves = |inputs: &[&str]| {
            let inputs = inputs.iter().map(|input| input.replace("HOST", host));
            let steps: Vec<_> = inputs.map(|input| step(&input, host)).collect();
            assert!(proof(Fault::SqlInjection, &steps).is_none());
            proof(Fault::RequestForgery, &steps).is_some()
        };
        assert!(proves(&[r#"{"query":{"h":"HOST"}}"#]));
        assert!(proves(&[r#"{"body":["HOST"]}"#, "{}"]));
        assert!(!proves(&[r#"{"query":{"h":"tfzqaac.loopback.test"}}"#]));
        assert!(!proves(&[r#"{"rows":["HOST"]}"#]));
        assert!(!proves(&[r#"{"body":"HOST","replies":{"a":"HOST"}}"#]));
    }
}
