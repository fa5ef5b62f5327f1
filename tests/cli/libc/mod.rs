//! The C library, and the programs that we ship.

mod behaviour;
mod interpreter;
mod members;
mod programs;
mod streams;
