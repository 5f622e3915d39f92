//! Inference, on sessions that are written out in the tests.

mod links;
mod login;
mod protocols;
mod routes;
mod schemas;
mod support;
