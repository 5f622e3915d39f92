//! The API, with what the search has learned of it: which inputs it may change, and how.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use tapfuzz_infer::{Api, Call, Part, Segment, Shape, is_routine_header, words};
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Place, Step, Value, is_credential_name};

use crate::kin::Kin;
use crate::rules::risk::mentions;
use crate::{Fault, Options, Rules, Technique, Test, addresses, replies, rows, solve};

/// How many values that the app has asked for are kept for one field.
const ACCEPTED: usize = 32;

pub(crate) struct Model<'a> {
    pub api: &'a Api,
    /// Operation and position of the segments that looked literal, but take any value.
    pub open_segments: HashSet<(usize, usize)>,
    pub unique: Vec<Unique>,
    pub options: &'a Options,
    pub rules: &'a Rules,
    pub kin: Kin<'a>,
    /// Values that the app has asked for and then taken, by operation and place.
    accepted: HashMap<(usize, Place), Vec<Value>>,
}

/// A place at which the app accepts each value only once.
pub(crate) struct Unique {
    pub operation: usize,
    pub place: Place,
    /// What the seed that showed this had there.
    pub value: Value,
}

/// One part of one call of a test.
#[derive(Clone, Debug)]
pub(crate) struct Field<'a> {
    pub call: usize,
    pub place: Place,
    pub value: &'a Value,
    /// When false, a blind change would only spoil the call, and it takes a hint to make one.
    pub free: bool,
}

impl<'a> Model<'a> {
    pub fn new(api: &'a Api, rules: &'a Rules, options: &'a Options) -> Model<'a> {
        Model {
            api,
            open_segments: HashSet::new(),
            unique: Vec::new(),
            options,
            rules,
            kin: Kin::of(api),
            accepted: HashMap::new(),
        }
    }

    pub fn uses(&self, technique: Technique) -> bool {
        !self.options.off.contains(&technique)
    }

    pub fn looks_for(&self, fault: Fault) -> bool {
        self.uses(Technique::Oracle(fault))
            && (self.uses(Technique::Statuses) || !matches!(fault, Fault::Status(_)))
    }

    /// Whether a call may be sent, whichever strategy has made it.
    pub fn permit(&self, call: &Call) -> bool {
        let keeps_phones = |call: &Call| {
            // A schema's example number may be somebody's too.
            let example = Some(&self.api.examples[call.id as usize]).filter(|e| e.status.is_some());
            let mut keeps = true;
            call.input.walk(&mut |place, value| {
                keeps &= value.text().is_none()
                    || Part::of(place) == Some(Part::Replies)
                    || !is_phone(place.name(), value)
                    || example.is_some_and(|example| example.call.input.get(place) == Some(value));
            });
            keeps
        };
        self.rules.permit(self.api, call)
            && replies::are_sound(call)
            && (!self.options.is_remote || keeps_phones(call))
    }

    pub fn accept(&mut self, call: &Call, place: &Place, value: &Value) {
        let key = (self.api.operation_of(call), place.clone());
        let values = self.accepted.entry(key).or_default();
        if values.len() < ACCEPTED && !values.contains(value) {
            values.push(value.clone());
        }
    }

    pub fn accepted(&self, call: &Call, place: &Place) -> &[Value] {
        let key = (self.api.operation_of(call), place.clone());
        self.accepted.get(&key).map_or(&[], |values| values)
    }

    /// The fields and next positions that a call lacks, though its operation takes them.
    pub fn absent_fields(&self, call: &Call) -> Vec<(Place, &'a Shape)> {
        let operation = &self.api.operations[self.api.operation_of(call)];
        let mut absent = Vec::new();
        let mut note = |place: &Place, step: Step, shape: &'a Shape| {
            let place = Place([&place.0[..], &[step]].concat());
            if call.input.get(&place).is_none()
                && self.freedom(call, &place, &Value::Null) == Some(true)
            {
                absent.push((place, shape));
            }
        };
        let mut visit = |place: &Place, value: &Value| {
            if let Some(shape) = operation.input.at(place) {
                match value {
                    Value::Object(_) if Part::of(place).is_some() => {
                        for (name, field) in &shape.fields {
                            note(place, Step::Key(name.clone()), field);
                        }
                    }
                    Value::Array(items) => {
                        if let Some(next) = shape.positions.iter().flatten().nth(items.len()) {
                            note(place, Step::Index(items.len()), next);
                        }
                    }
                    _ => {}
                }
            }
        };
        call.input.walk(&mut visit);
        for part in [Part::Query, Part::Header, Part::Cookie] {
            if call.part(part).is_none() {
                visit(&part.place(), &Value::Object(Vec::new()));
            }
        }
        absent
    }

