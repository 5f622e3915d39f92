//! Making a valid value. Each try follows one plan as well as it can, and is then checked against
//! the whole schema, which settles what no plan can: `not`, the "only one" of `oneOf`, and the like.

use std::sync::Arc;

use indexmap::IndexSet;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use tapfuzz_traffic::Value;

use super::declared::{Count, Declared, Schema, Types, names_in};
use super::plan::Plan;
use super::{reserved, scalars};

const TRIES: usize = 24;
/// The work that one value may take, counted in tries and in schemas checked.
const EFFORT: isize = 40_000;
/// The same count for one try.
const TRY: isize = 10;
/// How many bytes of text count as one.
const BYTES: isize = 32;
/// How many optional fields and items one value may have in all.
const EXTRAS: usize = 96;
/// Nothing optional is added below this depth.
const DEEPEST_EXTRA: usize = 6;
const DEEPEST: usize = 48;
/// How often one named schema may stand inside itself.
const RECURSIONS: usize = 3;
pub(super) const MOST_ITEMS: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Taste {
    /// What is required, and no more.
    Least,
    /// The schema's examples and defaults, with the optional fields too.
    Typical,
    Random,
}

/// A valid value, or else the best that could be made. `name` is that of its field.
pub(super) fn make(
    schema: &Declared,
    name: &str,
    taste: Taste,
    rng: &mut StdRng,
) -> Result<Value, Value> {
    let mut maker = Maker {
        rng,
        effort: EFFORT,
        extras: EXTRAS,
        depth: 0,
        enclosing: Vec::new(),
    };
    maker.value(schema, name, taste)
}

pub(super) fn best(made: Result<Value, Value>) -> Value {
    made.unwrap_or_else(|best| best)
}

struct Maker<'r> {
    rng: &'r mut StdRng,
    effort: isize,
    extras: usize,
    depth: usize,
    /// The identities of the named schemas that the value at hand lies in.
    enclosing: Vec<usize>,
}

