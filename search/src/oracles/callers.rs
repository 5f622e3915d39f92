//! Making a call as somebody else, or as nobody.

use tapfuzz_infer::{Api, Call, Part};
use tapfuzz_traffic::{Value, is_credential_name};

use crate::model::Model;

/// How many other users are tried.
const OTHERS: usize = 3;
const CARRIERS: [Part; 3] = [Part::Query, Part::Header, Part::Cookie];

#[derive(Clone, PartialEq)]
pub(super) enum Outsider {
    Nobody,
    /// A user of the auth file. The first has no name here.
    User(Option<String>),
    /// Somebody else who logs in in the recording: the ids of our call of the login, and of theirs.
    Login(u32, u32),
}

impl Outsider {
    /// All but the caller of `call`, and nobody first.
    pub fn all(model: &Model, call: &Call) -> Vec<Outsider> {
        let api = model.api;
        let named = model.options.other_users.iter().cloned().map(Some);
        let users = std::iter::once(None).chain(named);
        let mut all: Vec<_> = (users.filter(|user| *user != call.user))
            .map(Outsider::User)
            .collect();
        let own = api.login.iter().filter(|l| call.sources().contains(&l.id));
        for own in own.filter(|_| model.options.other_users.is_empty()) {
            let is_other = |other: &&Call| {
                api.operation_of(other) == api.operation_of(own)
                    && other.part(Part::Body) != own.part(Part::Body)
            };
            let others = api.login.iter().filter(is_other);
            all.extend(others.map(|other| Outsider::Login(own.id, other.id)));
        }
        all.truncate(OTHERS);
        all.insert(0, Outsider::Nobody);
        all
    }

    /// The same request, about the same things.
    pub fn makes(&self, api: &Api, call: &Call) -> Call {
        let mut call = call.clone();
        match self {
            Outsider::Nobody => return anonymous(api, call),
            Outsider::User(user) => call.user.clone_from(user),
            Outsider::Login(ours, theirs) => {
                for part in CARRIERS.into_iter().chain([Part::Body]) {
                    if let Some(fields) = call.part_mut(part) {
                        fields.for_each_leaf_mut(&mut |name, leaf| match leaf {
                            Value::Link(link)
                                if link.call == *ours
                                    && (matches!(part, Part::Header | Part::Cookie)
                                        || is_credential_name(name)) =>
                            {
                                link.call = *theirs
                            }
                            _ => {}
                        });
                    }
                }
            }
        }
        call
    }

    pub fn name(&self) -> String {
        match self {
            Outsider::Nobody => "a caller with no credentials".into(),
            Outsider::User(Some(name)) => format!("the user {name}"),
            Outsider::User(None) => "the first user".into(),
            Outsider::Login(..) => "the recording's other user".into(),
        }
    }
}

fn anonymous(api: &Api, mut call: Call) -> Call {
    let promised = &api.operations[api.operation_of(&call)].promised;
    for part in CARRIERS {
        if let Some(Value::Object(fields)) = call.part_mut(part) {
            fields.retain(|(name, value)| {
                let is_session = matches!(value, Value::Link(link) if api.logs_in(link.call));
                let is_credential = part == Part::Cookie
                    || is_credential_name(name)
                    || (is_session && part == Part::Header)
                    || promised.iter().any(|one| one.is_credential(part, name));
                !is_credential
            });
        }
    }
    // A secret there may be what the call is about, unless it is known to tell who calls.
    let is_identity = |value: &Value| match value {
        Value::Link(link) => api.logs_in(link.call),
        _ => (api.examples.iter()).any(|one| credentials(&one.call).any(|(_, own)| own == value)),
    };
    if let Some(Value::Object(fields)) = call.part_mut(Part::Body) {
        fields.retain(|(name, value)| !(is_credential_name(name) && is_identity(value)));
    }
    call.user = Some(String::new());
    call
}

/// The fields of a call that may tell who makes it.
fn credentials(call: &Call) -> impl Iterator<Item = &(String, Value)> {
    CARRIERS.into_iter().flat_map(|part| {
        let fields = call.part(part).map_or(&[][..], Value::fields).iter();
        fields.filter(move |(name, _)| part == Part::Cookie || is_credential_name(name))
    })
}

pub(super) fn is_anonymous(call: &Call) -> bool {
    call.is_by_stranger() && credentials(call).next().is_none()
}

/// Whether one user has sent both calls.
pub(super) fn are_same(one: &Call, other: &Call) -> bool {
    one.user == other.user && credentials(one).eq(credentials(other))
}

/// `valid` as the caller of `call` would send it, and with its links to the same calls. Neither who
/// calls nor which call of an operation has made a thing is a difference between them.
pub(crate) fn like(api: &Api, call: &Call, mut valid: Call) -> Call {
    if is_anonymous(call) {
        return anonymous(api, valid);
    }
    let operation = |id: u32| api.examples[id as usize].operation;
    call.input.walk(&mut |place, value| {
        if let (Value::Link(ours), Some(Value::Link(theirs))) = (value, valid.input.get_mut(place))
            && ((api.logs_in(ours.call) && api.logs_in(theirs.call))
                || operation(ours.call) == operation(theirs.call))
            && ours.place == theirs.place
        {
            theirs.call = ours.call;
        }
    });
    valid
}
