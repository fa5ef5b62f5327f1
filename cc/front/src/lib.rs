//! The C parser, type checker and IR generator.

#![forbid(unsafe_code)]
