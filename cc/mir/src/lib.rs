//! Machine IR, which the selector writes and the back end refines.

#![forbid(unsafe_code)]
