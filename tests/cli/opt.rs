//! Tests of `opt`.
