//! HTTP exchanges, values and HAR files.

mod body;
mod body_coding;
mod body_multipart;
mod body_xml;
mod exchange;
pub mod har;
mod hosts;
mod json;
mod limits;
mod secrets;
mod value;

pub use body::Content;
pub use body_coding::{codings, decoder, decompress};
pub use exchange::{Body, Close, Direction, Exchange, Headers, Message, Request, Response};
pub use hosts::{HostFilter, is_loopback};
pub use limits::Limits;
pub use secrets::{
    FINDABLE, create_private, is_credential_name, is_credential_parameter, printable, shown_url,
    split_off_secret,
};
pub use value::{Link, Place, RESERVED, Spelling, Step, Value};
