//! Who signs in, and on whose behalf each call is made.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tapfuzz_traffic::{Link, Place, Value, is_credential_name};

use super::{each_link, name_of};
use crate::assembly::Seen;
use crate::reply::is_handout;
use crate::{Call, Part, Protocol, names};

/// Who a call says that it is, and how it proves that without an earlier reply.
#[derive(Default)]
pub(super) struct Claim {
    pub names: Vec<String>,
    pub secrets: Vec<String>,
}

impl Claim {
    pub fn of(call: &Call) -> Claim {
        let protocol = Protocol::of(call);
        let is_login = names::means_login(&name_of(call));
        let mut claim = Claim::default();
        let mut unnamed = Vec::new();
        call.input.walk(&mut |place, value| {
            let text = value.text().filter(|text| !text.is_empty());
            let (Some(text), false) = (text, protocol.is_envelope(place)) else {
                return;
            };
            let (name, is_own) = (place.name(), !matches!(value, Value::Link(_)));
            match Part::of(place) {
                Some(Part::Header) if is_login && is_own => match basic(text) {
                    Some((name, secret)) => {
                        claim.names.push(name);
                        claim.secrets.push(secret);
                    }
                    None if names::is_secret(name) && !text.contains(' ') => unnamed.push(text),
                    None => {}
                },
                Some(Part::Query | Part::Body) if names::is_user_name(name) => {
                    claim.names.push(text.to_owned());
                }
                Some(Part::Query | Part::Body) if is_own && names::is_secret(name) => {
                    claim.secrets.push(text.to_owned());
                }
                Some(Part::Body) if is_login && is_own && name == "params" => unnamed.push(text),
                _ => {}
            }
        });
        if claim.secrets.is_empty() {
            // A name comes before its password.
            let named = usize::from(unnamed.len() > 1);
            claim.names.extend(unnamed.drain(..named).map(String::from));
            claim.secrets.extend(unnamed.into_iter().map(String::from));
        }
        if claim.secrets.is_empty() && is_login && !call.is_safe() && protocol != Protocol::Rest {
            // The arguments are written into the document.
            let query = call.part(Part::Body).and_then(|body| body.field("query"));
            claim
                .secrets
                .extend(query.and_then(Value::text).map(String::from));
        }
        claim
    }

    /// A sign-up may give more names than the login does.
    pub fn is_same_user(&self, other: &Claim) -> bool {
        let within = |a: &Claim, b: &Claim| a.names.iter().all(|name| b.names.contains(name));
        match self.names.is_empty() || other.names.is_empty() {
            true => self.shares_secret(other),
            false => within(self, other) || within(other, self),
        }
    }

    pub fn shares_secret(&self, other: &Claim) -> bool {
        self.secrets.iter().any(|own| other.secrets.contains(own))
    }
}

/// The name and the password of Basic authentication.
fn basic(header: &str) -> Option<(String, String)> {
    let pair = STANDARD.decode(header.strip_prefix("Basic ")?).ok()?;
    let (name, password) = str::from_utf8(&pair).ok()?.split_once(':')?;
    Some((name.to_owned(), password.to_owned()))
}

/// Whether a link carries something that proves who the caller is, or may do so.
pub(super) fn carries_credential(place: &Place, link: &Link) -> bool {
    let is_cookie = |place| Part::of(place) == Some(Part::Cookie);
    is_cookie(place)
        || is_cookie(&link.place)
        || is_credential_name(place.name())
        || is_credential_name(link.place.name())
        || is_grant(link)
}

/// Whether a link carries what an issuer hands to an app through the browser.
pub(super) fn is_grant(link: &Link) -> bool {
    let names = "code ticket SAMLResponse id_token";
    is_handout(&link.place) && names::is_among(link.place.name(), names)
}

pub(super) struct Accounts {
    pub claims: Vec<Claim>,
    /// For each call that signs in, the one that stands for all of that user's.
    pub sign_ins: HashMap<u32, u32>,
    /// The calls that trade a credential of a user for another, as a refresh does.
    pub trades: HashSet<u32>,
    /// For each call, the latest sign-in that it descends from.
    descent: Vec<Option<u32>>,
}

impl Accounts {
    pub fn new(seen: &[Seen]) -> Accounts {
        let mut accounts = Accounts {
            claims: seen.iter().map(|s| Claim::of(&s.example.call)).collect(),
            sign_ins: HashMap::new(),
            trades: HashSet::new(),
            descent: Vec::new(),
        };
        let sign_ins = accounts.trace(seen);
        let mut users: Vec<Vec<u32>> = Vec::new();
        for id in sign_ins {
            let is_same = |other: &u32| accounts.claim(id).is_same_user(accounts.claim(*other));
            match users
                .iter_mut()
                .find(|user| user.last().is_some_and(is_same))
            {
                Some(user) => user.push(id),
                None => users.push(vec![id]),
            }
        }
        for user in users {
            let chosen = accounts.representative(&user, seen);
            accounts
                .sign_ins
                .extend(user.iter().map(|&id| (id, chosen)));
        }
        accounts
    }

