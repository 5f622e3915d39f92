//! The certificate authority, the recorder and the mock server.
