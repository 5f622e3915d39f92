//! What a schema promises of a reply, and where a reply breaks that.

use anyhow::{Context, Result, bail};
use tapfuzz_traffic::{Limits, Place, Step, Value};

use super::declared::{Declared, Schema, Types, is_among};
use super::number::Decimal;
use super::validate::{equal, type_of};
use super::{Document, Endpoint, export};

/// How many different breaches of one reply are told.
const MOST: usize = 8;

/// The schema of one reply's JSON.
#[derive(Clone, Debug)]
pub struct Contract {
    pub status: u16,
    schema: Schema,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Breach {
    /// The named schema that is broken, if any, and the way down from it, as in `Pet.tags[].id`.
    pub subject: String,
    /// The subject starts with the name of a schema, so other operations may share it.
    pub is_shared: bool,
    /// As in `is missing`.
    pub rule: String,
    /// Where in the body.
    pub place: Place,
    /// A field that may be left out is `null` instead.
    pub is_optional_null: bool,
}

impl Endpoint {
    /// For a reply in JSON with this status and media type.
    pub fn contract(&self, status: u16, given: &str) -> Option<Contract> {
        let (media, schema) = self.replies.get(&status)?.as_ref()?;
        let is_file = schema.format.as_deref() == Some("binary");
        let listed = media.split(';').next().unwrap_or_default().trim();
        let is_meant =
            listed.eq_ignore_ascii_case(given) || ["*/*", "application/*+json"].contains(&listed);
        (is_meant && !is_file).then(|| Contract {
            status,
            schema: schema.clone(),
        })
    }
}

impl Contract {
    /// As an OpenAPI document of one reply, for [`Contract::read`].
    pub fn write(&self) -> Value {
        export::contract(self.status, &self.schema)
    }

    pub fn read(document: &Value) -> Result<Contract> {
        let document = Document::parse(
            document.to_json().as_bytes(),
            &"file:///".parse()?,
            &Limits::default(),
            &mut |_| bail!("it has to be whole"),
            &mut drop,
        )?;
        let first = document
            .endpoints
            .first()
            .and_then(|one| one.contract(*one.replies.keys().next()?, "application/json"));
        first.context("it describes no reply")
    }

    /// Formats are not checked, and neither is that a value fits only one branch of `oneOf`.
    pub fn breaches(&self, body: &Value) -> Vec<Breach> {
        let mut inspection = Inspection::default();
        inspection.part(&self.schema, body, "", false);
        inspection.found
    }
}

#[derive(Default)]
struct Inspection {
    place: Place,
    found: Vec<Breach>,
}

/// One value, and the schemas that it is being held against.
struct Visit<'a> {
    value: &'a Value,
    is_optional: bool,
    open: Vec<&'a Declared>,
}

impl Inspection {
    fn part(&mut self, schema: &Declared, value: &Value, subject: &str, is_optional: bool) {
        if self.found.len() < MOST && !schema.admits(value) {
            let mut visit = Visit {
                value,
                is_optional,
                open: Vec::new(),
            };
            self.same(schema, &mut visit, subject);
        }
    }

    fn below(&mut self, step: Step, look: impl FnOnce(&mut Self)) {
        self.place.0.push(step);
        look(self);
        self.place.0.pop();
    }

    fn note(&mut self, subject: &str, rule: String, is_optional_null: bool) {
        let is_shared = !subject.is_empty() && !subject.starts_with(['.', '[']);
        let subject = format!("{}{subject}", if is_shared { "" } else { "body" });
        let is_known = |known: &Breach| known.subject == subject || known.place == self.place;
        if self.found.len() < MOST && !self.found.iter().any(is_known) {
            self.found.push(Breach {
                subject,
                is_shared,
                rule,
                place: self.place.clone(),
                is_optional_null,
            });
        }
    }

    fn same<'a>(&mut self, schema: &'a Declared, visit: &mut Visit<'a>, subject: &str) {
        let value = visit.value;
        if is_among(schema, &visit.open) || (schema.nullable && *value == Value::Null) {
            return;
        }
        visit.open.push(schema);
        let is_optional_null = visit.is_optional && *value == Value::Null;
        match broken_rule(schema, value) {
            Some(rule) => self.note(subject, rule, is_optional_null),
            None => self.members(schema, visit, subject),
        }
        if let Some(target) = schema.reference
            && let Some(named) = target.schema.get()
        {
            // A value of another type is the fault of what holds it.
            let fits = named.certain().iter().all(|s| s.types.has(type_of(value)));
            self.same(named, visit, if fits { &target.name } else { subject });
        }
        for other in &schema.all_of {
            self.same(other, visit, subject);
        }
        for union in [&schema.any_of, &schema.one_of] {
            let mut heads = union.iter().flat_map(|branch| branch.certain());
            if union.is_empty()
                || heads.any(|head| is_among(head, &visit.open[..visit.open.len() - 1]))
                || union.iter().any(|branch| branch.tolerates(value))
            {
                continue;
            }
            let fitting = union.iter().filter(|branch| branch.may_be(type_of(value)));
            match fitting.collect::<Vec<_>>()[..] {
                [only] => self.same(only, visit, subject),
                _ => self.note(subject, "fits no alternative".into(), is_optional_null),
            }
        }
        for [test, then, otherwise] in &schema.conditions {
            let applying = if test.admits(value) { then } else { otherwise };
            self.same(applying, visit, subject);
        }
    }

    fn members(&mut self, schema: &Declared, visit: &Visit, subject: &str) {
        let (value, outermost) = (visit.value, visit.open[0]);
        if let Value::Array(items) = value {
            let subject = format!("{subject}[]");
            for (index, item) in items.iter().enumerate() {
                if let Some(wanted) = schema.of_item(index) {
                    self.below(Step::Index(index), |s| {
                        s.part(wanted, item, &subject, false)
                    });
                }
            }
        }
        if !matches!(value, Value::Object(_)) {
            return;
        }
        let is_missing = |name: &&String| value.field(name).is_none() && !outermost.hides(name);
        match schema
            .required
            .iter()
            .filter(is_missing)
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            [name] => self.below(Step::Key(name.clone()), |own| {
                own.note(&format!("{subject}.{name}"), "is missing".into(), false)
            }),
            // That is some other kind of object, and one fault.
            ref names => {
                let names: Vec<_> = names.iter().map(|name| name.as_str()).collect();
                return self.note(subject, format!("lacks {}", names.join(", ")), false);
            }
        }
        for (name, field) in value.fields() {
            // The keys of a map are data.
            let is_listed = schema.properties.contains_key(name);
            let subject = format!("{subject}.{}", if is_listed { name } else { "*" });
            for wanted in schema.of_field(name) {
                self.below(Step::Key(name.clone()), |own| {
                    own.part(wanted, field, &subject, !outermost.requires(name))
                });
            }
        }
    }
}

