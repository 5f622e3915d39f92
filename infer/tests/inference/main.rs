//! Inference, on sessions that are written out in the tests.

mod links;
mod protocols;
mod support;
