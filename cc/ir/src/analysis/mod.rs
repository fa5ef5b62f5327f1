//! Facts derived from a function.
