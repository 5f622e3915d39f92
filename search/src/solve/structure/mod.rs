//! Edits that change what a request is made of: a key or an input to add, a type to give a value.

mod fit;

use indexmap::IndexMap;
use tapfuzz_infer::{Call, Part as Area};
use tapfuzz_jvm_agent::{Feature, Need, Source};
use tapfuzz_traffic::{Content, Place, Step, Value};

pub(super) use self::fit::{is_document, is_seen};
use super::answers::XML;
use super::conform::{self, conform, marker};
use super::knob::Part;
use super::{Edit, Spot, texts, views};
use crate::Test;
use crate::model::{Field, Model};

/// Names that would change how the request travels, or turn it into another method's.
const RESERVED: [&str; 14] = [
    "_method",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];
const NAMED_AREAS: [Area; 3] = [Area::Query, Area::Header, Area::Cookie];
const NEW_KEYS: usize = 8;
const PAIR_SEPARATORS: [char; 5] = [';', ',', '&', ' ', '|'];

pub(super) struct Structure<'a> {
    pub model: &'a Model<'a>,
    pub test: &'a Test,
    pub fields: &'a [Field<'a>],
}

impl Structure<'_> {
    pub fn edits(&self, need: &Need) -> Vec<Edit> {
        let mut edits = match need {
            Need::Input { source, name } => Vec::from_iter(self.input(*source, name)),
            Need::Fits { seen, schema } => match Value::from_json(schema.as_bytes(), 64) {
                Ok(schema) if schema.field(XML).is_none() => self.fit(seen, &schema),
                _ => Vec::new(),
            },
            Need::Member { key, members } => self.missing_key(key, members),
            _ => Vec::new(),
        };
        if matches!(
            need,
            Need::Member { .. } | Need::Texts { outcome: true, .. }
        ) {
            for (have, wants) in texts::rewrites(need) {
                edits.extend(
                    wants
                        .iter()
                        .take(NEW_KEYS)
                        .flat_map(|want| self.other_key(have, want)),
                );
            }
        }
        edits.retain(|edit| edit.test != *self.test);
        edits
    }

    fn is_on(&self, feature: Feature) -> bool {
        self.model.options.agent.is_on(feature)
    }

    fn last(&self) -> &Call {
        &self.test.calls[self.test.calls.len() - 1]
    }

    /// The objects that may gain a key, other than the query, the headers and the cookies.
    fn objects(&self) -> impl Iterator<Item = &Field<'_>> {
        self.fields.iter().filter(|field| {
            let is_form = self.test.calls[field.call].content == Some(Content::Form)
                && Area::of(&field.place) == Some(Area::Body)
                && !views::is_inside_string(&field.place);
            let feature = if is_form {
                Feature::Inputs
            } else {
                Feature::Json
            };
            field.free && matches!(field.value, Value::Object(_)) && self.is_on(feature)
        })
    }

    /// Those three, with the names that the last call has in each.
    fn areas(&self) -> impl Iterator<Item = (Area, &Value)> {
        let areas = NAMED_AREAS
            .into_iter()
            .filter(|_| self.is_on(Feature::Inputs));
        areas.filter_map(|area| Some((area, self.last().part(area)?)))
    }

    fn input(&self, source: Source, name: &str) -> Option<Edit> {
        let text = Value::String(marker(name).to_string());
        match source {
            Source::Query => self.add(Area::Query, name, text),
            Source::Header => self.add(Area::Header, name, text),
            Source::Cookie => self.add(Area::Cookie, name, text),
            Source::Body => self.new_body(Content::Text, text),
        }
    }

    fn add(&self, area: Area, name: &str, value: Value) -> Option<Edit> {
        let mut test = self.test.clone();
        let call = test.calls.len() - 1;
        let place = add_input(&mut test.calls[call], area, name, value)?;
        let part = Part::Text;
        Some(Edit {
            test,
            changed: Spot { call, place, part },
        })
    }

    fn new_body(&self, content: Content, value: Value) -> Option<Edit> {
        let mut test = self.test.clone();
        let call = test.calls.len() - 1;
        let last = &mut test.calls[call];
        if last.is_safe() || last.part(Area::Body).is_some() {
            return None;
        }
        last.content = Some(content);
        conform::set(&mut last.input, Area::Body.name().into(), value);
        let json = Value::String("application/json".into());
        conform::set(area_of(last, Area::Header), "content-type".into(), json);
        let (place, part) = (Area::Body.place(), Part::Text);
        Some(Edit {
            test,
            changed: Spot { call, place, part },
        })
    }

    /// A map of the app's that has all the keys of one of our objects is taken to be a copy of it.
    fn missing_key(&self, key: &str, members: &[String]) -> Vec<Edit> {
        // A key that we sent ourselves is being looked up in a table of the app's.
        if self
            .fields
            .iter()
            .any(|field| field.free && field.value.text() == Some(key))
        {
            return Vec::new();
        }
        let is_copy = |object: &Value| {
            let is_member = |own: &String| members.iter().any(|m| m.eq_ignore_ascii_case(own));
            object.fields().iter().all(|(own, _)| is_member(own))
                && object.fields().is_empty() == members.is_empty()
        };
        let mut copies: Vec<_> = self
            .objects()
            .filter(|field| is_copy(field.value))
            .collect();
        copies.sort_by_key(|field| field.value.fields().len() != members.len());
        let mut edits = self.change_all(copies, |field| with_key(field, key, &Value::Null));
        let areas = self.areas().filter(|(_, names)| is_copy(names));
        let text = Value::String(marker(key).to_string());
        edits.extend(areas.filter_map(|(area, _)| self.add(area, key, text.clone())));
        edits.extend(self.missing_pair(key, members));
        edits
    }

    /// The map may also have been cut out of a text such as `a=1;b=2`.
    fn missing_pair(&self, key: &str, members: &[String]) -> Vec<Edit> {
        let mut edits = Vec::new();
        for field in self.fields.iter().filter(|field| field.free) {
            let Value::String(text) = field.value else {
                continue;
            };
            let holds_all = |sign: &char| {
                let holds = |member: &String| text.contains(&format!("{member}{sign}"));
                !members.is_empty() && members.iter().all(holds)
            };
            let Some(sign) = ['=', ':'].into_iter().find(holds_all) else {
                continue;
            };
            let mut separators = PAIR_SEPARATORS;
            separators.sort_by_key(|&separator| !text.contains(separator));
            let longer = separators.map(|next| format!("{text}{next}{key}{sign}{}", marker(key)));
            edits.extend(longer.into_iter().filter_map(|text| {
                let (test, changed) = (
                    field.set_text(self.test, text)?,
                    Spot::new(field, Part::Text),
                );
                Some(Edit { test, changed })
            }));
        }
        edits
    }

    /// The app has compared one of our keys with another.
    fn other_key(&self, own: &str, wanted: &str) -> Vec<Edit> {
        let has = |object: &Value, key: &str| {
            object
                .fields()
                .iter()
                .any(|(name, _)| name.eq_ignore_ascii_case(key))
        };
        let applies = |object: &Value| has(object, own) && !has(object, wanted);
        let holders = || {
            self.objects()
                .filter(|field| applies(field.value))
                .collect()
        };
        let mut edits = self.change_all(holders(), |field| with_key(field, wanted, &Value::Null));
        edits.extend(self.change_all(holders(), |field| {
            let mut fields = field.value.fields().to_vec();
            let renamed = fields
                .iter_mut()
                .filter(|(key, _)| key.eq_ignore_ascii_case(own));
            renamed.for_each(|(key, _)| wanted.clone_into(key));
            Value::Object(fields)
        }));
        let areas = self.areas().filter(|(_, names)| applies(names));
        let text = Value::String(marker(wanted).to_string());
        edits.extend(areas.filter_map(|(area, _)| self.add(area, wanted, text.clone())));
        edits
    }

    /// One edit for each field, or for all that are items of the same arrays.
    fn change_all(&self, fields: Vec<&Field>, change: impl Fn(&Field) -> Value) -> Vec<Edit> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for field in fields {
            let keys: Vec<_> = field.place.keys().collect();
            let key = (
                field.call,
                keys,
                field.place.0.len(),
                Area::segment_index(&field.place),
            );
            groups.entry(key).or_default().push(field);
        }
        let edits = groups.values().filter_map(|group| {
            let mut changes = group.iter();
            let test = changes.try_fold(self.test.clone(), |test, f| f.set(&test, change(f)))?;
            let changed = Spot::new(group[0], Part::Text);
            Some(Edit { test, changed })
        });
        edits.collect()
    }
}

