//! Finding the fewest calls that log in, and linking every credential to them.
//!
//! A recording may log in many times, refresh its token, or get a new cookie with each reply. The
//! login has each user's first sign-in, and the first call that gave that user each credential.

mod accounts;

use std::collections::{BTreeSet, HashMap, HashSet};

use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Link, Place, Value, is_credential_name};

use self::accounts::{Accounts, carries_credential, is_grant};
use crate::assembly::Seen;
use crate::reply::is_handout;
use crate::{Call, Example, Part, Protocol, looks_like_value, names};

/// The calls of further users are made as the busiest one.
const USERS: usize = 4;

/// A user, as the id of their sign-in, and whether that is past or yet to come.
type Party = (Option<u32>, bool);

/// One credential, whose value changes over time.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Slot {
    /// By the origin that sets it, and its name.
    Cookie(usize, String),
    /// By the origin that it is sent to, and the name that it is sent under.
    Token(usize, String),
    /// The CSRF token of a form. Each form gets its own from its page, but the session has to
    /// have seen one such page.
    Form(usize),
}

pub(crate) struct Sessions<'a> {
    seen: &'a [Seen],
    accounts: Accounts,
    parties: Vec<Party>,
    /// The busiest first.
    users: Vec<u32>,
    /// The link to the first call that filled each slot.
    firsts: HashMap<(Slot, Party), Link>,
}

fn each_link<'a>(call: &'a Call, visit: &mut impl FnMut(&Place, &'a Link)) {
    call.input.walk(&mut |place, value| {
        if let Value::Link(link) = value {
            visit(place, link);
        }
    });
}

/// What a call is called: its method or operation, or else the last word of its path.
fn name_of(call: &Call) -> String {
    let mut words = call.segments().iter().rev().filter_map(Value::text);
    let last = words.find(|word| !word.is_empty() && !looks_like_value(word));
    match Protocol::of(call).name() {
        Some(name) => name.to_owned(),
        None => [last.unwrap_or_default(), &call.suffix].concat(),
    }
}

impl<'a> Sessions<'a> {
    pub fn new(seen: &'a [Seen]) -> Sessions<'a> {
        let accounts = Accounts::new(seen);
        let mut parties = vec![(None, false); seen.len()];
        let (mut next, mut calls) = (None, HashMap::<u32, usize>::new());
        for id in (0..seen.len() as u32).rev() {
            next = accounts.sign_ins.get(&id).copied().or(next);
            let user = accounts.user(id);
            parties[id as usize] = (user.or(next), user.is_some());
            user.into_iter()
                .for_each(|user| *calls.entry(user).or_default() += 1);
        }
        let mut users: Vec<_> = calls.keys().copied().collect();
        users.sort_by_key(|user| (std::cmp::Reverse(calls[user]), *user));
        let mut sessions = Sessions {
            seen,
            accounts,
            parties,
            users,
            firsts: HashMap::new(),
        };
        sessions.firsts = sessions.find_firsts();
        sessions
    }

    fn call(&self, id: u32) -> &'a Call {
        &self.seen[id as usize].example.call
    }

    fn origin(&self, id: u32) -> usize {
        self.seen[id as usize].origin
    }

    fn logs_out(&self, id: u32) -> bool {
        names::means_logout(&name_of(self.call(id)), &self.call(id).method)
    }

    fn find_firsts(&self) -> HashMap<(Slot, Party), Link> {
        let mut firsts: HashMap<_, Link> = HashMap::new();
        for id in 0..self.seen.len() as u32 {
            each_link(self.call(id), &mut |place, link| {
                let link = self.through_first_sign_in(link, u32::MAX);
                let slot = self.slot(id, place, &link);
                let Some(slot) = slot.filter(|_| !self.logs_out(link.call)) else {
                    return;
                };
                // What a sign-up gave is worth nothing once the account exists.
                let party @ (user, signed_in) = self.parties[link.call as usize];
                let rank = |link: &Link| (signed_in && Some(link.call) < user, link.call);
                let first = firsts.entry((slot, party)).or_insert_with(|| link.clone());
                if rank(&link) < rank(first) {
                    *first = link;
                }
            });
        }
        firsts
    }

    /// A link to a repeated sign-in, as one to that user's own if it comes before `end`.
    fn through_first_sign_in(&self, link: &Link, end: u32) -> Link {
        let gives = |id: &u32| self.seen[*id as usize].reply.get(&link.place).is_some();
        let first = self.accounts.sign_ins.get(&link.call).copied();
        let call = first
            .filter(|id| *id < end && gives(id))
            .unwrap_or(link.call);
        Link {
            call,
            ..link.clone()
        }
    }

