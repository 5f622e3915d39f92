//! What a schema says of one value.

use std::fmt;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::Value;

use super::number::Bounds;
use super::pattern::Pattern;
use super::style::Style;

pub(super) type Schema = Arc<Declared>;

/// How many schemas may apply to one value. The rest are not looked at.
pub(super) const MOST_APPLYING: usize = 512;

/// The keywords of one JSON Schema, in the meaning of draft 2020-12 whichever draft was read.
#[derive(Clone, Default)]
pub struct Declared {
    pub(super) types: Types,
    /// From `enum` or `const`.
    pub(super) choices: Option<Vec<Value>>,
    /// The examples, then the default.
    pub(super) examples: Vec<Value>,
    pub(super) format: Option<String>,
    pub(super) nullable: bool,
    pub(super) read_only: bool,
    pub(super) write_only: bool,

    /// It is `readOnly` in a request, or `writeOnly` in a reply.
    pub(super) hidden: bool,

    pub(super) bounds: Bounds,
    pub(super) length: Count,
    pub(super) pattern: Option<Arc<Pattern>>,

    pub(super) prefix_items: Vec<Schema>,
    pub(super) items: Option<Schema>,
    /// `unevaluatedItems`, where other schemas may evaluate some. Only generation heeds it.
    pub(super) last_items: Option<Schema>,
    pub(super) item_count: Count,
    pub(super) unique_items: bool,
    pub(super) contains: Option<(Schema, Count)>,

    pub(super) properties: IndexMap<String, Schema>,
    pub(super) pattern_properties: Vec<(Arc<Pattern>, Schema)>,
    pub(super) other_properties: Option<Schema>,
    pub(super) property_names: Option<Schema>,
    pub(super) property_count: Count,
    pub(super) required: Vec<String>,

    pub(super) reference: Option<&'static Target>,
    pub(super) all_of: Vec<Schema>,
    pub(super) any_of: Vec<Schema>,
    pub(super) one_of: Vec<Schema>,
    pub(super) not: Option<Schema>,
    /// `if`, `then` and `else`. Dependencies between properties are stated in this way too.
    pub(super) conditions: Vec<[Schema; 3]>,
    pub(super) discriminator: Option<Discriminator>,

    /// The value is that of another schema, as it is written in a URL, a header or a body.
    pub(super) spelled: Option<(Style, Schema)>,
    /// The `xml` object.
    pub(super) xml: Option<Value>,
}

/// What a `$ref` leads to. Targets refer to each other in circles, and so are never freed.
pub(super) struct Target {
    /// The last word of the reference.
    pub name: String,
    /// Equal for the two readings of one schema, as part of a request and of a reply.
    pub identity: usize,
    /// Which document it is from. Two documents may use one identity.
    pub document: usize,
    pub schema: OnceLock<Schema>,
}

#[derive(Clone)]
pub(super) struct Discriminator {
    pub property: String,
    pub mapping: Vec<(String, &'static Target)>,
}

/// A set of JSON types. A number is an integer or a fraction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(pub u8);

impl Types {
    pub const NONE: Types = Types(0);
    pub const OBJECT: Types = Types(1);
    pub const ARRAY: Types = Types(2);
    pub const STRING: Types = Types(4);
    pub const INTEGER: Types = Types(8);
    pub const NUMBER: Types = Types(8 | 16);
    pub const BOOLEAN: Types = Types(32);
    pub const NULL: Types = Types(64);
    pub const ANY: Types = Types(127);
    pub const NAMED: [(&str, Types); 7] = [
        ("object", Types::OBJECT),
        ("array", Types::ARRAY),
        ("string", Types::STRING),
        ("number", Types::NUMBER),
        ("integer", Types::INTEGER),
        ("boolean", Types::BOOLEAN),
        ("null", Types::NULL),
    ];

    pub fn has(self, other: Types) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn and(self, other: Types) -> Types {
        Types(self.0 & other.0)
    }

    pub fn or(self, other: Types) -> Types {
        Types(self.0 | other.0)
    }

