//! From recordings to a model of the API.

mod api;
mod call;
mod inference;
mod links;
mod login;
mod names;
mod origins;
mod protocol;
pub mod redact;
pub mod schema;
mod shape;
mod template;

pub use api::{Api, Example, Operation, Segment};
pub use call::{Call, Part, is_routine_header, reply_value};
pub use inference::Inference;
pub use links::names_own_resource;
pub use origins::choose_origin;
pub use protocol::Protocol;
pub use shape::Shape;
pub use template::looks_like_value;
