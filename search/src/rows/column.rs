//! The values that a column takes.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use tapfuzz_infer::words;
use tapfuzz_jvm_agent::database::{self, Kind};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Value, is_credential_name};

use super::datum::{self, DAY};
use crate::markers;
use crate::rules::risk::mentions;
use crate::solve::conform;

/// New keys lie far above those that the app hands out.
const KEYS: std::ops::Range<i64> = 900_000..1_000_000;
const LONGEST_COPY: usize = 1024;
/// The start of 2024, and of 2036, in seconds. MariaDB's timestamps end in 2038.
const PAST: i64 = 1_704_067_200;
const FUTURE: i64 = 2_082_758_400;

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub described: database::Column,
    /// The values that an enum or a `CHECK` names.
    pub known: Vec<Value>,
    /// The JSON Schema of the property that it is mapped to.
    pub mapped: Option<Value>,
    /// That property cannot be null.
    pub is_required: bool,
}

impl Column {
    pub fn new(described: &database::Column) -> Column {
        Column {
            name: described.name.clone(),
            known: described
                .values
                .iter()
                .cloned()
                .map(Value::String)
                .collect(),
            described: described.clone(),
            mapped: None,
            is_required: false,
        }
    }

    /// Adds what a property asks for, unless it is converted to another type on its way here.
    pub fn map(&mut self, property: &Value, is_required: bool) {
        self.is_required |= is_required;
        let mut property = property.clone();
        match (
            property.field("type").and_then(Value::text),
            self.described.kind,
        ) {
            (Some("string"), Kind::Text)
            | (Some("integer" | "number"), Kind::Integer | Kind::Decimal | Kind::Float) => {}
            (Some("boolean"), Kind::Integer | Kind::Decimal) => {
                let flags = [0.0, 1.0].map(datum::from_number).to_vec();
                property = Value::Object(vec![("enum".into(), Value::Array(flags))]);
            }
            _ => return,
        }
        if let Some(Value::Array(members)) = property.field_mut("enum") {
            // Each class of a hierarchy names its own value of the discriminator.
            if let Some(Value::Array(old)) = self.mapped.as_ref().and_then(|old| old.field("enum"))
            {
                members.retain(|member| !old.contains(member));
                members.splice(..0, old.iter().cloned());
            }
            self.known.clone_from(members);
        }
        self.mapped = Some(property);
    }

    pub fn takes_null(&self) -> bool {
        self.described.nullable && !self.is_required
    }

    /// Whether a value that the table already holds may be written into a test.
    pub fn may_copy(&self, value: &Value) -> bool {
        !self.described.is_computed
            && !is_credential_name(&self.name)
            && value.text().is_none_or(|text| text.len() <= LONGEST_COPY)
    }

    /// None if the column is better left out. `sample` is what another row has in it.
    pub fn fresh(&self, is_key: bool, sample: Option<&Value>, rng: &mut StdRng) -> Option<Value> {
        let kind = self.described.kind;
        let sample = sample.filter(|value| **value != Value::Null && self.may_copy(value));
        let is_opaque = matches!(kind, Kind::Json | Kind::Array | Kind::Other);
        if let Some(known) = self.known.choose(rng).and_then(|known| self.fit(known)) {
            return Some(known);
        }
        if let Some(sample) = sample.filter(|_| !is_key && (is_opaque || rng.random())) {
            return Some(sample.clone());
        }
        let size = self
            .described
            .size
            .filter(|&size| size > 0)
            .unwrap_or(u64::MAX);
        let mut number = |largest: i64| match is_key && largest >= KEYS.end {
            true => rng.random_range(KEYS),
            false => rng.random_range((largest / 10).min(100)..=largest.min(9999)),
        };
        let text = match kind {
            Kind::Integer => number((1 << (size.clamp(2, 32) - 1)) - 1).to_string(),
            Kind::Decimal => {
                let digits = size.saturating_sub(self.described.scale.unwrap_or(0).into());
                number(10_i64.pow(digits.min(9) as u32) - 1).to_string()
            }
            Kind::Float => format!("{}.5", rng.random_range(10..80)),
            Kind::Boolean => rng.random::<bool>().to_string(),
            Kind::Date | Kind::Timestamp => {
                // What has not ended yet is let further into the app.
                let is_end = mentions(
                    &words(&self.name),
                    "until to end ends expiry expires expiration due deadline",
                );
                let moment = if is_end { FUTURE } else { PAST } + rng.random_range(0..365 * DAY);
                return self.fit(&datum::at_seconds(&Value::String(String::new()), moment)?);
            }
            Kind::Time => format!(
                "{}:{}:00",
                rng.random_range(10..20),
                rng.random_range(10..60)
            ),
            Kind::Uuid => Format::named("uuid")?.generate(rng),
            Kind::Binary => {
                format!("{:032x}", rng.random::<u128>())[..2 * size.min(16) as usize].into()
            }
            Kind::Text => self.text(sample.and_then(Value::text), rng),
            _ if self.described.has_default || self.described.nullable => return None,
            Kind::Json | Kind::Array => "{}".into(),
            Kind::Other => "1".into(),
        };
        self.fit(&Value::String(text))
    }