    /// The credential that a link of the call `id` carries, if it is one of the session.
    fn slot(&self, id: u32, place: &Place, link: &Link) -> Option<Slot> {
        let (name, is_issued) = (place.name(), self.accounts.issues(link.call));
        if Part::of(&link.place) == Some(Part::Cookie) {
            let cookie = link.place.name();
            // A cookie that names a cart, say, is an id like any other.
            let is_session = is_issued
                || self.users.is_empty()
                || self.call(link.call).is_safe()
                || names::is_session_cookie(cookie)
                || self.users.iter().any(|&user| self.gives(user, &link.place));
            return is_session.then(|| Slot::Cookie(self.origin(link.call), cookie.into()));
        }
        let is_token = match Part::of(place)? {
            Part::Cookie => true,
            Part::Header => is_credential_name(name) || is_issued,
            _ if names::is_csrf(name) && is_handout(&link.place) => {
                return Some(Slot::Form(self.origin(id)));
            }
            // A bare `token` is as likely to open one download or invitation.
            Part::Query if !is_issued => {
                is_credential_name(name) && !names::is_among(name, "token signature")
            }
            _ if is_grant(link) => false,
            _ => is_issued && (carries_credential(place, link) || link.place.name() == "result"),
        };
        is_token.then(|| Slot::Token(self.origin(id), name.into()))
    }

    fn gives(&self, id: u32, place: &Place) -> bool {
        let text = self.seen[id as usize]
            .reply
            .get(place)
            .and_then(Value::text);
        text.is_some_and(|text| !["", "deleted", "\"\""].contains(&text))
    }

    /// The users whose credentials a call may be made with, the best first.
    fn stand_ins(&self, (user, _): Party) -> impl Iterator<Item = Party> {
        let own = user.filter(|user| self.users.iter().take(USERS).any(|kept| kept == user));
        let users = own.into_iter().chain(self.users.first().copied()).map(Some);
        users
            .chain([None])
            .flat_map(|user| [(user, true), (user, false)])
    }

    fn first(&self, slot: &Slot, mut parties: impl Iterator<Item = Party>) -> Option<&Link> {
        parties.find_map(|party| self.firsts.get(&(slot.clone(), party)))
    }

    /// What the value at `place` of the call `id` has to be linked to, and the call that this
    /// brings into the login.
    fn relink(
        &self,
        id: u32,
        place: &Place,
        value: &Value,
        logs_in: bool,
    ) -> (Option<Link>, Option<u32>) {
        let Value::Link(link) = value else {
            let link = self.for_stale(id, place, value).filter(|_| !logs_in);
            let giver = link.as_ref().map(|link| link.call);
            return (link, giver);
        };
        let end = if logs_in { id } else { u32::MAX };
        let link = self.through_first_sign_in(link, end);
        let Some(slot) = self.slot(id, place, &link) else {
            let is_local = self.origin(link.call) == self.origin(id);
            let is_step = is_handout(&link.place) || carries_credential(place, &link);
            let giver = Some(link.call).filter(|_| logs_in && (is_local || is_step));
            return (Some(link), giver);
        };
        let (own, givers) = (self.parties[id as usize], self.parties[link.call as usize]);
        let first = match slot {
            Slot::Form(_) if logs_in => None,
            _ if logs_in => self.first(&slot, [givers, own].into_iter()),
            Slot::Token(..) if givers.1 => self.first(&slot, self.stand_ins(givers)),
            _ => self.first(&slot, self.stand_ins(own)),
        };
        let Some(first) = first.filter(|first| first.call < end) else {
            let giver = Some(link.call).filter(|&giver| !self.logs_out(giver));
            return (giver.map(|_| link), giver);
        };
        let is_same_kind = first.place == link.place
            || self.accounts.issues(link.call)
            || names::is_csrf(place.name());
        match slot {
            Slot::Form(_) => (Some(link), Some(first.call)),
            // A key that the user has made, say, which a test can make for itself.
            _ if !is_same_kind => (Some(link.clone()), logs_in.then_some(link.call)),
            Slot::Cookie(..) => (
                Some(Link {
                    call: first.call,
                    ..link
                }),
                Some(first.call),
            ),
            Slot::Token(..) => (
                Some(Link {
                    recorded: link.recorded,
                    ..first.clone()
                }),
                Some(first.call),
            ),
        }
    }

