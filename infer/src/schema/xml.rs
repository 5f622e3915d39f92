//! A value as XML, by the hints of the schema's `xml` objects.

use tapfuzz_traffic::Value;

use super::declared::Declared;
use super::style::plain;

/// The tree that [`tapfuzz_traffic::Content::Xml`] writes.
pub(super) fn document(root: &str, schema: &Declared, value: Value) -> Value {
    let schemas = schema.possible();
    let mut targets = schemas.iter().filter_map(|schema| schema.reference);
    let name = targets.next().map_or(root, |target| &target.name);
    Value::Object(vec![element(name, &schemas, value, true)])
}

fn hint<'a>(schemas: &[&'a Declared], name: &str) -> Option<&'a str> {
    let mut hints = schemas.iter().filter_map(|schema| schema.xml.as_ref());
    hints.find_map(|hints| hints.field(name)?.text())
}

/// The name and content of one element, or of several that are repeated.
fn element(name: &str, schemas: &[&Declared], value: Value, is_root: bool) -> (String, Value) {
    let local = hint(schemas, "name").unwrap_or(name);
    let prefix = hint(schemas, "prefix");
    let own = prefix.map_or(local.to_owned(), |prefix| format!("{prefix}:{local}"));
    let mut content = Vec::new();
    if hint(schemas, "attribute") == Some("true") && value.is_leaf() && !is_root {
        return (format!("@{own}"), Value::String(plain(&value)));
    }
    if let Some(namespace) = hint(schemas, "namespace") {
        let name = prefix.map_or("@xmlns".into(), |prefix| format!("@xmlns:{prefix}"));
        content.push((name, Value::String(namespace.into())));
    }
    match value {
        Value::Array(items) => {
            let inner = schemas.iter().filter_map(|schema| schema.items.as_ref());
            let inner: Vec<_> = inner.flat_map(|schema| schema.possible()).collect();
            let is_wrapped = is_root || hint(schemas, "wrapped") == Some("true");
            let name = if is_wrapped { local } else { name };
            let each = items.into_iter().map(|v| element(name, &inner, v, false));
            let (mut names, items): (Vec<_>, Vec<_>) = each.unzip();
            let repeated = (names.pop().unwrap_or(name.into()), Value::Array(items));
            if !is_wrapped {
                return repeated;
            }
            content.push(repeated);
        }
        Value::Object(fields) => {
            for (key, value) in fields.into_iter().filter(|(_, v)| *v != Value::Null) {
                let inner = schemas.iter().flat_map(|schema| schema.of_field(&key));
                let inner: Vec<_> = inner.flat_map(|schema| schema.possible()).collect();
                content.push(element(&key, &inner, value, false));
            }
        }
        leaf if content.is_empty() => return (own, Value::String(plain(&leaf))),
        leaf => content.push(("#text".into(), Value::String(plain(&leaf)))),
    }
    (own, Value::Object(content))
}
