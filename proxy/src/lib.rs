//! The certificate authority, the recorder and the mock server.

mod ca;
mod client;
mod log;
pub mod mock;
pub mod outbound;
mod record;
mod server;
mod trust;
mod upstream;

pub use ca::Ca;
pub use client::ClientSetup;
pub use log::Log;
pub use record::{Existing, Recorder, Recording, Redact};
pub use server::{Answer, Answerer, Call, Listener, Options, Place, Server};
pub use trust::client_tls;
pub use upstream::Upstream;
