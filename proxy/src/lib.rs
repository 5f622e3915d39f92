//! The certificate authority, the recorder and the mock server.

mod trust;

pub use trust::client_tls;
