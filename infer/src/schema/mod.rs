//! Swagger 2.0, OpenAPI 3 and OpenRPC: reading them into an [`Api`](crate::Api), and writing one out.

mod bodies;
mod compile;
mod contract;
mod declared;
mod document;
mod ecma;
mod examples;
mod export;
mod generate;
mod guess;
mod merge;
mod number;
mod openapi;
mod openrpc;
mod parameters;
mod pattern;
mod plan;
mod reserved;
mod scalars;
mod security;
mod shapes;
mod sources;
mod style;
mod text;
mod validate;
mod values;
mod xml;

pub use contract::{Breach, Contract};
pub use declared::Declared;
pub use document::{Document, Endpoint};
pub use export::Export;
pub use sources::too_large;
