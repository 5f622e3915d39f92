//! Whether a value is valid. Formats are not checked, as JSON Schema does not ask for it.

use std::collections::HashSet;

use tapfuzz_traffic::Value;

use super::declared::{Declared, Types, is_among};
use super::number::Decimal;

/// How many schemas one check may visit. Unions of unions can take longer than anyone would wait,
/// and past this the value passes.
const PATIENCE: usize = 50_000;
const DEEPEST: usize = 256;

impl Declared {
    pub(super) fn admits(&self, value: &Value) -> bool {
        self.check(value).0
    }

    /// The same, but the branches of a `oneOf` may overlap, and a nullable enum need not list null.
    pub(super) fn tolerates(&self, value: &Value) -> bool {
        let mut checker = Checker {
            is_lenient: true,
            ..Checker::default()
        };
        checker.part(self, value)
    }

    /// [`Declared::admits`], with how many schemas that took.
    pub(super) fn check(&self, value: &Value) -> (bool, usize) {
        let mut checker = Checker::default();
        (checker.part(self, value), checker.visits)
    }
}

#[derive(Default)]
struct Checker<'a> {
    /// The schemas that are being checked, outermost first.
    open: Vec<&'a Declared>,
    /// Where in `open` those of the value at hand start.
    start: usize,
    visits: usize,
    is_lenient: bool,
}

impl<'a> Checker<'a> {
    fn part(&mut self, schema: &'a Declared, value: &Value) -> bool {
        let outer = std::mem::replace(&mut self.start, self.open.len());
        let is_valid = self.same(schema, value);
        self.start = outer;
        is_valid
    }

    /// Checks the value at hand against one more schema.
    fn same(&mut self, schema: &'a Declared, value: &Value) -> bool {
        self.visits += 1;
        // A subtype includes its base, which may list it again.
        if is_among(schema, &self.open[self.start..])
            || self.visits > PATIENCE
            || self.open.len() > DEEPEST
            || (schema.nullable
                && *value == Value::Null
                && (schema.choices.is_none() || self.is_lenient))
        {
            return true;
        }
        self.open.push(schema);
        let is_valid = self.own(schema, value) && self.combined(schema, value);
        self.open.pop();
        is_valid
    }

    fn own(&mut self, schema: &'a Declared, value: &Value) -> bool {
        let is_listed = |choices: &Vec<Value>| choices.iter().any(|one| equal(one, value));
        if !schema.types.has(type_of(value)) || !schema.choices.as_ref().is_none_or(is_listed) {
            return false;
        }
        match value {
            Value::Number(text) if !schema.bounds.is_free() => {
                Decimal::parse(text).is_some_and(|n| schema.bounds.admit(n))
            }
            Value::String(text) => {
                schema.length.admits(text.chars().count())
                    && schema.pattern.as_ref().is_none_or(|p| p.matches(text))
            }
            Value::Array(items) => self.array(schema, items),
            Value::Object(_) => self.object(schema, value),
            _ => true,
        }
    }

    fn array(&mut self, schema: &'a Declared, items: &[Value]) -> bool {
        let mut seen = HashSet::new();
        schema.item_count.admits(items.len())
            && (!schema.unique_items || items.iter().all(|item| seen.insert(item)))
            && items.iter().enumerate().all(|(index, item)| {
                let wanted = schema.of_item(index);
                wanted.is_none_or(|wanted| self.part(wanted, item))
            })
            && schema.contains.as_ref().is_none_or(|(wanted, times)| {
                times.admits(items.iter().filter(|item| self.part(wanted, item)).count())
            })
    }

    fn object(&mut self, schema: &'a Declared, object: &Value) -> bool {
        let outermost = self.open[self.start];
        let is_met = |name: &String| object.field(name).is_some() || outermost.hides(name);
        schema.property_count.admits(object.fields().len())
            && schema.required.iter().all(is_met)
            && object.fields().iter().all(|(name, value)| {
                let mut wanted = schema.of_field(name).into_iter();
                let names = schema.property_names.as_ref();
                wanted.all(|wanted| self.part(wanted, value))
                    && names.is_none_or(|names| self.part(names, &Value::String(name.clone())))
            })
    }

    fn combined(&mut self, schema: &'a Declared, value: &Value) -> bool {
        let (any_of, one_of) = (&schema.any_of, &schema.one_of);
        // A discriminator tells branches apart that would otherwise overlap.
        let is_tagged = || {
            let heads = one_of.iter().flat_map(|branch| branch.certain());
            heads
                .chain([schema])
                .any(|head| head.discriminator.is_some())
        };
        let most = if one_of.is_empty() || self.is_lenient || is_tagged() {
            1
        } else {
            2
        };
        let is_entered = |checker: &Checker| {
            let open = &checker.open[checker.start..];
            let mut heads = one_of.iter().flat_map(|branch| branch.conjuncts());
            heads.any(|head| is_among(head, open))
        };
        schema.conjuncts().all(|other| self.same(other, value))
            && (any_of.is_empty() || any_of.iter().any(|branch| self.same(branch, value)))
            && (one_of.is_empty() || is_entered(self) || {
                let valid = one_of.iter().filter(|branch| self.same(branch, value));
                valid.take(most).count() == 1
            })
            && schema.not.as_ref().is_none_or(|not| !self.part(not, value))
            && schema.conditions.iter().all(|[test, then, otherwise]| {
                let holds = self.part(test, value);
                self.same(if holds { then } else { otherwise }, value)
            })
    }
}

pub(super) fn type_of(value: &Value) -> Types {
    match value {
        Value::Null => Types::NULL,
        Value::Bool(_) => Types::BOOLEAN,
        Value::Number(text) if !text.contains(['.', 'e', 'E']) => Types::INTEGER,
        Value::Number(text) if Decimal::parse(text).is_some_and(Decimal::is_integer) => {
            Types::INTEGER
        }
        Value::Number(_) => Types::NUMBER,
        Value::String(_) | Value::Bytes(_) => Types::STRING,
        Value::Array(_) => Types::ARRAY,
        Value::Object(_) => Types::OBJECT,
        Value::Link(link) => type_of(&link.recorded),
    }
}

pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || Decimal::parse(a) == Decimal::parse(b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(fields), Value::Object(others)) => {
            let is_there = |(name, a): &(String, Value)| b.field(name).is_some_and(|b| equal(a, b));
            fields.len() == others.len() && fields.iter().all(is_there)
        }
        _ => a == b,
    }
}
