//! What the search has to leave alone: the operations and fields that the user names, and whatever
//! would end the app or lock our own user out.

mod patterns;
pub(crate) mod risk;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use tapfuzz_infer::{Api, Call, Operation, Part, Segment, Shape, words};
use tapfuzz_traffic::{Place, Step, Value};

use self::patterns::{FieldPattern, OperationPattern};
use self::risk::Risk;
use crate::identity::{Identity, is_password, is_user_name};

/// Fields that decide whether an account can be used.
const STANDING: &str = "enabled disabled active locked blocked role roles status admin";

pub struct Wishes<'a> {
    pub exclude: &'a [String],
    pub freeze: &'a [String],
    /// The account to protect, with the app itself. Without it, neither is protected.
    pub protect: Option<Identity>,
}

#[derive(Default)]
pub struct Rules {
    exclusions: Vec<OperationPattern>,
    frozen: Vec<FieldPattern>,
    /// The calls that are never sent, by their id, and why.
    left_out: BTreeMap<u32, &'static str>,
    /// The calls that edit what may be our own account.
    pinned: HashSet<u32>,
    /// The calls that may be sent only about an account that their test has created.
    pub(crate) guarded: Vec<u32>,
    /// Some calls carry credentials.
    pub(crate) has_credentials: bool,
}

impl Rules {
    /// A call that would set our own password or user name is made to set the present one.
    pub fn new(api: &mut Api, wishes: Wishes) -> Result<Rules> {
        let mut rules = Rules {
            // With no account to go by, credentials may come from anywhere.
            has_credentials: true,
            ..Rules::default()
        };
        if let Some(mut identity) = wishes.protect {
            identity.note_recording(api);
            rules.has_credentials = identity.exists;
            rules.protect(api, &identity);
        }
        for text in wishes.exclude {
            let pattern =
                OperationPattern::new(text).with_context(|| format!("cannot exclude {text:?}"))?;
            let named = api
                .examples
                .iter()
                .filter(|e| pattern.names(&api.operations[e.operation]));
            let ids: Vec<_> = named.map(|example| (example.call.id, "excluded")).collect();
            ensure!(
                !ids.is_empty(),
                "no operation to exclude matches {text:?}; `tapfuzz infer` lists them"
            );
            rules.left_out.extend(ids);
            rules.exclusions.push(pattern);
        }
        for text in wishes.freeze {
            let pattern = FieldPattern::new(text);
            ensure!(
                is_known(api, &pattern),
                "no field to freeze matches {text:?}; `tapfuzz infer` lists them"
            );
            rules.frozen.push(pattern);
        }
        ensure!(
            api.own_examples()
                .any(|example| !rules.leaves_out(&example.call)),
            "every operation is left out, so there is nothing to fuzz"
        );
        Ok(rules)
    }

    fn protect(&mut self, api: &mut Api, identity: &Identity) {
        let own = risk::own_collections(api, identity);
        for index in 0..api.examples.len() {
            let (example, id) = (&api.examples[index], index as u32);
            let call = &example.call;
            let risk = risk::of(&api.operations[example.operation], call, identity, &own);
            let is_made = |&source: &u32| {
                !api.logs_in(source) && !api.examples[source as usize].call.is_safe()
            };
            let is_us = call
                .segments()
                .iter()
                .any(|segment| risk::is_us(segment, api, identity));
            match risk {
                Risk::None => {}
                _ if api.logs_in(id) => {}
                Risk::EndsApp => _ = self.left_out.insert(id, "it would end the app"),
                _ if !is_us && call.sources().iter().any(is_made) => self.guarded.push(id),
                _ => {
                    let is_recorded = example.status.is_some();
                    let call = &mut api.examples[index].call;
                    if risk == Risk::EditsAccount && pin(call, identity, is_us, is_recorded) {
                        self.pinned.insert(id);
                    } else {
                        self.left_out.insert(id, "it could lock our user out");
                    }
                }
            }
        }
    }

    /// Each operation of which no call is sent, and why.
    pub fn left_out(&self, api: &Api) -> Vec<(usize, &'static str)> {
        let reason = |ids: &[u32]| ids.iter().map(|id| self.left_out.get(id)).min()?.copied();
        let operations = api.operations.iter().enumerate();
        operations
            .filter_map(|(index, op)| Some((index, reason(&op.examples)?)))
            .collect()
    }

    /// Whether any call of the operation is sent.
    pub(crate) fn includes(&self, api: &Api, operation: &Operation) -> bool {
        let mut calls = operation
            .examples
            .iter()
            .map(|&id| &api.examples[id as usize].call);
        calls.any(|call| !self.leaves_out(call))
    }

    pub(crate) fn leaves_out(&self, call: &Call) -> bool {
        call.origin.is_some() || self.left_out.contains_key(&call.id)
    }

