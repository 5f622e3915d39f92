//! Guessing, from names and paths, which reply gives the value that a request needs.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use tapfuzz_traffic::{Place, Step, Value};

use super::document::Slot;
use crate::nouns::Subject;
use crate::reply::LOCATION;
use crate::{Api, Call, Operation, Part, Protocol, Segment, Shape, names};

/// How many steps into a reply a value is sought.
const DEEPEST: usize = 6;
/// Beside those for ids, the last words of names that stand for one certain thing.
const HANDLES: &str = "hash token number address";
/// The last words of names that do so only after the noun of a thing that the API has.
const TITLES: &str = "name code";
/// The verbs that end the paths of creations, in APIs that do everything by POST.
const MAKING: &str = "create add new insert register put";

/// Where a value can be had.
#[derive(Clone)]
pub(super) struct Source {
    pub operation: usize,
    /// The likeliest first. There are several where the schema says nothing of the reply.
    pub places: Vec<Place>,
}

/// The best operation that makes the thing which a value names, and the best that shows one.
#[derive(Clone, Default)]
pub(super) struct Sources {
    pub maker: Option<Source>,
    pub reader: Option<Source>,
}

/// A value in the reply of an operation.
struct Offer {
    operation: usize,
    place: Place,
    /// Its name, in lower case and without separators.
    name: String,
    /// The kind of thing that its object stands for.
    owner: String,
    is_id: bool,
}

/// A value of a request that may come from a reply.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Want {
    /// As it is written.
    name: String,
    noun: String,
    /// For a path parameter, the [`route`] before it.
    parent: Option<String>,
}

/// What is known of an operation as a source.
struct Profile {
    /// A call that shows [`Subject`] what the operation is about.
    outline: Call,
    noun: String,
    makes: bool,
    /// The names and nouns of its path's parameters, or of its JSON-RPC params.
    needs: Vec<String>,
}

pub(super) struct Guesser<'a> {
    api: &'a Api,
    profiles: Vec<Profile>,
    offers: Vec<Offer>,
    /// Positions in `offers`.
    by_name: HashMap<String, Vec<usize>>,
    by_owner: IndexMap<String, Vec<usize>>,
    by_route: HashMap<String, Vec<usize>>,
    /// By the operation and the parameter that take them.
    declared: HashMap<(String, String), Source>,
    known: HashMap<Want, Sources>,
}

/// A path's literal segments, with `*` for each parameter.
pub(super) fn route(path: &[Segment]) -> String {
    let texts = path.iter().map(|segment| match segment {
        Segment::Literal(text) => text,
        Segment::Parameter { .. } => "*",
    });
    texts
        .collect::<Vec<_>>()
        .join("/")
        .trim_end_matches('/')
        .into()
}

/// Whether its method, or else its name or the end of its path, says so.
pub(super) fn deletes(operation: &Operation) -> bool {
    let name = match operation.path.last() {
        Some(Segment::Literal(last)) => operation.protocol.name().unwrap_or(last),
        _ => "",
    };
    let removes = |word: &String| names::is_among(word, "delete remove destroy");
    operation.method == "DELETE" || names::words(name).iter().any(removes)
}

fn plain(name: &str) -> String {
    names::words(names::local(name)).concat()
}

/// The noun of the last literal segment that has one, which `/pets/findByTag` has in `pets`.
fn path_noun(path: &[Segment]) -> String {
    let mut nouns = path.iter().rev().filter_map(|segment| match segment {
        Segment::Literal(text) => names::subject(text.split(['.', ':']).next()?),
        Segment::Parameter { .. } => None,
    });
    nouns.next().unwrap_or_default()
}

fn is_handle(name: &str) -> bool {
    let words = names::words(name);
    names::is_label(name) || words.last().is_some_and(|w| names::is_among(w, HANDLES))
}

