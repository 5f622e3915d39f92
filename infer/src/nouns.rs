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
            // An issue or a merge request has a number of its own within its project.
            Some(Part::Body) if !self.is_safe && names::is_among(place.name(), "number iid") => {
                self.owner(place)
            }
            Some(Part::Body) => self.of_field(place),
            _ if is_whole && place.name() == LOCATION => self.noun.clone(),
            _ => None,
        }
    }

    /// The kind of thing that a reply gives the name of, by which a path may call it.
    pub fn named_in_reply(&self, place: &Place) -> Option<String> {
        let is_name = Part::of(place) == Some(Part::Body) && names::is_label(place.name());
        is_name.then(|| self.owner(place))?
    }

    /// Whether the call made the thing of this `noun` that its reply shows at `place`.
    pub fn made(&self, place: &Place, noun: &str) -> bool {
        let in_list = place.keys().count() < place.0.len();
        let creates = || match Protocol::of(self.call).name() {
            Some(name) => names::means_creating(name),
            None => self.call.method == "POST",
        };
        let is_own = self
            .noun
            .as_ref()
            .is_some_and(|own| names::alike(noun, own));
        !self.is_safe && !in_list && is_own && creates()
    }

    /// A bare `id` takes its noun from its object, or else from the call.
    fn of_field(&self, place: &Place) -> Option<String> {
        let noun = names::identified(place.name())?;
        if !noun.is_empty() {
            return Some(noun);
        }
        self.owner(place)
    }

    /// The noun of the object that a field belongs to.
    fn owner(&self, place: &Place) -> Option<String> {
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
    let words = before.filter_map(|segment| match segment {
        Value::String(text) if !text.is_empty() && !looks_like_value(text) => Some(&**text),
        _ => None,
    });
    last_noun(words)
}

/// The noun of a path's words, which come last first. In `/groups/add` that is not the verb.
pub(crate) fn last_noun<'a>(mut words: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let is_verb = |word: &str| names::is_among(word, "add new create edit update delete");
    let word = words.clone().find(|word| !is_verb(word)).or(words.next());
    word.map(names::collection)
}

/// Whether `place`, in the reply to `call`, holds the id of the thing that the call itself made.
pub fn names_own_resource(call: &Call, place: &Place) -> bool {
    let subject = Subject::of(call);
    let noun = subject.in_reply(place);
    noun.is_some_and(|noun| subject.made(place, &noun))
}
