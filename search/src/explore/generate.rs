//! Drawing new values from the shapes of an operation.

use rand::RngExt;

use tapfuzz_traffic::{Place, Value};

use crate::Test;
use crate::lab::Lab;
use crate::model::Field;

/// `seed` with a new input for its last call. Links are mostly kept, or few calls would get far.
pub(super) fn anew(lab: &mut Lab, seed: &Test) -> Test {
    let (last, mut test) = (seed.calls.len() - 1, seed.clone());
    let mut done: Option<Place> = None;
    for old in lab.model.fields_of(seed, last) {
        let is_inside = done
            .as_ref()
            .is_some_and(|above| old.place.0.starts_with(&above.0));
        if old.free && !is_inside {
            test = field(lab, &test, &old).unwrap_or(test);
            done = Some(old.place);
        }
    }
    for (place, shape) in lab.model.absent_fields(test.last()) {
        if place.0.len() == 2 && lab.rng.random_ratio(1, 3) {
            test = test
                .with_field(last, &place, shape.generate(&mut lab.rng))
                .unwrap_or(test);
        }
    }
    test
}

/// `test` with a new value for one field. What must not change inside it is put back.
pub(super) fn field(lab: &mut Lab, test: &Test, field: &Field) -> Option<Test> {
    let call = &test.calls[field.call];
    let new = lab.model.shape(call, &field.place)?.generate(&mut lab.rng);
    let mut changed = field.set(test, new)?;
    let fields = lab.model.fields_of(test, field.call);
    let is_free = |place: &Place| {
        fields
            .iter()
            .any(|field| field.free && field.place == *place)
    };
    call.input.walk(&mut |place, old| {
        let is_inside = old.is_leaf() && place.0.starts_with(&field.place.0);
        let keeps_link = matches!(old, Value::Link(_)) && lab.rng.random_ratio(3, 4);
        if is_inside && (keeps_link || !is_free(place)) {
            match changed.calls[field.call].input.get_mut(place) {
                Some(new) => *new = old.clone(),
                None => {
                    changed = changed
                        .with_field(field.call, place, old.clone())
                        .unwrap_or(changed.clone())
                }
            }
        }
    });
    Some(changed)
}
