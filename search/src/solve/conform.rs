//! The least change that makes a value fit one of the agent's JSON Schemas.

use tapfuzz_lattice::Format;
use tapfuzz_regular::Language;
use tapfuzz_traffic::Value;

const LONGEST_ARRAY: usize = 256;
const LONGEST_TEXT: usize = 20_000;

/// Four digits that stand for `name` alone, with luck. They pass as a text and as a number, and
/// can be found again in an operand.
pub(super) fn marker(name: &str) -> u32 {
    let hash = name
        .bytes()
        .fold(7, |h: u32, b| (h ^ u32::from(b)).wrapping_mul(16_777_619));
    1000 + (hash >> 8) % 9000
}

/// `old` is null where there is no value yet. `name` tells this place from others.
pub(crate) fn conform(schema: &Value, old: &Value, name: &str) -> Value {
    if let Value::Link(link) = old {
        let new = conform(schema, &link.recorded, name);
        return if new == link.recorded {
            old.clone()
        } else {
            new
        };
    }
    if let Some(Value::Array(members)) = schema.field("enum") {
        let kept = members.iter().find(|member| *member == old);
        return kept.or(members.first()).unwrap_or(old).clone();
    }
    match (keyword(schema, "type"), old) {
        (Some("object"), _) => object(schema, old, name),
        (Some("array"), _) | (None, Value::Array(_)) => array(schema, old, name),
        (Some("boolean"), Value::Bool(_)) => old.clone(),
        (Some("boolean"), _) => Value::Bool(true),
        (Some("integer" | "number"), _) | (None, Value::Number(_)) => number(schema, old, name),
        (None, Value::Object(_) | Value::Bool(_)) => old.clone(),
        _ => Value::String(text(schema, old, name)),
    }
}

fn keyword<'s>(schema: &'s Value, name: &str) -> Option<&'s str> {
    schema.field(name)?.text()
}

fn bound(schema: &Value, name: &str) -> Option<f64> {
    keyword(schema, name)?.parse().ok()
}

fn sizes(schema: &Value, measure: &str, longest: usize) -> (usize, usize) {
    let size = |end| bound(schema, &format!("{end}{measure}")).map(|size| size as usize);
    let most = size("max").unwrap_or(usize::MAX);
    (size("min").unwrap_or(0).min(longest).min(most), most)
}

fn object(schema: &Value, old: &Value, name: &str) -> Value {
    let mut new = Value::Object(old.fields().to_vec());
    let mut wanted: Vec<_> = (schema.field("properties").into_iter())
        .flat_map(Value::fields)
        .map(|(key, schema)| (key.clone(), schema))
        .collect();
    // A map gets an entry, so that code which walks it has something to look at.
    if let Some(values) = schema.field("additionalProperties") {
        wanted.extend(old.fields().iter().map(|(key, _)| (key.clone(), values)));
        if !matches!(old, Value::Object(_)) || sizes(schema, "Properties", 1).0 > wanted.len() {
            wanted.push((marker(name).to_string(), values));
        }
    }
    for (key, schema) in wanted {
        let own = old.field(&key).unwrap_or(&Value::Null);
        let value = conform(schema, own, &format!("{name}.{key}"));
        set(&mut new, key, value);
    }
    new
}

/// Gives an object a field, in place of any of that name.
pub(crate) fn set(object: &mut Value, key: String, value: Value) {
    match object.field_mut(&key) {
        Some(old) => *old = value,
        None => match object {
            Value::Object(fields) => fields.push((key, value)),
            _ => *object = Value::Object(vec![(key, value)]),
        },
    }
}

fn array(schema: &Value, old: &Value, name: &str) -> Value {
    let (least, most) = sizes(schema, "Items", LONGEST_ARRAY);
    let mut items = match old {
        Value::Array(items) => items.clone(),
        _ => vec![Value::Null],
    };
    // A new item has the structure that the others have been given, but is no copy of a scalar.
    let filler = items
        .last()
        .filter(|item| !matches!(item, Value::String(_)));
    items.resize(
        items.len().clamp(least, most),
        filler.cloned().unwrap_or_default(),
    );
    let any = Value::Object(Vec::new());
    let each = schema.field("items").unwrap_or(&any);
    let items = items.iter().enumerate();
    Value::Array(
        items
            .map(|(i, item)| conform(each, item, &format!("{name}[{i}]")))
            .collect(),
    )
}

