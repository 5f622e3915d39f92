//! `tapfuzz mock`, over real sockets.

mod admin;
mod command;
mod replay;
mod rules;
mod streams;
mod support;
