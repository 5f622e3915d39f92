//! Gathering exchanges, one at a time, into the API of each origin.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use http::Method;
use indexmap::{IndexMap, IndexSet};
use tapfuzz_traffic::{Exchange, Limits, Step, Value, is_credential_name};

use crate::call::LOCATION;
use crate::links::Linker;
use crate::template::{self, Visit};
use crate::{
    Api, Call, Example, Operation, Part, Protocol, Segment, Shape, login, names, reply_value,
};

const WORDS: usize = 2000;
const LONGEST_WORD: usize = 80;

pub struct Inference {
    limits: Limits,
    origins: IndexMap<String, Origin>,
}

#[derive(Default)]
struct Origin {
    api: Api,
    linker: Linker,
    visits: Vec<Visit>,
    /// The body of the reply to each example.
    bodies: Vec<Option<Value>>,
    labels: HashSet<String>,
    words: IndexSet<(String, String)>,
}

impl Inference {
    pub fn new(limits: Limits) -> Inference {
        Inference {
            limits,
            origins: IndexMap::new(),
        }
    }

    /// Takes the next exchange. They have to come in the order in which they happened.
    pub fn add(&mut self, exchange: &Exchange) {
        let url = &exchange.request.url;
        if matches!(url.scheme(), "http" | "https") {
            let origin = self.origins.entry(url.origin().ascii_serialization());
            origin.or_default().add(exchange, &self.limits);
        }
    }

    /// The API of each origin, in the order of their first appearance.
    pub fn finish(self) -> Vec<Api> {
        let origins = self.origins.into_iter();
        origins.map(|(name, origin)| origin.finish(name)).collect()
    }
}

impl Origin {
    fn add(&mut self, exchange: &Exchange, limits: &Limits) {
        if is_no_call(exchange) {
            self.api.set_aside += 1;
            return;
        }
        let response = exchange.response.as_ref();
        let status = response.map(|response| response.status);
        let is_page = response
            .and_then(|r| r.headers.media_type())
            .is_some_and(|t| t == "text/html");
        let call = Call::from_request(0, &exchange.request, limits);
        self.api.has_api_calls |= !call.is_safe() || !is_page;
        let mut reply = response.map(|r| reply_value(r, limits)).unwrap_or_default();
        let body = reply.field_mut(Part::Body.name()).map(std::mem::take);
        for (call, body) in crate::protocol::split(call, body, limits) {
            let mut reply = reply.clone();
            if let Value::Object(fields) = &mut reply {
                fields.retain(|(name, _)| name != Part::Body.name());
                fields.splice(..0, body.map(|body| (Part::Body.name().into(), body)));
            }
            self.add_call(call, reply, status);
        }
    }

    fn add_call(&mut self, mut call: Call, reply: Value, status: Option<u16>) {
        call.id = self.api.examples.len() as u32;
        self.linker.link(&mut call);
        self.note_words(&call.input);

        let body = reply.field(Part::Body.name());
        let failed = body.is_some_and(|body| Protocol::of(&call).is_failure(body));
        let succeeded = status.is_some_and(|status| status < 400) && !failed;
        if succeeded {
            self.linker.learn(&call, &reply);
            self.note_words(&reply);
            self.note_labels(&reply, status == Some(201));
        }
        let texts = call.segments().iter().filter_map(Value::text);
        self.visits.push(Visit {
            segments: texts.map(str::to_owned).collect(),
            likeness: body
                .filter(|_| succeeded)
                .and_then(|body| likeness(&call, body)),
        });
        self.bodies.push(body.cloned());
        self.api.examples.push(Example {
            call,
            operation: 0,
            status,
            failed,
        });
    }

    fn note_words(&mut self, message: &Value) {
        message.walk(&mut |place, value| {
            if let Some(text) = value.text()
                && self.words.len() < WORDS
                && text.len() <= LONGEST_WORD
                && matches!(Part::of(place), Some(Part::Path | Part::Query | Part::Body))
                && !is_credential_name(place.name())
            {
                self.words.insert((place.name().into(), text.into()));
            }
        });
    }

    fn note_labels(&mut self, reply: &Value, created: bool) {
        reply.walk(&mut |place, value| {
            let is_label = match place.0.as_slice() {
                [Step::Key(key)] => created && key == LOCATION,
                [_, Step::Index(_)] => Part::of(place) == Some(Part::Body),
                _ => Part::of(place) == Some(Part::Body) && names::is_label(place.name()),
            };
            if let (Value::String(text), true) = (value, is_label)
                && (1..=LONGEST_WORD).contains(&text.len())
            {
                self.labels.insert(text.clone());
            }
        });
    }

