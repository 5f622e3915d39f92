//! Tests, their execution, and the search that evolves them.
