//! Tests of `back`.
