//! What the app may find inside a string: JSON, base64 or percent-encoding.
//!
//! Each reading is one more step in a [`Place`], so the parts of a document that travels in a query
//! parameter are fields like any other. A test itself holds only the string.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tapfuzz_traffic::{Place, Step, Value};

use crate::model::Field;

/// No request has a key that starts so.
const MARK: &str = "\0";
const JSON: &str = "\0json";
const PERCENT: &str = "\0percent";
/// For each of the first words of a text, as in `Basic dXNlcg==` or a JSON Web Token.
const BASE64: [&str; 3] = ["\0base64", "\0base64 second", "\0base64 third"];
const MOST_VIEWS: usize = 64;
const NESTING: usize = 32;

/// The readings of the strings of a test, with what they hold.
pub(super) struct Views(Vec<(usize, Place, bool, Value)>);

impl Views {
    pub fn of(fields: &[Field]) -> Views {
        let mut views = Vec::new();
        let mut unread: Vec<_> = fields.iter().flat_map(readings).collect();
        while !unread.is_empty() && views.len() < MOST_VIEWS {
            let found = Views(std::mem::take(&mut unread));
            unread.extend(found.fields().iter().flat_map(readings));
            views.extend(found.0);
        }
        views.truncate(MOST_VIEWS);
        Views(views)
    }

    pub fn fields(&self) -> Vec<Field<'_>> {
        let mut fields = Vec::new();
        for (call, start, free, content) in &self.0 {
            content.walk(&mut |place, value| {
                fields.push(Field {
                    call: *call,
                    place: Place([&start.0[..], &place.0].concat()),
                    value,
                    free: *free,
                });
            });
        }
        fields
    }
}

fn readings(field: &Field) -> Vec<(usize, Place, bool, Value)> {
    let Value::String(text) = field.value else {
        return Vec::new();
    };
    let names = [JSON, PERCENT].into_iter().chain(BASE64);
    let read = names.filter_map(|name| {
        let place = Place([&field.place.0[..], &[Step::Key(name.into())]].concat());
        Some((field.call, place, field.free, read(name, text)?))
    });
    read.collect()
}

fn read(view: &str, text: &str) -> Option<Value> {
    if view == JSON {
        let is_container = text.trim_start().starts_with(['{', '[']);
        return is_container.then(|| Value::from_json(text.as_bytes(), NESTING).ok())?;
    }
    let decoded = if view == PERCENT {
        let spaced = text.contains(['%', '+']).then(|| text.replace('+', " "))?;
        percent_decode_str(&spaced).decode_utf8().ok()?.into_owned()
    } else {
        let digits = word(view, text)?.trim_end_matches('=');
        let bytes = (STANDARD_NO_PAD.decode(digits)).or_else(|_| URL_SAFE_NO_PAD.decode(digits));
        String::from_utf8(bytes.ok()?).ok()?
    };
    let is_text = decoded.len() > 2 && decoded != text && !decoded.contains(char::is_control);
    is_text.then_some(Value::String(decoded))
}

fn word<'t>(view: &str, text: &'t str) -> Option<&'t str> {
    let index = BASE64.iter().position(|name| *name == view)?;
    text.split([' ', '.']).nth(index)
}

fn write(view: &str, old: &str, content: &Value) -> Option<String> {
    if view == JSON {
        return Some(content.to_json());
    }
    if view == PERCENT {
        return Some(percent_encoded(content.text()?));
    }
    let word = word(view, old)?;
    let engine = match (old.contains('.'), word.contains(['-', '_'])) {
        (true, _) => URL_SAFE_NO_PAD,
        (false, true) => URL_SAFE,
        (false, false) => STANDARD,
    };
    Some(old.replacen(word, &engine.encode(content.text()?), 1))
}

pub(super) fn percent_encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub(super) fn is_inside_string(place: &Place) -> bool {
    place.keys().any(|key| key.starts_with(MARK))
}

/// Puts `value` at a place, which may lead through readings of strings.
pub(crate) fn put(whole: &mut Value, steps: &[Step], value: Value) -> Option<()> {
    let Some((step, rest)) = steps.split_first() else {
        *whole = value;
        return Some(());
    };
    match (step, &mut *whole) {
        (Step::Key(view), _) if view.starts_with(MARK) => {
            let old = whole.text()?;
            let mut content = read(view, old)?;
            put(&mut content, rest, value)?;
            *whole = Value::String(write(view, old, &content)?);
            Some(())
        }
        (Step::Key(name), _) => put(whole.field_mut(name)?, rest, value),
        (Step::Index(index), Value::Array(items)) => put(items.get_mut(*index)?, rest, value),
        (Step::Index(_), _) => None,
    }
}

/// The part of a place that a test itself holds.
pub(super) fn outside(place: &Place) -> Place {
    let is_plain = |step: &&Step| !matches!(step, Step::Key(key) if key.starts_with(MARK));
    Place(place.0.iter().take_while(is_plain).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_changed_through_each_layer_of_its_encoding() {
        let token = |role| {
            format!(
                "h.{}.s",
                URL_SAFE_NO_PAD.encode(format!(r#"{{"r":"{role}"}}"#))
            )
        };
        for (old, new) in [
            (token("user"), token("a b")),
            ("Basic dXNlcg==".into(), "Basic YSBi".into()),
            ("%75ser".into(), "a%20b".into()),
            (r#"[1,["user"]]"#.into(), r#"[1,["a b"]]"#.into()),
        ] {
            let mut value = Value::String(old);
            let views = Views::of(&[Field {
                call: 0,
                place: Place::default(),
                value: &value,
                free: true,
            }]);
            let fields = views.fields();
            let inner = fields.iter().find(|f| f.value.text() == Some("user"));
            let steps = &inner.expect(&new).place.0;
            put(&mut value, steps, Value::String("a b".into()));
            assert_eq!(value, Value::String(new));
        }
    }
}
