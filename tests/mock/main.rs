//! `tapfuzz mock`, over real sockets.

mod admin;
mod command;
mod redacted;
mod replay;
mod rules;
mod streams;
mod support;
