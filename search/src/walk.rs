//! Trying each parameter's dictionary once, one parameter at a time.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use indexmap::IndexSet;
use tapfuzz_infer::{Part, Protocol, Shape};
use tapfuzz_lattice::Evidence;
use tapfuzz_traffic::{Content, Place, Step, Value, is_credential_name};

use crate::lab::Lab;
use crate::model::{Field, Model};
use crate::{Stop, Technique, Test, rpc};

/// None of them names a user, so none can lock an account.
const FORGERIES: [&str; 3] = ["zq", "Bearer zq.zq.zq", "Basic zq"];

#[derive(Default)]
pub(crate) struct Walk {
    /// The parameters still to walk, for each seed in turn.
    routes: VecDeque<VecDeque<Halt>>,
    /// When those are done: the login, and for each parameter the near misses of its format's
    /// siblings.
    second_round: VecDeque<Halt>,
}

enum Halt {
    Parameter(Rc<Test>, Place),
    Siblings(Rc<Test>, Place),
    /// A test that adds a parameter which its seed lacks.
    Addition(Rc<Test>),
    /// The other ways to write a JSON-RPC request.
    Spellings(Rc<Test>),
    /// Credentials that are malformed.
    Strangers(Rc<Test>),
}

impl Walk {
    /// Walks the next parameter, and tells whether there was one.
    pub fn step(&mut self, lab: &mut Lab) -> Result<bool, Stop> {
        while let Some(seed) = lab.unwalked.pop_front() {
            // Many failed logins may get our address blocked.
            let logs_in = lab.model.api.logs_in(seed.last().id);
            match logs_in {
                _ if !lab.model.uses(Technique::Walk) => {}
                true if lab.model.options.is_remote => {}
                true => self.second_round.extend(route(&lab.model, seed)),
                false => self.routes.push_back(route(&lab.model, seed)),
            }
        }
        self.routes.retain(|route| !route.is_empty());
        let first_round = self.routes.front_mut().and_then(VecDeque::pop_front);
        self.routes.rotate_left(self.routes.len().min(1));
        let tests = match first_round.or_else(|| self.second_round.pop_front()) {
            None => return Ok(false),
            Some(Halt::Addition(test)) => vec![Test::clone(&test)],
            // Their mutants would only be turned away, so they are not kept.
            Some(Halt::Strangers(seed)) => {
                let mut tests = FORGERIES.iter().filter_map(|text| stranger(&seed, text));
                return tests.try_for_each(|test| lab.rehearse(test)).map(|()| true);
            }
            Some(Halt::Spellings(seed)) => spellings(lab, &seed),
            Some(Halt::Siblings(seed, place)) => variants(&lab.model, &seed, &place, siblings),
            Some(Halt::Parameter(seed, place)) => {
                let tests = variants(&lab.model, &seed, &place, dictionary);
                if !lab.model.api.logs_in(seed.last().id) {
                    self.second_round.push_back(Halt::Siblings(seed, place));
                }
                tests
            }
        };
        lab.run_all(tests)?;
        Ok(true)
    }
}

fn route(model: &Model, seed: Rc<Test>) -> VecDeque<Halt> {
    let (last, mut seen) = (seed.calls.len() - 1, HashSet::new());
    let mut parameters = |test: &Rc<Test>| -> Vec<Halt> {
        let mut fields = model.fields_of(test, last);
        // The items of a list are one parameter, and the positions of a tuple are not.
        fields.retain(|field| {
            let shape = model
                .shape(test.last(), &field.place)
                .map(std::ptr::from_ref);
            let keys = field.place.keys().collect::<Vec<_>>().join(".");
            field.free
                && seen.insert((
                    keys,
                    field.place.0.len(),
                    shape,
                    Part::segment_index(&field.place),
                ))
        });
        let halts = fields
            .into_iter()
            .map(|field| Halt::Parameter(test.clone(), field.place));
        halts.collect()
    };
    let mut route = VecDeque::from(parameters(&seed));
    for (place, shape) in model.absent_fields(seed.last()) {
        if let Some(test) = seed.with_field(last, &place, shape.example()).map(Rc::new) {
            route.push_front(Halt::Addition(test.clone()));
            route.extend(parameters(&test));
        }
    }
    if !model.options.is_remote {
        route.insert(route.len().min(1), Halt::Strangers(seed.clone()));
    }
    if matches!(Protocol::of(seed.last()), Protocol::JsonRpc { .. }) {
        route.push_back(Halt::Spellings(seed));
    }
    route
}

