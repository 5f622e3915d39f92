//! HTTP exchanges, values and HAR files.

mod exchange;
pub mod har;
mod hosts;
mod json;
mod limits;
mod secrets;
mod value;

pub use exchange::{Body, Exchange, Headers, Request, Response};
pub use hosts::HostFilter;
pub use limits::Limits;
pub use secrets::{create_private, is_credential_name};
pub use value::{Link, Place, Step, Value};
