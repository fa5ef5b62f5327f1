//! Differential testing and fuzzing.

#![forbid(unsafe_code)]
