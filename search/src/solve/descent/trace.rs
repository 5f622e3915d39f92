//! Descending on a check of text.

use tapfuzz_jvm_agent::Need;

use super::{Aim, Descent, Found};
use crate::lab::Trial;
use crate::markers;
use crate::model::Field;
use crate::solve::knob::Part;
use crate::solve::{Edit, Spot, edits, texts};

impl Descent<'_, '_> {
    /// Finds the field behind a text operand by giving each a marker in turn.
    pub(super) fn trace(
        &mut self,
        aim: &Aim,
        base: &Trial,
        fields: &[Field],
        need: &Need,
    ) -> Found {
        for field in fields {
            let Some(marked) = self.mark(aim, base, field)? else {
                continue;
            };
            let Some(new_need) = marked.need(aim.target).filter(|new| *new != need) else {
                if marked.covers(aim.target) {
                    return Ok(Some(marked));
                }
                continue;
            };
            let mut candidates = edits(&self.lab.model, &marked, new_need);
            candidates.retain(|edit| edit.changed == Spot::new(field, Part::Text));
            // The app may have changed the text past recognition and yet leave its constant alone.
            let (before, after) = (texts::rewrites(need), texts::rewrites(new_need));
            let moved = after
                .into_iter()
                .zip(before)
                .filter(|(now, then)| now.0 != then.0);
            candidates.extend(moved.flat_map(|((_, wants), _)| wants).filter_map(|want| {
                let test = field.set_text(&base.test, want)?;
                Some(Edit {
                    test,
                    changed: Spot::new(field, Part::Text),
                })
            }));
            if let Some(solved) = self.first_solving(aim, base, candidates)? {
                return Ok(Some(solved));
            }
        }
        Ok(None)
    }

    /// A trial with a marker in `field` that still gets as far as the check.
    pub(super) fn mark(&mut self, aim: &Aim, base: &Trial, field: &Field) -> Found {
        let Some(old) = field.value.text() else {
            return Ok(None);
        };
        for text in [
            markers::marker(old, 84),
            markers::fresh(old, 84),
            format!("{old}7"),
        ] {
            let test = field
                .set_text(&base.test, text.as_str())
                .filter(|_| self.lab.model.may_invent(field, &text));
            let edit = test.map(|test| Edit {
                test,
                changed: Spot::new(field, Part::Text),
            });
            if let Some(trial) = self.step(&aim.without_repairs(), base, edit)? {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }
}
