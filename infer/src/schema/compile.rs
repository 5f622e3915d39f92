//! Reading JSON Schema in any of its dialects, from Swagger 2.0's to draft 2020-12.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tapfuzz_traffic::Value;

use super::declared::{Count, Declared, Discriminator, Schema, Target, Types};
use super::number::{Bound, Bounds, Decimal};
use super::pattern::Pattern;
use super::sources::{Sources, Spot};

/// Reads the schemas of requests, or those of replies.
pub(super) struct Compiler<'a> {
    sources: &'a Sources<'a>,
    /// The keyword that leaves a property out in this direction.
    hiding: &'static str,
    targets: HashMap<usize, &'static Target>,
    unread: Vec<(Spot<'a>, &'static Target)>,
    patterns: HashMap<&'a str, Option<Arc<Pattern>>>,
    /// What was passed over, for whoever asked to name in a warning.
    pub flaws: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn for_requests(sources: &'a Sources<'a>) -> Compiler<'a> {
        Compiler {
            sources,
            hiding: "readOnly",
            targets: HashMap::new(),
            unread: Vec::new(),
            patterns: HashMap::new(),
            flaws: Vec::new(),
        }
    }

    pub fn for_replies(sources: &'a Sources<'a>) -> Compiler<'a> {
        Compiler {
            hiding: "writeOnly",
            ..Compiler::for_requests(sources)
        }
    }

    /// A schema that is missing allows anything, as does a part that cannot be read.
    pub fn read(&mut self, spot: Option<Spot<'a>>) -> Schema {
        let schema = spot.map(|spot| self.schema(spot)).unwrap_or_default();
        // A list of work keeps a long chain of references off the stack.
        while let Some((spot, target)) = self.unread.pop() {
            let _ = target.schema.set(self.schema(spot));
        }
        schema
    }

    fn schema(&mut self, spot: Spot<'a>) -> Schema {
        if *spot.value == Value::Bool(false) {
            return Arc::new(Declared::of(Types::NONE));
        }
        let spot = self.sources.enter(spot);
        let mut schema = Declared {
            types: types(spot),
            choices: choices(spot),
            examples: examples(spot),
            format: format(spot).map(str::to_owned),
            nullable: spot.flag("nullable") || spot.flag("x-nullable"),

            read_only: spot.flag("readOnly"),
            write_only: spot.flag("writeOnly"),
            hidden: spot.flag(self.hiding),
            bounds: bounds(spot),
            length: count(spot, "minLength", "maxLength"),
            pattern: spot.text("pattern").and_then(|text| self.pattern(text)),
            xml: spot.get("xml").map(|xml| xml.value.clone()),
            ..Declared::default()
        };
        if schema.nullable {
            schema.types = schema.types.or(Types::NULL);
        }
        self.applicators(spot, &mut schema);
        self.array(spot, &mut schema);
        self.object(spot, &mut schema);
        Arc::new(schema)
    }

    fn one(&mut self, spot: Spot<'a>, keyword: &str) -> Option<Schema> {
        spot.get(keyword).map(|inner| self.schema(inner))
    }

    fn many(&mut self, spot: Spot<'a>, keyword: &str) -> Vec<Schema> {
        spot.list(keyword).map(|item| self.schema(item)).collect()
    }

    fn applicators(&mut self, spot: Spot<'a>, schema: &mut Declared) {
        if let Some(reference) = spot.text("$ref").or(spot.text("$dynamicRef")) {
            match self.target(spot, reference) {
                Ok(target) => schema.reference = Some(target),
                Err(error) => self.flaws.push(format!("{error:#}; any value is taken")),
            }
        }
        schema.all_of = self.many(spot, "allOf");
        schema.any_of = self.many(spot, "anyOf");
        schema.one_of = self.many(spot, "oneOf");
        schema.not = self.one(spot, "not");
        if spot.get("if").is_some() {
            let parts = ["if", "then", "else"].map(|key| self.one(spot, key).unwrap_or_default());
            schema.conditions.push(parts);
        }
        schema.discriminator = self.discriminator(spot);
    }

    fn discriminator(&mut self, schema: Spot<'a>) -> Option<Discriminator> {
        let spot = schema.get("discriminator")?;
        let property = spot.value.text().or(spot.text("propertyName"))?;
        let mapping = spot.map("mapping").filter_map(|(tag, target)| {
            let text = target.value.text()?;
            let by_name = self.target(spot, &format!("#/components/schemas/{text}"));
            let target = by_name.or_else(|_| self.target(spot, text)).ok()?;
            Some((tag.to_owned(), target))
        });
        Some(Discriminator {
            property: property.to_owned(),
            mapping: mapping.collect(),
        })
    }

    fn array(&mut self, spot: Spot<'a>, schema: &mut Declared) {
        // Before draft 2020-12, a list under `items` made a tuple.
        let (prefix, rest) = match spot.value.field("items") {
            Some(Value::Array(_)) => ("items", "additionalItems"),
            _ => ("prefixItems", "items"),
        };
        schema.prefix_items = self.many(spot, prefix);
        schema.items = self.one(spot, rest);
        schema.item_count = count(spot, "minItems", "maxItems");
        schema.unique_items = spot.flag("uniqueItems");
        schema.contains = self.one(spot, "contains").map(|wanted| {
            let mut times = count(spot, "minContains", "maxContains");
            times.min += usize::from(spot.get("minContains").is_none());
            (wanted, times)
        });
        schema.last_items = self.one(spot, "unevaluatedItems");
        if schema.items.is_none() && schema.contains.is_none() && stands_alone(schema) {
            schema.items = schema.last_items.take();
        }
    }

    fn object(&mut self, spot: Spot<'a>, schema: &mut Declared) {
        for (name, property) in spot.map("properties") {
            schema.properties.insert(name.into(), self.schema(property));
        }
        for (text, property) in spot.map("patternProperties") {
            let pattern = self.pattern(text);
            let pair = pattern.map(|pattern| (pattern, self.schema(property)));
            schema.pattern_properties.extend(pair);
        }
        schema.other_properties = self.one(spot, "additionalProperties");
        if schema.other_properties.is_none() && stands_alone(schema) {
            schema.other_properties = self.one(spot, "unevaluatedProperties");
        }
        schema.property_names = self.one(spot, "propertyNames");
        schema.property_count = count(spot, "minProperties", "maxProperties");
        schema.required = spot.texts("required").map(str::to_owned).collect();

        let requiring = |required| Declared {
            required,
            ..Declared::of(Types::OBJECT)
        };
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, consequence) in spot.map(keyword) {
                let then = match consequence.value {
                    Value::Array(names) => {
                        let names = names.iter().filter_map(Value::text);
                        Arc::new(requiring(names.map(str::to_owned).collect()))
                    }
                    _ => self.schema(consequence),
                };
                let present = Arc::new(requiring(vec![name.to_owned()]));
                schema.conditions.push([present, then, Schema::default()]);
            }
        }
    }

    fn target(&mut self, from: Spot<'a>, reference: &str) -> Result<&'static Target> {
        let spot = self.sources.resolve(from, reference)?;
        let entry = self.targets.entry(spot.identity());
        Ok(entry.or_insert_with(|| {
            let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
            let stem = match reference.contains('#') {
                true => last,
                false => last.rsplit_once('.').map_or(last, |(stem, _)| stem),
            };
            let target: &'static Target = Box::leak(Box::new(Target {
                name: stem.to_owned(),
                identity: spot.identity(),
                document: self.sources.serial,
                schema: OnceLock::new(),
            }));
            self.unread.push((spot, target));
            target
        }))
    }

    fn pattern(&mut self, text: &'a str) -> Option<Arc<Pattern>> {
        let entry = self.patterns.entry(text).or_insert_with(|| {
            let pattern = Pattern::new(text).map(Arc::new);
            let note = |why: &_| self.flaws.push(format!("pattern {text} is ignored: {why}"));
            pattern.inspect_err(note).ok()
        });
        entry.clone()
    }
}

