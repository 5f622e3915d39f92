//! What a schema declared, as JSON Schema 2020-12.

use std::collections::HashMap;

use indexmap::IndexSet;
use tapfuzz_traffic::Value;

use super::tree::{Field, Node};
use super::unique;
use crate::schema::declared::{Count, Declared, Schema, Target, Types};
use crate::schema::number::{Bound, Decimal};

/// The named schemas of a document.
#[derive(Default)]
pub(super) struct Components {
    names: IndexSet<String>,
    by_target: HashMap<(usize, usize), String>,
    unwritten: Vec<(String, &'static Target)>,
    written: Vec<(String, Node)>,
    /// No request is described, so a field that only replies have may be required.
    is_for_replies: bool,
}

fn pointer(name: &str) -> String {
    format!("#/components/schemas/{name}")
}

impl Components {
    pub fn for_replies() -> Components {
        Components {
            is_for_replies: true,
            ..Components::default()
        }
    }

    /// A reference to `schema`, which gets a name like `name`.
    pub fn add(&mut self, name: &str, schema: Node) -> Node {
        let name = unique(name, &mut self.names);
        let reference = Node::new().set("$ref", pointer(&name));
        self.written.push((name, schema));
        reference
    }

    pub fn finish(mut self) -> Node {
        while let Some((name, target)) = self.unwritten.pop() {
            let schema = target.schema.get().map(|schema| self.declared(schema));
            self.written.push((name, schema.unwrap_or_default()));
        }
        self.written.sort_by(|a, b| a.0.cmp(&b.0));
        self.written.into_iter().collect()
    }

    fn pointer_to(&mut self, target: &'static Target) -> String {
        let entry = self.by_target.entry((target.document, target.identity));
        pointer(entry.or_insert_with(|| {
            let name = unique(&target.name, &mut self.names);
            self.unwritten.push((name.clone(), target));
            name
        }))
    }

    /// How a value is spelled in a request is for the caller to say.
    pub fn declared(&mut self, schema: &Declared) -> Node {
        if let Some((_, inner)) = &schema.spelled {
            return self.declared(inner);
        }
        if schema.types == Types::NONE {
            return Node::new().set("not", Node::new());
        }
        let reference = schema.reference.map(|target| self.pointer_to(target));
        let own = Node::new().maybe("$ref", reference).and(scalar(schema));
        let own = own.and(self.array(schema)).and(self.object(schema));
        let node = self.combine(schema, own);
        let is_combined = schema.conjuncts().chain(schema.branches()).next().is_some();
        match schema.nullable && is_combined {
            true => Node::any_of([node, Node::of_type("null")]),
            false => node,
        }
    }

    fn many(&mut self, schemas: &[Schema]) -> Vec<Node> {
        schemas.iter().map(|schema| self.declared(schema)).collect()
    }

    fn one(&mut self, schema: Option<&Schema>) -> Option<Value> {
        schema.map(|schema| match schema.types {
            Types::NONE => Value::Bool(false),
            _ => self.declared(schema).into(),
        })
    }

    fn array(&mut self, schema: &Declared) -> Node {
        let contains = schema.contains.as_ref().map(|(wanted, times)| {
            let node = Node::new().set("contains", self.declared(wanted));
            let node = node.maybe("minContains", Some(times.min).filter(|&min| min != 1));
            node.maybe(
                "maxContains",
                Some(times.max).filter(|&max| max < usize::MAX),
            )
        });
        Node::new()
            .filled("prefixItems", self.many(&schema.prefix_items))
            .maybe("items", self.one(schema.items.as_ref()))
            .maybe("unevaluatedItems", self.one(schema.last_items.as_ref()))
            .and(count(schema.item_count, "Items"))
            .filled("uniqueItems", schema.unique_items)
            .and(contains.unwrap_or_default())
    }

