//! What an app says to third parties, and what they answer.

mod redirect;
mod replies;
// The other tests of `fuzz` use the rest of it.
#[allow(dead_code)]
#[path = "../fuzzing/support.rs"]
mod support;
