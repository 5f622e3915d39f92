//! Following up a write that did something new with the calls that read or change what it wrote.
//! A fault in stored data shows only then.

use crate::Stop;
use crate::lab::Lab;

/// How many operations follow up one write.
const SEQUELS: usize = 8;

/// Follows up the next such write, and tells whether there was one.
pub(crate) fn step(lab: &mut Lab) -> Result<bool, Stop> {
    let Some(test) = lab.new_writes.pop_front() else {
        return Ok(false);
    };
    let api = lab.model.api;
    let mut ranked = Vec::new();
    for seed in (0..api.operations.len()).filter_map(|op| lab.archive.first_seed(op)) {
        let preparation = &seed.calls[..seed.calls.len() - 1];
        let needs = |own| {
            preparation
                .iter()
                .any(|call| api.operation_of(call) == api.operation_of(own))
        };
        // An operation that needs the write itself goes before one that needs only its parent.
        ranked.extend(
            test.calls
                .iter()
                .rev()
                .position(needs)
                .map(|rank| (rank, seed.clone())),
        );
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    for (_, seed) in ranked.into_iter().take(SEQUELS) {
        lab.run(test.followed_by(&seed, api))?;
    }
    Ok(true)
}
