//! Reading and writing HAR files.
