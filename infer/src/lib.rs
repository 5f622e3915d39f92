//! From recordings to a model of the API.

mod api;
mod aside;
mod assembly;
mod call;
mod inference;
mod links;
mod login;
mod names;
mod nouns;
mod origins;
mod protocol;
mod recordings;
pub mod redact;
mod reply;
mod routes;
mod sample;
pub mod schema;
mod shape;
mod tokens;

pub use api::{Api, Example, Operation, Role, Segment};
pub use call::{Call, Part, is_routine_header};
pub use inference::Inference;
pub use names::{noun, words};
pub use nouns::names_own_resource;
pub use origins::choose_origin;
pub use protocol::Protocol;
pub use recordings::read_recordings;
pub use reply::reply_value;
pub use routes::segments::looks_like_value;
pub use shape::Shape;