/// What is wrong with a value by the schema's own keywords, leaving its members aside.
fn broken_rule(schema: &Declared, value: &Value) -> Option<String> {
    if schema.types == Types::NONE {
        return Some("is not allowed".into());
    }
    if !schema.types.has(type_of(value)) {
        let names = |types: Types| types.each().map(|(name, _)| name).collect::<Vec<_>>();
        let (is, wanted) = (names(type_of(value)), names(schema.types));
        return Some(format!("is {}, not {}", is.concat(), wanted.join(" or ")));
    }
    let is_listed = |choices: &Vec<Value>| choices.iter().any(|one| equal(one, value));
    let is_twin = |items: &[Value]| {
        let mut seen = std::collections::HashSet::new();
        !items.iter().all(|item| seen.insert(item))
    };
    let rule = match value {
        _ if !schema.choices.as_ref().is_none_or(is_listed) => "is none of the listed values",
        _ if schema.not.as_ref().is_some_and(|not| not.admits(value)) => "is ruled out",
        Value::Number(text) if Decimal::parse(text).is_some_and(|n| !schema.bounds.admit(n)) => {
            "is out of range"
        }
        Value::String(text) if !schema.length.admits(text.chars().count()) => {
            "has the wrong length"
        }
        Value::String(text) if schema.pattern.as_ref().is_some_and(|p| !p.matches(text)) => {
            "does not match its pattern"
        }
        Value::Array(items) if !schema.item_count.admits(items.len()) => {
            "has the wrong number of items"
        }
        Value::Array(items) if schema.unique_items && is_twin(items) => "has an item twice",
        Value::Object(fields) if !schema.property_count.admits(fields.len()) => {
            "has the wrong number of fields"
        }
        _ => return None,
    };
    Some(rule.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = r##"{"openapi":"3.0.3","paths":{"/":{"get":{"responses":{"201":{"content":
        {"application/json":{"schema":{"type":"array","items":{"$ref":"#/components/schemas/Pet"}}}}}}}}},
        "components":{"schemas":{
        "Pet":{"type":"object","required":["id","secret"],"properties":{
            "id":{"type":"integer","minimum":1,"readOnly":true},"secret":{"type":"string","writeOnly":true},
            "name":{"type":"string","maxLength":3},"note":{"type":"string","nullable":true},
            "friend":{"nullable":true,"allOf":[{"$ref":"#/components/schemas/Pet"}]},
            "size":{"oneOf":[{"type":"integer"},{"type":"number"},{"type":"string","enum":["xl"]}]},
            "twin":{"oneOf":[{"$ref":"#/components/schemas/Pet"},{"required":["other"],"type":"object"}]},
            "marks":{"additionalProperties":{"type":"boolean"}}}}}}}"##;

    fn json(text: &str) -> Value {
        Value::from_json(text.as_bytes(), 32).unwrap()
    }

    /// The same after the contract has been written and read.
    fn breaches(body: &str) -> Vec<String> {
        let contract = Contract::read(&json(DOCUMENT)).unwrap();
        let found = contract.breaches(&json(body));
        let again = Contract::read(&contract.write()).unwrap();
        assert_eq!(again.status, 201);
        assert_eq!(found, again.breaches(&json(body)));
        let tell = |b: &Breach| format!("{} {} at {}", b.subject, b.rule, b.place);
        found.iter().map(tell).collect()
    }

    #[test]
    fn a_reply_that_keeps_to_its_schema_has_no_breach() {
        let body =
            r#"[{"id":1.0,"note":null,"friend":null,"size":3,"other":[],"marks":{"a":true}}]"#;
        assert_eq!(breaches(body), [""; 0]);
        assert_eq!(breaches(r#"[{"id":1,"twin":{"id":2,"size":3}}]"#), [""; 0]);
    }

    #[test]
    fn each_breach_is_told_once_by_the_schema_that_it_breaks() {
        assert_eq!(breaches("{}"), ["body is object, not array at "]);
        assert_eq!(breaches("[7]"), ["body[] is integer, not object at [0]"]);
        assert_eq!(
            breaches(r#"[{"id":1,"friend":{"name":"long"}},{"name":"longer"}]"#),
            [
                "Pet.id is missing at [0].friend.id",
                "Pet.name has the wrong length at [0].friend.name"
            ]
        );
        assert_eq!(
            breaches(r#"[{"id":0,"size":"s","marks":{"a":1,"b":2}}]"#),
            [
                "Pet.id is out of range at [0].id",
                "Pet.size is none of the listed values at [0].size",
                "Pet.marks.* is integer, not boolean at [0].marks.a"
            ]
        );
    }
}