impl Maker<'_> {
    fn value(&mut self, schema: &Declared, name: &str, taste: Taste) -> Result<Value, Value> {
        if let Some((style, inner)) = &schema.spelled {
            let spell = |value| style.apply(inner, value);
            return self.value(inner, name, taste).map(spell).map_err(spell);
        }
        let mut first = None;
        for attempt in 0..TRIES {
            if self.depth > DEEPEST || self.effort < if attempt == 0 { -EFFORT } else { 0 } {
                break;
            }
            self.effort -= TRY;
            let is_random = taste == Taste::Random || attempt > 1;
            let plan = Plan::new(schema, is_random.then_some(&mut *self.rng));
            let taste = match attempt {
                0 => taste,
                _ if attempt % 2 == 1 && (attempt > 4 || taste != Taste::Random) => Taste::Least,
                _ if attempt < 8 => taste,
                _ => Taste::Random,
            };
            if attempt == 0
                && let Some(example) = self.example(schema, &plan, name, taste)
            {
                return Ok(example);
            }
            let extras = self.extras;
            let made = self.follow(&plan, name, taste, attempt);
            let is_whole = made.is_ok();
            let value = best(made);
            if is_whole && self.passes(schema, &value) {
                return Ok(value);
            }
            self.extras = extras;
            first.get_or_insert(value);
        }
        Err(first.unwrap_or_default())
    }

    fn passes(&mut self, schema: &Declared, value: &Value) -> bool {
        let (is_valid, visits) = schema.check(value);
        self.effort -= visits as isize;
        is_valid
    }

    /// One of the schema's examples that is valid, as many are not.
    fn example(
        &mut self,
        schema: &Declared,
        plan: &Plan,
        name: &str,
        taste: Taste,
    ) -> Option<Value> {
        let examples = plan.schemas.iter().flat_map(|schema| &schema.examples);
        let mut examples: Vec<_> = examples.filter(|v| **v != Value::Null).collect();
        match taste {
            Taste::Random if examples.is_empty() || !self.rng.random_ratio(1, 4) => return None,
            Taste::Random => examples.shuffle(self.rng),
            Taste::Least => examples.retain(|example| example.fields().is_empty()),
            Taste::Typical => {}
        }
        let spellings = examples.into_iter().flat_map(scalars::spellings);
        spellings
            .map(|example| without_hidden(schema, example))
            .flat_map(|example| reserved::versions(name, plan.format(), example))
            .find(|example| scalars::has_format(plan, example) && self.passes(schema, example))
    }

    fn follow(
        &mut self,
        plan: &Plan,
        name: &str,
        taste: Taste,
        attempt: usize,
    ) -> Result<Value, Value> {
        let is_random = taste == Taste::Random || attempt > 0;
        let lists = plan.schemas.iter().filter_map(|s| s.choices.as_ref());
        if let Some(choices) = lists.min_by_key(|choices| choices.len()) {
            let is_blank = |value: &&Value| **value == Value::Null || value.text() == Some("");
            let choice = match is_random {
                true => choices.choose(self.rng),
                false => choices.iter().min_by_key(is_blank),
            };
            return choice.cloned().ok_or(Value::Null);
        }
        let kind = self.kind(plan, taste, attempt).ok_or(Value::Null)?;
        if kind != Types::OBJECT && kind != Types::ARRAY {
            let attempt = attempt + usize::from(is_random);
            let value = scalars::make(plan, kind, name, attempt, self.rng);
            self.effort -= value.text().map_or(0, str::len) as isize / BYTES;
            return Ok(value);
        }
        let outer = self.enclosing.len();
        let times = |identity| self.enclosing.iter().filter(|id| **id == identity).count();
        let recursions = plan.targets.iter().map(|t| times(t.identity)).max();
        let taste = match (recursions.unwrap_or(0), taste) {
            (RECURSIONS.., _) if kind == Types::OBJECT => return Err(Value::Object(Vec::new())),
            (0, _) | (1, Taste::Random) if self.depth < DEEPEST_EXTRA => taste,
            _ => Taste::Least,
        };
        let identities = plan.targets.iter().map(|target| target.identity);
        self.enclosing.extend(identities);
        self.depth += 1;
        let made = match kind {
            Types::OBJECT => self.object(plan, taste),
            _ => self.array(plan, name, taste),
        };
        self.depth -= 1;
        self.enclosing.truncate(outer);
        made
    }

    fn kind(&mut self, plan: &Plan, taste: Taste, attempt: usize) -> Option<Types> {
        let (allowed, hinted) = plan.types();
        let is_random = taste == Taste::Random || attempt > 1;
        let types = match hinted {
            _ if attempt >= TRIES / 2 => allowed,
            Types::NONE if is_random && plan.format().is_none() => allowed,
            Types::NONE => allowed.and(Types::STRING),
            _ => hinted,
        };
        let mut kinds = types.each().map(|(_, kind)| kind);
        if !is_random {
            return kinds.next();
        }
        // Null is valid for many fields, and tells little about any.
        let is_rare = attempt == 0 && types != Types::NULL && !self.rng.random_ratio(1, 4);
        let kinds = kinds.filter(|kind| !is_rare || *kind != Types::NULL);
        kinds.choose(self.rng)
    }

    /// Whether there is room for one more optional part, which is then counted.
    fn spend(&mut self) -> bool {
        let has_room = self.extras > 0 && self.effort > EFFORT / 4;
        self.extras -= usize::from(has_room);
        has_room
    }

    fn array(&mut self, plan: &Plan, name: &str, taste: Taste) -> Result<Value, Value> {
        let count = plan.count(|schema| schema.item_count);
        let is_unique = plan.schemas.iter().any(|schema| schema.unique_items);
        let listed = plan.schemas.iter().map(|s| s.prefix_items.len()).max();
        let listed = listed.unwrap_or(0);
        let mut owed: Vec<&Schema> = Vec::new();
        for (wanted, times) in plan.schemas.iter().filter_map(|s| s.contains.as_ref()) {
            owed.extend(vec![wanted; times.min.min(MOST_ITEMS)]);
        }
        let wish = match taste {
            Taste::Least => 0,
            Taste::Typical => listed.max(1),
            Taste::Random => self.rng.random_range(0..=listed + 3),
        };
        let needed = count.and(Count::at_least(owed.len())).min;
        let room_to_owe = if owed.is_empty() {
            0
        } else {
            listed + owed.len()
        };
        let length = count.nearest(wish.max(room_to_owe)).min(MOST_ITEMS);
        let (mut items, mut is_whole) = (Vec::new(), true);
        for index in 0..length {
            let is_needed = index < needed || !owed.is_empty();
            if !is_needed && !self.spend() {
                break;
            }
            let mut all = plan.item(index);
            if index + owed.len() >= length {
                all.extend(owed.pop().cloned());
            }
            if all.is_empty() {
                all.extend(plan.schemas.iter().filter_map(|s| s.last_items.clone()));
            }
            let schema = Declared::all(all);
            let mut made = self.value(&schema, name, taste);
            for _ in 0..if is_unique { 4 * TRIES } else { 0 } {
                if !made.as_ref().is_ok_and(|item| items.contains(item)) {
                    break;
                }
                made = self.value(&schema, name, Taste::Random);
            }
            is_whole &= made.is_ok() || !is_needed;
            match made {
                Ok(item) if is_needed || !is_unique || !items.contains(&item) => items.push(item),
                Err(item) if is_needed => items.push(item),
                _ => break,
            }
        }
        judged(Value::Array(items), is_whole)
    }

    fn object(&mut self, plan: &Plan, taste: Taste) -> Result<Value, Value> {
        let count = plan.count(|schema| schema.property_count);
        let required = plan.schemas.iter().flat_map(|schema| &schema.required);
        let tags = plan
            .schemas
            .iter()
            .filter_map(|schema| schema.discriminator.as_ref());
        let required = required.chain(tags.map(|discriminator| &discriminator.property));
        let required: IndexSet<&str> = required.map(|name| &**name).collect();
        let mut names = names_in(&plan.schemas);
        names.extend(&required);
        // Leaving out one field that a shunned schema requires is enough to violate it.
        for shunned in plan.shunned.iter().filter(|s| s.properties.is_empty()) {
            let mut wanted = shunned.required.iter().map(|name| &**name);
            if let Some(name) = wanted.rfind(|name| !required.contains(name)) {
                names.shift_remove(name);
            }
        }
        let share = match taste {
            Taste::Least => 0.0,
            Taste::Typical => 1.0,
            Taste::Random => {
                let most = (24.0 / (names.len() * self.depth).max(1) as f64).min(1.0);
                self.rng.random_range(0.0..=most)
            }
        };
        let (mut fields, mut is_whole) = (Vec::new(), true);
        let mut optional = count.max.saturating_sub(required.len());
        let mut unused = Vec::new();
        for name in names {
            let is_required = required.contains(name);
            let is_wanted = is_required || (optional > 0 && self.rng.random_bool(share));
            if !is_wanted {
                unused.push(name.to_owned());
                continue;
            }
            let schema = plan.field(name);
            let made = match tag(plan, name).filter(|tag| schema.admits(tag)) {
                Some(tag) => Ok(tag),
                None if schema.is_hidden() || !(is_required || self.spend()) => continue,
                None => self.value(&schema, name, taste),
            };
            if made.is_ok() || is_required {
                is_whole &= made.is_ok();
                optional = optional.saturating_sub(usize::from(!is_required));
                fields.push((name.to_owned(), best(made)));
            }
        }
        let is_map = plan.schemas.iter().any(|schema| {
            let says_much = |other: &Schema| other.likely_types() != Types::NONE;
            !schema.pattern_properties.is_empty()
                || schema.other_properties.as_ref().is_some_and(says_much)
        });
        let further = usize::from(is_map && self.rng.random_bool(share) && self.spend());
        let size = count.nearest(fields.len() + further).min(MOST_ITEMS);
        unused.shuffle(self.rng);
        unused.truncate(if further > 0 { 0 } else { unused.len() });
        for _ in 0..size.saturating_sub(fields.len()) * 4 {
            if fields.len() >= size || self.effort < -EFFORT {
                break;
            }
            let name = unused.pop().unwrap_or_else(|| self.key(plan));
            let schema = plan.field(&name);
            if !fields.iter().any(|(known, _)| *known == name)
                && !schema.is_hidden()
                && let Ok(value) = self.value(&schema, &name, taste)
            {
                fields.push((name, value));
            }
        }
        judged(Value::Object(fields), is_whole)
    }

    /// The name of a field that the schema does not list.
    fn key(&mut self, plan: &Plan) -> String {
        let patterns = plan.schemas.iter().flat_map(|s| &s.pattern_properties);
        let key = Declared {
            pattern: patterns.choose(self.rng).map(|(one, _)| Arc::clone(one)),
            length: Count::at_least(1),
            all_of: (plan.schemas.iter())
                .filter_map(|schema| schema.property_names.clone())
                .collect(),
            ..Declared::of(Types::STRING)
        };
        let key = best(self.value(&key, "", Taste::Random));
        key.text().unwrap_or_default().to_owned()
    }
}

fn judged(value: Value, is_whole: bool) -> Result<Value, Value> {
    if is_whole { Ok(value) } else { Err(value) }
}

/// The value of the field `name`, if it is a discriminator.
fn tag(plan: &Plan, name: &str) -> Option<Value> {
    let is_it = |base: &&&Declared| {
        let discriminator = base.discriminator.as_ref();
        discriminator.is_some_and(|d| d.property == name)
    };
    let base = plan.schemas.iter().find(is_it)?;
    Some(Value::String(plan.tag(base, true)?.to_owned()))
}

/// One example often serves both the request and the reply.
fn without_hidden(schema: &Declared, mut example: Value) -> Value {
    if let Value::Object(fields) = &mut example {
        fields.retain(|(name, _)| !schema.hides(name));
    }
    example
}