    /// The name of a field, which for a path segment is that of its parameter.
    pub fn name<'n>(&self, call: &Call, place: &'n Place) -> &'n str
    where
        'a: 'n,
    {
        let path = &self.api.operations[self.api.operation_of(call)].path;
        match Part::segment_index(place).and_then(|index| path.get(index)) {
            Some(Segment::Parameter { name, .. }) => name,
            _ => place.name(),
        }
    }

    /// The parts of a test that may change, with the cells of its rows. Its last call goes first.
    pub fn fields<'t>(&self, test: &'t Test) -> Vec<Field<'t>> {
        let calls = (0..test.calls.len()).rev();
        calls
            .flat_map(|index| self.fields_and_cells(test, index))
            .collect()
    }

    /// Those of one call, without the cells. Few blind changes to a row would get into its table.
    pub fn fields_of<'t>(&self, test: &'t Test, index: usize) -> Vec<Field<'t>> {
        let mut fields = self.fields_and_cells(test, index);
        fields.retain(|field| !field.is_cell());
        fields
    }

    fn fields_and_cells<'t>(&self, test: &'t Test, index: usize) -> Vec<Field<'t>> {
        let call = &test.calls[index];
        let mut fields = Vec::new();
        call.input.walk(&mut |place, value| {
            if let Some(free) = self.freedom(call, place, value) {
                fields.push(Field {
                    call: index,
                    place: place.clone(),
                    value,
                    free,
                });
            }
        });
        fields
    }

    /// See [`Field::free`]. What must not change at all has none.
    fn freedom(&self, call: &Call, place: &Place, value: &Value) -> Option<bool> {
        let (part, name) = (Part::of(place)?, place.name());
        let is_credential = part == Part::Cookie || is_credential_name(name);
        let is_session = matches!(value, Value::Link(link) if self.api.logs_in(link.call));
        if (place.0.len() == 1 && part != Part::Body)
            || (is_session && is_credential)
            || (self.options.is_remote && is_phone(name, value))
            || self.api.is_envelope(call, place)
            || self.rules.is_frozen(self.api, call, place)
        {
            return None;
        }
        match part {
            Part::Path if self.options.is_remote && !call.is_safe() => None,
            Part::Path => {
                Some(self.is_parameter(self.api.operation_of(call), Part::segment_index(place)?))
            }
            Part::Header if name == "content-type" => None,
            Part::Header => Some(!is_credential && !is_routine_header(name)),
            Part::Cookie => Some(!is_credential_name(name)),
            Part::Rows => rows::is_content(place).then_some(true),
            Part::Replies => replies::freedom(call, place),
            // Wrong passwords may lock our own user out, and a wrong session gets nowhere.
            Part::Query | Part::Body => {
                let is_secret = is_credential && self.api.logs_in(call.id);
                let is_ticket = is_session && (name == "params" || is_session_name(name));
                Some(
                    !is_secret && !is_ticket && !self.api.is_unnamed_credential(call, place, value),
                )
            }
        }
    }

    /// Whether a header or cookie only has a credential's name, and holds none from a recording or a
    /// login. Blind changes would be wasted on it, but the solver has nothing to spoil.
    pub fn is_made_up_credential(&self, call: &Call, place: &Place) -> bool {
        let example = &self.api.examples[call.id as usize];
        matches!(Part::of(place), Some(Part::Header | Part::Cookie))
            && is_credential_name(place.name())
            && matches!(call.input.get(place), Some(Value::String(_)))
            && (example.status.is_none() || example.call.input.get(place).is_none())
    }

    /// The last of `calls`, with those that it links to and those that made what its path names.
    pub fn essentials(&self, calls: &[impl Borrow<Call>]) -> Test {
        let call = |index: usize| -> &Call { calls[index].borrow() };
        let last = call(calls.len() - 1);
        let made_subject = |index: usize| {
            let (maker, end) = (call(index), call(index).segments().len());
            let operation = self.api.operation_of(maker);
            matches!(&*maker.method, "POST" | "PUT")
                && matches!(maker.segments().last(), Some(Value::String(_)))
                && self.is_parameter(operation, end - 1)
                && operation != self.api.operation_of(last)
                && maker.segments().iter().enumerate().all(|(i, segment)| {
                    !self.is_parameter(operation, i) || last.segments().contains(segment)
                })
        };
        Test::needed(
            calls,
            |index| self.api.logs_in(call(index).id),
            made_subject,
        )
        .into_iter()
        .map(call)
        .collect()
    }

    pub fn is_parameter(&self, operation: usize, segment: usize) -> bool {
        let known = self.api.operations[operation].path.get(segment);
        matches!(known, Some(Segment::Parameter { .. }))
            || self.open_segments.contains(&(operation, segment))
    }

    /// How many segments the paths of two operations begin with alike.
    pub fn common_path(&self, one: usize, other: usize) -> usize {
        let [one, other] = [one, other].map(|index| &self.api.operations[index].path);
        let pairs = one.iter().zip(other);
        pairs
            .take_while(|(a, b)| a.literal() == b.literal())
            .count()
    }

    /// The operation's method and template, such as `GET /orders/{orderId}`.
    pub fn operation_name(&self, call: &Call) -> String {
        let index = self.api.operation_of(call);
        let operation = &self.api.operations[index];
        operation.name(|segment| self.open_segments.contains(&(index, segment)))
    }

    pub fn shape(&self, call: &Call, place: &Place) -> Option<&'a Shape> {
        let operation = &self.api.operations[self.api.operation_of(call)];
        match Part::segment_index(place) {
            Some(index) => match operation.path.get(index)? {
                Segment::Parameter { shape, .. } => Some(shape),
                Segment::Literal(_) => None,
            },
            None if Part::of(place) == Some(Part::Replies) => {
                replies::shape(&self.options.third_parties, call, place)
            }
            None => operation.input.at(place),
        }
    }

    /// The format that the recording shows for a field, or else that of its value.
    pub fn format(&self, test: &Test, field: &Field) -> Format {
        match self.shape(&test.calls[field.call], &field.place) {
            Some(shape) => shape.format(),
            None => Format::of(field.value.text().unwrap_or_default()),
        }
    }

    /// Whether we may send `text`, which we made up, in place of a field's value.
    pub fn may_invent(&self, field: &Field, text: &str) -> bool {
        let old = field.value.text().unwrap_or_default();
        let is_phone = self.options.is_remote && Format::of(text).is("phone");
        !is_phone && !addresses::may_be_real(field.place.name(), old, text)
    }
}

