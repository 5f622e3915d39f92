//! One way through a schema's unions and conditions.

use rand::RngExt;
use rand::rngs::StdRng;

use super::declared::{Count, Declared, MOST_APPLYING, Schema, Target, Types, is_among};

/// The schemas that one value is to satisfy.
pub(super) struct Plan<'a> {
    pub schemas: Vec<&'a Declared>,
    /// Those that it is to violate.
    pub shunned: Vec<&'a Declared>,
    /// The references that were followed, outermost first.
    pub targets: Vec<&'static Target>,
}

impl<'a> Plan<'a> {
    /// The part that all plans share.
    pub fn certain(schema: &'a Declared) -> Plan<'a> {
        let mut plan = Plan {
            schemas: Vec::new(),
            shunned: Vec::new(),
            targets: Vec::new(),
        };
        plan.add(schema);
        plan
    }

    /// Without `rng`, each union gives its first branch that is more than null.
    pub fn new(schema: &'a Declared, mut rng: Option<&mut StdRng>) -> Plan<'a> {
        let mut plan = Plan::certain(schema);
        let mut next = 0;
        while let Some(&schema) = plan.schemas.get(next) {
            next += 1;
            plan.shunned.extend(schema.not.as_deref());
            if let Some(chosen) = plan.choose(&schema.one_of, rng.as_deref_mut()) {
                let others = schema.one_of.iter().map(|branch| &**branch);
                plan.shunned
                    .extend(others.filter(|other| !std::ptr::eq(*other, chosen)));
            }
            plan.choose(&schema.any_of, rng.as_deref_mut());
            for [test, then, otherwise] in &schema.conditions {
                if rng.as_mut().is_none_or(|rng| rng.random()) {
                    plan.add(test);
                    plan.add(then);
                } else {
                    plan.shunned.push(test);
                    plan.add(otherwise);
                }
            }
            // A base that only its discriminator ties to subtypes stands for one of them.
            let mapping = schema
                .discriminator
                .as_ref()
                .map_or(&[][..], |d| &d.mapping);
            if !mapping.is_empty() && plan.tag(schema, false).is_none() {
                let index = rng.as_mut().map_or(0, |r| r.random_range(0..mapping.len()));
                let (_, target) = mapping[index];
                if let Some(subtype) = target.schema.get().filter(|_| schema.one_of.is_empty()) {
                    plan.targets.push(target);
                    plan.add(subtype);
                }
            }
        }
        plan
    }

    fn add(&mut self, schema: &'a Declared) {
        for schema in schema.certain() {
            if self.schemas.len() < MOST_APPLYING && !is_among(schema, &self.schemas) {
                self.schemas.push(schema);
                self.targets.extend(schema.reference);
            }
        }
    }

    fn choose(&mut self, union: &'a [Schema], rng: Option<&mut StdRng>) -> Option<&'a Declared> {
        let is_in = |schema: &Schema| is_among(schema, &self.schemas);
        let is_taken = |branch: &&Schema| {
            let target = branch.reference.and_then(|target| target.schema.get());
            is_in(branch) || target.is_some_and(is_in)
        };
        let chosen = union.iter().find(is_taken).or_else(|| match rng {
            Some(rng) if !union.is_empty() => union.get(rng.random_range(0..union.len())),
            _ => union.iter().min_by_key(|one| one.types == Types::NULL),
        })?;
        self.add(chosen);
        Some(chosen)
    }

    /// What the discriminator of `base` has to say: the key that maps to the subtype in this plan,
    /// or else, if `by_name`, the subtype's name.
    pub fn tag(&self, base: &'a Declared, by_name: bool) -> Option<&'a str> {
        let mapping = &base.discriminator.as_ref()?.mapping;
        let is_planned = |target: &Target| {
            let schema = target.schema.get();
            schema.is_some_and(|schema| is_among(schema, &self.schemas))
        };
        let is_base = |target: &Target| {
            let schema = target.schema.get();
            schema.is_some_and(|schema| std::ptr::eq(&**schema, base))
        };
        let planned = mapping.iter().filter(|(_, target)| is_planned(target));
        let mapped = planned.min_by_key(|(_, target)| is_base(target));
        mapped.map(|(tag, _)| &**tag).or_else(|| {
            let branches = base.one_of.iter().chain(&base.any_of);
            let targets = branches.filter_map(|branch| branch.reference);
            let mut targets = targets.chain(self.targets.iter().copied());
            let subtype = targets.find(|target| by_name && is_planned(target))?;
            Some(&*subtype.name)
        })
    }

    /// The types that the value may have, and those of them that the keywords suggest.
    pub fn types(&self) -> (Types, Types) {
        let each = || self.schemas.iter();
        let allowed = each().fold(Types::ANY, |types, schema| types.and(schema.types));
        let hinted = each().fold(Types::NONE, |types, schema| types.or(schema.own_types()));
        (allowed, allowed.and(hinted))
    }

    pub fn count(&self, of: impl Fn(&Declared) -> Count) -> Count {
        let counts = self.schemas.iter().map(|schema| of(schema));
        counts.fold(Count::default(), Count::and)
    }

    pub fn format(&self) -> Option<&'a str> {
        let mut schemas = self.schemas.iter();
        schemas.find_map(|schema| schema.format.as_deref())
    }

    pub fn field(&self, name: &str) -> Schema {
        let all = self.schemas.iter().flat_map(|schema| schema.of_field(name));
        Declared::all(all.cloned().collect())
    }

    pub fn item(&self, index: usize) -> Vec<Schema> {
        let schemas = self.schemas.iter();
        let all = schemas.filter_map(|schema| schema.of_item(index));
        all.cloned().collect()
    }
}
