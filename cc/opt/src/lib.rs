//! The machine-independent optimiser.

#![forbid(unsafe_code)]