impl Field<'_> {
    /// `test` with this field replaced, unless that would make it a call to another path.
    pub fn set(&self, test: &Test, value: Value) -> Option<Test> {
        let is_segment = Part::of(&self.place) == Some(Part::Path);
        if is_segment
            && value
                .text()
                .is_none_or(|text| ["", ".", ".."].contains(&text))
        {
            return None;
        }
        let mut test = test.clone();
        solve::put(&mut test.calls[self.call].input, &self.place.0, value)?;
        rows::follow(&mut test, self);
        Some(test)
    }

    pub fn set_text(&self, test: &Test, text: impl Into<String>) -> Option<Test> {
        self.set(test, self.value.with_text(text))
    }

    /// `test` without this field.
    pub fn remove(&self, test: &Test) -> Option<Test> {
        let mut parent = self.place.clone();
        let last = parent
            .0
            .pop()
            .filter(|_| Part::of(&self.place) != Some(Part::Path))?;
        let mut test = test.clone();
        match (test.calls[self.call].input.get_mut(&parent)?, last) {
            (Value::Object(fields), Step::Key(name)) => fields.retain(|(key, _)| *key != name),
            (Value::Array(items), Step::Index(index)) => drop(items.remove(index)),
            _ => return None,
        }
        Some(test)
    }
}

fn is_session_name(name: &str) -> bool {
    mentions(&words(name), "session ticket key")
}

fn is_phone(name: &str, value: &Value) -> bool {
    let name = name.to_ascii_lowercase();
    ["phone", "mobile", "msisdn", "fax", "sms", "whatsapp"]
        .iter()
        .any(|word| name.contains(word))
        || ["tel", "cell"].contains(&&*name)
        || value
            .text()
            .is_some_and(|text| Format::of(text).is("phone"))
}