    pub fn claim(&self, id: u32) -> &Claim {
        &self.claims[id as usize]
    }

    /// The user who made a call, as the sign-in that stands for them.
    pub fn user(&self, id: u32) -> Option<u32> {
        self.descent[id as usize].map(|sign_in| self.sign_ins[&sign_in])
    }

    /// Whether a call's purpose was to gain a credential.
    pub fn issues(&self, id: u32) -> bool {
        self.sign_ins.contains_key(&id) || self.trades.contains(&id)
    }

    /// Follows the credentials through the recording, and gives the calls that sign in.
    fn trace(&mut self, seen: &[Seen]) -> Vec<u32> {
        let (mut givers, mut credential_givers) = (HashSet::new(), HashSet::new());
        for Seen { example, .. } in seen {
            each_link(&example.call, &mut |place, link| {
                givers.insert(link.call);
                credential_givers.extend(carries_credential(place, link).then_some(link.call));
            });
        }
        let mut sign_ins = Vec::new();
        // A session's cookie may be older than its login, so it belongs to whoever last used it.
        let mut owners: HashMap<(&str, &str), Option<u32>> = HashMap::new();
        for Seen { example, .. } in seen {
            let (call, id, name) = (&example.call, example.call.id, name_of(&example.call));
            let jar = call
                .part(Part::Cookie)
                .map(Value::fields)
                .unwrap_or_default();
            let cookies = || {
                jar.iter()
                    .filter_map(|(name, v)| Some((&**name, v.text()?)))
            };
            let by_cookie = cookies().filter_map(|cookie| *owners.get(&cookie)?).max();
            let (mut by_token, mut by_new_cookie, mut trades) = (None, None, false);
            each_link(call, &mut |place, link| {
                let giver = self.descent[link.call as usize];
                let is_from_sign_in = giver == Some(link.call) && link.place.0.len() <= 2;
                if Part::of(&link.place) == Some(Part::Cookie) || names::is_csrf(place.name()) {
                    let cookie = (link.place.name(), link.recorded.text().unwrap_or_default());
                    let is_new =
                        Part::of(place) == Some(Part::Cookie) && !owners.contains_key(&cookie);
                    by_new_cookie = by_new_cookie.max(giver.filter(|_| is_new));
                } else if carries_credential(place, link) || is_from_sign_in {
                    by_token = by_token.max(giver);
                    trades |=
                        giver.is_some() && (is_grant(link) || names::means_renewal(place.name()));
                }
            });
            let mut descent = by_token.or(by_cookie.max(by_new_cookie));
            let is_named = names::means_login(&name);
            let gives = credential_givers.contains(&id);
            let keeps_cookie = || jar.iter().any(|(_, v)| matches!(v, Value::Link(_)));
            let has_effect = match is_named {
                true => gives || keeps_cookie() || (givers.contains(&id) && descent.is_none()),
                false => gives && descent.is_none() && !call.is_safe(),
            };
            if example.succeeded() && (trades || names::means_renewal(&name)) {
                self.trades.insert(id);
            } else if example.succeeded() && has_effect && !self.claim(id).secrets.is_empty() {
                sign_ins.push(id);
                descent = Some(id);
            } else if names::means_logout(&name, &call.method) {
                descent = None;
            }
            owners.extend(cookies().map(|cookie| (cookie, descent)));
            self.descent.push(descent);
        }
        sign_ins
    }

    /// The first of a user's sign-ins that can be repeated: no sign-up, and no mistyped password.
    fn representative(&self, sign_ins: &[u32], seen: &[Seen]) -> u32 {
        let call = |id: u32| &seen[id as usize].example.call;
        let mut logins = sign_ins.to_vec();
        logins.retain(|&id| names::means_login(&name_of(call(id))));
        let logins = if logins.is_empty() { sign_ins } else { &logins };
        let (first, last) = (logins[0], logins[logins.len() - 1]);
        let has_last_password = |id: &u32| {
            let secrets = &self.claim(*id).secrets;
            self.claim(last).secrets.iter().all(|s| secrets.contains(s))
        };
        // A call that sends the later password before any login does is a change of password.
        let first_use = (first..=last).find(has_last_password).unwrap_or(last);
        if logins.contains(&first_use) {
            first_use
        } else {
            first
        }
    }

    /// The earlier call that made the account which a sign-in uses.
    pub fn sign_up(&self, sign_in: u32, seen: &[Seen]) -> Option<u32> {
        let claim = self.claim(sign_in);
        (0..sign_in).find(|&id| {
            let Seen {
                example, origin, ..
            } = &seen[id as usize];
            example.succeeded()
                && *origin == seen[sign_in as usize].origin
                && !example.call.is_safe()
                && self.claim(id).shares_secret(claim)
                && self.claim(id).is_same_user(claim)
                && name_of(&example.call) != name_of(&seen[sign_in as usize].example.call)
        })
    }
}