    fn finish(mut self, origin: String) -> Api {
        let marks = template::parameters(&self.visits, &self.labels);
        let mut operations: IndexMap<_, Operation> = IndexMap::new();
        for (index, example) in self.api.examples.iter_mut().enumerate() {
            let segments = self.visits[index].segments.iter().zip(&marks[index]);
            let template: Vec<_> = segments
                .map(|(text, &varies)| (!varies).then_some(&**text))
                .collect();
            let entry = operations.entry((
                example.call.method.clone(),
                template.clone(),
                Protocol::of(&example.call),
            ));
            example.operation = entry.index();
            let operation = entry.or_insert_with(|| new_operation(&example.call, &template));
            operation.examples.push(example.call.id);
            operation.calls += 1;
            if let (Protocol::JsonRpc { .. }, Some(Value::Array(_))) = (
                &operation.protocol,
                example
                    .call
                    .part(Part::Body)
                    .and_then(|b| b.field("params")),
            ) {
                let params = operation.input.field("body").field("params");
                params.positions.get_or_insert_default();
            }
            operation.input.add(&example.call.input);
            if let (Some((result, error)), Some(body)) =
                (operation.protocol.outcome_fields(), &self.bodies[index])
            {
                let (shape, name) = match example.failed {
                    true => (&mut operation.error, error),
                    false => (&mut operation.result, result),
                };
                body.field(name).iter().for_each(|value| shape.add(value));
            }
            for (segment, value) in operation.path.iter_mut().zip(example.call.segments()) {
                if let Segment::Parameter { shape, .. } = segment {
                    shape.add(value);
                }
            }
            if let Some(status) = example.status {
                let shape = operation.replies.entry(status).or_default();
                self.bodies[index].iter().for_each(|body| shape.add(body));
            }
        }
        Api {
            origin,
            operations: operations.into_values().collect(),
            login: login::find(&self.api.examples),
            words: self.words.into_iter().collect(),
            ..self.api
        }
    }
}

fn new_operation(call: &Call, template: &[Option<&str>]) -> Operation {
    let mut names = template::parameter_names(template).into_iter();
    let path = template.iter().map(|segment| match segment {
        Some(text) => Segment::Literal((*text).to_owned()),
        None => Segment::Parameter {
            name: names.next().unwrap_or_default(),
            shape: Shape::default(),
        },
    });
    Operation {
        method: call.method.clone(),
        path: path.collect(),
        protocol: Protocol::of(call),
        ..Operation::default()
    }
}

/// See [`Visit::likeness`]. A reply with no fields is like no other.
fn likeness(call: &Call, body: &Value) -> Option<u64> {
    fn keys(value: Option<&Value>) -> BTreeSet<&str> {
        let fields = value.map(Value::fields).unwrap_or_default();
        fields.iter().map(|(name, _)| &**name).collect()
    }
    let fields = keys(Some(body));
    let traits = (&call.method, keys(call.part(Part::Query)), &fields);
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(traits);
    (call.is_safe() && !fields.is_empty()).then_some(hash)
}

/// Whether this is a tunnel, an upgrade, a browser's preflight or the fetching of a static file.
fn is_no_call(exchange: &Exchange) -> bool {
    const EXTENSIONS: &[&str] = &[
        "css", "js", "mjs", "map", "ico", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif",
        "woff", "woff2", "ttf", "otf", "eot", "wasm", "mp4", "webm",
    ];
    let request = &exchange.request;
    let response = exchange.response.as_ref();
    let media = response
        .and_then(|r| r.headers.media_type())
        .unwrap_or_default();
    let extension = request
        .url
        .path()
        .rsplit_once('.')
        .map(|(_, end)| end.to_ascii_lowercase());
    let is_static = match extension {
        Some(end) if EXTENSIONS.contains(&&*end) => end == "map" || !media.ends_with("json"),
        _ => media == "text/css" || media.ends_with("javascript") || media.starts_with("font/"),
    };
    request.method == Method::CONNECT
        || response.is_some_and(|response| response.status == 101)
        || request
            .headers
            .get("access-control-request-method")
            .is_some()
        || (request.method == Method::GET && is_static)
}
