//! Finding the examples that a schema gives for strings with a declared format.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// How many references and properties are followed from one example.
const DEPTH: usize = 24;

/// A `format` keyword, and all the examples of one string that declares it.
pub type Case = (String, BTreeSet<String>);

pub fn cases(document: &Value) -> Vec<Case> {
    let mut finder = Finder {
        document,
        cases: BTreeMap::new(),
    };
    finder.visit(document);
    finder.cases.into_values().collect()
}

struct Finder<'a> {
    document: &'a Value,
    /// By the address of the string's schema.
    cases: BTreeMap<*const Value, Case>,
}

impl<'a> Finder<'a> {
    fn visit(&mut self, node: &'a Value) {
        match node {
            Value::Array(items) => items.iter().for_each(|item| self.visit(item)),
            Value::Object(fields) => {
                // Parameters and media types keep their examples beside the schema.
                let schema = fields.get("schema").unwrap_or(node);
                let mut examples = Vec::from_iter(node.get("example"));
                examples.extend(node.get("x-example"));
                match node.get("examples") {
                    Some(Value::Array(all)) => examples.extend(all),
                    Some(Value::Object(named)) => {
                        examples
                            .extend(named.values().filter_map(|e| self.resolve(e).get("value")));
                    }
                    _ => {}
                }
                examples
                    .into_iter()
                    .for_each(|example| self.pair(schema, example, DEPTH));
                fields.values().for_each(|field| self.visit(field));
            }
            _ => {}
        }
    }

    /// Follows an example down its schema. Under `anyOf` and `oneOf` it is not known which branch
    /// an example is of, so those are not entered.
    fn pair(&mut self, schema: &'a Value, example: &Value, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else {
            return;
        };
        let schema = self.resolve(schema);
        for part in schema["allOf"].as_array().into_iter().flatten() {
            self.pair(part, example, depth);
        }
        match example {
            Value::String(text) if !text.is_empty() => {
                let is_string = |kind: &Value| kind == "string";
                let kinds = schema["type"].as_array();
                if let Some(keyword) = schema["format"].as_str()
                    && (is_string(&schema["type"])
                        || kinds.is_some_and(|k| k.iter().any(is_string)))
                {
                    let case = self
                        .cases
                        .entry(schema)
                        .or_insert((keyword.into(), BTreeSet::new()));
                    case.1.insert(text.clone());
                }
            }
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.pair(&schema["items"], item, depth)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if let Some(property) = schema["properties"].get(name) {
                        self.pair(property, field, depth);
                    }
                }
            }
            _ => {}
        }
    }

    fn resolve(&self, node: &'a Value) -> &'a Value {
        let pointer = node["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
        pointer
            .and_then(|to| self.document.pointer(to))
            .unwrap_or(node)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_examples_of_a_reply_join_those_of_its_fields() {
        let document = json!({
            "day": {"type": "string", "format": "date", "example": "a"},
            "reply": {
                "schema": {"items": {"properties": {"born": {"$ref": "#/day"}}}},
                "examples": {"one": {"value": [{"born": "b", "name": "c"}]}},
            },
        });
        let texts = ["a", "b"].map(String::from);
        assert_eq!(super::cases(&document), [("date".into(), texts.into())]);
    }
}
