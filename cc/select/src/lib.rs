//! The legaliser and the instruction selector.

#![forbid(unsafe_code)]