    /// A link for a credential that no kept reply gave, where the login gives one like it.
    fn for_stale(&self, id: u32, place: &Place, value: &Value) -> Option<Link> {
        let (text, origin, name) = (value.text()?, self.origin(id), place.name().to_owned());
        let was_refused = matches!(self.seen[id as usize].example.status, Some(401 | 403));
        let is_cookie = Part::of(place) == Some(Part::Cookie);
        if was_refused || !(is_cookie || is_credential_name(&name)) {
            return None;
        }
        let slot = if is_cookie {
            Slot::Cookie(origin, name)
        } else {
            Slot::Token(origin, name)
        };
        let first = self.first(&slot, self.stand_ins(self.parties[id as usize]))?;
        let known = first.recorded.text()?;
        let is_jwt = |text: &str| Format::of(&text[first.prefix.len()..]).is("jwt");
        let is_like = text.starts_with(&first.prefix)
            && (text.len().abs_diff(known.len()) * 8 <= known.len()
                || (is_jwt(text) && is_jwt(known)));
        let recorded = value.clone();
        match slot {
            Slot::Cookie(_, name) if !is_like && !names::is_session_cookie(&name) => None,
            Slot::Cookie(..) => Some(Link {
                call: first.call,
                place: place.clone(),
                recorded,
                ..Link::default()
            }),
            _ => is_like.then(|| Link {
                recorded,
                ..first.clone()
            }),
        }
    }

    /// The calls that the call `id` brings into the login.
    fn needs(&self, id: u32, logs_in: bool) -> Vec<u32> {
        let mut needs = Vec::new();
        self.call(id)
            .input
            .walk(&mut |place, value| needs.extend(self.relink(id, place, value, logs_in).1));
        let party @ (_, signed_in) = self.parties[id as usize];
        if logs_in && self.accounts.sign_ins.contains_key(&id) {
            needs.extend(self.accounts.sign_up(id, self.seen));
        } else if !logs_in && signed_in {
            // Where the session's cookie came before the login, nothing links to the login itself.
            needs.extend(self.stand_ins(party).next().and_then(|(user, _)| user));
        }
        needs
    }

    /// The ids of the calls that log in to `origin`.
    fn login(&self, origin: usize) -> BTreeSet<u32> {
        let own = (0..self.seen.len() as u32).filter(|&id| self.origin(id) == origin);
        let (mut open, mut returned) = (Vec::new(), HashSet::new());
        for id in own {
            open.extend(self.needs(id, false));
            // The way back from the issuer signs the session in, even if it sets no cookie.
            let party = self.parties[id as usize];
            let mut is_return = false;
            each_link(self.call(id), &mut |_, link| is_return |= is_grant(link));
            if is_return && self.stand_ins(party).next() == Some(party) && returned.insert(party) {
                open.push(id);
            }
        }
        let mut login = BTreeSet::new();
        while let Some(id) = open.pop() {
            if login.insert(id) {
                open.extend(self.needs(id, true));
            }
        }
        login
    }

    /// The examples of one origin with their final links, and the ids of those that log in. These
    /// may be calls to other origins.
    pub fn settle(&self, origin: usize) -> (Vec<Example>, Vec<u32>) {
        let login = self.login(origin);
        let ids = (0..self.seen.len() as u32)
            .filter(|id| self.origin(*id) == origin || login.contains(id));
        let examples = ids.map(|id| {
            let mut example = self.seen[id as usize].example.clone();
            self.call(id).input.walk(&mut |place, value| {
                let (link, giver) = self.relink(id, place, value, login.contains(&id));
                let new = match (link, value) {
                    (Some(mut link), _) => {
                        if giver.is_some() && Part::of(&link.place) == Some(Part::Cookie) {
                            link.call = self.latest_setter(id, &link, &login);
                        }
                        Value::Link(Box::new(link))
                    }
                    (None, Value::Link(link)) => link.recorded.clone(),
                    (None, _) => return,
                };
                example
                    .call
                    .input
                    .get_mut(place)
                    .into_iter()
                    .for_each(|old| *old = new.clone());
            });
            example
        });
        (examples.collect(), login.iter().copied().collect())
    }

    /// The call of the login whose cookie a browser would hold when it makes the call `id`.
    fn latest_setter(&self, id: u32, link: &Link, login: &BTreeSet<u32>) -> u32 {
        let end = if login.contains(&id) { id } else { u32::MAX };
        let own = self.parties[id as usize];
        let user = match login.contains(&id) {
            true => own.0,
            false => self.stand_ins(own).next().and_then(|(user, _)| user),
        };
        let sets = |&&other: &&u32| {
            self.parties[other as usize].0 == user
                && self.origin(other) == self.origin(link.call)
                && self.gives(other, &link.place)
        };
        login.range(..end).rfind(sets).copied().unwrap_or(link.call)
    }
}
