//! Source files, places in them, and messages about those places.

#![forbid(unsafe_code)]