    /// The members with their names. `integer` is not listed beside `number`.
    pub fn each(self) -> impl Iterator<Item = (&'static str, Types)> {
        let is_covered = move |one| one == Types::INTEGER && self.has(Types::NUMBER);
        let named = Types::NAMED.into_iter();
        named.filter(move |&(_, one)| self.has(one) && !is_covered(one))
    }
}

impl Default for Types {
    fn default() -> Types {
        Types::ANY
    }
}

/// How many characters, items or properties there may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Count {
    pub min: usize,
    pub max: usize,
}

impl Count {
    pub fn at_least(min: usize) -> Count {
        Count {
            min,
            max: usize::MAX,
        }
    }

    pub fn exactly(n: usize) -> Count {
        Count { min: n, max: n }
    }

    pub fn and(self, other: Count) -> Count {
        Count {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
        }
    }

    pub fn admits(self, n: usize) -> bool {
        (self.min..=self.max).contains(&n)
    }

    /// The count nearest to `n`.
    pub fn nearest(self, n: usize) -> usize {
        n.min(self.max).max(self.min)
    }
}

impl Default for Count {
    fn default() -> Count {
        Count::at_least(0)
    }
}

impl Declared {
    /// The format that the schema names, or that its type implies.
    pub fn format(&self) -> Option<Format> {
        if let Some((_, inner)) = &self.spelled {
            return inner.format().filter(|_| !inner.may_be(Types::ARRAY));
        }
        let named = self.possible().into_iter().find_map(Declared::own_format);
        let types = self.likely_types().and(Types(!Types::NULL.0));
        let implied = || types.each().next().filter(|(_, only)| *only == types);
        named.or_else(|| match implied()?.0 {
            name @ ("integer" | "number" | "boolean") => Format::named(name),
            _ => None,
        })
    }

    /// Whether every valid object has this field.
    pub fn requires(&self, name: &str) -> bool {
        if let Some((_, inner)) = &self.spelled {
            return inner.requires(name);
        }
        let lists_it = |schema: &Declared| schema.required.iter().any(|known| known == name);
        self.certain().into_iter().any(lists_it) && !self.hides(name)
    }

    /// How many items the shortest valid array has.
    pub(crate) fn fewest_items(&self) -> usize {
        let possible = self.possible().into_iter();
        let arrays = possible.filter(|schema| schema.own_types().has(Types::ARRAY));
        arrays
            .map(|schema| schema.item_count.min)
            .min()
            .unwrap_or(0)
    }

    pub(super) fn own_format(&self) -> Option<Format> {
        Format::from_schema(self.format.as_deref()?)
    }

    pub(super) fn of(types: Types) -> Declared {
        Declared {
            types,
            ..Declared::default()
        }
    }

    pub(super) fn constant(value: Value) -> Schema {
        Arc::new(Declared {
            choices: Some(vec![value]),
            ..Declared::default()
        })
    }

    /// An object with these fields, each with whether it is required.
    pub(super) fn object<'a>(
        fields: impl IntoIterator<Item = (&'a str, Schema, bool)>,
    ) -> Declared {
        let mut object = Declared::of(Types::OBJECT);
        for (name, schema, is_required) in fields {
            object.properties.insert(name.into(), schema);
            if is_required && !object.required.iter().any(|known| known == name) {
                object.required.push(name.into());
            }
        }
        object
    }

    /// An array with these items, of which the first `required` have to be there.
    pub(super) fn tuple(items: Vec<Schema>, required: usize) -> Declared {
        Declared {
            item_count: Count {
                min: required,
                max: items.len(),
            },
            prefix_items: items,
            ..Declared::of(Types::ARRAY)
        }
    }

    pub(super) fn all(mut all_of: Vec<Schema>) -> Schema {
        match all_of.len() {
            1 => all_of.remove(0),
            _ => Arc::new(Declared {
                all_of,
                ..Declared::default()
            }),
        }
    }

    pub(super) fn any(mut any_of: Vec<Schema>) -> Schema {
        match any_of.len() {
            1 => any_of.remove(0),
            _ => Arc::new(Declared {
                any_of,
                ..Declared::default()
            }),
        }
    }

    pub(super) fn spelled(style: Style, inner: Schema) -> Schema {
        Arc::new(Declared {
            spelled: Some((style, inner)),
            ..Declared::default()
        })
    }

    /// The schemas that a value has to satisfy as well.
    pub(super) fn conjuncts(&self) -> impl Iterator<Item = &Schema> {
        let target = self.reference.and_then(|target| target.schema.get());
        target.into_iter().chain(&self.all_of)
    }