    /// A text that looks like the sample, or else like what the column's name promises.
    fn text(&self, sample: Option<&str>, rng: &mut StdRng) -> String {
        let size = self.described.size.unwrap_or(u64::MAX) as usize;
        let n = rng.random_range(0..1 << 30);
        let format = words(&self.name).last().and_then(|word| match &**word {
            "email" | "mail" => Format::named("email"),
            "url" | "uri" | "link" => Format::named("url"),
            "uuid" | "guid" => Format::named("uuid"),
            _ => Format::named("uuid").filter(|_| size == 36),
        });
        let like = sample.map(|sample| markers::fresh(sample, n));
        let like = like.or(format.map(|format| format.marker(n)));
        like.filter(|text| text.len() <= size).unwrap_or_else(|| {
            let letters = (0..size.min(8)).map(|_| rng.random_range('a'..='z'));
            letters.collect()
        })
    }

    /// The nearest to `value` that both the database and the mapped property take.
    pub fn fit(&self, value: &Value) -> Option<Value> {
        if *value == Value::Null {
            return self.takes_null().then_some(Value::Null);
        }
        let stored = self.store(value)?;
        match &self.mapped {
            Some(schema) => self.store(&conform(schema, &stored, &self.name)),
            None => Some(stored),
        }
    }

    /// `value` in the column's type, if the database takes it.
    pub fn store(&self, value: &Value) -> Option<Value> {
        let database::Column {
            kind,
            size,
            scale,
            values,
            ..
        } = &self.described;
        if self.described.is_computed {
            return None;
        }
        let Some(text) = value.text() else {
            let fits = match value {
                Value::Null => self.described.nullable,
                _ => matches!(kind, Kind::Json | Kind::Array),
            };
            return fits.then(|| value.clone());
        };
        let string = |fits: bool| fits.then(|| Value::String(text.to_owned()));
        let number = |largest: f64| {
            let x = datum::number(value).filter(|x| x.abs() < largest)?;
            let exact = Value::from_json(text.as_bytes(), 0).ok();
            Some((
                x,
                exact
                    .filter(|exact| matches!(exact, Value::Number(_)))
                    .unwrap_or(datum::from_number(x)),
            ))
        };
        match kind {
            _ if !values.is_empty() => string(values.iter().any(|member| member == text)),
            Kind::Integer => {
                let (x, exact) = number(2_f64.powi(size.unwrap_or(64).min(64) as i32 - 1))?;
                let is_plain = text.parse::<i64>().is_ok();
                (x.fract() == 0.0).then(|| {
                    if is_plain {
                        exact
                    } else {
                        datum::from_number(x)
                    }
                })
            }
            Kind::Decimal => {
                let digits = size.filter(|&size| size > 0).unwrap_or(99).min(99) as i32;
                Some(number(10_f64.powi(digits - scale.unwrap_or(0).min(30) as i32))?.1)
            }
            Kind::Float => Some(number(f32::MAX.into())?.1),
            Kind::Boolean => Some(Value::Bool(
                datum::number(value).filter(|x| [0.0, 1.0].contains(x))? == 1.0,
            )),
            Kind::Date => datum::seconds(value)
                .and(text.get(..10))
                .map(|day| Value::String(day.into())),
            Kind::Timestamp if text.len() == 10 => {
                datum::seconds(value).map(|_| Value::String(format!("{text}T00:00:00")))
            }
            Kind::Timestamp => string(datum::seconds(value).is_some()),
            Kind::Uuid => {
                string(text.len() == 36 && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit()))
            }
            Kind::Text => string(
                size.is_none_or(|size| text.chars().count() as u64 <= size) && !text.contains('\0'),
            ),
            _ => string(true),
        }
    }
}
