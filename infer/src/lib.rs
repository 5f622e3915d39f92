//! From recordings to a model of the API.
