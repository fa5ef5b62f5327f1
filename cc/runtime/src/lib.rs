//! The C library, as embedded source text.

#![forbid(unsafe_code)]
