//! Choosing the fields that get markers, and sending those.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use tapfuzz_infer::{Api, Call, Part, Protocol, is_routine_header};
use tapfuzz_jvm_agent::Sink;
use tapfuzz_traffic::{Place, Step as Turn, Value};

use super::{files, gist, hosts, proof, sinks_of, statements, word};
use crate::lab::{Lab, Trial};
use crate::model::Model;
use crate::{Fault, Stop, Test, solve};

const FAULTS: [Fault; 3] = [
    Fault::SqlInjection,
    Fault::PathTraversal,
    Fault::RequestForgery,
];
/// At how many different sinks of one kind a field is probed for one operation.
const MOST_SINKS: usize = 6;
/// A shorter piece of a value is looked for only as a word of its own.
const TELLING: usize = 3;

/// A method and the segments of a path, without those that are parameters. A call's operation would
/// not do, as the solver may have led it to another path.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Route(String, Vec<Option<Value>>);

/// A field of a route, where all items of an array are one.
type Input = (Route, Place);

#[derive(Default)]
pub(crate) struct Probed {
    /// Trials whose probes can wait for their turn.
    pub waiting: VecDeque<Rc<Trial>>,
    /// The outlines of the sinks, by field, the route that reaches them and their kind.
    outlines: HashMap<(Input, Route, Fault), HashSet<String>>,
    /// The fields that are known to lead out of a folder.
    leaving: Vec<Input>,
    /// By operation, the first test that ended in a successful write, and the texts of that call.
    writes: BTreeMap<usize, (Rc<Test>, Vec<Candidate>)>,
    words: u32,
}

/// One field of one test, which is given one text after another.
pub(super) struct Probe<'l, 'a> {
    lab: &'l mut Lab<'a>,
    fault: Fault,
    test: &'l Test,
    field: &'l Candidate,
}

/// What came of one text.
pub(super) struct Seen {
    /// Those of the probe's kind in the test's last call.
    pub sinks: Vec<Sink>,
    pub is_proof: bool,
}

#[derive(Clone)]
struct Candidate {
    call: usize,
    place: Place,
    /// Empty for a field that the call lacks.
    text: String,
    is_string: bool,
}

impl Probed {
    /// Whether a test leaves alone what lies outside the app's folders, as far as we know how to get
    /// there. Unlike a marker, a dictionary's `..` names something that exists.
    pub fn allows(&self, api: &Api, test: &Test) -> bool {
        let stays = |call: &Call| {
            let (example, mut stays) = (&api.examples[call.id as usize].call, true);
            call.input.walk(&mut |place, value| {
                stays &= !(matches!(value, Value::String(text) if files::may_leave(text))
                    && example.input.get(place) != Some(value)
                    && (self.leaving.iter())
                        .any(|(route, own)| route.has(call) && *own == general(place)));
            });
            stays
        };
        self.leaving.is_empty() || test.calls.iter().all(stays)
    }

    /// Where state outlasts a test, a sink may have a text that another test stored. This gives each
    /// such field, with its write put before `test`.
    fn left_behind(&self, api: &Api, test: &Test, sinks: &[String]) -> Vec<(Test, Candidate)> {
        let mut found = Vec::new();
        for (operation, (write, fields)) in &self.writes {
            if (test.calls.iter()).any(|call| api.operation_of(call) == *operation) {
                continue;
            }
            for field in fields {
                let text = field.text.to_lowercase();
                let is_in = |s: &String| s.contains(&text) || text.contains(&format!("//{s}"));
                if sinks.iter().any(is_in) {
                    let joined = write.calls.iter().chain(&test.calls).collect();
                    found.push((joined, field.clone()));
                }
            }
        }
        found
    }
}

pub(crate) fn reaches_files(trial: &Trial) -> bool {
    !sinks_of(Fault::PathTraversal, &trial.feedback.sinks).is_empty()
}

