//! Trying each parameter's dictionary once, one parameter at a time.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::Part;
use tapfuzz_traffic::{Place, Value};

use crate::lab::Lab;
use crate::model::{Field, Model};
use crate::{Stop, Test};

/// Just past the usual width of a database column, and far past it.
const LENGTHS: [usize; 2] = [256, 3000];

/// The parameters still to walk, taking the operations in turn.
pub(crate) struct Walk(VecDeque<(Rc<Test>, Place)>);

impl Walk {
    pub fn new(lab: &Lab) -> Walk {
        let mut stops = Vec::new();
        for seed in (0..lab.model.api.operations.len()).filter_map(|op| lab.archive.first_seed(op))
        {
            let mut fields = lab.model.fields_of(&seed, seed.calls.len() - 1);
            // The items of an array are one parameter.
            let mut seen = HashSet::new();
            fields.retain(|field| {
                let name = (
                    field.place.keys().collect::<Vec<_>>().join("."),
                    field.place.0.len(),
                );
                field.free && seen.insert((name, Part::segment_index(&field.place)))
            });
            let places = fields.into_iter().map(|field| (seed.clone(), field.place));
            stops.extend(places.enumerate());
        }
        stops.sort_by_key(|(turn, _)| *turn);
        Walk(stops.into_iter().map(|(_, stop)| stop).collect())
    }

    /// Walks the next parameter, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        let Some((seed, place)) = self.0.pop_front() else {
            return Ok(false);
        };
        let fields = lab.model.fields_of(&seed, seed.calls.len() - 1);
        if let Some(field) = fields.iter().find(|field| field.place == place) {
            for test in variants(&lab.model, &seed, field) {
                lab.run(test)?;
            }
        }
        Ok(true)
    }
}

fn variants(model: &Model, seed: &Test, field: &Field) -> Vec<Test> {
    let mut values = Vec::new();
    if Part::of(&field.place) == Some(Part::Body) {
        values.extend([
            Value::Null,
            Value::Array(Vec::new()),
            Value::Object(Vec::new()),
        ]);
    }
    if field.value.is_leaf() {
        let words = model.format(seed, field).dictionary().map(str::to_owned);
        let words = words.chain(LENGTHS.map(|length| "a".repeat(length)));
        let allowed = words.filter(|word| model.may_invent(field, word));
        values.extend(allowed.map(|word| field.value.with_text(word)));
    }
    values.retain(|value| value != field.value);
    let changed = values
        .into_iter()
        .filter_map(|value| field.set(seed, value));
    field.remove(seed).into_iter().chain(changed).collect()
}