impl Profile {
    fn of(operation: &Operation) -> Profile {
        let text = |text: &str| Value::String(text.into());
        let noun = path_noun(&operation.path);
        let mut input = vec![(Part::Path.name().into(), Value::Array(vec![text(&noun)]))];
        let mut needs = Vec::new();
        if let Protocol::JsonRpc { method } = &operation.protocol {
            let request = Value::from_pairs([("jsonrpc", "2.0"), ("method", method)]);
            input.push((Part::Body.name().into(), request));
            needs.extend(
                operation
                    .declared
                    .iter()
                    .flat_map(|d| &d.params)
                    .map(|n| plain(n)),
            );
        }
        for (index, segment) in operation.path.iter().enumerate() {
            if let Segment::Parameter { name, .. } = segment {
                needs.push(path_noun(&operation.path[..index]));
                needs.extend(Some(plain(name)).filter(|_| names::words(name).len() > 1));
            }
        }
        let outline = Call {
            method: operation.method.clone(),
            input: Value::Object(input),
            ..Call::default()
        };
        let mut profile = Profile {
            noun: Subject::of(&outline).noun.unwrap_or_default(),
            makes: !outline.is_safe(),
            outline,
            needs,
        };
        if let (Protocol::Rest, Some(Segment::Literal(last))) =
            (&operation.protocol, operation.path.last())
        {
            let asks = |word: &String| names::is_among(word, "search find list query");
            profile.makes &= !names::words(last).iter().any(asks);
        }
        profile
    }
}