/// Probes the fields that may reach a sink of the trial's last call, unless that has been done.
pub(crate) fn probe(lab: &mut Lab, trial: &Trial) -> Result<(), Stop> {
    let test = &*trial.test;
    let is_write = trial.succeeded && !test.last().is_safe();
    if (trial.feedback.sinks.is_empty() && !is_write) || is_astray(&lab.model, test.last()) {
        return Ok(());
    }
    let mut candidates = candidates(lab, trial);
    for fault in FAULTS {
        let sinks = sinks_of(fault, &trial.feedback.sinks);
        if sinks.is_empty() || !lab.model.looks_for(fault) {
            continue;
        }
        let texts: Vec<_> = sinks.iter().map(|sink| sink.text.to_lowercase()).collect();
        // A body may lack hundreds of fields, and a write seldom builds its SQL from those.
        let is_worth_it = |field: &&Candidate| {
            let is_body = Part::of(&field.place) == Some(Part::Body);
            let is_near = trial.succeeded && field.place.0.len() <= 2;
            let is_stored = fault == Fault::SqlInjection && texts.iter().any(|text| writes(text));
            !(is_body && field.text.is_empty()) || (is_near && !is_stored)
        };
        for field in candidates.iter().filter(is_worth_it) {
            follow(lab, fault, test, field, &texts)?;
        }
        for (joined, field) in lab.injection.left_behind(lab.model.api, test, &texts) {
            follow(lab, fault, &joined, &field, &texts)?;
        }
    }
    if is_write {
        candidates.retain(|field| field.call + 1 == test.calls.len() && field.text.len() > TELLING);
        let operation = lab.model.api.operation_of(test.last());
        let writes = &mut lab.injection.writes;
        (writes.entry(operation)).or_insert((trial.test.clone(), candidates));
    }
    Ok(())
}

/// Probes one field, if it may be behind these sinks of the test's last call.
fn follow(
    lab: &mut Lab,
    fault: Fault,
    test: &Test,
    field: &Candidate,
    sinks: &[String],
) -> Result<(), Stop> {
    let is_last = field.call + 1 == test.calls.len();
    let outline = outline(&field.text.to_lowercase(), sinks, is_last);
    let is_seen = !outline.is_empty();
    // No text shows where an empty field goes, and a host does not show what follows it.
    let is_blind = field.text.is_empty() || (fault == Fault::RequestForgery && field.is_string);
    if !(is_seen || (is_blind && is_last)) {
        return Ok(());
    }
    let input = field.input(&lab.model, test);
    let key = (input, Route::of(&lab.model, test.last()), fault);
    let known = lab.injection.outlines.entry(key).or_default();
    if known.len() == MOST_SINKS || !known.insert(outline) {
        return Ok(());
    }
    let probe = &mut Probe {
        lab,
        fault,
        test,
        field,
    };
    match fault {
        Fault::SqlInjection => statements::probe(probe, &field.text),
        Fault::PathTraversal => files::probe(probe, &field.text),
        _ => hosts::probe(probe, &field.text, is_seen),
    }
}

fn writes(statement: &str) -> bool {
    let verb = statement.split_whitespace().next();
    matches!(verb, Some("insert" | "update" | "delete" | "merge"))
}

/// Whether the solver has led a call to the path of another operation, whose own calls are probed.
fn is_astray(model: &Model, call: &Call) -> bool {
    let (own, sent) = (model.api.operation_of(call), call.segments());
    let has_path = |operation: usize| {
        let path = &model.api.operations[operation].path;
        let fits = |i| model.is_parameter(operation, i) || path[i].literal() == sent[i].text();
        path.len() == sent.len() && (0..path.len()).all(fits)
    };
    !has_path(own) && (0..model.api.operations.len()).any(has_path)
}

/// The request text of all calls, and the texts that the last one could have too.
fn candidates(lab: &Lab, trial: &Trial) -> Vec<Candidate> {
    let is_request = |place: &Place| Part::of(place).is_some_and(|part| Part::ALL.contains(&part));
    let present = trial.fields(&lab.model).into_iter().filter_map(|field| {
        let is_routine =
            Part::of(&field.place) == Some(Part::Header) && is_routine_header(field.place.name());
        let text = match field.value {
            Value::String(text) | Value::Number(text) => text.clone(),
            Value::Null => String::new(),
            _ => return None,
        };
        (field.free || is_routine).then(|| Candidate {
            call: field.call,
            is_string: !is_routine && text.parse::<f64>().is_err(),
            place: field.place,
            text,
        })
    });
    let absent = lab.model.absent_fields(trial.test.last()).into_iter();
    let absent = absent.filter(|(_, shape)| shape.fields.is_empty() && shape.items.is_none());
    let absent = absent.map(|(place, _)| Candidate {
        call: trial.test.calls.len() - 1,
        place,
        text: String::new(),
        is_string: true,
    });
    let all = present.chain(absent);
    all.filter(|field| is_request(&field.place)).collect()
}