    pub(crate) fn is_frozen(&self, api: &Api, call: &Call, place: &Place) -> bool {
        let operation = &api.operations[api.operation_of(call)];
        let decides_login = || match Part::of(place) {
            Some(Part::Path) => true,
            Some(Part::Body | Part::Query) => place.keys().skip(1).any(|key| {
                is_password(key) || is_user_name(key) || risk::mentions(&words(key), STANDING)
            }),
            _ => false,
        };
        self.frozen
            .iter()
            .any(|pattern| pattern.covers(operation, place))
            || (self.pinned.contains(&call.id) && decides_login())
    }

    /// Whether a call may be sent as it stands, whatever has made it so.
    pub(crate) fn permit(&self, api: &Api, call: &Call) -> bool {
        let is_pinned = self.pinned.contains(&call.id);
        let example = &api.examples[call.id as usize].call;
        let keeps_frozen = || self.frozen_values(api, call) == self.frozen_values(api, example);
        !self.leaves_out(call)
            && keeps_password(api, call)
            && (!is_pinned || call.user.is_none())
            && !self.exclusions.iter().any(|pattern| pattern.reaches(call))
            && ((self.frozen.is_empty() && !is_pinned) || keeps_frozen())
    }

    fn frozen_values(&self, api: &Api, call: &Call) -> HashSet<(Place, Option<String>)> {
        let mut found = HashSet::new();
        call.input.walk(&mut |place, value| {
            if value.is_leaf() && self.is_frozen(api, call, place) {
                found.insert((place.clone(), value.text().map(str::to_owned)));
            }
        });
        found
    }
}

/// Whether a call of the login that still names our user has our password too.
fn keeps_password(api: &Api, call: &Call) -> bool {
    if !api.logs_in(call.id) {
        return true;
    }
    let recorded = &api.examples[call.id as usize].call;
    let (mut names_us, mut has_password) = (false, true);
    recorded.input.walk(&mut |place, value| {
        let is_kept = call.input.get(place) == Some(value);
        if matches!(value, Value::String(_))
            && matches!(Part::of(place), Some(Part::Body | Part::Query))
        {
            match is_password(place.name()) || api.is_unnamed_credential(recorded, place, value) {
                true => has_password &= is_kept,
                false => names_us |= is_kept && !api.is_envelope(call, place),
            }
        }
    });
    has_password || !names_us
}

/// Makes an edit of an account leave the login as it is, and tells whether that could be done.
fn pin(call: &mut Call, identity: &Identity, is_us: bool, is_recorded: bool) -> bool {
    let segments = call.segments().iter().filter_map(Value::text);
    let is_about_password = segments
        .chain(tapfuzz_infer::Protocol::of(call).name())
        .any(is_password);
    let (mut is_safe, mut has_password) = (true, false);
    for part in [Part::Query, Part::Body] {
        let Some(input) = call.part_mut(part) else {
            continue;
        };
        input.for_each_leaf_mut(&mut |field, leaf| {
            let is_mail = |text: &str| text.contains('@');
            let our_name = identity.name.as_deref();
            let our_name = our_name.filter(|name| leaf.text().map(is_mail) == Some(is_mail(name)));
            if is_password(field) {
                has_password = true;
                is_safe &= identity.password.is_some();
                *leaf = Value::String(identity.password.clone().unwrap_or_default());
            } else if let Some(name) =
                our_name.filter(|_| is_user_name(field) && (is_us || !is_recorded))
            {
                *leaf = Value::String(name.into());
            } else if risk::mentions(&words(field), STANDING) {
                // A schema's example may as well switch the account off.
                is_safe &= is_recorded;
            }
        });
    }
    is_safe && (has_password || !is_about_password)
}

fn is_known(api: &Api, pattern: &FieldPattern) -> bool {
    fn search(shape: &Shape, place: &mut Place, is_wanted: &dyn Fn(&Place) -> bool) -> bool {
        let mut items = shape
            .positions
            .iter()
            .flatten()
            .chain(shape.items.as_deref());
        is_wanted(place)
            || items.any(|item| search(item, place, is_wanted))
            || shape.fields.iter().any(|(name, field)| {
                place.0.push(Step::Key(name.clone()));
                let is_found = search(field, place, is_wanted);
                place.0.pop();
                is_found
            })
    }
    api.operations.iter().any(|operation| {
        let is_wanted = |place: &Place| pattern.covers(operation, place);
        let mut segments = operation.path.iter().enumerate();
        segments.any(|(index, s)| {
            matches!(s, Segment::Parameter { .. }) && is_wanted(&Part::segment(index))
        }) || search(&operation.input, &mut Place::default(), &is_wanted)
    })
}