/// Gives a call a query parameter, header or cookie that it lacks, and tells where that went.
pub(super) fn add_input(call: &mut Call, area: Area, name: &str, value: Value) -> Option<Place> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let name = match area {
        Area::Header => name.to_ascii_lowercase(),
        _ => name.to_owned(),
    };
    let is_allowed = !name.is_empty()
        && (area == Area::Query || name.chars().all(is_token))
        && !(RESERVED.contains(&&*name) && (area == Area::Header || name == RESERVED[0]));
    let names = is_allowed
        .then(|| area_of(call, area))
        .filter(|names| names.field(&name).is_none())?;
    conform::set(names, name.clone(), value);
    Some(Place(vec![Step::Key(area.name().into()), Step::Key(name)]))
}

fn area_of(call: &mut Call, area: Area) -> &mut Value {
    if call.part(area).is_none() {
        conform::set(
            &mut call.input,
            area.name().into(),
            Value::Object(Vec::new()),
        );
    }
    call.part_mut(area).expect("it was just added")
}

fn with_key(field: &Field, key: &str, schema: &Value) -> Value {
    let mut object = field.value.clone();
    let value = conform(schema, &Value::Null, &format!("{}.{key}", field.place));
    conform::set(&mut object, key.to_owned(), value);
    object
}
