//! `tapfuzz record`, `redact` and `ca`, with real clients and servers.

mod certificates;
mod commands;
mod files;
mod forwarding;
mod jvm;
mod origin;
mod peers;
mod redaction;
mod routing;
mod streams;
mod support;
