//! Inference, on sessions that are written out in the tests.

mod aside;
mod links;
mod login;
mod protocols;
mod routes;
mod schemas;
mod support;
