//! Addressing, register allocation, scheduling and assembly output.

#![forbid(unsafe_code)]