fn number(schema: &Value, old: &Value, name: &str) -> Value {
    let is_whole = keyword(schema, "type") == Some("integer");
    let own = old.text().and_then(|text| text.parse::<f64>().ok());
    let own = own.filter(|x| x.is_finite() && !(is_whole && x.fract() != 0.0));
    let largest = if keyword(schema, "format") == Some("int8") {
        100
    } else {
        u32::MAX
    };
    let start = own.unwrap_or((marker(name) % largest).into());
    let least = bound(schema, "minimum").unwrap_or(f64::MIN);
    let new = start
        .max(least)
        .min(bound(schema, "maximum").unwrap_or(f64::MAX));
    let wants_point = schema.field("not").is_some();
    match old {
        Value::Number(text)
            if Some(new) == own
                && (text.contains('.') || !wants_point)
                && !(is_whole && text.contains('.')) =>
        {
            old.clone()
        }
        _ if wants_point => Value::Number(format!("{new:?}")),
        _ => Value::Number(new.to_string()),
    }
}

fn text(schema: &Value, old: &Value, name: &str) -> String {
    let own = old.text().filter(|text| !text.trim().is_empty());
    let format = match keyword(schema, "format") {
        Some("uri") => Format::named("url"),
        Some("byte") => Format::named("base64"),
        other => other.and_then(Format::named),
    };
    let outline = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
    // A title comes with a broken constraint, for which the look of a value is not enough.
    let is_refused = schema.field("title").is_some();
    let start = match (keyword(schema, "example"), format, own) {
        (Some(example), _, Some(own)) if outline(own) == outline(example) && !is_refused => {
            own.to_owned()
        }
        (_, Some(format), Some(own)) if Format::of(own).is(format.name()) => own.to_owned(),
        (Some(example), ..) => example.to_owned(),
        (_, Some(format), _) => format.marker(marker(name)),
        (_, None, own) => own.map_or_else(|| marker(name).to_string(), str::to_owned),
    };
    let (least, most) = sizes(schema, "Length", LONGEST_TEXT);
    let length = start.chars().count().clamp(least, most);
    let sized = || {
        start
            .chars()
            .chain(std::iter::repeat('a'))
            .take(length)
            .collect()
    };
    let repaired = keyword(schema, "pattern").and_then(|pattern| {
        let language = Language::new(pattern)?;
        let nearest = language.repair(&start)?;
        if (least..=most).contains(&nearest.chars().count()) {
            return Some(nearest);
        }
        let length = format!("[ -~]{{{least},{}}}", most.min(least + 64));
        Language::new(&length)?.and(language).repair(&nearest)
    });
    repaired.unwrap_or_else(sized)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conformed(schema: &str, old: &str) -> String {
        let json = |text: &str| Value::from_json(text.as_bytes(), 16).unwrap();
        conform(&json(schema), &json(old), "x").to_json()
    }

    #[test]
    fn what_fits_is_kept_and_the_rest_is_mended() {
        let schema = r#"{"type":"object","properties":{
            "id":{"type":"integer"},
            "age":{"type":"integer","minimum":18,"maximum":20},
            "code":{"type":"string","pattern":"^(?:[A-Z]+)$","minLength":4},
            "tags":{"type":"array","minItems":2,"items":{"enum":["p","q"]}}}}"#;
        let old = r#"{"id":9007199254740993,"more":1.10,"code":"XY","tags":["q"]}"#;
        let new = conformed(schema, old);
        let kept = r#"{"id":9007199254740993,"more":1.10,"code":"#;
        assert!(
            new.starts_with(kept) && new.ends_with(r#""tags":["q","p"],"age":20}"#),
            "{new}"
        );
        assert!(new.contains("XY"));
        assert_eq!(conformed(schema, &new), new);
    }

    #[test]
    fn a_number_changes_its_class_and_keeps_its_value() {
        let real = r#"{"type":"number","not":{"type":"integer"}}"#;
        assert_eq!(conformed(real, r#""12""#), "12.0");
        assert_eq!(conformed(r#"{"type":"integer"}"#, "12.0"), "12");
    }
}