impl<'a> Guesser<'a> {
    pub fn new(api: &'a Api) -> Guesser<'a> {
        let mut guesser = Guesser {
            api,
            profiles: api.operations.iter().map(Profile::of).collect(),
            offers: Vec::new(),
            by_name: HashMap::new(),
            by_owner: IndexMap::new(),
            by_route: HashMap::new(),
            declared: HashMap::new(),
            known: HashMap::new(),
        };
        for (index, operation) in api.operations.iter().enumerate() {
            if operation.origin.is_some() || deletes(operation) {
                continue;
            }
            guesser.add_offers(index);
            guesser
                .by_route
                .entry(route(&operation.path))
                .or_default()
                .push(index);
            for link in operation
                .declared
                .iter()
                .flat_map(|endpoint| &endpoint.links)
            {
                let source = Source {
                    operation: index,
                    places: vec![link.place.clone()],
                };
                let key = (link.to.clone(), link.parameter.clone());
                guesser.declared.entry(key).or_insert(source);
            }
        }
        guesser
    }

    /// Adds the leaves of an operation's reply that could name something, the nearest first.
    fn add_offers(&mut self, index: usize) {
        let operation = &self.api.operations[index];
        let subject = Subject::of(&self.profiles[index].outline);
        let mut open = VecDeque::new();
        let whole = match operation.protocol {
            Protocol::Rest => {
                open.extend(success(operation).map(|reply| (Part::Body.place(), reply)));
                Part::Body.place()
            }
            Protocol::JsonRpc { .. } => {
                let place = below(&Part::Body.place(), Step::Key("result".into()));
                open.push_back((place.clone(), &operation.result));
                place
            }
            _ => return,
        };
        let result = operation.declared.as_ref().and_then(|d| d.result.as_ref());
        while let Some((place, shape)) = open.pop_front() {
            if place.0.len() <= DEEPEST {
                let fields = shape.fields.iter();
                open.extend(
                    fields.map(|(key, field)| (below(&place, Step::Key(key.clone())), field)),
                );
                open.extend(
                    shape
                        .items
                        .as_deref()
                        .map(|items| (below(&place, Step::Index(0)), items)),
                );
            }
            // A reply that is one value, or a list of them, holds ids or what its own name says.
            let is_bare = place.keys().count() == whole.0.len();
            let name = match is_bare {
                true => result.map_or("id", |(name, _)| name),
                false => place.name(),
            };
            let is_near = place
                .keys()
                .skip(1)
                .filter(|key| !names::is_wrapper(key))
                .count()
                <= 1;
            let is_scalar = shape
                .types
                .iter()
                .any(|kind| ["string", "number"].contains(kind));
            if !is_scalar || !(is_near || is_handle(name)) {
                continue;
            }
            let mut as_id = place.clone();
            as_id.0.truncate(
                match place
                    .0
                    .iter()
                    .rposition(|step| matches!(step, Step::Key(_)))
                {
                    Some(last) if !is_bare => last,
                    _ => usize::MAX,
                },
            );
            let owner = subject
                .in_reply(&below(&as_id, Step::Key("id".into())))
                .unwrap_or_default();
            let noun = names::identified(name);
            let offer = Offer {
                operation: index,
                name: plain(name),
                is_id: is_bare || noun.is_some_and(|n| n.is_empty() || names::alike(&n, &owner)),
                owner,
                place,
            };
            let position = self.offers.len();
            self.by_name
                .entry(offer.name.clone())
                .or_default()
                .push(position);
            self.by_owner
                .entry(offer.owner.clone())
                .or_default()
                .push(position);
            self.offers.push(offer);
        }
    }

    /// Where the value at `place`, in a call of the operation at `taker`, can be had.
    pub fn sources(&mut self, taker: usize, place: &Place) -> Sources {
        let Some((name, want)) = self.want(taker, place) else {
            return Sources::default();
        };
        let mut sources = want.map_or_else(Sources::default, |want| {
            let known = self.known.get(&want).cloned();
            let sources = known.unwrap_or_else(|| self.seek(&want));
            self.known.entry(want).or_insert(sources).clone()
        });
        sources.maker = self.sibling(taker, place).or(sources.maker);
        let endpoint = self.api.operations[taker].declared.iter();
        let mut aliases =
            endpoint.flat_map(|endpoint| endpoint.id.clone().into_iter().chain([endpoint.route()]));
        if let Some(source) = aliases.find_map(|alias| self.declared.get(&(alias, name.clone()))) {
            sources.reader = sources.reader.or(sources.maker);
            sources.maker = Some(source.clone());
        }
        for source in [&mut sources.maker, &mut sources.reader] {
            source.take_if(|source| source.operation == taker);
        }
        sources
    }

    /// Where paths end in verbs, `/user/get` takes the name that `/user/add` was given.
    fn sibling(&self, taker: usize, place: &Place) -> Option<Source> {
        let is_field = Part::of(place) == Some(Part::Body) && place.0.len() == 2;
        let (own, parent) = self.api.operations[taker].path.split_last()?;
        let is_name = matches!(&*plain(place.name()), "id" | "name" | "key");
        if !is_field
            || !is_name
            || !matches!(own, Segment::Literal(verb) if !names::is_among(verb, MAKING))
        {
            return None;
        }
        let parent = route(parent);
        let siblings = MAKING
            .split(' ')
            .filter_map(|verb| self.by_route.get(&format!("{parent}/{verb}")));
        let has_it = |&&at: &&usize| self.api.operations[at].input.at(place).is_some();
        Some(Source {
            operation: *siblings.flatten().find(has_it)?,
            places: vec![place.clone()],
        })
    }

    /// The name of the value at `place`, and what to seek if that name suggests anything.
    fn want(&self, taker: usize, place: &Place) -> Option<(String, Option<Want>)> {
        let (operation, profile) = (&self.api.operations[taker], &self.profiles[taker]);
        let endpoint = operation.declared.as_ref()?;
        if let Some(index) = Part::segment_index(place) {
            let Slot::Parameter {
                link: Some((name, _)),
                ..
            } = endpoint.slot(operation, index)?
            else {
                return None;
            };
            let before = &operation.path[..index];
            let named = names::identified(name).filter(|noun| !noun.is_empty());
            let want = Want {
                name: name.clone(),
                noun: named.unwrap_or_else(|| path_noun(before)),
                parent: Some(route(before)),
            };
            return Some((name.clone(), Some(want)));
        }
        let is_rpc = operation.protocol != Protocol::Rest;
        let mut named = place.clone();
        if let (true, Some(Step::Index(index))) = (is_rpc, place.0.get(2)) {
            named.0[2] = Step::Key(endpoint.params.get(*index)?.clone());
        }
        let name = named.name();
        let words = names::words(name);
        let noun = match words.split_last() {
            Some((last, noun)) if names::is_among(last, TITLES) => {
                Some(names::noun(&noun.concat()))
            }
            _ => Subject::of(&profile.outline).in_request(&named),
        };
        let noun = noun.unwrap_or_default();
        let creates = match operation.protocol.name() {
            Some(method) => names::means_creating(method),
            None => operation.method == "POST",
        };
        // Who creates a thing does not get its id from elsewhere.
        let is_own =
            creates && names::alike(&noun, &profile.noun) && noun.len() <= profile.noun.len();
        let is_wanted = !is_own && (!noun.is_empty() || (is_handle(name) && words.len() > 1));
        let want = is_wanted.then(|| Want {
            name: name.to_owned(),
            noun,
            parent: None,
        });
        Some((name.to_owned(), want))
    }

    fn seek(&self, want: &Want) -> Sources {
        let (name, words) = (plain(&want.name), names::words(&want.name));
        let last = words
            .last()
            .map_or("", |word| if word == "ids" { "id" } else { word });
        let parents = want
            .parent
            .as_ref()
            .and_then(|route| self.by_route.get(route));
        let parents = parents.map_or(&[][..], Vec::as_slice);
        let of_parents = parents.iter().flat_map(|&parent| {
            let start = self
                .offers
                .partition_point(|offer| offer.operation < parent);
            start
                ..self
                    .offers
                    .partition_point(|offer| offer.operation <= parent)
        });
        let owners = self
            .by_owner
            .iter()
            .filter(|(owner, _)| names::alike(owner, &want.noun));
        // In a body, `bucketName` is the name of a bucket, and `firstName` is that of nothing.
        let is_title = want.parent.is_none() && names::is_among(last, TITLES);
        let is_telling =
            !is_title && (words.len() > 1 || !is_handle(&want.name) || name == "username");
        let namesakes = self.by_name.get(&name).filter(|_| is_telling);
        let others = owners.map(|(_, offers)| offers).chain(namesakes).flatten();

        // Each is the lowest so far, first of the makers and then of the readers.
        let mut best: [Option<(_, Source)>; 2] = [None, None];
        let mut consider = |operation: usize, rank: (u8, u8, usize), places: Vec<Place>| {
            let profile = &self.profiles[operation];
            let needs_it =
                |need: &String| *need == name || (*need == want.noun && !need.is_empty());
            let is_update = profile.makes && self.api.operations[operation].method != "POST";
            let rank = (is_update, rank, profile.needs.len(), operation);
            let best = &mut best[usize::from(!profile.makes)];
            if (parents.contains(&operation) || !profile.needs.iter().any(needs_it))
                && best.as_ref().is_none_or(|(known, _)| rank < *known)
            {
                *best = Some((rank, Source { operation, places }));
            }
        };
        for offer in of_parents.chain(others.copied()).map(|at| &self.offers[at]) {
            let profile = &self.profiles[offer.operation];
            let is_parent = parents.contains(&offer.operation);
            let is_about_it = names::alike(&offer.owner, &want.noun);
            let is_main = offer.owner == profile.noun;
            let fit = match () {
                () if offer.name == name
                    && (is_about_it || is_telling || (is_parent && is_main)) =>
                {
                    0
                }
                () if !is_about_it && !(is_parent && (is_main || !profile.makes)) => continue,
                () if offer.name == last || offer.name == format!("{}{last}", offer.owner) => 1,
                () if offer.is_id && !is_title => 2,
                () if is_parent && names::is_label(&offer.name) => 3,
                () => continue,
            };
            let kinship = match (is_parent, is_about_it, is_main) {
                (true, _, true) | (true, true, _) => 0,
                (true, ..) => 1,
                (_, true, true) if offer.owner == want.noun => 2,
                (_, true, true) => 3,
                (_, true, _) => 4,
                _ => 5,
            };
            // A write that only mentions a thing may well be echoing what it was sent.
            if kinship < 4 || !profile.makes || want.noun.is_empty() {
                let rank = (kinship, fit, offer.place.0.len());
                consider(offer.operation, rank, vec![offer.place.clone()]);
            }
        }
        for &parent in parents
            .iter()
            .filter(|&&at| self.api.operations[at].method == "POST")
        {
            consider(
                parent,
                (1, 4, 0),
                blind_places(&self.api.operations[parent], &want.name),
            );
        }
        let [maker, reader] = best.map(|found| found.map(|(_, source)| source));
        Sources { maker, reader }
    }
}

fn success(operation: &Operation) -> Option<&Shape> {
    let mut replies = operation.replies.range(200..300).map(|(_, shape)| shape);
    replies.find(|shape| !shape.types.is_empty())
}

fn below(place: &Place, step: Step) -> Place {
    Place(place.0.iter().cloned().chain([step]).collect())
}

/// Where APIs tend to put the name of what they have made.
fn blind_places(maker: &Operation, name: &str) -> Vec<Place> {
    let body = maker.input.fields.get(Part::Body.name());
    let mut sent = body.into_iter().flat_map(|body| body.fields.keys());
    let in_body = |key: &str| below(&Part::Body.place(), Step::Key(key.into()));
    if let Some(key) = sent.find(|key| plain(key) == plain(name)) {
        return vec![in_body(key)];
    }
    let location = Place(vec![Step::Key(LOCATION.into())]);
    match maker.replies.contains_key(&201) {
        true => vec![location, in_body("id")],
        false => vec![in_body("id"), location],
    }
}
