//! Values that an app takes only once.

use std::rc::Rc;

use tapfuzz_infer::Part;
use tapfuzz_traffic::{Value, is_credential_name};

use crate::lab::{Lab, Trial};
use crate::model::{Field, Unique};
use crate::{Stop, Test, markers};

/// How many values of a call are tried as the one that has to be unique.
const UNIQUE_CANDIDATES: usize = 12;

/// Looks for the values that the app refuses a second time, such as a user name: one, or else all.
/// Without a `sign` that there are any, all are tried first, and that is mostly the end of it.
pub(super) fn learn(
    lab: &mut Lab,
    test: &Test,
    sign: bool,
    works: &dyn Fn(&Trial) -> bool,
) -> Result<Option<Rc<Trial>>, Stop> {
    let mut fields = lab.model.fields_of(test, test.calls.len() - 1);
    let last_segment = Part::segment(test.last().segments().len().saturating_sub(1));
    let operation = lab.model.api.operation_of(test.last());
    // One recorded request cannot show that its last segment is a name.
    let may_be_name = lab.model.api.operations[operation].declared.is_none();
    fields.retain(|field| {
        (field.free || (may_be_name && field.place == last_segment)) && Part::of(&field.place) != Some(Part::Replies)
            && matches!(field.value, Value::String(text) if lab.model.may_invent(field, &markers::fresh(text, 0)))
    });
    fields.truncate(UNIQUE_CANDIDATES);
    let mut all_free: Vec<_> = fields.iter().filter(|field| field.free).collect();
    let attempt = |lab: &mut Lab, chosen: &[&Field]| -> Result<_, Stop> {
        let known = lab.model.unique.len();
        lab.model.unique.extend(chosen.iter().map(|field| Unique {
            operation,
            place: field.place.clone(),
            value: field.value.clone(),
        }));
        let trial = Some(lab.run(test.clone())?).filter(|trial| works(trial));
        if trial.is_none() {
            lab.model.unique.truncate(known);
        }
        Ok(trial)
    };
    if !sign && all_free.len() > 1 {
        let known = lab.model.unique.len();
        if attempt(lab, &all_free)?.is_none() {
            return Ok(None);
        }
        lab.model.unique.truncate(known);
    }
    // A password that changed with the rest would pass for a name, and be shown like one.
    all_free.retain(|field| !is_credential_name(field.place.name()));
    let singles = fields.iter().map(|field| vec![field]);
    for chosen in singles.chain(Some(all_free).filter(|all| all.len() > 1)) {
        if let Some(trial) = attempt(lab, &chosen)? {
            return Ok(Some(trial));
        }
    }
    Ok(None)
}