/// Whether no other schema evaluates parts of the value, so that "unevaluated" means "additional".
fn stands_alone(schema: &Declared) -> bool {
    schema.reference.is_none() && schema.all_of.is_empty() && schema.branches().next().is_none()
}

fn types(spot: Spot) -> Types {
    let names = spot.text("type").into_iter().chain(spot.texts("type"));
    let known = names.filter_map(|name| match name {
        "file" => Some(Types::STRING),
        _ => {
            let mut named = Types::NAMED.into_iter();
            Some(named.find(|known| known.0.eq_ignore_ascii_case(name))?.1)
        }
    });
    let has_null = spot.list("type").any(|item| *item.value == Value::Null);
    let known = known.chain(has_null.then_some(Types::NULL));
    known.reduce(Types::or).unwrap_or_default()
}

fn format(spot: Spot<'_>) -> Option<&str> {
    let is_raw = spot.text("contentMediaType").is_some_and(|media| {
        !media.starts_with("text/") && !media.ends_with("json") && !media.ends_with("xml")
    });
    match spot.text("format") {
        _ if spot.text("type") == Some("file") => Some("binary"),
        None if spot.text("contentEncoding") == Some("base64") => Some("byte"),
        None if is_raw => Some("binary"),
        named => named,
    }
}

fn choices(spot: Spot) -> Option<Vec<Value>> {
    let mut members: Vec<_> = match spot.value.field("const") {
        Some(only) => vec![only.clone()],
        None => spot.list("enum").map(|item| item.value.clone()).collect(),
    };
    // In YAML, the members of `type: string` often lack their quotes.
    if types(spot) == Types::STRING && !members.iter().any(|m| matches!(m, Value::String(_))) {
        for member in &mut members {
            if let Some(text) = member.text() {
                *member = Value::String(text.to_owned());
            }
        }
    }
    Some(members).filter(|members| !members.is_empty())
}

fn examples(spot: Spot) -> Vec<Value> {
    let single = ["example", "x-example", "default"].map(|keyword| spot.get(keyword));
    let all = spot.list("examples").chain(single.into_iter().flatten());
    all.map(|example| example.value.clone()).collect()
}

fn count(spot: Spot, min: &str, max: &str) -> Count {
    let get = |keyword| Some(spot.text(keyword)?.parse::<f64>().ok()? as usize);
    Count {
        min: get(min).unwrap_or(0),
        max: get(max).unwrap_or(usize::MAX),
    }
}

fn bounds(spot: Spot) -> Bounds {
    let number = |keyword| Decimal::parse(spot.text(keyword)?);
    let bound = |keyword, is_open| number(keyword).map(|at| Bound { at, is_open });
    // Before draft 6, `exclusiveMinimum` was a flag beside `minimum`.
    let plain = Bounds {
        min: bound("minimum", spot.flag("exclusiveMinimum")),
        max: bound("maximum", spot.flag("exclusiveMaximum")),
        step: number("multipleOf").filter(|step| step.is_positive()),
    };
    plain.and(Bounds {
        min: bound("exclusiveMinimum", true),
        max: bound("exclusiveMaximum", true),
        step: None,
    })
}