/// What stays the same of the sinks that have a piece of this value. It is empty if none has.
fn outline(value: &str, sinks: &[String], may_be_short: bool) -> String {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces: Vec<_> = value.split(is_gap).filter(|p| !p.is_empty()).collect();
    let has = |sink: &str, piece: &str| match piece.len() < TELLING {
        true => may_be_short && sink.split(is_gap).any(|word| word == piece),
        false => sink.contains(piece),
    };
    let reached = sinks.iter().filter(|s| pieces.iter().any(|p| has(s, p)));
    let outlines = reached.map(|sink| {
        let rest = (pieces.iter()).fold(sink.clone(), |rest, piece| rest.replace(piece, ""));
        gist(&rest) + "\n"
    });
    outlines.collect()
}

fn general(place: &Place) -> Place {
    let is_segment = Part::of(place) == Some(Part::Path);
    let turns = place.0.iter().map(|turn| match turn {
        Turn::Index(_) if !is_segment => Turn::Index(0),
        _ => turn.clone(),
    });
    Place(turns.collect())
}

impl Route {
    fn of(model: &Model, call: &Call) -> Route {
        let operation = model.api.operation_of(call);
        let segments = call.segments().iter().enumerate();
        let literals =
            segments.map(|(i, s)| (!model.is_parameter(operation, i)).then(|| s.clone()));
        Route(Route::method_of(call), literals.collect())
    }

    /// The operations of JSON-RPC and GraphQL share one path.
    fn method_of(call: &Call) -> String {
        let protocol = Protocol::of(call);
        protocol.name().unwrap_or(&call.method).to_owned()
    }

    fn has(&self, call: &Call) -> bool {
        let mut pairs = self.1.iter().zip(call.segments());
        self.0 == Route::method_of(call)
            && self.1.len() == call.segments().len()
            && pairs.all(|(own, sent)| own.as_ref().is_none_or(|own| own == sent))
    }
}

impl Candidate {
    fn input(&self, model: &Model, test: &Test) -> Input {
        (
            Route::of(model, &test.calls[self.call]),
            general(&self.place),
        )
    }
}

impl Probe<'_, '_> {
    /// A word that no earlier test can have left in the app.
    pub fn word(&mut self) -> String {
        self.lab.injection.words += 1;
        word(self.lab.injection.words)
    }

    pub fn send(&mut self, text: String) -> Result<Seen, Stop> {
        let steps = match self.test_with(Value::String(text)) {
            Some(test) => self.lab.examine(self.fault, test)?,
            None => Vec::new(),
        };
        let sinks = steps
            .last()
            .map(|s| sinks_of(self.fault, &s.feedback.sinks));
        Ok(Seen {
            sinks: sinks.into_iter().flatten().cloned().collect(),
            is_proof: proof(self.fault, &steps).is_some(),
        })
    }

    /// See [`Probed::allows`].
    pub fn keep_inside(&mut self) {
        let input = self.field.input(&self.lab.model, self.test);
        self.lab.injection.leaving.push(input);
    }

    /// Rows do not follow the field as they do in other edits: a marker has to be stored by the app.
    fn test_with(&self, value: Value) -> Option<Test> {
        let Candidate { call, place, .. } = self.field;
        let Some(old) = self.test.calls[*call].input.get(place) else {
            return self.test.with_field(*call, place, value);
        };
        let mut test = self.test.clone();
        // A later call may name in its path what this one stores.
        for later in &mut test.calls[call + 1..] {
            let operation = self.lab.model.api.operation_of(later);
            for index in 0..later.segments().len() {
                if later.segments()[index] == *old && self.lab.model.is_parameter(operation, index)
                {
                    solve::put(&mut later.input, &Part::segment(index).0, value.clone())?;
                }
            }
        }
        solve::put(&mut test.calls[*call].input, &place.0, value)?;
        Some(test)
    }
}
