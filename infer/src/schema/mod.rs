//! OpenAPI and OpenRPC.

mod declared;

pub use declared::Declared;
