//! What an app says to third parties, and what they answer.

mod redirect;