    /// The schemas that some values have to satisfy as well.
    pub(super) fn branches(&self) -> impl Iterator<Item = &Schema> {
        let outcomes = self.conditions.iter().flat_map(|[_, rest @ ..]| rest);
        self.one_of.iter().chain(&self.any_of).chain(outcomes)
    }

    /// This schema and all that apply wherever it does.
    pub(super) fn certain(&self) -> Vec<&Declared> {
        self.reach(false)
    }

    /// The same, with the branches of every union.
    pub(super) fn possible(&self) -> Vec<&Declared> {
        self.reach(true)
    }

    fn reach(&self, with_branches: bool) -> Vec<&Declared> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(&schema) = found.get(next) {
            next += 1;
            let branches = schema.branches().filter(|_| with_branches);
            for other in schema.conjuncts().chain(branches) {
                if found.len() < MOST_APPLYING && !is_among(other, &found) {
                    found.push(other);
                }
            }
        }
        found
    }

    /// The types that are named, or else that other keywords hint at. It is empty if none is.
    pub(super) fn likely_types(&self) -> Types {
        let certain = self.certain().into_iter();
        let allowed = certain.fold(Types::ANY, |types, schema| types.and(schema.types));
        let possible = self.possible().into_iter();
        let likely = possible.fold(Types::NONE, |types, schema| types.or(schema.own_types()));
        allowed.and(likely)
    }

    pub(super) fn may_be(&self, types: Types) -> bool {
        self.likely_types().has(types)
    }

    /// [`Declared::likely_types`], by this schema's own keywords alone.
    pub(super) fn own_types(&self) -> Types {
        if self.types != Types::ANY {
            return self.types;
        }
        let free = Count::default();
        let is_object = !self.properties.is_empty()
            || !self.required.is_empty()
            || !self.pattern_properties.is_empty()
            || self.other_properties.is_some()
            || self.property_count != free;
        let is_array = self.items.is_some()
            || !self.prefix_items.is_empty()
            || self.contains.is_some()
            || self.item_count != free;
        let hints = [
            (is_object, Types::OBJECT),
            (is_array, Types::ARRAY),
            (self.pattern.is_some() || self.length != free, Types::STRING),
            (!self.bounds.is_free(), Types::NUMBER),
        ];
        let hinted = hints.into_iter().filter(|hint| hint.0).map(|hint| hint.1);
        let chosen = self.choices.iter().flatten().map(super::validate::type_of);
        hinted.chain(chosen).fold(Types::NONE, Types::or)
    }

    /// Whether the field with this name is left out of messages in this direction.
    pub(super) fn hides(&self, name: &str) -> bool {
        let certain = self.certain().into_iter();
        let mut fields = certain.filter_map(|schema| schema.properties.get(name));
        fields.any(|field| field.is_hidden())
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.hidden || self.certain().iter().any(|schema| schema.hidden)
    }

    /// What this schema's own keywords ask of the field with this name.
    pub(super) fn of_field<'a>(&'a self, name: &str) -> Vec<&'a Schema> {
        let patterns = self.pattern_properties.iter();
        let matching = patterns.filter(|(pattern, _)| pattern.matches(name));
        let named = self.properties.get(name).into_iter();
        let mut found: Vec<_> = named.chain(matching.map(|(_, schema)| schema)).collect();
        if found.is_empty() {
            found.extend(&self.other_properties);
        }
        found
    }

    /// The same for an item.
    pub(super) fn of_item(&self, index: usize) -> Option<&Schema> {
        self.prefix_items.get(index).or(self.items.as_ref())
    }
}

/// The names of the properties that any of `schemas` lists.
pub(super) fn names_in<'a>(schemas: &[&'a Declared]) -> IndexSet<&'a str> {
    let listed = schemas.iter().flat_map(|schema| schema.properties.keys());
    let required = schemas.iter().flat_map(|schema| &schema.required);
    listed.chain(required).map(|name| &**name).collect()
}

pub(super) fn is_among(schema: &Declared, others: &[&Declared]) -> bool {
    others.iter().any(|other| std::ptr::eq(*other, schema))
}

impl fmt::Debug for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Declared").finish_non_exhaustive()
    }
}
