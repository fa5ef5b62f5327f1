//! Tests of `libc`.
