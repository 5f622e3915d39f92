//! The kind of thing that an id identifies, as the names around it tell.

use tapfuzz_traffic::{Place, Value};

use crate::reply::LOCATION;
use crate::{Call, Part, Protocol, looks_like_value, names};

/// What one call is about.
pub(crate) struct Subject<'a> {
    call: &'a Call,
    is_safe: bool,
    /// The noun in the name of its method or operation, or else of its path's last word.
    pub noun: Option<String>,
}

impl<'a> Subject<'a> {
    pub fn of(call: &'a Call) -> Subject<'a> {
        let noun = match Protocol::of(call).name() {
            Some(name) => names::subject(name),
            None => collection(call, usize::MAX),
        };
        let is_safe = call.is_safe();
        Subject {
            call,
            is_safe,
            noun,
        }
    }

    pub fn in_request(&self, place: &Place) -> Option<String> {
        match Part::segment_index(place) {
            Some(index) => collection(self.call, index),
            // Params by position have no names, and the first is the likeliest to be the subject.
            None if place.to_string() == "body.params[0]" => self.noun.clone(),
            None => self.of_field(place),
        }
    }

    pub fn in_reply(&self, place: &Place) -> Option<String> {
        let is_whole = place.0.len() == 1 || (place.0.len() == 2 && place.name() == "result");
        match Part::of(place) {
            Some(Part::Body) if is_whole => self.noun.clone().filter(|_| !self.is_safe),
            Some(Part::Body) => self.of_field(place),
            _ if is_whole && place.name() == LOCATION => self.noun.clone(),
            _ => None,
        }
    }

    /// A bare `id` takes its noun from its object, or else from the call.
    fn of_field(&self, place: &Place) -> Option<String> {
        let noun = names::identified(place.name())?;
        if !noun.is_empty() {
            return Some(noun);
        }
        let keys: Vec<_> = place.keys().skip(1).map(names::local).collect();
        match keys
            .iter()
            .rev()
            .skip(1)
            .find(|key| !names::is_wrapper(key))
        {
            // At the top, `items` is a page of the collection rather than a kind of thing.
            Some(&"items") if keys.len() == 2 && self.is_safe => self.noun.clone(),
            Some(owner) => names::subject(owner).or_else(|| self.noun.clone()),
            None => self.noun.clone(),
        }
    }
}

/// The noun of the last literal segment before `end`.
pub(crate) fn collection(call: &Call, end: usize) -> Option<String> {
    let before = call.segments().iter().take(end).rev();
    let mut words = before.filter_map(|segment| match segment {
        Value::String(text) if !text.is_empty() && !looks_like_value(text) => Some(text),
        _ => None,
    });
    words.next().map(|word| names::collection(word))
}

/// Whether `place`, in the reply to `call`, holds the id of the thing that the call itself made.
pub fn names_own_resource(call: &Call, place: &Place) -> bool {
    let in_list = place.keys().count() < place.0.len();
    let subject = Subject::of(call);
    let nouns = subject.in_reply(place).zip(subject.noun.as_ref());
    let creates = match Protocol::of(call).name() {
        Some(name) => names::means_creating(name),
        None => call.method == "POST",
    };
    creates && !subject.is_safe && !in_list && nouns.is_some_and(|(a, b)| names::alike(&a, b))
}