/// The values to try for a field of a test. `None` stands for its absence.
type Values = fn(&Model, &Test, &Field) -> IndexSet<Option<Value>>;

fn variants(model: &Model, seed: &Test, place: &Place, values: Values) -> Vec<Test> {
    let fields = model.fields_of(seed, seed.calls.len() - 1);
    let Some(field) = fields.iter().find(|field| field.place == *place) else {
        return Vec::new();
    };
    let change = |value: Option<Value>| match value {
        None => field.remove(seed),
        Some(value) if value == *field.value => None,
        Some(value)
            if value
                .text()
                .is_some_and(|text| !model.may_invent(field, text)) =>
        {
            None
        }
        Some(value) => field.set(seed, value),
    };
    values(model, seed, field)
        .into_iter()
        .filter_map(change)
        .collect()
}

fn dictionary(model: &Model, seed: &Test, field: &Field) -> IndexSet<Option<Value>> {
    let shape = model.shape(seed.last(), &field.place);
    let mut values = model.accepted(seed.last(), &field.place).to_vec();
    values.extend(shape.into_iter().flat_map(Shape::edges));
    if field.value.is_leaf() {
        let words = evidence(model, seed, field).dictionary().into_iter();
        values.extend(words.map(|word| field.value.with_text(word)));
    }
    if Part::of(&field.place) == Some(Part::Body) && seed.last().content == Some(Content::Json) {
        values.extend([
            Value::Null,
            Value::Array(Vec::new()),
            Value::Object(Vec::new()),
        ]);
        values.extend(twin(field.value));
    }
    [None]
        .into_iter()
        .chain(values.into_iter().map(Some))
        .collect()
}

fn siblings(model: &Model, seed: &Test, field: &Field) -> IndexSet<Option<Value>> {
    let words = field
        .value
        .is_leaf()
        .then(|| evidence(model, seed, field).reserve());
    words
        .into_iter()
        .flatten()
        .map(|word| Some(field.value.with_text(word)))
        .collect()
}

/// What the samples show, unless a schema says otherwise or there are none.
fn evidence(model: &Model, seed: &Test, field: &Field) -> Evidence {
    let format = model.format(seed, field);
    let seen = model.shape(seed.last(), &field.place).map(Shape::evidence);
    seen.filter(|seen| seen.format() == format)
        .map_or(Evidence::of(format), Evidence::clone)
}

/// A number or a boolean as its string, and the reverse.
fn twin(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => Some(Value::Bool(true).with_text(text)),
        Value::Link(link) => {
            let mut link = link.clone();
            link.recorded = twin(&link.recorded)?;
            Some(Value::Link(link))
        }
        _ => Some(Value::String(value.text()?.into())),
    }
}

/// The seed with `text` in place of each cookie and each header that holds a credential.
fn stranger(seed: &Test, text: &str) -> Option<Test> {
    let place = Place(
        [Part::Header.name(), "authorization"]
            .map(|key| Step::Key(key.into()))
            .into(),
    );
    let added = seed.with_field(seed.calls.len() - 1, &place, Value::Null);
    let mut test = added.unwrap_or(seed.clone());
    let call = test.calls.last_mut()?;
    call.user = Some(String::new());
    for part in [Part::Header, Part::Cookie] {
        if let Some(fields) = call.part_mut(part) {
            fields.for_each_leaf_mut(&mut |name, leaf| {
                if part == Part::Cookie || is_credential_name(name) {
                    *leaf = Value::String(text.into());
                }
            });
        }
    }
    Some(test)
}

fn spellings(lab: &Lab, seed: &Test) -> Vec<Test> {
    let (call, api) = (seed.last(), lab.model.api);
    let own = api.operation_of(call);
    let others = (0..api.operations.len()).filter(|&operation| operation != own);
    let mut others = others.filter_map(|operation| lab.archive.first_seed(operation));
    let other = others.find(|other| other.calls.len() == 1 && other.last().is_safe());
    let other = other
        .as_ref()
        .and_then(|other| other.last().part(Part::Body));
    let declared = &api.operations[own].declared;
    let names = declared
        .as_ref()
        .map_or(&[][..], |endpoint| &endpoint.params);
    let bodies = call
        .part(Part::Body)
        .map(|request| rpc::spellings(request, names, other));
    let with_body = |body| {
        let mut test = seed.clone();
        *test.calls.last_mut()?.part_mut(Part::Body)? = body;
        Some(test)
    };
    bodies.into_iter().flatten().filter_map(with_body).collect()
}
