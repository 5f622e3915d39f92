//! Finding the value that the agent has described, and making it fit its schema.

use std::mem::discriminant;

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::Seen;
use tapfuzz_traffic::{Content, Place, Step, Value};

use super::Structure;
use crate::model::Field;
use crate::replies;
use crate::solve::conform::{self, conform};
use crate::solve::knob::Part;
use crate::solve::{Edit, Spot, views};

/// How much of a text the agent passes on.
const SEEN_CHARACTERS: usize = 1024;

impl Structure<'_> {
    pub(super) fn fit(&self, seen: &Seen, schema: &Value) -> Vec<Edit> {
        let free = || self.fields.iter().filter(|field| field.free);
        if matches!(seen, Seen::Document(_) | Seen::Stream) {
            return self.fit_document(seen, schema);
        }
        let title = schema.field("title").and_then(Value::text);
        let is_named = |field: &Field| {
            let name = self.model.name(&self.test.calls[field.call], &field.place);
            let is_item = matches!(field.place.0.last(), Some(Step::Index(_)))
                && Area::of(&field.place) != Some(Area::Path);
            !is_item && title.is_some_and(|title| plain(title) == plain(name))
        };
        let mut found: Vec<_> = free()
            .filter(|f| is_named(f) || (is_seen(f.value, seen) && *seen != Seen::Null))
            .collect();
        found.sort_by_key(|field| (!is_named(field), !is_seen(field.value, seen)));
        let mut edits = self.change_all(found, |field| {
            let new = conform(schema, field.value, &field.place.to_string());
            // Outside JSON a value has no type.
            let is_json = Area::of(&field.place) == Some(Area::Body)
                || field.is_cell()
                || replies::is_in_body(&field.place)
                || views::is_inside_string(&field.place);
            let is_same = !is_json && new.text().is_some() && new.text() == field.value.text();
            if is_same { field.value.clone() } else { new }
        });
        let wants_null = schema.field("enum") == Some(&Value::Array(vec![Value::Null]));
        if let (Some(title), Seen::Null, false) = (title, seen, wants_null) {
            edits.extend(self.missing_property(title, schema));
        } else if title.is_none() && *seen == Seen::Null {
            edits.extend(self.any_absent(&conform(schema, &Value::Null, "")));
        }
        edits
    }

    /// Gives `value` to each field in turn that is null, or that the last call leaves out.
    fn any_absent(&self, value: &Value) -> Vec<Edit> {
        let nulls = self
            .fields
            .iter()
            .filter(|field| field.free && *field.value == Value::Null);
        let mut edits = self.change_all(nulls.collect(), |_| value.clone());
        let (call, part) = (self.test.calls.len() - 1, Part::Text);
        for (place, shape) in self.model.absent_fields(self.last()) {
            if Area::of(&place) != Some(Area::Body)
                || discriminant(&shape.example()) == discriminant(value)
            {
                let test = self.test.with_field(call, &place, value.clone());
                let changed = Spot { call, place, part };
                edits.extend(test.map(|test| Edit { test, changed }));
            }
        }
        edits
    }

    /// Adds a property where the API is known to have it. A constraint shows that there is one.
    fn missing_property(&self, title: &str, schema: &Value) -> Vec<Edit> {
        let is_constrained = schema.fields().len() > 1;
        let known = |call: usize, place: &Place| {
            let shape = self.model.shape(&self.test.calls[call], place)?;
            let mut fields = shape.fields.iter();
            let (key, shape) = fields.find(|(key, _)| plain(key) == plain(title))?;
            let example = shape.example();
            Some((
                key.clone(),
                if is_constrained {
                    conform(schema, &example, title)
                } else {
                    example
                },
            ))
        };
        let guess =
            || is_constrained.then(|| (title.to_owned(), conform(schema, &Value::Null, title)));
        let mut objects: Vec<_> = self.objects().collect();
        objects.sort_by_key(|field| known(field.call, &field.place).is_none());
        let mut edits = self.change_all(objects, |field| {
            let mut object = field.value.clone();
            let new = known(field.call, &field.place).or_else(guess);
            if let Some((key, value)) = new.filter(|(key, _)| object.field(key).is_none()) {
                conform::set(&mut object, key, value);
            }
            object
        });
        let query = known(self.test.calls.len() - 1, &Area::Query.place()).or_else(guess);
        edits.extend(query.and_then(|(key, value)| self.add(Area::Query, &key, value)));
        edits
    }

    fn fit_document(&self, seen: &Seen, schema: &Value) -> Vec<Edit> {
        let last = self.test.calls.len() - 1;
        let is_body = |field: &Field| field.place == Area::Body.place();
        let has_body = self.last().part(Area::Body).is_some();
        let is_source = |field: &&Field| match (seen, field.value) {
            (Seen::Document(seen), value) => {
                let is_it = |text: &str| is_document(text, seen);
                let is_whole = is_body(field) || replies::is_body(&field.place);
                value.text().is_some_and(is_it) || (is_whole && is_it(&value.to_json()))
            }
            _ if replies::split(&field.place).is_some() => false,
            _ if has_body => field.call == last && is_body(field),
            (_, value) => self.last().is_safe() && matches!(value, Value::String(_)),
        };
        let made = |old: &Value, name: &str| {
            let parsed = old
                .text()
                .and_then(|text| Value::from_json(text.as_bytes(), 32).ok());
            let old = parsed.as_ref().unwrap_or(old);
            match schema.field("type") {
                None if old.is_leaf() => Value::Object(Vec::new()),
                _ => conform(schema, old, name),
            }
        };
        let sources = self
            .fields
            .iter()
            .filter(|field| field.free)
            .filter(is_source);
        let mut edits = self.change_all(sources.collect(), |field| {
            let new = made(field.value, &field.place.to_string());
            match self.test.calls[field.call].content {
                Some(Content::Json | Content::Text) if is_body(field) => new,
                _ if is_body(field) => field.value.clone(),
                _ if replies::is_body(&field.place) && !new.is_leaf() => new,
                _ => Value::String(new.to_json()),
            }
        });
        if *seen == Seen::Stream {
            edits.extend(self.new_body(Content::Json, made(&Value::Null, "")));
        }
        edits
    }
}

/// Whether a text is the one whose start the agent has `seen`.
pub(in crate::solve) fn is_document(text: &str, seen: &str) -> bool {
    let start = text.trim().chars().take(SEEN_CHARACTERS);
    start.eq(seen.trim().chars())
}

pub(in crate::solve) fn is_seen(value: &Value, seen: &Seen) -> bool {
    let number = |text: &str| text.parse::<f64>().ok();
    match (seen, value) {
        (Seen::Null, Value::Null) => true,
        (Seen::Array(length), Value::Array(items)) => items.len() == *length,
        (Seen::Object(keys), Value::Object(fields)) => {
            fields.len() == keys.len() && fields.iter().all(|(key, _)| keys.contains(key))
        }
        (Seen::Scalar(seen), _) => value.text().is_some_and(|text| {
            text == seen || number(text).is_some_and(|x| number(seen) == Some(x))
        }),
        _ => false,
    }
}

/// A name without the case and the separators that a naming strategy gives it.
fn plain(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}