    fn object(&mut self, schema: &Declared) -> Node {
        let named = schema.properties.iter();
        let named: Node = named
            .map(|(name, field)| (name, self.declared(field)))
            .collect();
        let matched = schema.pattern_properties.iter();
        let matched: Node = matched
            .map(|(p, field)| (&p.source, self.declared(field)))
            .collect();
        // To a JSON Schema validator, a field that is required is so in requests and replies alike.
        let is_for_replies = self.is_for_replies;
        let is_one_way = |name: &str| {
            let fields = schema
                .certain()
                .into_iter()
                .filter_map(|one| one.properties.get(name));
            fields
                .flat_map(|field| field.certain())
                .any(|field| (field.read_only && !is_for_replies) || field.write_only)
        };
        let required = schema.required.iter().map(String::as_str);
        let required: IndexSet<_> = required.filter(|name| !is_one_way(name)).collect();
        Node::new()
            .filled("properties", named)
            .filled("required", Vec::from_iter(required))
            .filled("patternProperties", matched)
            .maybe(
                "additionalProperties",
                self.one(schema.other_properties.as_ref()),
            )
            .maybe("propertyNames", self.one(schema.property_names.as_ref()))
            .and(count(schema.property_count, "Properties"))
    }

    fn combine(&mut self, schema: &Declared, own: Node) -> Node {
        let discriminator = schema.discriminator.as_ref().map(|discriminator| {
            let mapping = discriminator.mapping.iter();
            let mapping: Node = mapping
                .map(|(tag, to)| (tag, self.pointer_to(to)))
                .collect();
            Node::new()
                .set("propertyName", &*discriminator.property)
                .filled("mapping", mapping)
        });
        let own = own
            .filled("anyOf", self.many(&schema.any_of))
            .filled("oneOf", self.many(&schema.one_of))
            .maybe("not", self.one(schema.not.as_ref()))
            .maybe("discriminator", discriminator);
        let mut all = self.many(&schema.all_of);
        for [test, then, otherwise] in &schema.conditions {
            let node = Node::new().set("if", self.declared(test));
            all.push(
                node.filled("then", self.declared(then))
                    .filled("else", self.declared(otherwise)),
            );
        }
        // Reading wraps a schema to add an example or a type to it, and that need not show.
        let is_added = |(name, _): &(String, Value)| {
            ["type", "examples", "minLength", "minItems", "minProperties"].contains(&&**name)
        };
        if let [inner] = &*all
            && own
                .0
                .iter()
                .all(|field| is_added(field) && (!inner.has(&field.0) || inner.0.contains(field)))
        {
            let added = own.0.into_iter().filter(|(name, _)| !inner.has(name));
            return inner.clone().and(added.collect());
        }
        own.filled("allOf", all)
    }
}

fn scalar(schema: &Declared) -> Node {
    let names = schema.types.each().map(|(name, _)| name);
    let mut names: Vec<_> = names.filter(|_| schema.types != Types::ANY).collect();
    let number = |n: Decimal| Value::Number(n.to_string());
    let bound = |bound: Option<Bound>, closed, open| {
        let keyword = |bound: &Bound| if bound.is_open { open } else { closed };
        Node::from_iter(bound.map(|bound| (keyword(&bound), number(bound.at))))
    };
    let choices = schema
        .choices
        .clone()
        .map(|mut choices| match choices.len() {
            1 => ("const", choices.remove(0)),
            _ => ("enum", choices.value()),
        });
    let is_valid = |example: &&Value| schema.admits(example);
    Node::new()
        .filled(
            "type",
            if names.len() == 1 {
                names.remove(0).value()
            } else {
                names.value()
            },
        )
        .maybe("format", schema.format.as_deref())
        .and(Node::from_iter(choices))
        .and(bound(schema.bounds.min, "minimum", "exclusiveMinimum"))
        .and(bound(schema.bounds.max, "maximum", "exclusiveMaximum"))
        .maybe("multipleOf", schema.bounds.step.map(number))
        .and(count(schema.length, "Length"))
        .maybe(
            "pattern",
            schema.pattern.as_ref().map(|pattern| &*pattern.source),
        )
        .filled("readOnly", schema.read_only)
        .filled("writeOnly", schema.write_only)
        .maybe("xml", schema.xml.clone())
        .filled(
            "examples",
            Vec::from_iter(schema.examples.iter().filter(is_valid).cloned()),
        )
}

fn count(count: Count, of: &str) -> Node {
    Node::new()
        .maybe(&format!("min{of}"), Some(count.min).filter(|&min| min > 0))
        .maybe(
            &format!("max{of}"),
            Some(count.max).filter(|&max| max < usize::MAX),
        )
}
