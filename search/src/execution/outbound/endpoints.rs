//! Telling which parts of a request's URL are data, so that an endpoint keeps its name whatever the
//! search sends.

use std::collections::HashSet;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use tapfuzz_infer::{Api, Call, Part, looks_like_value};
use tapfuzz_traffic::Request;

use crate::replies::name::{self, ANY, HOST};

/// When one call has led to this many endpoints that differ in one place, that place is data.
const SIBLINGS: usize = 6;
/// Outside calls it takes this many: only work that a call has left behind can vary there.
const IDLE_SIBLINGS: usize = 64;
const MOST_ENDPOINTS: usize = 1024;

#[derive(Default)]
pub(super) struct Endpoints {
    /// Each with the ids of the calls that have led to it.
    known: IndexMap<String, HashSet<Option<u32>>>,
    /// By the id of a call, whether each segment of its path is a parameter.
    parameters: Vec<Vec<bool>>,
}

/// The call that the app is handling, if any.
#[derive(Default)]
pub(super) struct Caller {
    pub id: Option<u32>,
    /// The values that it carries, in lower case.
    texts: Vec<String>,
}

impl Caller {
    fn has_sent(&self, piece: &str, is_host: bool) -> bool {
        let piece = percent_decode_str(piece).decode_utf8_lossy().to_lowercase();
        self.texts.iter().any(|text| match text.contains("://") {
            true => text.split(['/', '@', '?', '#']).any(|own| own == piece),
            false => *text == piece || (!is_host && text.split('/').any(|own| own == piece)),
        })
    }
}

impl Endpoints {
    pub fn follow(&mut self, api: &Api) {
        let paths = api
            .examples
            .iter()
            .map(|e| &api.operations[e.operation].path);
        let parameters = paths.map(|path| path.iter().map(|s| s.literal().is_none()).collect());
        self.parameters = parameters.collect();
    }

    pub fn caller(&self, call: &Call) -> Caller {
        let parameters = self.parameters.get(call.id as usize);
        let mut texts = Vec::new();
        call.input.walk(&mut |place, value| {
            let is_data = match Part::segment_index(place) {
                Some(index) => parameters.and_then(|all| all.get(index)) == Some(&true),
                None => matches!(Part::of(place), Some(Part::Query | Part::Body)),
            };
            texts.extend(value.text().filter(|_| is_data).map(str::to_lowercase));
        });
        Caller {
            id: Some(call.id),
            texts,
        }
    }

    /// The endpoint of a request. Those that the caller's test has `named` go first.
    pub fn name<'n>(
        &mut self,
        request: &Request,
        caller: &Caller,
        named: impl Iterator<Item = &'n str>,
    ) -> String {
        let exact = name::exact(request);
        let narrowest = |names: &mut dyn Iterator<Item = &str>| {
            let fitting = names.filter(|name| name::covers(name, &exact));
            let best = fitting.min_by_key(|name| name.matches(ANY).count());
            best.map(|name| name::endpoint(name).to_owned())
        };
        let met = self
            .known
            .iter()
            .filter(|(_, ids)| ids.contains(&caller.id));
        let endpoint = narrowest(&mut named.map(|name| name as &str))
            .or_else(|| narrowest(&mut met.map(|(name, _)| &**name)))
            .unwrap_or_else(|| self.new_name(&exact, caller));
        if self.known.len() < MOST_ENDPOINTS || self.known.contains_key(&endpoint) {
            self.known
                .entry(endpoint.clone())
                .or_default()
                .insert(caller.id);
        }
        endpoint
    }

    fn new_name(&self, exact: &str, caller: &Caller) -> String {
        let mut pieces: Vec<_> = exact.split('/').collect();
        for (index, piece) in pieces.iter_mut().enumerate().skip(HOST) {
            let is_value = index > HOST && (*piece == "null" || looks_like_value(piece));
            if !piece.is_empty() && (is_value || caller.has_sent(piece, index == HOST)) {
                *piece = ANY;
            }
        }
        for index in HOST..pieces.len() {
            let narrower = pieces.join("/");
            let own = std::mem::replace(&mut pieces[index], ANY);
            let wider = pieces.join("/");
            let known = self.known.iter();
            let siblings = known.filter(|(name, ids)| {
                ids.contains(&caller.id)
                    && name::covers(&wider, name)
                    && !name::covers(&narrower, name)
            });
            if siblings.count() < caller.id.map_or(IDLE_SIBLINGS, |_| SIBLINGS) {
                pieces[index] = own;
            }
        }
        pieces.join("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(endpoints: &mut Endpoints, url: &str, sent: &str) -> String {
        let caller = Caller {
            id: Some(0),
            texts: vec![sent.into()],
        };
        let request = Request::new(http::Method::GET, url.parse().unwrap());
        endpoints.name(&request, &caller, std::iter::empty())
    }

    #[test]
    fn ids_and_what_the_call_carries_are_no_part_of_a_name() {
        for (url, sent, expected) in [
            (
                "https://a.test/v1/users/4711?x=1",
                "",
                "GET https://a.test/v1/users/*",
            ),
            (
                "https://a.test/towns/Oslo/sky",
                "oslo",
                "GET https://a.test/towns/*/sky",
            ),
            ("http://b.test/hook", "http://b.test/hook", "GET http://*/*"),
        ] {
            assert_eq!(name(&mut Endpoints::default(), url, sent), expected);
        }
    }

    #[test]
    fn a_place_that_keeps_changing_becomes_data() {
        let mut endpoints = Endpoints::default();
        let words = "ant bee cat dog eel fox gnu hen".split(' ');
        let urls = words.map(|word| format!("https://a.test/pets/{word}/food"));
        let names: Vec<_> = urls.map(|url| name(&mut endpoints, &url, "")).collect();
        assert_eq!(names[0], "GET https://a.test/pets/ant/food");
        assert_eq!(names[7], "GET https://a.test/pets/*/food");
    }

    #[test]
    fn what_is_asked_between_calls_cannot_fill_the_table() {
        let mut endpoints = Endpoints::default();
        for word in ('a'..='z').flat_map(|a| ('a'..='z').map(move |b| format!("{a}{b}"))) {
            let url = format!("https://a.test/notify/{word}").parse().unwrap();
            let request = Request::new(http::Method::GET, url);
            endpoints.name(&request, &Caller::default(), std::iter::empty());
        }
        assert_eq!(endpoints.known.len(), IDLE_SIBLINGS + 1);
    }
}
