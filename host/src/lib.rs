//! The services that a simulated program asks of its host.

#![forbid(unsafe_code)]
