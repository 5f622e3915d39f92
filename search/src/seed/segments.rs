//! Finding the literal segments of a recorded path that are really parameters.

use std::collections::HashSet;

use rand::RngExt;
use tapfuzz_infer::Part;
use tapfuzz_jvm_agent::TargetId;
use tapfuzz_traffic::Value;

use crate::lab::{Lab, Trial};
use crate::{Stop, Test, markers};

/// One request cannot show that `/colours/red` has a parameter, so each literal segment is
/// swapped for a new word to see whether the same handler still runs.
pub(super) fn probe(lab: &mut Lab, seed: &Trial) -> Result<(), Stop> {
    let last = seed.test.calls.len() - 1;
    let operation = lab.model.api.operation_of(&seed.test.calls[last]);
    let mut literals = lab.model.fields_of(&seed.test, last);
    literals.retain(|field| !field.free && Part::of(&field.place) == Some(Part::Path));
    literals.retain(|field| field.value.text() != Some(""));
    let mut probes = Vec::new();
    for field in &literals {
        let word = markers::marker(field.value.text().unwrap_or_default(), lab.rng.random());
        if let (Some(index), Some(test)) = (
            Part::segment_index(&field.place),
            field.set_text(&seed.test, word),
        ) {
            // While the probe runs, a fault that it meets is named after the wider template.
            lab.model.open_segments.insert((operation, index));
            let trial = lab.run(test);
            lab.model.open_segments.remove(&(operation, index));
            probes.push((index, trial?));
        }
    }
    if probes.is_empty() {
        return Ok(());
    }
    // A path that leads nowhere passes the same filters, and what they cover is not the handler's.
    let mut overlong = Test::clone(&seed.test);
    if let Some(Value::Array(segments)) = overlong.calls[last].input.get_mut(&Part::Path.place()) {
        // One more might be the path of another method, which is refused before some filters run.
        let word = Value::String(markers::marker("", lab.rng.random()));
        segments.extend(std::iter::repeat_n(word, 4));
    }
    let overlong = lab.run(overlong)?;
    let mut handler: HashSet<TargetId> = seed.covered().collect();
    for nowhere in [&overlong, &probes[0].1] {
        if matches!(nowhere.status, Some(404 | 405)) {
            handler.retain(|&target| !nowhere.covers(target));
        }
    }
    for (index, trial) in probes {
        let same_handler = match lab.is_white_box() {
            true => trial.covered().any(|target| handler.contains(&target)),
            // Some apps answer every path with their start page.
            false => trial.status == seed.status && trial.succeeded && !overlong.succeeded,
        };
        if same_handler && !matches!(trial.status, Some(401 | 403)) {
            lab.model.open_segments.insert((operation, index));
        }
    }
    Ok(())
}
